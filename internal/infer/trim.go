package infer

import (
	"memplan/internal/diag"
	"memplan/internal/ir"
)

// maxTrimmed is how many values may come off the bottom of a range.
const maxTrimmed = 1 << 14

// trimmed raises the bottom of each range past the values at which the model is proved unable to run,
// such as images smaller than a kernel. Tensors are empty there, and those special cases would make
// every later expression long and its bound loose.
func trimmed(m *ir.Model, in *inputs) *inputs {
	all, ranged := in.independentDims()
	binding := in.Binding
	invalid := func(dims box) bool {
		binding.Dims = dims
		narrowed, err := bind(m, binding)
		if err == nil {
			e := newEngine(m, narrowed, false)
			e.budget = 0
			err = e.run()
		}
		return err != nil && err.Code == diag.InvalidModel
	}
	if len(ranged) == 0 || !invalid(all.corner(bottom)) || invalid(all.corner(top)) {
		return in
	}
	for _, name := range ranged {
		// Single points are cheap, and suggest where to cut; the walk over all that is cut off proves it.
		r := all[name]
		failsAt := func(n int64) bool { return invalid(all.corner(top).with(name, n, n)) }
		if !failsAt(r.Min) {
			continue
		}
		bad, good := r.Min, r.Min+1
		for good < r.Max && good-r.Min < maxTrimmed && failsAt(good) {
			bad, good = good, good+min(good-r.Min+1, r.Max-good)
		}
		for bad+1 < good {
			if middle := bad + (good-bad)/2; failsAt(middle) {
				bad = middle
			} else {
				good = middle
			}
		}
		if invalid(all.with(name, r.Min, bad)) {
			all = all.with(name, good, r.Max)
		}
	}
	binding.Dims = all
	if narrowed, err := bind(m, binding); err == nil {
		return narrowed
	}
	return in
}
