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

// profile is the bytes alive at each step.
type profile struct{ *liveness.Load }

func newProfile(changes []int64) *profile { return &profile{liveness.NewLoad(changes)} }

func (p *profile) peak(start, end int32) int64 { return p.Peak(liveness.Span{Start: start, End: end}) }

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
	stretches(func(start, end int32, bytes int64) { p.Add(liveness.Span{Start: start, End: end}, bytes) })
	return true
}
