package alias

import (
	"cmp"
	"math"
	"slices"
)

// change adds bytes to the load of a step and of all later ones.
type change struct {
	step  int32
	bytes int64
}

// profile is the bytes alive at each step, as a segment tree.
type profile struct {
	steps int32
	top   []int64 // by node: the most below it, its own added included
	added []int64
}

func newProfile(changes []int64) *profile {
	p := &profile{steps: 1}
	for int(p.steps) < len(changes) {
		p.steps *= 2
	}
	p.top, p.added = make([]int64, 2*p.steps), make([]int64, 2*p.steps)
	var load int64
	for i, bytes := range changes {
		load += bytes
		p.top[int(p.steps)+i] = load
	}
	for node := p.steps - 1; node > 0; node-- {
		p.top[node] = max(p.top[2*node], p.top[2*node+1])
	}
	return p
}

func (p *profile) peak(start, end int32) int64 { return p.visit(1, 0, p.steps, start, end, 0) }

// visit adds bytes to the steps start..end below a node that covers lo..hi, and returns their peak.
func (p *profile) visit(node, lo, hi, start, end int32, bytes int64) int64 {
	if end <= lo || hi <= start {
		return math.MinInt64
	}
	if start <= lo && hi <= end {
		p.top[node] += bytes
		p.added[node] += bytes
		return p.top[node]
	}
	middle := (lo + hi) / 2
	peak := max(p.visit(2*node, lo, middle, start, end, bytes), p.visit(2*node+1, middle, hi, start, end, bytes))
	p.top[node] = max(p.top[2*node], p.top[2*node+1]) + p.added[node]
	return peak + p.added[node]
}

// applyIfLower makes the changes if every step that they raise stays below the fullest step that they
// lower. The peak then never rises, and equal peaks can be lowered one at a time.
func (p *profile) applyIfLower(changes []change) bool {
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.step, b.step) })
	stretches := func(yield func(start, end int32, bytes int64)) {
		var bytes int64
		for i, c := range changes[:len(changes)-1] {
			if bytes += c.bytes; bytes != 0 && changes[i+1].step > c.step {
				yield(c.step, changes[i+1].step, bytes)
			}
		}
	}
	var raisedTo, loweredFrom int64
	stretches(func(start, end int32, bytes int64) {
		if peak := p.peak(start, end); bytes > 0 {
			raisedTo = max(raisedTo, peak+bytes)
		} else {
			loweredFrom = max(loweredFrom, peak)
		}
	})
	if raisedTo >= loweredFrom {
		return false
	}
	stretches(func(start, end int32, bytes int64) { p.visit(1, 0, p.steps, start, end, bytes) })
	return true
}
