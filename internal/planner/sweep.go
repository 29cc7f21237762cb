package planner

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// The sweep packs a nearly full arena in order of time. At each instant the items that are born take the bytes of
// neighbours that die or lie free:
//
//	aaaadddd     a and b must be neighbours to make room for d and e, and c may be on either side of them.
//	aaaaeeee     Whether d lies above e stays open until one of them has to meet c.
//	bbbbeeee
//	cccccccc
//
// A PQ-tree holds the orders that are still open, and addresses come last. Which items trade bytes is a guess, so the
// sweep carries a beam of the likeliest arenas. It finds packings and proves nothing.

const (
	firstWidth = 4
	maxWidth   = 1 << 13
	maxRetries = 4
	stepBack   = 8    // sections, for each retry
	mostSaved  = 64   // arenas of a beam to step back to
	mostSwept  = 4096 // items
	maxTraders = 64   // born, or free, at one instant
)

// piece is an item or a stretch of free bytes.
type piece struct {
	size int64
	item int32  // or none
	key  uint32 // random: see luck
	lane slot   // of an item: no other item has it at the same time
}

// placed is a piece and its leaf.
type placed struct {
	*piece
	slot slot
}

// arena is one guess at what has happened up to an instant.
type arena struct {
	tree   *pqNode
	slotOf [maxSlots]slot // by lane
	holes  []placed       // largest first; an item that has died and is still there is a hole
	last   *deal
	cost   surprise
}

// turnover is what happens between two sections.
type turnover struct{ dying, born []*piece }

type sweep struct {
	*job
	problem *problem
	grain   int64
	spread  surprise      // of guessing an item's size
	ways    [2][]turnover // forwards and backwards in time
	rng     *rand.Rand
	passes  int
	spentOn int64
}

// newSweep returns nil for a problem that the sweep cannot take, or that is too empty for sizes to tell anything.
func newSweep(j *job, p *problem, capacity int64) *sweep {
	s := &sweep{job: j, problem: p, rng: rand.New(rand.NewPCG(uint64(len(p.items)), 2))}
	j.spent += 50 * int64(len(p.items))
	full := 0
	for _, load := range p.loads() {
		if load >= capacity-capacity/11 {
			full++
		}
	}
	if len(p.items) > mostSwept || full < int(p.sections)/2 || slices.ContainsFunc(p.items, func(it item) bool { return isTiedToAddresses(it) || it.pieces != nil }) {
		return nil
	}
	forwards, backwards := make([]turnover, p.sections+1), make([]turnover, p.sections+1)
	for i, it := range p.items {
		s.grain = gcd(s.grain, it.size)
		key := s.rng.Uint32()
		add := func(from, to *turnover) {
			b := &piece{size: it.size, item: int32(i), key: key}
			from.born, to.dying = append(from.born, b), append(to.dying, b)
		}
		add(&forwards[it.lo], &forwards[it.hi])
		add(&backwards[p.sections-it.hi], &backwards[p.sections-it.lo])
	}
	for _, it := range p.items {
		s.spread += surprise(log2(it.size / s.grain))
	}
	s.spread = s.spread/surprise(len(p.items)) + oneBit
	s.ways = [2][]turnover{forwards[:p.sections], backwards[:p.sections]}
	if !assignLanes(s.ways[0]) || !assignLanes(s.ways[1]) {
		return nil
	}
	return s
}

// assignLanes reports false if too many items are alive at once.
func assignLanes(turnovers []turnover) bool {
	var taken slotSet
	for k, t := range turnovers {
		for _, b := range t.dying {
			taken = taken.without(b.lane.set())
		}
		slices.SortStableFunc(t.born, func(a, b *piece) int { return cmp.Compare(b.size, a.size) })
		for _, b := range t.born {
			if b.lane = taken.firstAbsent(); b.lane == maxSlots-1 { // one is kept for a hole
				return false
			}
			taken = taken.with(b.lane.set())
		}
		if k > 0 && max(len(t.born), len(t.dying)) > maxTraders {
			return false
		}
	}
	return true
}

// fit makes passes, in turn forwards and backwards and with ever wider beams, until it has spent its share in all.
func (s *sweep) fit(capacity, share int64) (packed packing, ok bool) {
	for !ok && s.spentOn < share && !s.stopped() {
		before := s.spent
		width := min(firstWidth<<min(s.passes/2, 20), maxWidth)
		packed, ok = s.pass(s.ways[s.passes%2], capacity, width)
		s.passes++
		s.spentOn += s.spent - before
		s.swept += s.spent - before
	}
	return packed, ok
}

// pass goes through the turnovers with a beam of the given width. Where that dies out, it steps back a random
// distance and tries again at other prices, until that has long stopped getting it further.
func (s *sweep) pass(turnovers []turnover, capacity int64, width int) (packing, bool) {
	beam := []*arena{firstArena(turnovers[0].born, capacity-capacity%s.grain)}
	saved := [][]*arena{beam} // by section: the head of its beam
	m, furthest, retries := newMarket(s, width), 0, 0
	for len(saved) < len(turnovers) {
		k := len(saved)
		if beam = s.advance(m, beam, turnovers[k], width); len(beam) > 0 {
			saved = append(saved, slices.Clone(beam[:min(len(beam), mostSaved)]))
			continue
		}
		if retries++; k > furthest {
			furthest, retries = k, 0
		}
		if retries == maxRetries || s.stopped() {
			return packing{}, false
		}
		saved = saved[:max(1, k-2-s.rng.IntN(stepBack*(1+retries)))]
		beam, m = saved[len(saved)-1], newMarket(s, width)
	}
	return s.layOut(beam[0])
}

// advance carries out the market's best offers, and returns the different arenas that they lead to.
func (s *sweep) advance(m *market, from []*arena, t turnover, width int) (beam []*arena) {
	m.open(t)
	for rank, a := range from {
		if m.bid(a, 1+width/2/(rank+1)); s.stopped() {
			return nil
		}
	}
	seen := map[uint64]bool{}
	for _, o := range m.best() {
		s.spent += 300 + 150*int64(len(o.trades))
		a := o.carryOut(m.turnover)
		if a == nil {
			continue
		}
		if key := a.fingerprint(); !seen[key] {
			seen[key], a.cost = true, o.cost-m.least
			if beam = append(beam, a); len(beam) == width {
				break
			}
		}
	}
	return beam
}

// fingerprint is the same for arenas with the same future, whatever their slots.
func (a *arena) fingerprint() uint64 {
	var labels [maxSlots]uint64
	for lane, s := range a.slotOf {
		if s != vacant {
			labels[s] = ^uint64(lane)
		}
	}
	for _, h := range a.holes {
		labels[h.slot] = uint64(h.size)
	}
	return a.tree.fingerprint(&labels)
}

func (n *pqNode) fingerprint(labels *[maxSlots]uint64) uint64 {
	sum, previous := uint64(0), uint64(1)
	if n.children == nil {
		sum = labels[n.slot]
	}
	for _, c := range n.children {
		own := c.fingerprint(labels)
		if sum += own; n.rigid {
			sum, previous = sum+own*previous, own
		}
	}
	if n.rigid {
		sum += previous // so that both directions give the same
	}
	high, low := bits.Mul64(sum^0x9e3779b97f4a7c15, sum^0xd1b54a32d192ed03)
	return high ^ low
}
