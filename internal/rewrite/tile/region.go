package tile

import (
	"cmp"
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/ops"
)

// Region is the steps between two borders. Its members are computed in slices. Any other step runs whole: before
// the tiles, as the keys of an attention do, or after the join if it needs a member's result.
type Region struct {
	chain         *Chain
	from, to      int
	before, after []int
	members       []*member
	streams       []*stream
	kept          []*stream // the members' results that are needed whole
	shortest      int64     // the least Size of a member

	Bounds
	// Choices is the ways to come by halos that differ. It has only the first if no tiles need the same results.
	Choices []Halos
}

// Bounds is what can be said of a region before any cut of it is weighed.
type Bounds struct {
	In, Out int64 // the bytes that cross its borders
	Inputs  int64 // of the whole tensors that die in it and are read in slices alone
	Copied  Block // the largest of those whose slices are not runs of its bytes
	Joined  Block // and the largest such result
	Single  bool  // it has one member, which gains only if its result takes the bytes that its input gives up
}

// member is a step that is computed in slices.
type member struct {
	*ops.Slicing
	at         int
	inputs     []input // those that vary, the deepest first
	depth      int     // the members on the longest path to it
	outputs    []*stream
	widensHalo bool // it lies between a halo and a narrower tensor that can be kept in its place

	// While a cut is scheduled:
	cheap bool  // it runs afresh for each slice that is read
	made  int64 // the positions below this are done
}

type input struct {
	ops.Window
	*stream
	index int
}

// stream is a tensor that members read or write, with the pieces that exist of it.
type stream struct {
	value   ir.ValueID
	maker   *member // nil if it is whole
	readers []reader
	kept    bool
	early   bool // it is among the region's Inputs

	pieces []pieceID // in the order of their positions
	parts  []pieceID // of a kept one: what it is joined from
	latest pieceID   // the last slice that was asked for
	wanted ops.Span

	bands  []pieceID   // of an early one
	banded [][]pieceID // of a kept one, by band: the slices of its parts
	split  int         // how many of the parts those come from
}

type reader struct {
	*member
	window ops.Window
}

// Region returns the region between two borders whose last result is cut on an axis, or nil if there is none.
func (c *Chain) Region(from, to, axis int) *Region {
	if c.slicing(to-1, axis) == nil {
		return nil
	}
	a := assignment{Chain: c, from: from, seeds: slices.Repeat([]int{undecided}, to-from)}
	a.seeds[to-1-from] = axis
	if a.backwards(); a.adopt() {
		a.backwards()
	}
	a.settle()
	r := &Region{chain: c, from: from, to: to}
	if !r.connect(a.roles) {
		return nil
	}
	if r.bound(); r.Single && (r.Inputs == 0 || !c.Options.Parts) {
		return nil
	}
	r.findHalos()
	return r
}

// connect makes the members and their streams. It fails if a slice or a join would fall inside an integer kernel,
// or if a step that touches state would have to move.
func (r *Region) connect(roles []int) bool {
	c, streams := r.chain, map[ir.ValueID]*stream{}
	streamOf := func(v ir.ValueID) *stream {
		if streams[v] == nil {
			streams[v] = &stream{value: v, kept: c.values[v].last >= r.to}
			r.streams = append(r.streams, streams[v])
		}
		return streams[v]
	}
	for i, role := range roles {
		switch at := r.from + i; role {
		case runsBefore:
			r.before = append(r.before, at)
		case runsAfter:
			if r.after = append(r.after, at); ops.KeepsOrder(c.graph.Model, c.steps[at].node) {
				return false
			}
			for v := range c.steps[at].node.Dependencies {
				streamOf(v).kept = true
			}
		default:
			if !r.addMember(&member{Slicing: c.slicing(at, role), at: at}, streamOf) {
				return false
			}
		}
	}
	for _, s := range r.streams {
		if s.maker != nil && (s.kept || len(s.readers) == 0 && len(s.maker.outputs) == 1) {
			s.kept, r.kept = true, append(r.kept, s)
		}
	}
	return len(r.kept) > 0 && !slices.ContainsFunc(r.kept, func(s *stream) bool { return c.values[s.value].inKernel || s.maker.cheap })
}

func (r *Region) addMember(m *member, streamOf func(ir.ValueID) *stream) bool {
	values, n := r.chain.values, r.chain.steps[m.at].node
	for index, v := range n.Inputs {
		if v == ir.NoValue || !values[v].varies {
			continue
		}
		s, w := streamOf(v), m.Inputs[index]
		if s.maker == nil && !w.Whole() && values[v].inKernel {
			return false
		}
		m.inputs, s.readers = append(m.inputs, input{w, s, index}), append(s.readers, reader{m, w})
	}
	// The longest path from a fork runs furthest ahead. Computed first, it leaves nothing for the others to top up.
	slices.SortStableFunc(m.inputs, func(a, b input) int { return cmp.Compare(b.depth(), a.depth()) })
	if len(m.inputs) > 0 {
		m.depth = m.inputs[0].depth() + 1
	}
	for v := range ir.Given(n.Outputs) {
		streamOf(v).maker, m.cheap = m, values[v].cheap
		m.outputs = append(m.outputs, streamOf(v))
	}
	r.members, r.shortest = append(r.members, m), min(cmp.Or(r.shortest, m.Size), m.Size)
	return true
}

func (s *stream) depth() int {
	if s.maker == nil {
		return 0
	}
	return s.maker.depth
}

// bound works out Bounds.
func (r *Region) bound() {
	c := r.chain
	r.In, r.Out, r.Single = c.Crossing[r.from], c.Crossing[r.to], len(r.members) == 1
	for _, s := range r.streams {
		v := &c.values[s.value]
		switch {
		case v.outside:
		case s.maker == nil && !s.kept && c.values[v.root].held < r.to:
			if s.early = !slices.ContainsFunc(s.readers, func(r reader) bool { return r.window.Whole() }); s.early {
				r.Inputs += v.bytes
				for _, reader := range s.readers {
					if v.bytes > r.Copied.Bytes && !c.contiguous(s.value, reader.window.Axis) {
						r.Copied = c.blockOf(s.value, reader.window.Axis)
					}
				}
			}
		case s.maker != nil && s.kept && v.bytes > r.Joined.Bytes && !c.contiguous(s.value, s.maker.Axis):
			r.Joined = c.blockOf(s.value, s.maker.Axis)
		}
	}
}

// findHalos works out Choices. From each halo it goes back, through members that work position by position, to the narrowest tensor.
func (r *Region) findHalos() {
	most := Recomputed
	bytes := func(s *stream) int64 { return r.chain.values[s.value].bytes }
	for _, halo := range r.streams {
		if halo.maker == nil || !slices.ContainsFunc(halo.readers, func(r reader) bool { return r.window.Overlaps() }) {
			continue
		}
		most = max(most, Kept)
		var between []*member
		narrowest := bytes(halo)
		for s := halo; s.maker != nil && s.byPosition(); s = s.maker.inputs[0].stream {
			between = append(between, s.maker)
			if source := s.maker.inputs[0].stream; 2*bytes(source) <= narrowest && !r.chain.values[source.value].inKernel {
				for _, m := range between {
					if m.widensHalo = true; r.chain.steps[m.at].multiplies > 0 {
						most = KeptNarrow
					}
				}
				narrowest = bytes(source)
			}
		}
	}
	r.Choices = []Halos{Recomputed, Kept, KeptNarrow}[:most+1]
}

// byPosition reports whether a stream has one reader, and each position of it is made from the same of one other stream.
func (s *stream) byPosition() bool {
	m := s.maker
	return !s.kept && len(s.readers) == 1 && len(m.inputs) == 1 && len(m.outputs) == 1 &&
		m.inputs[0].Window == ops.Window{Axis: m.inputs[0].Axis, Size: m.Size, Stride: 1, Spread: 1, Reach: 1}
}

// contiguous reports whether the slices of a value on an axis can be views of it.
func (c *Chain) contiguous(v ir.ValueID, axis int) bool {
	dims := c.graph.Sizes.Infos[v].Dims
	size, fixed := dims[axis].Const()
	return c.Options.Parts && fixed && size > 0 && c.values[v].bytes/size%c.format.partAlignment() == 0 &&
		!slices.ContainsFunc(dims[:axis], func(d sym.Expr) bool { return !d.Is(1) })
}

// Count is a number of tiles that is worth weighing.
type Count struct {
	Tiles   int64
	Portion float64 // of the axis, in the longest tile
}

const mostTiles = 512

// Counts lists them from 2 up, each about a seventh above the last. Where halos are kept, a tile is whole positions of
// the shortest member, or one of those halved, since tiles that are out of step from layer to layer cost many nodes.
func (r *Region) Counts(halos Halos) (counts []Count) {
	keep := halos != Recomputed
	var longest int64
	for _, m := range r.members {
		if keep || slices.ContainsFunc(m.outputs, func(s *stream) bool { return s.kept }) {
			longest = max(longest, m.Size)
		}
	}
	length := longest
	if keep {
		length = r.shortest
	}
	for least := int64(2); ; {
		rows := (length + least - 1) / least
		tiles := (length + rows - 1) / rows
		if tiles > mostTiles {
			return counts
		}
		counts = append(counts, Count{tiles, float64(rows) / float64(length)})
		if rows == 1 {
			break
		}
		least = min(max(tiles+tiles/7, (length+rows-2)/(rows-1)), length)
	}
	for tiles := 2 * length; tiles <= min(longest, mostTiles); tiles *= 2 {
		counts = append(counts, Count{tiles, 1 / float64(tiles)})
	}
	return counts
}
