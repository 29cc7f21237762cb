package shape

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/sym"
)

// MaxMembers is the longest sequence whose members are described one by one.
const MaxMembers = 1024

// Repeated returns a sequence of length members that are all like each. varies may be nil.
func (e *Env) Repeated(each *Info, length sym.Expr, varies []bool) *Info {
	if varies == nil {
		varies = make([]bool, len(each.Dims))
	}
	seq := &Sequence{Len: length, Each: each, Varies: varies}
	count, counted := each.Elements()
	switch {
	case length.Is(0):
	case !counted:
		seq.Total = e.Fresh(0, sym.Inf)
	case seq.Uniform():
		seq.Total = length.Mul(count)
	default:
		seq.Total = e.Within(length.Mul(count))
	}
	return &Info{Kind: ir.SequenceKind, DType: each.DType, Seq: seq, Cause: each.Cause}
}

// Uniform reports whether all members have one shape.
func (s *Sequence) Uniform() bool {
	return s.Each == nil || s.Each.Ranked && s.Each.Count == nil && !slices.Contains(s.Varies, true)
}

// Within returns a new variable that may take any value of one of es.
func (e *Env) Within(es ...sym.Expr) sym.Expr {
	lo, hi := int64(sym.Inf), int64(-sym.Inf)
	for _, x := range es {
		least, _ := x.Bounds()
		lo, hi = min(lo, least), max(hi, x.Peak())
	}
	return e.Fresh(lo, hi)
}
