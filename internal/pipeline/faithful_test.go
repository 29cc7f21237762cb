package pipeline_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"memplan/internal/base/diag"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/target"
	"memplan/internal/testkit/onnxtext"
	"memplan/internal/testkit/randgraph"
)

func recheck(t *testing.T, model string, p *plan.Plan) error {
	t.Helper()
	_, err := pipeline.Recheck(onnxtext.Model(t, model), p, pipeline.Request{})
	return err
}

func roleOf(t *plan.Tensor) string { return string(t.Role) }

func TestRuntimesDropWhatNoOutputNeeds(t *testing.T) {
	const model = "input x float32[256]; t = Tile(x, [64]); u = Add(t, float32[1]); y = Neg(x); output y"
	for _, name := range []string{"rten", "executorch", "tvm", "tflite", "tflite-micro"} {
		p := planOn(t, plan.Options{Target: name}, model)
		expect(t, name, fmt.Sprint(facts(p, roleOf), " ", len(p.Steps), p.Summary.ArenaBytes, p.Summary.WeightBytes), "t:unused u:unused 1 2048 12")
		expect(t, name+" verified", recheck(t, model, p), nil)
		if err := recheck(t, model+", u", p); diag.CodeOf(err) != diag.Unsafe {
			t.Errorf("%s: a plan that never computes an output gives %v", name, err)
		}
	}
	expect(t, "ONNX Runtime's steps", len(planOn(t, plan.Options{Target: "onnxruntime"}, model).Steps), 3)

	const nested = `input c bool[], x float32[4]; a = Neg(x); b = Abs(x)
		dead = If(c, then_branch={ d = Neg(b); output d }, else_branch={ output b })
		y = If(c, then_branch={ e = Neg(a); output x }, else_branch={ output x }); output y`
	expect(t, "nested", facts(planOn(t, plan.Options{Target: "rten"}, nested), roleOf), "a:unused b:unused dead:unused d:unused e:unused")
}

func TestRtenHasFourElementTypes(t *testing.T) {
	for dtype, op := range map[string]string{"float16": "Neg", "float64": "Neg", "int64": "Neg", "bool": "Not"} {
		model := fmt.Sprintf("input x %s[1024]; y = %s(x); output y", dtype, op)
		p := planOn(t, plan.Options{Target: "rten"}, model)
		expect(t, dtype, p.Summary.ArenaBytes, 8192)
		expect(t, dtype+" verified", recheck(t, model, p), nil)
	}
	s := planOn(t, plan.Options{Target: "rten"}, "input x float16[8]; y = Add(x, float16[8]); output y").Summary
	expect(t, "a widened weight", [2]int64{s.WeightBytes, s.ConstantBytes}, [2]int64{16, 16})
}

func TestTFLiteMicroScratchOfAnONNXGraph(t *testing.T) {
	quantized := func(dtype, op string) string {
		return fmt.Sprintf("input x %s[1,4,16,16]; a = DequantizeLinear(x, 0.5); b = %s; y = QuantizeLinear(b, 0.5, %[1]s[]); output y", dtype, op)
	}
	const transposed = "ConvTranspose(a, float32[4,4,2,2], strides=[2,2])"
	for model, want := range map[string]string{
		quantized("int8", transposed):                                  "16384",
		quantized("int16", transposed):                                 "32768",
		quantized("int8", "ReduceMean(a, [3])"):                        "256 16 4",
		quantized("int8", "GlobalAveragePool(a)"):                      "16 16 8",
		"input a float32[1,4,16,16]; y = " + transposed + "; output y": "",
	} {
		var got []string
		for _, tensor := range planOn(t, plan.Options{Target: "tflite-micro"}, model).Tensors {
			if tensor.Kind == plan.Scratch {
				got = append(got, fmt.Sprint(tensor.Bytes))
			}
		}
		expect(t, model, strings.Join(got, " "), want)
	}
}

func TestABiasAndAClampJoinTheKernel(t *testing.T) {
	fusedOf := func(t *plan.Tensor) string { return map[bool]string{true: "f"}[t.Kind == plan.Fused] }
	for add, want := range map[string]string{
		"Add(m, float32[8])": "a:f m:f s:f r:f", "Add(float32[8], m)": "a:f m:f s:f r:f",
		"Add(m, z)": "", "Add(m, float32[3,8])": "",
	} {
		model := "input x int8[1,4], z float32[1,8]; a = DequantizeLinear(x, 0.5); m = MatMul(a, float32[4,8]); s = " + add +
			"; r = Relu(s); y = QuantizeLinear(r, 0.5); output y"
		expect(t, add, facts(planOn(t, plan.Options{Target: "tflite-micro"}, model), fusedOf), want)
	}
}

func TestVerifyDoesNotBelieveFused(t *testing.T) {
	const from, to = "input x int8[4,4], z float32[4,4]; a = DequantizeLinear(x, 0.5); ", "; y = QuantizeLinear(c, 0.5); output y"
	for model, want := range map[string]string{
		from + "b = MatMul(a, a); c = Relu(b)" + to:             "",
		from + "b = MatMul(a, a); c = MatMul(b, b)" + to:        "two operators",
		from + "b = MatMul(a, z); c = Relu(b)" + to:             "does not come from a DequantizeLinear",
		from + "b = Det(a); c = Relu(b)" + to:                   "no integer kernel",
		from + "b = Relu(a); c = Relu(b); y = Neg(c); output y": "only a QuantizeLinear",
	} {
		p := planOn(t, plan.Options{IO: plan.IOKeep, Share: plan.ShareNone, Strategy: "bump"}, model)
		for i := range p.Tensors {
			if tensor := &p.Tensors[i]; tensor.Kind == plan.Activation {
				tensor.Kind, tensor.Arena = plan.Fused, ""
			}
		}
		if err := recheck(t, model, p); err == nil || !strings.Contains(err.Error(), "--fuse none") {
			t.Errorf("%s under --fuse none: got %v", model, err)
		}
		p.Options.Fuse = plan.FuseQDQ
		if err := recheck(t, model, p); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", model, err, want)
		}
	}
}

func TestAdrenoTransposesOnTextures(t *testing.T) {
	const model = "input x float32[1,8,8,8]; a = ConvTranspose(x, float32[8,4,3,3]); y = Relu(a); output y"
	scopeOf := func(t *plan.Tensor) string { return strings.TrimPrefix(t.Scope, "global") }
	expect(t, "scopes", facts(planOn(t, plan.Options{Target: "adreno"}, model), scopeOf), "_1:.texture-weight a:.texture x@texture:.texture")
}

// TVM packs the result of a Conv of three channels, but runs it on buffers. What follows reads a copy.
func TestAdrenoConvolvesUnpackedChannelsOnBuffers(t *testing.T) {
	const model = `input x float32[1,3,8,8]; weight w float32[8,3,1,1]
		a = Conv(x, w); b = MaxPool(a, kernel_shape=[1,1]); y = Relu(b); output y`
	scopeOf := func(t *plan.Tensor) string { return strings.TrimPrefix(t.Scope, "global") }
	expect(t, "scopes", facts(planOn(t, plan.Options{Target: "adreno"}, model), scopeOf), "b:.texture a@texture:.texture")
}

// The same goes for a capacity that the plan is far from.
func TestARuntimeKeyIsThatTarget(t *testing.T) {
	for seed := range uint64(12) {
		model := randgraph.Text(seed, randgraph.Options{Nodes: 12, Depth: int(seed % 3)})
		for _, name := range target.Names()[1:] {
			want, wantErr := tryOn(t, plan.Options{Target: name}, model)
			for _, board := range []string{"", "\nmemories: [{name: main, capacity: 8GiB}]"} {
				got, err := tryOn(t, onBoard("runtime: "+name+board), model)
				if diag.CodeOf(err) != diag.CodeOf(wantErr) {
					t.Fatalf("seed %d, %s%s: got %v, want %v", seed, name, board, err, wantErr)
				}
				if err == nil && !reflect.DeepEqual([]any{got.Summary, got.Tensors, got.Steps, got.Footprint}, []any{want.Summary, want.Tensors, want.Steps, want.Footprint}) {
					t.Fatalf("seed %d, %s%s: the plan is not that of the target\n%s", seed, name, board, model)
				}
			}
		}
	}
	p := planOn(t, onBoard("runtime: tflite-micro\nalignment: 4"), "input x float32[1]; y = Neg(x); output y")
	expect(t, "the file's own word", fmt.Sprint(p.Options.Align, " ", p.Options.Strategy), "4 tflite-micro")
}

func TestSubgraphsCountAgainstTheCapacity(t *testing.T) {
	const model = "input c bool[], x float32[256]; y = If(c, then_branch={ a = Neg(x); b = Abs(a); output b }, else_branch={ output x }); output y"
	whole := planOn(t, plan.Options{Target: "tflite"}, model)
	if !slices.ContainsFunc(whole.Arenas, func(a plan.Arena) bool { return a.Name == "subgraphs" && a.Bytes > 0 }) {
		t.Fatalf("the arenas are %v", whole.Arenas)
	}
	for lack, want := range []diag.Code{"", diag.DoesNotFit} {
		_, err := tryOn(t, onBoard(fmt.Sprintf("runtime: tflite\nmemories: [{name: ram, capacity: %d}]", whole.Summary.ArenaBytes-int64(lack))), model)
		expect(t, "the verdict", diag.CodeOf(err), want)
	}
}
