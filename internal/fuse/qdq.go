// Package fuse finds operators that a runtime runs as one kernel, so that the values between them
// are never stored.
package fuse

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/program"
	"memplan/internal/shape"
)

// QDQ returns classes in which the float values inside integer kernels are Fused, or nil if there are none.
//
//	a = DequantizeLinear(x)  b = Conv(a, w)  [c = Relu(b)]  y = QuantizeLinear(c)
//
// is one kernel from x to y, and a, b and c are fused. Every float input that varies must come
// from a DequantizeLinear, and no reader outside such a kernel may need any of the floats.
func QDQ(m *ir.Model, sizes *shape.Result, classes *program.Classes) *program.Classes {
	if !slices.ContainsFunc(m.Nodes, func(n ir.Node) bool { return isQuant(&n, "QuantizeLinear") }) {
		return nil
	}
	f := &finder{model: m, sizes: sizes, classes: classes, kernels: map[ir.NodeID][]ir.ValueID{}}
	f.findReaders()
	for id := range m.Nodes {
		if inner, ok := f.kernelAt(ir.NodeID(id)); ok {
			f.kernels[ir.NodeID(id)] = inner
		}
	}
	f.dropKernelsWithStoredInputs()
	if len(f.kernels) == 0 {
		return nil
	}
	fused := &program.Classes{Of: slices.Clone(classes.Of), Runs: classes.Runs}
	for id, inner := range f.kernels {
		for _, v := range inner {
			fused.Of[v] = program.Fused
		}
		for _, v := range m.Nodes[id].Inputs {
			if f.dequantized(v) && f.onlyKernelsRead(v) {
				fused.Of[v] = program.Fused
			}
		}
	}
	return fused
}

type finder struct {
	model   *ir.Model
	sizes   *shape.Result
	classes *program.Classes
	readers [][]ir.NodeID              // by value; NoNode where a graph returns it
	kernels map[ir.NodeID][]ir.ValueID // by main operator: the floats after it
}

func isQuant(n *ir.Node, op string) bool {
	return n.Op == op && (n.Domain == "" || n.Domain == "com.microsoft") && len(n.Subgraphs) == 0
}

func (f *finder) findReaders() {
	f.readers = make([][]ir.NodeID, len(f.model.Values))
	for g := range f.model.Graphs {
		if f.sizes.Skipped[g] {
			continue
		}
		for _, v := range f.model.Graphs[g].Outputs {
			f.readers[v] = append(f.readers[v], ir.NoNode)
		}
		for _, id := range f.model.Graphs[g].Nodes {
			n := &f.model.Nodes[id]
			for i, v := range n.Inputs {
				if v != ir.NoValue && ops.ReadsBytes(n, i) {
					f.readers[v] = append(f.readers[v], id)
				}
			}
		}
	}
}

func (f *finder) dequantized(v ir.ValueID) bool {
	if v == ir.NoValue || f.model.Values[v].Node == ir.NoNode {
		return false
	}
	return isQuant(&f.model.Nodes[f.model.Values[v].Node], "DequantizeLinear")
}

// needsIntegers reports whether v is an input that a kernel can only take in its quantised form.
func (f *finder) needsIntegers(v ir.ValueID) bool {
	return v != ir.NoValue && f.classes.Of[v] == program.Runtime && f.sizes.Infos[v].DType.IsFloat()
}

func (f *finder) kernelAt(id ir.NodeID) (inner []ir.ValueID, ok bool) {
	n := &f.model.Nodes[id]
	if !f.classes.Runs[id] || !ops.HasIntegerKernel(n) || n.Output(0) == ir.NoValue || !slices.ContainsFunc(n.Inputs, f.dequantized) {
		return nil, false
	}
	for _, v := range n.Inputs {
		if f.needsIntegers(v) && (!f.dequantized(v) || f.model.Values[v].Graph != n.Graph) {
			return nil, false
		}
	}
	for _, v := range n.Outputs {
		if v == ir.NoValue {
			continue
		}
		next := f.soleReader(v, n.Graph)
		inner = append(inner, v)
		// Quantising clamps anyway, so a clamp before it is free.
		if next != nil && (next.Is("Relu") || next.Is("Clip")) && next.Output(0) != ir.NoValue && !slices.ContainsFunc(next.Inputs[1:], f.needsIntegers) {
			inner = append(inner, next.Outputs[0])
			next = f.soleReader(next.Outputs[0], n.Graph)
		}
		if next == nil || !isQuant(next, "QuantizeLinear") {
			return nil, false
		}
	}
	return inner, true
}

// soleReader returns the node of graph g that alone reads v, as its first input, or nil.
func (f *finder) soleReader(v ir.ValueID, g ir.GraphID) *ir.Node {
	if len(f.readers[v]) != 1 || f.readers[v][0] == ir.NoNode {
		return nil
	}
	if n := &f.model.Nodes[f.readers[v][0]]; n.Graph == g && n.Inputs[0] == v {
		return n
	}
	return nil
}

func (f *finder) onlyKernelsRead(v ir.ValueID) bool {
	return !slices.ContainsFunc(f.readers[v], func(id ir.NodeID) bool { return f.kernels[id] == nil })
}

// dropKernelsWithStoredInputs removes kernels until none reads a float that something else needs stored.
func (f *finder) dropKernelsWithStoredInputs() {
	var stored []ir.ValueID
	queued := make([]bool, len(f.model.Values))
	for i := range f.model.Values {
		if v := ir.ValueID(i); f.dequantized(v) && f.needsIntegers(v) && !f.onlyKernelsRead(v) {
			stored, queued[v] = append(stored, v), true
		}
	}
	for i := 0; i < len(stored); i++ {
		for _, id := range f.readers[stored[i]] {
			if f.kernels[id] == nil {
				continue
			}
			delete(f.kernels, id)
			for _, v := range f.model.Nodes[id].Inputs {
				if f.needsIntegers(v) && !queued[v] {
					stored, queued[v] = append(stored, v), true
				}
			}
		}
	}
}
