package infer

import (
	"memplan/internal/ir"
	"memplan/internal/shape"
)

// RunWithoutUnrolling sizes a valid model's loops by induction alone, as it must for very many trips.
func RunWithoutUnrolling(m *ir.Model, b Binding) *shape.Result {
	in, _ := bind(m, b)
	e := newEngine(m, in, true)
	e.budget = 0
	if err := e.run(); err != nil {
		panic(err)
	}
	r, _ := e.result(nil)
	return r
}
