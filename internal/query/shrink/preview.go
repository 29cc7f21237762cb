package shrink

import (
	"context"
	"fmt"
	"slices"

	"memplan/internal/base/bytesize"
	"memplan/internal/ir"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
)

// Preview is what a short search reaches. The figure is that of a verified plan.
type Preview struct {
	Bytes        int64   `json:"bytes"`
	ExtraCompute float64 `json:"extra_compute"`
	Fits         bool    `json:"fits,omitempty"`

	offsetsOnly bool // so embed reaches it too
}

// glance is about a tenth of a second.
var glance = allowance{weighing: 100_000, judging: 2_000, nodes: 1_500}

// Glance tells other commands what shrink would reach, or returns nil if a short search gains little. before is the
// model's plan under req, and budget may be 0.
func Glance(ctx context.Context, m *ir.Model, req pipeline.Request, before *plan.Plan, budget int64) *Preview {
	const mostSteps, leastGain = 3_000, 20 // a twentieth
	if before.Status == plan.Incomplete || len(before.Steps) > mostSteps || req.Options.Context > 0 || before.Required() <= budget {
		return nil
	}
	req.Progress, req.Observe = nil, nil
	sized, err := pipeline.Size(ctx, m, req)
	if err != nil {
		return nil
	}
	// A hint must not fail the command that shows it. shrink itself reports the error.
	r, err := cut(&judge{ctx: ctx, Request: Request{Request: req, Budget: budget, MaxExtra: DefaultMaxExtra}, given: sized}, before, glance)
	if err != nil {
		return nil
	}
	// Without tiles, nodes may still have been moved or repeated, which embed does not do.
	sameNodes := len(r.Rewrites) == 0 && slices.Equal(r.Model.Graphs[ir.MainGraph].Nodes, m.Graphs[ir.MainGraph].Nodes)
	p := &Preview{r.After.Required(), r.Extra, budget > 0 && r.Fits(), sameNodes && r.data != nil}
	if p.Fits && r.After.Misfit() != nil { // the weights' memory, which a cut can only fill further
		p.Fits = false
	}
	if !p.Fits && before.Required()-p.Bytes <= before.Required()/leastGain {
		return nil
	}
	return p
}

func (p *Preview) String() string {
	found := fmt.Sprintf("a short search reaches %s with the same outputs, at %+.1f%% compute", bytesize.Format(p.Bytes), 100*p.ExtraCompute)
	switch {
	case p.offsetsOnly && p.Fits:
		return "memplan embed would make it fit: offsets in the file bring it to " + bytesize.Format(p.Bytes) + "."
	case p.offsetsOnly:
		return "memplan embed would lower it: offsets in the file bring it to " + bytesize.Format(p.Bytes) + ", and memplan shrink may go further."
	case p.Fits:
		return "memplan shrink would make it fit: " + found + "."
	}
	return "memplan shrink would lower it: " + found + ", and a full one may go further."
}
