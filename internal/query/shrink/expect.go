package shrink

import (
	"maps"
	"slices"

	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/rewrite/tile"
	"memplan/internal/tflite"
)

// What the estimates expect of the target.

// chainOf prepares the estimates for a graph. The offsets in a .tflite file share more than its runtime would.
func (j *judge) chainOf(g rewrite.Graph, integerKernels bool) *tile.Chain {
	o := tile.Options{Options: j.given.Options, IntegerKernels: integerKernels}
	if tflite.Of(g.Model) != nil {
		o.Share = plan.ShareAll
	}
	o.Parts = o.Share != plan.ShareNone && !j.given.Target.RuntimeShares(o.Options)
	named := slices.AppendSeq(j.given.Target.Pinned(), maps.Keys(j.Options.Tensors)) // the same flags must serve the new model
	return tile.NewChain(g, o, named...)
}

// nodeBytes returns what a unit of an estimate's Overhead adds to the figure, or 0 if that is nothing or is not known.
func nodeBytes(s pipeline.Sized, p *plan.Plan) int64 {
	if tflite.Of(s.Graph.Model) != nil && p.Footprint != nil {
		return tile.MicroNodeBytes
	}
	return 0
}
