package decoder

import (
	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/shape"
)

// mostBytes is the largest cache that is summed up. Tensors outside the arenas may pass it.
const mostBytes = 1 << 61

// Measure sums up a cache after one run. It is nil if there is none, or if its size is not known.
func Measure(cache []Pair, sizes *shape.Result) *plan.KVCache {
	var sum plan.KVCache
	grows := false
	for _, pair := range cache {
		var extents [2][]int64
		var bytes [2]int64
		for i, v := range []ir.ValueID{pair.Past, pair.Present} {
			if v == ir.NoValue {
				continue
			}
			if sizes.Sizes[v].Certainty == shape.Unknown {
				return nil
			}
			extents[i], bytes[i] = sizes.Infos[v].Extent(), sizes.Sizes[v].Bytes
		}
		kept := max(bytes[0], bytes[1]) // what came from an encoder may be an input without being an output
		if past, present := extents[0], extents[1]; (pair.Grows || pair.InPlace) && len(present) >= 3 {
			tokens := present[tokenAxis(pair, past, present)]
			grows, kept, sum.Tokens = true, bytes[1], max(sum.Tokens, tokens)
			sum.BytesPerToken += kept / max(tokens, 1)
		}
		if kept >= mostBytes-sum.Bytes {
			return nil
		}
		sum.Bytes += kept
	}
	if !grows {
		return nil
	}
	return &sum
}

// tokenAxis is the axis of present along which the cache grew. One that is made from nothing is taken to end in
// [tokens, features], as ONNX's Attention lays it out.
func tokenAxis(pair Pair, past, present []int64) int {
	if len(past) != len(present) {
		return len(present) - 2
	}
	for axis, n := range present {
		if past[axis] != n {
			return axis
		}
	}
	return min(pair.Axis, len(present)-1)
}

// Mark adds a cache's figures to a plan, and gives its tensors their role. values holds the value of each tensor.
// It changes no size and no address.
func Mark(p *plan.Plan, values []ir.ValueID, cache []Pair, sizes *shape.Result) {
	sum := Measure(cache, sizes)
	if sum == nil {
		return
	}
	cached := map[ir.ValueID]bool{}
	for _, pair := range cache {
		cached[pair.Past], cached[pair.Present] = pair.Past != ir.NoValue, pair.Present != ir.NoValue
	}
	counted, held := map[int]bool{plan.None: true}, p.Held(p.Summary.PeakStep)
	for i, v := range values {
		if t := &p.Tensors[i]; cached[v] && t.Kind != plan.Copy {
			t.Role = plan.Cache
			if !counted[t.Buffer] {
				counted[t.Buffer] = true
				sum.PeakBytes += held[t.Buffer]
			}
		}
	}
	p.Summary.KVCache = sum
}
