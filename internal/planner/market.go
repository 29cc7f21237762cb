package planner

import (
	"cmp"
	"math/bits"
	"slices"
)

// The market lists the ways in which the items born at one instant can take free pieces, and prices each by how
// unlikely it is in an arena that was cut from a full one. Sizes that add up exactly are strong evidence. Bytes left
// over, holes that end just now and neighbours that few orders allow all count against.

// These limit the work for one arena at one instant. The likeliest arenas get more care.
const (
	baseLots     = 60
	lotsPerCare  = 10
	stepsPerCare = 1000
	maxSmallLots = 24
	maxAllGroups = 12          // with more items born, only the smallest and largest groups of them are tried
	maxUneven    = 3           // trades that leave bytes over
	margin       = 40 * oneBit // between the best offer and the worst that is kept
)

// traders has a bit for each of the items born, or for each of the free pieces.
type traders uint64

func (t traders) first() int { return bits.TrailingZeros64(uint64(t)) }
func (t traders) count() int { return bits.OnesCount64(uint64(t)) }

// trade gives neighbouring free pieces to a group of items.
type trade struct {
	free, born traders
	divided    int8 // the free piece that keeps the bytes left over; with none, they lie among the items
}

// offer houses all the items born.
type offer struct {
	from   *arena
	trades []trade
	cost   surprise
}

// match is a trade that leaves nothing over.
type match struct {
	trade
	cost surprise
}

// prices differ from pass to pass, since no one set suits every problem.
type prices struct {
	trade         surprise // for each trade: in some problems, what dies together is nearly always one
	spare         surprise // for bytes that a trade leaves over, or a dying item that none takes
	hole          surprise // for taking a hole
	merge         surprise // off a lot's rarity for each further piece
	rarity, order surprise // weights, in sixteenths
	salt          uint32   // see luck
}

type market struct {
	*sweep
	prices
	keep int

	turnover
	groups       map[int64][]traders // of the items born, by total size
	offers       []offer
	least, limit surprise // of the offers so far: the lowest cost, and the one to beat

	// Storage for one bid.
	from    *arena
	free    []placed
	lots    []lot
	beside  [maxTraders]traders // by free piece: those that can be its neighbour
	tried   map[traders]bool
	matches [maxTraders][]match  // by their first item
	hope    [maxTraders]surprise // by item: the least that its part of a match costs
	trades  []trade
	care    int
	uneven  int // trades that leave bytes over, in the offers being listed
	steps   int // left
}

func newMarket(s *sweep, width int) *market {
	about := func(mean, spread surprise) surprise { return mean - spread + surprise(s.rng.Int32N(int32(2*spread+1))) }
	p := prices{
		trade: about(7*oneBit/2, 2*oneBit), spare: about(17*oneBit/4, oneBit), hole: about(5*oneBit/2, oneBit),
		merge: about(0, oneBit), rarity: about(16, 2), order: about(16, 2), salt: s.rng.Uint32() | 1,
	}
	return &market{sweep: s, prices: p, keep: 2*width + 8, groups: map[int64][]traders{}, tried: map[traders]bool{}}
}

// open starts an instant.
func (m *market) open(t turnover) {
	m.turnover, m.offers, m.least, m.limit = t, m.offers[:0], never, never
	clear(m.groups)
	all, most := m.everyone(), len(t.born)
	if most > maxAllGroups {
		most = max(1, 64/most)
	}
	add := func(group traders) {
		size := m.need(group)
		m.groups[size] = append(m.groups[size], group)
		m.spent += 40
	}
	var grow func(group traders, from int)
	grow = func(group traders, from int) {
		if group != 0 {
			add(group)
		}
		if most < len(t.born) {
			add(all &^ group)
		}
		for k := from; k < len(t.born) && group.count() < most; k++ {
			grow(group|1<<k, k+1)
		}
	}
	grow(0, 0)
}

func (m *market) everyone() traders { return 1<<len(m.born) - 1 }

func (m *market) allDying() traders { return 1<<len(m.dying) - 1 }

// orders is the evidence for a group of items: any of their orders would explain it.
func (m *market) orders(items int) surprise { return logFactorials()[items] * m.order / 16 }

func (m *market) keyOf(group traders) (key uint32) {
	for ; group != 0; group &= group - 1 {
		key += m.born[group.first()].key
	}
	return key
}

// luck is a small bonus for the trade whose items' keys have this sum. It is the same in every arena.
func (m *market) luck(key uint32) surprise { return surprise(key*m.salt>>24) / 2 }

// coincidence is the evidence of sizes that add up exactly. It depends on how widely sizes vary, more than on the sum.
func (m *market) coincidence(sum int64) surprise {
	return (3*m.spread + surprise(log2(sum/m.grain))) / 4
}

func (m *market) need(group traders) (size int64) {
	for ; group != 0; group &= group - 1 {
		size += m.born[group.first()].size
	}
	return size
}

// bid adds the offers that one arena can make. Care multiplies the limits on its work.
func (m *market) bid(a *arena, care int) {
	m.from, m.free, m.care = a, a.appendFree(m.free[:0], m.turnover), care
	m.free = m.free[:min(len(m.free), maxTraders)]
	m.findLots()
	for k := range m.born {
		m.matches[k], m.hope[k] = m.matches[k][:0], 0
	}
	for _, l := range m.lots {
		for _, group := range m.groups[l.size] {
			key := l.key + m.keyOf(group)
			evidence := m.luck(key) + m.coincidence(l.size) + m.orders(group.count()) - m.trade
			m.matches[group.first()] = append(m.matches[group.first()], match{trade{l.free, group, none}, l.cost - evidence})
			for rest, each := group, (l.cost-evidence)/surprise(group.count()); rest != 0; rest &= rest - 1 {
				m.hope[rest.first()] = min(m.hope[rest.first()], each)
			}
			m.spent += 40
		}
	}
	for k := range m.born {
		slices.SortStableFunc(m.matches[k], func(a, b match) int { return cmp.Compare(a.cost, b.cost) })
	}
	// Offers with few uneven trades are cheap and quick to list, and then bound the search for the others.
	for m.uneven = 0; m.uneven <= maxUneven; m.uneven++ {
		m.steps = stepsPerCare * m.care
		m.matchUp(m.everyone(), 0, 0, a.cost)
		m.spent += 30 + 3*int64(stepsPerCare*m.care-m.steps)
	}
}

// matchUp gives the first waiting item an exact trade, or else leaves it unmatched.
func (m *market) matchUp(waiting, unmatched, used traders, cost surprise) {
	floor := cost
	if m.uneven > 0 {
		floor += surprise(m.uneven)*(m.trade+m.spare) - m.orders((unmatched|waiting).count()+1)
	}
	for rest := waiting; rest != 0; rest &= rest - 1 {
		floor += m.hope[rest.first()]
	}
	if m.steps -= 3; floor >= m.limit {
		return
	}
	if waiting == 0 {
		m.house(unmatched, used, cost, m.uneven)
		return
	}
	k := waiting.first()
	m.steps -= len(m.matches[k]) / 3
	for _, t := range m.matches[k] {
		if t.free&used == 0 && t.born&^waiting == 0 && m.steps > 0 {
			m.trades = append(m.trades, t.trade)
			m.matchUp(waiting&^t.born, unmatched, used|t.free, cost+t.cost)
			m.trades = m.trades[:len(m.trades)-1]
		}
	}
	if m.uneven > 0 && m.steps > 0 {
		m.matchUp(waiting&^(1<<k), unmatched|1<<k, used, cost)
	}
}

// house puts the unmatched items into the given number of lots that are too large for them.
func (m *market) house(unmatched, used traders, cost surprise, lots int) {
	switch {
	case unmatched.count() < lots:
	case lots == 0:
		m.submit(cost + m.spare*surprise((m.allDying()&^used).count()))
	case lots == 1:
		m.houseGroup(unmatched, 0, used, cost, lots)
	default:
		others := unmatched & (unmatched - 1)
		for rest := others; rest != 0 && m.steps > 0; rest = (rest - 1) & others {
			m.houseGroup(unmatched&^rest, rest, used, cost, lots)
		}
	}
}

// houseGroup tries each lot for a group, and goes on to house the rest.
func (m *market) houseGroup(group, rest, used traders, cost surprise, lots int) {
	cost += m.trade + m.spare - m.orders(group.count()+1)
	need, floor := m.need(group), cost
	if rest != 0 {
		floor += surprise(lots-1)*(m.trade+m.spare) - m.orders(rest.count()+1)
	}
	m.steps -= 3
	groupKey := m.keyOf(group)
	for _, l := range m.lots {
		if m.steps--; floor+l.cost >= m.limit || m.steps < 0 {
			return
		}
		if l.free&used != 0 || l.size < need || l.size == need && len(m.born) <= maxAllGroups {
			continue
		}
		key := l.key + groupKey
		try := func(divided int) {
			m.trades = append(m.trades, trade{l.free, group, int8(divided)})
			m.house(rest, used|l.free, cost+l.cost-m.luck(key), lots-1)
			m.trades = m.trades[:len(m.trades)-1]
		}
		try(none)
		for holes := l.free; holes != 0 && l.size > need; holes &= holes - 1 {
			if f := m.free[holes.first()]; f.item == none && f.size > l.size-need {
				try(holes.first())
			}
		}
	}
}

func (m *market) submit(cost surprise) {
	if m.steps -= 2; cost >= m.limit {
		return
	}
	m.spent += 80
	m.least = min(m.least, cost)
	m.limit = min(m.limit, m.least+margin)
	if m.offers = append(m.offers, offer{m.from, slices.Clone(m.trades), cost}); len(m.offers) >= 2*m.keep {
		m.offers = m.best()[:m.keep]
		m.limit = min(m.limit, m.offers[m.keep-1].cost)
	}
}

// best returns the offers, cheapest first.
func (m *market) best() []offer {
	order := indexes(len(m.offers))
	sortByKey(order, func(k int32) int64 { return int64(m.offers[k].cost) })
	sorted := make([]offer, len(order), cap(m.offers))
	for k, from := range order {
		sorted[k] = m.offers[from]
	}
	return sorted
}
