package rules

import (
	"memplan/internal/shape"
	"memplan/internal/sym"
)

func (t table) addRecurrentRules() {
	t.add(onnx, "RNN GRU LSTM", func(c *shape.Call) {
		c.Agree("the features of the input and those that the weights expect", c.DimsOfRank(0, 3, 3)[2], c.DimsOfRank(1, 3, 3)[2])
		recurrentLayer(c)
	})
	t.add(microsoft, "DynamicQuantizeLSTM AttnLSTM", recurrentLayer)
	t.add(onnx, "CausalConvWithState", causalConvWithState)
	t.add(microsoft, "CausalConvWithState", causalConvWithState)
}

// recurrentLayer's outputs are every step's hidden state, the last hidden state and, for an LSTM, the last cell state.
func recurrentLayer(c *shape.Call) {
	x, dtype := c.DimsOfRank(0, 3, 3), c.Type(0)
	directions := sym.Int(1)
	if c.Text("direction", "") == "bidirectional" {
		directions = sym.Int(2)
	}
	var hidden sym.Expr
	if c.Attr("hidden_size") != nil {
		hidden = countInAttr(c, "hidden_size")
	} else {
		hidden = c.DimsOfRank(2, 3, 3)[2]
	}
	all, last := []sym.Expr{x[0], directions, x[1], hidden}, []sym.Expr{directions, x[1], hidden}
	if batchFirst := c.Int("layout", 0) != 0; batchFirst {
		all, last = []sym.Expr{x[0], x[1], directions, hidden}, []sym.Expr{x[0], directions, hidden}
	}
	c.Out(0, dtype, all...)
	c.Out(1, dtype, last...)
	c.Out(2, dtype, last...)
}

// causalConvWithState carries the last positions of its input, one fewer than the kernel has, to the next call.
func causalConvWithState(c *shape.Call) {
	keepsShape(c)
	x := imageInput(c, 0, channelsFirst)
	weights := c.DimsOfRank(1, len(x.spatial)+2, len(x.spatial)+2)
	c.Agree("the channels of the input and those that the weights expect", x.channels, weights[0])
	c.Out(1, c.Type(0), withLastDim(c.Dims(0), weights[len(weights)-1].Plus(-1))...)
}
