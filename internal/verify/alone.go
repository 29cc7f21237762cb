package verify

import (
	"cmp"
	"slices"

	"memplan/internal/plan"
)

// Alone judges a plan without its model, as far as that can be done: each tensor lies inside its arena and is alive
// whenever the plan says that it is read, and two that are alive together overlap only if the plan has them share.
func Alone(p *plan.Plan) (Checked, error) {
	c := &checker{plan: p}
	return c.run(c.checkArenas, c.checkPlaces, c.layOut, c.checkApart)
}

func (c *checker) checkPlaces() {
	for i := range c.plan.Tensors {
		id := tensorID(i)
		c.checkPlace(id)
		for _, step := range c.tensor(id).Readers {
			if c.placed(id) {
				c.checkLifetime(id, exactly(int32(step)))
			}
		}
	}
}

// stay is an unbroken part of a tensor's lifetime.
type stay struct {
	tensor tensorID
	window
}

func (c *checker) checkApart() {
	var stays []stay
	cellCount := int32(0)
	for i := range c.plan.Tensors {
		if t := &c.plan.Tensors[i]; t.Placed() {
			for _, run := range t.Runs() {
				stays = append(stays, stay{tensorID(i), window{int32(run[0]), int32(run[1])}})
			}
			cellCount = max(cellCount, c.slots[i].hi)
		}
	}
	slices.SortStableFunc(stays, func(a, b stay) int { return cmp.Compare(a.first, b.first) })
	holders := slices.Repeat([]stay{{unlisted, window{noStep, noStep}}}, int(cellCount)) // by cell: the stay that ends last
	for _, s := range stays {
		for cell := c.slots[s.tensor].lo; cell < c.slots[s.tensor].hi && c.fault == nil; cell++ {
			holder := &holders[cell]
			if holder.last >= s.first && !c.mayShare(s.tensor, holder.tensor) {
				c.refuseAt(s.first, "%s and %s are both alive, and overlap", c.tensorName(holder.tensor), c.tensorName(s.tensor))
			}
			if s.last > holder.last {
				*holder = s
			}
		}
	}
}

func (c *checker) mayShare(a, b tensorID) bool {
	x, y := c.tensor(a), c.tensor(b)
	return x.Buffer == y.Buffer && (x.Shares != "" || y.Shares != "") || c.velaReplaces(x, y) || c.velaReplaces(y, x) ||
		c.outlivesUnread(x, y) || c.outlivesUnread(y, x)
}

// outlivesUnread reports a result of the first step, and an input that nothing reads. A runtime that frees such an
// input before that step may give its bytes away, though a plan has no earlier step to end its life at.
func (c *checker) outlivesUnread(out, in *plan.Tensor) bool {
	return out.Producer == 0 && in.Kind == plan.Input && in.Last == 0 && len(in.Readers) == 0 && len(c.plan.Steps) > 1 &&
		len(c.plan.Steps[0].Inputs) > 0
}

// velaReplaces reports an output of an ir.Precompiled operator, and an input that dies there. Without the model, only
// Vela's operator can be told from any other custom one.
func (c *checker) velaReplaces(out, in *plan.Tensor) bool {
	step := out.First
	if step < 0 || step >= len(c.plan.Steps) || out.Producer != step || in.Producer == step || in.Last != step {
		return false
	}
	return c.plan.Steps[step].Op == "CUSTOM" && c.plan.Steps[step].Name == "ethos-u"
}
