package shrink

import (
	"cmp"
	"slices"

	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/tflite"
)

// run returns the best candidate, which may be over the budget. It cuts the model, and then cuts the lowest result
// again for as long as that helps, since a tile can be too large on another axis too.
func (s *search) run(g rewrite.Graph) *candidate {
	const mostRounds = 3
	r := s.newRound(1, s.whole, s.chainOf(g, false))
	if s.allowed.packing > 0 || tflite.Of(s.given.Graph.Model) != nil {
		r.try(r.start.Peak, leastCompute) // offsets in a .tflite file, or cheap tensors made again, may be enough
	}
	for n := 1; ; n++ {
		if s.process {
			r.explore(oneLoop, loops, oneRegion, separateTiles, leastCompute)
		} else if s.given.Options.RuntimeOrders() {
			r.explore(oneRegion, separateTiles, leastCompute)
		} else if r.explore(leastCompute, fewestNodes); r.chain.Options.Parts && s.goesOn() {
			r.renew()
			r.explore(tightTurning, tightOneWay)
		}
		lowest := s.nearLowest()
		if n == mostRounds || !s.goesOn() || s.cheapest(s.Budget) != nil || lowest.data != nil || near(lowest.bytes(), r.start.bytes()) {
			break
		}
		if r, s.err = r.after(lowest); s.err != nil {
			return nil
		}
	}
	if s.Budget > 0 && s.cheapest(s.Budget) == nil && s.given.Options.Fuse == plan.FuseQDQ && s.err == nil {
		r = s.onIntegers(g)
		r.explore(leastCompute, fewestNodes)
	}
	if s.err != nil {
		return nil
	}
	best := cmp.Or(s.cheapest(s.Budget), s.lowest())
	if s.Budget == 0 {
		best = s.nearLowest()
	}
	if s.Budget > 0 || best.data != nil { // else the search for offsets is made once the model is written
		r.polish(best)
	}
	return best
}

// goesOn reports whether another stage may start. Those after the first are of little use with greedy offsets.
func (s *search) goesOn() bool { return s.err == nil && s.fruitless < s.allowed.packing }

// explore tries some styles, unless the budget is met at no cost.
func (r *round) explore(styles ...style) {
	before := len(r.judged)
	for _, st := range styles {
		if best := r.cheapest(r.Budget); r.Budget > 0 && (best == nil || best.extra > 0) {
			r.approach(r.Budget, st)
		}
	}
	for _, st := range styles {
		if r.cheapest(r.Budget) == nil {
			r.descend(st)
		}
	}
	// Greedy offsets can hide the better of two candidates.
	const mostPolished = 2
	promising := slices.SortedStableFunc(slices.Values(r.judged[before:]), func(a, b *candidate) int { return cmp.Compare(a.packed(), b.packed()) })
	promising = slices.CompactFunc(promising, func(a, b *candidate) bool { return near(a.packed(), b.packed()) })
	for _, c := range promising[:min(len(promising), mostPolished)] {
		if lowest := r.lowest().bytes(); r.goesOn() && r.cheapest(r.Budget) == nil && (c.packed() <= r.Budget || !near(c.packed(), lowest)) {
			r.polish(c)
		}
	}
}

// lowest returns the candidate with the lowest figure.
func (s *search) lowest() *candidate {
	return slices.MinFunc(s.judged, func(a, b *candidate) int { return cmp.Compare(a.bytes(), b.bytes()) })
}

// cheapest returns, of the candidates within a budget, the one with the least extra compute and then the fewest nodes.
func (s *search) cheapest(budget int64) (best *candidate) {
	for _, c := range s.judged {
		if c.bytes() <= budget && (best == nil || cmp.Or(cmp.Compare(max(c.extra, 0), max(best.extra, 0)), cmp.Compare(c.added, best.added)) < 0) {
			best = c
		}
	}
	return best
}

// nearLowest returns the cheapest candidate that is about as low as any, and no higher than the model as it is. A
// process's figure is only a prediction, and its time goes more by copies and nodes than by arithmetic.
func (s *search) nearLowest() *candidate {
	if lowest := s.lowest().bytes(); !s.process {
		return s.cheapest(min(lowest+lowest/100, s.whole.bytes()))
	}
	// Limits that are alike can hide processes that are not, so both figures must be near the lowest.
	near := slices.DeleteFunc(slices.Clone(s.judged), func(c *candidate) bool { return c != s.whole && c.bytes() >= s.whole.bytes() })
	for _, figure := range []func(*plan.Plan) int64{(*plan.Plan).Required, (*plan.Plan).Expected} {
		least := figure(slices.MinFunc(near, func(a, b *candidate) int { return cmp.Compare(figure(a.plan), figure(b.plan)) }).plan)
		near = slices.DeleteFunc(near, func(c *candidate) bool { return figure(c.plan) > least+least*3/100 })
	}
	return slices.MinFunc(near, func(a, b *candidate) int { return cmp.Compare(a.added, b.added) })
}
