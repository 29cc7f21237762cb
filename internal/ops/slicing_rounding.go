package ops

import (
	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/shape"
)

// A float product may be summed in another order when its shape changes. That shows in the last bit, unless a quantiser
// follows and rounds it to a whole step. ONNX Runtime's MlasSgemmOperation and MlasConvOperation change their order where
// the result has one row or one column, and where it has few columns and the sums are longer than one block.
const (
	sumBlock   = 128 // MLAS_SGEMM_STRIDEK
	fewColumns = 64  // half of MLAS_SGEMM_STRIDEN
)

// Rounds reports whether n rounds floats to integers.
func Rounds(n *ir.Node) bool {
	return Quantizes(n) || n.Is("DynamicQuantizeLinear") || n.Domain == microsoft && n.Op == "DynamicQuantizeMatMul"
}

// KeepSums widens the slices of a node until each is summed as the whole is. It reports whether it can still be cut.
func (s *Slicing) KeepSums(m *ir.Model, id ir.NodeID, r *shape.Result) bool {
	c := &cutting{sized: sized{&m.Nodes[id], r, id, m}}
	conv := c.Is("Conv")
	if !conv && !c.Is("MatMul") && !c.Is("Gemm") || !c.to().DType.IsFloat() {
		return true
	}
	dims, least := c.to().Extent(), int64(1)
	elements, _ := sym.Product(c.to().Dims).Const()
	firstColumn, columns := len(dims)-1, int64(2)
	if conv {
		firstColumn = firstSpatialAxis
	}
	if elements == 0 || Multiplies(m, id, r)/elements > sumBlock {
		columns = fewColumns + 1
	}
	switch {
	case s.Axis >= firstColumn:
		each := int64(1) // the columns that go with one position
		for axis, size := range c.to().Dims[firstColumn:] {
			if fewest, _ := size.Bounds(); firstColumn+axis != s.Axis {
				each = min(each*min(max(fewest, 1), columns), columns)
			}
		}
		least = (columns + each - 1) / each
	case conv && (s.Axis == batchAxis || c.Int("group", 1) > 1):
	case s.Axis == firstColumn-1 || dims[firstColumn-1] == 1:
		least = 2
	}
	if least > 1 {
		s.grain, s.head, s.tail = least, min((s.head+least-1)/least*least, s.Size), max(s.tail, least)
	}
	return 2*least <= s.Size
}
