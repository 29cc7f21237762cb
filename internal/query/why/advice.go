package why

import (
	"fmt"
	"slices"
	"strings"

	"memplan/internal/base/bytesize"
	"memplan/internal/base/lists"
	"memplan/internal/plan"
	"memplan/internal/query/why/lever"
	"memplan/internal/report/digest"
	"memplan/internal/report/text"
)

func (a *Peak) writeFootprint(p *page) {
	parts := digest.Parts(a.plan)
	if len(parts) == 0 {
		return
	}
	title := "Footprint: " + bytesize.Format(a.Footprint.Bytes)
	if at := slices.IndexFunc(a.Footprint.Course, func(at plan.FootprintPoint) bool { return at.Bytes == a.Footprint.Bytes }); at >= 0 {
		title += fmt.Sprintf(", first reached in the phase %q", a.Footprint.Course[at].Phase)
	}
	table := text.NewTable(text.Left("Part"), text.Right("Size"), text.Right("Share"))
	for _, part := range parts {
		table.Add(part.Label, part.Value, part.Detail)
	}
	p.section(title)
	p.table(table)
}

func (a *Peak) writeLevers(p *page) {
	switch {
	case a.Status == plan.Incomplete:
		p.paragraph("", "No levers: what they save cannot be worked out while a size is unknown.")
	case a.Levers == nil:
		p.paragraph("", "No levers: each is planned afresh, which takes the model in place of a saved plan.")
	case len(a.Levers) == 0:
		p.paragraph("", "No levers: memplan knows of no change that would lower this figure on this runtime.")
	default:
		p.section("Levers, each planned on its own")
		p.notedTable(a.leverTable())
	}
	if len(a.PassedOver) > 0 {
		p.paragraph("", "Tried, and too little saved to count on: "+lists.Join(a.PassedOver, ", ", brief)+".")
	}
	for _, l := range a.Levers {
		if a.hasParagraph(l) {
			p.paragraph("", fmt.Sprintf("To save %s with %s (%s):", bytesize.Format(l.SavesBytes), brief(l.Change), l.Note))
			p.code(l.Apply)
		}
	}
	if a.Budget != nil {
		a.writeBudget(p)
	}
	if a.Shrink != nil {
		p.paragraph("", a.Shrink.String())
	}
}

// hasParagraph reports whether a lever's code follows the table. That of a budget's only step is printed with the step.
func (a *Peak) hasParagraph(l lever.Lever) bool {
	onlyStep := a.Budget != nil && len(a.Budget.Steps) == 1 && a.Budget.Steps[0].Change == l.Change
	return l.Apply != nil && !onlyStep
}

// brief is a change without the flag that many share.
func brief(change string) string { return strings.TrimPrefix(change, "--session ") }

// leverTable also returns the notes of the levers that have no paragraph to carry theirs.
func (a *Peak) leverTable() (table *text.Table, notes []string) {
	columns := []text.Column{text.Left("Lever"), text.Left("Change"), text.Right("Arena")}
	if a.Footprint != nil {
		columns[2].Title = "Footprint"
	}
	withLimit := a.Budget != nil && a.plan.Required() != a.plan.Expected()
	if withLimit {
		columns = append(columns, text.Right("Limit"))
	}
	if columns = append(columns, text.Right("Saves")); a.Budget != nil {
		columns = append(columns, text.Right("Fits"))
	}
	table = text.NewTable(columns...)
	for _, l := range a.Levers {
		row := slices.Repeat([]string{"-"}, len(columns)-2)
		if l.ArenaBytes != nil {
			row = a.figures(l.Outcome, withLimit)
		}
		if a.hasParagraph(l) {
			l.Note = ""
		}
		if l.Apply != nil {
			l.Change = brief(l.Change)
		}
		table.Add(append([]string{l.Name, l.Change}, row...)...)
		notes = append(notes, l.Note)
	}
	return table, notes
}

func (a *Peak) figures(o lever.Outcome, withLimit bool) []string {
	cells := []string{bytesize.Format(o.Expected())}
	if withLimit {
		cells = append(cells, bytesize.Format(o.Required()))
	}
	saves := bytesize.Format(o.SavesBytes)
	if o.SavesBytes > 0 {
		saves += " (" + text.Percent(o.SavesBytes, a.plan.Expected()) + ")"
	}
	switch {
	case o.Fits == nil:
		return append(cells, saves)
	case *o.Fits:
		return append(cells, saves, "yes")
	}
	return append(cells, saves, "no")
}

func (a *Peak) writeBudget(p *page) {
	b, figure := a.Budget, "the arena"
	if a.plan.Required() != a.plan.Expected() {
		figure = "the limit to set"
	} else if a.Footprint != nil {
		figure = "the footprint"
	}
	now, then := a.plan.Required(), b.Required()
	title := fmt.Sprintf("Budget %s: %s is %s", bytesize.Format(b.Bytes), figure, bytesize.Format(now))
	if now <= b.Bytes {
		p.section(title + ", which fits as it is")
		return
	}
	p.section(fmt.Sprintf("%s, %s over", title, bytesize.Format(now-b.Bytes)))
	steps := "These steps together bring"
	if len(b.Steps) == 1 {
		steps = "This step brings"
	}
	switch {
	case *b.Fits:
		p.say("", fmt.Sprintf("%s it to %s, which fits.", steps, bytesize.Format(then)))
	case len(b.Steps) > 0:
		p.say("", fmt.Sprintf("No set of levers that was tried gets there. %s it to %s, still %s over.", steps, bytesize.Format(then), bytesize.Format(then-b.Bytes)))
	case a.Levers != nil:
		p.say("", "No lever brings it closer.")
	}
	for i, step := range b.Steps {
		sentence := brief(step.Change)
		if step.Note != "" && step.Apply == nil {
			sentence += " (" + step.Note + ")"
		}
		p.paragraph(fmt.Sprintf("Step %d  ", i+1), sentence)
		p.code(step.Apply)
	}
	if slices.ContainsFunc(b.Steps, func(s lever.Step) bool { return s.Name == lever.Dimension }) {
		p.paragraph("", "A dimension is only tried at half its size; memplan fit finds the largest that fits.")
	}
}
