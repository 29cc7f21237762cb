package tile

import (
	"cmp"
	"slices"

	"memplan/internal/base/tally"
	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/plan"
)

type pieceID int32

const noPiece pieceID = -1

const noAxis = -1

// extent is some positions on one axis.
type extent struct {
	axis int
	span ops.Span
}

// piece is a slice of a value, or the whole of it.
type piece struct {
	value  ir.ValueID
	extent        // on noAxis for the whole
	across extent // of a slice of a slice, the first; else empty
	bytes  int64  // in the arena

	root       pieceID // whose bytes it is
	born, last int     // the tasks that write it, or -1, and that last need it
}

type taskKind uint8

const (
	wholeTask taskKind = iota // a step as it is
	tileTask                  // a member, for a slice of its results
	takeTask                  // a slice of a piece
	joinTask                  // pieces, end to end
	padTask
)

// task is one node of the model that a cut makes.
type task struct {
	kind    taskKind
	view    bool // it takes no bytes of its own, and holds those that it reads
	inPlace bool
	unused  bool
	turn    int32 // if not 0, it runs before the first tile, after those of a lower turn

	step    int
	member  *member
	out     ops.Span
	amounts []int64

	reads          []pieceID
	first, written pieceID // it writes the pieces from first on, so many of them
}

// firstTurn is that of the early slices of whole tensors.
const firstTurn = 1

// tasks is the nodes that stand for some steps, in their order.
type tasks struct {
	*Chain
	from, to         int
	list             []task
	pieces           []piece
	wholes           map[ir.ValueID]pieceID
	operands         []pieceID     // storage for the reads
	changes, tallied tally.Changes // and for the estimate
}

func (c *Chain) newTasks(from, to int) *tasks {
	t := &c.tasks
	if t.wholes == nil {
		t.wholes = map[ir.ValueID]pieceID{}
	}
	clear(t.wholes)
	t.Chain, t.from, t.to, t.list, t.pieces, t.operands = c, from, to, t.list[:0], t.pieces[:0], t.operands[:0]
	return t
}

func (t *tasks) fused(v ir.ValueID) bool {
	return t.Options.Fuse == plan.FuseQDQ && t.values[v].inKernel
}

func (t *tasks) addPiece(v ir.ValueID, axis int, span ops.Span, bytes int64) pieceID {
	id := pieceID(len(t.pieces))
	t.pieces = append(t.pieces, piece{value: v, extent: extent{axis, span}, bytes: bytes, root: id})
	return id
}

func (t *tasks) addSlice(v ir.ValueID, axis int, span ops.Span) pieceID {
	size, _ := t.graph.Sizes.Infos[v].Dims[axis].Const()
	return t.addPiece(v, axis, span, t.values[v].bytes/size*span.Len())
}

// whole returns the piece that is all of a value.
func (t *tasks) whole(v ir.ValueID) pieceID {
	id, known := t.wholes[v]
	if known {
		return id
	}
	value := &t.values[v]
	id = t.addPiece(v, noAxis, ops.Span{}, value.bytes)
	if t.wholes[v] = id; value.outside {
		t.pieces[id].bytes = 0
	}
	if value.maker < t.from && value.root != v {
		root := t.whole(value.root)
		t.pieces[id].root = root
	}
	return id
}

// add appends a task that writes the pieces from first on.
func (t *tasks) add(next task, reads []pieceID, first pieceID) pieceID {
	start := len(t.operands)
	t.operands = append(t.operands, reads...)
	next.reads, next.first, next.written = t.operands[start:len(t.operands):len(t.operands)], first, pieceID(len(t.pieces))-first
	t.list = append(t.list, next)
	return first
}

// stepTask is a task for a step, whole or in part.
func (t *tasks) stepTask(kind taskKind, at int) task {
	s := &t.steps[at]
	fused := s.node.Output(0) != ir.NoValue && t.fused(s.node.Outputs[0])
	return task{kind: kind, step: at, view: s.view || fused, inPlace: s.inPlace}
}

func (t *tasks) runWhole(at int) {
	var reads []pieceID
	n := t.steps[at].node
	for v := range n.Dependencies {
		if t.values[v].varies {
			reads = append(reads, t.whole(v))
		}
	}
	first := pieceID(len(t.pieces))
	for v := range ir.Given(n.Outputs) {
		t.whole(v)
	}
	t.add(t.stepTask(wholeTask, at), reads, first)
}

func (t *tasks) runTile(m *member, out ops.Span, reads []pieceID) pieceID {
	next, first := t.stepTask(tileTask, m.at), pieceID(len(t.pieces))
	for _, stream := range m.outputs {
		t.addSlice(stream.value, m.Axis, m.Makes(out))
	}
	next.member, next.out = m, out
	return t.add(next, reads, first)
}

func (t *tasks) take(from pieceID, axis int, span ops.Span) pieceID {
	if t.pieces[from].span == span {
		return from
	}
	return t.add(task{kind: takeTask}, []pieceID{from}, t.addSlice(t.pieces[from].value, axis, span))
}

func (t *tasks) takeOfWhole(v ir.ValueID, slice extent, early bool) pieceID {
	id := t.take(t.whole(v), slice.axis, slice.span)
	if last := &t.list[len(t.list)-1]; early {
		last.turn = firstTurn
	} else {
		last.view = t.contiguous(v, slice.axis)
	}
	return id
}

// cross takes a slice of a slice, on another axis.
func (t *tasks) cross(from pieceID, slice extent) pieceID {
	p := t.pieces[from]
	size, _ := t.graph.Sizes.Infos[p.value].Dims[slice.axis].Const()
	id := t.addPiece(p.value, slice.axis, slice.span, p.bytes/size*slice.span.Len())
	t.pieces[id].across = p.extent
	return t.add(task{kind: takeTask}, []pieceID{from}, id)
}

// joinAcross joins slices that cross took from all the slices of a value.
func (t *tasks) joinAcross(parts []pieceID) pieceID {
	p := t.pieces[parts[0]]
	return t.add(task{kind: joinTask}, parts, t.addSlice(p.value, p.axis, p.span))
}

// joinAxis returns the axis along which a join lays its parts.
func (t *tasks) joinAxis(join *task) int {
	if p := &t.pieces[join.reads[0]]; p.across.span.Len() > 0 {
		return p.across.axis
	}
	return t.pieces[join.reads[0]].axis
}

// join returns one piece for several that lie end to end.
func (t *tasks) join(parts []pieceID) pieceID {
	if parts = t.fewEnough(parts); len(parts) == 1 {
		return parts[0]
	}
	first, last := t.pieces[parts[0]], t.pieces[parts[len(parts)-1]]
	return t.add(task{kind: joinTask}, parts, t.addSlice(first.value, first.axis, ops.Span{Lo: first.span.Lo, Hi: last.span.Hi}))
}

func (t *tasks) joinWhole(parts []pieceID, v ir.ValueID) {
	parts = t.fewEnough(parts)
	t.add(task{kind: joinTask}, parts, t.whole(v))
}

// fewEnough joins groups of parts until one node can take them all.
func (t *tasks) fewEnough(parts []pieceID) []pieceID {
	for most := t.format.mostParts(); len(parts) > most; {
		group := min(most, len(parts)-most+1)
		var fewer []pieceID
		for len(parts) >= group && len(fewer)+len(parts) > most {
			fewer, parts = append(fewer, t.join(slices.Clone(parts[:group]))), parts[group:]
		}
		parts = append(fewer, parts...)
	}
	return parts
}

func (t *tasks) pad(from pieceID, amounts []int64) pieceID {
	p := t.pieces[from]
	for axis, size := range t.dims(from) {
		p.bytes = p.bytes / size * (size + amounts[2*axis] + amounts[2*axis+1])
	}
	return t.add(task{kind: padTask, amounts: amounts}, []pieceID{from}, t.addPiece(p.value, p.axis, p.span, p.bytes))
}

func (t *tasks) dims(id pieceID) []int64 {
	p := &t.pieces[id]
	dims := t.graph.Sizes.Infos[p.value].Extent()
	if p.axis != noAxis && dims != nil {
		dims[p.axis] = p.span.Len()
	}
	if p.across.span.Len() > 0 {
		dims[p.across.axis] = p.across.span.Len()
	}
	return dims
}

// hoistEarly moves the tasks that have a turn up to a place in the list.
func (t *tasks) hoistEarly(from int) {
	var late []task
	to := from
	for _, next := range t.list[from:] {
		if next.turn != 0 {
			t.list[to], to = next, to+1
		} else {
			late = append(late, next)
		}
	}
	copy(t.list[to:], late)
	slices.SortStableFunc(t.list[from:to], func(a, b task) int { return cmp.Compare(a.turn, b.turn) })
}
