package onnxload

import (
	"maps"
	"slices"

	"memplan/internal/ir"
	"memplan/internal/onnxload/wire"
)

// StoredGraph returns where the file has a graph of its Model. For a call, that is the function.
func (f *File) StoredGraph(g ir.GraphID) wire.Message { return f.graphs[g] }

// StoredTensor returns where the file has a dense tensor, which is not Present if t is any other.
func (f *File) StoredTensor(t *ir.Tensor) wire.Message {
	if dense, ok := t.Source.(*denseSource); ok && dense.file == f && dense.tensor.DType == t.DType && slices.Equal(dense.tensor.Dims, t.Dims) {
		return dense.stored
	}
	return wire.Message{}
}

// Twins groups the graphs that are stored in the same bytes, as the calls of one function are. Most are in no group.
func (f *File) Twins() (groups [][]ir.GraphID) {
	byStart := map[int64][]ir.GraphID{}
	for g, stored := range f.graphs {
		if f.Model.InFunction(ir.GraphID(g)) {
			byStart[stored.Start] = append(byStart[stored.Start], ir.GraphID(g))
		}
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		if len(byStart[start]) > 1 {
			groups = append(groups, byStart[start])
		}
	}
	return groups
}

// ExternalFiles returns the locations of the model's external data, sorted, and with slashes on any system.
func (f *File) ExternalFiles() []string {
	r, locations := f.Reader(), map[string]bool{}
	for _, entry := range f.externalEntries {
		var ref externalRef
		if ref.readEntry(r, entry); ref.location != "" {
			locations[withSlashes(ref.location)] = true
		}
	}
	return slices.Sorted(maps.Keys(locations))
}
