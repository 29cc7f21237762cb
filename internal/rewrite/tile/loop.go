package tile

import (
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/ops"
)

// Tiles that are all alike can be one body that a Scan runs for each. That adds next to no nodes, and holds a runtime
// with an order of its own to one tile at a time:
//
//	xs = Reshape(x, [4, 2, 64])   ys = Scan(xs) { a = MatMul(x_0_2, w)  y_0_2 = Relu(a) }   y = Reshape(ys, [8, 64])
//
// Only slices that are runs of bytes go in and out, since a Scan over any other axis transposes the whole tensor.

// LoopCounts lists the numbers of tiles for which the region can be a loop, each about a third above the last.
func (r *Region) LoopCounts() (counts []Count) {
	if !r.chain.format.hasLoops() || slices.ContainsFunc(r.members, r.resistsLoops) {
		return nil
	}
	for tiles, least := int64(2), int64(2); tiles <= min(r.shortest, mostTiles); tiles++ {
		if tiles >= least && !slices.ContainsFunc(r.members, func(m *member) bool { return !m.Repeats(tiles) }) {
			counts, least = append(counts, Count{tiles, 1 / float64(tiles)}), tiles+tiles/3
		}
	}
	return counts
}

// resistsLoops reports a member with an operand that a Scan cannot slice for free, or that would slow it down. ONNX Runtime
// packs only whole weights, and neither fuses a quantised kernel nor blocks a Conv's channels with those of an outer graph.
func (r *Region) resistsLoops(m *member) bool {
	c, s := r.chain, &r.chain.steps[m.at]
	stacks := func(v ir.ValueID, axis int) bool {
		dims := c.graph.Sizes.Infos[v].Dims
		return sym.Product(dims[:axis]).Is(1) && !slices.ContainsFunc(dims, func(d sym.Expr) bool { return d.Varies() || d.Is(0) })
	}
	for i, v := range s.node.Inputs {
		switch w := m.Inputs[i]; {
		case v == ir.NoValue:
		case c.values[v].inKernel || !c.values[v].varies && (ops.Dequantized(c.graph.Model, v) || !w.Whole() && s.multiplies > 0):
			return true
		case !w.Whole() && !stacks(v, w.Axis) && !slices.ContainsFunc(m.inputs, func(in input) bool { return in.index == i && in.maker != nil }):
			return true
		}
	}
	return slices.ContainsFunc(m.outputs, func(out *stream) bool { return out.kept && !stacks(out.value, m.Axis) })
}

// holdThroughLoop makes what a loop reads and what it writes live through all its trips.
func (t *tasks) holdThroughLoop(first, last int) {
	for at := first; at <= last; at++ {
		next := &t.list[at]
		if next.kind == joinTask {
			t.pieces[next.first].born = first
		}
		for _, id := range next.reads {
			if p := &t.pieces[t.pieces[id].root]; p.axis == noAxis {
				p.last = max(p.last, last)
			}
		}
	}
}

// loop is a Scan that is being written.
type loop struct {
	trips   int64
	body    ir.GraphID
	stacks  []ir.ValueID // its inputs
	sliced  map[ir.ValueID]ir.ValueID
	results []pieceID // the wholes that it makes
	parts   []ir.ValueID
}

// stack returns the input of the body that stands for each slice of a value in turn.
func (w *writer) stack(v ir.ValueID, tile []int64) ir.ValueID {
	l := w.loop
	if _, known := l.sliced[v]; !known {
		stacked := w.AddValue(ir.MainGraph, w.stem(v)+"_tiles", v)
		w.reshape(v, stacked, append([]int64{l.trips}, tile...))
		l.stacks, l.sliced[v] = append(l.stacks, stacked), w.AddInput(l.body, w.stem(v)+"_tile", ir.TensorType(w.graph.Sizes.Infos[v].DType, tile))
	}
	return l.sliced[v]
}

func (w *writer) reshape(from, to ir.ValueID, dims []int64) {
	n := ir.Node{Op: "Reshape", Inputs: []ir.ValueID{from, ops.Ints(w.constant).List(dims...)}, Outputs: []ir.ValueID{to}}
	w.order = append(w.order, w.AddNode(ir.MainGraph, w.origin, n))
}

// writeInLoop is writeMove for the one tile of a loop. The last join writes the Scan.
func (w *writer) writeInLoop(next *task, joins int) {
	l := w.loop
	if next.kind == takeTask {
		w.named[next.first] = w.stack(w.tasks.pieces[next.first].value, w.tasks.dims(next.first))
		return
	}
	part, whole := w.named[next.reads[0]], w.tasks.pieces[next.first].value
	w.Declare(part, ir.TensorType(w.graph.Sizes.Infos[whole].DType, w.tasks.dims(next.reads[0])))
	if l.results, l.parts = append(l.results, next.first), append(l.parts, part); len(l.results) < joins {
		return
	}
	w.SetOutputs(l.body, l.parts...)
	scan := ir.Node{Op: "Scan", Inputs: l.stacks, Subgraphs: []ir.GraphID{l.body}}
	scan.SetInt("num_scan_inputs", int64(len(l.stacks)))
	for _, id := range l.results {
		scan.Outputs = append(scan.Outputs, w.AddValue(ir.MainGraph, w.stem(w.named[id])+"_tiles", w.named[id]))
	}
	w.order, w.loop = append(w.order, w.AddNode(ir.MainGraph, w.origin, scan)), nil
	for i, id := range l.results {
		w.reshape(scan.Outputs[i], w.named[id], w.tasks.dims(id))
	}
}
