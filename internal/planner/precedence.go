package planner

import "slices"

// In a nearly full arena, the items born at an instant take the very bytes of those that die then:
//
//	kkkkkkkk
//	aaaabbbb     b and c replace a, so k, which lives on, is on the same side of all three.
//	aaaacccc
//
// Such a tie makes "a is below k" and "b is below k" one fact. Chains of ties join thousands of pairs into a class, and
// placing one item then orders them all. Ties are guesses, so a descent that follows them can find a packing but
// proves nothing.

// maxPairs limits the overlapping pairs that precedence keeps, and so its memory.
const maxPairs = 1 << 18

// fact says that one slab of a pair lies below the other: twice the pair's number, plus 1 if the later slab is lower.
type fact int32

func (f fact) pair() int32 { return int32(f >> 1) }

type precedence struct {
	*search
	firstPair []int32   // by slab: the number of its pair with the next slab; its pairs with later ones follow
	passing   [][]int32 // by section: the slabs alive in it and in the one before
	ties      []tie

	same    []fact  // by pair: a union-find forest over facts
	members []int32 // by pair: the size of its tree
	joined  []int32 // roots that the last tie joined to others

	above    [][]neighbour // by slab
	byClass  [][2]int32    // pairs of slabs, lower first if the class's even fact holds
	classAt  []int32       // by root pair: where its pairs start in byClass
	holds    []bool        // by root fact
	trail    []fact
	blockers []int32 // by slab: unplaced slabs that must lie below it
}

// neighbour is a slab that is alive with another, and the root fact that puts it above.
type neighbour struct {
	slab int32
	fact fact
}

// newPrecedence returns nil if the problem is too large or has too few handovers for them to help.
func newPrecedence(s *search) *precedence {
	if s.linked || len(s.pinned) > 0 {
		return nil
	}
	p := &precedence{search: s, firstPair: make([]int32, len(s.slabs))}
	var pairs int32
	for i, b := range s.slabs {
		p.firstPair[i] = pairs
		if pairs += s.firstAt[b.hi] - int32(i) - 1; pairs > maxPairs {
			return nil
		}
	}
	p.passing, p.above = make([][]int32, len(s.floor)+1), make([][]neighbour, len(s.slabs))
	for i, b := range s.slabs {
		for c := b.lo + 1; c < b.hi; c++ {
			p.passing[c] = append(p.passing[c], int32(i))
		}
		for j := int32(i) + 1; j < s.firstAt[b.hi]; j++ {
			p.above[i], p.above[j] = append(p.above[i], neighbour{slab: j}), append(p.above[j], neighbour{slab: int32(i)})
		}
	}
	p.same, p.members, p.classAt = make([]fact, pairs), make([]int32, pairs), make([]int32, pairs+2)
	p.byClass, p.holds, p.blockers = make([][2]int32, pairs), make([]bool, 2*pairs), make([]int32, len(s.slabs))
	p.forget()
	s.spent += 20 * int64(pairs)
	if p.guessTies(); len(p.ties) < len(s.slabs)/4 {
		return nil
	}
	return p
}

func (p *precedence) forget() {
	for pair := range p.same {
		p.same[pair], p.members[pair] = fact(2*pair), 1
	}
}

// below returns the root of the fact that i lies below j.
func (p *precedence) below(i, j int32) fact {
	f := fact(2 * (p.firstPair[i] + j - i - 1))
	if j < i {
		f = fact(2*(p.firstPair[j]+i-j-1) + 1)
	}
	for p.same[f.pair()].pair() != f.pair() {
		f = p.same[f.pair()] ^ f&1
	}
	return f
}

// assume joins the facts of a tie, unless that contradicts earlier ties.
func (p *precedence) assume(t tie) bool {
	p.joined = p.joined[:0]
	p.spent += 5 * int64(len(p.passing[t.section]))
	for _, k := range p.passing[t.section] {
		a, b := p.below(t.a, k), p.below(t.b, k)
		if a == b^1 {
			for _, pair := range slices.Backward(p.joined) {
				p.members[p.same[pair].pair()] -= p.members[pair]
				p.same[pair] = fact(2 * pair)
			}
			return false
		}
		if a != b {
			if p.members[a.pair()] > p.members[b.pair()] {
				a, b = b, a
			}
			p.same[a.pair()] = b ^ a&1
			p.members[b.pair()] += p.members[a.pair()]
			p.joined = append(p.joined, a.pair())
		}
	}
	return true
}

// restart prepares a descent. Drawing ties costs more than a short descent, so four share one draw.
func (p *precedence) restart() {
	clear(p.holds)
	clear(p.blockers)
	p.trail = p.trail[:0]
	if p.descents[guidedDescent]%4 == 0 {
		p.draw()
	}
}

// draw assumes the ties whose odds pass a bar, which it sets from 2 to 32 and then varies from section to section.
func (p *precedence) draw() {
	p.forget()
	clear(p.classAt)
	level, bar := 256+p.rng.Int32N(4*256), make([]int32, len(p.passing))
	for c := range bar {
		bar[c] = level + p.rng.Int32N(2*256) - p.rng.Int32N(2*256)
	}
	for _, t := range p.ties {
		if t.confidence >= bar[t.section] {
			p.assume(t)
		}
	}
	for i, above := range p.above {
		for k := range above {
			f := p.below(int32(i), above[k].slab)
			above[k].fact = f
			p.classAt[f.pair()+2] += int32(^f & 1)
		}
	}
	for pair := range p.same {
		p.classAt[pair+2] += p.classAt[pair+1]
	}
	for i, above := range p.above {
		for _, n := range above {
			if next := &p.classAt[n.fact.pair()+1]; n.fact&1 == 0 {
				p.byClass[*next] = [2]int32{int32(i), n.slab}
				*next++
			}
		}
	}
	p.spent += 10 * int64(len(p.same))
}

// settle records that slab i has been placed, below all its unplaced neighbours unless it is exempt. It returns the
// sections where that blocks other slabs, and false if it contradicts the ties.
func (p *precedence) settle(i int32, exempt bool) (touched run, ok bool) {
	touched = p.slabs[i].run
	p.release(i, -1)
	if exempt {
		return touched, true
	}
	for _, n := range p.above[i] {
		if p.holds[n.fact] || !p.isUnplaced(n.slab) || p.members[n.fact.pair()] == 1 {
			continue
		}
		if p.holds[n.fact^1] {
			return touched, false
		}
		p.holds[n.fact], p.trail = true, append(p.trail, n.fact)
		touched = p.block(n.fact, +1, touched)
	}
	return touched, true
}

// unsettle undoes settle while slab i is still placed.
func (p *precedence) unsettle(i int32, mark int) {
	for _, f := range p.trail[mark:] {
		p.holds[f] = false
		p.block(f, -1, run{})
	}
	p.trail = p.trail[:mark]
	p.release(i, +1)
}

// release changes the count of blockers for the slabs that wait for i.
func (p *precedence) release(i, change int32) {
	p.spent += 3 * int64(len(p.above[i])) / 2
	for _, n := range p.above[i] {
		if p.holds[n.fact] && p.isUnplaced(n.slab) {
			p.blockers[n.slab] += change
		}
	}
}

// block changes the count of blockers for the upper slab of each pair in a class, and widens touched to those that
// were free.
func (p *precedence) block(f fact, change int32, touched run) run {
	class := p.byClass[p.classAt[f.pair()]:p.classAt[f.pair()+1]]
	p.spent += int64(len(class))
	for _, pair := range class {
		if lower, upper := pair[f&1], pair[f&1^1]; p.isUnplaced(lower) && p.isUnplaced(upper) {
			if p.blockers[upper] == 0 {
				touched = touched.hull(p.slabs[upper].run)
			}
			p.blockers[upper] += change
		}
	}
	return touched
}
