package verify

import (
	"slices"
	"sort"

	"memplan/internal/ir"
	"memplan/internal/plan"
)

// copies is the tensors that hold a value a second time, on another device or in a texture.
type copies struct {
	of    map[ir.ValueID][]tensorID
	made  []copied   // by step
	valid []tensorID // those written on the way to the present step
	host  string     // the device that holds the model's inputs, if the plan shows it
}

type copied struct {
	step   int32
	tensor tensorID
	value  ir.ValueID
}

func (c *checker) addCopy(id tensorID, v ir.ValueID) {
	step := c.tensor(id).First
	if step < 0 || step >= len(c.plan.Steps) {
		c.refuse("the copy %s is made at step %d, which the plan does not have", c.tensorName(id), step)
	}
	if c.copies.of == nil {
		c.copies.of = map[ir.ValueID][]tensorID{}
	}
	c.copies.of[v] = append(c.copies.of[v], id)
	c.copies.made = append(c.copies.made, copied{int32(step), id, v})
}

// copyBefore plays the copies made at a step, and at the copy steps that lead up to it.
func (c *checker) copyBefore(step int32) {
	made := c.copies.made
	if len(made) == 0 {
		return
	}
	from := step
	for from > 0 && c.plan.Steps[from-1].Phase == plan.Transfer {
		from--
	}
	i := sort.Search(len(made), func(i int) bool { return made[i].step >= from })
	for i < len(made) && made[i].step <= step {
		a := access{at: exactly(made[i].step)}
		for ; i < len(made) && made[i].step == a.at.step; i++ {
			c.addTransfer(made[i], &a)
		}
		c.apply(&a)
	}
}

func (c *checker) addTransfer(made copied, a *access) {
	if c.slots[made.tensor].written != 0 { // several phases can share one step
		return
	}
	c.checkComputed(made.value, made.step)
	if original := c.tensorOf[made.value]; c.placed(original) {
		a.reads = append(a.reads, original)
	} else if c.needsBytes(made.value) && !c.values[made.value].outside {
		c.refuseAt(made.step, "it copies %s, which is never stored", c.valueName(made.value))
	}
	if c.placed(made.tensor) {
		a.writes, c.copies.valid = append(a.writes, made.tensor), append(c.copies.valid, made.tensor)
	} else if c.needsBytes(made.value) && !c.values[made.value].callers {
		c.refuseAt(made.step, "it writes %s, which has no place in an arena", c.tensorName(made.tensor))
	}
}

// forgetCopiesAfter plays a subgraph. What follows it cannot count on the copies made inside.
func (c *checker) forgetCopiesAfter(play func()) {
	mark := len(c.copies.valid)
	play()
	for _, t := range c.copies.valid[mark:] {
		c.slots[t].written = 0
	}
	c.copies.valid = c.copies.valid[:mark]
}

func (c *checker) deviceAt(step int32) string {
	if step < 0 || int(step) >= len(c.plan.Steps) || c.plan.Steps[step].Device == "" {
		return c.copies.host
	}
	return c.plan.Steps[step].Device
}

// deviceOf returns where a tensor lies; "" if every device reaches it, as each does a weight.
func (c *checker) deviceOf(t tensorID) string {
	if !c.placed(t) {
		return ""
	}
	return c.plan.Arenas[c.slots[t].arena].Device
}

func (c *checker) reaches(step int32, t tensorID) bool {
	here, there := c.deviceAt(step), c.deviceOf(t)
	return here == "" || there == "" || here == there
}

func (c *checker) checkDevice(t tensorID, step int32) {
	if !c.reaches(step, t) {
		c.refuseAt(step, "it runs on %s, but %s lies in the memory of %s", c.deviceAt(step), c.tensorName(t), c.deviceOf(t))
	}
}

// instance chooses among a value and its copies the one that a step reads.
func (c *checker) instance(v ir.ValueID, step int32) tensorID {
	chosen := c.tensorOf[v]
	for _, t := range c.copies.of[v] {
		if _, listed := slices.BinarySearch(c.tensor(t).Readers, int(step)); listed {
			return t
		}
		if !c.reaches(step, chosen) && c.reaches(step, t) {
			chosen = t
		}
	}
	return chosen
}

// result chooses among a graph output and its copies the one that the caller gets.
func (c *checker) result(v ir.ValueID, end moment) tensorID {
	candidates := append([]tensorID{c.tensorOf[v]}, c.copies.of[v]...)
	for _, t := range candidates {
		if c.values[v].callers && !c.placed(t) {
			return t
		}
	}
	for _, t := range candidates {
		if c.placed(t) && c.reaches(end.step, t) && c.tensor(t).Texture == nil && c.statedAlive(t, end.within) {
			return t
		}
	}
	return c.instance(v, end.step)
}
