// Package assemble writes a layout down as a plan, in the user's own names.
package assemble

import (
	"fmt"
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/liveness"
	"memplan/internal/pipeline/place"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/program"
	"memplan/internal/target"
	"memplan/internal/tflite"
)

type writer struct {
	m      *target.Machine
	layout *place.Layout
	plan   *plan.Plan
	paths  []string // by graph
}

// Plan returns the plan of the model called name, and the value behind each of its tensors; NoValue for scratch.
// It uses the layout up.
func Plan(name string, l *place.Layout) (*plan.Plan, []ir.ValueID, error) {
	m := l.Machine
	w := &writer{m: m, layout: l, paths: make([]string, len(m.Model.Graphs)), plan: &plan.Plan{
		SchemaVersion: plan.SchemaVersion, Model: name, Options: m.Options, AssumedDims: m.Sizes.Assumed,
		Arenas: l.Arenas, Notes: targetNotes(l), Warnings: slices.Concat(m.Misspelt(m.Model), m.Sizes.Warnings),
	}}
	for g, skipped := range m.Sizes.Skipped {
		if w.paths[g] = m.Model.AsLoaded().Path(ir.GraphID(g)); skipped {
			w.plan.SkippedGraphs = append(w.plan.SkippedGraphs, w.paths[g])
		}
	}
	w.listDims()
	w.listBuffers()
	tensors := w.listTensors()
	l.Aliases, l.Lives = nil, nil // a large model's peak memory is here
	w.listSteps()
	tensors.listOperands()
	err := w.summarize()
	w.fillWeightMemory()
	return w.plan, tensors.values, err
}

// targetNotes says what a runtime's figures stand for.
func targetNotes(l *place.Layout) (notes []string) {
	m := l.Machine
	file := tflite.Of(m.Model)
	if file != nil {
		notes = file.Notes()
	}
	if m.Runtime != nil && m.Allocator != nil {
		if file == nil {
			notes = append(notes, m.Runtime.Basis)
		}
		notes = append(notes, "The rules are those of "+m.Runtime.Version+".")
	}
	if l.Pool != nil {
		notes = append(notes, fmt.Sprintf("The pool reuses a buffer for %d of its %d requests.", l.Pool.Hits, l.Pool.Hits+l.Pool.Misses))
	}
	return append(notes, l.Notes...)
}

func (w *writer) listDims() {
	w.plan.Dims = map[string]int64{}
	for name, r := range w.m.Sizes.Dims {
		w.plan.Dims[name] = r.Max
		if r.Min != r.Max {
			if w.plan.DimRanges == nil {
				w.plan.DimRanges = map[string]plan.Range{}
			}
			w.plan.DimRanges[name] = r
		}
	}
}

func (w *writer) listSteps() {
	w.plan.Steps = make([]plan.Step, len(w.layout.Program.Steps))
	for i, s := range w.layout.Program.Steps {
		n := w.m.Model.LoadedNode(s.Node)
		w.plan.Steps[i] = plan.Step{
			Graph: w.paths[n.Graph], Node: int(n.Index), Op: n.Op, Name: n.Name, Phase: s.Phase, LiveBytes: w.layout.Live[i],
		}
		if s.Phase == plan.Carry {
			w.plan.Steps[i].Device = w.m.SpaceName(w.m.Host())
		} else if w.m.Spaces != nil {
			w.plan.Steps[i].Device = w.m.SpaceName(w.m.Spaces[s.Node])
		}
	}
}

func (w *writer) listBuffers() {
	l := w.layout
	w.plan.Buffers = make([]plan.Buffer, len(l.Aliases.Buffers))
	for i, b := range l.Aliases.Buffers {
		w.plan.Buffers[i] = plan.Buffer{Arena: l.Arenas[l.ArenaOf[i]].Name, Offset: l.Offsets[i], Bytes: b.Bytes, Lifetime: w.lifetime(b.Life)}
	}
	for _, s := range l.Aliases.Strips {
		whole := &w.plan.Buffers[s.Buffer]
		w.plan.Buffers = append(w.plan.Buffers, plan.Buffer{
			Arena: whole.Arena, Offset: whole.Offset + s.Offset, Bytes: s.Bytes, Lifetime: w.lifetime(s.Life), StripOf: new(int(s.Buffer)),
		})
	}
}

func (w *writer) lastStep() int { return max(len(w.layout.Program.Steps)-1, 0) }

func (w *writer) lifetime(life liveness.Life) plan.Lifetime {
	out := plan.Lifetime{First: int(life.Start()), Last: min(int(life.End())-1, w.lastStep())}
	for i, span := range life[1:] {
		out.Gaps = append(out.Gaps, [2]int{int(life[i].End), int(span.Start) - 1})
	}
	return out
}

func (w *writer) summarize() error {
	l, s := w.layout, &w.plan.Summary
	s.ArenaBytes, s.Optimal, s.NaiveBytes = l.Bytes(), l.Optimal, l.Naive+l.Reserved()
	s.Pool = l.Pool
	if file := tflite.Of(w.m.Model); file != nil {
		s.VariableBytes = file.StateBytes()
	}
	s.PeakStep = slices.Index(l.Live, l.Peak)
	s.LowerBoundBytes = plan.SumOver(l.Arenas, func(a plan.Arena) int64 { return a.LowerBoundBytes }) - l.Split
	if w.plan.Status == plan.Incomplete {
		s.Optimal = false
	} else {
		s.OrderOptimal = l.OrderOptimal
	}

	var weights, constants sym.Expr
	loaded := w.m.Model.AsLoaded()
	for _, bytes := range loaded.StoredOnce {
		weights = weights.Plus(bytes)
	}
	needed := make([]bool, len(l.Program.Operands))
	for _, id := range l.Program.Outputs {
		needed[id] = true
	}
	for _, step := range l.Program.Steps {
		for _, id := range step.Reads {
			needed[id] = true
		}
	}
	for id, o := range l.Program.Operands {
		switch {
		case l.Program.IsCopy(program.OperandID(id)):
			s.CopiedBytes += o.Bytes
		case needed[id] && o.Home == program.Loaded && w.m.Classes.Of[id] == program.Constant:
			constants = constants.Plus(o.Bytes)
		case needed[id] && o.Home == program.Loaded && w.m.Sizes.Infos[id].DType != loaded.Values[id].Stored.DType:
			constants = constants.Plus(max(o.Bytes-loaded.Values[id].Stored.Bytes, 0)) // what widening it at load adds
		}
	}
	if weights.Overflowed() || constants.Overflowed() {
		return diag.New(diag.Limit, "the weights and constants are too large: their sum overflows 64 bits")
	}
	s.WeightBytes, _ = weights.Const()
	s.ConstantBytes, _ = constants.Const()
	return nil
}

// fillWeightMemory errs high for an ONNX file: a converter may drop the weights that it folds into constants.
func (w *writer) fillWeightMemory() {
	memory, s := w.m.Weights, &w.plan.Summary
	if memory == nil {
		return
	}
	bytes := min(s.WeightBytes, planner.MaxBytes) + min(s.ConstantBytes, planner.MaxBytes)
	if file := w.m.Model.Flatbuffer; file != nil {
		bytes = file.Size()
	}
	w.plan.WeightMemory = &plan.WeightMemory{
		Name: memory.Name, Bytes: min(bytes+memory.Reserve, planner.MaxBytes), CapacityBytes: memory.Capacity, ReservedBytes: memory.Reserve,
	}
}
