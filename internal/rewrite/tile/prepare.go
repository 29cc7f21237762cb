package tile

import (
	"slices"

	"memplan/internal/infer"
	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/program"
	"memplan/internal/rewrite"
	"memplan/internal/shape"
)

// Inline puts the body of each local function that the main graph calls in place of the call. Without any, it returns m.
func Inline(m *ir.Model) *ir.Model {
	isCall := func(id ir.NodeID) bool { return m.Control(&m.Nodes[id]) == ir.Call }
	for slices.ContainsFunc(m.Graphs[ir.MainGraph].Nodes, isCall) {
		e := ir.NewEditor(m)
		var order []ir.NodeID
		for _, id := range m.Graphs[ir.MainGraph].Nodes {
			if isCall(id) {
				order = append(order, e.Inline(id)...)
			} else {
				order = append(order, id)
			}
		}
		e.Order(ir.MainGraph, order)
		m = e.Done()
	}
	return m
}

// Freeze fixes each dimension of an input that has one value, and stores each Shape and Size that is then constant,
// since those would need a tensor that is no longer whole. It returns the dimensions that were free.
func Freeze(g rewrite.Graph) (frozen *ir.Model, fixed map[string]int64) {
	e, main := ir.NewEditor(g.Model), &g.Model.Graphs[ir.MainGraph]
	fixed = map[string]int64{}
	for _, v := range main.Inputs {
		input, info := &g.Model.Values[v], g.Sizes.Infos[v]
		declared, names := typeOf(info), infer.AxisNames(input)
		for axis, name := range names {
			if d := &declared.Dims[axis]; d.Size < 0 {
				*d = input.Declared.Dims[axis]
			} else if d.Was = input.Declared.Dims[axis].Was; name != "" {
				d.Was, fixed[name] = name, d.Size
			}
		}
		if input.Declared == nil || !slices.Equal(declared.Dims, input.Declared.Dims) {
			e.Declare(v, declared)
		}
	}
	for _, id := range main.Nodes {
		n := &g.Model.Nodes[id]
		for _, v := range n.Outputs {
			if v != ir.NoValue && contradicts(g.Model.Values[v].Declared, g.Sizes.Infos[v]) {
				e.Declare(v, typeOf(g.Sizes.Infos[v]))
			}
		}
		if !g.Classes.Runs[id] || !n.Is("Shape") && !n.Is("Size") || n.Output(0) == ir.NoValue || slices.Contains(main.Outputs, n.Outputs[0]) {
			continue
		}
		if stored := constantOf(g.Sizes.Infos[n.Outputs[0]]); stored != nil {
			e.Remove(id)
			e.Store(n.Outputs[0], stored)
		}
	}
	frozen = e.Done()
	frozen.Frozen = true
	return frozen, fixed
}

func typeOf(info *shape.Info) *ir.Type {
	t := &ir.Type{DType: info.DType, Ranked: info.Ranked, Dims: make([]ir.Dim, len(info.Dims))}
	for axis, d := range info.Dims {
		t.Dims[axis].Size = -1
		if size, constant := d.Const(); constant {
			t.Dims[axis].Size = size
		}
	}
	return t
}

// contradicts reports a stored shape that no longer holds, as after --shape has overridden that of an input.
func contradicts(declared *ir.Type, info *shape.Info) bool {
	return declared != nil && declared.Kind == ir.TensorKind && declared.Ranked && info.Ranked &&
		!slices.EqualFunc(declared.Dims, typeOf(info).Dims, func(a, b ir.Dim) bool { return a.Size < 0 || b.Size < 0 || a.Size == b.Size })
}

func constantOf(info *shape.Info) *ir.Tensor {
	elems, _, known := new(shape.Env).Elems(info.Data)
	list := make([]int64, len(elems))
	for i := 0; known && i < len(elems); i++ {
		list[i], known = elems[i].Int.Const()
	}
	if !known {
		return nil
	}
	return intTensor(ir.Int64, info.Extent(), list)
}

func intTensor(dtype ir.DType, dims, list []int64) *ir.Tensor {
	return &ir.Tensor{DType: dtype, Dims: dims, Bytes: int64(len(list)) * dtype.Bits() / 8, Source: ir.Contents{Ints: list}}
}

// widens reports a node whose result is cheaper to make again than to hold: it takes no more than a pass over the
// result, which is at least twice as large as what it is made from. A DequantizeLinear is the usual one.
func widens(g rewrite.Graph, id ir.NodeID) bool {
	n := &g.Model.Nodes[id]
	if !g.Classes.Runs[id] || len(n.Outputs) != 1 || n.Outputs[0] == ir.NoValue || ops.Random(n) || !ops.Pointwise(n) && !n.Is("Expand") {
		return false
	}
	var sources int64
	for v := range n.Dependencies {
		if g.Classes.Of[v] == program.Runtime {
			sources += g.Sizes.Sizes[v].Bytes
		}
	}
	return ops.Dequantizes(n) || sources > 0 && 2*sources <= g.Sizes.Sizes[n.Outputs[0]].Bytes
}

// Prepare makes each cheap tensor again for each of its readers, just before it, and brings the nodes of each
// integer kernel together.
func Prepare(g rewrite.Graph) rewrite.Graph {
	e, nodes := g.Edit(), g.Model.Graphs[ir.MainGraph].Nodes
	fused, deferred := rewrite.FuseQDQ(g).Model, make([]bool, len(g.Model.Nodes))
	for _, id := range slices.Backward(nodes) {
		n := g.Model.Nodes[id]
		deferred[id] = !g.Classes.Runs[id] || n.Output(0) != ir.NoValue && fused.Values[n.Outputs[0]].Fused
		if !widens(g, id) {
			continue
		}
		uses := slices.Clone(e.Uses(n.Outputs[0]))
		if deferred[id] = len(uses) > 0; slices.ContainsFunc(uses, func(use ir.Use) bool { return use.Input == ir.Captured }) {
			deferred[id] = false
			continue
		}
		for _, use := range uses[min(1, len(uses)):] {
			again := n
			again.Outputs = []ir.ValueID{e.AddLike(n.Outputs[0], "_again")}
			e.Declare(again.Outputs[0], formatOf(g.Model).declared(n.Outputs[0], g.Sizes.Infos[n.Outputs[0]].Extent(), g))
			e.AddNode(ir.MainGraph, id, again)
			e.Change(use.Node, func(reader *ir.Node) { reader.Inputs[use.Input] = again.Outputs[0] })
		}
	}
	// Done moves each node that comes too late to just before its first reader.
	var first, rest []ir.NodeID
	for _, id := range e.Model().Graphs[ir.MainGraph].Nodes {
		if int(id) < len(deferred) && !deferred[id] {
			first = append(first, id)
		} else {
			rest = append(rest, id)
		}
	}
	e.Order(ir.MainGraph, append(first, rest...))
	return e.Done()
}
