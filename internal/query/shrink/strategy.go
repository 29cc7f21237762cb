package shrink

import (
	"cmp"
	"math"
	"slices"

	"memplan/internal/plan"
	"memplan/internal/tflite"
)

func between(a, b int64) int64 { return int64(math.Sqrt(float64(a) * float64(b))) }

// near reports whether two figures differ too little to be worth any nodes or any search.
func near(low, high int64) bool { return high-low <= high/50 }

// lowestLimit returns about the lowest limit for which there is a cover.
func (s *search) lowestLimit(st style) int64 {
	failed, met := int64(0), s.whole.Peak
	for !near(failed, met) && met-failed > 1 {
		limit := met * 2 / 3
		if failed > 0 {
			limit = max(between(failed, met), failed+1)
		}
		if found := s.propose(limit, st); found != nil {
			met = found.Peak
		} else {
			failed = max(limit, 1)
		}
	}
	return met
}

// descend looks for the lowest figure. An estimate knows nothing of what nodes cost or of a runtime's own order, so it
// judges the lowest limit, then higher ones for as long as they are better, and then those around the best.
func (s *search) descend(st style) {
	const firstRise, worseInARow = 1.06, 2
	var best *candidate
	rise, worse := firstRise, 0
	lowest := s.lowestLimit(st)
	for limit := lowest; limit < s.whole.Peak && worse < worseInARow; limit = max(int64(float64(limit)*rise), limit+1) {
		// Without a footprint the figure is seldom below the estimate.
		if s.whole.plan.Footprint == nil && limit > s.lowest().bytes() {
			return
		}
		switch c := s.try(limit, st); {
		case c == nil || c == best:
		case best == nil || c.bytes() <= best.bytes() || near(best.bytes(), c.bytes()):
			if worse = 0; best == nil || c.bytes() <= best.bytes() {
				best = c
			}
		default:
			worse++
		}
		rise = min(rise*rise, 1.4)
	}
	if best != nil && best.limit > lowest {
		s.try(best.limit*7/6, st)
		s.try(max(best.limit*6/7, lowest), st)
	}
}

// approach looks for the highest limit whose cover meets a budget, starting where the model as it is suggests.
func (s *search) approach(budget int64, st style) {
	const rounds = 5
	over, under := s.whole, (*candidate)(nil)
	limit := min(budget, s.whole.Peak-1)
	if s.whole.plan.Footprint != nil {
		limit = max(s.whole.Peak-(s.whole.bytes()-budget), s.whole.Peak/8)
	}
	for range rounds {
		switch c := s.try(limit, st); {
		case c == nil || c == over || c == under:
			return
		case c.bytes() <= budget:
			under = c
		case c.bytes() >= over.bytes():
			return
		default:
			over = c
		}
		switch {
		case under == nil:
			limit = max(over.Peak-max(over.bytes()-budget, over.Peak/50), over.Peak/2)
		case budget-under.bytes() <= budget/16 || over.Peak-under.limit <= over.Peak/16:
			return
		default:
			limit = min(under.limit+budget-under.bytes(), between(under.limit, over.Peak))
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
		if c.bytes() <= budget && (best == nil || cmp.Or(cmp.Compare(max(c.extra, 0), max(best.extra, 0)), cmp.Compare(c.Nodes, best.Nodes)) < 0) {
			best = c
		}
	}
	return best
}

// nearLowest returns the cheapest candidate that is about as low as any. A process's figure is only a prediction, and
// its time goes more by copies and nodes than by arithmetic.
func (s *search) nearLowest() *candidate {
	if lowest := s.lowest().bytes(); !s.process {
		return s.cheapest(lowest + lowest/100)
	}
	// Limits that are alike can hide processes that are not, so both figures must be near the lowest.
	near := slices.Clone(s.judged)
	for _, figure := range []func(*plan.Plan) int64{(*plan.Plan).Required, (*plan.Plan).Expected} {
		least := figure(slices.MinFunc(near, func(a, b *candidate) int { return cmp.Compare(figure(a.plan), figure(b.plan)) }).plan)
		near = slices.DeleteFunc(near, func(c *candidate) bool { return figure(c.plan) > least+least*3/100 })
	}
	return slices.MinFunc(near, func(a, b *candidate) int { return cmp.Compare(a.Nodes, b.Nodes) })
}

// run returns the best candidate, which may be over the budget.
func (s *search) run() *candidate {
	styles := []style{leastCompute, fewestNodes}
	if s.given.Options.RuntimeOrders() {
		styles = []style{oneRegion, separateTiles, leastCompute}
	} else if s.chain.Options.Parts {
		styles = append(styles, tightTurning, tightOneWay)
	}
	if s.allowed.packing || tflite.Of(s.given.Graph.Model) != nil {
		s.try(s.whole.Peak, leastCompute) // offsets in a .tflite file, or cheap tensors made again, may be enough
	}
	for _, st := range styles {
		if best := s.cheapest(s.Budget); s.Budget > 0 && (best == nil || best.extra > 0) {
			s.approach(s.Budget, st)
		}
	}
	for _, st := range styles {
		if s.cheapest(s.Budget) == nil {
			s.descend(st)
		}
	}
	if s.err != nil {
		return nil
	}
	// Greedy offsets can hide the better of two candidates.
	promising := slices.MinFunc(s.judged, func(a, b *candidate) int { return cmp.Compare(a.packed(), b.packed()) })
	if s.cheapest(s.Budget) == nil && !near(promising.packed(), s.lowest().packed()) {
		s.polish(promising)
	}
	best := cmp.Or(s.cheapest(s.Budget), s.lowest())
	if s.Budget == 0 {
		best = s.nearLowest()
	}
	if s.Budget > 0 || best.data != nil { // else the search for offsets is made once the model is written
		s.polish(best)
	}
	return best
}
