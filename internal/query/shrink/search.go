package shrink

import (
	"fmt"
	"math"
	"slices"

	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/rewrite/tile"
)

// The work budgets at an effort of 1, in nodes.
const (
	weighingWork   = 6_000_000
	judgingWork    = 45_000
	mostAdded      = 6_000
	firstOverdraft = 1_000_000
	longestInTile  = 32 // borders in a region of a later round

	quickToPack     = 200    // so many added nodes seldom make a search for offsets long
	fruitlessSearch = 15_000 // what such a search counts as if it runs to its end
	mostFruitless   = 2      // of those, after which no later stage starts
)

// A candidate is a model that the pipeline has planned.
type candidate struct {
	cover
	limit int64  // that the cover was made for
	round *round // in which it was made; nil for the model as it is
	added int64  // nodes, with those of earlier rounds
	verdict
	polished bool
}

// packed is the least that better offsets could give. Greedy ones may have done without strips, and then have a higher bound.
func (c *candidate) packed() int64 {
	bound := c.plan.Summary.LowerBoundBytes
	if c.round != nil && c.round.chain.Options.Parts && !c.polished {
		bound = min(bound, c.Peak)
	}
	return c.bytes() - c.plan.Summary.ArenaBytes + bound
}

// rewrites describes its cuts, after those of earlier rounds.
func (c *candidate) rewrites() (list []Rewrite) {
	if c.round != nil {
		list = c.round.start.rewrites()
	}
	for _, cut := range c.cuts {
		list = append(list, Rewrite{c.round.chain.Describe(cut), cut.Way, c.round.number})
	}
	return list
}

// style is a way to choose among covers. Which is best depends on the runtime, so each is tried.
type style struct {
	prices []float64 // of all the extra compute that is allowed, in nodes; the first that keeps the limits counts
	taste            // but for its price
}

var (
	leastCompute  = style{prices: []float64{1e9, mostAdded, mostAdded / 8}}
	fewestNodes   = style{prices: []float64{mostAdded / 32, mostAdded / 4, 2 * mostAdded, 1e9}}
	separateTiles = style{fewestNodes.prices, taste{independent: true}}
	oneRegion     = style{fewestNodes.prices, taste{independent: true, single: true}}
	oneLoop       = style{[]float64{0}, taste{looped: true, single: true}}
	loops         = style{[]float64{0}, taste{looped: true}}
	tightTurning  = style{leastCompute.prices, taste{tight: true, turning: true}}
	tightOneWay   = style{fewestNodes.prices, taste{tight: true}}
)

// allowance is what a search may spend.
type allowance struct {
	weighing, judging int64
	nodes             int64 // that it may add
	packing           int64 // searches for offsets that may run to their end
}

// search is the candidates that have been judged.
type search struct {
	*judge
	allowed   allowance
	nodeBytes int64      // what the figure grows by with each node, where that is known
	process   bool       // the figure is that of a whole process, on a computer
	whole     *candidate // the model as it is
	judged    []*candidate
	stages    int   // how often the work budget has been renewed
	fruitless int64 // searches for offsets that ran to their end
	err       error
}

// round proposes covers of one model for lower and lower limits, and has the pipeline judge them.
type round struct {
	*search
	coverer
	number   int        // from 1
	start    *candidate // the model that it cuts
	judging  int64      // what is left of that budget
	proposed []*cover
	byCuts   map[string]*candidate
}

func newSearch(j *judge, before *plan.Plan, allowed allowance) *search {
	whole := &candidate{verdict: verdict{plan: before}}
	return &search{judge: j, allowed: allowed, nodeBytes: nodeBytes(j.given, before), process: before.HoldsWeights(), whole: whole, judged: []*candidate{whole}}
}

func (s *search) newRound(number int, from *candidate, chain *tile.Chain) *round {
	start := *from
	start.Estimate = tile.Estimate{Peak: slices.Max(append([]int64{0}, chain.Load...))}
	return &round{
		search: s, number: number, start: &start, judging: s.allowed.judging, byCuts: map[string]*candidate{},
		coverer: coverer{
			cancelled: s.ctx.Err, chain: chain, spare: (s.MaxExtra - from.extra) * s.multiplies, nodes: s.allowed.nodes - from.added,
			slowOnColumns: s.process, loops: s.process, regions: map[regionKey]*region{}, work: s.allowed.weighing,
			overdraft: firstOverdraft, longest: math.MaxInt,
		},
	}
}

// after returns the round that cuts one of this one's results again.
func (r *round) after(result *candidate) (*round, error) {
	g, err := r.certain(result.model)
	if err != nil {
		return nil, fault(r.ctx, err)
	}
	next := r.newRound(r.number+1, result, r.chainOf(tile.Prepare(g), false))
	next.longest = longestInTile
	next.renew()
	return next, nil
}

// onIntegers returns a round for the model as it is whose tiles are exact only in integer kernels, and so can be smaller.
func (s *search) onIntegers(g rewrite.Graph) *round {
	r := s.newRound(1, s.whole, s.chainOf(g, true))
	r.renew()
	return r
}

// renew gives a later stage of the search a work budget of its own: a third of the first, and then less each time.
func (r *round) renew() {
	r.stages++
	r.work, r.judging = r.allowed.weighing/int64(2+r.stages), r.allowed.judging/int64(2+r.stages)
	r.overdraft = r.work / 8
}

// propose returns a cover that keeps the limits on compute and nodes, or nil. Once the budget for weighing is spent,
// an earlier one will do.
func (r *round) propose(limit int64, st style) (found *cover) {
	for _, price := range st.prices {
		st.price = price / max(r.spare, 1)
		found = r.cover(limit, st.taste)
		r.report()
		if found == nil {
			break
		}
		if r.allows(found.Estimate) {
			r.proposed = append(r.proposed, found)
			return found
		}
	}
	found = nil
	for _, earlier := range r.proposed {
		if r.work <= 0 && earlier.Peak <= limit && (found == nil || earlier.Peak > found.Peak) {
			found = earlier
		}
	}
	return found
}

// try judges the cover for a limit. It returns nil if there is none, or if the budget for judging is spent.
func (r *round) try(limit int64, st style) *candidate {
	found := r.propose(limit, st)
	if found == nil {
		return nil
	}
	key := fmt.Sprint(found.cuts)
	if c, known := r.byCuts[key]; known || r.judging <= 0 || r.err != nil {
		return c
	}
	c := &candidate{cover: *found, limit: limit, round: r, added: r.start.added + found.Nodes}
	r.judging -= found.Nodes + int64(len(r.chain.Load))
	if c.verdict, r.err = r.measure(r.chain.Apply(found.cuts), false); r.err != nil || c.extra > r.MaxExtra {
		c = nil
	} else {
		r.judged = append(r.judged, c)
		if c.added <= quickToPack && !st.tight && r.judging > 0 && c.packed() < r.goal() {
			r.polish(c)
		}
	}
	r.byCuts[key] = c
	return c
}

// goal is the figure that a candidate must reach to be of use.
func (s *search) goal() int64 {
	if s.Budget > 0 {
		return s.Budget
	}
	return s.lowest().bytes()
}

// polish searches for better offsets, unless they could not help.
func (r *round) polish(c *candidate) {
	if r.allowed.packing == 0 || c.polished || c == r.whole || c.bytes() <= r.Budget || c.packed() == c.bytes() ||
		c.data == nil && r.given.Options.Strategy != plan.Best {
		return
	}
	var searched verdict
	if searched, r.err = r.measure(c.model, true); r.err == nil && searched.bytes() <= c.bytes() {
		c.verdict = searched
	}
	if c.polished = true; c.packed() < c.bytes() {
		r.judging, r.fruitless = r.judging-fruitlessSearch, r.fruitless+1
	}
}

// report counts the first stage as half of the search, and each later one as half of the rest.
func (r *round) report() {
	if r.Report != nil {
		left := max(min(float64(r.work)/float64(r.allowed.weighing), float64(r.judging)/float64(r.allowed.judging)), 0)
		r.Report(Progress{Lowest: r.lowest().bytes(), Done: 1 - (1+left)/float64(int(2)<<r.stages)})
	}
}
