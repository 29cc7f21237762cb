package diff

import "memplan/internal/plan"

// peaks judges each tensor at the moment that matters: the higher of the two peaks, and the same moment of the
// other plan. Where a peak has moved, comparing each plan's own would blame tensors that never changed.
type peaks struct {
	matching
	beforeStep, afterStep int
}

func newPeaks(m matching) peaks {
	p := peaks{m, m.before.Summary.PeakStep, m.after.Summary.PeakStep}
	if m.after.peakBytes() >= m.before.peakBytes() {
		p.beforeStep = counterpart(&m.after, &m.before)
	} else {
		p.afterStep = counterpart(&m.before, &m.after)
	}
	return p
}

func (s *side) peakBytes() int64 {
	if len(s.Steps) == 0 {
		return s.Summary.LowerBoundBytes
	}
	return s.Steps[s.Summary.PeakStep].LiveBytes
}

// counterpart finds the step of other that matches s's peak step or, if that one is new, the next that has a match.
func counterpart(s, other *side) int {
	for _, i := range s.order {
		t, j := &s.Tensors[i], s.partner[i]
		if j != plan.None && t.Placed() && t.Kind != plan.Input && appearance(t) >= s.Summary.PeakStep && other.Tensors[j].Placed() {
			return appearance(&other.Tensors[j])
		}
	}
	return other.Summary.PeakStep
}

// bytesAt is a tensor's size if its buffer is alive at a step, and otherwise 0.
func (s *side) bytesAt(i, step int) int64 {
	if i == plan.None {
		return 0
	}
	if t := &s.Tensors[i]; t.Buffer != plan.None && s.Buffers[t.Buffer].AliveAt(step) {
		return t.Bytes
	}
	return 0
}

func (s *side) describe(i int) *Tensor {
	if i == plan.None {
		return nil
	}
	t := &s.Tensors[i]
	node := s.node(t)
	return &Tensor{t.Graph, t.Name, t.Kind, t.DType, t.Shape, t.Size, t.Bytes, node.Op, node.Name}
}

// change describes a pair of tensors, of which one may be plan.None. Its Kind is "" if nothing differs.
func (p *peaks) change(i, j int) Change {
	c := Change{PeakBytes: p.after.bytesAt(j, p.afterStep) - p.before.bytesAt(i, p.beforeStep)}
	switch {
	case i == plan.None:
		c.Kind, c.Bytes = Added, p.after.Tensors[j].Bytes
	case j == plan.None:
		c.Kind, c.Bytes = Removed, -p.before.Tensors[i].Bytes
	case !sameSize(&p.before.Tensors[i], &p.after.Tensors[j]):
		c.Kind, c.Bytes = Resized, p.after.Tensors[j].Bytes-p.before.Tensors[i].Bytes
	default:
		c.Kind, c.PeakBytes = p.useChange(&p.before.Tensors[i], &p.after.Tensors[j])
	}
	if c.Kind != "" {
		c.Before, c.After = p.before.describe(i), p.after.describe(j)
	}
	return c
}

// useChange explains how a tensor of the same size comes to weigh differently on the peak.
func (p *peaks) useChange(a, b *plan.Tensor) (Kind, int64) {
	was, is := a.Placed() && a.AliveAt(p.beforeStep), b.Placed() && b.AliveAt(p.afterStep)
	switch {
	case b.Bytes == 0:
	case is && !was:
		return Held, b.Bytes
	case was && !is:
		return Freed, -b.Bytes
	case is && a.Shares != "" && b.Shares == "":
		return Unshared, b.Bytes
	case is && a.Shares == "" && b.Shares != "":
		return Shared, -b.Bytes
	}
	return "", 0
}
