package shrink

import (
	"cmp"
	"math"
	"slices"
)

// The ways to choose the limits for which covers are judged.

func between(a, b int64) int64 { return int64(math.Sqrt(float64(a) * float64(b))) }

// near reports whether two figures differ too little to be worth any nodes or any search.
func near(low, high int64) bool { return high-low <= high/50 }

// lowestLimit returns about the lowest limit for which there is a cover.
func (r *round) lowestLimit(st style) int64 {
	failed, met := int64(0), r.start.Peak
	if r.stages > 0 { // a later stage must promise a good deal more than what is known
		const least = 32
		lowest := r.lowest()
		bound := min(lowest.plan.Summary.LowerBoundBytes, met)
		found := r.propose(bound-bound/least, st)
		if found == nil {
			return met
		}
		met = found.Peak
	}
	for !near(failed, met) && met-failed > 1 {
		limit := met * 2 / 3
		if failed > 0 {
			limit = max(between(failed, met), failed+1)
		}
		if found := r.propose(limit, st); found != nil {
			met = found.Peak
		} else {
			failed = max(limit, 1)
		}
	}
	return met
}

// descend looks for the lowest figure. An estimate knows nothing of what nodes cost or of a runtime's own order, so it
// judges the lowest limit, then higher ones for as long as they are better, and then those around the best.
func (r *round) descend(st style) {
	if r.nodeBytes > 0 {
		r.scan(st)
		return
	}
	const firstRise, worseInARow = 1.06, 2
	var best *candidate
	rise, worse := firstRise, 0
	lowest := r.lowestLimit(st)
	for limit := lowest; limit < r.start.Peak && worse < worseInARow; limit = max(int64(float64(limit)*rise), limit+1) {
		// Without a footprint the figure is seldom below the estimate.
		if r.start.plan.Footprint == nil && limit > r.lowest().bytes() {
			return
		}
		switch c := r.try(limit, st); {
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
		r.try(best.limit*7/6, st)
		r.try(max(best.limit*6/7, lowest), st)
	}
}

// approach looks for the highest limit whose cover meets a budget, starting where the model as it is suggests.
func (r *round) approach(budget int64, st style) {
	const rounds = 5
	over, under := r.start, (*candidate)(nil)
	limit := min(budget, r.start.Peak-1)
	if r.start.plan.Footprint != nil {
		limit = max(r.start.Peak-(r.start.bytes()-budget), r.start.Peak/8)
	}
	for range rounds {
		switch c := r.try(limit, st); {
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

// scan is descend for a runtime whose nodes cost a known number of bytes. The figure can then be foreseen, so it weighs
// many limits, and judges only the covers that promise most.
func (r *round) scan(st style) {
	const mostJudged = 5
	type proposal struct{ limit, bytes int64 }
	var proposals []proposal
	lowest := int64(math.MaxInt64)
	for limit := r.start.Peak - 1; limit > 0; {
		found := r.propose(limit, st)
		if found == nil || found.Overhead*r.nodeBytes > lowest {
			break
		}
		proposals = append(proposals, proposal{limit, found.Peak + found.Overhead*r.nodeBytes})
		lowest, limit = min(lowest, proposals[len(proposals)-1].bytes), found.Peak-found.Peak/32-1
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(a.bytes, b.bytes) })
	for _, p := range proposals[:min(len(proposals), mostJudged)] {
		if p.bytes < r.start.Peak {
			r.try(p.limit, st)
		}
	}
}
