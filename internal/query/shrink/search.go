package shrink

import (
	"fmt"

	"memplan/internal/plan"
	"memplan/internal/rewrite/tile"
)

// The work budgets at an effort of 1, in nodes.
const (
	weighingWork = 6_000_000
	judgingWork  = 45_000
	mostAdded    = 6_000

	quickToPack     = 200    // so many added nodes seldom make a search for offsets long
	fruitlessSearch = 15_000 // what such a search counts as if it runs to its end
)

// A candidate is a model that the pipeline has planned.
type candidate struct {
	cover
	limit int64 // that the cover was made for
	verdict
	polished bool
}

// style is a way to choose among covers. Which is best depends on the runtime, so each is tried.
type style struct {
	prices []float64 // of all the extra compute that is allowed, in nodes; the first that keeps the limits counts
	taste            // but for its price
}

var (
	leastCompute  = style{prices: []float64{1e9, mostAdded, mostAdded / 8}}
	fewestNodes   = style{prices: []float64{mostAdded / 32, mostAdded / 4, 2 * mostAdded, 1e9}}
	separateTiles = style{prices: fewestNodes.prices, taste: taste{independent: true}}
	oneRegion     = style{prices: fewestNodes.prices, taste: taste{independent: true, single: true}}
	tightTurning  = style{prices: leastCompute.prices, taste: taste{tight: true, turning: true}}
	tightOneWay   = style{prices: fewestNodes.prices, taste: taste{tight: true}}
)

// allowance is what a search may spend.
type allowance struct {
	weighing, judging int64
	nodes             int64 // that it may add
	packing           bool  // it may search for offsets
}

// search proposes covers for lower and lower limits, and has the pipeline judge them.
type search struct {
	coverer
	*judge
	allowed  allowance
	judging  int64      // what is left of that budget
	whole    *candidate // the model as it is
	proposed []*cover
	judged   []*candidate
	byCuts   map[string]*candidate
	err      error
}

func newSearch(j *judge, chain *tile.Chain, before *plan.Plan, allowed allowance) *search {
	whole := &candidate{verdict: verdict{plan: before}}
	for _, load := range chain.Load {
		whole.Peak = max(whole.Peak, load)
	}
	process := before.HoldsWeights()
	return &search{
		coverer: coverer{j.ctx, chain, j.MaxExtra * j.multiplies, allowed.nodes, process, map[regionKey]*region{}, allowed.weighing},
		judge:   j, allowed: allowed, judging: allowed.judging, whole: whole, judged: []*candidate{whole}, byCuts: map[string]*candidate{},
	}
}

// propose returns a cover that keeps the limits on compute and nodes, or nil. Once the budget for weighing is spent,
// an earlier one will do.
func (s *search) propose(limit int64, st style) (found *cover) {
	for _, price := range st.prices {
		st.price = price / max(s.spare, 1)
		found = s.cover(limit, st.taste)
		s.report()
		if found == nil {
			break
		}
		if s.allows(found.Estimate) {
			s.proposed = append(s.proposed, found)
			return found
		}
	}
	found = nil
	for _, earlier := range s.proposed {
		if s.work <= 0 && earlier.Peak <= limit && (found == nil || earlier.Peak > found.Peak) {
			found = earlier
		}
	}
	return found
}

// try judges the cover for a limit. It returns nil if there is none, or if the budget for judging is spent.
func (s *search) try(limit int64, st style) *candidate {
	found := s.propose(limit, st)
	if found == nil {
		return nil
	}
	key := fmt.Sprint(found.cuts)
	if c, known := s.byCuts[key]; known || s.judging <= 0 || s.err != nil {
		return c
	}
	c := &candidate{cover: *found, limit: limit}
	s.judging -= found.Nodes + int64(len(s.chain.Load))
	if c.verdict, s.err = s.measure(s.chain.Apply(found.cuts), false); s.err != nil || c.extra > s.MaxExtra {
		c = nil
	} else {
		s.judged = append(s.judged, c)
		if c.Nodes <= quickToPack && s.judging > 0 && c.packed() < s.goal() {
			s.polish(c)
		}
	}
	s.byCuts[key] = c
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
func (s *search) polish(c *candidate) {
	if !s.allowed.packing || c.polished || c == s.whole || c.bytes() <= s.Budget || c.packed() == c.bytes() ||
		c.data == nil && s.given.Options.Strategy != plan.Best {
		return
	}
	var searched verdict
	if searched, s.err = s.measure(c.model, true); s.err == nil && searched.bytes() <= c.bytes() {
		c.verdict = searched
	}
	if c.polished = true; c.packed() < c.bytes() {
		s.judging -= fruitlessSearch
	}
}

func (s *search) report() {
	if s.Report != nil {
		left := min(float64(s.work)/float64(s.allowed.weighing), float64(s.judging)/float64(s.allowed.judging))
		s.Report(Progress{Lowest: s.lowest().bytes(), Done: min(1-left, 1)})
	}
}
