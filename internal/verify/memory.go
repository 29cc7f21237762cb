package verify

import (
	"cmp"
	"slices"
)

// memory is the arenas as the replay has left them. All arenas are cut into one row of cells, at every
// offset at which some tensor starts or ends.
type memory struct {
	slots  []slot // by tensorID
	stamps stamps
	log    []change // by stamp
}

type slot struct {
	cells
	arena   int32
	written stamp // 0 until it is; its bytes are intact while none has changed later
	heldBy  stamp // the start of the loop that last noted it as read
}

// change is a write of some cells. A tensor that moves no bytes gets an empty one, for its stamp.
type change struct {
	cells
	tensor tensorID
	step   int32
}

func (c *checker) layOut() {
	cuts := make([][]int64, len(c.plan.Arenas))
	c.slots = make([]slot, len(c.plan.Tensors))
	for i := range c.plan.Tensors {
		if t := &c.plan.Tensors[i]; t.Placed() {
			arena := c.arenas[t.Arena]
			c.slots[i].arena, cuts[arena] = arena, append(cuts[arena], t.Offset, t.Offset+t.Bytes)
		}
	}
	base, total := make([]int, len(cuts)), 0
	for arena := range cuts {
		slices.Sort(cuts[arena])
		cuts[arena] = slices.Compact(cuts[arena])
		base[arena], total = total, total+len(cuts[arena])
	}
	for i := range c.plan.Tensors {
		if t, s := &c.plan.Tensors[i], &c.slots[i]; t.Placed() {
			lo, _ := slices.BinarySearch(cuts[s.arena], t.Offset)
			hi, _ := slices.BinarySearch(cuts[s.arena], t.Offset+t.Bytes)
			s.cells = cells{int32(base[s.arena] + lo), int32(base[s.arena] + hi)}
		}
	}
	c.stamps, c.log = newStamps(total), make([]change, 1, len(c.plan.Tensors)+1)
}

func (c *checker) now() stamp { return stamp(len(c.log) - 1) }

// access is what one step does to the arenas. Its tensors all have places.
type access struct {
	at            moment
	reads, writes []tensorID
	kept          []keptCells           // the parts of writes that are views, and do not change
	overwrites    map[tensorID]tensorID // by read: the write that may replace it as it goes
}

type keptCells struct {
	tensor tensorID
	cells
}

// apply plays an access. All its reads last until all its writes are done, but for those it may overwrite.
func (c *checker) apply(a *access) {
	for _, t := range a.reads {
		c.read(t, a.at)
	}
	before := c.now()
	slices.SortFunc(a.kept, func(x, y keptCells) int { return cmp.Or(cmp.Compare(x.tensor, y.tensor), cmp.Compare(x.lo, y.lo)) })
	for _, t := range a.writes {
		c.checkLifetime(t, a.at)
		c.write(t, a, before)
	}
	for _, kept := range a.kept {
		c.checkUntouched(kept.tensor, kept.cells, before, "which it also writes")
	}
	for _, t := range a.reads {
		if c.slots[t].written > before {
			continue // a body's input that it also returns has one address, so no plan can keep the two apart
		}
		needed := c.slots[t].cells
		if by, ok := a.overwrites[t]; ok {
			needed.lo = c.slots[by].hi
		}
		c.checkUntouched(t, needed, before, "which it is still reading")
	}
}

func (c *checker) read(t tensorID, at moment) {
	c.checkIntact(t, at.step)
	c.checkLifetime(t, at)
	c.noteRead(t)
}

func (c *checker) checkIntact(t tensorID, step int32) {
	s := &c.slots[t]
	if s.written == 0 {
		c.refuseAt(step, "%s is needed here, but has not been written", c.tensorName(t))
	} else if latest := c.stamps.latest(s.cells); latest > s.written && c.fault == nil {
		by := c.log[latest]
		c.refuseAt(step, "%s is needed here, but %s has written %s over it", c.tensorName(t), c.stepName(by.step), c.tensorName(by.tensor))
	}
}

func (c *checker) checkUntouched(t tensorID, r cells, since stamp, why string) {
	if latest := c.stamps.latest(r); latest > since && c.fault == nil {
		by := c.log[latest]
		c.refuseAt(by.step, "it writes %s over %s, %s", c.tensorName(by.tensor), c.tensorName(t), why)
	}
}

// write changes the cells of t that lie between those that it keeps.
func (c *checker) write(t tensorID, a *access, before stamp) {
	rest := c.slots[t].cells
	i, _ := slices.BinarySearchFunc(a.kept, t, func(k keptCells, t tensorID) int { return cmp.Compare(k.tensor, t) })
	for ; i < len(a.kept) && a.kept[i].tensor == t; i++ {
		if gap := (cells{rest.lo, a.kept[i].lo}); !gap.empty() {
			c.change(change{gap, t, a.at.step}, before)
		}
		rest.lo = max(rest.lo, a.kept[i].hi)
	}
	c.change(change{rest, t, a.at.step}, before)
	c.slots[t].written = c.now()
}

func (c *checker) change(made change, before stamp) {
	c.checkUntouched(made.tensor, made.cells, before, "which it also writes")
	c.log = append(c.log, made)
	c.stamps.change(made.cells, c.now())
}

// either plays two things of which a run does only one. Each starts from the present state, and
// afterwards a byte counts as changed if either changed it.
func (c *checker) either(one, other func()) {
	start := c.now()
	c.stamps.undoAfter(one)
	end := c.now()
	other()
	for at := start + 1; at <= end; at++ {
		c.stamps.change(c.log[at].cells, at)
	}
}
