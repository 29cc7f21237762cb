package onnxload

import (
	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/onnxload/wire"
)

// builder makes the model. Graphs are numbered as they are entered, so an enclosing graph has the
// lower id, and each graph's nodes get consecutive ids in the file's order.
type builder struct {
	*wire.Reader
	header header
	file   *File
	m      *ir.Model
	scopes scopes

	layouts   [maxDepth + 1]layout     // by depth, to reuse their storage
	writer    []ir.NodeID              // by ValueID: its producer in the innermost open graph that has one
	captured  []ir.NodeID              // by ValueID: the node whose Captures listed it last
	repeats   map[ir.NodeID]ir.ValueID // the Constants that define a value once more
	expanded  int64                    // nodes made for calls so far
	seenLimit int64

	texts    texts
	types    map[string]*ir.Type // by encoding
	scratch  []ir.ValueID
	valueIDs slab[ir.ValueID]
	nodeIDs  slab[ir.NodeID]
	graphIDs slab[ir.GraphID]
	attrs    slab[ir.Attr]
	ints     slab[int64]
}

// layout is where the parts of a graph or function lie. Their order in the file is free, and names
// must be defined before they are resolved.
type layout struct {
	nodes, inputs, outputs, infos, weights, sparse []wire.Span
}

// site is the graph being built, with what its nodes inherit.
type site struct {
	graph     ir.GraphID
	depth     int
	outermost ir.GraphID // the last graph whose names it sees: the main one, or a function's body
	call      *call      // nil outside functions
}

func build(f *File, r *wire.Reader) *ir.Model {
	h := readHeader(r)
	size := survey{r, &h}.graph(h.graph, 0)
	if r.Err != nil {
		return nil
	}
	const passes = 4 // how often a byte outside functions may be looked at
	b := &builder{
		Reader: r, header: h, file: f,
		m: &ir.Model{
			Graphs: make([]ir.Graph, 0, size.graphs), Nodes: make([]ir.Node, 0, size.nodes), Values: make([]ir.Value, 0, size.values),
			IRVersion: h.irVersion, Producer: h.producer, Opsets: h.opsets, Frozen: h.frozen,
		},
		writer: make([]ir.NodeID, 0, size.values), captured: make([]ir.NodeID, 0, size.values),
		seenLimit: r.Seen + passes*r.Size + maxExpandedBytes,
		texts:     texts{interned: map[string]string{}}, types: map[string]*ir.Type{}, repeats: map[ir.NodeID]ir.ValueID{},
	}
	f.graphs = make([]wire.Message, 0, size.graphs)
	b.graph(h.graph, b.open(h.graph, ir.NoNode, "", site{depth: -1}))
	b.spellNames()
	return b.m
}

// open adds an empty graph inside outer. The survey cannot see how often a function uses a graph that
// it gets as an attribute, so the limits are checked again here.
func (b *builder) open(stored wire.Message, owner ir.NodeID, attr string, outer site) site {
	b.file.graphs = append(b.file.graphs, stored)
	inner := outer
	inner.graph, inner.depth = ir.GraphID(len(b.m.Graphs)), outer.depth+1
	b.m.Graphs = append(b.m.Graphs, ir.Graph{Owner: owner, Attr: attr})
	soFar := extent{int64(len(b.m.Nodes)), int64(len(b.m.Values)), int64(len(b.m.Graphs)), b.expanded, inner.depth}
	b.Fail(soFar.check())
	if b.Seen > b.seenLimit {
		b.Fail(diag.New(diag.Limit, "the model's function calls expand to more than %d MiB, which is the limit", maxExpandedBytes>>20))
	}
	return inner
}

func (b *builder) emptyLayout(at site) *layout {
	l := &b.layouts[at.depth]
	*l = layout{l.nodes[:0], l.inputs[:0], l.outputs[:0], l.infos[:0], l.weights[:0], l.sparse[:0]}
	return l
}

func (b *builder) graph(m wire.Message, at site) {
	if b.Err != nil {
		return
	}
	l := b.emptyLayout(at)
	for c := b.WalkAll(m); c.Next(); {
		switch c.Tag {
		case wire.GraphNode:
			l.nodes = append(l.nodes, c.Body)
		case wire.GraphInput:
			l.inputs = append(l.inputs, c.Body)
		case wire.GraphOutput:
			l.outputs = append(l.outputs, c.Body)
		case wire.GraphInfo:
			l.infos = append(l.infos, c.Body)
		case wire.GraphWeight:
			l.weights = append(l.weights, c.Body)
		case wire.GraphSparse:
			l.sparse = append(l.sparse, c.Body)
		}
	}
	if at.graph == ir.MainGraph {
		b.scopes.names = make(map[string]binding, len(l.nodes)+len(l.weights))
	}
	defer b.scopes.leave(b.scopes.mark())
	b.defineWeights(l, at)
	b.defineInputs(l.inputs, at)
	b.nodes(l.nodes, at, nil)
	b.resolveOutputs(l.outputs, at)
	b.declareAll(l.infos, at)
}

// define adds a value under a name that is new to its graph.
func (b *builder) define(name string, node ir.NodeID, at site) ir.ValueID {
	id := ir.ValueID(len(b.m.Values))
	b.m.Values = append(b.m.Values, ir.Value{Name: name, Graph: at.graph, Node: node})
	b.writer, b.captured = append(b.writer, node), append(b.captured, ir.NoNode)
	b.bind(name, id, node, at)
	return id
}

func (b *builder) bind(name string, v ir.ValueID, node ir.NodeID, at site) {
	switch {
	case name == "":
		b.invalid(node, at, "an input has no name")
	case !b.scopes.bind(name, binding{v, at.graph}):
		b.invalid(node, at, "%q is defined twice, and a name may have only one definition", name)
	}
}

// invalid reports a fault of a node, or of the graph if node is NoNode.
func (b *builder) invalid(node ir.NodeID, at site, format string, args ...any) {
	if b.Err != nil {
		return
	}
	problem := diag.New(diag.InvalidModel, format, args...)
	if node != ir.NoNode {
		problem.Place = b.m.Place(&b.m.Nodes[node])
	} else if at.graph != ir.MainGraph {
		problem.Place = "graph " + b.m.Path(at.graph)
	}
	b.Fail(problem)
}

func (b *builder) defineWeights(l *layout, at site) {
	ids := b.valueIDs.take(len(l.weights) + len(l.sparse))[:0]
	add := func(name string, tensor *ir.Tensor) {
		switch v, repeated := b.scopes.find([]byte(name), at.graph); {
		case b.Err != nil || name == "": // nothing can read it
		case repeated:
			b.replaceWeight(&b.m.Values[v], tensor, ir.NoNode, at)
		default:
			v = b.define(name, ir.NoNode, at)
			b.m.Values[v].Stored, ids = tensor, append(ids, v)
		}
	}
	for i := 0; i < len(l.weights) && b.Err == nil; i++ {
		add(b.tensor(wire.Message{Span: l.weights[i]}))
	}
	for i := 0; i < len(l.sparse) && b.Err == nil; i++ {
		add(b.sparseTensor(wire.Message{Span: l.sparse[i]}))
	}
	b.m.Graphs[at.graph].Weights = ids
}

func (b *builder) defineInputs(inputs []wire.Span, at site) {
	b.scratch = b.scratch[:0]
	for _, s := range inputs {
		name, declared := b.valueInfo(s)
		if name.Len() == 0 && at.graph == ir.MainGraph {
			continue // nothing can read it, and nobody can give it
		}
		v, defined := b.scopes.find(b.Bytes(name), at.graph)
		if !defined || b.m.Values[v].Stored == nil {
			v = b.define(b.texts.keep(b.Bytes(name)), ir.NoNode, at)
			b.scratch = append(b.scratch, v)
		} else if at.graph == ir.MainGraph {
			b.m.Values[v].Stored.Default = b.allowsDefaults()
		}
		if b.Err != nil {
			return
		}
		b.m.Values[v].Declared = b.declaredType(declared, b.m.Values[v].Name)
	}
	b.m.Graphs[at.graph].Inputs = b.valueIDs.clone(b.scratch)
}

func (b *builder) resolveOutputs(outputs []wire.Span, at site) {
	ids := b.valueIDs.take(len(outputs))
	for i, s := range outputs {
		name, declared := b.valueInfo(s)
		v, ok := b.scopes.find(b.Bytes(name), at.outermost)
		if !ok || v == ir.NoValue {
			b.invalid(ir.NoNode, at, "nothing defines the graph's output %q", b.Text(name))
			return
		}
		ids[i] = v
		b.declare(v, declared, at)
	}
	b.m.Graphs[at.graph].Outputs = ids
}

func (b *builder) declareAll(infos []wire.Span, at site) {
	for _, s := range infos {
		name, declared := b.valueInfo(s)
		if v, ok := b.scopes.find(b.Bytes(name), at.graph); ok && v != ir.NoValue {
			b.declare(v, declared, at)
		}
	}
}

// declare records a type for a value that a node of this graph computes. The first one stands,
// unless a later one adds the shape.
func (b *builder) declare(v ir.ValueID, declared wire.Message, at site) {
	value := &b.m.Values[v]
	if value.Graph != at.graph || value.Node == ir.NoNode || value.Declared != nil && value.Declared.Ranked {
		return
	}
	if t := b.declaredType(declared, value.Name); t != nil && (value.Declared == nil || t.Ranked) {
		value.Declared = t
	}
}

func (b *builder) valueInfo(s wire.Span) (name wire.Span, declared wire.Message) {
	name = wire.Span{Start: s.Start, End: s.Start}
	for c := b.Walk(s); c.Next(); {
		switch c.Tag {
		case wire.InfoName:
			name = c.Body
		case wire.InfoType:
			declared.Merge(c.Body)
		}
	}
	return name, declared
}
