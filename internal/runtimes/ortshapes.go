package runtimes

import (
	"slices"
	"strconv"

	"memplan/internal/diag"
	"memplan/internal/ir"
	"memplan/internal/rules"
	"memplan/internal/shape"
	"memplan/internal/sym"
)

// KnownShape spells a value's element size and shape as ONNX Runtime knows them before a run, or is "" if it does not.
// It reuses a buffer only where these are equal.
func (g *Graph) KnownShape(v ir.ValueID) string {
	if g.known == nil {
		g.known = make([]*shape.Info, len(g.model.Values))
		w := ortShapes{Graph: g, env: &shape.Env{Model: g.model}, propagated: map[ir.ValueID]bool{}, cause: &diag.Diagnostic{}}
		w.graph(ir.MainGraph, nil)
	}
	info := g.known[v]
	if info == nil || !info.Ranked || info.Kind != ir.TensorKind || info.OnHeap() || slices.ContainsFunc(info.Dims, isUnknown) {
		return ""
	}
	// The real size is part of it, so that a stale declaration cannot make unlike tensors share.
	key := strconv.AppendInt(make([]byte, 0, 64), g.sizes.Sizes[v].Bytes, 10)
	key = strconv.AppendInt(append(key, '/'), (info.DType.Bits()+7)/8, 10)
	for _, d := range info.Dims {
		key = append(append(key, ' '), d.Key()...)
	}
	return string(key)
}

// ortShapes runs memplan's own rules on what ONNX's shape inference would know, and forgets whatever that would not
// work out. A dimension there is a number, a name or nothing; there is no arithmetic on names.
type ortShapes struct {
	*Graph
	env        *shape.Env
	propagated map[ir.ValueID]bool // results whose elements the runtime follows
	cause      *diag.Diagnostic    // spares the rules from describing each unknown
}

func isUnknown(d sym.Expr) bool { return d.Serial() > 0 }

func isNumber(d sym.Expr) bool {
	_, constant := d.Const()
	return constant
}

func (w *ortShapes) unknown() sym.Expr { return w.env.Fresh(0, sym.Inf) }

func named(name string) sym.Expr { return sym.Var(name, 0, sym.Inf) }

func (w *ortShapes) graph(id ir.GraphID, inputs []*shape.Info) {
	g := &w.model.Graphs[id]
	for i, v := range g.Inputs {
		var given *shape.Info
		if i < len(inputs) {
			given = inputs[i]
		}
		w.define(v, given)
	}
	for _, v := range g.Weights {
		w.known[v] = w.sizes.Infos[v]
	}
	for _, id := range g.Nodes {
		n := &w.model.Nodes[id]
		var results []*shape.Info
		switch {
		case w.ortFolded(id):
			for _, v := range n.Outputs {
				if v != ir.NoValue {
					w.known[v] = w.sizes.Infos[v]
				}
			}
			continue
		case w.model.Control(n) == ir.Call:
			w.graph(n.Subgraphs[0], nil)
			continue
		case len(n.Subgraphs) > 0:
			results = w.control(n)
		default:
			results = w.operator(n)
		}
		results = append(results, make([]*shape.Info, max(len(n.Outputs)-len(results), 0))...)
		for i, v := range n.Outputs {
			if v != ir.NoValue {
				w.define(v, results[i])
			}
		}
	}
}

// define merges an inferred shape, which may be nil, with the declared one: a number wins, then a declared name.
func (w *ortShapes) define(v ir.ValueID, inferred *shape.Info) {
	actual := w.sizes.Infos[v]
	info := &shape.Info{Kind: actual.Kind, DType: actual.DType, Cause: w.cause}
	w.known[v] = info
	if inferred != nil && inferred.Ranked {
		info.Ranked, info.Dims = true, slices.Clone(inferred.Dims)
		if w.propagated[v] {
			info.Data = inferred.Data
		}
	}
	declared := w.model.Values[v].Declared
	if declared == nil || !declared.Ranked || info.Ranked && len(info.Dims) != len(declared.Dims) {
		return
	}
	info.Ranked = true
	for i, d := range declared.Dims {
		if i == len(info.Dims) {
			info.Dims = append(info.Dims, w.unknown())
		}
		switch {
		case isNumber(info.Dims[i]):
		case d.Size >= 0:
			info.Dims[i] = sym.Int(d.Size)
		case d.Name != "":
			info.Dims[i] = named(d.Name)
		}
	}
}

func (w *ortShapes) operator(n *ir.Node) []*shape.Info {
	rule := rules.Table()[shape.Op{Domain: n.Domain, Name: n.Op}]
	if rule == nil {
		return nil
	}
	args := make([]*shape.Info, len(n.Inputs))
	for i, v := range n.Inputs {
		if v != ir.NoValue {
			args[i] = w.known[v]
		}
	}
	const firstReshapeWithRank = 14
	if n.Is("Reshape") && n.Opset < firstReshapeWithRank && len(args) > 1 && args[1] != nil && args[1].Data == nil {
		return nil
	}
	call, err := w.env.Apply(rule, n, args)
	if err != nil {
		return nil
	}
	if out := n.Output(0); out != ir.NoValue && w.propagates(n, call.Results[0]) {
		w.propagated[out] = true
	}
	results := make([]*shape.Info, len(call.Results))
	for i, result := range call.Results {
		results[i] = &shape.Info{Ranked: result.Ranked, Dims: slices.Clone(result.Dims), Data: result.Data}
		for axis, d := range result.Dims {
			if !isNumber(d) && (isUnknown(d) || !d.Same(named(d.String())) || w.computes(n, args, axis, len(result.Dims))) {
				results[i].Dims[axis] = w.unknown()
			}
		}
	}
	return results
}

// computes reports whether ONNX finds a dimension by arithmetic, which loses a name even where the size is unchanged.
func (w *ortShapes) computes(n *ir.Node, args []*shape.Info, axis, rank int) bool {
	elements := func(input int) []int64 {
		var list []int64
		if input < len(args) && args[input] != nil {
			elems, _, _ := w.env.Elems(args[input].Data)
			for _, e := range elems {
				value, _ := e.Int.Const()
				list = append(list, value)
			}
		}
		return list
	}
	switch {
	case among(n, " Conv ConvTranspose ConvInteger QLinearConv MaxPool AveragePool LpPool "):
		return axis >= 2
	case among(n, " Resize Upsample Tile "):
		return true
	case n.Is("Reshape"):
		wanted := elements(1)
		return axis >= len(wanted) || wanted[axis] != 0
	case n.Is("Slice"):
		axes := slices.Concat(n.Ints("axes"), elements(3))
		return slices.Contains(axes, int64(axis)) || slices.Contains(axes, int64(axis-rank)) ||
			len(axes) == 0 && axis < len(n.Ints("starts"))+len(elements(1))
	}
	return false
}

// propagates reports whether the runtime follows the elements of a node's result. It starts from shapes that are all
// numbers, and stops at any operator that also reads a stored constant as data.
func (w *ortShapes) propagates(n *ir.Node, result *shape.Info) bool {
	others := func(v ir.ValueID) bool { return !w.propagated[v] }
	switch {
	case n.Is("Shape"):
		elems, _, ok := w.env.Elems(result.Data)
		return ok && !slices.ContainsFunc(elems, func(e shape.Elem) bool { return !isNumber(e.Int) })
	case !w.propagated[n.Input(0)]:
		return false
	case among(n, " Gather Squeeze Unsqueeze "):
		return true
	case n.Is("Cast"):
		return len(result.Dims) == 1
	case n.Is("Div"):
		return len(result.Dims) == 0 && !slices.ContainsFunc(n.Inputs, others)
	}
	return among(n, " Concat Add Sub Mul ") && !slices.ContainsFunc(n.Inputs, others)
}

// control gives what ONNX infers for a node with subgraphs: of an If, what the branches agree on; of a Scan, the
// states and stacked results; of a Loop, nothing.
func (w *ortShapes) control(n *ir.Node) (results []*shape.Info) {
	if w.model.Control(n) == ir.Scan && n.Opset >= 9 && !w.sizes.Skipped[n.Subgraphs[0]] {
		return w.scan(n)
	}
	for _, sub := range n.Subgraphs {
		if !w.sizes.Skipped[sub] {
			w.graph(sub, nil)
		}
	}
	if w.model.Control(n) != ir.If {
		return nil
	}
	branch := func(which, output int) *shape.Info {
		if w.sizes.Skipped[n.Subgraphs[which]] { // it was never sized, so the other stands in
			which = 1 - which
		}
		return w.known[w.model.Graphs[n.Subgraphs[which]].Outputs[output]]
	}
	results = make([]*shape.Info, len(n.Outputs))
	for i := range results {
		if a, b := branch(0, i), branch(1, i); a != nil && b != nil && a.Ranked && b.Ranked && len(a.Dims) == len(b.Dims) {
			results[i] = shape.Tensor(a.DType, slices.Clone(a.Dims)...)
			for axis := range a.Dims {
				if !a.Dims[axis].Same(b.Dims[axis]) {
					results[i].Dims[axis] = w.unknown()
				}
			}
		}
	}
	return results
}

func (w *ortShapes) scan(n *ir.Node) (results []*shape.Info) {
	states, length := len(n.Inputs)-int(n.Int("num_scan_inputs", 0)), w.unknown()
	axisOf := func(attr string, i, rank int) int {
		if axes := n.Ints(attr); i < len(axes) {
			return int((axes[i]%int64(rank) + int64(rank)) % int64(rank))
		}
		return 0
	}
	inputs := make([]*shape.Info, len(n.Inputs))
	for i, v := range n.Inputs {
		if v == ir.NoValue {
			continue
		}
		if in := w.known[v]; i < states {
			inputs[i] = in
		} else if len(in.Dims) > 0 {
			axis := axisOf("scan_input_axes", i-states, len(in.Dims))
			length, inputs[i] = in.Dims[axis], shape.Tensor(in.DType, slices.Delete(slices.Clone(in.Dims), axis, axis+1)...)
		}
	}
	w.graph(n.Subgraphs[0], inputs)
	for i, v := range w.model.Graphs[n.Subgraphs[0]].Outputs {
		out := w.known[v]
		if i >= states && out.Ranked {
			out = shape.Tensor(out.DType, slices.Insert(slices.Clone(out.Dims), axisOf("scan_output_axes", i-states, len(out.Dims)+1), length)...)
		}
		results = append(results, out)
	}
	return results
}
