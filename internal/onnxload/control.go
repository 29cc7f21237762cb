package onnxload

import (
	"fmt"
	"slices"

	"memplan/internal/ir"
)

const thenBranch, elseBranch, loopBody = "then_branch", "else_branch", "body"

// controlFault says how an If, Loop or Scan disagrees with its subgraphs, or returns "".
func controlFault(m *ir.Model, n *ir.Node) string {
	has := func(attrs ...string) bool {
		return slices.EqualFunc(n.Subgraphs, attrs, func(g ir.GraphID, attr string) bool { return m.Graphs[g].Attr == attr })
	}
	switch {
	case n.Is("If") && !has(thenBranch, elseBranch):
		return "it must have the graph attributes then_branch and else_branch, and no other"
	case n.Is("If"):
		return ifFault(m, n)
	case !n.Is("Loop") && !n.Is("Scan"):
		return ""
	case !has(loopBody):
		return "it must have the graph attribute body, and no other"
	case n.Is("Loop"):
		return loopFault(n, &m.Graphs[n.Subgraphs[0]])
	}
	return scanFault(n, &m.Graphs[n.Subgraphs[0]])
}

func ifFault(m *ir.Model, n *ir.Node) string {
	if len(n.Inputs) != 1 || n.Inputs[0] == ir.NoValue {
		return "it must have one input, the condition"
	}
	for _, id := range n.Subgraphs {
		switch branch := &m.Graphs[id]; {
		case len(branch.Inputs) > 0:
			return fmt.Sprintf("its %s has inputs, and a branch takes none", branch.Attr)
		case len(branch.Outputs) != len(n.Outputs):
			return fmt.Sprintf("the node and its %s differ in their number of outputs: %d and %d", branch.Attr, len(n.Outputs), len(branch.Outputs))
		}
	}
	return ""
}

func loopFault(n *ir.Node, body *ir.Graph) string {
	carried := n.Inputs[2:]
	switch {
	case slices.Contains(carried, ir.NoValue):
		return "a carried value has no first value"
	case len(body.Inputs) != len(n.Inputs):
		return fmt.Sprintf("its body must take the trip number, the condition and each carried value: %d inputs, not %d", len(n.Inputs), len(body.Inputs))
	case len(body.Outputs) < 1+len(carried):
		return fmt.Sprintf("its body must return the condition and each carried value: %d or more outputs, not %d", 1+len(carried), len(body.Outputs))
	case len(body.Outputs) != 1+len(n.Outputs):
		return fmt.Sprintf("its body must return the condition and one value for each of the node's outputs: %d outputs, not %d", 1+len(n.Outputs), len(body.Outputs))
	}
	return ""
}

func scanFault(n *ir.Node, body *ir.Graph) string {
	inputs := n.Inputs
	if n.Opset < 9 && len(inputs) > 0 {
		inputs = inputs[1:] // sequence_lens
	}
	scanned := n.Int("num_scan_inputs", 0)
	switch {
	case slices.Contains(inputs, ir.NoValue):
		return "a state or scanned input is omitted"
	case scanned < 1 || scanned > int64(len(inputs)):
		return fmt.Sprintf("num_scan_inputs must lie in 1..%d, and is %d", len(inputs), scanned)
	case len(body.Inputs) != len(inputs):
		return fmt.Sprintf("its body must take each state and scanned input: %d inputs, not %d", len(inputs), len(body.Inputs))
	case len(body.Outputs) < len(inputs)-int(scanned):
		return fmt.Sprintf("its body must return each state: %d or more outputs, not %d", len(inputs)-int(scanned), len(body.Outputs))
	case len(body.Outputs) != len(n.Outputs):
		return fmt.Sprintf("the node and its body differ in their number of outputs: %d and %d", len(n.Outputs), len(body.Outputs))
	}
	return ""
}
