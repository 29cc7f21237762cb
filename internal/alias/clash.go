package alias

import (
	"slices"
	"sort"

	"memplan/internal/program"
)

// The work budget counts pairs of operands compared. Once it is spent, only short checks are made.
const (
	baseWork       = 20_000_000
	workPerOperand = 100
	shortCheck     = 64
)

// write is one step's writing of one operand.
type write struct {
	step     int32
	from, to int32 // the step's moves into that operand
}

// writeIndex lists the writes of each operand.
type writeIndex struct {
	starts []int32
	writes []write
}

func indexWrites(p *program.Program) writeIndex {
	x := writeIndex{starts: make([]int32, len(p.Operands)+2)}
	for i := range p.Steps {
		for _, id := range p.Steps[i].Writes {
			x.starts[id+2]++
		}
	}
	for i := 2; i < len(x.starts); i++ {
		x.starts[i] += x.starts[i-1]
	}
	x.writes = make([]write, x.starts[len(x.starts)-1])
	for i := range p.Steps {
		for _, id := range p.Steps[i].Writes {
			x.writes[x.starts[id+1]] = write{step: int32(i)}
			x.starts[id+1]++
		}
		for j, move := range p.Steps[i].Moves {
			w := &x.writes[x.starts[move.To+1]-1]
			if w.to == 0 {
				w.from = int32(j)
			}
			w.to = int32(j) + 1
		}
	}
	return x
}

func (x writeIndex) of(id program.OperandID) []write { return x.writes[x.starts[id]:x.starts[id+1]] }

// clash checks a group that has just joined the given entries, and names an operand that would be corrupted.
func (g *groups) clash(old []entry, joined *group) (Refusal, program.OperandID) {
	limit := min(g.work-shortCheck, 0)
	for _, e := range slices.Backward(old) {
		if e.reach <= joined.start {
			break
		}
		for _, f := range joined.entries {
			switch g.work--; {
			case g.work < limit:
				return TooCostly, e.id
			case g.corrupts(f.id, e.id):
				return StillNeeded, e.id
			case g.corrupts(e.id, f.id):
				return StillNeeded, f.id
			}
		}
	}
	return NotRefused, program.NoOperand
}

// corrupts reports whether some write of writer changes bytes that victim needs at that step.
func (g *groups) corrupts(writer, victim program.OperandID) bool {
	lo := max(g.members[writer].Offset, g.members[victim].Offset)
	hi := min(g.end(writer), g.end(victim))
	if lo >= hi {
		return false
	}
	if g.isInput[writer] && g.isInput[victim] { // they arrive together
		return true
	}
	for _, w := range g.writes.of(writer) {
		span, alive := g.lives[victim].At(w.step)
		if alive && !g.spares(w, victim, lo, hi, span.End == w.step+1 || g.replacedAt(victim, w.step+1)) {
			return true
		}
	}
	return false
}

// replacedAt reports whether a step writes a carried value anew without needing the old one.
func (g *groups) replacedAt(id program.OperandID, step int32) bool {
	return slices.ContainsFunc(g.writes.of(id), func(w write) bool { return w.step == step }) &&
		!slices.Contains(g.program.Steps[step].Reads, id)
}

// spares reports whether a write leaves the bytes lo..hi as they are, or may overwrite them in place.
func (g *groups) spares(w write, victim program.OperandID, lo, hi int64, victimDies bool) bool {
	step := &g.program.Steps[w.step]
	moves := step.Moves[w.from:w.to]
	if len(moves) > 1 && moves[0].Kind == program.Part { // only the parts that meet those bytes matter
		from := func(address int64) int {
			return sort.Search(len(moves), func(i int) bool { return g.members[moves[i].To].Offset-moves[i].Offset >= address })
		}
		moves = moves[max(from(lo)-1, 0):from(hi)]
	}
	g.work -= len(moves)
	for _, move := range moves {
		to, from := g.members[move.To], g.members[move.From]
		if to.Buffer != from.Buffer || to.Offset-from.Offset != move.Offset || !g.policy.Allow(step, move) {
			continue
		}
		if move.Kind == program.InPlace {
			if move.From == victim && victimDies {
				return true
			}
		} else if from.Offset <= lo { // a Concat's parts come in the order of their addresses
			lo = max(lo, g.end(move.From))
		}
	}
	return lo >= hi
}

func (g *groups) end(id program.OperandID) int64 {
	return g.members[id].Offset + g.program.Operands[id].Bytes
}
