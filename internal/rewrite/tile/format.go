package tile

import (
	"math"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/rewrite"
	"memplan/internal/tflite"
)

// format is how a kind of file spells the nodes that a cut adds. Their inputs and outputs are left to the caller.
type format interface {
	// slice takes a span, on one axis, of a tensor with these dimensions. Its result has the operands that follow it.
	slice(k ops.Ints, dims []int64, axis int, span ops.Span) ir.Node
	concat(axis int) ir.Node
	pad(k ops.Ints, amounts []int64) ir.Node
	mostParts() int
	hasLoops() bool
	indexType() ir.DType

	// declared is what the file must say of an added value with these dimensions, which is otherwise like v.
	declared(v ir.ValueID, dims []int64, g rewrite.Graph) *ir.Type

	canCut(g rewrite.Graph, n *ir.Node, s *ops.Slicing) bool

	// partAlignment divides the offset of a slice or a part that lies inside the whole.
	partAlignment() int64

	// scratch is the bytes that n needs as it runs, for each byte of its first result.
	scratch(g rewrite.Graph, n *ir.Node) int64

	// overhead is what a runtime keeps for a copy of n beyond the node itself, counted in nodes.
	overhead(g rewrite.Graph, n *ir.Node) int64
}

func formatOf(m *ir.Model) format {
	if file := tflite.Of(m); file != nil {
		return builtins{file}
	}
	return onnx{opset: m.Opsets[""]}
}

type onnx struct{ opset int64 }

func (f onnx) slice(k ops.Ints, _ []int64, axis int, span ops.Span) ir.Node {
	n := ir.Node{Op: "Slice"}
	const firstWithOperands = 10
	if f.opset >= firstWithOperands {
		n.Inputs = []ir.ValueID{k.List(span.Lo), k.List(span.Hi), k.List(int64(axis))}
		return n
	}
	n.SetInts("starts", []int64{span.Lo})
	n.SetInts("ends", []int64{span.Hi})
	n.SetInts("axes", []int64{int64(axis)})
	return n
}

func (onnx) concat(axis int) ir.Node {
	n := ir.Node{Op: "Concat"}
	n.SetInt("axis", int64(axis))
	return n
}

func (onnx) pad(ops.Ints, []int64) ir.Node { panic("every ONNX operator pads for itself") }

func (onnx) mostParts() int { return math.MaxInt }

func (f onnx) hasLoops() bool {
	const firstPlainScan = 9
	return f.opset >= firstPlainScan
}

func (onnx) indexType() ir.DType { return ir.Int64 }

func (onnx) declared(ir.ValueID, []int64, rewrite.Graph) *ir.Type { return nil }

func (f onnx) canCut(rewrite.Graph, *ir.Node, *ops.Slicing) bool {
	return f.opset >= ops.OldestSlicedOpset
}

func (onnx) partAlignment() int64 { return 1 }

func (onnx) scratch(rewrite.Graph, *ir.Node) int64 { return 0 }

func (onnx) overhead(rewrite.Graph, *ir.Node) int64 { return 0 }
