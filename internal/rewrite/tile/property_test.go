package tile_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"memplan/internal/infer"
	"memplan/internal/ir"
	"memplan/internal/onnxload"
	"memplan/internal/onnxwrite"
	"memplan/internal/plan"
	"memplan/internal/rewrite"
	"memplan/internal/rewrite/tile"
	"memplan/internal/testkit/onnxtext"
	"memplan/internal/testkit/tflitetext"
	"memplan/internal/tflite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sized(m *ir.Model) rewrite.Graph {
	return rewrite.NewGraph(m, must(infer.Run(m, infer.Binding{})))
}

func chainOf(m *ir.Model) *tile.Chain {
	frozen, _ := tile.Freeze(sized(m))
	return tile.NewChain(tile.Prepare(sized(frozen)), tile.Options{Options: plan.Options{Align: 1, Share: plan.ShareAll}, Parts: true})
}

// loadONNX and loadTFLite return a model, and a function that writes an edit of it and loads that again.
func loadONNX(t *testing.T, text string) (*ir.Model, func(*ir.Model) *ir.Model) {
	f := must(onnxload.FromBytes(onnxtext.Bytes(t, text), ""))
	return f.Model, func(edited *ir.Model) *ir.Model {
		var out bytes.Buffer
		if err := onnxwrite.Write(&out, f, edited); err != nil {
			t.Fatal(err)
		}
		return must(onnxload.FromBytes(out.Bytes(), "")).Model
	}
}

func loadTFLite(t *testing.T, text string) (*ir.Model, func(*ir.Model) *ir.Model) {
	f := tflitetext.Load(t, text)
	return f.Model, func(edited *ir.Model) *ir.Model {
		return must(tflite.FromBytes(must(f.Edited(edited)))).Model
	}
}

// randomCuts covers a chain with regions, long ones more often than not.
func randomCuts(rng *rand.Rand, chain *tile.Chain) (cuts []tile.Cut, multiplies float64) {
	borders := chain.Borders()
	for from, tries := 0, 0; from < len(borders)-1; tries++ {
		to := from + 1 + max(rng.IntN(len(borders)-1-from), rng.IntN(len(borders)-1-from))
		cut := tile.Cut{From: borders[from], To: borders[to], Axis: []int{0, 1, 1, 2, 2, 2, 3}[rng.IntN(7)]}
		r := chain.Region(cut.From, cut.To, cut.Axis)
		if r == nil {
			from += tries % 6 / 5
			continue
		}
		cut.Halos, cut.Early = r.Choices[rng.IntN(len(r.Choices))], rng.IntN(2) == 0
		cut.InputBands, cut.ResultBands, cut.Backwards = rng.Int64N(4), rng.Int64N(4), cut.Halos == tile.Recomputed && rng.IntN(2) == 0
		counts := r.Counts(cut.Halos)
		cut.Tiles = counts[rng.IntN(len(counts))].Tiles
		if trips := r.LoopCounts(); len(trips) > 0 && rng.IntN(3) > 0 {
			cut.Way = tile.Way{Tiles: trips[rng.IntN(len(trips))].Tiles, Looped: true}
		}
		cuts, multiplies, from = append(cuts, cut), multiplies+r.Estimate(cut.Way).Multiplies, to
	}
	return cuts, multiplies
}

func TestRandomCutsChangeNoValue(t *testing.T) {
	for name, format := range map[string]struct {
		draw   func(*rand.Rand) string
		load   func(*testing.T, string) (*ir.Model, func(*ir.Model) *ir.Model)
		sliced string
	}{
		"ONNX": {randomONNX, loadONNX, `Conv ConvTranspose MaxPool AveragePool GlobalAveragePool Resize DepthToSpace SpaceToDepth Pad Slice
			Concat Split Gather Transpose Reshape Flatten Expand Trilu MatMul Einsum Gemm Softmax ReduceMean BatchNormalization
			InstanceNormalization LayerNormalization QuantizeLinear DequantizeLinear Scan`},
		"TFLite": {randomTFLite, loadTFLite, `CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV MAX_POOL_2D AVERAGE_POOL_2D RESIZE_BILINEAR
			RESIZE_NEAREST_NEIGHBOR PAD CONCATENATION RESHAPE TRANSPOSE FULLY_CONNECTED BATCH_MATMUL ADD`},
	} {
		t.Run(name, func(t *testing.T) {
			sliced := map[string]bool{}
			for seed := range uint64(150) {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					rng := rand.New(rand.NewPCG(seed, 16))
					text := format.draw(rng)
					m, reload := format.load(t, text)
					checkRandomCuts(t, rng, text, m, reload, sliced)
				})
			}
			for op := range strings.FieldsSeq(format.sliced) {
				if !sliced[op] {
					t.Errorf("no %s was ever cut", op)
				}
			}
		})
	}
}

func checkRandomCuts(t *testing.T, rng *rand.Rand, text string, m *ir.Model, reload func(*ir.Model) *ir.Model, sliced map[string]bool) {
	chain, before := chainOf(m), sized(m)
	want := evaluate(t, before)
	for again := range 2 {
		cuts, multiplies := randomCuts(rng, chain)
		t.Logf("%s\ncuts %+v", text, cuts)
		edited := chain.Apply(cuts)
		if tiled := sized(edited); again > 0 && tflite.Of(m) == nil && len(edited.Nodes) < 400 {
			chain = tile.NewChain(tile.Prepare(tiled), chain.Options)
			cuts, more := randomCuts(rng, chain)
			t.Logf("and then %+v", cuts)
			edited, multiplies = chain.Apply(cuts), multiplies+more
		}
		if err := ir.Check(edited); err != nil {
			t.Fatal(err)
		}
		for id := range m.Nodes {
			sliced[m.Nodes[id].Op] = sliced[m.Nodes[id].Op] || edited.Nodes[id].Origin.Edit == ir.Removed
		}
		sliced["Scan"] = sliced["Scan"] || len(edited.Graphs) > len(m.Graphs)
		after := sized(reload(edited))
		got := evaluate(t, after)
		for _, v := range m.Graphs[ir.MainGraph].Outputs {
			if got[m.Values[v].Name] == nil {
				t.Fatalf("the output %s is gone", m.Values[v].Name)
			}
		}
		// Every tensor that is still whole counts, since a wrong halo may barely show in the outputs.
		for name, was := range want {
			same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
			if is := got[name]; is != nil && (!slices.Equal(is.dims, was.dims) || !slices.EqualFunc(is.data, was.data, same)) {
				t.Fatalf("%s differs, with shapes %v and %v", name, was.dims, is.dims)
			}
		}
		if added := tile.Multiplies(after) - tile.Multiplies(before); added != multiplies {
			t.Fatalf("the cuts add %v multiplications, and were expected to add %v", added, multiplies)
		}
		if kernels, now := unfused(before), unfused(after); kernels == 0 && now > 0 {
			t.Fatalf("%d quantisers are no longer part of a kernel", now)
		}
	}
}

// unfused counts the quantised convolutions that are not one integer kernel.
func unfused(g rewrite.Graph) (count int) {
	fused := rewrite.FuseQDQ(g).Model
	for _, n := range g.Model.Nodes {
		if maker := g.Model.Values[max(n.Input(1), 0)].Node; n.Is("Conv") && maker != ir.NoNode &&
			g.Model.Nodes[maker].Is("DequantizeLinear") && !fused.Values[n.Outputs[0]].Fused {
			count++
		}
	}
	return count
}
