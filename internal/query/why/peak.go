package why

import (
	"cmp"
	"slices"

	"memplan/internal/plan"
	"memplan/internal/query/shrink"
	"memplan/internal/query/why/lever"
	"memplan/internal/report/digest"
)

// Peak says what holds the peak up.
type Peak struct {
	Basis
	Step      *StepRef `json:"peak"` // nil for a model without operators
	Alive     []Alive  `json:"alive"`
	NextPeaks []Level  `json:"next_peaks"`
	lever.Advice
	Shrink *shrink.Preview `json:"shrink,omitempty"`

	Footprint *plan.Footprint `json:"footprint,omitempty"`
}

// Alive is a buffer at the peak, under the name of the tensor that it holds then.
type Alive struct {
	TensorRef
	Arena       string   `json:"arena"`
	BufferBytes int64    `json:"buffer_bytes"`
	Producer    *StepRef `json:"producer"`
	KeptBy      Keeper   `json:"kept_by"`
}

// Level is all the other peaks of one height.
type Level struct {
	First     *StepRef `json:"first"`
	Steps     []int    `json:"steps"`      // where each of them starts
	GainBytes int64    `json:"gain_bytes"` // how far the peak falls, at most, while these remain
}

// levels is how many heights of peak an answer lists.
const levels = 5

// ExplainPeak gives everything but the levers.
func ExplainPeak(p *plan.Plan) *Peak {
	at := p.Summary.PeakStep
	answer := &Peak{Basis: basisOf(p), Step: stepRef(p, at), Alive: []Alive{}, NextPeaks: nextPeaks(p), Footprint: p.Footprint}
	// Of the tensors in a buffer now, the one that lasts longest is what keeps the buffer.
	lasting := map[int]*plan.Tensor{}
	for i := range p.Tensors {
		t := &p.Tensors[i]
		if best := lasting[t.Buffer]; t.Buffer != plan.None && t.AliveAt(at) && (best == nil || t.Last >= best.Last) {
			lasting[t.Buffer] = t
		}
	}
	for _, h := range digest.AliveAt(p, at) {
		keeper := keeperOf(p, cmp.Or(lasting[h.Tensor.Buffer], h.Tensor))
		answer.Alive = append(answer.Alive, Alive{tensorRef(h.Tensor), h.Tensor.Arena, h.Bytes, stepRef(p, h.Tensor.Producer), keeper})
	}
	return answer
}

// nextPeaks finds the highest local maxima of the live bytes, other than the peak itself. A run of
// equal steps is one maximum: in 1 5 5 2 5 3 4 the peak is at 1, and the next ones are at 4 and 6.
func nextPeaks(p *plan.Plan) []Level {
	live := func(step int) int64 {
		if step < 0 || step >= len(p.Steps) {
			return 0
		}
		return p.Steps[step].LiveBytes
	}
	var maxima []int
	for first, end := 0, 0; first < len(p.Steps); first = end {
		for end < len(p.Steps) && live(end) == live(first) {
			end++
		}
		if live(first) > live(first-1) && live(first) > live(end) && first != p.Summary.PeakStep {
			maxima = append(maxima, first)
		}
	}
	slices.SortStableFunc(maxima, func(a, b int) int { return cmp.Compare(live(b), live(a)) })
	found := []Level{}
	for _, step := range maxima {
		if n := len(found); n > 0 && found[n-1].First.LiveBytes == live(step) {
			found[n-1].Steps = append(found[n-1].Steps, step)
		} else if n < levels {
			found = append(found, Level{stepRef(p, step), []int{step}, live(p.Summary.PeakStep) - live(step)})
		}
	}
	return found
}
