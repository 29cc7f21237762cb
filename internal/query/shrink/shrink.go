// Package shrink finds the cuts with which a model needs least memory, or fits a budget. Estimates propose cuts, and
// the pipeline judges them under the chosen target, since a cut that helps one runtime can hurt another.
package shrink

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"memplan/internal/base/bytesize"
	"memplan/internal/base/diag"
	"memplan/internal/infer"
	"memplan/internal/ir"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/rewrite/tile"
	"memplan/internal/shape"
	"memplan/internal/tflite"
)

// Request says how far to shrink a model, and how it is planned.
type Request struct {
	pipeline.Request
	Budget   int64   // 0 asks for the lowest figure
	MaxExtra float64 // multiply-accumulates that may be added, as a fraction of the model's

	Report func(Progress)
}

// Progress is how far a search has come.
type Progress struct {
	Lowest int64
	Done   float64 // of the work budget
}

// Result is the best model that was found. It is the given one if nothing helps.
type Result struct {
	Model         *ir.Model // an edit of the given one
	Before, After *plan.Plan
	Budget        int64
	Extra         float64 // the multiply-accumulates that it adds, as a fraction
	AddedNodes    int
	Rewrites      []Rewrite
	Fixed         map[string]int64 // dimensions that are no longer free
	NewOperators  []string         // those that the given model does not use
	Notes         []string

	data     []byte // of a .tflite model, the new file
	searched bool   // After has the offsets that a search gives, and not greedy ones
}

// Rewrite is one region that is computed in tiles.
type Rewrite struct {
	tile.Description
	tile.Way
	Round int // 1 for a cut of the given model, 2 for a cut of what those made, and so on
}

// DefaultMaxExtra is the usual MaxExtra.
const DefaultMaxExtra = 0.1

// Fits reports whether the result is within the budget, if there is one.
func (r *Result) Fits() bool { return r.Budget == 0 || r.After.Required() <= r.Budget }

// Run searches. The same model and request give the same result.
func Run(ctx context.Context, m *ir.Model, req Request) (*Result, error) {
	if req.Options.Context > 0 {
		return nil, diag.New(diag.Usage, "shrink cannot take --context: tiles fix the lengths, and those change with each token").
			Try("to shrink a model for one length of prompt, give that with --dim")
	}
	sized, err := pipeline.Size(ctx, m, req.Request)
	if err != nil {
		return nil, err
	}
	before, err := planOf(ctx, sized)
	if err != nil {
		return nil, err
	}
	const mostEffort = 1000
	effort := min(max(req.Options.Effort, 1), mostEffort)
	return cut(&judge{ctx: ctx, Request: req, given: sized}, before, allowance{weighingWork * effort, judgingWork * effort, mostAdded * effort, mostFruitless * effort})
}

func cut(j *judge, before *plan.Plan, allowed allowance) (*Result, error) {
	m := j.given.Graph.Model
	r := &Result{Model: m, Before: before, After: before, Budget: j.Budget}
	if j.Budget > 0 && r.Fits() {
		return r, nil
	}
	if why := obstacle(j.given.Graph); why != "" {
		r.Notes = []string{why}
		return r, nil
	}
	j.multiplies = tile.Multiplies(j.given.Graph)
	g, fixed, err := j.prepare()
	if err != nil {
		return nil, err
	}
	s := newSearch(j, before, allowed)
	best := s.run(g)
	if err := cmp.Or(s.err, j.ctx.Err()); err != nil {
		return nil, err
	}
	if best != s.whole {
		r.Model, r.After, r.Extra, r.data, r.Fixed = best.model, best.plan, best.extra, best.data, fixed
		r.Rewrites, r.searched = best.rewrites(), best.plan.Options.Strategy == plan.Best
		if best.round.chain.Options.IntegerKernels {
			r.Notes = append(r.Notes, "The outputs are the same only where the runtime fuses the quantised operators, as --fuse qdq says. "+
				"One that runs them on floats may round some values the other way; a higher budget avoids that.")
		}
		err = j.checkShapes(g, best.model)
	}
	r.describe(m)
	return r, err
}

// describe compares the new model with the given one.
func (r *Result) describe(given *ir.Model) {
	used := map[string]bool{}
	for _, n := range given.Nodes {
		used[n.Op] = true
	}
	for _, n := range r.Model.Nodes {
		if n.Origin.Edit != ir.Removed && !used[n.Op] {
			used[n.Op], r.NewOperators = true, append(r.NewOperators, n.Op)
		}
	}
	r.AddedNodes = countNodes(r.Model) - countNodes(given)
	slices.Sort(r.NewOperators)
	if r.data != nil {
		r.Notes = append(r.Notes, "The file carries offsets, which TensorFlow Lite Micro follows.")
	}
	resizable := func(t tflite.Tensor) bool { return t.Resizable }
	if file := tflite.Of(given); file != nil && len(r.Rewrites) > 0 && slices.ContainsFunc(file.Subgraphs[0].Tensors, resizable) {
		r.Notes = append(r.Notes, "The tiles are made for the stored shapes, so the inputs must no longer be resized.")
	}
	if more := r.After.Summary.ConstantBytes - r.Before.Summary.ConstantBytes; more > r.After.Required()/100 && r.After.Footprint == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("The constants that a runtime makes at load, such as slices of weights, grow by %s.", bytesize.Format(more)))
	}
	if len(r.Rewrites) == 0 && len(r.Before.DimRanges) > 0 {
		r.Notes = append(r.Notes, "An axis is cut only if it has one size, and a Reshape only if all do; give --dim NAME=N.")
	}
}

// countNodes counts those of every graph, with a function's once for each call.
func countNodes(m *ir.Model) (count int) {
	for _, n := range m.Nodes {
		if n.Origin.Edit != ir.Removed {
			count++
		}
	}
	return count
}

// obstacle says why a model's sizes cannot be fixed in its file, or is empty.
func obstacle(g rewrite.Graph) string {
	if file := tflite.Of(g.Model); file != nil && file.NeedsOffsets() {
		return "A compiler such as Vela has planned this file, and its operators depend on those offsets."
	}
	if input := reshapedDefault(g); input != nil {
		return fmt.Sprintf("The input %q may have another shape than its default, and tiles cannot suit both.", input.Name)
	}
	for _, v := range g.Model.Graphs[ir.MainGraph].Inputs {
		if info := g.Sizes.Infos[v]; info.Kind != ir.TensorKind || info.Presence != shape.NotOptional {
			return fmt.Sprintf("The input %q is not a plain tensor, so the sizes that follow from it cannot be fixed.", g.Model.Values[v].Name)
		}
		for axis, name := range infer.AxisNames(&g.Model.Values[v]) {
			if _, constant := g.Sizes.Infos[v].Dims[axis].Const(); name == "" && !constant {
				return fmt.Sprintf("The input %q has a range for axis %d, which the file fixes. Give it one size.", g.Model.Values[v].Name, axis)
			}
		}
	}
	return ""
}
