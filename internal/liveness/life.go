package liveness

import (
	"cmp"
	"slices"

	"memplan/internal/base/tally"
)

// Span is the steps from Start up to, but not including, End.
type Span struct{ Start, End int32 }

// Life is the steps at which something needs its bytes: sorted spans that do not touch.
type Life []Span

// Start returns the first step of a life that is not empty.
func (l Life) Start() int32 { return l[0].Start }

// End returns the step after the last of a life that is not empty.
func (l Life) End() int32 { return l[len(l)-1].End }

// At returns the span that holds a step.
func (l Life) At(step int32) (Span, bool) {
	i, _ := slices.BinarySearchFunc(l, step, func(s Span, step int32) int { return cmp.Compare(s.End-1, step) })
	if i == len(l) || l[i].Start > step {
		return Span{}, false
	}
	return l[i], true
}

// Count adds bytes to each step of a life.
func (l Life) Count(changes tally.Changes, bytes int64) {
	for _, span := range l {
		changes.Add(int(span.Start), int(span.End), bytes)
	}
}

// Without returns the steps of l that are not in other.
func (l Life) Without(other Life) (rest Life) {
	for _, s := range l {
		i, _ := slices.BinarySearchFunc(other, s.Start, func(o Span, step int32) int { return cmp.Compare(o.End-1, step) })
		for ; i < len(other) && other[i].Start < s.End; i++ {
			if s.Start < other[i].Start {
				rest = append(rest, Span{s.Start, other[i].Start})
			}
			s.Start = other[i].End
		}
		if s.Start < s.End {
			rest = append(rest, s)
		}
	}
	return rest
}

// Union returns the steps that lie in any of spans, whose storage it takes over.
func Union(spans []Span) Life {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged[:len(merged):len(merged)]
}
