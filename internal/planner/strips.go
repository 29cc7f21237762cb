package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"memplan/internal/base/lists"
	"memplan/internal/base/radix"
)

// Strip is a run of a buffer's bytes that is held at times when the whole buffer is not. A buffer and its strips are
// one rigid figure, such as a result that grows as its tiles are written, or an input that shrinks as they are read:
//
//	xxxxxxx
//	xxxxx  yyyy     y grows into the bytes that x gives up.
//	xxx  yyyyyy
//	   yyyyyyyy
type Strip struct {
	Buffer
	Of    int   // the index of its buffer
	Above int64 // its offset within that
}

// PackStrips is Pack for buffers with strips, none of which is fixed or aligned. First fit places whole figures, in
// orders that learn from what ended too high. The search then packs the plain buffers around the figures, so the only
// proof is a height at the max load.
func PackStrips(ctx context.Context, buffers []Buffer, strips []Strip, o Options) (Result, error) {
	if len(strips) == 0 {
		return Pack(ctx, buffers, o)
	}
	all := slices.Clone(buffers)
	for i, s := range strips {
		if s.Of < 0 || s.Of >= len(buffers) || s.Above < 0 || s.Size > buffers[s.Of].Size-s.Above {
			return Result{}, fmt.Errorf("strip %d lies outside its buffer", i)
		}
		all = append(all, s.Buffer)
	}
	for i := range all {
		if err := all[i].Validate(); err != nil {
			return Result{}, fmt.Errorf("buffer %d: %w", i, err)
		}
	}
	f := newFigures(ctx, all, strips)
	result := Result{Offsets: make([]int64, len(buffers))}
	result.LowerBound, _ = f.parts.maxLoad()
	enough := max(result.LowerBound, o.Capacity)
	if f.fitInFixedOrders(enough, nil, nil); f.order == nil {
		return Result{}, cmp.Or(ctx.Err(), ErrOverflow)
	}
	if o.Strategy == Best {
		f.improve(enough, budget(o, len(all)))
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	for i, offset := range f.best.offsets {
		result.Offsets[f.outlines.items[i].id] = offset
	}
	if result.Height = f.best.height; o.Strategy == Best && result.Height > enough {
		around, err := packAround(ctx, all, strips, result.Offsets, o)
		if err != nil {
			return Result{}, err
		}
		if around.Height < result.Height {
			result.Offsets, result.Height = around.Offsets[:len(buffers)], around.Height
		}
	}
	result.Optimal, result.Infeasible = result.Height == result.LowerBound, o.Capacity > 0 && result.LowerBound > o.Capacity
	return result, nil
}

// packAround fixes each figure that has strips where it is, and searches for the other offsets.
func packAround(ctx context.Context, all []Buffer, strips []Strip, offsets []int64, o Options) (Result, error) {
	for i, s := range strips {
		whole, strip := &all[s.Of], &all[len(offsets)+i]
		whole.Fixed, whole.Offset, strip.Fixed, strip.Offset = true, offsets[s.Of], true, offsets[s.Of]+s.Above
	}
	j := job{ctx: ctx, buffers: all, progress: o.Progress, budget: budget(o, len(all)) / 2}
	return j.pack(o)
}

// figures packs buffers with their strips by first fit.
type figures struct {
	ctx      context.Context
	parts    problem  // the buffers and the strips
	outlines problem  // an item for each buffer, which spans its strips too
	members  [][]part // by outline
	taken    *occupancy

	best  packing // by outline
	order []int32 // that gave it
}

// part is a buffer or a strip, at its place in a figure.
type part struct {
	*item
	above int64
}

func newFigures(ctx context.Context, all []Buffer, strips []Strip) *figures {
	f := &figures{ctx: ctx, best: packing{height: MaxBytes + 1}}
	f.parts, _ = newProblem(all)
	f.outlines.sections, f.taken = f.parts.sections, newOccupancy(&f.parts)
	buffers := len(all) - len(strips)
	outlineOf := make([]int, buffers) // plus 1
	for i := range f.parts.items {
		p, whole := part{item: &f.parts.items[i]}, int(f.parts.items[i].id)
		if whole >= buffers {
			whole, p.above = strips[whole-buffers].Of, strips[whole-buffers].Above
		}
		if outlineOf[whole] == 0 {
			f.outlines.items, f.members = append(f.outlines.items, item{run: p.run, size: all[whole].Size, id: int32(whole)}), append(f.members, nil)
			outlineOf[whole] = len(f.members)
		}
		at := outlineOf[whole] - 1
		f.outlines.items[at].run, f.members[at] = f.outlines.items[at].hull(p.run), append(f.members[at], p)
	}
	return f
}

// fitInFixedOrders tries each greedy order as it is, and with the figures first.
func (f *figures) fitInFixedOrders(enough int64, given []int32, offsets []int64) {
	until := f.taken.work + greedyWork
	for _, keys := range greedyOrders(&f.outlines) {
		order := lists.Indexes[int32](len(f.members))
		for _, key := range keys {
			radix.Sort(order, func(i int32) int64 { return -key(&f.outlines.items[i]) })
		}
		for range 2 {
			if f.best.height <= enough || f.taken.work > until {
				return
			}
			f.fit(order, given, offsets)
			radix.Sort(order, f.rank)
		}
	}
}

// rank orders figures as they lie if each grows into what the one before it gives up. One that grows from its foot lies
// below that one, and one that grows from its head lies above. Plain buffers come last.
func (f *figures) rank(i int32) int64 {
	outline, parts := &f.outlines.items[i], f.members[i]
	switch first := parts[0]; {
	case len(parts) == 1:
		return int64(f.outlines.sections) + 1
	case first.above > 0 && first.above+first.size == outline.size:
		return int64(outline.hi)
	}
	return -int64(outline.hi)
}

// improve spends some work twice: it mends the large figures alone, which the small ones would pin down, then fits those around them and mends all.
func (f *figures) improve(enough, work int64) {
	const smallShare = 24
	large := slices.DeleteFunc(slices.Clone(f.order), func(i int32) bool { return f.outlines.items[i].size < enough/smallShare })
	if f.best.height > enough && 0 < len(large) && len(large) < len(f.order) {
		start := packing{offsets: f.best.offsets}
		for _, i := range large {
			start.height = max(start.height, start.offsets[i]+f.outlines.items[i].size)
		}
		if start.height > enough {
			mended := f.mend(start, large, enough, work)
			f.fitInFixedOrders(enough, large, mended.offsets)
		}
	}
	if f.best.height > enough {
		f.best = f.mend(f.best, f.order, enough, work)
	}
}

// fit keeps the given figures at their offsets, and gives each other in turn the lowest that is free.
func (f *figures) fit(order, given []int32, offsets []int64) {
	f.taken.clear()
	packed, done := packing{offsets: make([]int64, len(order))}, make([]bool, len(order))
	place := func(i int32, offset int64) {
		for _, p := range f.members[i] {
			f.taken.take(p.item, offset+p.above)
		}
		f.taken.work += orderWorkPerItem
		packed.offsets[i], packed.height, done[i] = offset, max(packed.height, offset+f.outlines.items[i].size), true
	}
	for _, i := range given {
		place(i, offsets[i])
	}
	limit := f.taken.work + passWorkBase
	for n, i := range order {
		if limit += passWorkPerItem * int64(len(f.members[i])); !done[i] {
			place(i, f.lowestFree(f.members[i], limit))
		}
		if packed.height >= f.best.height || n%4096 == 4095 && f.ctx.Err() != nil {
			return
		}
	}
	f.best, f.order = packed, slices.Clone(order)
}

// lowestFree raises a figure until each of its parts is content.
func (f *figures) lowestFree(parts []part, limit int64) (offset int64) {
	for at, content := 0, 0; content < len(parts); at, content = (at+1)%len(parts), content+1 {
		if free := f.taken.lowestFree(parts[at].item, offset+parts[at].above, limit) - parts[at].above; free > offset {
			offset, content = free, 0
		}
	}
	return offset
}
