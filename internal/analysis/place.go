package analysis

import (
	"errors"

	"memplan/internal/alias"
	"memplan/internal/diag"
	"memplan/internal/plan"
	"memplan/internal/planner"
)

// placement gives each buffer of a layout an address.
type placement struct {
	arenas  []plan.Arena
	arenaOf []int32 // by buffer
	offsets []int64 // by buffer
	optimal bool
}

func (p *placement) bytes() int64 {
	var total int64
	for _, a := range p.arenas {
		total += a.Bytes
	}
	return total
}

func (r *run) place(l *layout) (*placement, error) {
	buffers := make([]planner.Buffer, len(l.aliases.Buffers))
	for i, b := range l.aliases.Buffers {
		buffers[i] = packable(b)
	}
	packed, err := r.pack(buffers)
	if err != nil {
		return nil, err
	}
	return &placement{
		arenas:  []plan.Arena{{Name: "main", Bytes: packed.Height, Alignment: r.Options.Align, LowerBoundBytes: packed.LowerBound}},
		arenaOf: make([]int32, len(buffers)), offsets: packed.Offsets, optimal: packed.Optimal,
	}, nil
}

func packable(b alias.Buffer) planner.Buffer {
	out := planner.Buffer{Span: planner.Span{Start: int64(b.Life.Start()), End: int64(b.Life.End())}, Size: b.Bytes}
	for i, span := range b.Life[1:] {
		out.Gaps = append(out.Gaps, planner.Span{Start: int64(b.Life[i].End), End: int64(span.Start)})
	}
	return out
}

func (r *run) pack(buffers []planner.Buffer) (planner.Result, error) {
	options := planner.Options{Effort: r.Options.Effort, Progress: r.Progress}
	if r.Options.Strategy == plan.Greedy {
		options.Strategy = planner.Greedy
	}
	packed, err := planner.Pack(r.ctx, buffers, options)
	if errors.Is(err, planner.ErrOverflow) {
		return packed, diag.New(diag.Limit, "the arena is too large: %v", err)
	}
	return packed, err
}
