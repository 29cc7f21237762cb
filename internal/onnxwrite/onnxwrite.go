// Package onnxwrite writes an edited model as ONNX. It patches the file that the model was loaded from: whatever did
// not change is copied byte for byte, unknown fields included, and is streamed and never held in memory.
//
// Where y = Relu(x) has become y = Neg(x), only the bracketed parts are new:
//
//	model header | [length] graph: node 0 | [length] node 1: x, y, [Neg], doc_string | weights ... | opsets
//
// The body of a local function serves all its calls, so it can only be reordered, and for all of them alike. To edit one
// call, inline it first. An added attribute needs its Kind.
package onnxwrite

import (
	"cmp"
	"io"
	"maps"
	"math"
	"slices"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/onnxload"
	"memplan/internal/onnxload/wire"
)

type writer struct {
	*wire.Reader // whose first error ends the writing
	file         *onnxload.File
	m, loaded    *ir.Model
	patches      []patch // in the file's order
	storedNodes  map[ir.GraphID][]field
	names
}

// patch is one part of a stored graph that has been edited.
type patch struct {
	wire.Span
	graph ir.GraphID
	later bool // the graph is written in its first part, and this one is left empty
}

// Write streams m, which is the model of f or an edit of it, to out. It writes nothing if it refuses the edit.
func Write(out io.Writer, f *onnxload.File, m *ir.Model) error {
	w := &writer{Reader: f.Reader(), file: f, m: m, loaded: m.AsLoaded(), storedNodes: map[ir.GraphID][]field{}}
	// What the edits began from may be a view of the file's model, in which inputs with defaults count as given.
	if len(w.loaded.Graphs) != len(f.Model.Graphs) || len(w.loaded.Nodes) != len(f.Model.Nodes) || len(w.loaded.Values) != len(f.Model.Values) {
		w.refuse("it was not made from this file")
		return w.Err
	}
	w.findPatches()
	stored := w.fields(wire.Message{Span: wire.Span{End: w.Size}})
	edited := lists{wire.ModelOpset: append(w.copyAll(stored, wire.ModelOpset), w.addedOpsets(stored)...)}
	if m.Frozen && !f.Model.Frozen {
		mark := embed(wire.ModelMetadata, made(text(wire.EntryKey, onnxload.FrozenKey).Text(wire.EntryValue.Field(), "true")))
		edited[wire.ModelMetadata] = append(w.copyAll(stored, wire.ModelMetadata), mark)
	}
	model := w.merge(stored, edited)
	if model.size > math.MaxInt32 && w.Size <= math.MaxInt32 {
		w.Fail(diag.New(diag.Limit, "the edited model would pass protobuf's limit of 2 GiB").Try("save the model with its weights as external data"))
	}
	w.stream(out, model)
	return w.Err
}

// refuse reports an edit that no file can hold.
func (w *writer) refuse(format string, args ...any) {
	w.Fail(diag.New(diag.InvalidModel, "the edited model cannot be written: "+format, args...))
}

// findPatches lists the stored graphs whose own fields must change. The messages around them only get new lengths.
func (w *writer) findPatches() {
	edited := make([]bool, len(w.m.Graphs))
	for _, v := range w.m.Values {
		edited[v.Graph] = edited[v.Graph] || v.Origin.Edit != ir.Kept
	}
	for i := range w.m.Nodes {
		n := &w.m.Nodes[i]
		edited[n.Graph] = edited[n.Graph] || n.Origin.Edit != ir.Kept
	}
	inFunction := map[int64][]ir.GraphID{}
	for i := range w.loaded.Graphs {
		id, g := ir.GraphID(i), &w.m.Graphs[i]
		switch start := w.file.StoredGraph(id).Start; {
		case g.Origin.Edit == ir.Removed || w.lifted(id):
		case w.m.InFunction(id):
			inFunction[start] = append(inFunction[start], id)
			if edited[id] || g.Origin.Edit != ir.Kept {
				w.checkFunction(id)
			}
		case edited[id] || g.Origin.Edit != ir.Kept || w.mayDescribeOuterEdit(id):
			w.addPatch(id)
		}
	}
	for _, start := range slices.Sorted(maps.Keys(inFunction)) {
		w.reorderFunction(inFunction[start])
	}
	slices.SortFunc(w.patches, func(a, b patch) int { return cmp.Compare(a.Start, b.Start) })
}

// mayDescribeOuterEdit reports whether a graph's outputs or value_info could hold the old type of an outer value.
func (w *writer) mayDescribeOuterEdit(g ir.GraphID) bool {
	return g != ir.MainGraph && slices.ContainsFunc(w.loaded.Nodes[w.loaded.Graphs[g].Owner].Captures, w.retyped)
}

func (w *writer) addPatch(g ir.GraphID) {
	stored := w.file.StoredGraph(g)
	w.patches = append(w.patches, patch{stored.Span, g, false})
	for _, part := range stored.More {
		w.patches = append(w.patches, patch{part, g, true})
	}
}

func (w *writer) addedOpsets(stored []field) (imports []rope) {
	// The oldest files import nothing, which stands for the default domain only while that stays so.
	implied := len(only(stored, wire.ModelOpset)) == 0 && !maps.Equal(w.m.Opsets, w.loaded.Opsets)
	for _, domain := range slices.Sorted(maps.Keys(w.m.Opsets)) {
		if version := w.m.Opsets[domain]; version != w.loaded.Opsets[domain] || implied {
			imports = append(imports, embed(wire.ModelOpset, made(text(wire.OpsetDomain, domain).Int(wire.OpsetVersion.Field(), version))))
		}
	}
	return imports
}
