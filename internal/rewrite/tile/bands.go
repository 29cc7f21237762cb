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

// Block is a tensor whose slices on some axis are not runs of its bytes.
type Block struct {
	Bytes  int64
	axis   int   // the outermost
	layers int64 // its positions on that axis, or 0 if it cannot go through bands
}

func (c *Chain) blockOf(v ir.ValueID, sliced int) Block {
	dims := c.graph.Sizes.Infos[v].Dims
	b := Block{Bytes: c.values[v].bytes, axis: slices.IndexFunc(dims[:sliced], func(d sym.Expr) bool { return !d.Is(1) })}
	if b.axis >= 0 && c.format.mostParts() == math.MaxInt && c.contiguous(v, b.axis) {
		b.layers, _ = dims[b.axis].Const()
	}
	return b
}

// Bands returns how many it takes to copy the block with some bytes to spare, and whether any number will do.
func (b Block) Bands(spare int64) (count int64, ok bool) {
	const most = 16
	if b.Bytes <= spare {
		return 0, true
	}
	for count = 2; count <= most && b.layers > 0; count *= 2 {
		if b.Bytes/b.layers*((b.layers+count-1)/count) <= spare {
			return count, true
		}
	}
	return 0, false
}

// bandsOf divides a value that is sliced on an axis into at most so many bands.
func (c *Chain) bandsOf(v ir.ValueID, sliced int, most int64) (bands []extent) {
	if most < 2 {
		return nil
	}
	b := c.blockOf(v, sliced)
	for count, i := min(most, b.layers), int64(0); i < count; i++ {
		bands = append(bands, extent{b.axis, ops.Span{Lo: b.layers * i / count, Hi: b.layers * (i + 1) / count}})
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
