package why

import (
	"fmt"
	"slices"
	"strings"

	"memplan/internal/base/bytesize"
	"memplan/internal/base/lists"
	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/report/digest"
	"memplan/internal/report/text"
)

// Tensors explains the tensors of one name.
type Tensors struct {
	Basis
	Tensors []Tensor `json:"tensors"`
}

// Tensor holds the facts about a tensor, and sentences that say why they are so.
type Tensor struct {
	TensorRef
	Producer *StepRef    `json:"producer"`
	Operands []TensorRef `json:"operands"` // what the producer reads
	Readers  []*StepRef  `json:"readers"`
	Place    *Place      `json:"place"` // nil outside the arenas
	Shares   string      `json:"shares,omitempty"`

	WhySize     []string `json:"why_size"`
	WhyLifetime []string `json:"why_lifetime"`
	WhySharing  []string `json:"why_sharing"`
}

// Place is where and when a tensor is in an arena.
type Place struct {
	Arena  string `json:"arena"`
	Offset int64  `json:"offset"`
	plan.Lifetime
	KeptBy Keeper `json:"kept_by"`
	AtPeak bool   `json:"at_peak"` // its buffer is alive at the peak step
}

// listed is the most items of a list within a sentence.
const listed = 4

// explainer is a plan with its tensors indexed by step.
type explainer struct {
	*plan.Plan
	model         *ir.Model // nil for a saved plan
	read, written [][]*plan.Tensor
}

// ExplainTensor explains the tensors that query names. With the model, which may be nil, it also
// gives the attributes that decide a size.
func ExplainTensor(p *plan.Plan, m *ir.Model, query string) (*Tensors, error) {
	found, err := find(p, query)
	if err != nil {
		return nil, err
	}
	e := explainer{p, m, make([][]*plan.Tensor, len(p.Steps)), make([][]*plan.Tensor, len(p.Steps))}
	for i := range p.Tensors {
		t := &p.Tensors[i]
		for _, step := range t.Readers {
			e.read[step] = append(e.read[step], t)
		}
		if t.Producer != plan.None {
			e.written[t.Producer] = append(e.written[t.Producer], t)
		}
	}
	answer := &Tensors{Basis: basisOf(p)}
	for _, t := range found {
		answer.Tensors = append(answer.Tensors, e.explain(t))
	}
	return answer, nil
}

func (e explainer) explain(t *plan.Tensor) Tensor {
	answer := Tensor{TensorRef: tensorRef(t), Producer: stepRef(e.Plan, t.Producer), Shares: t.Shares, Operands: []TensorRef{}, Readers: []*StepRef{}}
	for _, operand := range e.operands(t) {
		answer.Operands = append(answer.Operands, tensorRef(operand))
	}
	for _, step := range t.Readers {
		answer.Readers = append(answer.Readers, stepRef(e.Plan, step))
	}
	if t.Placed() {
		answer.Place = &Place{t.Arena, t.Offset, t.Lifetime, keeperOf(e.Plan, t), e.Holds(t, e.Summary.PeakStep)}
	}
	answer.WhySize, answer.WhyLifetime, answer.WhySharing = e.size(t), e.lifetime(&answer), e.sharing(t)
	return answer
}

func (e explainer) operands(t *plan.Tensor) []*plan.Tensor {
	if t.Producer == plan.None {
		return nil
	}
	// The plan lists weights first, but it is the other operands that a reader follows.
	operands := slices.DeleteFunc(slices.Clone(e.read[t.Producer]), fixed)
	return append(operands, slices.DeleteFunc(slices.Clone(e.read[t.Producer]), func(o *plan.Tensor) bool { return !fixed(o) })...)
}

func fixed(t *plan.Tensor) bool {
	return t.Kind == plan.Weight || t.Kind == plan.Constant || t.Kind == plan.Variable
}

func quoted(name string) string { return `"` + text.Clip(name, 70) + `"` }

func (e explainer) lifetime(answer *Tensor) []string {
	t := answer.tensor
	var says []string
	if n := len(answer.Readers); n > 1 || n == 1 && (answer.Place == nil || answer.Place.KeptBy.Cause != Read) {
		readers := lists.Map(answer.Readers, (*StepRef).brief)
		says = append(says, "It is read by "+text.List(readers, 2*listed)+".")
	}
	if answer.Place == nil {
		return append(says, outside(t))
	}
	span := fmt.Sprintf("It is alive for %s (%s).", text.Plural(t.Last-t.First+1, "step"), digest.Steps(t.Lifetime))
	says = slices.Concat([]string{span}, says, []string{answer.Place.KeptBy.sentence()})
	if from, to := longestWait(t); to-from > 2 {
		says = append(says, fmt.Sprintf("It waits unread for %s, from %d to %d.", text.Plural(to-from-1, "step"), from+1, to-1))
	}
	if len(t.Gaps) > 0 {
		says = append(says, "Its bytes are free for "+text.Plural(len(t.Gaps), "run")+" of steps, in a branch that does not need it.")
	}
	if t.Buffer == plan.None || len(e.Steps) == 0 {
		return says
	}
	peak := e.Summary.PeakStep
	if !answer.Place.AtPeak {
		return append(says, fmt.Sprintf("It is not alive at the peak (step %d), so shrinking it would not lower the peak.", peak))
	}
	return append(says, fmt.Sprintf("Its buffer is %s of the peak at step %d.", text.Percent(e.Held(peak)[t.Buffer], e.Steps[peak].LiveBytes), peak))
}

// longestWait finds the two neighbouring uses of t that are furthest apart.
func longestWait(t *plan.Tensor) (from, to int) {
	before := t.First
	for _, step := range append(slices.Clone(t.Readers), t.Last) {
		if step-before > to-from {
			from, to = before, step
		}
		before = max(before, step)
	}
	return from, to
}

func outside(t *plan.Tensor) string {
	switch {
	case t.Kind == plan.Weight:
		return "It is a weight, which lives outside the arenas for as long as the model is loaded."
	case t.Kind == plan.Variable:
		return "It is a variable, which keeps its bytes from call to call, beside the planned tensors."
	case t.Kind == plan.Constant:
		return "It depends on weights alone, so it is made once, at load, outside the arenas."
	case t.Kind == plan.Fused:
		return "It stays inside a fused kernel and is never stored."
	case t.Size == plan.SizeUnknown:
		return "It has no place, because its size is unknown."
	case t.Shares != "":
		return "It lives outside the arenas, in the bytes of " + quoted(t.Shares) + "."
	case t.Note == "" && (t.Kind == plan.Input || t.Kind == plan.Output):
		return "It lives in the caller's memory (--io external)."
	}
	return "It lives outside the arenas."
}

func (e explainer) sharing(t *plan.Tensor) []string {
	says := []string{e.ownSharing(t)}
	for _, step := range t.Readers {
		for _, result := range e.written[step] {
			if len(says) <= listed && result.Shares == "" && result.ShareReason != "" && t.Placed() {
				says = append(says, fmt.Sprintf("%s takes new bytes for %s: %s.", stepRef(e.Plan, step).brief(), quoted(result.Name), result.ShareReason))
			}
		}
	}
	if t.Buffer == plan.None {
		return says
	}
	var others []string
	for i := range e.Tensors {
		if other := &e.Tensors[i]; other != t && other.Buffer == t.Buffer {
			others = append(others, quoted(digest.Name(other)))
		}
	}
	b := e.HeldWhole()[t.Buffer]
	if len(others) > 0 {
		says = append(says, fmt.Sprintf("Its buffer of %s is held for steps %s, and also holds %s.",
			bytesize.Format(b.Bytes), digest.Steps(b.Lifetime), text.List(others, listed)))
	}
	if whole := e.Buffers[t.Buffer]; !slices.Equal(whole.Runs(), b.Runs()) {
		says = append(says, fmt.Sprintf("It is held whole only while a tensor fills it (%s); at other steps, what no live tensor covers is free.", digest.Steps(whole.Lifetime)))
	}
	return says
}

func (e explainer) ownSharing(t *plan.Tensor) string {
	how := map[plan.Sharing]string{
		plan.View: "It is a view of ", plan.InPlace: "It is written over ", plan.Part: "It is written straight into ",
		plan.HandOver: "It passes between graphs in the bytes of ", "": "It shares the bytes of ",
	}
	switch {
	case t.Shares != "":
		return strings.TrimSuffix(how[t.Sharing]+quoted(t.Shares)+": "+t.ShareReason, ": ") + "."
	case t.ShareReason != "":
		return "It has bytes of its own: " + t.ShareReason + "."
	case t.Producer == plan.None || !t.Placed():
		return "It takes no other tensor's bytes."
	case e.Options.Share != plan.ShareAll:
		return "It has bytes of its own, under --share " + string(e.Options.Share) + "."
	}
	return "It has bytes of its own: here " + e.Steps[t.Producer].Op + " neither views nor overwrites an input."
}
