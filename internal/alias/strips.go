package alias

import (
	"cmp"
	"slices"

	"memplan/internal/base/tally"
	"memplan/internal/liveness"
	"memplan/internal/program"
)

// A buffer need not be held whole. While only some parts of a Concat are written, or only some slices of a tensor are
// still to be read, it holds a strip for each, and the rest is free:
//
//	step   0 1 2 3 4 5
//	       . . b y y .     y = Concat(a, b) at step 3, and s = Slice(y) at step 4.
//	       a a a y y s     The buffer is whole at steps 3 and 4, and a, b and s have strips.
//
// So a merge that puts one operand inside another never raises the bytes alive. It does tie their addresses together.

// Strip is a run of a buffer's bytes, with the steps at which it is held though the whole buffer is not.
type Strip struct {
	Buffer        int32
	Offset, Bytes int64
	Life          liveness.Life
}

// InStrips is Merge with buffers that are held in strips. It makes only those merges of different sizes that the lowest
// peak needs, and returns nil if that peak is not below a limit.
func InStrips(p *program.Program, lives []liveness.Life, policy Policy, limit int64) *Result {
	floor := slices.Max(AllInStrips(p, lives, policy).Live(len(p.Steps)))
	if floor >= limit {
		return nil
	}
	r := nestAbove(newGroups(p, lives, policy), floor, nil)
	if live := r.Live(len(p.Steps)); slices.Max(live) > floor {
		return nestAbove(newGroups(p, lives, policy), floor, liveness.NewLoad(live))
	}
	return r
}

// nestAbove makes a move if the load is above the floor while both its ends are alive. Two slices of a tensor can also
// overlap after it has died, so it makes those too of which the smaller end is alive where an earlier try was above.
func nestAbove(g *groups, floor int64, tried *liveness.Load) *Result {
	moves, load := g.nestable(), g.load()
	return g.nest(slices.DeleteFunc(moves, func(move program.Move) bool {
		inner, outer := g.groupOf(move.To), g.groupOf(move.From)
		if move.Kind == program.Part {
			inner, outer = outer, inner
		}
		if load.Peak(liveness.Span{Start: max(inner.start, outer.start), End: min(inner.end(), outer.end())}) > floor ||
			tried != nil && tried.Peak(liveness.Span{Start: inner.start, End: inner.end()}) > floor {
			return false
		}
		g.refuse(move, Needless, move.From)
		return true
	}))
}

// AllInStrips makes every merge that puts one operand inside another, and holds the buffers in strips.
func AllInStrips(p *program.Program, lives []liveness.Life, policy Policy) *Result {
	g := newGroups(p, lives, policy)
	return g.nest(g.nestable())
}

// nestable makes the merges of equal sizes and returns the other moves, those into the largest operands first.
func (g *groups) nestable() (moves []program.Move) {
	for i := range g.program.Steps {
		moves = append(moves, g.mergeEqual(int32(i))...)
	}
	outer := func(move program.Move) int64 {
		return max(g.program.Operands[move.To].Bytes, g.program.Operands[move.From].Bytes)
	}
	slices.SortStableFunc(moves, func(a, b program.Move) int { return cmp.Compare(outer(b), outer(a)) })
	return moves
}

// nest makes each move that leaves a group no larger than the larger of the two. Any other would let a chain of halos
// creep through the arena. If the offsets are given it is made too, and a buffer that no operand spans is held whole.
func (g *groups) nest(moves []program.Move) *Result {
	r := &Result{}
	for _, move := range moves {
		to, from := g.groupOf(move.To), g.groupOf(move.From)
		shift := g.members[move.From].Offset + move.Offset - g.members[move.To].Offset
		switch {
		case to == from:
		case !g.policy.Given && max(from.hi, to.hi+shift)-min(from.lo, to.lo+shift) > max(from.hi-from.lo, to.hi-to.lo):
			g.refuse(move, RaisesPeak, move.From)
		case g.try(move):
			r.Unequal++
			g.commit()
		}
	}
	r.Buffers, r.Members = g.buffers(), g.members
	g.divide(r)
	return r
}

// divide leaves each buffer the steps at which it is needed whole, and lists the strips for the others.
func (g *groups) divide(r *Result) {
	inner := make(map[int32][]program.OperandID)
	for i, m := range r.Members {
		if id := program.OperandID(i); m.Buffer != NoBuffer && g.rangeOf(id).bytes() < r.Buffers[m.Buffer].Bytes {
			inner[m.Buffer] = append(inner[m.Buffer], id)
		}
	}
	whole := make(map[int32][]liveness.Span, len(inner))
	for i, m := range r.Members {
		if id := program.OperandID(i); inner[m.Buffer] != nil && g.rangeOf(id).bytes() == r.Buffers[m.Buffer].Bytes {
			whole[m.Buffer] = append(whole[m.Buffer], g.lives[id]...)
		}
	}
	for i := range int32(len(r.Buffers)) {
		if whole[i] == nil {
			continue
		}
		life := liveness.Union(whole[i])
		if last := &life[len(life)-1]; int(last.End) == len(g.program.Steps) { // a plan has no step for a strip after that
			last.End = r.Buffers[i].Life.End()
		}
		if strips, ok := g.stripsOf(inner[i], life); ok {
			r.Buffers[i].Life, r.Strips = life, append(r.Strips, strips...)
		}
	}
}

// byteRange is some of a buffer's bytes, from and to the alignment.
type byteRange struct{ lo, hi int64 }

func (r byteRange) bytes() int64 { return r.hi - r.lo }

func (g *groups) rangeOf(id program.OperandID) byteRange {
	return byteRange{g.members[id].Offset / g.policy.Align * g.policy.Align, g.pad(g.end(id))}
}

// stripsOf cuts a buffer wherever one of its inner operands starts or ends. It fails once the work budget is spent.
func (g *groups) stripsOf(inner []program.OperandID, whole liveness.Life) (strips []Strip, ok bool) {
	var edges []int64
	for _, id := range inner {
		edges = append(edges, g.rangeOf(id).lo, g.rangeOf(id).hi)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	needed := make([][]liveness.Span, len(edges)) // by the edge below
	for _, id := range inner {
		r, life := g.rangeOf(id), g.lives[id].Without(whole)
		at, _ := slices.BinarySearch(edges, r.lo)
		for ; edges[at] < r.hi && len(life) > 0; at++ {
			if g.work -= len(life); g.work < 0 {
				return nil, false
			}
			needed[at] = append(needed[at], life...)
		}
	}
	for at, spans := range needed {
		life := liveness.Union(spans)
		switch last := len(strips) - 1; {
		case len(life) == 0:
		case last >= 0 && strips[last].Offset+strips[last].Bytes == edges[at] && slices.Equal(strips[last].Life, life):
			strips[last].Bytes += edges[at+1] - edges[at]
		default:
			strips = append(strips, Strip{g.members[inner[0]].Buffer, edges[at], edges[at+1] - edges[at], life})
		}
	}
	return strips, true
}

// Live returns the bytes that are held at each of a program's steps. Without any steps, there is one figure.
func (r *Result) Live(steps int) []int64 {
	changes := tally.New(steps)
	for _, b := range r.Buffers {
		b.Life.Count(changes, b.Bytes)
	}
	for _, s := range r.Strips {
		s.Life.Count(changes, s.Bytes)
	}
	return changes.Totals()[:max(steps, 1)]
}
