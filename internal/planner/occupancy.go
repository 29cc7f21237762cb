package planner

import (
	"math/bits"
	"slices"

	"memplan/internal/base/sym"
)

// occupancy answers "what is the lowest offset free during these sections?" without a table of overlapping pairs.
//
// Sections are grouped into buckets, the leaves of a binary tree. An item that covers only part of a bucket is listed
// there with its lifetime. The buckets that it covers whole are covered by a few tree nodes, which keep bare address
// ranges, merged where they touch: 100,000 stacked buffers are one range.
type occupancy struct {
	bucketOf []int32      // by section, with one more for the end
	starts   []int32      // by bucket, with one more for the end: its first section
	partial  [][]tenant   // by bucket, sorted by offset
	levels   [][]treeNode // levels[k][i] covers the buckets from i<<k to (i+1)<<k
	lists    [][]extent   // the sorted lists that one query must avoid
	filtered []extent     // storage for lists made from partial
	work     int64
}

// extent is a half-open range of addresses.
type extent struct{ from, to int64 }

type tenant struct {
	extent
	run
}

type treeNode struct {
	always []extent // taken in all of the node's sections
	ever   []extent // taken in any of them, by items that reach no higher node
}

// bucketEnds is the most lifetimes that start or end inside one bucket.
const bucketEnds = 512

func newOccupancy(p *problem) *occupancy {
	o := &occupancy{bucketOf: make([]int32, p.sections+1), starts: []int32{0}}
	var one [1]run
	ends := o.bucketOf
	for i := range p.items {
		for _, r := range p.items[i].alive(&one) {
			ends[r.lo]++
			ends[r.hi]++
		}
	}
	ends[0] = 0
	var inside int32
	for s := int32(1); s <= p.sections; s++ {
		if inside += ends[s]; inside > bucketEnds || s == p.sections {
			o.starts, inside = append(o.starts, s), 0
		}
		o.bucketOf[s] = int32(len(o.starts) - 1)
	}
	var widest int32
	for i := range p.items {
		lo, hi := o.wholeBuckets(p.items[i].run)
		widest = max(widest, hi-lo)
	}
	o.partial = make([][]tenant, len(o.starts)-1)
	o.levels = make([][]treeNode, bits.Len32(uint32(widest)))
	for k := range o.levels {
		o.levels[k] = make([]treeNode, len(o.partial)>>k+1)
	}
	return o
}

func (o *occupancy) clear() {
	for b := range o.partial {
		o.partial[b] = o.partial[b][:0]
	}
	for _, level := range o.levels {
		for i, n := range level {
			level[i] = treeNode{n.always[:0], n.ever[:0]}
		}
	}
}

// wholeBuckets returns the range of buckets that lie inside r; there are none unless lo < hi.
func (o *occupancy) wholeBuckets(r run) (lo, hi int32) {
	lo, hi = o.bucketOf[r.lo], o.bucketOf[r.hi]
	if o.starts[lo] < r.lo {
		lo++
	}
	return lo, hi
}

// visit calls edge for each bucket that r covers in part, and node for the tree nodes that r touches, other than
// those beneath one that it covers whole.
func (o *occupancy) visit(r run, edge func(bucket int32), node func(n *treeNode, whole bool)) {
	first, last := o.bucketOf[r.lo], o.bucketOf[r.hi-1]
	lo, hi := o.wholeBuckets(r)
	if first < lo || first >= hi {
		edge(first)
	}
	if last != first && last >= hi {
		edge(last)
	}
	for k, level := range o.levels {
		if first < lo || first >= hi {
			node(&level[first], false)
		}
		if last != first && last >= hi {
			node(&level[last], false)
		}
		if k == len(o.levels)-1 {
			for i := lo; i < hi; i++ {
				node(&level[i], true)
			}
		} else if lo < hi {
			if lo&1 == 1 {
				node(&level[lo], true)
			}
			if hi&1 == 1 {
				node(&level[hi-1], true)
			}
		}
		first, last, lo, hi = first>>1, last>>1, (lo+1)>>1, hi>>1
	}
}

// take marks the item's bytes at offset as used.
func (o *occupancy) take(it *item, offset int64) {
	e := extent{offset, offset + it.size}
	var one [1]run
	for _, r := range it.alive(&one) {
		o.visit(r, func(bucket int32) {
			list := append(o.partial[bucket], tenant{})
			i := len(list) - 1
			for ; i > 0 && list[i-1].from > offset; i-- {
				list[i] = list[i-1]
			}
			list[i], o.partial[bucket] = tenant{e, r}, list
		}, func(n *treeNode, whole bool) {
			n.ever = o.unite(n.ever, e)
			if whole {
				n.always = o.unite(n.always, e)
			}
		})
	}
}

// unite adds e to a sorted list of ranges that do not touch.
func (o *occupancy) unite(list []extent, e extent) []extent {
	i := firstEndingAfter(list, e.from-1)
	j := i
	for ; j < len(list) && list[j].from <= e.to; j++ {
		e = extent{min(e.from, list[j].from), max(e.to, list[j].to)}
	}
	o.work += 8
	if j == i+1 {
		list[i] = e
		return list
	}
	o.work += int64(len(list)-j) / 8
	return slices.Replace(list, i, j, e)
}

func firstEndingAfter(list []extent, offset int64) int {
	lo, hi := 0, len(list)
	for lo < hi {
		if mid := (lo + hi) / 2; list[mid].to <= offset {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// gather fills o.lists with what is taken while the item is alive.
func (o *occupancy) gather(it *item) {
	o.lists, o.filtered = o.lists[:0], o.filtered[:0]
	add := func(list []extent) {
		if len(list) > 0 {
			o.lists = append(o.lists, list)
		}
	}
	var one [1]run
	for _, r := range it.alive(&one) {
		o.visit(r, func(bucket int32) {
			add(o.filter(o.partial[bucket], r))
		}, func(n *treeNode, whole bool) {
			if whole {
				add(n.ever)
			} else {
				add(n.always)
			}
		})
	}
}

// filter returns the ranges of the tenants that are alive during r, which are sorted by start and may overlap. It
// avoids branches, since no processor could predict them.
func (o *occupancy) filter(tenants []tenant, r run) []extent {
	start := len(o.filtered)
	o.filtered = slices.Grow(o.filtered, len(tenants))
	out, n := o.filtered[start:start+len(tenants)], 0
	for i := range tenants {
		t := &tenants[i]
		out[n] = t.extent
		n += int(uint32((t.lo-r.hi)&(r.lo-t.hi)) >> 31)
	}
	o.filtered = o.filtered[:start+n]
	o.work += int64(len(tenants)) / 2
	return out[:n]
}

// lowestFree returns the lowest offset at which the item fits, from a given one up. Once o.work passes limit it
// settles for the top of everything that the item meets.
func (o *occupancy) lowestFree(it *item, offset, limit int64) int64 {
	o.gather(it)
	for settled := false; !settled && offset <= MaxBytes; {
		settled = true
		if o.work > limit {
			return sym.Align(max(offset, o.top(it)), it.align)
		}
		for k, list := range o.lists {
			i, end, size := 0, offset, it.size
			for ; i < len(list) && list[i].from < end+size; i++ {
				end = max(end, list[i].to)
			}
			if end > offset {
				offset, settled = sym.Align(end, it.align), false
			}
			o.lists[k] = list[i:]
			o.work += int64(i) + 1
		}
	}
	return offset
}

// top returns the end of the highest range that is taken while the item is alive.
func (o *occupancy) top(it *item) (top int64) {
	o.gather(it)
	for _, list := range o.lists {
		if len(list) > bucketEnds { // too long to be a filtered list, so its ranges do not overlap
			list = list[len(list)-1:]
		}
		for _, e := range list {
			top = max(top, e.to)
		}
	}
	return top
}
