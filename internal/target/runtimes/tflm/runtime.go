package tflm

import (
	"cmp"
	"context"
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/planner/alloc"
	"memplan/internal/target/runtimes"
	"memplan/internal/target/scratch"
	"memplan/internal/tflite"
)

// runtime is the runtime with a .tflite file, of which it can give a whole account.
type runtime struct {
	*runtimes.Graph
	file *tflite.File

	own     bool // the options leave the planning to the runtime
	carried bool // and it follows offsets in the file
}

// PlansItself reports whether options leave the offsets to the runtime, and so to the file if it has some.
func PlansItself(o plan.Options) bool {
	return o.Strategy == name && o.Share == plan.ShareNone && o.IO == plan.IOReuse && o.Align == Alignment
}

func openFile(g *runtimes.Graph, file *tflite.File) runtimes.Runtime {
	o := g.Options
	r := &runtime{Graph: g, file: file}
	r.own = g.OneArena && PlansItself(o)
	r.carried = r.own && file.CarriesOffsets() && o.Schedule == plan.ModelOrder && r.setup(nil).order == nil
	return r
}

// setup describes the file with its operators run in the order of steps; nil stands for the order of the graphs.
func (r *runtime) setup(steps []ir.NodeID) *setup {
	s := &setup{file: r.file, library: r.Kernels, scratch: map[*tflite.Operator]int64{}}
	if r.carried {
		s.offsets = r.file.Offsets
	}
	running, seen := make([][]ir.NodeID, len(r.Model.Graphs)), make([]bool, len(r.Model.Nodes))
	for _, id := range steps {
		if g := r.Model.Nodes[id].Graph; !seen[id] {
			running[g], seen[id] = append(running[g], id), true
		}
	}
	for g, graph := range slices.Backward(r.Model.Graphs) {
		order := make([]int, len(graph.Nodes))
		for i, id := range graph.Nodes {
			if seen[id] { // a VAR_HANDLE has no step, and stays where it is
				id, running[g] = running[g][0], running[g][1:]
			}
			order[i] = int(r.Model.Nodes[id].Index)
		}
		if slices.IsSorted(order) {
			continue
		}
		if s.order == nil {
			s.order = map[int][]int{}
		}
		s.order[r.file.SubgraphOf(ir.GraphID(g))] = order
	}
	for id, bytes := range r.Formulated {
		s.scratch[r.file.OperatorOf(&r.Model.Nodes[id])] = bytes
	}
	return s
}

// Fixed implements runtimes.Runtime.
func (r *runtime) Fixed() bool { return r.carried }

// Shares follows the file's offsets. The runtime's own planner shares nothing.
func (r *runtime) Shares(m runtimes.Move) bool {
	if !r.carried {
		return false
	}
	from, to := r.file.Offsets[r.file.Position(m.In)], r.file.Offsets[r.file.Position(m.Out)]
	return from != tflite.Unplanned && to != tflite.Unplanned && int64(to)-int64(from) == m.Offset
}

// Scratch implements runtimes.Runtime.
func (r *runtime) Scratch(id ir.NodeID, library scratch.Kernels) []int64 {
	n := &r.Model.Nodes[id]
	return prepare(&r.file.Subgraphs[r.file.SubgraphOf(n.Graph)], r.file.OperatorOf(n), library).scratch
}

// Allocate implements runtimes.Runtime.
func (r *runtime) Allocate(ctx context.Context, d runtimes.Demand) (runtimes.Allocation, error) {
	if !r.own {
		return r.Graph.Allocate(ctx, d)
	}
	steps := make([]ir.NodeID, len(d.Steps))
	for i := range d.Steps {
		steps[i] = d.Steps[i].Node
	}
	a, err := r.setup(steps).allocate()
	if err != nil {
		return runtimes.Allocation{}, err
	}
	h, taken := a.head, map[ir.NodeID]int{}
	layout := alloc.Layout{Offsets: make([]int64, len(d.Roots)), Height: h.Height}
	for i, root := range d.Roots {
		if root.Value != ir.NoValue {
			layout.Offsets[i] = h.Offsets[r.file.Position(root.Value)] - root.Offset
			continue
		}
		n := &r.Model.Nodes[root.Node]
		first := h.scratchAt[r.file.SubgraphOf(n.Graph)][n.Index]
		for h.requests[first+taken[root.Node]].Size == 0 { // a plan leaves empty scratch out
			taken[root.Node]++
		}
		layout.Offsets[i] = h.Offsets[first+taken[root.Node]]
		taken[root.Node]++
	}
	return runtimes.Allocation{Layout: layout}, r.checkVariables(h)
}

// checkVariables judges what the replay of one call cannot: that each variable has bytes of its own between calls.
func (r *runtime) checkVariables(h *head) error {
	if !r.carried {
		return nil
	}
	variables := map[int]string{}
	for _, g := range r.file.Subgraphs {
		for i := range g.Tensors {
			switch t := &g.Tensors[i]; {
			case !t.Variable:
			case r.file.Offsets[g.First+i] != tflite.Unplanned:
				variables[g.First+i] = t.Name
			case r.file.Offsets[i] != tflite.Unplanned:
				return diag.New(diag.Unsafe, "the variable %q gets no memory, since the runtime takes offset %d of the list for its own", t.Name, i)
			}
		}
	}
	var buffers []int
	for i, request := range h.requests {
		if request.Size > 0 {
			buffers = append(buffers, i)
		}
	}
	slices.SortStableFunc(buffers, func(a, b int) int { return cmp.Compare(h.Offsets[a], h.Offsets[b]) })
	var top int64
	for k, i := range buffers {
		end := h.Offsets[i] + h.requests[i].Size
		if name, ok := variables[i]; ok && (h.Offsets[i] < top || k+1 < len(buffers) && h.Offsets[buffers[k+1]] < end) {
			return diag.New(diag.Unsafe, "the variable %q shares bytes at offset %d, and so does not last to the next call", name, h.Offsets[i])
		}
		top = max(top, end)
	}
	return nil
}

// Account implements runtimes.Runtime.
func (r *runtime) Account(p *plan.Plan) (runtimes.Account, error) {
	if !r.OneArena {
		return runtimes.Account{Notes: []string{"The runtime has one arena, so with several memories its own records are not counted."}}, nil
	}
	s := r.setup(r.nodesOf(p))
	var notes []string
	switch {
	case r.carried:
		notes = append(notes, "The file carries offsets, and the runtime follows them.")
	case !r.own:
		s.offsets = offsetsOf(r.file, p)
		notes = append(notes, "These flags depart from the runtime's own planner. It takes other offsets only from the file: see memplan embed.")
	}
	a, err := s.allocate()
	if err != nil {
		return runtimes.Account{}, err
	}
	account := s.account(a, &p.Arenas[0])
	account.Notes = append(notes, account.Notes...)
	return account, nil
}

// nodesOf returns the node of each step.
func (r *runtime) nodesOf(p *plan.Plan) []ir.NodeID {
	stored := map[string][]ir.NodeID{}
	for g, graph := range r.Model.Graphs {
		stored[r.Model.Path(ir.GraphID(g))] = slices.Sorted(slices.Values(graph.Nodes)) // ids rise with the stored index
	}
	nodes := make([]ir.NodeID, len(p.Steps))
	for i, step := range p.Steps {
		nodes[i] = stored[step.Graph][step.Node]
	}
	return nodes
}
