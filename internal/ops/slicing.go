package ops

import (
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
)

// Span is the positions from Lo up to, but not including, Hi on one axis.
type Span struct{ Lo, Hi int64 }

// Len is the number of positions.
func (s Span) Len() int64 { return max(s.Hi-s.Lo, 0) }

// Within returns the part of s that lies on an axis of that size.
func (s Span) Within(size int64) Span { return Span{min(max(s.Lo, 0), size), min(max(s.Hi, 0), size)} }

// Window says which positions of an input a position of the result reads. Position p reads those from
// (p*Stride - Before) / Spread on, as far as Reach. A 3x3 convolution with padding has Before 1 and Reach 3; a
// pixel shuffle by 2 has Spread 2, Before 1 and Reach 2. The zero Window stands for an input that is needed whole.
type Window struct {
	Axis                          int
	Size                          int64 // of the input on that axis
	Stride, Spread, Before, Reach int64
}

// Whole reports whether every slice of the result needs all of the input.
func (w Window) Whole() bool { return w.Spread == 0 }

// Overlaps reports whether neighbouring slices of the result read some of the same positions.
func (w Window) Overlaps() bool { return w.Reach > max(w.Stride, w.Spread) }

// Reads returns the positions that a slice of the result needs.
func (w Window) Reads(out Span) Span { return w.covers(out).Within(w.Size) }

// covers is Reads with the padding.
func (w Window) covers(out Span) Span {
	lo, last := out.Lo*w.Stride-w.Before, (out.Hi-1)*w.Stride-w.Before+w.Reach-1
	if w.Spread == 1 {
		return Span{lo, last + 1}
	}
	return Span{-sym.FloorDiv(-lo, w.Spread), sym.FloorDiv(last, w.Spread) + 1}
}

// overhang returns how much padding a slice of the result reads at each end.
func (w Window) overhang(out Span) (before, after int64) {
	covered := w.covers(out)
	return max(-covered.Lo, 0), max(covered.Hi-w.Size, 0)
}

// Slicing is how an operator computes a slice of its results, all on the same axis, from slices of its inputs.
type Slicing struct {
	Axis   int
	Size   int64    // of the results on that axis
	Inputs []Window // by input

	grain      int64 // a slice starts and ends at multiples of this
	head, tail int64 // so many positions at each end stay in one slice, which would else read padding alone
	byInput    bool  // the work goes by the positions of the image, and not by those of the result
	image      int   // which input that is

	makes   func(out Span) Span                // if a tile gives more than it was asked for
	padding func(out Span) (amounts []int64)   // if a tile cannot pad for itself
	adapt   func(n *ir.Node, out Span, k Ints) // if a tile differs in more than its operands
}

// Ints returns a constant of integers.
type Ints func(dims []int64, elements ...int64) ir.ValueID

// List returns one of rank 1.
func (k Ints) List(elements ...int64) ir.ValueID {
	return k([]int64{int64(len(elements))}, elements...)
}

// Widen returns the least slice that holds out and can be computed.
func (s *Slicing) Widen(out Span) Span {
	if s.grain > 1 {
		out = Span{out.Lo / s.grain * s.grain, min((out.Hi+s.grain-1)/s.grain*s.grain, s.Size)}
	}
	if out.Hi = max(out.Hi, s.head); out.Hi > s.Size-s.tail {
		out = Span{min(out.Lo, s.Size-s.tail), s.Size}
	}
	if out.Lo < s.head {
		out.Lo = 0
	}
	return out
}

// Repeats reports whether so many tiles are all alike, and each reads its own equal share of the inputs that are sliced.
func (s *Slicing) Repeats(tiles int64) bool {
	for _, k := range []int64{0, 1, tiles - 1} { // windows are linear, so the others follow
		share := func(size int64) Span { return Span{size / tiles * k, size / tiles * (k + 1)} }
		out := share(s.Size)
		if s.Size%tiles != 0 || s.Widen(out) != out || s.Makes(out) != out ||
			slices.ContainsFunc(s.Inputs, func(w Window) bool { return !w.Whole() && (w.Size%tiles != 0 || w.covers(out) != share(w.Size)) }) {
			return false
		}
	}
	return true
}

// WidenAs makes the slices that can be computed those of another operator.
func (s *Slicing) WidenAs(other *Slicing) {
	s.grain, s.head, s.tail = other.grain, other.head, other.tail
}

// Makes returns the positions that the tile for out gives. Those outside out hold wrong values.
func (s *Slicing) Makes(out Span) Span {
	if s.makes == nil {
		return out
	}
	return s.makes(out)
}

// Padding returns the zeros to put around the slice of input 0, before and after each axis in turn, or nil.
func (s *Slicing) Padding(out Span) []int64 {
	if s.padding == nil {
		return nil
	}
	return s.padding(out)
}

// Share returns the fraction of the operator's multiplications that the tile for out makes.
func (s *Slicing) Share(out Span) (part, whole int64) {
	if s.byInput {
		return s.Inputs[s.image].Reads(out).Len(), s.Inputs[s.image].Size
	}
	return s.Makes(out).Len(), s.Size
}

// Adapt turns a copy of the node, which already reads the slices, into the tile for out. An input of which
// nothing is read is NoValue. The copy must have lists of its own.
func (s *Slicing) Adapt(n *ir.Node, out Span, k Ints) {
	if s.adapt != nil {
		s.adapt(n, out, k)
	}
}
