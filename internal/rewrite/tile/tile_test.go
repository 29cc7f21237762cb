package tile_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/rewrite/tile"
)

const twoLayers = `input x float32[1, 1, 8, 1]
	weight w float32[1, 1, 3, 1]
	a = Conv(x, w, pads=[1, 0, 1, 0])
	b = Conv(a, w, pads=[1, 0, 1, 0])
	output b`

func listing(m *ir.Model) string {
	var lines []string
	for _, id := range m.Graphs[ir.MainGraph].Nodes {
		n := &m.Nodes[id]
		line := m.Values[n.Outputs[0]].Name + " = " + n.Op
		for _, v := range n.Inputs {
			if m.Values[v].Stored == nil {
				line += " " + m.Values[v].Name
			}
		}
		if pads := n.Ints("pads"); pads != nil {
			line += fmt.Sprintf(" pads %d,%d", pads[0], pads[2])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// The example that opens the package, worked by hand. A row is 4 bytes and 3 multiplications.
func TestTwoLayersInTwoTiles(t *testing.T) {
	for halos, want := range map[tile.Halos]struct {
		nodes string
		tile.Estimate
	}{
		tile.Recomputed: {"x_0_6 = Slice x; a_0_5 = Conv x_0_6 pads 1,0; b_0_4 = Conv a_0_5 pads 1,0; " +
			"x_2_8 = Slice x; a_3_8 = Conv x_2_8 pads 0,1; b_4_8 = Conv a_3_8 pads 0,1; b = Concat b_0_4 b_4_8",
			tile.Estimate{Peak: (8 + 5 + 4) * 4, Roomy: (8 + 5 + 4) * 4, Multiplies: 2 * 3, Nodes: 5, Overhead: 5}},
		tile.Kept: {"x_0_6 = Slice x; a_0_5 = Conv x_0_6 pads 1,0; a_3_5 = Slice a_0_5; b_0_4 = Conv a_0_5 pads 1,0; " +
			"x_4_8 = Slice x; a_5_8 = Conv x_4_8 pads 0,1; a_3_8 = Concat a_3_5 a_5_8; b_4_8 = Conv a_3_8 pads 0,1; b = Concat b_0_4 b_4_8",
			tile.Estimate{Peak: (8 + 5 + 2 + 4) * 4, Roomy: (8 + 5 + 2 + 4) * 4, Nodes: 7, Overhead: 7}},
	} {
		m, _ := loadONNX(t, twoLayers)
		chain, cut := chainOf(m), tile.Cut{From: 0, To: 2, Axis: 2, Way: tile.Way{Tiles: 2, Halos: halos}}
		if got := listing(chain.Apply([]tile.Cut{cut})); got != want.nodes {
			t.Errorf("got  %s\nwant %s", got, want.nodes)
		}
		if got := chain.Region(0, 2, 2).Estimate(cut.Way); got != want.Estimate {
			t.Errorf("got %+v, want %+v", got, want.Estimate)
		}
	}
}

// A row of a channel is 4 bytes, so x and y are 16 of those.
func TestBandsKeepAJoinFromHoldingItsResultTwice(t *testing.T) {
	m, _ := loadONNX(t, "input x float32[1, 4, 4, 1]; weight w float32[4, 4, 1, 1]; y = Conv(x, w); output y")
	chain := chainOf(m)
	plain, banded := tile.Way{Tiles: 4, Early: true}, tile.Way{Tiles: 4, Early: true, InputBands: 4, ResultBands: 4}
	if a, b := chain.Region(0, 1, 2).Estimate(plain).Peak, chain.Region(0, 1, 2).Estimate(banded).Peak; a != 32*4 || b != (16+4)*4 {
		t.Errorf("the peak is %d without bands, and %d with them", a, b)
	}
	cut := tile.Cut{From: 0, To: 1, Axis: 2, Way: tile.Way{Tiles: 2, ResultBands: 2}}
	got := regexp.MustCompile(`= (\w+)`).FindAllString(listing(chain.Apply([]tile.Cut{cut})), -1)
	if want := strings.Repeat("= Slice= Conv= Slice= Slice", 2) + "= Concat= Concat= Concat"; strings.Join(got, "") != want {
		t.Errorf("each tile should be split as soon as it is made: %v", got)
	}
}

// The sums have 144 terms, and a row has 20 columns, so 4 rows are the fewest that ONNX Runtime sums as it does the whole.
func TestSumsBeforeAQuantiserKeepTheirOrder(t *testing.T) {
	const model = `input x float32[1, 16, 14, 20]; weight w float32[2, 16, 3, 3]
		weight bias float32[2]; a = Tanh(x); b = Conv(a, w, bias, pads=[1, 1, 1, 1]); y = %s; output y`
	for last, want := range map[string]int64{"QuantizeLinear(b, 0.125)": 4, "Tanh(b)": 2} {
		for _, halos := range []tile.Halos{tile.Recomputed, tile.Kept} {
			m, reload := loadONNX(t, fmt.Sprintf(model, last))
			cut := sized(reload(chainOf(m).Apply([]tile.Cut{{From: 0, To: 3, Axis: 2, Way: tile.Way{Tiles: 7, Halos: halos}}})))
			fewest := int64(14)
			for _, n := range cut.Model.Nodes {
				if n.Is("Conv") {
					fewest = min(fewest, cut.Sizes.Infos[n.Outputs[0]].Extent()[2])
				}
			}
			if fewest != want {
				t.Errorf("before %s a tile has %d rows, want %d", last, fewest, want)
			}
			if !slices.Equal(evaluate(t, sized(m))["y"].data, evaluate(t, cut)["y"].data) {
				t.Errorf("before %s the values differ", last)
			}
		}
	}
}

func TestOnlyTilesThatAreAlikeBecomeALoop(t *testing.T) {
	for node, want := range map[string]string{
		"MatMul(a, float32[4, 4])":                           "[2 3 4 6 12]",
		"Add(a, float32[1, 1, 12, 4])":                       "[2 3 4 6 12]",
		"MaxPool(a, kernel_shape=[2, 1], strides=[2, 1])":    "[2 3 6]",
		"MaxPool(a, kernel_shape=[3, 1], pads=[1, 0, 1, 0])": "[]", // halos
		"Pad(a, [0, 0, 0, 0, 0, 0, 12, 0])":                  "[]",
		"Concat(a, a, axis=1)":                               "[]", // the rows of the result are no runs of bytes
		"MatMul(float32[12, 12], a)":                         "[]", // the weight would be sliced
	} {
		m, _ := loadONNX(t, "input x float32[1, 1, 12, 4]; a = Tanh(x); b = "+node+"; c = Tanh(b); output c")
		tiles := []int64{}
		for _, count := range chainOf(m).Region(0, 3, 2).LoopCounts() {
			tiles = append(tiles, count.Tiles)
		}
		if fmt.Sprint(tiles) != want {
			t.Errorf("%s: got %v, want %s", node, tiles, want)
		}
	}
}

func TestWhatHasNoRuleStaysWhole(t *testing.T) {
	for _, node := range []string{
		"CumSum(a, 2)", "Softmax(a, axis=2)", "Trilu(a)", "Dropout(a, 0.5, true)", "my.Op(a)", `Pad(a, [0,0,1,0,0,0,-1,0], mode="wrap")`,
		"Slice(a, [-1], [-99], [2], [-1])", "InstanceNormalization(a, float32[1], float32[1])",
		`Resize(a, _, [1.0, 1, 2, 1], mode="linear", coordinate_transformation_mode="align_corners")`,
		"MaxPool(a, kernel_shape=[2, 1], strides=[2, 1], pads=[0, 0, 1, 0], ceil_mode=1)",
	} {
		m, _ := loadONNX(t, "input x float32[1, 1, 8, 8]; a = Tanh(x); b = "+node+"; c = Tanh(b); output c")
		if r := chainOf(m).Region(0, 3, 2); r != nil && !r.Single {
			t.Errorf("the rows of %s were cut", node)
		}
	}
}

func TestACheapTensorIsMadeAgainForEachReader(t *testing.T) {
	m, _ := loadONNX(t, `input x float32[8, 8], row float32[8]
		mask = Expand(row, [8, 8]); a = Tanh(x); b = Add(a, mask); c = MatMul(b, b); d = Add(c, mask); output d`)
	chain := chainOf(m)
	if got, want := listing(chain.Apply(nil)), "a = Tanh x; mask = Expand row; b = Add a mask; c = MatMul b b; mask_again = Expand row; d = Add c mask_again"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := slices.Max(chain.Load); got != (2*64+8)*4 {
		t.Errorf("the peak is %d, and should be two matrices and the row", got)
	}
}

func TestKeptHalosAreSteeredUnderARuntimesOwnOrder(t *testing.T) {
	m, _ := loadONNX(t, twoLayers)
	chain := tile.NewChain(tile.Prepare(sized(m)), tile.Options{Options: plan.Options{Align: 1, Schedule: "onnxruntime"}})
	edited := chain.Apply([]tile.Cut{{From: 0, To: 2, Axis: 2, Way: tile.Way{Tiles: 2, Halos: tile.Kept}}})
	want := regexp.MustCompile(`; (b_4_8_\d+) = Concat b_4_8; (b_0_4_\d+) = Concat b_0_4; b = Concat b_0_4_\d+ b_4_8_\d+$`)
	if got := listing(edited); !want.MatchString(got) {
		t.Errorf("the first tile's part is not listed last: %s", got)
	}
}
