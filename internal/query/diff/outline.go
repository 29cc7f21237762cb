package diff

import (
	"cmp"
	"slices"

	"memplan/internal/plan"
)

// Outlined reports whether a side is a compact baseline. Then only tensors that are added, removed or resized are
// found, and not those that live longer or have stopped sharing.
func (d *Diff) Outlined() bool { return d.Before.Outline != nil || d.After.Outline != nil }

// compareOutlines finds the changes where a side has only an outline.
func (d *Diff) compareOutlines() {
	before, after := d.Before.Outlined(), d.After.Outlined()
	wholeBefore, wholeAfter := newSide(d.Before), newSide(d.After)
	peak := peaks{wholeBefore.at(d.Before.Summary.PeakStep), wholeAfter.at(d.After.Summary.PeakStep)}
	d.ListedAbove, d.WeightsListedAbove = max(before.Tensors.Above, after.Tensors.Above), max(before.Weights.Above, after.Weights.Above)
	d.compareListings(&peak, before.Tensors.Rows, after.Tensors.Rows, d.ListedAbove, plan.Activation)
	d.compareListings(&peak, before.Weights.Rows, after.Weights.Rows, d.WeightsListedAbove, plan.Weight)
}

func (d *Diff) compareListings(peak *peaks, before, after []plan.Row, above int64, kind plan.Kind) {
	unlisted := func(r plan.Row) bool { return r.Bytes < above }
	before, after = slices.DeleteFunc(slices.Clone(before), unlisted), slices.DeleteFunc(slices.Clone(after), unlisted)
	m := match(asPlan(before), asPlan(after))
	for j, i := range m.after.partner {
		switch now := &after[j]; {
		case i == plan.None && now.Bytes > above:
			d.add(peak.outlineChange(Added, nil, now, kind))
		case i != plan.None && !sameSize(&m.before.Tensors[i], &m.after.Tensors[j]):
			d.add(peak.outlineChange(Resized, &before[i], now, kind))
		}
	}
	for i, j := range m.before.partner {
		if j == plan.None && before[i].Bytes > above {
			d.add(peak.outlineChange(Removed, &before[i], nil, kind))
		}
	}
}

// asPlan gives each row a step of its own, which is all that match needs.
func asPlan(rows []plan.Row) *plan.Plan {
	p := new(plan.Plan)
	for i, r := range rows {
		p.Steps = append(p.Steps, plan.Step{Op: r.Op})
		p.Tensors = append(p.Tensors, plan.Tensor{Name: r.Name, DType: r.DType, Shape: r.Shape, Bytes: r.Bytes, Producer: i})
	}
	return p
}

// outlineChange describes two rows, of which one may be nil. Its effect on the peak is known from a side that is whole.
func (p *peaks) outlineChange(what Kind, before, after *plan.Row, kind plan.Kind) Change {
	c := Change{Kind: what, Before: p.before.describeRow(before, kind), After: p.after.describeRow(after, kind)}
	none := &plan.Row{Tensor: plan.None}
	before, after = cmp.Or(before, none), cmp.Or(after, none)
	if c.Bytes = after.Bytes - before.Bytes; p.after.bytes(after.Tensor) > 0 || p.before.bytes(before.Tensor) > 0 {
		c.PeakBytes = c.Bytes
	}
	return c
}

func (s *side) describeRow(r *plan.Row, kind plan.Kind) *Tensor {
	switch {
	case r == nil:
		return nil
	case r.Tensor != plan.None:
		return s.describe(r.Tensor)
	}
	t := &Tensor{Name: r.Name, Kind: kind, DType: r.DType, Shape: r.Shape, Size: plan.SizeBound, Bytes: r.Bytes, Op: r.Op}
	if s.Status == plan.Exact {
		t.Size = plan.SizeExact
	}
	return t
}
