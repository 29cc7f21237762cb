package onnxload

import "memplan/internal/ir"

// sorted returns the count nodes from first in the file's order, except that a node that is stored
// too late moves up to just before its first reader. Stored as
//
//	b = Relu(a); c = Neg(x); a = Abs(x)
//
// they come out as a, b, c.
func (b *builder) sorted(first ir.NodeID, count int, at site) []ir.NodeID {
	order := b.nodeIDs.take(count)
	end := first + ir.NodeID(count)
	for i := range order {
		order[i] = first + ir.NodeID(i)
		for v := range b.m.Nodes[order[i]].Dependencies {
			if w := b.writer[v]; order[i] <= w && w < end {
				return b.sortDepthFirst(order[:0], first, end, at)
			}
		}
	}
	return order
}

func (b *builder) sortDepthFirst(order []ir.NodeID, first, end ir.NodeID, at site) []ir.NodeID {
	const waiting, entered, placed = 0, 1, 2
	type visit struct {
		node ir.NodeID
		next int // among its inputs, then its captures
	}
	state := make([]uint8, end-first)
	var stack []visit
	enter := func(id ir.NodeID) {
		if state[id-first] == waiting {
			state[id-first] = entered
			stack = append(stack, visit{node: id})
		}
	}
	for root := first; root < end; root++ {
		for enter(root); len(stack) > 0; {
			top := &stack[len(stack)-1]
			n := &b.m.Nodes[top.node]
			if top.next == len(n.Inputs)+len(n.Captures) {
				state[top.node-first] = placed
				order, stack = append(order, top.node), stack[:len(stack)-1]
				continue
			}
			v := n.Input(top.next)
			if top.next >= len(n.Inputs) {
				v = n.Captures[top.next-len(n.Inputs)]
			}
			top.next++
			if v == ir.NoValue || b.writer[v] < first || b.writer[v] >= end {
				continue
			}
			if state[b.writer[v]-first] == entered {
				b.invalid(top.node, at, "the graph has a cycle: this node needs %q, which depends on this node's own result", b.m.Values[v].Name)
				return nil
			}
			enter(b.writer[v])
		}
	}
	return order
}
