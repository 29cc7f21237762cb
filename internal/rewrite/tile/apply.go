package tile

import (
	"fmt"
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
)

// Cut is a region and a way to cut it.
type Cut struct {
	From, To, Axis int
	Way
}

// Apply returns the model with some cuts made. They come in the order of their steps, and do not overlap.
func (c *Chain) Apply(cuts []Cut) *ir.Model {
	w := &writer{Chain: c, Editor: ir.NewEditor(c.graph.Model), stored: map[string]ir.ValueID{}, sliced: map[constantSlice]ir.ValueID{}}
	next := 0
	keepUpTo := func(end int) {
		for ; next < end; next++ {
			w.order = append(w.order, c.steps[next].id)
		}
	}
	for _, cut := range cuts {
		keepUpTo(cut.From)
		w.write(c.Region(cut.From, cut.To, cut.Axis), cut.Way)
		next = cut.To
	}
	keepUpTo(len(c.steps))
	w.Order(ir.MainGraph, append(w.order, w.constantsInUse()...))
	return w.Done()
}

type writer struct {
	*Chain
	*ir.Editor
	order  []ir.NodeID
	stored map[string]ir.ValueID
	sliced map[constantSlice]ir.ValueID

	tasks  *tasks
	named  []ir.ValueID // by piece
	origin ir.NodeID    // on whose behalf nodes are added
	loop   *loop        // whose body they go to, or nil
}

type constantSlice struct {
	value ir.ValueID
	axis  int
	span  ops.Span
}

func (w *writer) write(r *Region, way Way) {
	w.tasks = r.schedule(way)
	w.tasks.findLives()
	w.named = make([]ir.ValueID, len(w.tasks.pieces))
	for id, p := range w.tasks.pieces {
		w.named[id] = p.value
	}
	for _, m := range r.members {
		w.Remove(w.steps[m.at].id)
	}
	w.origin = w.steps[r.members[0].at].id
	if way.Looped {
		w.loop = &loop{trips: way.Tiles, body: w.AddGraph("body"), sliced: map[ir.ValueID]ir.ValueID{}}
	}
	for i := range w.tasks.list {
		switch next := &w.tasks.list[i]; {
		case next.kind == wholeTask:
			w.order = append(w.order, w.steps[next.step].id)
		case next.unused:
		case next.kind == tileTask:
			w.writeTile(next)
		case way.Looped:
			w.writeInLoop(next, len(r.kept))
		default:
			if way.Halos != Recomputed && w.Options.RuntimeOrders() && w.tasks.pieces[next.first].axis == noAxis {
				w.steer(next.reads)
			}
			w.writeMove(next)
		}
	}
}

// steer makes ONNX Runtime compute the parts of a join from the first to the last, as kept halos need. It walks back
// from the outputs, and takes first the producer that comes last in the file. Its optimiser renumbers the convolutions,
// so each part passes through a Concat of its own, which it leaves alone, and those are listed backwards.
func (w *writer) steer(parts []pieceID) {
	for _, id := range slices.Backward(parts) {
		n := w.format.concat(w.tasks.pieces[id].axis)
		n.Inputs = []ir.ValueID{w.named[id]}
		n.Outputs = []ir.ValueID{w.define(id, w.tasks.dims(id))}
		w.add(n)
	}
}

// into returns the graph that takes the tiles.
func (w *writer) into() ir.GraphID {
	if w.loop != nil {
		return w.loop.body
	}
	return ir.MainGraph
}

func (w *writer) add(n ir.Node) {
	if id := w.AddNode(w.into(), w.origin, n); w.loop == nil {
		w.order = append(w.order, id)
	}
}

// define returns the value for a piece that is about to be written. A whole one keeps its name.
func (w *writer) define(id pieceID, dims []int64) ir.ValueID {
	if p := &w.tasks.pieces[id]; p.axis != noAxis {
		w.named[id] = w.addSlice(p.value, p.span, dims)
	}
	return w.named[id]
}

// stem returns what the names of a value's pieces start with.
func (w *writer) stem(v ir.ValueID) string {
	const longest = 48 // there are thousands, and each is written at least twice
	name := []rune(w.Model().Values[v].Name)
	return string(name[max(len(name)-longest, 0):])
}

func (w *writer) addSlice(of ir.ValueID, span ops.Span, dims []int64) ir.ValueID {
	v := w.AddValue(w.into(), fmt.Sprintf("%s_%d_%d", w.stem(of), span.Lo, span.Hi), of)
	w.Declare(v, w.format.declared(of, dims, w.graph))
	return v
}

func (w *writer) writeTile(next *task) {
	m, inputs := next.member, slices.Clone(w.steps[next.step].node.Inputs)
	w.origin = w.steps[m.at].id
	for i, in := range m.inputs {
		if inputs[in.index] = ir.NoValue; next.reads[i] != noPiece {
			inputs[in.index] = w.named[next.reads[i]]
		}
	}
	n, piece := w.tileOf(w.steps[m.at].node, m.Slicing, next.out, inputs), next.first
	for i, v := range n.Outputs {
		if v != ir.NoValue {
			n.Outputs[i], piece = w.define(piece, w.tasks.dims(piece)), piece+1
		}
	}
	w.add(n)
}

// tileOf returns a copy of a node for a slice of its results. Of inputs, the constants are still to be sliced.
func (w *writer) tileOf(whole *ir.Node, s *ops.Slicing, out ops.Span, inputs []ir.ValueID) ir.Node {
	n := *whole
	n.Name, n.Inputs, n.Outputs, n.Attrs = "", inputs, slices.Clone(n.Outputs), slices.Clone(n.Attrs)
	for i, v := range whole.Inputs {
		if window := s.Inputs[i]; !window.Whole() && !w.values[v].varies {
			n.Inputs[i] = w.sliceConstant(constantSlice{v, window.Axis, window.Reads(out)})
		}
	}
	s.Adapt(&n, out, w.constant)
	return n
}

// sliceConstant slices a weight with a node, which runtimes fold as they load, so the file holds the weight once.
// It slices a quantised weight before its DequantizeLinear.
func (w *writer) sliceConstant(key constantSlice) ir.ValueID {
	if key.span.Len() == 0 {
		return ir.NoValue
	}
	g, dims := w.graph, w.graph.Sizes.Infos[key.value].Extent()
	if w.loop != nil {
		dims[key.axis] = key.span.Len()
		return w.stack(key.value, dims)
	}
	if v, made := w.sliced[key]; made {
		return v
	}
	var s *ops.Slicing
	maker := g.Model.Values[key.value].Node
	if maker != ir.NoNode && ops.Dequantizes(&g.Model.Nodes[maker]) {
		s = ops.SlicingOf(g.Model, maker, g.Sizes, key.axis)
	}
	var n ir.Node
	if s != nil {
		n = w.tileOf(&g.Model.Nodes[maker], s, key.span, slices.Clone(g.Model.Nodes[maker].Inputs))
	} else {
		n = w.format.slice(w.constant, dims, key.axis, key.span)
		n.Inputs = slices.Insert(n.Inputs, 0, key.value)
	}
	dims[key.axis] = key.span.Len()
	n.Outputs = []ir.ValueID{w.addSlice(key.value, key.span, dims)}
	w.add(n)
	w.sliced[key] = n.Outputs[0]
	return n.Outputs[0]
}

// writeMove writes a task that computes nothing.
func (w *writer) writeMove(next *task) {
	from, to, dims := w.tasks.pieces[next.reads[0]], w.tasks.pieces[next.first], w.tasks.dims(next.first)
	var n ir.Node
	switch next.kind {
	case takeTask:
		if from.axis == to.axis {
			to.span = ops.Span{Lo: to.span.Lo - from.span.Lo, Hi: to.span.Hi - from.span.Lo}
		}
		n = w.format.slice(w.constant, w.tasks.dims(next.reads[0]), to.axis, to.span)
	case joinTask:
		n = w.format.concat(w.tasks.joinAxis(next))
	default:
		n = w.format.pad(w.constant, next.amounts)
		for axis := range dims {
			dims[axis] += next.amounts[2*axis] + next.amounts[2*axis+1]
		}
	}
	for i, id := range next.reads {
		n.Inputs = slices.Insert(n.Inputs, i, w.named[id])
	}
	n.Outputs = []ir.ValueID{w.define(next.first, dims)}
	w.add(n)
}

func (w *writer) constant(dims []int64, list ...int64) ir.ValueID {
	key := fmt.Sprint(dims, list)
	v, known := w.stored[key]
	if !known {
		v = w.AddWeight(ir.MainGraph, fmt.Sprintf("tile_%d", len(w.stored)), intTensor(w.format.indexType(), dims, slices.Clone(list)))
		w.stored[key] = v
	}
	return v
}

// constantsInUse returns the nodes that compute constants, less those that only the uncut steps needed.
func (w *writer) constantsInUse() (inUse []ir.NodeID) {
	g := w.graph
	for _, id := range slices.Backward(g.Model.Graphs[ir.MainGraph].Nodes) {
		switch n := &g.Model.Nodes[id]; {
		case g.Classes.Runs[id]:
		case slices.ContainsFunc(n.Outputs, func(v ir.ValueID) bool { return v != ir.NoValue && len(w.Uses(v)) > 0 }):
			inUse = append(inUse, id)
		default:
			w.Remove(id)
		}
	}
	slices.Reverse(inUse)
	return inUse
}

// Description says what a cut does, in the names of the model's file.
type Description struct {
	First, Last string // the results of the first and the last member
	Operators   int
	Axis        int
	Shape       []int64 // of Last
	Overlap     bool    // neighbouring tiles need some of the same results
}

// Describe returns what a cut does.
func (c *Chain) Describe(cut Cut) Description {
	r, m := c.Region(cut.From, cut.To, cut.Axis), c.graph.Model
	name := func(v ir.ValueID) string { return m.AsLoaded().Values[m.Values[v].Origin.Of(v)].Name }
	first, last := r.members[0], r.members[len(r.members)-1]
	return Description{
		First: name(first.outputs[0].value), Last: name(last.outputs[0].value), Operators: len(r.members),
		Overlap: len(r.Choices) > 1, Axis: last.Axis, Shape: c.graph.Sizes.Infos[last.outputs[0].value].Extent(),
	}
}
