package planner

import (
	"cmp"
	"slices"
)

// lot is a set of free pieces that can be neighbours.
type lot struct {
	free  traders
	slots slotSet
	size  int64
	key   uint32 // of the items that die now
	cost  surprise
}

// findLots lists the lots of the arena that is bidding, cheapest first. They are grown a piece at a time.
func (m *market) findLots() {
	m.lots = m.lots[:0]
	clear(m.tried)
	for k := range m.free {
		l := m.extended(lot{cost: m.holeCost(1 << k)}, 1<<k)
		m.lots, m.beside[k] = append(m.lots, l), 0
	}
	for k := range m.free {
		for other := range k {
			if m.consider(m.extended(m.lots[k], 1<<other)) {
				m.beside[k] |= 1 << other
				m.beside[other] |= 1 << k
			}
		}
	}
	k := len(m.free)
	for ; k < len(m.lots) && len(m.lots) < baseLots+m.care*lotsPerCare; k++ {
		for next := m.neighbours(m.lots[k].free); next != 0; next &= next - 1 {
			m.considerOnce(m.lots[k], next&-next)
		}
	}
	if k < len(m.lots) {
		m.findLargeLots()
	}
	slices.SortFunc(m.lots, func(a, b lot) int { return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.free, b.free)) })
	m.spent += 30 * int64(len(m.lots))
}

// findLargeLots is for an instant with too many lots to list. It adds those that take all the dying but for one or
// two likely small trades, with up to two holes.
func (m *market) findLargeLots() {
	dying, small := m.allDying(), []traders{0}
	for _, l := range m.lots {
		if len(small) < maxSmallLots && l.free&dying != 0 && (l.free.count() == 1 || m.groups[l.size] != nil) {
			small = append(small, l.free)
		}
	}
	for k, a := range small {
		for _, b := range small[:max(k, 1)] {
			rest := dying &^ a &^ b
			if a&b != 0 || rest.count() < 3 {
				continue
			}
			base := m.extended(lot{}, rest)
			m.considerOnce(base, 0)
			for holes := m.neighbours(rest) &^ dying; holes != 0; holes &= holes - 1 {
				m.considerOnce(base, holes&-holes)
				for others := holes & (holes - 1); others != 0 && b == 0; others &= others - 1 {
					m.considerOnce(base, holes&-holes|others&-others)
				}
			}
		}
	}
}

// neighbours returns the other free pieces that can lie beside one of the set.
func (m *market) neighbours(set traders) (next traders) {
	for rest := set; rest != 0; rest &= rest - 1 {
		next |= m.beside[rest.first()]
	}
	return next &^ set
}

func (m *market) extended(l lot, more traders) lot {
	for l.free |= more; more != 0; more &= more - 1 {
		f := m.free[more.first()]
		l.slots, l.size = l.slots.with(f.slot.set()), l.size+f.size
		if more.first() < len(m.dying) {
			l.key += f.key
		}
	}
	return l
}

func (m *market) holeCost(set traders) surprise {
	return m.hole * surprise((set &^ m.allDying()).count())
}

func (m *market) considerOnce(l lot, more traders) {
	if m.spent += 10; !m.tried[l.free|more] {
		m.tried[l.free|more] = true
		m.consider(m.extended(l, more))
	}
}

// consider keeps a lot if its pieces can be neighbours.
func (m *market) consider(l lot) bool {
	m.spent += 30
	rarity := m.from.tree.rarity(l.slots)
	if rarity >= never {
		return false
	}
	l.cost = m.holeCost(l.free) + max(0, rarity*m.rarity/16-m.merge*surprise(l.free.count()-1))
	m.lots = append(m.lots, l)
	return true
}
