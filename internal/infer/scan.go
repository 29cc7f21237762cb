package infer

import (
	"slices"

	"memplan/internal/diag"
	"memplan/internal/ir"
	"memplan/internal/shape"
	"memplan/internal/sym"
)

// batchedScan is the last opset in which Scan has a batch axis and a sequence_lens input.
const batchedScan = 8

func (e *engine) scan(id ir.NodeID) ([]*shape.Info, *diag.Diagnostic) {
	n := &e.Model.Nodes[id]
	r := &repetition{engine: e, id: id, node: n, body: n.Subgraphs[0]}
	args := e.infosOf(n.Inputs)
	batched := n.Opset <= batchedScan
	if batched && len(args) > 0 {
		args = args[1:]
	}
	scanned := n.Int("num_scan_inputs", 0)
	if scanned < 1 || scanned > int64(len(args)) || slices.Contains(args, nil) {
		return nil, e.Describe(n, args, diag.InvalidModel, "num_scan_inputs is %d, which does not match its inputs", scanned)
	}
	states := len(args) - int(scanned)
	var batch sym.Expr
	var err *diag.Diagnostic
	if batched {
		if batch, err = r.unstack(args, nil); err != nil {
			return nil, err
		}
	}
	if r.most, err = r.unstack(args[states:], n.Ints("scan_input_axes")); err != nil {
		return nil, err
	}
	r.initial = args[:states:states]
	r.inputs = func(_ sym.Expr, carried []*shape.Info) []*shape.Info { return slices.Concat(carried, args[states:]) }
	out, err := r.run(sym.Int(1))
	if err != nil {
		return nil, err
	}
	results := out.carried
	for i, element := range out.stacked {
		stacked, err := r.stack(element, axisOf(n.Ints("scan_output_axes"), i), r.most)
		if err != nil {
			return nil, err
		}
		results = append(results, stacked)
	}
	if !batched {
		return results, nil
	}
	trips := rangeOf(batch.Mul(r.most))
	if n.Input(0) != ir.NoValue {
		trips.Lo = 0
	}
	e.facts[id] = nodeFacts{trips: &trips}
	for i := range results {
		if results[i], err = r.stack(results[i], 0, batch); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func axisOf(axes []int64, i int) int64 {
	if i < len(axes) {
		return axes[i]
	}
	return 0
}

// unstack replaces each tensor by one slice along its axis, and returns how many slices there are.
func (r *repetition) unstack(tensors []*shape.Info, axes []int64) (sym.Expr, *diag.Diagnostic) {
	length := r.Fresh(0, sym.Inf)
	for i, whole := range tensors {
		if !whole.Ranked {
			tensors[i] = &shape.Info{DType: whole.DType, Count: whole.Count, Cause: whole.Cause}
			if whole.Count != nil {
				part := r.Fresh(0, whole.Count.Peak())
				tensors[i].Count = &part
			}
			continue
		}
		axis, err := r.axis(axisOf(axes, i), len(whole.Dims))
		if err != nil {
			return length, err
		}
		d := whole.Dims[axis]
		if sym.Differ(d, length) {
			return length, r.Describe(r.node, r.infosOf(r.node.Inputs), diag.InvalidModel, "its inputs differ in length: %s and %s", length, d)
		}
		if _, constant := d.Const(); constant || d.Peak() < length.Peak() || !bounded(length) {
			length = d
		}
		tensors[i] = shape.Tensor(whole.DType, slices.Concat(whole.Dims[:axis], whole.Dims[axis+1:])...)
		if tensors[i].Unbounded() {
			tensors[i].Cause = whole.Cause
		}
	}
	return length, nil
}

// sequenceMap runs a body on each member of its sequence inputs; other inputs are the same each time.
func (e *engine) sequenceMap(n *ir.Node) ([]*shape.Info, *diag.Diagnostic) {
	args, body := e.infosOf(n.Inputs), n.Subgraphs[0]
	g := &e.Model.Graphs[body]
	if len(args) == 0 || slices.Contains(args, nil) || len(args) != len(g.Inputs) || len(g.Outputs) != len(n.Outputs) {
		return nil, e.Describe(n, args, diag.InvalidModel, "its inputs and outputs do not match those of its body")
	}
	if args[0].Seq == nil {
		return e.opaque(n)
	}
	length, listed := args[0].Seq.Len, len(args[0].Seq.Members)
	for _, arg := range args {
		if arg.Seq != nil && sym.Differ(arg.Seq.Len, length) {
			return nil, e.Describe(n, args, diag.InvalidModel, "its sequences differ in length: %s and %s", length, arg.Seq.Len)
		}
	}
	if listed > 0 && e.work+listed*len(g.Nodes) < e.budget {
		return e.mapMembers(body, args, listed)
	}
	outer := e.Serial()
	members := e.membersAt(args, -1)
	results, err := e.enter(body, members)
	for i, each := range results {
		varies := make([]bool, len(each.Dims))
		for axis, d := range each.Dims {
			varies[axis] = d.Serial() > outer
		}
		results[i] = e.Repeated(each, length, varies)
		from, _ := members[0].Elements()
		if count, counted := each.Elements(); counted && count.Same(from) {
			results[i].Seq.Total = args[0].Seq.Total
		}
	}
	return results, err
}

// membersAt returns member i of each sequence, or any member where that is not known.
func (e *engine) membersAt(args []*shape.Info, i int) []*shape.Info {
	members := slices.Clone(args)
	for k, arg := range args {
		switch {
		case arg.Seq == nil:
		case i >= 0 && i < len(arg.Seq.Members):
			members[k] = arg.Seq.Members[i]
		case arg.Seq.Len.Is(0) && arg.Seq.Each == nil:
			members[k] = shape.Tensor(arg.DType, sym.Int(0))
		default:
			members[k] = e.AnyMember(arg)
		}
	}
	return members
}

func (e *engine) mapMembers(body ir.GraphID, args []*shape.Info, length int) ([]*shape.Info, *diag.Diagnostic) {
	walked := newSurvey()
	mapped := make([][]*shape.Info, len(e.Model.Graphs[body].Outputs))
	for i := range length {
		results, err := e.enter(body, e.membersAt(args, i))
		if err != nil {
			return nil, err
		}
		e.absorb(walked, body)
		for k, member := range results {
			mapped[k] = append(mapped[k], member)
		}
	}
	e.adopt(walked)
	results := make([]*shape.Info, len(mapped))
	for k, members := range mapped {
		results[k] = e.SequenceOf(members[0].DType, members...)
	}
	return results, nil
}
