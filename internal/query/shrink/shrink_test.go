package shrink_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"memplan/internal/onnxload"
	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/query/shrink"
	"memplan/internal/testkit/onnxtext"
	"memplan/internal/testkit/tflitetext"
	"memplan/internal/tflite"
)

func open(t *testing.T, name string) *onnxload.File {
	t.Helper()
	f, err := onnxload.Open("../../../testdata/models/" + name + ".onnx")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func request(o plan.Options, budget int64, extra float64, dims map[string]int64) shrink.Request {
	req := shrink.Request{Request: pipeline.Request{Options: o, Dims: map[string]plan.Range{}}, Budget: budget, MaxExtra: extra}
	for name, size := range dims {
		req.Dims[name] = plan.Range{Min: size, Max: size}
	}
	return req
}

func TestBudgetsAreMetAndTheFileAgrees(t *testing.T) {
	for name, req := range map[string]shrink.Request{
		"resnet50":     request(plan.Options{Strategy: plan.Greedy}, 2304<<10, 0, nil),
		"resnet18_qdq": request(plan.Options{IO: plan.IOExternal, Fuse: plan.FuseQDQ}, 640<<10, 0, nil),
		"espcn":        request(plan.Options{Target: "onnxruntime"}, 12<<20, 0.1, map[string]int64{"height": 360, "width": 320}),
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, name)
			r, err := shrink.Run(t.Context(), f.Model, req)
			if err != nil {
				t.Fatal(err)
			}
			judged := r.After.Required()
			if r.Before.Required() <= req.Budget || judged > req.Budget || r.Extra > req.MaxExtra {
				t.Fatalf("it went from %d to %d bytes with %v more compute", r.Before.Required(), judged, r.Extra)
			}
			var first, second bytes.Buffer
			if err := shrink.Write(t.Context(), &first, r, req, f); err != nil {
				t.Fatal(err)
			}
			if written := r.After.Required(); written > judged || written < judged && r.After.Options.Strategy != plan.Best {
				t.Errorf("the search had %d bytes, and the file has %d", judged, written)
			}
			again, _ := shrink.Run(t.Context(), f.Model, req)
			if err := shrink.Write(t.Context(), &second, again, req, f); err != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
				t.Errorf("a second run wrote other bytes: %v", err)
			}
		})
	}
}

// One head has 16 KiB of scores, and one row of every head has 8 KiB of t.
func TestATileIsCutAgainOnAnotherAxis(t *testing.T) {
	const model = `input q float32[4, 64, 2], k float32[4, 2, 64]
		s = MatMul(q, k); p = Softmax(s); m = ReduceMean(p, axes=[2]); c = CumSum(m, 1); t = MatMul(c, float32[1, 512]); u = Softmax(t)
		y = ReduceMean(u, axes=[2]); output y`
	f, err := onnxload.FromBytes(onnxtext.Bytes(t, model), "")
	if err != nil {
		t.Fatal(err)
	}
	req := request(plan.Options{IO: plan.IOExternal}, 8<<10, 0, nil)
	r, err := shrink.Run(t.Context(), f.Model, req)
	if err != nil {
		t.Fatal(err)
	}
	if !r.Fits() || r.Rewrites[0].Round != 1 || r.Rewrites[len(r.Rewrites)-1].Round < 2 {
		t.Fatalf("it reached %d bytes with %+v", r.After.Required(), r.Rewrites)
	}
	checkFile(t, f, r, req)
}

// Each layer of ds_cnn needs its input and its result, of 31.25 KiB each, and its pool needs every row.
func TestResultsTakeTheBytesOfTheirInputs(t *testing.T) {
	f, req := open(t, "ds_cnn"), request(plan.Options{}, 56<<10, 0, nil)
	r, err := shrink.Run(t.Context(), f.Model, req)
	if err != nil || !r.Fits() || r.Extra != 0 {
		t.Fatalf("got %+v, %v", r, err)
	}
	checkFile(t, f, r, req)
}

func TestOnlyABudgetRestsOnIntegerKernels(t *testing.T) {
	for budget, rests := range map[int64]bool{640 << 10: false, 200 << 10: true} {
		req := request(plan.Options{IO: plan.IOExternal, Fuse: plan.FuseQDQ, Strategy: plan.Greedy}, budget, 0, nil)
		r, err := shrink.Run(t.Context(), open(t, "resnet18_qdq").Model, req)
		if err != nil {
			t.Fatal(err)
		}
		if !r.Fits() || strings.Contains(strings.Join(r.Notes, ""), "only where the runtime fuses") != rests {
			t.Errorf("for %d bytes it reached %d, with the notes %q", budget, r.After.Required(), r.Notes)
		}
	}
}

// checkFile requires the written model to have the figure that was reported.
func checkFile(t *testing.T, from *onnxload.File, r *shrink.Result, req shrink.Request) {
	t.Helper()
	var out bytes.Buffer
	if err := shrink.Write(t.Context(), &out, r, req, from); err != nil {
		t.Fatal(err)
	}
	f, err := onnxload.FromBytes(out.Bytes(), "")
	if err != nil {
		t.Fatal(err)
	}
	if p, err := pipeline.Measure(t.Context(), f.Model, req.Request); err != nil || p.Required() != r.After.Required() {
		t.Errorf("%d bytes were reported, and the file has %+v: %v", r.After.Required(), p.Summary, err)
	}
}

func TestAProcessRunsItsBatchInALoop(t *testing.T) {
	f, req := open(t, "local_functions"), request(plan.Options{Target: "onnxruntime-session"}, 0, 0, map[string]int64{"batch": 32, "seq": 64})
	r, err := shrink.Run(t.Context(), f.Model, req)
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Rewrites) == 0 || !r.Rewrites[0].Looped || !slices.Contains(r.NewOperators, "Scan") || r.AddedNodes > 10 || r.After.Required() > r.Before.Required()/2 {
		t.Errorf("from %d to %d bytes, with %d more nodes and %+v", r.Before.Required(), r.After.Required(), r.AddedNodes, r.Rewrites)
	}
	checkFile(t, f, r, req)
}

func TestAProcessIsNeverMadeLarger(t *testing.T) {
	req := request(plan.Options{Target: "onnxruntime-session"}, 0, 0.1, map[string]int64{"batch": 1, "seq": 512, "past": 0, "total": 512})
	r, err := shrink.Run(t.Context(), open(t, "llama_past").Model, req)
	if err != nil {
		t.Fatal(err)
	}
	if r.After.Required() > r.Before.Required() {
		t.Errorf("it went from %d to %d bytes", r.Before.Required(), r.After.Required())
	}
}

func TestMoreComputeIsSpentOnlyWhereAllowedAndNeeded(t *testing.T) {
	const model = `CONV_2D {1 b0 1 1} x:i8[1,32,32,4] i8[96,1,1,4]/96= i32[96]= -> a:i8[1,32,32,96]
		DEPTHWISE_CONV_2D {2 b0 1 1 1} a i8[1,5,5,96]/96= i32[96]= -> b:i8[1,32,32,96]
		CONV_2D {1 b0 1 1} b i8[4,1,1,96]/96= i32[4]= -> y:i8[1,32,32,4]`
	run := func(budget int64, extra float64) *shrink.Result {
		r, err := shrink.Run(t.Context(), tflitetext.Load(t, model).Model, request(plan.Options{Target: "tflite-micro"}, budget, extra, nil))
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	free, paid := run(0, 0), run(0, 1)
	if free.Extra > 0 || paid.Extra <= 0 || paid.Extra > 1 || paid.After.Required() >= free.After.Required() || free.After.Required() > free.Before.Required()/2 {
		t.Errorf("from %d bytes: %d at %v, and %d at %v", free.Before.Required(), free.After.Required(), free.Extra, paid.After.Required(), paid.Extra)
	}
	if r := run(free.Before.Required()*2/3, 1); !r.Fits() || r.Extra > 0 {
		t.Errorf("an easy budget took %v more compute", r.Extra)
	}
	if want := []string{"CONCATENATION", "PAD", "SLICE"}; !reflect.DeepEqual(free.NewOperators, want) {
		t.Errorf("the new operators are %v", free.NewOperators)
	}
	var out bytes.Buffer
	if err := shrink.Write(t.Context(), &out, free, shrink.Request{}, nil); err != nil {
		t.Fatal(err)
	}
	if f, err := tflite.FromBytes(out.Bytes()); err != nil || !f.CarriesOffsets() {
		t.Errorf("the file does not load, or has no offsets: %v", err)
	}
}
