package planner

// basinFills checks a stretch whose walls reach level. Items that cross a wall start at level or above, so in every
// section the slabs within and the slack must make up the rest.
func (s *search) basinFills(r run, within []int32, level int64) bool {
	if !s.uses(ruleBasin) {
		return true
	}
	change := s.sums
	clear(change[r.lo : r.hi+1])
	for _, i := range within {
		b := &s.slabs[i]
		change[b.lo] += b.size
		change[b.hi] -= b.size
	}
	s.spent += int64(r.hi-r.lo)/2 + int64(len(within))
	floor := s.floor[r.lo:r.hi]
	slack, change := s.slack[r.lo:r.hi][:len(floor)], change[r.lo:r.hi][:len(floor)]
	var filling int64
	for c := range floor {
		if filling += change[c]; floor[c]+filling+slack[c] < level {
			s.blame(r.lo + int32(c))
			return false
		}
	}
	return true
}

// basinsFill checks the hollows that a newly placed slab walls off on either side, if they are not too wide.
func (s *search) basinsFill(placed run) (conflict run, ok bool) {
	level, left, right := s.floor[placed.lo], run{placed.lo, placed.lo}, run{placed.hi, placed.hi}
	for left.hi-left.lo <= wideValley && s.crossing[left.lo] > 0 && s.floor[left.lo-1] < level {
		left.lo--
	}
	for right.hi-right.lo <= wideValley && s.crossing[right.hi] > 0 && s.floor[right.hi] < level {
		right.hi++
	}
	for _, r := range [2]run{left, right} {
		width := r.hi - r.lo
		s.spent += int64(width) / 2
		if 0 < width && width <= wideValley && !s.basinFills(r, s.unplacedWithin(r), level) {
			return s.withWalls(r), false
		}
	}
	return placed, true
}

// unreachable is the cost of a tiling that does not exist.
const unreachable = 1 << 28

// chain tiles the floor of a valley with candidates and waste, and keeps the candidates that some tiling uses. It
// leaves in fromLeft and toRight the least cost of the waste on either side of each section boundary.
func (s *search) chain(r run, candidates []int32, leastWaste int64) (usable []int32, ok bool) {
	from, to, slack := s.fromLeft, s.toRight, s.slack
	for c := r.lo; c <= r.hi; c++ {
		from[c], to[c] = unreachable, unreachable
	}
	from[r.lo], to[r.hi] = 0, 0
	s.spent += 3*int64(r.hi-r.lo) + 3*int64(len(candidates))
	if !s.uses(ruleChain) {
		leastWaste = 0
	}
	k, reached, wasting := 0, r.lo, int32(unreachable)
	for c := r.lo; c < r.hi; c++ {
		if from[c] < unreachable {
			reached = c
		}
		if slack[c] < leastWaste {
			wasting = unreachable
		} else {
			wasting = min(wasting, from[c]+edgeCost(slack, c, c-1))
			from[c+1] = min(from[c+1], wasting+edgeCost(slack, c, c+1))
		}
		for ; k < len(candidates) && s.slabs[candidates[k]].lo == c; k++ {
			hi := s.slabs[candidates[k]].hi
			from[hi] = min(from[hi], from[c])
		}
	}
	if from[r.hi] == unreachable {
		s.blame(reached)
		return nil, false
	}
	wasting = unreachable
	for c := r.hi - 1; c >= r.lo; c-- {
		if slack[c] < leastWaste {
			wasting = unreachable
		} else {
			wasting = min(wasting, to[c+1]+edgeCost(slack, c, c+1))
			to[c] = min(unreachable, wasting+edgeCost(slack, c, c-1))
		}
		for ; k > 0 && s.slabs[candidates[k-1]].lo == c; k-- {
			to[c] = min(to[c], to[s.slabs[candidates[k-1]].hi])
		}
	}
	usable = candidates[:0]
	for _, i := range candidates {
		if from[s.slabs[i].lo]+to[s.slabs[i].hi] < unreachable {
			usable = append(usable, i)
		}
	}
	return usable, true
}

// edgeCost prices the edge of a stretch of waste. It is cheap where it evens out the slack.
func edgeCost(slack []int64, inside, outside int32) int32 {
	if uint(outside) >= uint(len(slack)) || slack[inside] > slack[outside] {
		return 1
	}
	return 3
}
