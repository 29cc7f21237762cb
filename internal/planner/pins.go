package planner

// A slab is pinned when its item is fixed, or when another slab of its item has been placed. It waits until the floor
// reaches its pin; until then, whatever goes beneath it must end at or below the pin.

// lowestPin returns the lowest pin of an unplaced slab that is alive during r.
func (s *search) lowestPin(r run) int64 {
	lowest := int64(sky)
	for _, i := range s.pinned {
		if b := &s.slabs[i]; b.pin < lowest && b.meets(r) && s.isUnplaced(i) {
			lowest = b.pin
		}
	}
	s.spent += 2 * int64(len(s.pinned))
	return lowest
}

// pinSiblings pins the other slabs of an item that has just been placed. It returns the sections that they span, and
// false if one of them has no room.
func (s *search) pinSiblings(placed int32) (touched run, ok bool) {
	touched, ok = s.slabs[placed].run, true
	if s.slabs[placed].pin != notFixed {
		return touched, true
	}
	offset := s.offset[placed]
	for i := s.slabs[placed].sibling; i != placed; i = s.slabs[i].sibling {
		b := &s.slabs[i]
		touched = touched.hull(b.run)
		for _, floor := range s.floor[b.lo:b.hi] {
			ok = ok && floor <= offset
		}
		for _, j := range s.pinned {
			o := &s.slabs[j]
			overlaps := o.meets(b.run) && o.pin < offset+b.size && offset < o.pin+o.size
			ok = ok && !overlaps
		}
		s.spent += int64(b.hi-b.lo) + int64(len(s.pinned))
		b.pin, s.pinned = offset, append(s.pinned, i)
	}
	return touched, ok
}

func (s *search) unpin(mark int) {
	for _, i := range s.pinned[mark:] {
		s.slabs[i].pin = notFixed
	}
	s.pinned = s.pinned[:mark]
}

// nextLevel returns the lowest floor or pin above height. A slab with siblings may be held up by any of them, so its
// valley rises one level at a time, and only when nothing anywhere can rest lower.
func (s *search) nextLevel(height int64) int64 {
	level := int64(sky)
	for _, floor := range s.floor {
		if floor > height {
			level = min(level, floor)
		}
	}
	for _, i := range s.pinned {
		if pin := s.slabs[i].pin; pin > height {
			level = min(level, pin)
		}
	}
	s.spent += int64(len(s.floor)/2 + len(s.pinned))
	return level
}

// floats reports whether raises alone brought every slab of i's item to this height. If nothing else can go lower,
// the item could sink, and has been tried there.
func (s *search) floats(i int32, height int64) bool {
	for j := s.slabs[i].sibling; s.banned[s.afloat(j)] == height; j = s.slabs[j].sibling {
		if j == i {
			return true
		}
	}
	return false
}

// afloat is the entry of s.banned that holds the height to which the ground under a slab with siblings was raised.
func (s *search) afloat(i int32) int32 { return i + int32(len(s.slabs)) }
