package analysis

import (
	"memplan/internal/ir"
	"memplan/internal/plan"
)

// order is one way to run the nodes.
type order struct {
	nodes [][]ir.NodeID // by graph; nil for the model's own
}

func (r *run) findOrders() error {
	r.orders = []order{{}}
	if r.Options.Schedule == plan.MinPeak {
		return r.searchOrders()
	}
	return nil
}
