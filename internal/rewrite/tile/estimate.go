package tile

import (
	"cmp"
	"math"
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/base/tally"
	"memplan/internal/ir"
	"memplan/internal/ops"
)

// Estimate is what a cut is expected to take. It guides a search, and only a plan of the cut model is to be trusted.
type Estimate struct {
	Peak       int64   // the most bytes alive in the region
	Roomy      int64   // the same if each tensor is held whole from its first part to its last slice, which packs more surely
	Multiplies float64 // more than the region has as it is
	Nodes      int64   // the same
	Overhead   int64   // the nodes, with those that a runtime keeps more for counted as several
}

// Estimate weighs a way to cut the region.
func (r *Region) Estimate(way Way) Estimate {
	t := r.schedule(way)
	if t.findLives(); way.Looped {
		t.holdThroughLoop(len(r.before), len(t.list)-len(r.after)-1)
		t.tally()
		// Each trip counts as a node, for the time that it takes.
		peak, nodes := t.peak(func() {}), int64(len(t.list)-(r.to-r.from))+way.Tiles
		return Estimate{Peak: peak, Roomy: peak, Nodes: nodes, Overhead: nodes}
	}
	t.tally()
	e := Estimate{Peak: t.peak(t.creditParts), Roomy: min(t.peak(func() {}), t.peak(t.writeIntoResults))}
	for _, m := range r.members {
		m.made = 0 // now counts the positions that are computed
		e.Overhead -= t.format.overhead(t.graph, t.steps[m.at].node)
	}
	for i := range t.list {
		switch next := &t.list[i]; {
		case next.unused || next.kind == wholeTask:
			continue
		case next.kind == tileTask:
			part, _ := next.member.Share(next.out)
			next.member.made += part
			e.Overhead += t.format.overhead(t.graph, t.steps[next.step].node)
		}
		e.Nodes++
	}
	for _, m := range r.members {
		_, whole := m.Share(ops.Span{})
		e.Multiplies += float64(float64(t.steps[m.at].multiplies/whole) * float64(m.made-whole))
	}
	e.Nodes -= int64(len(r.members))
	e.Overhead += e.Nodes
	return e
}

const (
	never   = -1
	forever = math.MaxInt32
)

// findLives gives each piece its life, and marks the tasks that nothing needs.
func (t *tasks) findLives() {
	for i := range t.pieces {
		p := &t.pieces[i]
		p.born, p.last = never, never
		if v := &t.values[p.value]; p.axis == noAxis && (v.last >= t.to || v.maker < t.from && v.held >= t.to) {
			p.last = forever
		}
	}
	for at := len(t.list) - 1; at >= 0; at-- {
		next, needed := &t.list[at], never
		for id := next.first; id < next.first+next.written; id++ {
			needed = max(needed, t.pieces[id].last)
			t.pieces[id].born, t.pieces[id].last = at, max(t.pieces[id].last, at)
		}
		if next.unused = needed == never && next.kind != wholeTask && t.pieces[next.first].axis != noAxis; next.unused {
			continue
		}
		if !next.view {
			needed = at
		}
		for _, id := range next.reads {
			if id != noPiece {
				root := &t.pieces[t.pieces[id].root]
				t.pieces[id].last, root.last = max(t.pieces[id].last, needed, at), max(root.last, needed, at)
			}
		}
	}
	for i := range t.list {
		next := &t.list[i]
		for id := next.first; id < next.first+next.written && (next.view || next.unused); id++ {
			if t.pieces[id].bytes = 0; len(next.reads) > 0 && next.reads[0] != noPiece && t.keepsPlaces(next) {
				t.pieces[id].root = t.pieces[next.reads[0]].root
			}
		}
	}
}

// keepsPlaces reports whether a view leaves each element where it is, which a fused convolution does not.
func (t *tasks) keepsPlaces(view *task) bool {
	return view.kind == takeTask || t.steps[view.step].view || t.steps[view.step].pointwise
}

// tally counts the bytes alive at each task, with each slice and join as a copy.
func (t *tasks) tally() {
	t.changes = append(t.changes[:0], make([]int64, len(t.list)+1)...)
	t.changes[0] = t.Crossing[t.from]
	for id := range t.pieces {
		p := &t.pieces[id]
		if p.root != pieceID(id) || p.last == never {
			continue
		}
		if p.born != never && t.overwrites(p) {
			t.changes[p.born+1] += t.aligned(p.bytes)
		} else if p.born != never {
			t.changes[p.born] += t.aligned(p.bytes)
		}
		t.changes[min(p.last+1, len(t.list))] -= t.aligned(p.bytes)
		if p.born != never && t.list[p.born].kind <= tileTask {
			t.changes.Add(p.born, p.born+1, t.steps[t.list[p.born].step].scratch*p.bytes)
		}
	}
}

// peak returns the most bytes alive after some changes to the tally, which it then takes back.
func (t *tasks) peak(change func()) int64 {
	t.tallied = append(t.tallied[:0], t.changes...)
	change()
	t.changes, t.tallied = t.tallied, t.changes
	return slices.Max(t.tallied.Totals()[:len(t.list)])
}

func (c *Chain) aligned(bytes int64) int64 { return sym.Align(bytes, c.Options.Align) }

// overwrites reports whether a piece can take the place of one of its size that dies as it is written.
func (t *tasks) overwrites(p *piece) bool {
	writer := &t.list[p.born]
	return writer.inPlace && slices.ContainsFunc(writer.reads, func(id pieceID) bool {
		if id == noPiece {
			return false
		}
		root := &t.pieces[t.pieces[id].root]
		return root.last == p.born && root.bytes == p.bytes
	})
}

// joinsInPlace reports a join whose parts are runs of its result.
func (t *tasks) joinsInPlace(next *task) bool {
	return next.kind == joinTask && !next.unused && t.pieces[next.first].bytes > 0 && t.contiguous(t.pieces[next.first].value, t.joinAxis(next))
}

// writeIntoResults has the parts of each whole result written straight into it, and holds it from the first on.
func (t *tasks) writeIntoResults() {
	for i := range t.list {
		next := &t.list[i]
		if !t.joinsInPlace(next) || t.pieces[next.first].axis != noAxis {
			continue
		}
		born := i
		for _, id := range next.reads {
			if part := &t.pieces[t.pieces[id].root]; part.born != never && part.axis != noAxis {
				born = min(born, part.born)
				t.changes.Add(part.born, min(part.last+1, len(t.list)), -t.aligned(part.bytes))
			}
		}
		t.changes.Add(born, i, t.aligned(t.pieces[next.first].bytes))
	}
}

// creditParts takes back what is counted twice where a piece lies inside another: a part at its join, and an early
// slice until its source dies. Such slices overlap by their halos, which count with the one that lives longer.
func (t *tasks) creditParts() {
	var views []*piece
	for i := range t.list {
		switch next := &t.list[i]; {
		case t.joinsInPlace(next):
			for _, id := range next.reads {
				if part := &t.pieces[t.pieces[id].root]; part.last == i && part.axis != noAxis {
					t.changes.Add(i, i+1, -t.aligned(part.bytes))
				}
			}
		case next.turn == firstTurn && !next.unused && t.contiguous(t.pieces[next.first].value, t.pieces[next.first].axis):
			views = append(views, &t.pieces[next.first])
		}
	}
	slices.SortFunc(views, func(a, b *piece) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(b.last, a.last), cmp.Compare(a.span.Lo, b.span.Lo))
	})
	var held ops.Span // by the slices of one value that live longer
	for i, p := range views {
		if i == 0 || views[i-1].value != p.value {
			held = ops.Span{}
		}
		alone := min(t.pieces[t.pieces[t.wholes[p.value]].root].last, p.last) + 1
		shared := ops.Span{Lo: max(p.span.Lo, held.Lo), Hi: min(p.span.Hi, held.Hi)}
		t.changes.Add(p.born, alone, -t.aligned(p.bytes))
		t.changes.Add(alone, min(p.last+1, len(t.list)), -p.bytes/p.span.Len()*shared.Len())
		held = hull(held, p.span)
	}
}

// creditOwnParts is creditParts for the slices and joins that the model has already.
func (t *tasks) creditOwnParts() {
	root := func(v ir.ValueID) *piece { return &t.pieces[t.pieces[t.whole(v)].root] }
	inside := map[*piece]bool{} // a slice cannot lie inside a join as well
	for at, s := range t.steps {
		for _, view := range ops.Views(t.graph.Model, s.id, t.graph.Sizes) {
			if s.view || !t.values[view.In].varies {
				continue
			}
			switch in, out := root(view.In), root(view.Out); {
			case view.Piece && in.last == at && out.bytes > 0 && !inside[in]:
				t.changes.Add(at, at+1, -t.aligned(min(in.bytes, t.values[view.In].bytes)))
			case !view.Piece && in.bytes > 0 && out.last > in.last:
				inside[out] = true
				t.changes.Add(at, in.last+1, -t.aligned(out.bytes))
			}
		}
	}
}

// weighWhole works out Load and Crossing, and how long each value's bytes are held.
func (c *Chain) weighWhole() {
	c.Crossing = make([]int64, len(c.steps)+1)
	if len(c.steps) == 0 {
		return
	}
	t := c.newTasks(0, len(c.steps))
	for at := range c.steps {
		t.runWhole(at)
	}
	for _, v := range c.graph.Model.Graphs[ir.MainGraph].Inputs {
		c.Crossing[0] += c.aligned(t.pieces[t.whole(v)].bytes)
	}
	t.findLives()
	for i := range t.pieces {
		t.pieces[i].last = max(t.pieces[i].last, 0) // an input that nothing reads
	}
	if t.tally(); c.Options.Parts {
		t.creditOwnParts()
	}
	c.Load = slices.Clone(t.changes.Totals()[:len(t.list)])
	changes := tally.New(len(c.steps))
	for _, p := range t.pieces {
		c.values[p.value].root, c.values[p.value].held = t.pieces[p.root].value, p.last
		changes.Add(p.born+1, min(p.last, len(c.steps))+1, c.aligned(p.bytes))
	}
	copy(c.Crossing, changes.Totals())
}
