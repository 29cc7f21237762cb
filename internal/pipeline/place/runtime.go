package place

import (
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/liveness"
	"memplan/internal/ops"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/planner/alloc"
	"memplan/internal/program"
	"memplan/internal/target"
	"memplan/internal/target/runtimes"
)

// policy says which moves the options and the target allow. Without lives, as while the order is open, any reader may be the last.
func policy(m *target.Machine, p *program.Program, lives []liveness.Life) func(*program.Step, program.Move) bool {
	byRuntime := m.RuntimeShares(m.Options)
	return func(step *program.Step, move program.Move) bool {
		to, from := p.Operands[move.To], p.Operands[move.From]
		whole := move.Kind == program.WholeView || move.Kind == program.InPlace
		switch {
		case step.Phase == plan.Carry:
			return true
		case m.Rules.Fixed():
		case m.Options.Share == plan.ShareNone || m.Options.Share == plan.ShareViews && move.Kind == program.InPlace:
			return false
		case to.Space == program.TextureSpace || from.Space == program.TextureSpace:
			return !byRuntime && whole && to.Grain == from.Grain && m.Textures.Images[to.Value] == m.Textures.Images[from.Value]
		case !byRuntime:
			return !ops.InPlaceByKernel(&m.Model.Nodes[step.Node])
		}
		last := lives == nil
		if !last && len(lives[move.From]) > 0 {
			end := int(lives[move.From].End())
			last = end <= len(p.Steps) && p.Steps[end-1].Node == step.Node
		}
		return (whole || m.Rules.Fixed() && move.Kind != program.HandOver) && m.Rules.Shares(runtimes.Move{
			Node: &m.Model.Nodes[step.Node], Out: to.Value, In: from.Value, Offset: move.Offset, View: move.Kind == program.WholeView, LastUse: last,
		})
	}
}

// holdAsRuntime stretches lives to what counting references gives: no gaps, a Shape counts as a reader, and an If,
// Loop or Scan holds all its operands from its first step to its last.
func holdAsRuntime(m *target.Machine, p *program.Program, lives []liveness.Life) {
	for id, life := range lives {
		if len(life) > 1 {
			lives[id] = liveness.Life{{Start: life.Start(), End: life.End()}}
		}
	}
	hold := func(v ir.ValueID, step int32) {
		if v != ir.NoValue && len(lives[v]) > 0 {
			span := &lives[v][0]
			span.Start, span.End = min(span.Start, step), max(span.End, step+1)
		}
	}
	ends := map[ir.NodeID]int32{} // the last step of each node with subgraphs
	for i, step := range slices.Backward(p.Steps) {
		n, at := &m.Model.Nodes[step.Node], int32(i)
		switch {
		case step.Phase == plan.Transfer || step.Phase == plan.Carry || m.Model.Control(n) == ir.Call:
			continue
		case step.Phase != "" && step.Phase != plan.Enter:
			ends[step.Node] = max(ends[step.Node], at)
			continue
		}
		for v := range n.Dependencies {
			hold(v, max(at, ends[step.Node]))
		}
		for _, v := range n.Outputs {
			if hold(v, at); v != ir.NoValue && m.Runtime.KeepsUnread && m.Unread(v) {
				hold(v, int32(len(p.Steps)-1))
			}
		}
	}
}

// demand describes some buffers to a runtime's allocator.
func (l packer) demand(ids []int32) runtimes.Demand {
	sizes := make([]int64, len(l.Aliases.Buffers))
	for id, member := range l.Aliases.Members {
		if member.Buffer >= 0 {
			sizes[member.Buffer] = max(sizes[member.Buffer], member.Offset+l.Program.Operands[id].Bytes)
		}
	}
	d := runtimes.Demand{Requests: make([]alloc.Request, len(ids)), Roots: make([]runtimes.Root, len(ids)), Buffers: l.packables(ids)}
	d.Steps = l.Program.Steps
	d.Pack = func(capacity int64) (planner.Result, error) { return l.pack(d.Buffers, nil, capacity) }
	for i, id := range ids {
		b := &l.Aliases.Buffers[id]
		root := l.Program.Operands[b.Root]
		d.Requests[i] = alloc.Request{
			First: b.Life.Start(), Last: b.Life.End() - 1, Kept: int(b.Life.End()) > len(l.Program.Steps),
			Size: min(sizes[id], b.Bytes), Grain: root.Grain, Unread: root.Value != ir.NoValue && l.m.Unread(root.Value),
		}
		if d.Roots[i] = (runtimes.Root{Value: root.Value, Offset: l.Aliases.Members[b.Root].Offset, Node: ir.NoNode}); root.Value == ir.NoValue {
			d.Roots[i].Node = l.Program.Steps[b.Life.Start()].Node
		}
	}
	return d
}

// isRuntimesBlock reports whether the target's runtime places its own main block, to which nothing is added.
func (l packer) isRuntimesBlock() bool {
	return l.plansApart() && l.m.Runtime.Owns(string(l.m.Options.Strategy)) && len(l.m.Temps) == 0 && l.m.Textures == nil
}

func (l packer) allocate(ids []int32, block bool) (filling, error) {
	d := l.demand(ids)
	d.Block = block
	placed, err := l.m.Allocator.Allocate(l.ctx, d)
	if err != nil && diag.CodeOf(err) == "" && l.ctx.Err() == nil {
		err = diag.New(diag.Limit, "the allocator %s cannot place this model: %v", l.m.Options.Strategy, err).
			Try("--strategy greedy has no such limit")
	}
	f := l.filled(ids, placed.Offsets, placed.Height)
	f.pool, f.notes = placed.Pool, placed.Notes
	return f, err
}
