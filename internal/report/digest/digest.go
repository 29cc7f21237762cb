// Package digest works out what several reports say about a plan, so that they say it alike.
package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"memplan/internal/base/bytesize"
	"memplan/internal/plan"
	"memplan/internal/report/text"
)

// Holder is a buffer at one step.
type Holder struct {
	Bytes  int64        // that it holds then
	Tensor *plan.Tensor // the one that best names the buffer at that step
	Others int          // how many more tensors use the buffer, at any step
}

// AliveAt lists the buffers that are alive at a step, largest first.
func AliveAt(p *plan.Plan, step int) []Holder {
	var holders []Holder
	holderOf, held := map[int]int{}, p.Held(step)
	for i := range p.Tensors {
		t := &p.Tensors[i]
		if t.Buffer == plan.None || held[t.Buffer] == 0 && !p.Buffers[t.Buffer].AliveAt(step) {
			continue
		}
		at, seen := holderOf[t.Buffer]
		if !seen {
			holderOf[t.Buffer] = len(holders)
			holders = append(holders, Holder{Bytes: held[t.Buffer], Tensor: t})
			continue
		}
		holders[at].Others++
		if namesBetter(t, holders[at].Tensor, step) {
			holders[at].Tensor = t
		}
	}
	slices.SortStableFunc(holders, func(a, b Holder) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return holders
}

// namesBetter prefers a tensor that is alive, then the larger, then the one that was written last.
func namesBetter(t, best *plan.Tensor, step int) bool {
	if alive := t.AliveAt(step); alive != best.AliveAt(step) {
		return alive
	}
	if t.Bytes != best.Bytes {
		return t.Bytes > best.Bytes
	}
	return t.AliveAt(step) && t.First > best.First
}

// Name names a tensor, with its graph unless that is the main one.
func Name(t *plan.Tensor) string {
	if t.Graph == "" {
		return t.Name
	}
	return t.Name + " in " + t.Graph
}

// ShortName is Name for a narrow column, where a long graph would push the name itself out.
func ShortName(t *plan.Tensor) string {
	if name := Name(t); text.Width(name) <= 30 {
		return name
	}
	return t.Name
}

// Shape is a tensor's shape, by its named dimensions where they decide it.
func Shape(t *plan.Tensor) string {
	if t.Symbolic != "" {
		return t.Symbolic
	}
	if t.Shape == nil && t.Size != plan.SizeUnknown {
		return "-" // a sequence
	}
	return text.Shape(t.Shape)
}

// Size writes bytes that belong to t, marked if t's size is only a bound.
func Size(t *plan.Tensor, bytes int64) string {
	switch t.Size {
	case plan.SizeUnknown:
		return "unknown"
	case plan.SizeBound:
		return "≤ " + bytesize.Format(bytes)
	}
	return bytesize.Format(bytes)
}

// Steps writes a lifetime as "3-7".
func Steps(l plan.Lifetime) string {
	if l.First == l.Last {
		return strconv.Itoa(l.First)
	}
	return strconv.Itoa(l.First) + "-" + strconv.Itoa(l.Last)
}

// nameWidth is the most columns that a name takes within a sentence.
const nameWidth = 60

// Operator names what runs at a step: `Conv "conv1"`, `If node 3 (enter) in 2.body`.
func Operator(s *plan.Step) string {
	name := fmt.Sprintf("%s node %d", text.Clip(s.Op, nameWidth), s.Node)
	if s.Name != "" {
		name = text.Clip(s.Op, nameWidth) + ` "` + text.Clip(s.Name, nameWidth) + `"`
	}
	if s.Phase != "" {
		name += " (" + string(s.Phase) + ")"
	}
	if s.Graph != "" {
		name += " in " + text.Clip(s.Graph, nameWidth)
	}
	return name
}

// Title names the model.
func Title(p *plan.Plan) string { return cmp.Or(p.Model, "plan") }

// Sized lists the tensors whose size is known to that degree.
func Sized(p *plan.Plan, size plan.Size) []*plan.Tensor {
	var tensors []*plan.Tensor
	for i := range p.Tensors {
		if p.Tensors[i].Size == size {
			tensors = append(tensors, &p.Tensors[i])
		}
	}
	return tensors
}

// Unlisted sums up the buffers that a table leaves out.
func Unlisted(buffers int, bytes int64) string {
	return "and " + text.Plural(buffers, "more buffer") + " of " + bytesize.Format(bytes) + " in all; --top N or --all lists them"
}
