package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"memplan/internal/base/bytesize"
	"memplan/internal/plan"
	"memplan/internal/query/shrink"
	"memplan/internal/report/digest"
	"memplan/internal/report/text"
	"memplan/internal/rewrite/tile"
)

// shrinking is the JSON report of shrink.
type shrinking struct {
	SchemaVersion int              `json:"schema_version"`
	Model         string           `json:"model"`
	Status        plan.Status      `json:"status"`
	Dims          map[string]int64 `json:"dims"`
	AssumedDims   []string         `json:"assumed_dims"`
	FixedDims     map[string]int64 `json:"fixed_dims"`
	Figure        string           `json:"figure"`
	BudgetBytes   int64            `json:"budget_bytes,omitempty"`
	Written       bool             `json:"written"`
	BeforeBytes   int64            `json:"before_bytes"`
	AfterBytes    int64            `json:"after_bytes"`
	ExtraCompute  float64          `json:"extra_compute"`
	AddedNodes    int              `json:"added_nodes"`
	NewOperators  []string         `json:"new_operators"`
	Rewrites      []tiledRegion    `json:"rewrites"`
	Notes         []string         `json:"notes"`
}

type tiledRegion struct {
	First     string  `json:"first"`
	Last      string  `json:"last"`
	Operators int     `json:"operators"`
	Shape     []int64 `json:"shape"`
	Axis      int     `json:"axis"`
	Tiles     int64   `json:"tiles"`
	Halos     string  `json:"halos"`
	Round     int     `json:"round"`
	Scan      bool    `json:"scan"`
}

func shrinkingOf(r *shrink.Result) shrinking {
	s := shrinking{
		SchemaVersion: r.Before.SchemaVersion, Model: r.Before.Model, Status: r.After.Status, Dims: r.Before.Dims,
		AssumedDims: append([]string{}, r.Before.AssumedDims...), FixedDims: map[string]int64{}, Figure: "arena",
		BudgetBytes: r.Budget, Written: r.Fits(), BeforeBytes: r.Before.Required(), AfterBytes: r.After.Required(),
		ExtraCompute: r.Extra, AddedNodes: r.AddedNodes, NewOperators: append([]string{}, r.NewOperators...),
		Rewrites: []tiledRegion{}, Notes: append([]string{}, r.Notes...),
	}
	maps.Copy(s.FixedDims, r.Fixed)
	if r.After.Footprint != nil {
		s.Figure = "footprint"
	}
	for _, cut := range r.Rewrites {
		region := tiledRegion{cut.First, cut.Last, cut.Operators, cut.Shape, cut.Axis, cut.Tiles, "none", cut.Round, cut.Looped}
		if cut.Overlap {
			region.Halos = [...]string{tile.Recomputed: "recomputed", tile.Kept: "kept", tile.KeptNarrow: "partly kept"}[cut.Halos]
		}
		s.Rewrites = append(s.Rewrites, region)
	}
	return s
}

// WriteShrinking says what shrink reached, and how.
func WriteShrinking(w io.Writer, r *shrink.Result, format Format) error {
	report := shrinkingOf(r)
	if format == JSON {
		return text.WriteJSON(w, report)
	}
	s := newSheet(format, Options{})
	s.heading("", "", digest.Title(r.Before)+": "+report.headline(r.Before.Footprint))
	if r.Budget > 0 {
		s.fact("Budget", fmt.Sprintf("%s, %s", bytesize.Format(r.Budget), map[bool]string{true: "met", false: "out of reach"}[r.Fits()]))
	}
	if len(r.Rewrites) > 0 {
		s.fact("Compute", fmt.Sprintf("%+.1f%% multiply-accumulates", 100*r.Extra))
		if r.AddedNodes < 0 {
			s.fact("Nodes", text.Count(-r.AddedNodes)+" fewer, since shapes that are now fixed need not be computed")
		} else {
			s.fact("Nodes", text.Count(r.AddedNodes)+" more")
		}
	}
	if len(r.NewOperators) > 0 {
		s.fact("Operators", "the runtime must now have "+strings.Join(r.NewOperators, ", ")+" as well")
	}
	s.facts(digest.Binding(r.Before.Dims, r.Before.DimRanges, r.Before.AssumedDims, listItems))
	if len(r.Fixed) > 0 {
		s.fact("Fixed", "the new model takes only these sizes of "+text.List(slices.Sorted(maps.Keys(r.Fixed)), listItems))
	}
	if r.After.Status == plan.Incomplete {
		s.fact("Incomplete", "some sizes are unknown, and both figures leave them out")
	}
	for _, note := range r.Notes {
		s.fact("Note", note)
	}
	if len(report.Rewrites) > 0 {
		s.table(regionTable(report.Rewrites))
	}
	return s.write(w)
}

// regionTable has one row for a region that is cut again in each of the tiles that hold it.
func regionTable(regions []tiledRegion) *text.Table {
	type kind struct {
		first, last string
		axis, round int
	}
	kindOf := func(r tiledRegion) kind { return kind{r.First, r.Last, r.Axis, r.Round} }
	columns := []text.Column{
		text.Left("From"), text.Left("To"), text.Right("Operators"), text.Left("Result"), text.Right("Axis"), text.Right("Tiles"), text.Left("Halos"),
	}
	times, again := map[kind]int{}, regions[len(regions)-1].Round > 1
	for _, r := range regions {
		times[kindOf(r)]++
	}
	if again {
		columns = append(columns, text.Left("Cut again"))
	}
	t := text.NewTable(columns...)
	for _, r := range regions {
		const nameWidth = 28
		row := []string{
			text.Clip(r.First, nameWidth), text.Clip(r.Last, nameWidth), text.Count(r.Operators), text.Shape(r.Shape),
			strconv.Itoa(r.Axis), text.Count(r.Tiles), r.Halos, "",
		}
		if r.Scan {
			row[5] = "Scan of " + row[5]
		}
		if r.Round > 1 {
			if times[kindOf(r)] == 0 {
				continue
			}
			row[len(row)-1], times[kindOf(r)] = "in "+text.Plural(times[kindOf(r)], "place"), 0
		}
		t.Add(row[:len(columns)]...)
	}
	return t
}

func (s shrinking) headline(footprint *plan.Footprint) string {
	figure := s.Figure
	if footprint != nil && footprint.LimitBytes != footprint.Bytes {
		figure = "footprint's limit"
	}
	before, after := bytesize.Format(s.BeforeBytes), bytesize.Format(s.AfterBytes)
	switch {
	case s.AfterBytes < s.BeforeBytes && !s.Written:
		return fmt.Sprintf("the %s could go from %s to %s", figure, before, after)
	case s.AfterBytes < s.BeforeBytes:
		return fmt.Sprintf("the %s goes from %s to %s, %s less", figure, before, after, text.Percent(s.BeforeBytes-s.AfterBytes, s.BeforeBytes))
	case s.BudgetBytes > 0 && s.Written:
		return fmt.Sprintf("the %s is %s already, so the model is written as it is", figure, before)
	case s.Written:
		return fmt.Sprintf("no cut lowers the %s of %s, so the model is written as it is", figure, before)
	}
	return fmt.Sprintf("no cut lowers the %s of %s", figure, before)
}
