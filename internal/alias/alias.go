// Package alias decides which operands share bytes, and turns the groups that result into buffers.
//
//	a = MatMul(x, w)  b = Relu(a)  c = Reshape(b)  d = Neg(c)  y = Add(b, d)
//
// b overwrites a and c views b, so the three are one buffer. d may not overwrite c, because Add still
// needs those bytes as b.
//
// Merges of equal sizes can only lower the bytes alive, and are made in program order. Any other
// merge keeps a larger buffer alive for longer, and is made only where it lowers more than it raises,
// unless the buffers are held in strips.
package alias

import (
	"slices"

	"memplan/internal/liveness"
	"memplan/internal/program"
)

// Policy narrows the sharing that a program allows.
type Policy struct {
	Align   int64                                            // buffers are rounded up to a multiple of this
	Allow   func(step *program.Step, move program.Move) bool // nil allows nothing
	Unequal bool                                             // also weigh merges of different sizes
	Given   bool                                             // each move that is allowed is a fact already
}

// Buffer is the bytes that one or more operands hold.
type Buffer struct {
	Bytes int64 // rounded up to the alignment
	Life  liveness.Life
	Space program.Space
	Root  program.OperandID // the one member that shares no other
}

// NoBuffer is the Buffer of an operand outside the arenas.
const NoBuffer = -1

// Member says where an operand lives.
type Member struct {
	Offset int64 // within its buffer; for a view of outside memory, within Shares
	Buffer int32

	Shares program.OperandID // NoOperand if it shares nothing
	Kind   program.MoveKind  // how it shares, or how it could have

	Refusal Refusal           // why it does not share, if it could have
	Other   program.OperandID // the operand that Refusal speaks of
}

// Refusal is why a move was not made.
type Refusal uint8

// The reasons not to share.
const (
	NotRefused  Refusal = iota
	Disallowed          // by the policy
	Outside             // Other is not the arena's to give
	StillNeeded         // Other would be overwritten
	RaisesPeak          // Other would stay alive too long
	Needless            // the peak is as low without it
	TooCostly           // the work budget for proving it safe was spent
)

// Result is the buffers of a program.
type Result struct {
	Buffers []Buffer // in the order of their first operands
	Strips  []Strip  // in the order of their buffers
	Members []Member // by operand
	Unequal int      // how many merges of different sizes were made

	Nestable bool // some were on offer, so that strips might help
}

// Merge groups the operands of p. Their sizes, rounded up, must add up to less than 2^62.
func Merge(p *program.Program, lives []liveness.Life, policy Policy) *Result {
	g := newGroups(p, lives, policy)
	var unequal []candidate
	for i := range p.Steps {
		if rest := g.mergeEqual(int32(i)); len(rest) > 0 && policy.Unequal {
			unequal = append(unequal, candidatesOf(int32(i), rest)...)
		}
	}
	nestable, made := len(unequal) > 0, g.mergeByEffect(unequal)
	return &Result{Buffers: g.buffers(), Members: g.members, Unequal: made, Nestable: nestable}
}

// mergeEqual makes a step's merges of equal sizes, and returns the moves that remain to be weighed.
func (g *groups) mergeEqual(at int32) (unequal []program.Move) {
	step := &g.program.Steps[at]
	// Overwriting a carried value first lets the result stay where the next trip expects it.
	for _, carriedOnly := range [2]bool{true, false} {
		for _, move := range step.Moves {
			early := move.Kind != program.InPlace || g.rewritten(move.From)
			if early != carriedOnly || !g.admit(step, move) {
				continue
			}
			switch {
			case !g.equalSized(move):
				unequal = append(unequal, move)
			case move.Kind == program.HandOver || g.members[move.To].Shares == program.NoOperand:
				g.try(move)
			}
		}
	}
	g.commit()
	return unequal
}

// admit reports whether a move is between operands that may be grouped. It settles the other moves itself.
func (g *groups) admit(step *program.Step, move program.Move) bool {
	to, from := g.program.Operands[move.To], g.program.Operands[move.From]
	isView := move.Kind == program.WholeView || move.Kind == program.PartView
	switch {
	case !g.inArena(move.To) || from.Home == program.Nowhere || to.Bytes == 0 || from.Bytes == 0:
	case g.policy.Allow == nil || !g.policy.Allow(step, move):
		g.refuse(move, Disallowed, move.From)
	case isView && move.Offset+to.Bytes > from.Bytes: // a looser bound than its source's
	case g.inArena(move.From):
		return to.Space == from.Space
	case isView && !g.isOutput[move.To]:
		g.members[move.To] = Member{Offset: move.Offset, Buffer: NoBuffer, Shares: move.From, Kind: move.Kind}
	default:
		g.refuse(move, Outside, move.From)
	}
	return false
}

func (g *groups) equalSized(move program.Move) bool {
	if move.Kind == program.Part || move.Kind == program.PartView {
		return false
	}
	return move.Kind == program.WholeView || g.pad(g.program.Operands[move.To].Bytes) == g.pad(g.program.Operands[move.From].Bytes)
}

func (g *groups) buffers() []Buffer {
	count := 0
	for i := range g.all {
		count += min(len(g.all[i].entries), 1)
	}
	buffers := make([]Buffer, 0, count)
	index := make([]int32, len(g.all))
	for i := range g.members {
		id := program.OperandID(i)
		if !g.inArena(id) {
			continue
		}
		leader := g.members[id].Buffer
		group := &g.all[leader]
		if index[leader] == 0 {
			g.alignRoot(group)
			buffers = append(buffers, Buffer{g.bytes(group), g.lifeOf(group), g.program.Operands[id].Space, group.root})
			index[leader] = int32(len(buffers))
		}
		member := &g.members[id]
		member.Buffer, member.Offset = index[leader]-1, member.Offset-group.lo
		if member.Shares != program.NoOperand {
			member.Refusal = NotRefused
		}
	}
	return buffers
}

// alignRoot keeps the promise that only an operand which shares may start off the alignment.
func (g *groups) alignRoot(group *group) {
	if (g.members[group.root].Offset-group.lo)%g.policy.Align == 0 {
		return
	}
	first := group.entries[slices.IndexFunc(group.entries, func(e entry) bool { return g.members[e.id].Offset == group.lo })].id
	g.members[group.root].Shares, g.members[group.root].Kind = first, program.Part
	g.members[first].Shares, group.root = program.NoOperand, first
}
