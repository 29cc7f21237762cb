package pipeline

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"memplan/internal/plan"
)

// Three rows of 64 bytes go through a product one at a time. Held whole, x and y would meet.
const rowByRow = `input x float32[3, 16]; weight w float32[16, 16]
	x0, x1, x2 = Split(x, [1, 1, 1])
	y0 = MatMul(x0, w); y1 = MatMul(x1, w); y2 = MatMul(x2, w)
	y = Concat(y0, y1, y2, axis=0); output y`

func TestAJoinGrowsIntoTheBytesThatItsInputGivesUp(t *testing.T) {
	p := mustPlan(t, rowByRow, plan.Options{})
	var listed []string
	for _, b := range p.Buffers {
		listed = append(listed, fmt.Sprintf("%d+%d %d-%d", b.Offset, b.Bytes, b.First, b.Last))
	}
	const want = "64+192 0-0, 0+192 4-4, 64+64 1-1, 128+64 1-2, 192+64 1-3, 0+64 1-3, 64+64 2-3, 128+64 3-3"
	if got := strings.Join(listed, ", "); got != want || p.Summary.ArenaBytes != 4*64 || !p.Summary.Optimal {
		t.Errorf("the arena is %d, and the buffers\n%s, want\n%s", p.Summary.ArenaBytes, got, want)
	}
	if held := p.Held(2); held[0] != 128 || held[1] != 128 {
		t.Errorf("at step 2 the buffers hold %v", held)
	}
	if x0, x2 := &p.Tensors[2], &p.Tensors[4]; p.Holds(x0, 2) || !p.Holds(x2, 2) {
		t.Errorf("at step 2, %s should be free and %s held", x0.Name, x2.Name)
	}
	if whole := p.HeldWhole(); len(whole) != 2 || fmt.Sprint(whole[0].Runs(), whole[1].Runs()) != "[[0 3]] [[1 4]]" {
		t.Errorf("held whole, the buffers are %+v", whole)
	}
}

func TestStripsAreUsedOnlyWhereTheyLowerTheArena(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		plan.Options
	}{
		"a higher peak elsewhere": {strings.Replace(rowByRow, "output y", "z = Tile(y, [4, 1]); output z", 1), plan.Options{}},
		"a runtime's allocator":   {rowByRow, plan.Options{Strategy: "tflite"}},
		"no sharing":              {rowByRow, plan.Options{Share: plan.ShareNone}},
	} {
		if p := mustPlan(t, c.text, c.Options); len(p.HeldWhole()) != len(p.Buffers) {
			t.Errorf("%s: the buffers are %+v", name, p.Buffers)
		}
	}
}

func TestAStripOfASavedPlanMustBelongToItsBuffer(t *testing.T) {
	for want, spoil := range map[string]func(*plan.Plan){
		"":                           func(*plan.Plan) {},
		"not a whole buffer":         func(p *plan.Plan) { p.Buffers[3].StripOf = new(2) },
		"lies outside":               func(p *plan.Plan) { p.Buffers[2].Offset = 0 },
		"after a strip, and is not ": func(p *plan.Plan) { p.Buffers[3].StripOf = nil },
		"is a strip":                 func(p *plan.Plan) { p.Tensors[0].Buffer = 2 },
	} {
		p := mustPlan(t, rowByRow, plan.Options{})
		spoil(p)
		var saved bytes.Buffer
		if err := plan.Write(&saved, p); err != nil {
			t.Fatal(err)
		}
		if _, err := plan.Read(saved.Bytes()); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// checkBuffers holds a plan to what its format promises of buffers.
func checkBuffers(p *plan.Plan) error {
	for step := range p.Steps {
		var alive []plan.Buffer
		var live int64
		for i, b := range p.Buffers {
			if !b.AliveAt(step) {
				continue
			}
			for _, other := range alive {
				if other.Arena == b.Arena && other.Offset < b.Offset+b.Bytes && b.Offset < other.Offset+other.Bytes {
					return fmt.Errorf("buffer %d overlaps another at step %d", i, step)
				}
			}
			alive, live = append(alive, b), live+b.Bytes
		}
		if live != p.Steps[step].LiveBytes {
			return fmt.Errorf("step %d has %d live bytes, and its buffers %d", step, p.Steps[step].LiveBytes, live)
		}
		for _, t := range p.Tensors {
			var covered int64
			for _, b := range alive {
				if b.Arena == t.Arena {
					covered += max(min(b.Offset+b.Bytes, t.Offset+t.Bytes)-max(b.Offset, t.Offset), 0)
				}
			}
			if t.Placed() && t.AliveAt(step) && covered != t.Bytes {
				return fmt.Errorf("at step %d the buffers cover %d bytes of %s", step, covered, t.Name)
			}
		}
	}
	return nil
}
