package onnxload

import "strings"

const slabItems = 1024

// slab hands out many small slices from few allocations.
type slab[T any] struct{ free []T }

// take returns n zero items, with no spare capacity through which an append could reach a neighbour.
func (s *slab[T]) take(n int) []T {
	if n == 0 {
		return nil
	}
	if n > len(s.free) {
		if n > slabItems/4 {
			return make([]T, n)
		}
		s.free = make([]T, slabItems)
	}
	items := s.free[:n:n]
	s.free = s.free[n:]
	return items
}

func (s *slab[T]) clone(items []T) []T {
	kept := s.take(len(items))
	copy(kept, items)
	return kept
}

// texts makes strings that share allocations.
type texts struct {
	chunk    strings.Builder
	interned map[string]string
}

func (t *texts) keep(b []byte) string {
	const chunkBytes = 16 << 10
	if len(b) > t.chunk.Cap()-t.chunk.Len() {
		t.chunk.Reset()
		t.chunk.Grow(max(len(b), chunkBytes))
	}
	start := t.chunk.Len()
	t.chunk.Write(b)
	return t.chunk.String()[start:]
}

// intern is keep for words that recur, such as the names of operators and attributes.
func (t *texts) intern(b []byte) string {
	s, ok := t.interned[string(b)]
	if !ok {
		s = t.keep(b)
		t.interned[s] = s
	}
	return s
}
