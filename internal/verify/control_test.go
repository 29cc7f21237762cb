package verify

import (
	"fmt"
	"slices"
	"testing"

	"memplan/internal/plan"
)

func TestBranches(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16], z float32[16], c bool[]
		r = If(c, then_branch={ p = Relu(x); output p }, else_branch={ q = Neg(x); e = Add(q, x); output e })
		y = Add(r, z)
		output y`, "x=0 z=64 c=128 p=0 q=128 e=0 r=0 y=0"),
		variant{offsets: "p=128 r=128"},
		variant{offsets: "p=64", want: `step 4 (Add): "z" is needed here, but step 1 (Relu in 0.then_branch) has written "p" of 0.then_branch over it`},
		variant{offsets: "q=64", want: `has written "q" of 0.else_branch over it`},
		variant{offsets: "q=0", want: `step 3 (Add in 0.else_branch): "x" is needed here`},
		variant{offsets: "e=128 r=136", want: `writes "r" over "e"`},
		variant{edit: func(s *sketch) { s.Steps = slices.Concat(s.Steps[2:4], s.Steps[1:2], s.Steps[:1], s.Steps[4:]) }},
		variant{edit: func(s *sketch) { s.swapSteps(3, 4) }, want: "the other way round"},
		variant{edit: func(s *sketch) { s.SkippedGraphs = []string{"0.else_branch"} }, want: "nothing that is known rules it out"},
	)
}

func TestARuledOutBranchNeedsNothing(t *testing.T) {
	judge(t, sketcher(t, `input x float32[16]; y = If(true, then_branch={ output x }, else_branch={ q = Neg(x); output q }); output y`, "x=0 y=0"),
		variant{edit: func(s *sketch) { s.SkippedGraphs, s.Steps = []string{"0.else_branch"}, s.Steps[:1] }},
		variant{edit: func(s *sketch) { s.SkippedGraphs = []string{"0.then_branch"} }, want: "rules it out"},
	)
}

func TestACopyMadeInABranchEndsWithIt(t *testing.T) {
	s := func() *sketch {
		s := newSketch(t, `
			input x float32[16], c bool[]
			r = If(c, then_branch={ p = Relu(x); output p }, else_branch={ output x })
			y = Add(x, r); output y`, "x=0 c=64 p=128 r=128 y=128")
		s.add(plan.Tensor{Name: "x2", Source: "x", Kind: plan.Copy, Arena: "main", Offset: 192, Bytes: 64, Readers: []int{1}, Lifetime: plan.Lifetime{First: 1, Last: 2}})
		return s
	}
	judge(t, s, variant{edit: func(s *sketch) { s.tensor("x2").Readers = []int{1, 2} }, want: `step 2 (Add): "x2" is needed here, but has not been written`})
}

func TestLoops(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16], bias float32[16]
		y, all = Loop(3, _, x, body={
			input i int64[], go bool[], s
			a = Add(s, bias); e = Neg(a); n = Relu(a)
			output go, n, e
		})
		output y, all`, "x=0 s=0 a=0 n=0 y=0 bias=64 e=128 i=192 go=200 all=256"),
		variant{offsets: "i=128"},
		variant{offsets: "e=64", want: `for the loop's next trip, "bias" is needed here, but step 2 (Neg in 0.body) has written "e"`},
		variant{offsets: "e=320", want: `"all" is needed here`},
		variant{offsets: "y=128", want: `writes "y" over "e"`},
		variant{offsets: "n=512 s=128", want: `writes "s" of 0.body over "e"`},
		variant{offsets: "y=64"},
	)
}

func TestTheNextTripsCounterFollowsTheHandOver(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16]
		y = Loop(3, _, x, body={ input i int64[], go bool[], s; n = Neg(s); output go, n })
		output y`, "x=0 s=0 go=64 i=128 n=128 y=128"))
}

func TestCarriedValuesThatSwap(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16], z float32[16]
		y, w = Loop(3, _, x, z, body={ input i int64[], go bool[], a, b; p = Identity(b); q = Identity(a); output go, p, q })
		output y, w`, "x=0 a=0 z=64 b=64 p=128 q=192 y=128 w=192 i=256 go=264"),
		variant{offsets: "p=64 q=0 y=64 w=0", want: "still reading"},
	)
}

func TestALoopThatMayNotRunHandsOverItsFirstValues(t *testing.T) {
	const text = `
		input x float32[16], z float32[16], n int64[]
		y, w = Loop(%s, _, x, z, body={ input i int64[], go bool[], a, b; p = Neg(a); q = Neg(b); output go, p, q })
		output y, w`
	const offsets = "x=0 a=0 z=64 b=64 p=128 q=192 y=0 w=64 i=256 go=264 n=272"
	judge(t, sketcher(t, fmt.Sprintf(text, "3"), offsets), variant{offsets: "y=64 w=0"})
	judge(t, sketcher(t, fmt.Sprintf(text, "n"), offsets), variant{offsets: "y=64 w=0", want: `over "a" of 0.body`})
}

func TestAnInnerLoopsReadsLastThroughTheOuter(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16], k float32[16]
		y = Loop(2, _, x, body={
			input i int64[], go bool[], s
			u = Loop(2, _, s, body={ input j int64[], on bool[], r; v = Add(r, k); output on, v })
			n = Neg(u)
			output go, n
		})
		output y`, "x=0 s=0 r=0 v=0 u=0 n=0 y=0 k=64 i=128 j=136 go=144 on=152"),
		variant{offsets: "n=64", want: `for the loop's next trip, "k"`},
	)
}

func TestScans(t *testing.T) {
	const text = `
		input x float32[4, 4]
		y = Scan(x, num_scan_inputs=1, scan_input_axes=[%d], body={ input row; e = Neg(row); output e })
		output y`
	judge(t, sketcher(t, fmt.Sprintf(text, 0), "x=0 y=64 row=128 e=128"),
		variant{offsets: "row=0"},
		variant{offsets: "row=0 e=0", want: `"x" is needed here`},
		variant{offsets: "y=0", want: `writes "y" over "x"`},
	)
	judge(t, sketcher(t, fmt.Sprintf(text, 1), "x=0 y=64 row=128 e=128"), variant{offsets: "row=0", want: `over "x"`})
}

func TestOtherGraphAttributesHoldEverything(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16], k float32[16]
		y = a.Map(x, f={ t = Neg(k); output t })
		output y float32[16]`, "x=0 k=64 t=128 y=192"),
		variant{offsets: "t=0", want: `"x" is needed here`},
		variant{offsets: "t=64", want: `"k" is needed here`},
		variant{offsets: "t=192", want: `"y" is needed here`},
	)
}

func TestACallsBodyWorksOnTheCallersTensors(t *testing.T) {
	judge(t, sketcher(t, `
		input x float32[16]; r = l.F(x); y = Add(r, x); output y
		func l.F(in) -> (out) { h = Neg(in); out = Relu(h) }`, "x=0 h=64 r=64 y=0"),
		variant{offsets: "h=0", want: `step 1 (Neg in 0.call) has written "h"`},
		variant{edit: func(s *sketch) { s.Steps = slices.Delete(s.Steps, 1, 2) }, want: "no step for node 0 (Neg) in 0.call"},
	)
}
