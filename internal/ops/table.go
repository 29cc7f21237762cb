// Package ops is the table of what operators may do to their operands: which results are views,
// which may overwrite an input, and which inputs are never read. An operator without a row reads all
// its inputs and gets fresh outputs. The planner and the verifier both rest on these facts.
package ops

import (
	"strings"
	"sync"

	"memplan/internal/ir"
)

type trait uint16

const (
	reshapes     trait = 1 << iota // output 0 is input 0's elements in the same order
	mayBeSame                      // the same, when type and count are unchanged and nothing is combined
	pointwise                      // an output element needs only the same element of each full-size input
	updatesFirst                   // it can work in the buffer of input 0
	readsNothing                   // only its input's shape matters
	random                         // two runs differ
	integerForm                    // runtimes have a quantised kernel for it
)

type opName struct{ domain, op string }

const microsoft = "com.microsoft"

var table = sync.OnceValue(func() map[opName]trait {
	rows := map[opName]trait{}
	add := func(t trait, domain, names string) {
		for op := range strings.FieldsSeq(names) {
			rows[opName{domain, op}] |= t
		}
	}
	add(reshapes, "", "Reshape Flatten Squeeze Unsqueeze Identity Optional OptionalGetElement")
	add(mayBeSame, "", "Cast CastLike Expand Tile Sum Max Min Mean")
	add(pointwise, "", `Abs Neg Sign Ceil Floor Round Reciprocal Sqrt Exp Log Erf IsInf IsNaN
		Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh
		Add Sub Mul Div Mod Pow Sum Mean Min Max Where Clip Trilu Dropout
		Equal Less LessOrEqual Greater GreaterOrEqual Not And Or Xor
		BitShift BitwiseNot BitwiseAnd BitwiseOr BitwiseXor
		Relu LeakyRelu PRelu ThresholdedRelu Elu Celu Selu Gelu Sigmoid HardSigmoid HardSwish Swish Mish
		Softplus Softsign Shrink Cast CastLike QuantizeLinear DequantizeLinear`)
	add(pointwise, microsoft, `Gelu BiasGelu FastGelu QuickGelu QuantizeLinear DequantizeLinear
		QLinearAdd QLinearMul QLinearSigmoid QLinearLeakyRelu SkipLayerNormalization SkipSimplifiedLayerNormalization`)
	add(updatesFirst, "", `BatchNormalization InstanceNormalization GroupNormalization LayerNormalization
		SimplifiedLayerNormalization RMSNormalization Softmax LogSoftmax CumSum RotaryEmbedding
		Scatter ScatterElements ScatterND TensorScatter`)
	add(updatesFirst, microsoft, "QLinearSoftmax RotaryEmbedding")
	add(readsNothing, "", "Shape Size")
	add(random, "", "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial")
	add(integerForm, "", `Conv ConvTranspose MatMul Gemm Add Sub Mul Div Min Max Abs Neg Sqrt Exp
		MaxPool AveragePool GlobalMaxPool GlobalAveragePool ReduceMean ReduceSum ReduceMax ReduceMin
		Relu Clip LeakyRelu PRelu Sigmoid Tanh HardSigmoid HardSwish Gelu Softmax LogSoftmax
		BatchNormalization InstanceNormalization LayerNormalization
		Reshape Flatten Squeeze Unsqueeze Identity Transpose Concat Split Slice Gather Pad Resize Expand Tile
		DepthToSpace SpaceToDepth Where`)
	return rows
})

func traitsOf(n *ir.Node) trait {
	if len(n.Subgraphs) > 0 {
		return 0 // a local function may take any name
	}
	return table()[opName{n.Domain, n.Op}]
}

// ReadsBytes reports whether n reads the elements of an input, and not just its shape or type.
func ReadsBytes(n *ir.Node, input int) bool {
	return traitsOf(n)&readsNothing == 0 && (input == 0 || !n.Is("CastLike"))
}

// Random reports whether n can give different results for the same inputs, so that it is no constant.
func Random(n *ir.Node) bool { return traitsOf(n)&random != 0 || n.Is("Dropout") && mayTrain(n) }

func mayTrain(dropout *ir.Node) bool {
	return dropout.Input(2) != ir.NoValue || dropout.Opset < 7 && dropout.Int("is_test", 0) == 0
}

// Pointwise reports whether each output element of n depends on the same position of its full-size
// inputs alone. A fused kernel made only of such operators may work in place.
func Pointwise(n *ir.Node) bool { return traitsOf(n)&(pointwise|reshapes) != 0 }

// HasIntegerKernel reports whether quantised runtimes run n directly on integers.
func HasIntegerKernel(n *ir.Node) bool { return traitsOf(n)&integerForm != 0 }
