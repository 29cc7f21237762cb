package packcsv

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"memplan/internal/planner"
)

// Write lists the buffers in their order with an offset each. Alignments and gaps get a column if any buffer has one.
func Write(w io.Writer, t *Table, offsets []int64) error {
	aligned := slices.ContainsFunc(t.Buffers, func(b planner.Buffer) bool { return b.Align > 1 })
	gapped := slices.ContainsFunc(t.Buffers, func(b planner.Buffer) bool { return len(b.Gaps) > 0 })
	out := csv.NewWriter(w)
	var row []string
	write := func(id, lower, upper, size, alignment, gaps, offset string) error {
		row = append(row[:0], id, lower, upper, size)
		if aligned {
			row = append(row, alignment)
		}
		if gapped {
			row = append(row, gaps)
		}
		row = append(row, offset)
		return out.Write(row)
	}
	if err := write("id", "lower", "upper", "size", "alignment", "gaps", "offset"); err != nil {
		return err
	}
	decimal := func(n int64) string { return strconv.FormatInt(n, 10) }
	for i, b := range t.Buffers {
		gaps := make([]string, len(b.Gaps))
		for k, g := range b.Gaps {
			gaps[k] = fmt.Sprintf("%d-%d", g.Start, g.End)
		}
		err := write(t.IDs[i], decimal(b.Start), decimal(b.End), decimal(b.Size), decimal(max(b.Align, 1)), strings.Join(gaps, " "), decimal(offsets[i]))
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
