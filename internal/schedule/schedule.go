// Package schedule searches for the operator order with the fewest bytes alive at once.
//
//	a = Expand(x)  b = Expand(x)  c = ReduceSum(a)  d = ReduceSum(b)  y = Add(c, d)
//
// In this order the large a and b are alive together; in a c b d y they never are.
//
// Each graph is ordered on its own, inner ones first. Views and in-place operators count in the cost.
package schedule

import (
	"context"
	"slices"

	"memplan/internal/ir"
	"memplan/internal/liveness"
	"memplan/internal/program"
)

// Input is a program in some valid order, and the sharing that will be applied to it.
type Input struct {
	Model   *ir.Model
	Program *program.Program // without copies
	Lives   []liveness.Life
	Align   int64
	Allow   func(*program.Step, program.Move) bool

	// Joined, if not nil, gives for each operand the one whose buffer it will lie in whatever the order,
	// as the parts of a Concat do; NoOperand for the rest.
	Joined []program.OperandID

	Work int64 // the budget, in steps of search
}

// Result is an order for every graph that runs.
type Result struct {
	Order  [][]ir.NodeID // by GraphID: the nodes that run
	Peak   int64         // of the main graph
	Proved bool          // no order has a lower Peak; never claimed of a model with subgraphs
}

// Search finds the order. It returns early, with a valid order, if ctx is cancelled.
func Search(ctx context.Context, in Input) Result {
	b := newBuilder(in)
	result := Result{Order: make([][]ir.NodeID, len(in.Model.Graphs))}
	left := int64(len(in.Program.Steps))
	work := in.Work
	for g, nodes := range slices.Backward(b.nodes) {
		if len(nodes) == 0 {
			continue
		}
		// A graph's share of the work follows its size, and what it leaves goes to the next.
		share := work / max(left, 1) * int64(len(nodes))
		work, left = work-share, left-int64(len(nodes))
		p := b.problem(ir.GraphID(g))
		order, peak, proved := p.solve(ctx, &share)
		work += share
		result.Order[g] = make([]ir.NodeID, len(order))
		for i, t := range order {
			result.Order[g][i] = nodes[t]
		}
		b.inner[g] = max(peak-p.before, 0)
		if ir.GraphID(g) == ir.MainGraph {
			result.Peak, result.Proved = peak, proved && len(nodes) == len(in.Program.Steps)
		}
	}
	return result
}
