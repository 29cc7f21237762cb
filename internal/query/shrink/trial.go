package shrink

import (
	"slices"

	"memplan/internal/rewrite/tile"
)

type regionKey struct{ from, to, axis int }

// region is what has been learnt of one. It is nil where there is none.
type region struct {
	tile.Bounds
	counts    [][]tile.Count // by tile.Halos, as far as those differ
	loops     []tile.Count
	estimates map[tile.Way]tile.Estimate
}

// trial weighs the ways to cut one region.
type trial struct {
	*walk
	regionKey
	built  *tile.Region
	lowest int64 // of the peaks that were weighed
}

func (t *trial) build() *tile.Region {
	if t.built == nil {
		t.work -= int64(t.to - t.from)
		t.built = t.chain.Region(t.from, t.to, t.axis)
	}
	return t.built
}

func (t *trial) region() *region {
	r, known := t.regions[t.regionKey]
	if known || t.work <= 0 {
		return r
	}
	if built := t.build(); built != nil && !t.rowsWillDo(built) {
		r = &region{Bounds: built.Bounds, counts: countsOf(built), estimates: map[tile.Way]tile.Estimate{}}
		if t.loops {
			r.loops = built.LoopCounts()
		}
	}
	t.regions[t.regionKey] = r
	return r
}

// rowsWillDo reports a region that is cut across the columns of an image, where cutting its rows is as good: in a
// square one, or on a processor whose kernels are slow on short rows.
func (t *trial) rowsWillDo(columns *tile.Region) bool {
	rows := t.regions[regionKey{t.from, t.to, t.axis - 1}]
	return rows != nil && len(rows.counts) > 1 && (t.slowOnColumns || slices.EqualFunc(rows.counts, countsOf(columns), slices.Equal))
}

func countsOf(r *tile.Region) (counts [][]tile.Count) {
	for _, halos := range r.Choices {
		counts = append(counts, r.Counts(halos))
	}
	return counts
}

func (t *trial) estimate(r *region, way tile.Way) (tile.Estimate, bool) {
	e, known := r.estimates[way]
	if !known && t.work > 0 {
		e, known = t.build().Estimate(way), true
		r.estimates[way] = e
		t.work -= e.Nodes + int64(t.to-t.from)
	}
	if !t.tight {
		e.Peak = e.Roomy
	}
	if known {
		t.lowest = min(t.lowest, e.Peak)
	}
	return e, known
}

// fewestTrips is fewestTiles for a loop.
func (t *trial) fewestTrips(most float64) (way tile.Way, e tile.Estimate, ok bool) {
	r := t.region()
	if r == nil || r.Single || max(r.In, r.Out) > t.limit {
		return way, e, false
	}
	for _, count := range r.loops {
		way = tile.Way{Tiles: count.Tiles, Looped: true}
		if e, ok = t.estimate(r, way); !ok || t.cost(e) >= most {
			break
		}
		if e.Peak <= t.limit {
			return way, e, true
		}
	}
	return way, e, false
}

// fewestTiles returns the first way that meets the limit, if it costs less than most. The peak falls with the length of
// a tile, ever more slowly, so the line through the last two estimates tells which counts are not worth weighing.
func (t *trial) fewestTiles(halos tile.Halos, most float64) (way tile.Way, e tile.Estimate, ok bool) {
	r := t.region()
	if r == nil || max(r.In, r.Out) > t.limit || int(halos) >= len(r.counts) || r.Single && !t.tight {
		return way, e, false
	}
	var resultBands, inputBands int64
	joins, slicesEarly := 2*r.Joined.Bytes <= t.limit, 2*r.Inputs <= t.limit
	if t.tight {
		resultBands, joins = r.Joined.Bands(t.limit - max(r.Out, r.Joined.Bytes))
		inputBands, slicesEarly = r.Copied.Bands(t.limit - r.In)
	}
	if !joins || r.Single && !slicesEarly {
		return way, e, false
	}
	var before tile.Count
	var higher int64 // the peak with that count
	longest, flat := 1.0, 0
	for i, count := range r.counts[halos] {
		if count.Portion > longest && i < len(r.counts[halos])-1 {
			continue
		}
		way = tile.Way{Tiles: count.Tiles, Halos: halos, ResultBands: resultBands}
		if e, ok = t.estimate(r, way); !ok || t.cost(e) >= most || !t.allows(e) {
			break
		}
		if e.Peak > t.limit && r.Inputs > e.Peak/8 && slicesEarly {
			early := way
			early.Early, early.InputBands = true, inputBands
			if lower, ok := t.estimate(r, early); ok && lower.Peak < e.Peak && t.cost(lower) < most && t.allows(lower) {
				way, e = early, lower
			}
		}
		switch {
		case e.Peak <= t.limit:
			return way, e, true
		case i == 0:
		case e.Peak >= higher:
			flat, longest = flat+1, count.Portion/2
		default:
			enough := count.Portion - float64(float64(e.Peak-t.limit)/float64(higher-e.Peak)*(before.Portion-count.Portion))
			if longest = max(enough*slack, count.Portion/4); enough < -count.Portion/4 {
				flat++
			}
		}
		if before, higher = count, e.Peak; flat == 2 {
			break
		}
	}
	return way, e, false
}

// slack allows for the rounding of tiles to whole positions.
const slack = 1.1
