package schedule

import (
	"cmp"
	"context"
	"slices"
)

const (
	widthFactor = 4
	maxWidth    = 1 << 16
	minorShare  = 256 // a block below this fraction of the peak is small
)

// solve returns the lowest order that it finds, its peak, and whether no order is lower.
// Each piece gets one quick search; the rest of the work goes to whichever holds the peak.
func (p *problem) solve(ctx context.Context, work *int64) (order []int32, peak int64, proved bool) {
	pieces := p.cut()
	byPeak := func(a, b *piece) int { return cmp.Compare(a.best, b.best) }
	hottest := slices.SortedStableFunc(slices.Values(pieces), func(a, b *piece) int { return byPeak(b, a) })
	for _, c := range hottest {
		if c.floor < c.best && *work > 0 && ctx.Err() == nil {
			n := int64(len(c.tasks))
			*work -= n * (n/32 + 1)
			c.floor = c.bound()
			c.improve(work)
		}
	}
	for *work > 0 && ctx.Err() == nil {
		*work -= int64(len(pieces))
		c := slices.MaxFunc(pieces, byPeak)
		if c.floor >= c.best || c.width >= maxWidth {
			break
		}
		c.improve(work)
	}
	var floor int64
	for _, c := range pieces {
		for _, t := range c.order {
			order = append(order, c.first+t)
		}
		if peak = max(peak, c.best); c.forced {
			floor = max(floor, c.floor)
		}
	}
	return order, peak, floor >= peak
}

// improve searches with a wider beam than before: first over the tasks that matter, then over all.
func (c *piece) improve(work *int64) {
	c.width = max(c.width*widthFactor, 1)
	if coarse := newBeam(&c.problem, c.best/minorShare, work); slices.Contains(coarse.minor, true) {
		c.descend(coarse)
	}
	c.descend(newBeam(&c.problem, 0, work))
}

// descend asks for any lower order, and after a success halves the distance to the lowest that may exist.
func (c *piece) descend(b *beam) {
	lowest, limit := c.floor, c.best-1
	for lowest < c.best && *b.work > 0 {
		order, none := b.search(limit, c.width)
		if order != nil {
			c.order, c.best = order, c.peak(order)
			limit = lowest + (c.best-1-lowest)/2
			continue
		}
		if none {
			c.floor = limit + 1
		}
		lowest, limit = limit+1, c.best-1
	}
}
