package tile

import (
	"math"
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/ops"
)

// The rows of an image with its channels first are not runs of its bytes, so a join of tiles would hold it twice. Its
// channels are runs. So each tile is split into bands of channels, and each band is joined by itself, straight into the
// result. That holds only one band twice:
//
//	y[c0, 0:4]  y[c1, 0:4] = Slice(y[0:4])       y[c0] = Concat(y[c0, 0:4], y[c0, 4:8])
//	y[c0, 4:8]  y[c1, 4:8] = Slice(y[4:8])       y[c1] = Concat(y[c1, 0:4], y[c1, 4:8])      y = Concat(y[c0], y[c1])
//
// An input that is sliced early goes the same way in reverse.

// bandsOf divides the outermost axis of a value into at most so many bands. There are none where its slices on the
// given axis are runs already, where the bands would not be, or where one node cannot join any number.
func (c *Chain) bandsOf(v ir.ValueID, axis int, most int64) (bands []extent) {
	if most < 2 {
		return nil
	}
	dims := c.graph.Sizes.Infos[v].Dims
	outer := slices.IndexFunc(dims[:axis], func(d sym.Expr) bool { return !d.Is(1) })
	if outer < 0 || c.format.mostParts() < math.MaxInt || !c.contiguous(v, outer) {
		return nil
	}
	size, _ := dims[outer].Const()
	for count, i := min(most, size), int64(0); i < count; i++ {
		bands = append(bands, extent{outer, ops.Span{Lo: size * i / count, Hi: size * (i + 1) / count}})
	}
	return bands
}

// splitParts splits the parts of a result that have been made since the last call.
func (s *scheduler) splitParts(result *stream) {
	bands := s.bandsOf(result.value, result.maker.Axis, s.ResultBands)
	for result.banded = append(result.banded, make([][]pieceID, len(bands)-len(result.banded))...); result.split < len(result.parts); result.split++ {
		for i, band := range bands {
			result.banded[i] = append(result.banded[i], s.cross(result.parts[result.split], band))
		}
	}
}

// joinResult makes a result whole.
func (s *scheduler) joinResult(result *stream) {
	if len(result.banded) == 0 {
		s.joinWhole(s.inOrder(result.parts), result.value)
		return
	}
	var bands []pieceID
	for _, parts := range result.banded {
		bands = append(bands, s.joinAcross(s.inOrder(parts)))
	}
	s.joinWhole(bands, result.value)
}

func (s *scheduler) inOrder(parts []pieceID) []pieceID {
	if s.Backwards {
		slices.Reverse(parts)
	}
	return parts
}

// sliceInput returns a slice of a whole stream.
func (s *scheduler) sliceInput(from *stream, slice extent) pieceID {
	early := s.Early && from.early
	bands := s.bandsOf(from.value, slice.axis, s.InputBands)
	if !early || len(bands) == 0 {
		return s.takeOfWhole(from.value, slice, early)
	}
	parts := make([]pieceID, len(bands))
	for i, band := range bands {
		if i == len(from.bands) {
			from.bands = append(from.bands, s.takeOfWhole(from.value, band, true))
		}
		parts[i] = s.cross(from.bands[i], slice)
		s.list[len(s.list)-1].turn = firstTurn + 1 + int32(i)
	}
	return s.joinAcross(parts)
}
