package alias

import (
	"cmp"
	"slices"

	"memplan/internal/liveness"
)

// change adds bytes to the load of a step and of all later ones.
type change struct {
	step  int32
	bytes int64
}

// applyIfLower makes the changes if every step that they raise stays below the fullest step that they
// lower. The peak then never rises, and equal peaks can be lowered one at a time.
func applyIfLower(load *liveness.Load, changes []change) bool {
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.step, b.step) })
	stretches := func(yield func(span liveness.Span, bytes int64)) {
		var bytes int64
		for i, c := range changes[:len(changes)-1] {
			if bytes += c.bytes; bytes != 0 && changes[i+1].step > c.step {
				yield(liveness.Span{Start: c.step, End: changes[i+1].step}, bytes)
			}
		}
	}
	var raisedTo, loweredFrom int64
	stretches(func(span liveness.Span, bytes int64) {
		if peak := load.Peak(span); bytes > 0 {
			raisedTo = max(raisedTo, peak+bytes)
		} else {
			loweredFrom = max(loweredFrom, peak)
		}
	})
	if raisedTo >= loweredFrom {
		return false
	}
	stretches(func(span liveness.Span, bytes int64) { load.Add(span, bytes) })
	return true
}
