package target

import (
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/base/yamlfile"
	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/plan"
	"memplan/internal/planner/alloc"
	"memplan/internal/program"
	"memplan/internal/rewrite"
	"memplan/internal/target/runtimes"
	"memplan/internal/target/scratch"
	"memplan/internal/target/texture"
)

// Machine is a target with a graph on it. A part that it has no use for is nil.
type Machine struct {
	*Target
	*runtimes.Graph

	Rules     runtimes.Runtime // the target's runtime, or the plainest
	Orderer   runtimes.Runtime // the one that --schedule names
	Allocator runtimes.Runtime // the one that --strategy names

	Spaces   []program.Space // by node: its device
	State    []program.State
	Temps    map[ir.NodeID][]int64
	Textures *texture.Layout
}

// Load returns the graph as the target's runtime has it once it is loaded.
func (t *Target) Load(g rewrite.Graph, o plan.Options) rewrite.Graph {
	if t.Runtime == nil || t.Runtime.Load == nil || g.Model.Flatbuffer != nil {
		return g
	}
	return t.Runtime.Load(g, o)
}

// RuntimeShares reports whether the runtime's rules of sharing apply. A --share above its own brings in memplan's.
func (t *Target) RuntimeShares(o plan.Options) bool {
	levels := []plan.Share{plan.ShareNone, plan.ShareViews, plan.ShareAll}
	return t.Runtime != nil && slices.Index(levels, o.Share) <= slices.Index(levels, t.Runtime.Share)
}

// Bind gives each node its device and scratch, or says why the target cannot run the graph.
func Bind(t *Target, g rewrite.Graph, o plan.Options) (*Machine, error) {
	m := &Machine{Target: t, Graph: &runtimes.Graph{Graph: g, Options: o}, Temps: map[ir.NodeID][]int64{}}
	m.Kernels, m.OneArena, m.Formulated = t.Devices[t.Host()].Kernels, len(t.Memories) == 1 && t.TextureLimit == 0, map[ir.NodeID]int64{}
	if m.Rules = m.Graph; t.Runtime != nil {
		if err := t.Runtime.Check(m.Graph); err != nil {
			return nil, err
		}
		m.Rules = t.Runtime.Open(m.Graph)
	}
	if o.RuntimeOrders() {
		if g.Model.Flatbuffer != nil { // any runtime can order an ONNX graph, whether or not it could run it
			if err := runtimeOf(string(o.Schedule)).Check(m.Graph); err != nil {
				return nil, err
			}
		}
		m.Orderer = m.open(string(o.Schedule))
	}
	if alloc.Named(string(o.Strategy)) != nil {
		m.Allocator = m.open(string(o.Strategy))
	}
	var err error
	if m.State, err = program.FindState(g.Model, g.Sizes, g.Classes, o); err != nil {
		return nil, err
	}
	if m.State != nil && m.Allocator != nil {
		return nil, diag.New(diag.Unsupported, "the allocator %s knows nothing of state, and does not keep it in one place", o.Strategy).
			Try("add --strategy best for offsets of memplan's own, or drop --state")
	}
	if t.TextureLimit > 0 {
		m.Textures = texture.Assign(g.Model, g.Sizes, g.Classes, t.TextureLimit)
	}
	if t.isBare() {
		return m, nil
	}
	m.Spaces = slices.Repeat([]program.Space{t.Host()}, len(g.Model.Nodes))
	for _, graph := range g.Model.Graphs {
		for _, id := range graph.Nodes {
			if g.Classes.Runs[id] && len(g.Model.Nodes[id].Subgraphs) == 0 {
				if err := m.assignDevice(id); err != nil {
					return nil, err
				}
			}
		}
	}
	if len(t.Devices) == 1 && m.Textures == nil {
		m.Spaces = nil
	}
	return m, nil
}

// isBare reports whether every operator runs on the only device, with no scratch and no textures.
func (t *Target) isBare() bool {
	only := &t.Devices[0]
	return t.Runtime == nil && t.TextureLimit == 0 && len(t.Devices) == 1 && only.Ops == nil && only.Kernels == scratch.None && len(only.Formulas) == 0
}

func (m *Machine) open(runtime string) runtimes.Runtime {
	switch d := runtimeOf(runtime); {
	case d == nil:
		return m.Graph
	case m.Runtime.Owns(runtime):
		return m.Rules
	default:
		return d.Open(m.Graph)
	}
}

// assignDevice chooses a node's device and sizes its scratch. A fused kernel runs at its last node, which takes both
// over from the operator at the kernel's heart.
func (m *Machine) assignDevice(id ir.NodeID) error {
	n := &m.Model.Nodes[id]
	fused := func(v ir.ValueID) bool { return v != ir.NoValue && m.Classes.Of[v] == program.Fused }
	if ops.Dequantizes(n) && fused(n.Output(0)) {
		return nil
	}
	for _, in := range n.Inputs {
		if fused(in) && !ops.Dequantized(m.Model, in) {
			m.Spaces[id] = m.Spaces[m.Model.Values[in].Node]
			m.need(id, m.Temps[m.Model.Values[in].Node]...)
			return nil
		}
	}
	at := slices.IndexFunc(m.Devices, func(d Device) bool { return d.Runs(n.Domain, n.Op) })
	if at < 0 {
		return diag.New(diag.Unsupported, "no device of %s runs %s", m.Name, n.Op).At(m.Model.Place(n)).
			Try("add %s to a device's ops, or end the list with a device that has no ops and so runs all", n.Op)
	}
	m.Spaces[id] = program.Space(at)
	for _, v := range n.Inputs {
		if fused(v) {
			m.Spaces[m.Model.Values[v].Node] = m.Spaces[id]
		}
	}
	device, op := &m.Devices[at], m.Operator(id)
	formula, given := device.Formulas[n.Domain+"."+n.Op]
	if !given {
		formula, given = device.Formulas[n.Op]
	}
	switch {
	case !op.Sized(): // the plan is incomplete, and says so
	case !given:
		m.need(id, m.Rules.Scratch(id, device.Kernels)...)
	default:
		bytes, err := formula.Value.Bytes(op)
		if err != nil {
			return yamlfile.Refuse(m.Name, formula.Line, "the formula for %s fails on %s: %v", n.Op, m.Model.Place(n), err)
		}
		m.Formulated[id] = bytes
		m.need(id, bytes)
	}
	return nil
}

func (m *Machine) need(id ir.NodeID, temporaries ...int64) {
	for _, bytes := range temporaries {
		if bytes > 0 {
			m.Temps[id] = append(m.Temps[id], bytes)
		}
	}
}

// Host is the device that holds the model's inputs and outputs.
func (t *Target) Host() program.Space { return program.Space(len(t.Devices) - 1) }

// SpaceName names a device or the textures. It is "" for a target's only device, where it would tell nothing.
func (t *Target) SpaceName(space program.Space) string {
	switch {
	case space == program.TextureSpace:
		return "texture"
	case len(t.Devices) == 1:
		return ""
	}
	return t.Devices[space].Name
}
