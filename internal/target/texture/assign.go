package texture

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/program"
	"memplan/internal/shape"
)

// Layout says which values of a model are textures.
type Layout struct {
	Images  []Image // by ValueID: the image that holds the value or its copy, if some kernel can use one
	Native  []bool  // by ValueID: the value itself is that image; else it is a buffer, of which such kernels read a copy
	Capable []bool  // by NodeID: its kernel works on textures
}

// Reads reports whether a node reads a value as a texture.
func (l *Layout) Reads(n ir.NodeID, v ir.ValueID) bool { return l.Capable[n] && l.Images[v].Exists() }

// Holds reports whether a value itself is a texture.
func (l *Layout) Holds(v ir.ValueID) bool { return l.Native[v] }

// Assign chooses the scopes of the main graph's values. A result stays a texture only if its producer and all its
// readers can use one. The model's own inputs and outputs are the caller's to fill and read, and so are buffers.
func Assign(m *ir.Model, sizes *shape.Result, classes *program.Classes, limit int64) *Layout {
	l := &Layout{Images: make([]Image, len(m.Values)), Native: make([]bool, len(m.Values)), Capable: make([]bool, len(m.Nodes))}
	fit := func(v ir.ValueID, kernel bool) Image {
		if v == ir.NoValue || classes.Of[v] == program.Skipped || classes.Of[v] == program.Fused {
			return Image{}
		}
		switch info := sizes.Infos[v]; {
		case info.DType != ir.Float32 && info.DType != ir.Float16:
			return Image{}
		case kernel && classes.Of[v] != program.Runtime:
			return FitKernel(info.Extent(), info.DType == ir.Float16, limit)
		case kernel:
			return Fit(info.Extent(), 0, limit)
		default:
			return Fit(info.Extent(), 1, limit)
		}
	}
	flat := make([]bool, len(m.Values))
	for _, v := range m.Graphs[ir.MainGraph].Outputs {
		flat[v] = true
	}
	packs := make([]bool, len(m.Nodes)) // its result has the packed layout, in an image or not
	packed := func(v ir.ValueID) bool {
		return v != ir.NoValue && m.Values[v].Node != ir.NoNode && packs[m.Values[v].Node]
	}
	for _, id := range m.Graphs[ir.MainGraph].Nodes {
		n := &m.Nodes[id]
		if !classes.Runs[id] {
			continue
		}
		// The packed layout starts at convolutions, and spreads to the operators that can keep it.
		starts := n.Is("Conv") || n.Is("ConvTranspose") && fit(n.Input(0), false).Exists()
		packs[id] = fit(n.Output(0), false).Exists() && (starts || keepsLayout(n) && slices.ContainsFunc(n.Inputs, packed))
		l.Capable[id] = packs[id] && !readsUnpacked(n, sizes)
		if !l.Capable[id] {
			for v := range n.Dependencies {
				flat[v] = true
			}
			continue
		}
		for i, v := range n.Inputs { // a ConvTranspose's IOHW weights are packed as an activation is
			if image := fit(v, i == 1 && n.Is("Conv")); image.Exists() && !l.Images[v].Exists() {
				l.Images[v], l.Native[v] = image, classes.Of[v] != program.Runtime
			}
		}
		l.Images[n.Outputs[0]], l.Native[n.Outputs[0]] = fit(n.Outputs[0], false), true
	}
	for v := range flat {
		l.Native[v] = l.Native[v] && !flat[v]
	}
	return l
}

// readsUnpacked reports whether n is a Conv whose input channels do not pack. TVM leaves that input as NCHW, and gives
// textures only to a convolution of NCHW4c.
func readsUnpacked(n *ir.Node, sizes *shape.Result) bool {
	if !n.Is("Conv") || n.Input(0) == ir.NoValue {
		return false
	}
	dims := sizes.Infos[n.Input(0)].Extent()
	return len(dims) > 1 && dims[1]%channels != 0
}

func keepsLayout(n *ir.Node) bool {
	if n.Domain != "" || len(n.Subgraphs) > 0 {
		return false
	}
	switch n.Op {
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Trilu": // the order of elements differs
		return false
	case "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool", "BatchNormalization", "Concat", "Pad", "Resize", "Upsample",
		"ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin":
		return true
	}
	return ops.Pointwise(n)
}
