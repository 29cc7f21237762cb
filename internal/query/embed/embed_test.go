package embed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"memplan/internal/pipeline"
	"memplan/internal/plan"
	"memplan/internal/query/embed"
	"memplan/internal/testkit/tflitetext"
	"memplan/internal/tflite"
	"memplan/internal/verify"
)

func embedded(t *testing.T, text string) (*embed.Result, []int32) {
	t.Helper()
	result, err := embed.Run(t.Context(), tflitetext.Load(t, text).Model, pipeline.Request{})
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	f, err := tflite.FromBytes(result.Data)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range result.After {
		if _, err := verify.Alone(p); err != nil || p.Summary.LowerBoundBytes > p.Summary.ArenaBytes {
			t.Errorf("%s: the plan of the file has %+v: %v", text, p.Summary, err)
		}
	}
	return result, f.Offsets
}

func TestOnlyWhatBothKernelSetsAllowIsShared(t *testing.T) {
	for text, want := range map[string]int64{
		"RELU i8[64] -> a:i8[64]; RESHAPE a -> b:i8[8,8]; ADD {11} b i8[8]= -> i8[8,8]": 64,
		"CONV_2D {1 b0 1 1} i8[1,4,4,4] i8[4,1,1,4]= _ -> i8[1,4,4,4]":                  128,
		"QUANTIZE f32[64] -> i16[64]":                                                   256 + 128,
		"QUANTIZE f32[64] -> i8[64]":                                                    256,
		"RESHAPE i8[64]~ -> i8[8,8]":                                                    64,
	} {
		if result, _ := embedded(t, text); result.After[0].Summary.ArenaBytes != want {
			t.Errorf("%s: the head is %d, want %d", text, result.After[0].Summary.ArenaBytes, want)
		}
	}
}

func TestRunsOfBytesAreSlicedAndJoinedInPlace(t *testing.T) {
	const halves = `SLICE x:%[1]s[1,2,%[2]d] i32[3]=0,0,0 i32[3]=1,1,-1 -> a:%[1]s[1,1,%[2]d]; SLICE x i32[3]=0,1,0 i32[3]=1,1,%[2]d -> b:%[1]s[1,1,%[2]d]
		L2_NORMALIZATION a -> c:%[1]s[1,1,%[2]d]; L2_NORMALIZATION b -> d:%[1]s[1,1,%[2]d]; CONCATENATION {10 1} c d -> %[1]s[1,2,%[2]d]`
	for text, want := range map[string]int64{
		fmt.Sprintf(halves, "i8", 64):                                                                      3 * 64,
		fmt.Sprintf(halves, "i8", 72):                                                                      3 * 80,  // the second half is off the alignment, and is copied
		fmt.Sprintf(halves, "u8", 64):                                                                      2 * 128, // which the kernel may rescale
		"SLICE i8[2,64] i32[2]=0,0 i32[2]=2,32 -> i8[2,32]":                                                128 + 64,
		"SLICE i8[2,64] i32[2]=2,0 i32[2]=1,64 -> i8[1,64]":                                                128 + 64, // past the end
		"SLICE i8[2,64] i32[2]=1,0 i32[2]=1,64 -> i8[1,64]":                                                128,
		"SLICE i8[2,64]= i32[2]=1,0 i32[2]=1,64 -> a:i8[1,64]; L2_NORMALIZATION a -> i8[1,64]":             128,
		"SLICE i8[8,16] i32[2]=1,0 i32[2]=7,16 -> s:i8[7,16]; CONCATENATION {10 0} s i8[1,16] -> i8[8,16]": 9 * 16, // a window that slides
		"CONCATENATION {10 1} i8[2,32] i8[2,32] -> i8[2,64]":                                               256,
		"CONCATENATION {10 0} i8[2,32] i8[2,32] -> i8[4,32]":                                               128,
	} {
		if result, _ := embedded(t, text); result.After[0].Summary.ArenaBytes != want || result.After[0].Summary.LowerBoundBytes != want {
			t.Errorf("%s: got %+v, want %d", text, result.After[0].Summary, want)
		}
	}
}

func TestAnUnreadInputMayBeOverwrittenAtOnce(t *testing.T) {
	model := tflitetext.Load(t, "inputs x:i8[128] unread:i8[64]; SLICE x i32[1]=8 i32[1]=64 -> a:i8[64]; RELU a -> i8[64]").Model
	p, err := pipeline.Measure(t.Context(), model, pipeline.Request{Options: plan.Options{Target: "tflite-micro"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := verify.Alone(p); err != nil || p.Summary.ArenaBytes != 128+64 {
		t.Errorf("the head is %d: %v", p.Summary.ArenaBytes, err)
	}
}

func TestWhatIsLeftToTheRuntime(t *testing.T) {
	for text, unplanned := range map[string][]int{
		"IF {92 1 1} bool[1] i8[64] -> a:i8[64]; RELU a -> i8[64]; subgraph; RELU i8[64] -> i8[64]": {4, 5}, // run from two places
		"CALL_ONCE {103 1} ->; RELU i8[64] -> i8[64]; subgraph; CUSTOM:Count i8[4]~ ->":             {0, 2}, // looked up in the wrong place
	} {
		_, offsets := embedded(t, text)
		for i, offset := range offsets {
			if offset == tflite.Unplanned != slices.Contains(unplanned, i) {
				t.Errorf("%s: got %v", text, offsets)
			}
		}
	}
}

// randomModel is a network of kernels with and without scratch, some of which can share.
func randomModel(r *rand.Rand) string {
	depths, text := []int{4}, "RELU i8[1,5,5,4] -> t0:i8[1,5,5,4]"
	for i := 1; i < 12; i++ {
		from := max(i-1-r.IntN(3), 0)
		in, out := depths[from], depths[from]
		op := fmt.Sprintf("ADD {11} t%d t%d", from, slices.Index(depths, in))
		switch window := 1 + 2*r.IntN(3); r.IntN(4) {
		case 0:
			out = 1 + r.IntN(24)
			op = fmt.Sprintf("CONV_2D {1 b0 1 1} t%d i8[%d,%d,%[3]d,%d]= _", from, out, window, in)
		case 1:
			op = fmt.Sprintf("TRANSPOSE_CONV {49 b0 1 1} i32[4]= i8[%d,%d,%[2]d,%[1]d]= t%[3]d", in, window, from)
		case 2:
			op = fmt.Sprintf("RESHAPE t%d", from)
		}
		depths, text = append(depths, out), text+fmt.Sprintf("; %s -> t%d:i8[1,5,5,%d]", op, i, out)
	}
	return text
}

func TestNeverWorseThanTheRuntime(t *testing.T) {
	r, gains := rand.New(rand.NewPCG(1, 2)), 0
	for range 40 {
		text := randomModel(r)
		result, _ := embedded(t, text)
		for _, after := range result.After {
			own, err := pipeline.Measure(t.Context(), tflitetext.Load(t, text).Model, pipeline.Request{Options: plan.Options{Target: after.Options.Target}})
			if err != nil {
				t.Fatal(err)
			}
			if after.Required() > own.Required() {
				t.Errorf("%s: %d becomes %d under %s", text, own.Required(), after.Required(), after.Options.Target)
			} else if after.Required() < own.Required() {
				gains++
			}
		}
	}
	if gains == 0 {
		t.Error("no model gains")
	}
}
