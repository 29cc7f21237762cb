package verify

import (
	"cmp"
	"slices"
	"sort"

	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/shape"
)

// tensors is the plan's tensors, matched to the model's values.
type tensors struct {
	tensorOf []tensorID           // by ValueID
	scratch  map[int32][]tensorID // by step
	copies   copies
}

func (c *checker) checkArenas() {
	c.arenas = make(map[string]int32, len(c.plan.Arenas))
	left := c.plan.Summary.ArenaBytes
	for i, a := range c.plan.Arenas {
		if _, twice := c.arenas[a.Name]; twice || a.Bytes < 0 || a.Alignment < 1 || a.ReservedBytes < 0 {
			c.refuse("the arena %q needs a name of its own, a size and an alignment", a.Name)
		}
		c.arenas[a.Name], left = int32(i), max(left, -1)-a.Bytes
	}
	if left != 0 {
		c.refuse("summary.arena_bytes is %d, which is not the sum of the arenas", c.plan.Summary.ArenaBytes)
	}
}

type valueKey struct {
	graph ir.GraphID
	name  string
}

func (c *checker) matchTensors() {
	values := make(map[valueKey]ir.ValueID, len(c.model.Values))
	c.tensorOf = make([]tensorID, len(c.model.Values))
	for v := range c.model.Values {
		values[valueKey{c.model.Values[v].Graph, c.model.Values[v].Name}], c.tensorOf[v] = ir.ValueID(v), unlisted
	}
	c.scratch = map[int32][]tensorID{}
	for i := 0; i < len(c.plan.Tensors) && c.fault == nil; i++ {
		id, t := tensorID(i), &c.plan.Tensors[i]
		c.checkPlace(id)
		if t.Kind == plan.Scratch {
			c.addScratch(id)
			continue
		}
		name := t.Name
		if t.Kind == plan.Copy {
			name = t.Source
		}
		g, graphExists := c.graphs[t.Graph]
		v, exists := values[valueKey{g, name}]
		switch {
		case !graphExists || !exists:
			c.refuse("the model has no tensor %s; is the plan for another model?", nameIn(t.Graph, name))
			return
		case t.Kind == plan.Copy:
			c.addCopy(id, v)
		case c.tensorOf[v] != unlisted:
			c.refuse("%s is listed twice", c.tensorName(id))
		default:
			c.tensorOf[v] = id
		}
		c.checkSize(id, v)
	}
	slices.SortStableFunc(c.copies.made, func(a, b copied) int { return cmp.Compare(a.step, b.step) })
}

func (c *checker) addScratch(id tensorID) {
	step := c.tensor(id).First
	if step < 0 || step >= len(c.plan.Steps) {
		c.refuse("the scratch %s belongs to step %d, which the plan does not have", c.tensorName(id), step)
	} else if !c.placed(id) && c.tensor(id).Bytes > 0 {
		c.refuseAt(int32(step), "its scratch %s has no place in an arena", c.tensorName(id))
	}
	c.scratch[int32(step)] = append(c.scratch[int32(step)], id)
}

func (c *checker) checkPlace(id tensorID) {
	t := c.tensor(id)
	if !t.Placed() {
		return
	}
	index, ok := c.arenas[t.Arena]
	if !ok {
		c.refuseTensor(id, "lies in the arena %q, which is not listed", t.Arena)
		return
	}
	arena := &c.plan.Arenas[index]
	switch room := arena.Bytes - arena.ReservedBytes; {
	case t.Offset < 0 || t.Bytes < 0 || t.Offset > room || t.Bytes > room-t.Offset:
		c.refuseTensor(id, "has %d bytes at offset %d, outside the %d that the arena %q offers", t.Bytes, t.Offset, room, t.Arena)
	case t.Shares == "" && t.Offset%arena.Alignment != 0:
		c.refuseTensor(id, "is at offset %d, which is not a multiple of the alignment %d", t.Offset, arena.Alignment)
	}
}

func (c *checker) checkSize(id tensorID, v ir.ValueID) {
	switch t, size := c.tensor(id), c.sizes.Sizes[v]; {
	case !t.Placed() || t.Bytes >= size.Bytes:
	case size.Certainty == shape.Bound:
		c.refuseTensor(id, "has %d bytes, and may need %d", t.Bytes, size.Bytes)
	default:
		c.refuseTensor(id, "has %d bytes, and %s needs %d", t.Bytes, c.sizes.Infos[v], size.Bytes)
	}
}

// refuseTensor reports a fault of a tensor itself, at its first step.
func (c *checker) refuseTensor(id tensorID, format string, args ...any) {
	c.refuseAt(int32(c.tensor(id).First), "%s "+format, append([]any{c.tensorName(id)}, args...)...)
}

// needsBytes is false for a value that is empty, on the heap, or of unknown size.
func (c *checker) needsBytes(v ir.ValueID) bool { return c.sizes.Sizes[v].Bytes > 0 }

// statedAlive reports whether a tensor's stated lifetime meets a window.
func (c *checker) statedAlive(id tensorID, w window) bool {
	life := &c.tensor(id).Lifetime
	first, last := max(life.First, int(w.first)), min(life.Last, int(w.last))
	i := sort.Search(len(life.Gaps), func(i int) bool { return life.Gaps[i][1] >= last })
	return first <= last && (i == len(life.Gaps) || life.Gaps[i][0] > first)
}

func (c *checker) checkLifetime(id tensorID, at moment) {
	if t := c.tensor(id); !c.statedAlive(id, at.within) {
		c.refuseAt(at.step, "%s is needed here, outside its stated lifetime (first %d, last %d)", c.tensorName(id), t.First, t.Last)
	}
}
