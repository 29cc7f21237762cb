package planner

import (
	"math"
	"math/bits"
)

// valleyQueue holds the skyline's valleys. Those that leave no choice come first, then the lowest.
type valleyQueue struct {
	at    []valley // by first section
	ranks []int64  // a tournament tree; its second half has the rank of each section's valley
	trail []rankedValley
}

type rankedValley struct {
	valley
	rank int64
}

const noValley = math.MaxInt64

func newValleyQueue(sections int) valleyQueue {
	return valleyQueue{at: make([]valley, sections), ranks: make([]int64, 2<<bits.Len(uint(sections-1)))}
}

func (q *valleyQueue) clear() {
	q.trail = q.trail[:0]
	for i := range q.ranks {
		q.ranks[i] = noValley
	}
}

func (q *valleyQueue) add(v valley, height int64) {
	rank := 2*height + 1
	if v.pick == none && v.hasLinks {
		rank++ // see nextLevel
	} else if v.move != guess {
		rank = 0
	}
	q.trail = append(q.trail, rankedValley{v, noValley})
	q.set(v, rank)
}

// remove drops the valleys that start within r.
func (q *valleyQueue) remove(r run) {
	leaves := q.ranks[len(q.ranks)/2:]
	for c := r.lo; c < r.hi; c++ {
		if leaves[c] != noValley {
			v := q.at[c]
			q.trail = append(q.trail, rankedValley{v, leaves[c]})
			q.set(v, noValley)
			c = v.hi - 1
		}
	}
}

func (q *valleyQueue) undo(mark int) {
	for k := len(q.trail) - 1; k >= mark; k-- {
		q.set(q.trail[k].valley, q.trail[k].rank)
	}
	q.trail = q.trail[:mark]
}

func (q *valleyQueue) set(v valley, rank int64) {
	q.at[v.lo] = v
	for i := len(q.ranks)/2 + int(v.lo); i > 0 && q.ranks[i] != rank; i /= 2 {
		q.ranks[i] = rank
		rank = min(rank, q.ranks[i^1])
	}
}

// first returns nil if there is no valley.
func (q *valleyQueue) first() *valley {
	if q.ranks[1] == noValley {
		return nil
	}
	i := 1
	for i < len(q.ranks)/2 {
		if i *= 2; q.ranks[i] != q.ranks[1] {
			i++
		}
	}
	return &q.at[i-len(q.ranks)/2]
}
