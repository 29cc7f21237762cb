package program

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/plan"
)

func (l *lowering) branches(id ir.NodeID) {
	n := &l.Model.Nodes[id]
	l.copyCaptures(id)
	l.emit(Step{Node: id, Phase: plan.Enter, Reads: l.fetch(id, l.Host, n.Inputs...)})
	for i, phase := range [...]plan.Phase{plan.ThenResult, plan.ElseResult} {
		if sub := n.Subgraphs[i]; !l.Sizes.Skipped[sub] {
			l.graph(sub)
			l.emit(l.handOver(id, phase, l.Model.Graphs[sub].Outputs, n.Outputs))
		}
	}
}

// handOver is the step that passes each source to the target at the same position.
func (l *lowering) handOver(id ir.NodeID, phase plan.Phase, sources, targets []ir.ValueID) Step {
	step := Step{Node: id, Phase: phase, Reads: l.fetch(id, l.Host, sources...), Writes: l.list(targets)}
	for i := range min(len(sources), len(targets)) {
		if sources[i] != ir.NoValue && targets[i] != ir.NoValue {
			step.Moves = append(step.Moves, Move{To: OperandID(targets[i]), From: l.instance(sources[i], l.Host), Kind: HandOver})
		}
	}
	return step
}

// loopParts sorts the values around a Loop, a Scan or another node with subgraphs by what they do.
type loopParts struct {
	first, carried, again []ir.ValueID // the state: from outside, as the body takes it, and as it returns it
	final                 []ir.ValueID // the node's outputs for the last values of the state
	fresh                 []ir.ValueID // made anew for each trip: the counter, or the slices
	held                  []ir.ValueID // inputs that each trip reads
	elements, stacks      []ir.ValueID // what each trip adds, and the outputs that collect it
}

func (l *lowering) partsOf(n *ir.Node) loopParts {
	body := &l.Model.Graphs[n.Subgraphs[0]]
	split := func(values []ir.ValueID, at int) (head, tail []ir.ValueID) {
		at = min(at, len(values))
		return values[:at], values[at:]
	}
	var p loopParts
	switch l.Model.Control(n) {
	case ir.Loop: // the condition is carried like the rest, but has no output
		p.fresh, p.carried = split(body.Inputs, 1)
		_, p.first = split(n.Inputs, 1)
		p.again, p.elements = split(body.Outputs, len(p.carried))
		p.final, p.stacks = split(n.Outputs, len(p.carried)-1)
		p.final = slices.Concat([]ir.ValueID{ir.NoValue}, p.final)
	case ir.Scan:
		states := len(body.Inputs) - int(n.Int("num_scan_inputs", 0))
		lengths, inputs := split(n.Inputs, len(n.Inputs)-len(body.Inputs))
		p.carried, p.fresh = split(body.Inputs, states)
		p.again, p.elements = split(body.Outputs, states)
		p.first, p.held = split(inputs, states)
		p.final, p.stacks = split(n.Outputs, states)
		if n.Opset < 9 { // the body sees one row of a batch at a time, so nothing passes whole
			p.first, p.held = nil, slices.Concat(lengths, inputs)
			p.final, p.stacks = nil, n.Outputs
		}
	default: // any body may run any number of times
		p.held, p.stacks = slices.Concat(n.Inputs, n.Captures), n.Outputs
		for _, sub := range n.Subgraphs {
			p.fresh = append(p.fresh, l.Model.Graphs[sub].Inputs...)
			p.elements = append(p.elements, l.Model.Graphs[sub].Outputs...)
		}
	}
	return p
}

func (l *lowering) loop(id ir.NodeID) {
	n := &l.Model.Nodes[id]
	p := l.partsOf(n)
	l.copyCaptures(id)

	inputs := l.fetch(id, l.Host, n.Inputs...)
	enter := l.handOver(id, plan.Enter, p.first, p.carried)
	enter.Reads, enter.Writes = inputs, l.list(p.carried, p.fresh, p.stacks)
	open := &openLoop{start: int32(len(l.Steps)), seen: map[OperandID]bool{}}
	l.emit(enter)
	l.loops = append(l.loops, open)

	if trips, counted := l.Sizes.Trips[id]; (!counted || trips.Lo == 0) && len(l.list(p.final)) > 0 {
		l.emit(l.handOver(id, plan.NoTrip, p.carried, p.final))
	}
	for _, sub := range n.Subgraphs {
		l.graph(sub)
	}

	each := slices.Concat(l.fetch(id, l.Host, slices.Concat(p.elements, p.held)...), l.list(p.stacks))
	next := l.handOver(id, plan.NextTrip, p.again, p.carried)
	next.Reads = slices.Concat(next.Reads, each)
	next.Writes = append(next.Writes, l.staging(next.Moves)...)
	l.emit(next)
	if l.Model.Control(n) == ir.Opaque {
		open.holds = append(open.holds, l.list(p.fresh)...)
	}
	l.Holds[len(l.Steps)-1] = open.holds
	l.loops = l.loops[:len(l.loops)-1]
	if len(l.loops) > 0 {
		l.hold(open.holds)
	}

	leave := l.handOver(id, plan.Leave, p.again, p.final)
	leave.Reads = slices.Concat(leave.Reads, each)
	l.emit(leave)
}

// staging returns scratch for the carried values that a body passes straight to another position, as
// in a swap. Each is both a source and a target of the hand-over, so it must be set aside first.
func (l *lowering) staging(moves []Move) []OperandID {
	replaced := map[OperandID]bool{}
	for _, move := range moves {
		replaced[move.To] = move.From != move.To
	}
	var scratch []OperandID
	for _, move := range moves {
		if o := l.Operands[move.From]; replaced[move.From] && o.Home == Arena && o.Bytes > 0 {
			o.Value, replaced[move.From] = ir.NoValue, false
			scratch = append(scratch, l.add(o))
		}
	}
	return scratch
}

// openLoop collects what a body reads from outside itself.
type openLoop struct {
	start int32
	holds []OperandID
	seen  map[OperandID]bool
}

func (l *lowering) hold(reads []OperandID) {
	open := l.loops[len(l.loops)-1]
	for _, id := range reads {
		if l.born[id] < open.start && l.Operands[id].Home == Arena && !open.seen[id] {
			open.seen[id] = true
			open.holds = append(open.holds, id)
		}
	}
}
