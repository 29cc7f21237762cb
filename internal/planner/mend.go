package planner

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"memplan/internal/base/lists"
)

// Figures interlock, so no order of first fit need give the lowest packing, and the exact search cannot move them.
// Mending is a large neighbourhood search: it takes out a figure that ends too high and some that are alive near it,
// puts them back in a random order, and keeps the result unless it is worse.

const (
	mostTakenOut = 16
	mostPairs    = 1 << 20 // of a figure's parts and their neighbours, each of which takes memory
	movesInARow  = 8
	idleMoves    = 150 // for each figure, after which mending gives up
)

type mender struct {
	*figures
	rng      *rand.Rand
	placed   []int32 // the figures that take part
	offsets  []int64 // by figure
	goal     int64
	unit     int64   // of the excess over the goal
	tooHigh  []int32 // some moves ago
	near     []tenantPart
	excluded []extent
}

// tenantPart is a part with the bytes that it has.
type tenantPart struct {
	*item
	extent
}

// mend lowers a packing of some of the figures towards a goal, within some work. It returns the lowest that it finds.
func (f *figures) mend(start packing, placed []int32, goal, work int64) packing {
	const grades = 1024
	m := &mender{
		figures: f, rng: rand.New(rand.NewPCG(uint64(len(placed)), 1)), placed: placed,
		offsets: slices.Clone(start.offsets), goal: goal, unit: (start.height-goal)/grades + 1,
	}
	best, until := start, f.taken.work+work
	for idle := 0; best.height > goal && f.taken.work < until && idle < idleMoves*len(placed) && f.ctx.Err() == nil; idle += movesInARow {
		m.tooHigh = slices.DeleteFunc(append(m.tooHigh[:0], placed...), func(i int32) bool { return m.top(i) <= goal })
		for range movesInARow {
			m.move(m.choose())
		}
		if height := m.top(slices.MaxFunc(placed, m.byTop)); height < best.height {
			best, idle = packing{slices.Clone(m.offsets), height}, 0
		}
	}
	return best
}

func (m *mender) top(i int32) int64 { return m.offsets[i] + m.outlines.items[i].size }

func (m *mender) byTop(a, b int32) int { return cmp.Compare(m.top(a), m.top(b)) }

// cost grows steeply with a figure's excess, so that the sum follows the highest and still tells the others apart.
func (m *mender) cost(i int32) int64 {
	const most = 1 << 14
	excess := min((max(m.top(i)-m.goal, 0)+m.unit-1)/m.unit, most)
	return excess * excess * excess
}

// choose returns a figure that is too high, the highest most often, and some others around a moment of its life.
func (m *mender) choose() []int32 {
	seed := m.tooHigh[m.rng.IntN(len(m.tooHigh))]
	for range 1 << m.rng.IntN(7) {
		if other := m.tooHigh[m.rng.IntN(len(m.tooHigh))]; m.top(other) > m.top(seed) {
			seed = other
		}
	}
	life := m.outlines.items[seed].run
	at, reach := life.lo+m.rng.Int32N(life.hi-life.lo), m.rng.Int32N(1+(life.hi-life.lo)<<m.rng.IntN(3)/2)+m.rng.Int32N(3)
	around, chosen := run{at - reach, at + reach + 1}, []int32{seed}
	for _, i := range m.placed {
		if i != seed && m.outlines.items[i].run.meets(around) {
			chosen = append(chosen, i)
		}
	}
	m.taken.work += 400 + 3*int64(len(m.placed))
	m.shuffleBySize(chosen[1:])
	chosen = chosen[:min(len(chosen), 2+m.rng.IntN(mostTakenOut))]
	if m.shuffleBySize(chosen); m.rng.IntN(2) == 0 {
		m.rng.Shuffle(len(chosen), func(a, b int) { chosen[a], chosen[b] = chosen[b], chosen[a] })
	}
	return chosen
}

// shuffleBySize puts large figures first more often than not.
func (m *mender) shuffleBySize(list []int32) {
	const noise = 16
	keys := lists.Map(list, func(i int32) int64 { return m.outlines.items[i].size / noise * (1 + m.rng.Int64N(noise)) })
	order := lists.Indexes[int](len(list))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[b], keys[a]) })
	copy(list, lists.Map(order, func(at int) int32 { return list[at] }))
	m.taken.work += 60 * int64(len(list))
}

// move puts some figures back one by one, each as low as it goes. It undoes that if they then cost more.
func (m *mender) move(chosen []int32) {
	var allowed int64
	window, before := m.outlines.items[chosen[0]].run, lists.Map(chosen, func(i int32) int64 { return m.offsets[i] })
	for _, i := range chosen {
		window, allowed = window.hull(m.outlines.items[i].run), allowed+m.cost(i)
	}
	m.near = m.near[:0]
	for _, i := range m.placed {
		if m.outlines.items[i].run.meets(window) && !slices.Contains(chosen, i) {
			m.settle(i, window)
		}
	}
	for _, i := range chosen {
		pairs := int64(len(m.members[i])) * int64(len(m.near))
		if m.taken.work += 2 * pairs; pairs <= mostPairs {
			m.offsets[i] = m.lowest(i)
		}
		if allowed -= m.cost(i); pairs > mostPairs || allowed < 0 || m.top(i) > MaxBytes {
			for at, i := range chosen {
				m.offsets[i] = before[at]
			}
			return
		}
		m.settle(i, window)
	}
}

// settle notes the bytes that a figure has within a window of time.
func (m *mender) settle(i int32, window run) {
	for _, p := range m.members[i] {
		if from := m.offsets[i] + p.above; p.run.meets(window) {
			m.near = append(m.near, tenantPart{p.item, extent{from, from + p.size}})
		}
	}
	m.taken.work += 6 * int64(len(m.members[i]))
}

// lowest returns the lowest offset at which a figure avoids those that are settled.
func (m *mender) lowest(i int32) (offset int64) {
	m.excluded = m.excluded[:0]
	for _, p := range m.members[i] {
		for _, other := range m.near {
			if other.to > p.above && p.run.meets(other.run) && p.meets(other.item) {
				m.excluded = append(m.excluded, extent{other.from - p.above - p.size + 1, other.to - p.above})
			}
		}
	}
	// Few of the ranges start below the answer, so passes over them cost less than a sort.
	for rest, before := m.excluded, int64(-1); offset > before; {
		before, m.taken.work = offset, m.taken.work+2*int64(len(rest))
		n := 0
		for _, e := range rest {
			if e.from <= offset {
				offset = max(offset, e.to)
			} else {
				rest[n], n = e, n+1
			}
		}
		rest = rest[:n]
	}
	return offset
}
