package infer

import (
	"maps"
	"slices"
	"strconv"

	"memplan/internal/ir"
)

func axisName(input *ir.Value, axis int) string { return input.Name + "[" + strconv.Itoa(axis) + "]" }

// FixedAxes returns the names, such as "x[0]", of the inputs' axes that the file fixes, and that another export could change.
func FixedAxes(m *ir.Model) (names []string) {
	if m.Frozen {
		return nil
	}
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		input := &m.Values[v]
		for axis, name := range AxisNames(input) {
			if name == "" {
				names = append(names, axisName(input, axis))
			}
		}
	}
	return names
}

// Opened returns m with one of its FixedAxes free, under the same name.
func Opened(m *ir.Model, fixed string) *ir.Model {
	open := *m
	open.Values = slices.Clone(m.Values)
	if m.Loaded != nil {
		open.Loaded = Opened(m.Loaded, fixed)
	}
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		input := &open.Values[v]
		for axis, name := range AxisNames(input) {
			if name == "" && axisName(input, axis) == fixed {
				input.Declared = new(*input.Declared)
				input.Declared.Dims = slices.Clone(input.Declared.Dims)
				input.Declared.Dims[axis] = ir.Dim{Size: -1, Opened: true}
			}
		}
	}
	return &open
}

// OpenedAxes returns the names of the fixed axes that Opened has made free.
func OpenedAxes(m *ir.Model) (names []string) {
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		for axis, d := range declaredDims(m.Values[v].Declared) {
			if d.Opened {
				names = append(names, axisName(&m.Values[v], axis))
			}
		}
	}
	return names
}

// ShrunkDims returns the names of the dimensions that shrink has fixed, which --dim still takes.
func ShrunkDims(m *ir.Model) []string { return slices.Sorted(maps.Keys(findFreeDims(m).fixed)) }
