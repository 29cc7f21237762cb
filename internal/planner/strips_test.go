package planner

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// relay is a chain of tensors of so many tiles. Each is written tile by tile while the one before it is read, upwards
// or downwards.
func relay(tiles, tile int64, upwards ...bool) (buffers []Buffer, strips []Strip) {
	period := tiles + 1
	for i := range int64(len(upwards) + 1) {
		buffers = append(buffers, Buffer{Span: Span{i * period, i*period + 1}, Size: tiles * tile})
	}
	for i, up := range upwards {
		for k := range tiles {
			start, above := int64(i)*period+1, k*tile
			if !up {
				above = (tiles-1)*tile - above
			}
			strips = append(strips,
				Strip{Buffer{Span: Span{start, start + k + 1}, Size: tile}, i, above},
				Strip{Buffer{Span: Span{start + k, start + tiles}, Size: tile}, i + 1, above})
		}
	}
	return buffers, strips
}

func mustPackStrips(t *testing.T, buffers []Buffer, strips []Strip, strategy Strategy) Result {
	t.Helper()
	r, err := PackStrips(t.Context(), buffers, strips, Options{Strategy: strategy})
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Clone(buffers)
	for i := range all {
		all[i].Fixed, all[i].Offset = true, r.Offsets[i]
	}
	for _, s := range strips {
		s.Fixed, s.Offset = true, r.Offsets[s.Of]+s.Above
		all = append(all, s.Buffer)
	}
	// With every offset given, Pack only checks them.
	if checked, err := Pack(t.Context(), all, Options{Strategy: Greedy}); err != nil || checked.Height != r.Height || checked.LowerBound != r.LowerBound {
		t.Fatalf("the packing %+v checks as %+v: %v", r, checked, err)
	}
	return r
}

func TestAResultGrowsIntoWhatItsInputGivesUp(t *testing.T) {
	for _, c := range []struct {
		upwards []bool
		height  int64 // in tiles
	}{
		{[]bool{true}, 9},
		{[]bool{false}, 9},
		{[]bool{true, false, true, false, true}, 9},
		{[]bool{true, true, true}, 11}, // each lies a tile below the last
	} {
		buffers, strips := relay(8, 10, c.upwards...)
		if r := mustPackStrips(t, buffers, strips, Greedy); r.Height != 10*c.height || r.LowerBound != 90 || r.Optimal != (c.height == 9) {
			t.Errorf("%v: got %+v", c.upwards, r)
		}
	}
}

func TestRandomFiguresNeverOverlapAndSearchLowersThem(t *testing.T) {
	lowered := 0
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		buffers, strips := relay(4, 12, rng.IntN(2) == 0, rng.IntN(2) == 0)
		for range 6 {
			start := rng.Int64N(10)
			buffers = append(buffers, Buffer{Span: Span{start, start + 1 + rng.Int64N(4)}, Size: 1 + rng.Int64N(30)})
		}
		greedy, best := mustPackStrips(t, buffers, strips, Greedy), mustPackStrips(t, buffers, strips, Best)
		if again := mustPackStrips(t, buffers, strips, Best); best.Height > greedy.Height || !slices.Equal(again.Offsets, best.Offsets) {
			t.Fatalf("seed %d: greedy %+v, best %+v and again %+v", seed, greedy, best, again)
		}
		if best.Height < greedy.Height {
			lowered++
		}
	}
	if lowered == 0 {
		t.Error("the search never gained")
	}
}

func TestAStripMustLieInsideItsBuffer(t *testing.T) {
	for _, s := range []Strip{{Buffer{Size: 4}, 0, 5}, {Buffer{Size: 4}, 0, -1}, {Buffer{Size: 4}, 1, 0}} {
		if _, err := PackStrips(t.Context(), []Buffer{{Span: Span{0, 1}, Size: 8}}, []Strip{s}, Options{}); err == nil {
			t.Errorf("%+v was taken", s)
		}
	}
}
