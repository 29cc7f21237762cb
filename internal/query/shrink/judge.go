package shrink

import (
	"context"
	"fmt"
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/rewrite/tile"
	"memplan/internal/shape"
	"memplan/internal/tflite"
)

// judge plans models as the user asked.
type judge struct {
	ctx context.Context
	Request
	given      pipeline.Sized
	multiplies float64 // of the given model
}

// verdict is the plan of an edited model, as it would be once written.
type verdict struct {
	model *ir.Model
	plan  *plan.Plan
	extra float64
	data  []byte // of a .tflite model, its file
}

func (v *verdict) bytes() int64 { return v.plan.Required() }

// planOf is a plan, whether or not it fits its target's memories.
func planOf(ctx context.Context, s pipeline.Sized) (*plan.Plan, error) {
	placed, err := pipeline.Place(ctx, s)
	if err != nil {
		return nil, err
	}
	return placed.Plan(), nil
}

// certain sizes a model without what the user only expects of a run, since a cut must be right for every run.
// The size that --tensor gives an ONNX input is no such guess: it is the input's shape, as with --shape.
func (j *judge) certain(m *ir.Model) (rewrite.Graph, error) {
	req := j.Request.Request
	req.Options.Values, req.Options.FloatValues, req.Options.Tensors, req.Options.MaxTrips = nil, nil, map[string]plan.GivenSize{}, nil
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		if given, ok := j.Options.Tensors[m.Values[v].Name]; ok && tflite.Of(m) == nil {
			req.Options.Tensors[m.Values[v].Name] = given
		}
	}
	sized, err := pipeline.Size(j.ctx, withoutDefaults(m), req)
	sized.Graph.Model = m
	return sized.Graph, err
}

// prepare returns the graph to cut, and the dimensions that it fixes.
func (j *judge) prepare() (g rewrite.Graph, fixed map[string]int64, err error) {
	if g, err = j.certain(tile.Inline(j.given.Graph.Model)); err != nil {
		return g, nil, err
	}
	frozen, fixed := tile.Freeze(g)
	if g, err = j.certain(frozen); err != nil { // a size that was only assumed may be one at which the model cannot run
		return g, nil, err
	}
	return tile.Prepare(g), fixed, nil
}

// measure judges a model. A search for offsets takes seconds on thousands of tiles and gains a few percent, so
// unless it is to be thorough it packs greedily. The figure of the written model is never above that.
func (j *judge) measure(edited *ir.Model, thorough bool) (v verdict, err error) {
	req, strategy := j.Request.Request, plan.Best
	if !thorough {
		strategy = plan.Greedy
	}
	if j.given.Options.Strategy == plan.Best {
		req.Options.Strategy = strategy
	}
	v.model = edited
	var written *ir.Model
	if tflite.Of(edited) == nil {
		written = ir.AsIfLoaded(edited)
	} else if v.data, err = j.withOffsets(edited, strategy); err != nil {
		return v, err
	} else if file, err := tflite.FromBytes(v.data); err != nil {
		return v, fault(j.ctx, err)
	} else {
		written = file.Model
	}
	sized, err := pipeline.Size(j.ctx, written, req)
	if err != nil {
		return v, fault(j.ctx, err)
	}
	if j.multiplies > 0 {
		v.extra = tile.Multiplies(sized.Graph)/j.multiplies - 1
	}
	v.plan, err = planOf(j.ctx, sized)
	return v, err
}

// checkShapes sizes the cut model afresh, and requires each tensor that is still whole to be as it was.
func (j *judge) checkShapes(before rewrite.Graph, edited *ir.Model) error {
	after, err := j.certain(edited)
	if err != nil {
		return fault(j.ctx, err)
	}
	for v, value := range edited.Values[:min(len(edited.Values), len(before.Sizes.Infos))] {
		was, is := before.Sizes.Infos[v], after.Sizes.Infos[v]
		if value.Origin.Edit != ir.Removed && before.Sizes.Sizes[v].Certainty == shape.Exact && was != nil && is != nil &&
			(is.DType != was.DType || !slices.Equal(is.Extent(), was.Extent())) {
			return fault(j.ctx, fmt.Errorf("%q has become %s, and was %s", value.Name, is, was))
		}
	}
	return nil
}

// fault blames memplan for a cut model that is not valid.
func fault(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return diag.New(diag.Internal, "internal error: a cut made a model that is not valid: %v", err).Try("please report this, with the model")
}
