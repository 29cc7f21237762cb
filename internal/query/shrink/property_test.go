package shrink_test

import (
	"io"
	"testing"

	"memplan/internal/base/diag"
	"memplan/internal/onnxload"
	"memplan/internal/plan"
	"memplan/internal/query/shrink"
	"memplan/internal/testkit/onnxtext"
	"memplan/internal/testkit/randgraph"
	"memplan/internal/testkit/tflitetext"
	"memplan/internal/tflite"
)

// The tests of package tile compare values. These models have what those lack: branches, loops, functions and views.
func TestRandomModelsShrinkToAVerifiedFile(t *testing.T) {
	shrunk := 0
	for seed := range uint64(120) {
		text := randgraph.Text(seed, randgraph.Options{Nodes: 14, Depth: int(seed % 3), Free: seed%2 == 0})
		f, err := onnxload.FromBytes(onnxtext.Bytes(t, text), "")
		if err != nil {
			t.Fatal(err)
		}
		req := request(plan.Options{Align: 4, Strategy: plan.Greedy, IO: []plan.IO{plan.IOReuse, plan.IOKeep, plan.IOExternal, plan.IOExternal}[seed/3%4]}, 0, 0.1, nil)
		switch seed % 10 {
		case 8:
			req.Options = plan.Options{Target: "onnxruntime-session"}
		case 9:
			req.Options.Strategy = plan.Best
		}
		if seed%2 == 0 {
			req.Dims["n"] = plan.Range{Min: 16 - int64(seed%4), Max: 16}
		}
		r, err := shrink.Run(t.Context(), f.Model, req)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
		judged := r.After.Required()
		if err := shrink.Write(t.Context(), io.Discard, r, req, f); err != nil || r.After.Required() > judged ||
			r.After.Required() < judged && r.After.Options.Strategy != plan.Best || judged > r.Before.Required() {
			t.Fatalf("seed %d: from %d bytes to %d, and %d once written: %v\n%s", seed, r.Before.Required(), judged, r.After.Required(), err, text)
		}
		shrunk += min(len(r.Rewrites), 1)
	}
	if shrunk < 20 {
		t.Errorf("only %d models were cut", shrunk)
	}
}

// Nothing checks a .tflite file's stored shapes against its operators before the slicing rules meet them.
func FuzzTFLite(f *testing.F) {
	f.Add(tflitetext.Bytes(`CONV_2D {1 b0 1 1} x:i8[1,8,4,1] i8[8,3,3,1]/8= i32[8]= -> a:i8[1,8,4,8]
		PAD a i32[4,2]=0,0,1,1,0,0,0,0 -> b:i8[1,10,4,8]; CONCATENATION {10 1} b a -> c:i8[1,18,4,8]
		RESIZE_BILINEAR {15 0 0 b0 b1} c i32[2]=36,4 -> d:i8[1,36,4,8]; MAX_POOL_2D {5 b0 2 2 3 3} d -> e:i8[1,18,2,8]
		RESHAPE e i32[3]=1,18,16 -> g:i8[1,18,16]; FULLY_CONNECTED {8 b0 b0 b1} g i8[1,16]= i32[1]= -> y:i8[1,18,1]`))
	f.Add(tflitetext.Bytes(`CONV_2D {1 b0 1 1} x:i8[1,64,4,0] i8[8,3,3,0]/8= i32[8]= -> a:i8[1,64,4,8]
		CONV_2D {1 b0 1 1} a i8[1,3,3,8]= i32[1]= -> y:i8[1,64,4,1]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := tflite.FromBytes(data)
		if err != nil {
			return
		}
		if _, err := shrink.Run(t.Context(), file.Model, request(plan.Options{Strategy: plan.Greedy}, 600, 0.1, nil)); diag.CodeOf(err) == diag.Internal {
			t.Fatal(err)
		}
	})
}
