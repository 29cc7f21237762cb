package planner

import "sync"

// surprise is the logarithm of one over a probability, in the units of log2.
type surprise int32

const (
	oneBit surprise = 256
	never  surprise = 1 << 22 // this much or more stands for probability 0
)

var logFactorials = sync.OnceValue(func() *[maxSlots + 1]surprise {
	var table [maxSlots + 1]surprise
	for n := 2; n <= maxSlots; n++ {
		table[n] = table[n-1] + surprise(log2(int64(n)))
	}
	return &table
})

// rarity says how few of the tree's orders have the set's leaves side by side.
func (n *pqNode) rarity(set slotSet) surprise {
	for k := n.holder(set); k != none; k = n.holder(set) {
		n = n.children[k]
	}
	if n.leaves == set {
		return 0
	}
	if n.rigid {
		first, last := n.touched(set)
		if !allWithin(n.children[first+1:last], set) {
			return never
		}
		return n.children[first].rarityAtEnd(set) + n.children[last].rarityAtEnd(set)
	}
	inside, partial, rarity := n.census(set, 2)
	if partial > 0 {
		rarity -= oneBit // the row may face either way
	}
	f, count := logFactorials(), len(n.children)
	return rarity + f[count] - f[inside] - f[count-inside-partial+1]
}

// rarityAtEnd says how few of the node's orders end with all the leaves that it has in the set.
func (n *pqNode) rarityAtEnd(set slotSet) surprise {
	if set.has(n.leaves) {
		return 0
	}
	count := len(n.children)
	if n.rigid {
		inner, last := n.touched(set)
		rest := n.children[inner+1:]
		if n.leadsWith(set) {
			inner, rest = last, n.children[:last]
		}
		if !allWithin(rest, set) {
			return never
		}
		return oneBit + n.children[inner].rarityAtEnd(set)
	}
	inside, partial, rarity := n.census(set, 1)
	f := logFactorials()
	return rarity + f[count] - f[inside] - f[count-inside-partial]
}

// census counts the children that are wholly and partly in the set, and adds up the latter's rarityAtEnd.
func (n *pqNode) census(set slotSet, mostPartial int) (inside, partial int, rarity surprise) {
	for _, c := range n.children {
		switch {
		case !c.leaves.meets(set):
		case set.has(c.leaves):
			inside++
		case partial == mostPartial:
			return inside, partial, 2 * never
		default:
			partial++
			rarity += c.rarityAtEnd(set)
		}
	}
	return inside, partial, rarity
}

func allWithin(nodes []*pqNode, set slotSet) bool {
	for _, n := range nodes {
		if !set.has(n.leaves) {
			return false
		}
	}
	return true
}
