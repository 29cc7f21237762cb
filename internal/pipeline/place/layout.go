// Package place chooses an order, the tensors that share bytes, and an address for each buffer.
package place

import (
	"cmp"
	"context"
	"slices"

	"memplan/internal/alias"
	"memplan/internal/base/diag"
	"memplan/internal/base/sym"
	"memplan/internal/liveness"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/program"
	"memplan/internal/target"
)

// Layout is one order with one choice of sharing, and once placed, its addresses.
type Layout struct {
	Machine *target.Machine
	Program *program.Program
	Lives   []liveness.Life
	pins    []int // by operand; see pinsOf
	Naive   int64 // the bytes with no reuse at all

	Sharing Sharing
	Aliases *alias.Result
	Live    []int64 // by step: the bytes of the buffers alive
	Peak    int64

	*Placement
	OrderOptimal bool // no order has a lower peak
}

// Sharing is how much of what --share allows a layout uses.
type Sharing uint8

// The degrees of sharing.
const (
	InStrips Sharing = iota // a buffer is held only as far as the tensors that are alive cover it
	AllMerges
	EqualMerges
	NoMerges
)

// Best places the candidate with the lowest peak. Sharing and reordering lower the peak but
// can make buffers harder to pack, so each other candidate that could still end lower is placed too.
func Best(ctx context.Context, m *target.Machine, orders Orders, progress func(planner.Progress)) (best *Layout, err error) {
	candidates, err := firstCandidates(m, orders)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(candidates); i++ {
		l := candidates[i]
		candidates[i] = nil
		if !l.couldBeat(best) {
			continue
		}
		if l.Placement, err = (packer{ctx, l, m, progress}).place(); err != nil {
			return nil, err
		}
		if best == nil || cmp.Or(cmp.Compare(l.shortfall(), best.shortfall()), cmp.Compare(l.Bytes(), best.Bytes()), cmp.Compare(len(l.Aliases.Strips), len(best.Aliases.Strips))) < 0 {
			best = l
		}
		if next, ok := l.lessSharing(); ok && l.couldBeat(best) {
			candidates = append(candidates, l.merged(next))
		}
	}
	best.OrderOptimal = orders.LowestPeak > 0 && best.Peak <= orders.LowestPeak
	return best, nil
}

// firstCandidates returns each order with all its merges, and in strips too if that is lower; the lowest peak first.
func firstCandidates(m *target.Machine, orders Orders) (candidates []*Layout, err error) {
	for _, order := range orders.Candidates {
		lowered, err := lower(m, source(m, order))
		if err != nil {
			return nil, err
		}
		whole := lowered.merged(AllMerges)
		if candidates = append(candidates, whole); whole.Aliases.Nestable {
			if l := lowered.inStrips(whole.Peak); l != nil {
				candidates = append(candidates, l)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b *Layout) int { return cmp.Compare(a.Peak, b.Peak) })
	return candidates, nil
}

// Floor returns the lowest peak of the layouts that Best may consider.
func Floor(m *target.Machine, orders Orders) (int64, error) {
	candidates, err := firstCandidates(m, orders)
	if err != nil {
		return 0, err
	}
	floor := candidates[0].Peak
	for _, l := range candidates {
		if l.Sharing == AllMerges && l.Aliases.Unequal > 0 {
			floor = min(floor, l.merged(EqualMerges).Peak)
		}
	}
	return floor, nil
}

// couldBeat lets whole buffers win a tie with strips, since they are easier to read.
func (l *Layout) couldBeat(best *Layout) bool {
	if best == nil || best.shortfall() > 0 {
		return true
	}
	height := best.Bytes() - best.Reserved()
	return l.Peak < height || l.Peak == height && len(l.Aliases.Strips) < len(best.Aliases.Strips)
}

func (l *Layout) lessSharing() (Sharing, bool) {
	// A runtime shares as it does. Several arenas add up to more than the peak however well they pack.
	if l.Sharing == InStrips || l.Machine.RuntimeShares(l.Machine.Options) || l.Machine.Allocator != nil || len(l.Arenas) > 1 && l.shortfall() == 0 {
		return NoMerges, false
	}
	if l.Aliases.Unequal > 0 {
		return EqualMerges, true
	}
	return NoMerges, l.Sharing != NoMerges && l.Machine.Options.Share != plan.ShareNone
}

func source(m *target.Machine, order Order) program.Source {
	src := program.Source{
		Model: m.Model, Sizes: m.Sizes, Classes: m.Classes, IO: m.Options.IO, Order: order,
		Spaces: m.Spaces, Host: m.Host(), Scratch: m.Temps, State: m.State,
	}
	if m.Textures != nil {
		src.Textures = m.Textures
	}
	return src
}

func lower(m *target.Machine, src program.Source) (Layout, error) {
	l := Layout{Machine: m, Program: program.Lower(src)}
	for _, operand := range l.Program.Operands {
		if operand.Home != program.Arena {
			continue
		}
		padded, ok := sym.RoundUp(operand.Bytes, m.Options.Align)
		if !ok || padded > planner.MaxBytes-l.Naive {
			return l, diag.New(diag.Limit, "the tensors are too large: together they pass the limit of 2^61 bytes").
				Try("check the dimensions that were given")
		}
		l.Naive += padded
	}
	var err error
	if l.pins, err = pinsOf(m, l.Program); err != nil {
		return l, err
	}
	l.Lives = liveness.Analyze(l.Program)
	if m.Runtime != nil {
		holdAsRuntime(m, l.Program, l.Lives)
	}
	return l, nil
}

func (l Layout) merged(s Sharing) *Layout {
	merging := alias.Policy{Align: l.Machine.Options.Align, Unequal: s == AllMerges, Given: l.Machine.Rules.Fixed()}
	if s != NoMerges {
		merging.Allow = policy(l.Machine, l.Program, l.Lives)
	}
	if merging.Given { // so nothing is to be weighed
		return l.with(InStrips, alias.AllInStrips(l.Program, l.Lives, merging))
	}
	l.Aliases = alias.Merge(l.Program, l.Lives, merging)
	if _, agreed := l.bufferPins(); !agreed {
		allow := merging.Allow
		merging.Allow = func(step *program.Step, move program.Move) bool {
			return l.pins[move.To] == l.pins[move.From] && allow(step, move)
		}
		l.Aliases = alias.Merge(l.Program, l.Lives, merging)
	}
	return l.with(s, l.Aliases)
}

// inStrips returns the layout with buffers held in strips, or nil unless its peak is below a limit. Only memplan's own
// packer takes strips, and only where each device has one memory.
func (l Layout) inStrips(limit int64) *Layout {
	m := l.Machine
	if m.Allocator != nil || m.RuntimeShares(m.Options) || m.Textures != nil || len(m.Memories) > len(m.Devices) || m.Options.Share == plan.ShareNone {
		return nil
	}
	aliases := alias.InStrips(l.Program, l.Lives, alias.Policy{Align: m.Options.Align, Allow: policy(m, l.Program, l.Lives)}, limit)
	if aliases == nil {
		return nil
	}
	return l.with(InStrips, aliases)
}

func (l Layout) with(s Sharing, aliases *alias.Result) *Layout {
	l.Sharing, l.Aliases, l.Placement, l.Live = s, aliases, nil, aliases.Live(len(l.Program.Steps))
	l.Peak = slices.Max(l.Live)
	return &l
}
