package plan

import (
	"cmp"
	"slices"
)

// Held returns, by buffer, the bytes that it holds at a step, with those of its strips. A strip's own entry is 0.
func (p *Plan) Held(step int) []int64 {
	held := make([]int64, len(p.Buffers))
	for i, b := range p.Buffers {
		if b.AliveAt(step) {
			held[valueOr(b.StripOf, i)] += b.Bytes
		}
	}
	return held
}

// Holds reports whether any of a tensor's bytes are held at a step, for it or for another tensor of its buffer.
func (p *Plan) Holds(t *Tensor, step int) bool {
	return t.Buffer != None && (p.Buffers[t.Buffer].AliveAt(step) || slices.ContainsFunc(p.Buffers, func(b Buffer) bool {
		return valueOr(b.StripOf, None) == t.Buffer && b.AliveAt(step) && b.Offset < t.Offset+t.Bytes && t.Offset < b.Offset+b.Bytes
	}))
}

// HeldWhole returns the buffers as they would be without strips: each is alive whenever any of it is. The strips, which
// come last, are left out.
func (p *Plan) HeldWhole() []Buffer {
	first := slices.IndexFunc(p.Buffers, func(b Buffer) bool { return b.StripOf != nil })
	if first < 0 {
		return p.Buffers
	}
	runs := map[int][][2]int{}
	for _, strip := range p.Buffers[first:] {
		runs[*strip.StripOf] = append(runs[*strip.StripOf], strip.Runs()...)
	}
	whole := slices.Clone(p.Buffers[:first])
	for i, more := range runs {
		whole[i].Lifetime = whole[i].including(more)
	}
	return whole
}

// including returns a lifetime with some more runs of steps.
func (l Lifetime) including(runs [][2]int) Lifetime {
	if runs = append(runs, l.Runs()...); len(runs) == 0 {
		return l
	}
	slices.SortFunc(runs, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	joined := Lifetime{First: runs[0][0], Last: runs[0][1]}
	for _, run := range runs[1:] {
		if run[0] > joined.Last+1 {
			joined.Gaps = append(joined.Gaps, [2]int{joined.Last + 1, run[0] - 1})
		}
		joined.Last = max(joined.Last, run[1])
	}
	return joined
}
