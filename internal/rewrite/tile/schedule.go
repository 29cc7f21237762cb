package tile

import (
	"math"
	"slices"

	"memplan/internal/ops"
)

// Way is how a region is cut.
type Way struct {
	Tiles int64
	Halos Halos
	Early bool // the region's Inputs are sliced before the first tile, so that they can die piece by piece

	InputBands, ResultBands int64 // how many bands to pass through, where slices are not runs of bytes; 0 for none

	Looped    bool // a Scan runs the tiles, whose number must be one of LoopCounts; the other fields do not apply
	Backwards bool // the last tile comes first, which only tiles that recompute their halos can do
}

// Halos says how a tile comes by the positions that the one before it needed too.
type Halos uint8

// The ways to come by a halo.
const (
	Recomputed Halos = iota // so that no tile depends on another
	Kept
	KeptNarrow // kept before the layer that widens it, such as the first of an inverted residual, which runs again
)

// scheduler turns a cut into tasks.
type scheduler struct {
	*Region
	*tasks
	Way
}

func (r *Region) schedule(way Way) *tasks {
	s := scheduler{r, r.chain.newTasks(r.from, r.to), way}
	for _, m := range r.members {
		// What lies inside an integer kernel is made for exactly the slice that its one reader asks for.
		out := &r.chain.values[m.outputs[0].value]
		m.made, m.cheap = 0, out.cheap || out.inKernel && len(m.outputs) == 1 || way.Halos == KeptNarrow && m.widensHalo
	}
	for _, stream := range r.streams {
		stream.pieces, stream.parts, stream.latest = stream.pieces[:0], stream.parts[:0], noPiece
		stream.bands, stream.banded, stream.split = nil, nil, 0
	}
	for _, at := range r.before {
		s.runWhole(at)
	}
	for tile := range way.Tiles {
		if way.Looped && tile > 0 {
			break
		}
		switch {
		case way.Halos != Recomputed:
			s.pull(tile)
		case way.Backwards:
			s.recompute(way.Tiles - 1 - tile)
		default:
			s.recompute(tile)
		}
		for _, stream := range r.kept {
			if way.Halos != Recomputed {
				stream.parts = append(stream.parts, stream.pieces[len(stream.parts):]...)
			}
			s.splitParts(stream)
		}
	}
	for _, stream := range r.kept {
		s.joinResult(stream)
	}
	for _, at := range r.after {
		s.runWhole(at)
	}
	if way.Early {
		s.hoistEarly(len(r.before))
	}
	return s.tasks
}

// portion returns the positions of a member's results that a tile is to deliver.
func (s *scheduler) portion(m *member, tile int64) ops.Span {
	end := func(tiles int64) int64 {
		at := m.Size * tiles / s.Tiles
		if s.Halos != Recomputed && tiles < s.Tiles {
			at = min(s.extent(m, tiles), m.Size)
		}
		if at > 0 {
			return m.Widen(ops.Span{Lo: at - 1, Hi: at}).Hi
		}
		return 0
	}
	return ops.Span{Lo: end(tile), Hi: end(tile + 1)}
}

// extent returns how many of a member's positions go with some tiles that keep their halos.
func (s *scheduler) extent(m *member, tiles int64) int64 {
	rows, of := (s.shortest+s.Tiles-1)/s.Tiles, max(s.shortest, s.Tiles)
	return int64(math.Ceil(float64(m.Size) * float64(rows*tiles) / float64(of)))
}

// recompute schedules a tile that uses nothing of any other. Each member runs once, on all that its readers need.
func (s *scheduler) recompute(tile int64) {
	for _, stream := range s.streams {
		if stream.wanted = (ops.Span{}); stream.maker != nil {
			stream.pieces, stream.latest = stream.pieces[:0], noPiece
		}
	}
	for _, stream := range s.kept {
		stream.wanted = s.portion(stream.maker, tile)
	}
	for _, m := range slices.Backward(s.members) {
		out := m.wanted()
		for _, in := range m.inputs {
			if out.Len() > 0 && in.maker != nil {
				in.wanted = hull(in.wanted, in.Reads(out))
			}
		}
	}
	for _, m := range s.members {
		if out := m.wanted(); out.Len() > 0 && !m.cheap {
			s.run(m, out)
			for _, stream := range m.outputs {
				if part := s.portion(m, tile); stream.kept && part.Len() > 0 {
					stream.parts = append(stream.parts, s.gather(stream, m.Axis, part))
				}
			}
		}
	}
}

func (m *member) wanted() (out ops.Span) {
	for _, stream := range m.outputs {
		out = hull(out, stream.wanted)
	}
	if out.Len() == 0 {
		return out
	}
	return m.Widen(out)
}

func hull(a, b ops.Span) ops.Span {
	switch {
	case a.Len() == 0:
		return b
	case b.Len() == 0:
		return a
	}
	return ops.Span{Lo: min(a.Lo, b.Lo), Hi: max(a.Hi, b.Hi)}
}

// pull schedules a tile that goes on where the last one stopped, as a line buffer does.
func (s *scheduler) pull(tile int64) {
	for _, stream := range s.kept {
		s.advance(stream.maker, s.portion(stream.maker, tile).Hi)
	}
}

// advance computes a member's results up to a position, and first what those need. It goes in steps of one tile's
// length, so that the first tile, which needs a halo from every layer, takes no more memory than the others.
func (s *scheduler) advance(m *member, end int64) {
	length := s.extent(m, 1)
	for m.made < end {
		start := min(max(m.made, m.firstNeeded()), end-1)
		steps := max((end-start-length/4+length-1)/length, 1) // a little more than a tile's length is not worth two steps
		out := m.Widen(ops.Span{Lo: start, Hi: start + (end-start+steps-1)/steps})
		m.made = out.Lo
		s.supply(m, out)
		s.run(m, out)
	}
}

// supply computes what a member reads for a slice of its results.
func (s *scheduler) supply(m *member, out ops.Span) {
	for _, in := range m.inputs {
		if in.maker == nil {
			continue
		}
		if need := in.Reads(out); need.Len() > 0 && in.maker.cheap {
			s.supply(in.maker, need)
		} else if need.Len() > 0 {
			s.advance(in.maker, need.Hi)
		}
	}
}

func (m *member) firstNeeded() int64 {
	first := m.Size
	for _, stream := range m.outputs {
		first = min(first, stream.firstNeeded())
	}
	return first
}

// firstNeeded returns the lowest position that anything will still read.
func (s *stream) firstNeeded() int64 {
	if s.kept {
		return 0
	}
	first := s.maker.Size
	for _, r := range s.readers {
		next := r.made
		if r.cheap {
			next = r.firstNeeded()
		}
		if next < r.Size {
			first = min(first, r.window.Reads(ops.Span{Lo: next, Hi: next + 1}).Lo)
		}
	}
	return first
}

// run schedules a member for a slice of its results, whose inputs exist.
func (s *scheduler) run(m *member, out ops.Span) {
	reads := make([]pieceID, 0, 8)
	for _, in := range m.inputs {
		if in.Whole() {
			reads = append(reads, s.whole(in.value))
			continue
		}
		piece := s.gather(in.stream, in.Axis, in.Reads(out))
		if amounts := m.Padding(out); amounts != nil && in.index == 0 {
			piece = s.pad(piece, amounts)
		}
		reads = append(reads, piece)
	}
	if m.made = out.Hi; s.Halos != Recomputed && !m.cheap {
		s.trimInputs(m)
	}
	first := s.runTile(m, out, reads)
	for i, stream := range m.outputs {
		piece := s.take(first+pieceID(i), m.Axis, out)
		if m.cheap {
			stream.pieces = stream.pieces[:0]
		}
		stream.pieces = append(stream.pieces, piece)
	}
}

// gather returns a slice of a stream as one piece, or noPiece if it is empty.
func (s *scheduler) gather(from *stream, axis int, span ops.Span) pieceID {
	switch {
	case span.Len() == 0:
		return noPiece
	case from.latest != noPiece && s.pieces[from.latest].axis == axis && s.pieces[from.latest].span == span:
	case from.maker == nil:
		from.latest = s.sliceInput(from, extent{axis, span})
	default:
		if from.maker.cheap {
			s.run(from.maker, span)
		}
		parts := make([]pieceID, 0, 8)
		for _, id := range from.pieces {
			if held := s.pieces[id].span; held.Lo < span.Hi && span.Lo < held.Hi {
				parts = append(parts, s.take(id, axis, ops.Span{Lo: max(held.Lo, span.Lo), Hi: min(held.Hi, span.Hi)}))
			}
		}
		from.latest = s.join(parts)
	}
	return from.latest
}

// trimInputs forgets the pieces that nothing will read again, and cuts down the one of which only a halo is left.
func (s *scheduler) trimInputs(m *member) {
	for _, in := range m.inputs {
		switch {
		case in.maker == nil || in.kept:
		case in.maker.cheap:
			s.trimInputs(in.maker)
		default:
			first := in.firstNeeded()
			in.pieces = slices.DeleteFunc(in.pieces, func(id pieceID) bool { return s.pieces[id].span.Hi <= first })
			if len(in.pieces) > 0 {
				held := s.pieces[in.pieces[0]].span
				in.pieces[0] = s.take(in.pieces[0], in.Axis, ops.Span{Lo: max(held.Lo, first), Hi: held.Hi})
			}
		}
	}
}
