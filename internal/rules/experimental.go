package rules

import (
	"memplan/internal/ir"
	"memplan/internal/shape"
	"memplan/internal/sym"
)

// addExperimentalRules covers the operators that ONNX dropped in version 1.5, and that old files still hold.
func (t table) addExperimentalRules() {
	t.add(onnx, "Affine ImageScaler ParametricSoftplus Scale ScaledTanh GRUUnit", keepsShape)
	t.add(onnx, "Crop", cropBorder)
	t.add(onnx, "DynamicSlice", t.asStandard("Slice", 10, 4))
	t.add(onnx, "ConstantFill GivenTensorFill", fillTensor)
}

// cropBorder takes off a border given as left, top, right and bottom, unless scale gives the height and width.
func cropBorder(c *shape.Call) {
	x, border := c.DimsOfRank(0, 4, 4), perAxisAttr(c, "border", 4, 0)
	size := sym.Ints(perAxisAttr(c, "scale", 2, 0)...)
	if len(size) == 0 {
		size = []sym.Expr{x[2].Sub(border.at(1, 0)).Sub(border.at(3, 0)), x[3].Sub(border.at(0, 0)).Sub(border.at(2, 0))}
	}
	c.Out(0, c.Type(0), x[0], x[1], size[0], size[1])
}

// fillTensor takes its shape from an attribute, or from its input's contents or shape and extra_shape.
func fillTensor(c *shape.Call) {
	dims := sym.Ints(c.Ints("shape")...)
	if c.Has(0) {
		if c.Int("input_as_shape", 0) != 0 {
			dims = c.IntsOf(0, 0, sym.Inf)
		} else {
			dims = c.Dims(0)
		}
		dims = append(dims, sym.Ints(c.Ints("extra_shape")...)...)
	}
	c.Out(0, typeInAttr(c, "dtype", ir.Float32), dims...)
}
