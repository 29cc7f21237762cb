package diff

import "memplan/internal/plan"

// peaks judges each tensor at the moment that matters: the higher of the two peaks, and the same moment of the
// other plan. Where a peak has moved, comparing each plan's own would blame tensors that never changed.
type peaks struct{ before, after moment }

func newPeaks(m matching) peaks {
	if m.after.peakBytes() >= m.before.peakBytes() {
		return peaks{m.before.at(counterpart(&m.after, &m.before)), m.after.at(m.after.Summary.PeakStep)}
	}
	return peaks{m.before.at(m.before.Summary.PeakStep), m.after.at(counterpart(&m.before, &m.after))}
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

// owners marks the tensor that each buffer is there for: its largest, and of those the first. Only the owner counts
// towards the peak, so the effects add up, and a layer is blamed rather than the activation that overwrites it.
func (s *side) owners() []bool {
	owner := make([]bool, len(s.Tensors))
	of := map[int]int{}
	for _, i := range s.order {
		t := &s.Tensors[i]
		if was, seen := of[t.Buffer]; t.Buffer != plan.None && (!seen || t.Bytes > s.Tensors[was].Bytes) {
			of[t.Buffer] = i
		}
	}
	for _, i := range of {
		owner[i] = true
	}
	return owner
}

// moment is one plan at one step.
type moment struct {
	*side
	step int
	owns []bool
	held []int64 // by buffer
}

func (s *side) at(step int) moment { return moment{s, step, s.owners(), s.Held(step)} }

func (m *moment) bytes(i int) int64 {
	if i != plan.None && m.owns[i] {
		return min(m.Tensors[i].Bytes, m.held[m.Tensors[i].Buffer])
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
	c := Change{PeakBytes: p.after.bytes(j) - p.before.bytes(i)}
	switch {
	case i == plan.None:
		c.Kind, c.Bytes = Added, p.after.Tensors[j].Bytes
	case j == plan.None:
		c.Kind, c.Bytes = Removed, -p.before.Tensors[i].Bytes
	case !sameSize(&p.before.Tensors[i], &p.after.Tensors[j]):
		c.Kind, c.Bytes = Resized, p.after.Tensors[j].Bytes-p.before.Tensors[i].Bytes
	case c.PeakBytes == 0:
		return Change{}
	case c.PeakBytes > 0 && !p.before.owns[i] && p.before.Tensors[i].Placed():
		c.Kind = Unshared
	case c.PeakBytes > 0:
		c.Kind = Held
	case !p.after.owns[j] && p.after.Tensors[j].Placed():
		c.Kind = Shared
	default:
		c.Kind = Freed
	}
	c.Before, c.After = p.before.describe(i), p.after.describe(j)
	return c
}
