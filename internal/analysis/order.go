package analysis

import "memplan/internal/ir"

// order is one way to run the nodes.
type order struct {
	nodes  [][]ir.NodeID // by graph; nil for the model's own
	proved bool          // no order has a lower peak
}

func (r *run) findOrders() error {
	r.orders = []order{{}}
	return nil
}
