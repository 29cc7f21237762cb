package pipeline

import (
	"bytes"
	"slices"
	"testing"

	"memplan/internal/infer"
	"memplan/internal/plan"
	"memplan/internal/testkit/onnxtext"
	"memplan/internal/testkit/randgraph"
	"memplan/internal/verify"
)

// mustPlan has an observer, so that each graph that a pass makes is checked.
func mustPlan(t *testing.T, text string, o plan.Options) *plan.Plan {
	t.Helper()
	p, err := Plan(t.Context(), onnxtext.Model(t, text), Request{Options: o, Observe: func(Pass) {}})
	if err != nil {
		t.Fatalf("with %+v: %v\n%s", o, err, text)
	}
	if _, err := verify.Alone(p); err != nil {
		t.Fatalf("with %+v, a safe plan is refused without its model: %v\n%s", o, err, text)
	}
	if err := checkBuffers(p); err != nil {
		t.Fatalf("with %+v: %v\n%s", o, err, text)
	}
	return p
}

// Plan fails when the verifier refuses, so every plan here is also proved safe.
func TestRandomGraphsThroughThePipeline(t *testing.T) {
	withStrips := 0
	for seed := range uint64(300) {
		text := randgraph.Text(seed, randgraph.Options{Nodes: 12, Depth: int(seed % 4)})
		o := plan.Options{
			IO:    []plan.IO{plan.IOReuse, plan.IOKeep, plan.IOExternal}[seed%3],
			Align: []int64{64, 1, 16, 64, 8}[seed%5],
			Fuse:  []plan.Fuse{plan.FuseNone, plan.FuseQDQ}[seed/4%2],
		}
		arena := func(change func(*plan.Options)) int64 {
			o := o
			change(&o)
			p := mustPlan(t, text, o)
			if s := p.Summary; p.Status == plan.Incomplete || s.LowerBoundBytes > s.ArenaBytes || s.ArenaBytes > s.NaiveBytes {
				t.Fatalf("seed %d: %s plan with %+v\n%s", seed, p.Status, s, text)
			}
			withStrips += min(len(p.Buffers)-len(p.HeldWhole()), 1)
			return p.Summary.ArenaBytes
		}
		unshared := arena(func(o *plan.Options) { o.Share = plan.ShareNone })
		views := arena(func(o *plan.Options) { o.Share = plan.ShareViews })
		greedy := arena(func(o *plan.Options) { o.Strategy = plan.Greedy })
		best := arena(func(*plan.Options) {})
		reordered := arena(func(o *plan.Options) { o.Schedule = plan.MinPeak })
		if views > unshared || best > unshared || best > greedy || reordered > best {
			t.Fatalf("seed %d: unshared %d, views %d, greedy %d, best %d, reordered %d\n%s", seed, unshared, views, greedy, best, reordered, text)
		}
	}
	if withStrips < 20 {
		t.Errorf("only %d plans have strips", withStrips)
	}
}

// The offsets of a range's plan are verified with the exact sizes of single values in it.
func TestARangePlanIsSafeAtEachValue(t *testing.T) {
	for seed := range uint64(100) {
		text := randgraph.Text(seed, randgraph.Options{Nodes: 12, Depth: int(seed % 3), Free: true})
		m := onnxtext.Model(t, text)
		planFor := func(span plan.Range) *plan.Plan {
			p, err := Plan(t.Context(), m, Request{Dims: map[string]plan.Range{"n": span}, Options: plan.Options{Align: 4, Strategy: plan.Greedy}})
			if err != nil {
				t.Fatalf("seed %d: %v\n%s", seed, err, text)
			}
			return p
		}
		whole := planFor(plan.Range{Min: 1, Max: 33})
		for _, n := range []int64{1, 2, 17, 33} {
			only := plan.Range{Min: n, Max: n}
			narrowed := *whole
			narrowed.Tensors = slices.Clone(whole.Tensors)
			for i, exact := range planFor(only).Tensors {
				tensor := &narrowed.Tensors[i]
				if tensor.Name != exact.Name || tensor.Bytes < exact.Bytes {
					t.Fatalf("seed %d: %s has %d bytes, and %s needs %d at n=%d", seed, tensor.Name, tensor.Bytes, exact.Name, exact.Bytes, n)
				}
				tensor.Shape, tensor.Size, tensor.Bytes = exact.Shape, exact.Size, exact.Bytes
			}
			sizes, err := infer.Run(m, infer.Binding{Dims: map[string]plan.Range{"n": only}})
			if err == nil {
				_, err = verify.Check(m, sizes, &narrowed)
			}
			if err != nil {
				t.Fatalf("seed %d, n=%d: %v\n%s", seed, n, err, text)
			}
		}
	}
}

func TestTwoRunsGiveTheSameBytes(t *testing.T) {
	for seed := range uint64(20) {
		text := randgraph.Text(seed, randgraph.Options{Nodes: 30, Depth: 2})
		var runs [2]bytes.Buffer
		for i := range runs {
			if err := plan.Write(&runs[i], mustPlan(t, text, plan.Options{Schedule: plan.MinPeak, Fuse: plan.FuseQDQ})); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(runs[0].Bytes(), runs[1].Bytes()) {
			t.Fatalf("seed %d: the plans differ", seed)
		}
	}
}
