package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"memplan/internal/plan"
	"memplan/internal/report/plantest"
	"memplan/internal/report/text"
)

// crowded keeps every buffer alive at every step.
func crowded(p *plan.Plan) *plan.Plan {
	for i := range p.Buffers {
		p.Buffers[i].Lifetime = plan.Lifetime{First: 0, Last: len(p.Steps) - 1}
	}
	return p
}

func TestTableKeepsToThePageWhenEveryPartIsFull(t *testing.T) {
	for _, incomplete := range []bool{false, true} {
		p := crowded(plantest.Odd())
		p.Summary.KVCache = &plan.KVCache{Bytes: 1<<50 + 1, BytesPerToken: 1<<30 - 1<<20 + 1, Tokens: 1 << 20, PeakBytes: 1<<50 - 1<<40 + 1}
		p.Summary.CopiedBytes, p.Summary.FusedArenaBytes = 1, 1
		p.Options.Shapes, p.Steps[0].Name, p.Steps[0].Graph, p.Tensors[0].Size = map[string][]int64{}, p.Model, p.Model, plan.SizeBound
		for i, name := range plantest.OddNames {
			p.Arenas = append(p.Arenas, plan.Arena{Name: fmt.Sprint(i, p.Model), Device: p.Model})
			p.Options.Shapes[name] = []int64{1, 2, 3}
			if incomplete {
				plantest.Unsized(p, p.Model, p.Model)
			}
		}
		got := render(t, p, Table, Options{Budget: 1})
		lines := strings.Split(strings.TrimSuffix(got, "\n"), "\n")
		if len(lines) > pageLines {
			t.Errorf("%d lines:\n%s", len(lines), got)
		}
		for _, line := range lines {
			if text.Width(line) > text.PageWidth {
				t.Errorf("%d columns: %s", text.Width(line), line)
			}
		}
		contains(t, got, "\nPeak ", "\nNot counted ", "\nKV cache ", "\nCopied ", "OVER by", "more notes")
	}
}

func TestTopAndAllShowMore(t *testing.T) {
	p := crowded(plantest.Long(300))
	for _, test := range []struct {
		options Options
		rows    int
	}{{Options{}, 10}, {Options{Top: 3}, 3}, {Options{Top: 80}, 80}, {Options{All: true}, 300 + 300}} {
		if got := strings.Count(render(t, p, Table, test.options), "float32"); got != test.rows {
			t.Errorf("%+v lists %d tensors, want %d", test.options, got, test.rows)
		}
	}
}

func TestSharedBufferIsListedOnce(t *testing.T) {
	p := plantest.Chain(4, 4)
	view := p.Tensors[0]
	view.Name, view.Shares, view.Bytes = "slice", "t0", 1024
	p.Tensors = append(p.Tensors, view)
	if got := render(t, p, Table, Options{}); strings.Count(got, "50.0%") != 2 || strings.Contains(got, "slice") {
		t.Errorf("got\n%s", got)
	}
}

func TestGapAboveTheBoundIsSaid(t *testing.T) {
	p := plantest.Chain(4, 4)
	p.Summary.ArenaBytes += 2048
	contains(t, render(t, p, Table, Options{}), "optimal: 2 KiB above the bound")
	p.Summary.Optimal = false
	contains(t, render(t, p, Table, Options{}), "the arena is 2 KiB (25.0%) above it; not proved optimal")
}

func TestReservedBytesAreSaid(t *testing.T) {
	p := plantest.Chain(4, 4)
	p.Arenas[0].ReservedBytes = 1024
	contains(t, render(t, p, Table, Options{}), "8,192 bytes, 1 KiB of them reserved by the target", "optimal: no packing is smaller")
}

func TestChartKeepsANarrowPeak(t *testing.T) {
	p := plantest.Long(8001)
	p.Summary.PeakStep, p.Steps[4321].LiveBytes = 4321, 1<<30
	contains(t, render(t, p, Table, Options{}), "1 GiB ┤"+strings.Repeat(" ", 43)+"█\n")
}

func TestColorAddsOnlyEscapes(t *testing.T) {
	p := plantest.Long(20)
	plain, colored := render(t, p, Table, Options{}), render(t, p, Table, Options{Color: true})
	if plain == colored || regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(colored, "") != plain {
		t.Errorf("got %q", colored)
	}
}
