package report

import (
	"cmp"
	"strconv"
	"strings"

	"memplan/internal/base/bytesize"
	"memplan/internal/plan"
	"memplan/internal/report/digest"
	"memplan/internal/report/text"
)

// The tables here are shared by the terminal and Markdown reports.

func arenaTable(p *plan.Plan) *text.Table {
	table := text.NewTable(text.Left("Arena"), text.Left("Device"), text.Right("Size"), text.Right("Lower bound"),
		text.Right("Capacity"), text.Right("Used"))
	add := func(name, device string, bytes int64, bound string, room int64) {
		capacity, used := "-", "-"
		if room > 0 {
			capacity, used = bytesize.Format(room), text.Percent(bytes, room)
		}
		if room > 0 && bytes > room {
			used = "OVER " + used
		}
		table.Add(name, cmp.Or(device, "-"), bytesize.Format(bytes), bound, capacity, used)
	}
	for _, a := range p.Arenas {
		bound := bytesize.Format(a.LowerBoundBytes)
		if whole := p.RequiredIn(a); a.CapacityBytes > 0 && whole != a.Bytes { // the capacity must hold more than the arena
			add(a.Name, a.Device, a.Bytes, bound, 0)
			add(a.Name+" (in all)", a.Device, whole, "-", a.CapacityBytes)
		} else {
			add(a.Name, a.Device, a.Bytes, bound, a.CapacityBytes)
		}
	}
	if w := p.WeightMemory; w != nil {
		add(w.Name+" (weights)", "", w.Bytes, "-", w.CapacityBytes)
	}
	return table
}

// hasArenaTable reports whether the arenas hold more than the figures say.
func hasArenaTable(p *plan.Plan) bool {
	return len(p.Arenas) > 1 || p.WeightMemory != nil || len(p.Arenas) == 1 && p.Arenas[0].CapacityBytes > 0
}

// unknowns names the tensors of unknown size, in a sentence for each cause.
func unknowns(p *plan.Plan, items int) []string {
	var causes []string
	names := map[string][]string{}
	for _, t := range digest.Sized(p, plan.SizeUnknown) {
		if names[t.Note] == nil {
			causes = append(causes, t.Note)
		}
		names[t.Note] = append(names[t.Note], digest.Name(t))
	}
	for i, cause := range causes {
		causes[i] = strings.TrimSuffix(text.List(names[cause], items)+", because of "+cause, ", because of ")
	}
	return causes
}

func peakTable(p *plan.Plan, holders []digest.Holder) *text.Table {
	table := text.NewTable(text.Left("Tensor"), text.Left("Type"), text.Left("Shape"), text.Right("Size"),
		text.Right("Of peak"), text.Right("Steps"))
	if len(p.Arenas) > 1 {
		table.Columns = append(table.Columns, text.Left("Arena"))
	}
	for _, h := range holders {
		t := h.Tensor
		row := []string{digest.ShortName(t), t.DType, digest.Shape(t), digest.Size(t, h.Bytes),
			text.Percent(h.Bytes, p.Steps[p.Summary.PeakStep].LiveBytes), digest.Steps(t.Lifetime), t.Arena}
		table.Add(row[:len(table.Columns)]...)
	}
	return table
}

// unlisted sums up the buffers that a table leaves out.
func unlisted(holders []digest.Holder) string {
	var bytes int64
	for _, h := range holders {
		bytes += h.Bytes
	}
	return digest.Unlisted(len(holders), bytes)
}

func tensorTable(p *plan.Plan) *text.Table {
	table := text.NewTable(text.Left("Kind"), text.Left("Type"), text.Left("Shape"), text.Right("Size"), text.Left("Arena"),
		text.Right("Offset"), text.Right("Steps"), text.Left("Tensor"), text.Left("Shares"))
	for i := range p.Tensors {
		t := &p.Tensors[i]
		arena, offset, steps := "-", "-", "-"
		if t.Placed() {
			arena, offset, steps = t.Arena, strconv.FormatInt(t.Offset, 10), digest.Steps(t.Lifetime)
		}
		table.Add(string(t.Kind), t.DType, digest.Shape(t), digest.Size(t, t.Bytes), arena, offset, steps, digest.Name(t), t.Shares)
	}
	return table
}

func partsTable(parts []digest.Fact) *text.Table {
	table := text.NewTable(text.Left("Part of the footprint"), text.Right("Size"), text.Right("Share"))
	for _, part := range parts {
		table.Add(part.Label, part.Value, part.Detail)
	}
	return table
}
