package report

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"memplan/internal/base/diag"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/planner/packcsv"
	"memplan/internal/report/cheader"
	"memplan/internal/report/digest"
)

// writeBuffers writes one arena's packing problem. An id is the buffer's index and a plain form of its
// name, because MiniMalloc reads no quoted cell. Nor can it tie a strip to its buffer, so each is held whole.
func writeBuffers(w io.Writer, p *plan.Plan, o Options) error {
	if err := refuseIncomplete(p, "a list of buffers"); err != nil {
		return err
	}
	if err := checkArena(p, o.Arena); err != nil {
		return err
	}
	span := func(first, last int) planner.Span { return planner.Span{Start: int64(first), End: int64(last) + 1} }
	var table packcsv.Table
	names := digest.BufferNames(p)
	for i, b := range p.HeldWhole() {
		runs := b.Runs()
		if o.Arena != "" && b.Arena != o.Arena || len(runs) == 0 {
			continue
		}
		buffer := planner.Buffer{Span: span(runs[0][0], runs[len(runs)-1][1]), Size: b.Bytes}
		for r := 1; r < len(runs); r++ {
			buffer.Gaps = append(buffer.Gaps, span(runs[r-1][1]+1, runs[r][0]-1))
		}
		id := strconv.Itoa(i)
		if names[i] != plan.None {
			id += "_" + cheader.Identifier(p.Tensors[names[i]].Name)
		}
		table.IDs, table.Buffers = append(table.IDs, id), append(table.Buffers, buffer)
	}
	return packcsv.Write(w, &table, nil) // a packer takes a given offset as fixed
}

func checkArena(p *plan.Plan, arena string) error {
	names := make([]string, len(p.Arenas))
	for i, a := range p.Arenas {
		names[i] = a.Name
	}
	var err *diag.Diagnostic
	switch {
	case arena == "" && len(names) > 1:
		err = diag.New(diag.Usage, "the plan has %d arenas, and each is a packing problem of its own", len(names))
	case arena != "" && !slices.Contains(names, arena):
		err = diag.New(diag.Usage, "the plan has no arena %q", arena)
	default:
		return nil
	}
	return err.Try("pick one with --arena: %s", strings.Join(names, ", "))
}
