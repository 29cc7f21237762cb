package planner

import (
	"context"
	"math"
	"slices"

	"memplan/internal/base/lists"
	"memplan/internal/base/radix"
)

// Work allowed for each item in one first-fit pass, and for all passes over a problem before the later orders are
// left out.
const (
	passWorkPerItem  = 1500
	passWorkBase     = 200e6
	orderWorkPerItem = 150 // for sorting it and reaching it in memory
	greedyWork       = 500e6
)

// greedyOrders are tried in turn. Each lists its sort keys from the least significant to the most; high keys go first.
func greedyOrders(p *problem) [][]func(*item) int64 {
	return [][]func(*item) int64{
		{itemLength, itemSize},
		{itemSize, p.busiestLoad()},
		{itemSize, itemLength},
		{itemArea},
		{itemSize},
		{itemSize, func(it *item) int64 { return -int64(it.lo) }},
		{itemSize, func(it *item) int64 { return int64(it.hi) }},
	}
}

// busiestLoad returns a key that gives the highest load in an item's life. It builds a tree of maxima on first use.
func (p *problem) busiestLoad() func(*item) int64 {
	var tree []int64
	return func(it *item) (load int64) {
		if tree == nil {
			tree = append(make([]int64, p.sections), p.loads()...)
			for i := p.sections - 1; i > 0; i-- {
				tree[i] = max(tree[2*i], tree[2*i+1])
			}
		}
		for lo, hi := it.lo+p.sections, it.hi+p.sections; lo < hi; lo, hi = (lo+1)/2, hi/2 {
			load = max(load, tree[lo], tree[hi-1])
		}
		return load
	}
}

func itemSize(it *item) int64   { return it.size }
func itemLength(it *item) int64 { return int64(it.hi - it.lo) }

// itemArea orders items as size times length does, without overflow.
func itemArea(it *item) int64 {
	return int64(math.Float64bits(float64(it.size) * float64(itemLength(it))))
}

// greedy gives the block the lowest of several first-fit passes, or the first that is no higher than enough.
func (j *job) greedy(b *block, enough int64, strategy Strategy) error {
	p := &b.problem
	if len(p.items) == 1 {
		offset := max(p.items[0].fixed, 0)
		b.packing = packing{[]int64{offset}, offset + p.items[0].size}
		return nil
	}
	if err := checkFixed(p); err != nil {
		return err
	}
	taken := newOccupancy(p)
	b.height = MaxBytes + 1
	for k, keys := range greedyOrders(p) {
		order := lists.Indexes[int32](len(p.items))
		for _, key := range keys {
			radix.Sort(order, func(i int32) int64 { return -key(&p.items[i]) })
		}
		taken.localise(order)
		if packed, ok := firstFit(j.ctx, p, taken, order, b.height); ok {
			b.packing = packed
		}
		if err := j.ctx.Err(); err != nil {
			return err
		}
		if b.offsets == nil {
			continue
		}
		if k == 0 && strategy == Best && len(p.items) > mostSearched {
			j.fitWindows(b, enough) // mending a few places costs less than another pass
		}
		taken.work += orderWorkPerItem * int64(len(order))
		if b.height <= enough || taken.work+taken.work/int64(k+1) > greedyWork {
			break
		}
	}
	if b.offsets == nil {
		return ErrOverflow
	}
	return nil
}

// firstFit gives each item in turn the lowest offset that is free. It gives up on reaching the height to beat.
func firstFit(ctx context.Context, p *problem, taken *occupancy, order []int32, beat int64) (packing, bool) {
	taken.clear()
	packed := packing{offsets: make([]int64, len(p.items))}
	place := func(i int32, offset int64) {
		taken.take(&p.items[i], offset)
		packed.offsets[i], packed.height = offset, max(packed.height, offset+p.items[i].size)
	}
	for i := range p.items {
		if offset := p.items[i].fixed; offset != notFixed {
			place(int32(i), offset)
		}
	}
	limit := taken.work + passWorkBase
	for n, i := range order {
		if limit += passWorkPerItem; p.items[i].fixed == notFixed {
			place(i, taken.lowestFree(&p.items[i], 0, limit))
		}
		if packed.height >= beat || n%4096 == 4095 && ctx.Err() != nil {
			return packing{}, false
		}
	}
	return packed, true
}

// checkFixed returns a *ClashError if two fixed items overlap.
func checkFixed(p *problem) error {
	var fixed []int32
	for i := range p.items {
		if p.items[i].fixed != notFixed {
			fixed = append(fixed, int32(i))
		}
	}
	if len(fixed) < 2 {
		return nil
	}
	// Taken from the bottom up, an item clashes exactly if something that it meets ends above its offset.
	radix.Sort(fixed, func(i int32) int64 { return p.items[i].fixed })
	taken := newOccupancy(p)
	for _, i := range fixed {
		it := &p.items[i]
		if taken.top(it) > it.fixed {
			k := slices.IndexFunc(fixed, func(j int32) bool {
				other := &p.items[j]
				return other.fixed+other.size > it.fixed && other.meets(it)
			})
			a, b := int(p.items[fixed[k]].id), int(it.id)
			return &ClashError{min(a, b), max(a, b)}
		}
		taken.take(it, it.fixed)
	}
	return nil
}

// localise rearranges the order of a huge problem of short-lived items so that a pass stays in the processor's cache:
// each eighth of it is taken stretch by stretch in time. Items of different stretches seldom meet, so little changes.
func (o *occupancy) localise(order []int32) {
	const stretchBits = 12
	if len(order) < 1<<17 || len(o.levels) > 6 {
		return
	}
	for tier := range slices.Chunk(order, len(order)/8+1) {
		radix.Sort(tier, func(i int32) int64 { return int64(i >> stretchBits) })
	}
}
