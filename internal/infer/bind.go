package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"memplan/internal/base/diag"
	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/plan"
)

// inputs is a Binding checked against a model, with a value for every free dimension.
type inputs struct {
	Binding
	free    *freeDims
	dims    map[string]sym.Expr
	shapes  map[ir.ValueID][]sym.Expr // the inputs whose whole shape is given
	assumed []string

	overridesFile bool // a given shape contradicts a stored one, so no stored shape can be trusted

	influence *influence // worked out when an operator without a rule needs it
}

func (b Binding) givesContents(input string) bool {
	_, whole := b.Options.Values[input]
	_, floats := b.Options.FloatValues[input]
	return whole || floats
}

func bind(m *ir.Model, b Binding) (*inputs, *diag.Diagnostic) {
	in := &inputs{Binding: b, free: findFreeDims(m), dims: map[string]sym.Expr{}, shapes: map[ir.ValueID][]sym.Expr{}}
	if err := in.checkNames(m); err != nil {
		return nil, err
	}
	in.overridesFile = len(OpenedAxes(m)) > 0
	for name, r := range b.Dims {
		in.dims[name] = sym.Var(cmp.Or(b.tied[name], name), r.Min, r.Max)
	}
	if err := in.bindShapes(m); err != nil {
		return nil, err
	}
	in.solveFormulas()
	if err := in.bindRest(m); err != nil {
		return in, err
	}
	if b.Strict && len(in.assumed) > 0 {
		return nil, diag.New(diag.Usage, "no size is given for %s, and none may be assumed", quoted(in.assumed)).
			Try("give them, as in %s", diag.AtOne(in.inOrder(in.assumed)))
	}
	return in, nil
}

func (in *inputs) checkNames(m *ir.Model) *diag.Diagnostic {
	for _, name := range slices.Sorted(maps.Keys(in.Dims)) {
		if size, fixed := in.free.fixed[name]; fixed && !in.free.known[name] {
			if r := in.Dims[name]; size >= 0 && r != plan.Exactly(size) {
				return fixedByShrink("--dim", name, r, size)
			}
		} else if !in.free.known[name] {
			err := diag.New(diag.Usage, "--dim: the model has no dimension %q", name)
			switch {
			case len(in.free.names) > 0:
				return err.Try("its dimensions are %s", quoted(in.free.names))
			case m.Frozen:
				return err.Try("shrink has fixed its sizes; shrink the original model for others")
			}
			return err.Try("none of its dimensions is free; --shape INPUT=1x3x224x224 overrides a stored shape")
		}
		if r := in.Dims[name]; r.Min < 0 || r.Min > r.Max {
			return diag.New(diag.Usage, "--dim: %q cannot be %s", name, r).Try("give a size of 0 or more, or LO..HI with LO <= HI")
		}
	}
	if trips := in.Options.MaxTrips; trips != nil && *trips < 0 {
		return diag.New(diag.Usage, "--max-trips must be 0 or more, not %d", *trips)
	}
	var names []string
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		names = append(names, m.Values[v].Name)
	}
	if name, found := firstMissing(in.Options.Shapes, names); found {
		return diag.New(diag.Usage, "--shape: the model has no input %q", name).Try("its inputs are %s", quoted(names))
	}
	whole, wholeFound := firstMissing(in.Options.Values, names)
	if floats, found := firstMissing(in.Options.FloatValues, names); found || wholeFound {
		return diag.New(diag.Usage, "--value: the model has no input %q", cmp.Or(whole, floats)).Try("its inputs are %s", quoted(names))
	}
	if len(in.Options.Tensors) == 0 {
		return nil
	}
	for i := range m.Values {
		if m.Values[i].Stored == nil {
			names = append(names, m.Values[i].Name)
		}
	}
	if name, found := firstMissing(in.Options.Tensors, names); found {
		return diag.New(diag.Usage, "--tensor: the model has no input or computed tensor %q", name).
			Try("the warning about a tensor of unknown size shows its name")
	}
	return nil
}

func fixedByShrink(flag, name string, given plan.Range, size int64) *diag.Diagnostic {
	return diag.New(diag.Usage, "%s: %q cannot be %s, since shrink fixed it at %d", flag, name, given, size).
		Try("shrink the original model for that size")
}

func firstMissing[T any](given map[string]T, names []string) (string, bool) {
	missing := maps.Clone(given)
	for _, name := range names {
		delete(missing, name)
	}
	if len(missing) == 0 {
		return "", false
	}
	return slices.Min(slices.Collect(maps.Keys(missing))), true
}

// givenShape returns the whole shape that --shape or --tensor gives an input.
func (b Binding) givenShape(input *ir.Value) (flag string, dims []plan.Range, ok bool) {
	if sizes, ok := b.Options.Shapes[input.Name]; ok {
		for _, n := range sizes {
			dims = append(dims, plan.Exactly(n))
		}
		return "--shape", dims, true
	}
	given, ok := b.Options.Tensors[input.Name]
	return "--tensor", given.Dims, ok && !isSequence(input.Declared)
}

// bindShapes takes the given shapes, and binds the names that they cover so that other inputs follow.
func (in *inputs) bindShapes(m *ir.Model) *diag.Diagnostic {
	covered := map[string][]plan.Range{}
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		input := &m.Values[v]
		flag, given, ok := in.givenShape(input)
		if !ok {
			continue
		}
		declared := tensorType(input.Declared)
		ranked := declared != nil && declared.Ranked
		if ranked && len(given) != len(declared.Dims) || len(given) > ir.MaxRank {
			return diag.New(diag.Usage, "%s gives %q %d dimensions, but it is %s", flag, input.Name, len(given), DeclaredShape(input))
		}
		dims := make([]sym.Expr, len(given))
		for axis, r := range given {
			if r.Min < 0 || r.Min > r.Max {
				return diag.New(diag.Usage, "%s: a dimension of %q cannot be %s", flag, input.Name, r).Try("give sizes of 0 or more")
			}
			dims[axis] = sym.Var(fmt.Sprintf("%s[%d] ", input.Name, axis), r.Min, r.Max)
			if !ranked {
				continue
			}
			name := DimName(input, axis)
			if name == "" {
				size := declared.Dims[axis].Size
				if m.Frozen && r != plan.Exactly(size) {
					return fixedByShrink(flag, axisName(input, axis), r, size)
				}
				in.overridesFile = in.overridesFile || !dims[axis].Is(size)
				continue
			}
			if len(covered[name]) == 0 || covered[name][0] == r {
				dims[axis] = sym.Var(name, r.Min, r.Max)
			} else {
				in.overridesFile = true
			}
			covered[name] = append(covered[name], r)
		}
		in.shapes[v] = dims
	}
	for _, name := range in.free.names {
		sizes := covered[name]
		if len(sizes) == 0 {
			continue
		}
		r, bound := in.Dims[name]
		if !bound {
			in.dims[name] = sym.Var(name, sizes[0].Min, sizes[0].Max)
		} else if r != sizes[0] {
			return diag.New(diag.Usage, "--dim makes %q %s, but an input's given shape makes it %s", name, r, sizes[0]).
				Try("drop one of the two")
		}
	}
	return nil
}

// solveFormulas binds the one open name of each bound formula that is linear in it: past + seq = 10
// and seq = 3 make past 7.
func (in *inputs) solveFormulas() {
	for _, name := range in.free.names {
		f := in.free.formulas[name]
		total, bound := in.dims[name]
		if f == nil || !bound {
			continue
		}
		open := slices.DeleteFunc(slices.Clone(f.names), func(n string) bool { _, ok := in.dims[n]; return ok })
		if len(open) != 1 {
			continue
		}
		at := func(x sym.Expr) sym.Expr {
			return f.value(func(n string) sym.Expr {
				if n == open[0] {
					return x
				}
				return in.dims[n]
			})
		}
		base := at(sym.Int(0))
		if x, ok := total.Sub(base).ExactDiv(at(sym.Int(1)).Sub(base)); ok && sym.LessEq(sym.Int(0), x) && at(x).Same(total) {
			in.dims[open[0]] = x
		}
	}
}

// bindRest gives a value to each dimension that an input still needs.
func (in *inputs) bindRest(m *ir.Model) *diag.Diagnostic {
	var formulas []string
	for _, v := range m.Graphs[ir.MainGraph].Inputs {
		input := &m.Values[v]
		if isSequence(input.Declared) {
			in.assume(lengthName(input))
		}
		for axis := range declaredDims(input.Declared) {
			if name := DimName(input, axis); in.free.formulas[name] != nil {
				formulas = append(formulas, name)
			} else if name != "" {
				in.assume(name)
			}
		}
	}
	for _, name := range formulas {
		if err := in.bindFormula(name); err != nil {
			return in.explain(err)
		}
	}
	slices.Sort(in.assumed)
	return nil
}

func (in *inputs) assume(name string) sym.Expr {
	if _, bound := in.dims[name]; !bound {
		in.dims[name] = sym.Int(1)
		in.assumed = append(in.assumed, name)
	}
	return in.dims[name]
}

func (in *inputs) bindFormula(name string) *diag.Diagnostic {
	f := in.free.formulas[name]
	if given, bound := in.dims[name]; bound {
		// A saved plan lists a formula's own range beside those of its names; the formula says more.
		if value, ok := in.evaluate(f); ok && rangeOf(value) == rangeOf(given) {
			in.dims[name] = value
		}
		return nil
	}
	value := f.value(in.assume)
	if value.Overflowed() || sym.Less(value, sym.Int(0)) {
		return diag.New(diag.InvalidModel, "the dimension %q comes to %s", name, value)
	}
	in.dims[name] = sym.Max(value, sym.Int(0))
	return nil
}

// evaluate returns a formula's value if all of its names are bound.
func (in *inputs) evaluate(f *formula) (sym.Expr, bool) {
	complete := true
	value := f.value(func(name string) sym.Expr {
		e, bound := in.dims[name]
		complete = complete && bound
		return e
	})
	return value, complete && !value.Overflowed()
}

const takenAsOne = "dimensions that were not given are taken as 1"

// explain adds to an error that the assumed dimensions may be its cause.
func (in *inputs) explain(err *diag.Diagnostic) *diag.Diagnostic {
	if len(in.assumed) == 0 || err.Code == diag.Limit {
		return err
	}
	explained := *err
	return explained.Try("%s; give %s with --dim", takenAsOne, quoted(in.assumed))
}

const maxListed = 24

func quoted(names []string) string {
	var parts []string
	for _, name := range names[:min(len(names), maxListed)] {
		parts = append(parts, strconv.Quote(name))
	}
	text := cmp.Or(strings.Join(parts, ", "), "none")
	if len(names) > maxListed {
		text += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return text
}
