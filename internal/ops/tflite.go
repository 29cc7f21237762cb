package ops

import (
	"slices"
	"sync"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/shape"
)

// tfliteOperators holds the facts of a .tflite file's builtins. They go into files that a runtime follows unchecked, so
// each is true of TensorFlow Lite Micro's reference kernel and of CMSIS-NN's, and not just of the arithmetic.
var tfliteOperators = sync.OnceValue(func() table {
	t := table{}
	t.add(ir.TFLite, "RESHAPE SQUEEZE EXPAND_DIMS", storedShapes, views(func(s sized) []View {
		// The kernels copy a weight or a variable.
		return s.wholeViewIf(s.model.Values[s.Inputs[0]].Stored == nil && sameCount(s.from(), s.to()))
	}), slicer(sliceBuiltinReshape))
	t.add(ir.TFLite, `ABS CEIL COS ELU EXP FLOOR HARD_SWISH LEAKY_RELU LOG LOGISTIC NEG QUANTIZE RELU RELU6 ROUND RSQRT SIN
		SQRT SQUARE TANH ADD SUB MUL DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM PRELU SQUARED_DIFFERENCE`, storedShapes, overwrites(likeTypes), slicer(sliceBroadcast))
	t.add(ir.TFLite, "SOFTMAX", storedShapes, overwrites(likeTypes), slicer(sliceAllButLast))
	t.add(ir.TFLite, "ADD_N CAST DEQUANTIZE", storedShapes, slicer(sliceBroadcast))
	t.add(ir.TFLite, "LOG_SOFTMAX L2_NORMALIZATION", storedShapes, slicer(sliceAllButLast))
	t.add(ir.TFLite, "CONV_2D", storedShapes, slicer(sliceConv2D), perResult(1, 1, imageRank))
	t.add(ir.TFLite, "DEPTHWISE_CONV_2D", storedShapes, slicer(sliceConv2D), perResult(1, 1, 3))
	t.add(ir.TFLite, "TRANSPOSE_CONV", storedShapes, slicer(sliceTransposeConv), cost(transposeConvCost))
	t.add(ir.TFLite, "FULLY_CONNECTED", storedShapes, slicer(sliceFullyConnected), perResult(1, 1, 2))
	t.add(ir.TFLite, "BATCH_MATMUL", storedShapes, slicer(sliceBatchMatMul), cost(batchMatMulCost))
	t.add(ir.TFLite, "AVERAGE_POOL_2D MAX_POOL_2D", storedShapes, slicer(slicePool2D))
	t.add(ir.TFLite, "RESIZE_NEAREST_NEIGHBOR", storedShapes, sliceResize2D(0))
	t.add(ir.TFLite, "RESIZE_BILINEAR", storedShapes, sliceResize2D(1))
	t.add(ir.TFLite, "DEPTH_TO_SPACE", storedShapes, slicer(sliceDepthToSpace2D))
	t.add(ir.TFLite, "PAD PADV2", storedShapes, slicer(sliceBuiltinPad))
	t.add(ir.TFLite, "CONCATENATION", storedShapes, views(builtinParts), slicer(sliceConcat))
	t.add(ir.TFLite, "SLICE", storedShapes, views(builtinRun))
	t.add(ir.TFLite, "TRANSPOSE", storedShapes, slicer(sliceBuiltinTranspose))
	t.add(ir.TFLite, "DYNAMIC_UPDATE_SLICE", storedShapes, updatesFirst)
	t.add(ir.TFLite, `CUSTOM IF WHILE CALL_ONCE READ_VARIABLE ASSIGN_VARIABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE
		RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL STABLEHLO_COMPOSITE STABLEHLO_WHILE STABLEHLO_CASE`, storedShapes, stateful)
	return t
})

// likeTypes keeps to results that are bytes or as wide as the input, since a compiler may take other pointers to be apart.
func likeTypes(s sized) (pairs []Overwrite) {
	for i, v := range s.Inputs {
		if v != ir.NoValue && s.Output(0) != ir.NoValue && (s.to().DType.Bits() == 8 || s.to().DType.Bits() == s.Infos[v].DType.Bits()) {
			pairs = append(pairs, s.inPlace(0, i)...)
		}
	}
	return pairs
}

// KernelAlignment is that of every tensor which TensorFlow Lite Micro hands to a kernel.
const KernelAlignment = 16

// copiesPlainly reports a type that CONCATENATION and SLICE move with memcpy alone. They do so even where the bytes are
// in place, which GCC and Clang both require of it, since they copy a struct onto itself that way.
func copiesPlainly(t ir.DType) bool {
	return slices.Contains([]ir.DType{ir.Float32, ir.Int8, ir.Int16, ir.Int32, ir.Int64}, t)
}

// builtinParts places the inputs of a CONCATENATION.
func builtinParts(s sized) []View {
	var total int64
	for _, v := range s.Inputs {
		if v == ir.NoValue || s.Infos[v].DType != s.to().DType || len(s.Infos[v].Dims) != len(s.to().Dims) || !Outermost(s.Infos[v], s.Int("axis", 0)) {
			return nil
		}
		total = sym.AddCapped(total, s.Sizes[v].Bytes)
	}
	if !copiesPlainly(s.to().DType) || total != s.Sizes[s.Outputs[0]].Bytes {
		return nil
	}
	return slices.DeleteFunc(s.parts(s.Int("axis", 0)), func(v View) bool { return v.Offset%KernelAlignment != 0 })
}

// builtinRun places the result of a SLICE that is one unbroken run of its input.
func builtinRun(s sized) []View {
	c := &cutting{sized: s}
	from, to, begin, size := c.dims(s.Inputs[0]), c.dims(s.Outputs[0]), c.list(1, ""), c.list(2, "")
	if c.refused || !copiesPlainly(s.to().DType) || s.model.Values[s.Inputs[0]].Stored != nil ||
		len(to) != len(from) || len(begin) != len(from) || len(size) != len(from) {
		return nil
	}
	windows := make([]axisWindow, len(from))
	for axis := range from {
		const toTheEnd = -1
		if size[axis] == toTheEnd {
			size[axis] = from[axis] - begin[axis]
		}
		if begin[axis] < 0 || size[axis] != to[axis] || begin[axis] > from[axis]-to[axis] {
			return nil
		}
		windows[axis] = axisWindow{first: sym.Int(begin[axis]), step: sym.Int(1), length: sym.Int(to[axis])}
	}
	if first := runOffset(s.from().Dims, windows); first != nil {
		if offset := *first * (s.to().DType.Bits() / 8); offset%KernelAlignment == 0 {
			return []View{{Out: s.Outputs[0], In: s.Inputs[0], Offset: offset}}
		}
	}
	return nil
}

// storedShapes is the rule of every operator of a .tflite file.
func storedShapes(c *shape.Call) {
	for i, v := range c.Outputs {
		if v == ir.NoValue {
			continue
		}
		stored := c.Model.Values[v].Declared
		if stored == nil || !stored.Ranked {
			c.GiveUp("the size of its result depends on data, and the file stores only a placeholder")
		}
		c.Set(i, StoredInfo(stored))
	}
}

// StoredInfo describes a tensor of a .tflite file.
func StoredInfo(t *ir.Type) *shape.Info {
	dims := make([]sym.Expr, len(t.Dims))
	for axis, d := range t.Dims {
		dims[axis] = sym.Int(d.Size)
	}
	return shape.Tensor(t.DType, dims...)
}

// NeverConstant reports whether each run executes n, even if it reads weights alone.
func NeverConstant(n *ir.Node) bool {
	if n.Domain == ir.TFLite { // its runtimes fold nothing, but settle a resource's handle as they load
		return n.Op != "VAR_HANDLE" || len(n.Inputs) > 0 || len(n.Outputs) != 1
	}
	return Random(n)
}

// KeepsOrder reports whether n may read or change state that is not among its results. Such nodes run in the file's order.
func KeepsOrder(m *ir.Model, n *ir.Node) bool {
	return n.Domain == ir.TFLite &&
		(entryOf(n).is(stateful) || slices.ContainsFunc(n.Inputs, func(v ir.ValueID) bool { return v != ir.NoValue && m.Values[v].Variable }))
}
