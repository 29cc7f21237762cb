// Package liveness finds the steps at which each operand needs its bytes.
//
// It walks the steps backwards. A life has gaps where control flow allows: with x read in both branches,
//
//	0 enter  1 a = Relu(x)  2 b = Neg(a)  3 then_result  4 c = Neg(x)  5 else_result
//
// x lives at 0-1 and 4, because steps 2 and 3 never run before step 4. A carried value is dead from
// its last read in the body until next_trip writes it again.
package liveness

import (
	"memplan/internal/plan"
	"memplan/internal/program"
)

// Analyze returns the life of each operand; it is empty for those outside the arenas. What is needed
// after the last step lives through one more, numbered len(p.Steps).
func Analyze(p *program.Program) []Life {
	w := &walk{
		operands: p.Operands, lives: make([]Life, len(p.Operands)),
		until: make([]int32, len(p.Operands)), first: make([]Span, len(p.Operands)),
	}
	w.read(p.Outputs, int32(len(p.Steps)))
	for i := len(p.Steps) - 1; i >= 0; i-- {
		w.step(p, int32(i))
	}
	w.write(p.Inputs, 0)
	for id, life := range w.lives {
		if len(life) > 1 {
			w.lives[id] = Union(life)
		}
	}
	return w.lives
}

type walk struct {
	operands []program.Operand
	lives    []Life
	first    []Span  // storage for each life's first span, which for most is the only one
	until    []int32 // by operand: the end of the span being built, or 0 while it is dead

	woken []program.OperandID // what has come alive inside the open Ifs, in order
	ifs   []openIf
}

type openIf struct {
	end     int32               // its else_result step
	mark    int                 // the length of woken when the walk entered it
	waiting []program.OperandID // what only the else branch keeps alive
}

func (w *walk) step(p *program.Program, at int32) {
	s := &p.Steps[at]
	inIf := len(w.ifs) > 0 && p.Steps[w.ifs[len(w.ifs)-1].end].Node == s.Node
	switch {
	case s.Phase == plan.ElseResult:
		w.ifs = append(w.ifs, openIf{end: at, mark: len(w.woken)})
	case s.Phase == plan.ThenResult && inIf:
		open := &w.ifs[len(w.ifs)-1]
		for _, id := range w.woken[open.mark:] {
			if w.until[id] != 0 {
				w.close(id, at+1)
				open.waiting = append(open.waiting, id)
			}
		}
		w.woken = w.woken[:open.mark]
	case s.Phase == plan.Enter && inIf:
		waiting := w.ifs[len(w.ifs)-1].waiting
		w.ifs = w.ifs[:len(w.ifs)-1]
		w.read(waiting, at)
	}
	w.write(s.Writes, at)
	w.read(s.Reads, at)
	if s.Phase == plan.NextTrip {
		w.read(p.Holds[int(at)], at)
	}
}

func (w *walk) read(ids []program.OperandID, at int32) {
	for _, id := range ids {
		if w.until[id] != 0 || w.operands[id].Home != program.Arena {
			continue
		}
		w.until[id] = at + 1
		if len(w.ifs) > 0 {
			w.woken = append(w.woken, id)
		}
	}
}

func (w *walk) write(ids []program.OperandID, at int32) {
	for _, id := range ids {
		if w.operands[id].Home == program.Arena {
			w.until[id] = max(w.until[id], at+1) // a result that nothing reads still needs a place
			w.close(id, at)
		}
	}
}

func (w *walk) close(id program.OperandID, start int32) {
	if w.lives[id] == nil {
		w.lives[id] = w.first[id : id : id+1]
	}
	w.lives[id] = append(w.lives[id], Span{start, w.until[id]})
	w.until[id] = 0
}
