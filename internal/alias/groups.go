package alias

import (
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/liveness"
	"memplan/internal/program"
)

// group is operands at fixed distances from each other. Until buffers are made, a Member's Buffer
// names its group and its Offset is relative to an origin of that group's own.
type group struct {
	entries   []entry
	lo, hi    int64
	start     int32 // the first step of any member
	root      program.OperandID
	grain     uint8
	rewritten bool // some member is written at more than one step
}

// end is the step after the last of any member.
func (g *group) end() int32 { return g.entries[len(g.entries)-1].reach }

type entry struct {
	id    program.OperandID
	reach int32 // the latest end of this and all earlier entries, so that a scan from the back can stop
}

type groups struct {
	program           *program.Program
	lives             []liveness.Life
	policy            Policy
	members           []Member
	all               []group // by the operand that founded it
	isInput, isOutput []bool
	writes            writeIndex
	trail             []undo
	work              int
}

// undo takes back one join.
type undo struct {
	kept, absorbed int32
	before         group
	shift          int64
	linked         program.OperandID
	link           Member
}

func newGroups(p *program.Program, lives []liveness.Life, policy Policy) *groups {
	n := len(p.Operands)
	g := &groups{
		program: p, lives: lives, policy: policy, writes: indexWrites(p), work: baseWork + workPerOperand*n,
		members: make([]Member, n), all: make([]group, n), isInput: make([]bool, n), isOutput: make([]bool, n),
	}
	entries := make([]entry, n)
	for i, o := range p.Operands {
		id := program.OperandID(i)
		g.members[i] = Member{Buffer: NoBuffer, Shares: program.NoOperand}
		if len(lives[i]) == 0 {
			continue
		}
		g.members[i].Buffer, entries[i] = int32(i), entry{id, lives[i].End()}
		g.all[i] = group{
			entries: entries[i : i+1 : i+1], hi: o.Bytes, start: lives[i].Start(),
			root: id, grain: o.Grain, rewritten: len(g.writes.of(id)) > 1,
		}
	}
	for _, id := range p.Inputs {
		g.isInput[id], g.all[id].rewritten = true, len(g.writes.of(id)) > 0 // a state is written again at the end
	}
	for _, id := range p.Outputs {
		g.isOutput[id] = true
	}
	return g
}

func (g *groups) inArena(id program.OperandID) bool { return g.members[id].Buffer != NoBuffer }

func (g *groups) groupOf(id program.OperandID) *group { return &g.all[g.members[id].Buffer] }

func (g *groups) rewritten(id program.OperandID) bool {
	return g.inArena(id) && g.groupOf(id).rewritten
}

func (g *groups) pad(bytes int64) int64 { return sym.Align(bytes, g.policy.Align) }

func (g *groups) bytes(group *group) int64 { return g.pad(group.hi - group.lo) }

func (g *groups) lifeOf(group *group) liveness.Life {
	if len(group.entries) == 1 {
		return g.lives[group.entries[0].id]
	}
	spans := make([]liveness.Span, 0, len(group.entries))
	for _, e := range group.entries {
		spans = append(spans, g.lives[e.id]...)
	}
	return slices.Clone(liveness.Union(spans))
}

func (g *groups) refuse(move program.Move, why Refusal, other program.OperandID) {
	id := move.To
	if move.Kind == program.Part {
		id = move.From
		if other == id {
			other = move.To
		}
	}
	if m := &g.members[id]; m.Shares == program.NoOperand && m.Refusal <= Outside {
		m.Kind, m.Refusal, m.Other = move.Kind, why, other
	}
}

// try joins the groups of a move's ends if that is safe, and reports whether it did.
func (g *groups) try(move program.Move) bool {
	to, from := g.members[move.To], g.members[move.From]
	if to.Buffer == from.Buffer {
		return false
	}
	// A new view writes nothing, and whoever overwrites these bytes later will be checked against it.
	freshView := move.Kind == program.WholeView && len(g.groupOf(move.To).entries) == 1 && !g.rewritten(move.From)
	kept, absorbed, shift := from.Buffer, to.Buffer, from.Offset+move.Offset-to.Offset
	if len(g.all[kept].entries) < len(g.all[absorbed].entries) {
		kept, absorbed, shift = absorbed, kept, -shift
	}
	a, b := &g.all[kept], &g.all[absorbed]
	if lo := min(a.lo, b.lo+shift); (a.lo-lo)%int64(a.grain) != 0 || (b.lo+shift-lo)%int64(b.grain) != 0 {
		return false
	}
	old := a.entries
	g.join(move, kept, absorbed, shift)
	if freshView {
		return true
	}
	why, other := g.clash(old, b)
	if why != NotRefused {
		g.rollBack(len(g.trail) - 1)
		g.refuse(move, why, other)
	}
	return why == NotRefused
}

func (g *groups) join(move program.Move, kept, absorbed int32, shift int64) {
	// The links of a group form a tree, so one of the two roots gains a link.
	linked, target, root := move.To, move.From, g.groupOf(move.From).root
	if move.Kind == program.Part || g.members[move.To].Shares != program.NoOperand {
		linked, target, root = root, move.To, g.groupOf(move.To).root
	}
	a, b := &g.all[kept], &g.all[absorbed]
	g.trail = append(g.trail, undo{kept, absorbed, *a, shift, linked, g.members[linked]})
	g.members[linked].Shares, g.members[linked].Kind = target, move.Kind
	for _, e := range b.entries {
		g.members[e.id].Buffer = kept
		g.members[e.id].Offset += shift
		a.entries = append(a.entries, entry{e.id, max(g.lives[e.id].End(), a.end())})
	}
	a.lo, a.hi, a.start = min(a.lo, b.lo+shift), max(a.hi, b.hi+shift), min(a.start, b.start)
	a.root, a.grain, a.rewritten = root, max(a.grain, b.grain), a.rewritten || b.rewritten
	g.work -= len(b.entries)
}

// rollBack undoes joins until the trail has the given length.
func (g *groups) rollBack(length int) {
	for _, u := range slices.Backward(g.trail[length:]) {
		for _, e := range g.all[u.absorbed].entries {
			g.members[e.id].Buffer = u.absorbed
			g.members[e.id].Offset -= u.shift
		}
		u.before.entries = g.all[u.kept].entries[:len(u.before.entries)] // keep the storage that has grown
		g.all[u.kept], g.members[u.linked] = u.before, u.link
	}
	g.trail = g.trail[:length]
}

func (g *groups) commit() {
	for _, u := range g.trail {
		g.all[u.absorbed] = group{}
	}
	g.trail = g.trail[:0]
}
