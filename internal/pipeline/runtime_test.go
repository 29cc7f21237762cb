package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memplan/internal/base/diag"
	"memplan/internal/onnxload"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
)

func TestEachRuntimeSharesByItsOwnRules(t *testing.T) {
	const chain = "input X float32[1,100]; A = Relu(X); B = Reshape(A, [100,1]); C = Squeeze(B); D = Relu(C); Y = Reshape(D, [10,10]); output Y"
	const fromInput = "input X float32[4]; P = Reshape(X, [2,2]); Q = Reshape(P, [4]); Y = Relu(Q); output Y"
	const residual = "input x float32[64]; a = Neg(x); b = Relu(a); c = Add(a, b); y = Neg(c); output y"
	const binary = "input x float32[64]; a = Neg(x); b = Abs(x); c = Add(a, b); y = Mul(c, x); output y"
	const readTwice = "input x float32[64]; a = Neg(x); v = Reshape(a, [8,8]); b = Abs(a); output v, b"
	for _, c := range []struct{ target, model, want string }{
		{"onert", chain, "B:A C:B"}, {"onert", fromInput, "Q:P"},
		{"tvm", chain, "B:A C:B Y:D"}, {"tvm", fromInput, "P:X Q:P"},
		{"executorch", chain, "B:A"}, {"tflite-micro", chain, ""},
		{"tflite", fromInput, "Q:P"}, {"tflite", binary, "c:a"}, {"tflite", residual, "c:b"},
		{"onnxruntime", chain, "B:A C:B D:C"}, {"onnxruntime", fromInput, "P:X Q:P"}, {"onnxruntime", binary, ""},
		{"rten", residual, "c:b y:c"}, {"rten", fromInput, "Q:P Y:Q"}, {"rten", readTwice, "b:a"},
		{"rten", "input x float32[64]; a = Neg(x); y = com.microsoft.QuickGelu(a); output y", "y:a"},
	} {
		expect(t, c.target+" on "+c.model, facts(planOn(t, plan.Options{Target: c.target}, c.model), sharesOf), c.want)
	}
	p := planOn(t, plan.Options{Target: "onert", Strategy: "bump"}, chain)
	expect(t, "onert's blocks", fmt.Sprint(p.Buffers), "[{main 0 400 {0 3 []} <nil>} {main 400 400 {3 4 []} <nil>}]")
	expect(t, "bump without sharing", planOn(t, plan.Options{Target: "onert", Strategy: "bump", Share: plan.ShareNone}, chain).Summary.ArenaBytes, 1600)
}

func offsetOf(t *plan.Tensor) string {
	if !t.Placed() {
		return ""
	}
	return fmt.Sprint(t.Offset)
}

// resizing is a chain in which each operator changes the size, from x through the named results.
func resizing(first int, names string, sizes ...int) string {
	text, before, from := fmt.Sprintf("input x uint8[%d]\n", first), first, "x"
	for i, name := range strings.Fields(names) {
		text += fmt.Sprintf("%s = Pad(%s, [0, %d])\n", name, from, sizes[i]-before)
		before, from = sizes[i], name
	}
	return text + "output " + from
}

func TestWorkedChains(t *testing.T) {
	small := resizing(100, "a b y", 200, 100, 40)
	for name, want := range map[string]string{"tflite": "x:0 a:128 b:384 y:128", "tflite-micro": "x:208 a:0 b:208 y:0", "executorch": "x:208 a:0 b:208 y:0"} {
		expect(t, name, facts(planOn(t, plan.Options{Target: name}, small), offsetOf), want)
	}
	tokens := func(y int) string { return resizing(4000, "a b c d y", 4000, 400, 8000, 200, y) }
	expect(t, "tvm", planOn(t, plan.Options{Target: "tvm", Align: 1}, tokens(300)).Summary.ArenaBytes, 12700)
	expect(t, "tvm, in range", planOn(t, plan.Options{Target: "tvm", Align: 1}, tokens(500)).Summary.ArenaBytes, 12400)

	// The result is copied to another device, where no token is free. The input has to start there too.
	const twoDevices = "runtime: tvm\nstrategy: tvm\nio: keep\nalignment: 1\ndevices: [{name: gpu, ops: [Pad]}, {name: cpu}]"
	p := planOn(t, onBoard(twoDevices), tokens(500))
	expect(t, "tvm, the other device", p.Arenas[1].Bytes, 4000+500)
}

func TestOnlyAReaderReleasesInSomeRuntimes(t *testing.T) {
	const model = "input x float32[32]; a, unread = Split(x, num_outputs=2); b = Neg(a); y = Neg(b); output y"
	lastOfUnread := func(t *plan.Tensor) string {
		if t.Name != "unread" {
			return ""
		}
		return fmt.Sprint(t.Last)
	}
	for name, want := range map[string]string{"tflite": "2", "onert": "2", "rten": "2", "tflite-micro": "0", "executorch": "0", "tvm": "0"} {
		expect(t, name, facts(planOn(t, plan.Options{Target: name}, model), lastOfUnread), "unread:"+want)
	}
}

func TestONNXRuntimeReusesOnlyEqualShapes(t *testing.T) {
	p := planOn(t, plan.Options{Target: "onnxruntime"}, `input x float32[1,8,4,4]
		a = Neg(x); b = Relu(a); c = Neg(b); d = Transpose(c, perm=[0,2,1,3]); e = Transpose(d, perm=[0,2,1,3]); y = Neg(e); output y`)
	expect(t, "offsets", facts(p, offsetOf), "a:0 b:0 c:512 d:0 e:512")
}

// The figures are the blocks that ONNX Runtime 1.24.2 allocates for these graphs.
func TestONNXRuntimeDetails(t *testing.T) {
	const head = "opset 17; input x float32[n,64]; input s float32[1,64]\n"
	for name, c := range map[string]struct {
		model string
		want  int64
	}{
		"in place with a named dimension": {"a = Neg(x); b = Relu(a); y = Neg(b)", 256},
		"not with an unknown one":         {"a = Reshape(x, [-1, 64]); c = Neg(a); b = Relu(c); y = Neg(b)", 512},
		"nor behind a computed shape":     {"h = Shape(x); a = Expand(s, h); b = Relu(a); y = Add(b, a)", 512},
		"HardSwish is two operators":      {"a = Neg(x); b = HardSwish(a); y = Neg(b)", 768},
		"an unread result stays":          {"a = Neg(x); b = Abs(a); y = Neg(b); dead = Neg(s)", 768},
	} {
		expect(t, name, planOn(t, plan.Options{Target: "onnxruntime"}, head+c.model+"; output y").Summary.ArenaBytes, c.want)
	}
}

func TestANestedCaptureKeepsOnlyWhatItNames(t *testing.T) {
	p := planOn(t, plan.Options{Target: "onnxruntime"}, `input x float32[4], c bool[]
		t = Neg(x); u = Abs(x); first = Neg(u)
		y = Loop(2, _, first, body={
			input i int64[], go bool[], u
			r = If(c, then_branch={ s = Add(t, u); output s }, else_branch={ n = Neg(u); output n })
			output go, r
		})
		output y`)
	expect(t, "alive in the loop", facts(p, func(t *plan.Tensor) string {
		if t.Graph == "" && t.Kind == plan.Activation && t.AliveAt(len(p.Steps)-1) {
			return "yes"
		}
		return ""
	}), "t:yes first:yes")
}

func TestRuntimeOrders(t *testing.T) {
	const model = `input x float32[4]; a = Relu(x) as "a"; b = Sign(x) as "b"; c = Mod(b, b, fmod=1) as "c"; d = Max(x, x) as "d"
		y = Sum(c, d, a) as "y"; output y`
	for schedule, want := range map[plan.Schedule]string{"onnxruntime": "dbcay", "tvm": "bcday", "rten": "dbcay", "model": "abcdy"} {
		var got string
		for _, step := range planOn(t, plan.Options{Schedule: schedule}, model).Steps {
			got += step.Name
		}
		expect(t, string(schedule), got, want)
	}
}

func TestRtenCountsHitsAndMisses(t *testing.T) {
	p := planOn(t, plan.Options{Target: "rten"}, resizing(1000, "a b c y", 900, 800, 700, 2000))
	expect(t, "the pool", *p.Summary.Pool, plan.Pool{Hits: 1, Misses: 3})
}

func TestWhatARuntimeCannotRun(t *testing.T) {
	for _, c := range [][3]string{
		{"tvm", "y = If(c, then_branch={ a = Neg(x); output a }, else_branch={ b = Abs(x); output b })", "it has no control flow"},
		{"tflite-micro", "y = NonZero(x)", "this result's depends on data"},
	} {
		_, err := tryOn(t, plan.Options{Target: c[0]}, "input x float32[4], c bool[]; "+c[1]+"; output y")
		if diag.CodeOf(err) != diag.Unsupported || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %v", c[0], err)
		}
	}
}

func TestONNXRuntimeBlockIsExact(t *testing.T) {
	// This model's recorded figures are for the graph with value_info, which the file lacks.
	remeasured := map[string][]int64{"local_functions.onnx": {93184, 1377280, 1194496}}
	files, _ := filepath.Glob("../../testdata/models/*.truth.json")
	if len(files) == 0 {
		t.Fatal("there are no models")
	}
	for _, path := range files {
		var truth struct {
			Model string
			Cases []struct {
				Dims   map[string]int64
				Values map[string][]int64
				Ort    struct {
					Block int64 `json:"pattern_bytes"`
				}
			}
		}
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &truth) != nil {
			t.Fatal(path, err)
		}
		file, err := onnxload.Open(filepath.Join(filepath.Dir(path), truth.Model))
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range truth.Cases {
			req := pipeline.Request{Dims: map[string]plan.Range{}, Options: plan.Options{Target: "onnxruntime", Values: c.Values}}
			for name, n := range c.Dims {
				req.Dims[name] = plan.Range{Min: n, Max: n}
			}
			if figures := remeasured[truth.Model]; figures != nil {
				c.Ort.Block = figures[i]
			}
			p, err := pipeline.Plan(t.Context(), file.Model, req)
			if err != nil {
				t.Fatal(truth.Model, err)
			}
			expect(t, fmt.Sprint(truth.Model, c.Dims), p.Arenas[0].Bytes, c.Ort.Block)
		}
		expect(t, "closing", file.Close(), nil)
	}
}
