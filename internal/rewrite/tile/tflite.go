package tile

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/rewrite"
	"memplan/internal/tflite"
)

// builtins is the format of a .tflite file. It keeps to what the kernels of TensorFlow Lite Micro take.
type builtins struct{ file *tflite.File }

func builtin(op string, operands ...ir.ValueID) ir.Node {
	return ir.Node{Op: op, Domain: ir.TFLite, Inputs: operands}
}

func (builtins) slice(k ops.Ints, dims []int64, axis int, span ops.Span) ir.Node {
	begin, size := make([]int64, len(dims)), slices.Clone(dims)
	begin[axis], size[axis] = span.Lo, span.Len()
	return builtin("SLICE", k.List(begin...), k.List(size...))
}

func (builtins) concat(axis int) ir.Node {
	n := builtin("CONCATENATION")
	n.SetInt("axis", int64(axis))
	return n
}

func (builtins) pad(k ops.Ints, amounts []int64) ir.Node {
	return builtin("PAD", k([]int64{int64(len(amounts) / 2), 2}, amounts...))
}

func (builtins) mostParts() int { return 10 }

func (builtins) hasLoops() bool { return false }

func (builtins) indexType() ir.DType { return ir.Int32 }

func (builtins) declared(v ir.ValueID, dims []int64, g rewrite.Graph) *ir.Type {
	return ir.TensorType(g.Sizes.Infos[v].DType, dims)
}

func (f builtins) canCut(g rewrite.Graph, n *ir.Node, s *ops.Slicing) bool {
	const mostAxes = 4
	cut := slices.Clone(n.Outputs)
	for i, w := range s.Inputs {
		if !w.Whole() {
			cut = append(cut, n.Inputs[i])
		}
	}
	return !ops.KeepsOrder(g.Model, n) && len(f.file.OperatorOf(n).Intermediates) == 0 && !slices.ContainsFunc(cut, func(v ir.ValueID) bool {
		if v == ir.NoValue {
			return true
		}
		t := &f.file.Subgraphs[0].Tensors[g.Model.Values[v].Index]
		return t.Scales > 1 || t.Elements == 0 || len(t.Shape) > mostAxes || !slices.Contains([]ir.DType{ir.Float32, ir.Int8, ir.Int16, ir.Int32}, t.DType)
	})
}

func (builtins) partAlignment() int64 { return ops.KernelAlignment }

// scratch is the 32-bit sums of a quantised TRANSPOSE_CONV, the only temporary that grows with a result.
func (builtins) scratch(g rewrite.Graph, n *ir.Node) int64 {
	const sumBytes = 4
	if n.Op != "TRANSPOSE_CONV" || n.Output(0) == ir.NoValue || g.Sizes.Infos[n.Outputs[0]].DType.IsFloat() {
		return 0
	}
	return sumBytes
}

// MicroNodeBytes is about what TensorFlow Lite Micro keeps for an added node with its result and its constants.
const MicroNodeBytes = 100

// overhead allows for the multiplier and the shift that a convolution keeps for each of its channels.
func (builtins) overhead(g rewrite.Graph, n *ir.Node) int64 {
	const channelBytes = 8
	dims := g.Sizes.Infos[n.Outputs[0]].Extent()
	if n.Op != "CONV_2D" && n.Op != "DEPTHWISE_CONV_2D" && n.Op != "TRANSPOSE_CONV" {
		return 0
	}
	return dims[len(dims)-1] * channelBytes / MicroNodeBytes
}
