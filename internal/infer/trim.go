package infer

import (
	"slices"

	"memplan/internal/ir"
)

// maxTrimmed is about as far as the bottom of a range is raised.
const maxTrimmed = 1 << 10

// trimmed raises the bottom of each range past the values at which the model is proved unable to run,
// such as images smaller than a kernel. Tensors are empty there, and those special cases would make
// every later expression long and its bound loose.
func trimmed(m *ir.Model, in *inputs) *inputs {
	all, ranged := in.independentDims()
	binding, work := in.Binding, 0
	invalid := func(dims box) bool {
		binding.Dims = dims
		narrowed, err := bind(m, binding)
		if err == nil {
			e := newEngine(m, narrowed, false)
			e.budget = 0
			err = e.run()
			work += e.work
		}
		return isInvalid(err)
	}
	if len(ranged) == 0 || !invalid(all.corner(bottom)) || invalid(all.corner(top)) {
		return in
	}
	// A second round gains from what the first has cut off the other ranges.
	for _, name := range slices.Repeat(ranged, min(len(ranged), 2)) {
		for step := int64(1); all[name].Min < min(all[name].Max, maxTrimmed) && work < splitBudget; {
			r := all[name]
			last := r.Min + min(step, r.Max-r.Min) - 1
			// A single point is cheap to try, and rules out most of the dearer proofs that would fail.
			if invalid(all.corner(top).with(name, last, last)) && invalid(all.with(name, r.Min, last)) {
				all, step = all.with(name, last+1, r.Max), 2*step
			} else if step = step / 4; step == 0 && last == r.Min {
				break
			}
			step = max(step, 1)
		}
	}
	binding.Dims = all
	if narrowed, err := bind(m, binding); err == nil {
		return narrowed
	}
	return in
}
