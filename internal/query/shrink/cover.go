package shrink

import (
	"math"
	"slices"

	"memplan/internal/rewrite/tile"
)

// A cover is a set of cuts with which no step is expected to need more than some limit. Regions meet at borders
// where every tensor is whole, so each can be weighed alone, and the cheapest cover is a shortest path over the borders.
type cover struct {
	cuts []tile.Cut
	tile.Estimate
}

// taste says which cover is the cheapest.
type taste struct {
	price       float64 // of one multiply-accumulate, in nodes
	independent bool    // no tile may use another's results
	single      bool    // one region has all but the last few steps
	looped      bool    // its regions are loops
	tight       bool    // it counts on the packer to use the bytes of a tensor that are not yet written, or are read
	turning     bool    // its early cuts go in alternate directions
}

func (t taste) cost(e tile.Estimate) float64 {
	return float64(e.Overhead) + float64(t.price*max(e.Multiplies, 0))
}

// coverer finds covers. It remembers each estimate, so that later limits cost less.
type coverer struct {
	cancelled     func() error
	chain         *tile.Chain
	spare         float64 // the multiply-accumulates that may be added
	nodes         int64   // and the nodes
	slowOnColumns bool    // the processor's kernels are slow on short rows
	loops         bool    // a region may be one
	regions       map[regionKey]*region
	work          int64 // what is left of the budget, in nodes weighed
	overdraft     int64 // the borders that may still be looked at, for estimates already made, once that is spent
	longest       int   // the most borders that a region spans
}

func (c *coverer) allows(e tile.Estimate) bool { return e.Multiplies <= c.spare && e.Nodes <= c.nodes }

// walk is the search for one cover. Its slices go by the borders that it may use.
type walk struct {
	*coverer
	taste
	limit   int64
	borders []int
	loads   []int64 // the highest between a border and the next
	starts  []bool  // a region may start there
	paths   []*path // once known
}

// path is the cheapest way from a border to the end. Its cost is infinite if there is none.
type path struct {
	cost float64
	cut  *tile.Cut // nil where the steps up to next run whole
	tile.Estimate
	next int
}

// cover returns the cheapest cover that it finds for a limit, or nil.
func (c *coverer) cover(limit int64, t taste) *cover {
	const lastFew = 6
	w := &walk{coverer: c, taste: t, limit: limit, borders: c.chain.Borders()}
	if t.single {
		w.borders = slices.Delete(w.borders, 1, max(len(w.borders)-lastFew, 1))
	}
	last := len(w.borders) - 1
	w.loads, w.starts, w.paths = make([]int64, last), make([]bool, last), make([]*path, last+1)
	w.paths[last] = &path{}
	// A region starts at the last border before a step that is over the limit, or earlier where fewer bytes cross.
	nearest := int64(-1)
	for at := last - 1; at >= 0; at-- {
		if w.loads[at] = slices.Max(c.chain.Load[w.borders[at]:w.borders[at+1]]); w.loads[at] > limit {
			nearest = limit
		}
		if w.starts[at] = w.crossing(at) < nearest; w.starts[at] {
			nearest = w.crossing(at)
		}
	}
	if math.IsInf(w.pathFrom(0).cost, 1) {
		return nil
	}
	found := &cover{}
	for at := 0; at < last; at = w.paths[at].next {
		p := w.paths[at]
		if p.cut != nil {
			found.cuts = append(found.cuts, *p.cut)
		}
		found.Peak, found.Multiplies = max(found.Peak, p.Peak), found.Multiplies+p.Multiplies
		found.Nodes, found.Overhead = found.Nodes+p.Nodes, found.Overhead+p.Overhead
	}
	if t.turning {
		alternate(found.cuts)
	}
	return found
}

// alternate turns every other early cut round. Its result grows into the bytes that its input gives up, and so ends up
// a tile's length beside it. If all went the same way, the tensors would creep through the arena.
func alternate(cuts []tile.Cut) {
	backwards := true
	for i := len(cuts) - 1; i >= 0; i-- {
		if cut := &cuts[i]; cut.Early {
			backwards = !backwards && cut.Halos == tile.Recomputed
			cut.Backwards = backwards
		}
	}
}

func (w *walk) crossing(at int) int64 { return w.chain.Crossing[w.borders[at]] }

// pathFrom returns the path from a border. Only the borders that a cover can reach are ever asked for.
func (w *walk) pathFrom(at int) *path {
	if w.paths[at] == nil {
		p := &path{cost: math.Inf(1)}
		if w.paths[at] = p; w.loads[at] <= w.limit {
			*p = path{cost: w.pathFrom(at + 1).cost, Estimate: tile.Estimate{Peak: w.loads[at]}, next: at + 1}
		}
		if w.starts[at] && w.cancelled() == nil {
			w.cutFrom(at, p)
		}
	}
	return w.paths[at]
}

// How many ends to try from one start: those that lead to a cover, and those in a row that come no nearer to the
// limit. After those, only an end that fewer bytes cross than any of them is tried.
const (
	enoughEnds = 3
	patience   = 4
)

// cutFrom improves a path with the regions that start at its border. Their ends are chosen as their starts are.
func (w *walk) cutFrom(from int, best *path) {
	nearest, narrowest, lowest, met, stalled := int64(-1), w.limit+1, int64(math.MaxInt64), 0, 0
	for to := from + 1; to < len(w.paths) && to-from <= w.longest && met < enoughEnds && w.work > -w.overdraft; to++ {
		if w.work--; stalled >= patience {
			nearest = narrowest
		} else if w.loads[to-1] > w.limit {
			nearest = w.limit + 1
		}
		var rest float64 // at least
		if w.paths[to] != nil {
			rest = w.paths[to].cost
		}
		if w.crossing(to) >= nearest || rest >= best.cost {
			continue
		}
		cut, peak := w.cheapestCut(from, to, best.cost-rest)
		if cut != nil {
			if cut.cost += w.pathFrom(to).cost; cut.cost < best.cost {
				*best = *cut
			}
		}
		switch {
		case peak == math.MaxInt64: // there is no such region
			continue
		case cut != nil && !math.IsInf(best.cost, 1):
			met++
		case peak < lowest || peak <= w.limit:
			stalled, narrowest = 0, w.limit+1
		default:
			stalled, narrowest = stalled+1, min(narrowest, w.crossing(to))
		}
		nearest, lowest = w.crossing(to), min(lowest, peak)
	}
}

// cheapestCut returns the cheapest way to meet the limit between two borders, or nil if none costs less than most.
// It also returns the lowest peak that it weighed.
func (w *walk) cheapestCut(from, to int, most float64) (best *path, peak int64) {
	peak = math.MaxInt64
	for axis := range w.chain.Rank(w.borders[to]) {
		t := trial{walk: w, regionKey: regionKey{w.borders[from], w.borders[to], axis}, lowest: peak}
		take := func(way tile.Way, e tile.Estimate, ok bool) {
			if ok {
				most = w.cost(e)
				best = &path{most, &tile.Cut{From: t.from, To: t.to, Axis: axis, Way: way}, e, to}
			}
		}
		switch {
		case w.looped:
			take(t.fewestTrips(most))
		case w.independent:
			take(t.fewestTiles(tile.Recomputed, most))
		default:
			for _, halos := range []tile.Halos{tile.Kept, tile.KeptNarrow, tile.Recomputed} {
				take(t.fewestTiles(halos, most))
			}
		}
		peak = t.lowest
	}
	return best, peak
}
