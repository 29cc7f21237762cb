package program

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/plan"
	"memplan/internal/shape"
)

// Source is what a Program is made from.
type Source struct {
	Model   *ir.Model
	Sizes   *shape.Result
	Classes *Classes
	IO      plan.IO

	// Order gives, by GraphID, the nodes in execution order. Where it or an entry is nil, the graph's own is used.
	Order [][]ir.NodeID

	// Spaces gives, by NodeID, where an operator reads and writes; nil puts all on Host. Host holds
	// the model's inputs and outputs and whatever passes between graphs.
	Spaces []Space
	Host   Space

	// Textures, which may be nil, moves some of an operator's operands out of its space.
	Textures Textures

	// Scratch gives, by NodeID, the bytes that an operator needs while it runs; it may be nil.
	Scratch []int64
}

// Textures says which values operators read and write as textures.
type Textures interface {
	Reads(ir.NodeID, ir.ValueID) bool
	Holds(ir.ValueID) bool
}

type lowering struct {
	Source
	Program
	born    []int32               // by operand: the step that first writes it
	kernels map[ir.ValueID]kernel // what each fused value stands for
	copies  copies
	loops   []*openLoop
	ids     []OperandID // a slab for Reads and Writes
}

// kernel is the stored values behind some fused operators.
type kernel struct {
	reads     []ir.ValueID
	pointwise bool
}

// Lower flattens a model.
func Lower(src Source) *Program {
	m := src.Model
	l := &lowering{Source: src, kernels: map[ir.ValueID]kernel{}, born: make([]int32, len(m.Values))}
	l.Holds = map[int][]OperandID{}
	l.Steps = make([]Step, 0, len(m.Nodes)+len(m.Graphs))
	l.Operands = make([]Operand, len(m.Values))
	for v := range l.Operands {
		l.Operands[v] = l.operandFor(ir.ValueID(v))
		l.born[v] = -1
	}
	l.findReadingSpaces()

	main := &m.Graphs[ir.MainGraph]
	l.Inputs = l.list(main.Inputs)
	l.graph(ir.MainGraph)
	for _, v := range main.Outputs {
		l.Outputs = append(l.Outputs, l.fetch(m.Values[v].Node, l.Host, v)...)
	}
	switch src.IO {
	case plan.IOKeep:
		l.Outputs = append(l.Outputs, l.Inputs...)
	case plan.IOExternal:
		for _, id := range slices.Concat(l.Inputs, l.Outputs) {
			if l.Operands[id].Home == Arena {
				l.Operands[id].Home = Caller
			}
		}
	}
	program := l.Program
	return &program
}

func (l *lowering) operandFor(v ir.ValueID) Operand {
	o := Operand{Value: v, Space: l.Host, Grain: 1}
	class, size := l.Classes.Of[v], l.Sizes.Sizes[v]
	if class == Skipped || class == Fused || size.Certainty == shape.Unknown || l.Sizes.Infos[v].OnHeap() {
		return o
	}
	o.Bytes, o.Grain, o.Home = size.Bytes, uint8(max(l.Sizes.Infos[v].DType.Bits()/8, 1)), Loaded
	if class == Runtime {
		o.Home = Arena
	}
	return o
}

func (l *lowering) graph(id ir.GraphID) {
	nodes := l.Model.Graphs[id].Nodes
	if l.Order != nil && l.Order[id] != nil {
		nodes = l.Order[id]
	}
	for _, node := range nodes {
		if !l.Classes.Runs[node] {
			continue
		}
		switch n := &l.Model.Nodes[node]; l.Model.Control(n) {
		case ir.Plain:
			l.operator(node)
		case ir.Call:
			l.emit(Step{Node: node, Phase: plan.Enter})
			l.graph(n.Subgraphs[0])
		case ir.If:
			l.branches(node)
		default:
			l.loop(node)
		}
	}
}

func (l *lowering) operator(id ir.NodeID) {
	n := &l.Model.Nodes[id]
	k, joined := l.kernelOf(n)
	if out := n.Output(0); out != ir.NoValue && l.Classes.Of[out] == Fused {
		slices.Sort(k.reads)
		k.reads = slices.Compact(k.reads)
		for _, v := range n.Outputs {
			l.kernels[v] = k
		}
		l.emit(Step{Node: id})
		return
	}
	space := l.spaceOf(id)
	step := Step{Node: id, Reads: l.fetchEach(id, func(v ir.ValueID) Space { return l.readingSpace(id, v) }, k.reads), Writes: l.list(n.Outputs)}
	for _, w := range step.Writes {
		if l.Operands[w].Space = space; l.Textures != nil && l.Textures.Holds(ir.ValueID(w)) {
			l.Operands[w].Space = TextureSpace
		}
	}
	if joined {
		step.Moves = l.fusedMoves(id, k)
	} else {
		step.Moves = l.moves(id)
	}
	if l.Scratch != nil && l.Scratch[id] > 0 {
		step.Writes = append(step.Writes, l.add(Operand{Bytes: l.Scratch[id], Value: ir.NoValue, Home: Arena, Space: space, Grain: 1}))
	}
	l.emit(step)
}

// kernelOf returns what n reads, and whether it reads any of that through fused operators.
func (l *lowering) kernelOf(n *ir.Node) (k kernel, joined bool) {
	k = kernel{reads: make([]ir.ValueID, 0, len(n.Inputs)), pointwise: ops.Pointwise(n)}
	for i, v := range n.Inputs {
		if v == ir.NoValue || !ops.ReadsBytes(n, i) {
			continue
		}
		if l.Classes.Of[v] != Fused {
			k.reads = append(k.reads, v)
			continue
		}
		inner, runs := l.kernels[v]
		if !runs { // a quantised weight, which the kernel reads as it is stored
			inner, _ = l.kernelOf(&l.Model.Nodes[l.Model.Values[v].Node])
		}
		k.reads, k.pointwise, joined = append(k.reads, inner.reads...), k.pointwise && inner.pointwise, true
	}
	return k, joined
}

func (l *lowering) moves(id ir.NodeID) []Move {
	var moves []Move
	for _, view := range ops.Views(l.Model, id, l.Sizes) {
		kind := PartView
		if view.Whole {
			kind = WholeView
		} else if l.Model.Nodes[id].Is("Concat") {
			kind = Part
		}
		moves = append(moves, Move{OperandID(view.Out), l.instance(view.In, l.readingSpace(id, view.In)), view.Offset, kind})
	}
	for _, pair := range ops.Overwrites(l.Model, id, l.Sizes) {
		moves = append(moves, Move{To: OperandID(pair.Out), From: l.instance(pair.In, l.readingSpace(id, pair.In)), Kind: InPlace})
	}
	return moves
}

func (l *lowering) fusedMoves(id ir.NodeID, k kernel) []Move {
	var moves []Move
	for _, v := range k.reads {
		if out := l.Model.Nodes[id].Output(0); k.pointwise && out != ir.NoValue && ops.FitsInPlace(l.Sizes, out, v) {
			moves = append(moves, Move{To: OperandID(out), From: l.instance(v, l.readingSpace(id, v)), Kind: InPlace})
		}
	}
	return moves
}

func (l *lowering) emit(step Step) {
	for _, w := range step.Writes {
		if l.born[w] < 0 {
			l.born[w] = int32(len(l.Steps))
		}
	}
	if len(l.loops) > 0 {
		l.hold(step.Reads)
	}
	l.Steps = append(l.Steps, step)
}

func (l *lowering) add(o Operand) OperandID {
	l.Operands, l.born = append(l.Operands, o), append(l.born, -1)
	return OperandID(len(l.Operands) - 1)
}

// list returns the operands of those values that are not omitted.
func (l *lowering) list(groups ...[]ir.ValueID) []OperandID {
	const slabSize = 1024
	n := 0
	for _, values := range groups {
		n += len(values)
	}
	if cap(l.ids)-len(l.ids) < n {
		l.ids = make([]OperandID, 0, max(n, slabSize))
	}
	start := len(l.ids)
	for _, values := range groups {
		for _, v := range values {
			if v != ir.NoValue {
				l.ids = append(l.ids, OperandID(v))
			}
		}
	}
	return l.ids[start:len(l.ids):len(l.ids)]
}
