// Package memmap lays out the map of address against step, and draws it as SVG. The HTML page draws
// the same layout on a canvas.
package memmap

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"memplan/internal/plan"
	"memplan/internal/report/digest"
)

// Layout is what a picture of a plan needs beyond the plan.
type Layout struct {
	Lanes     []Lane        `json:"lanes"` // by arena
	Bands     []digest.Band `json:"bands"`
	Names     []int         `json:"names"`     // by buffer, the tensor that names it, or plan.None
	Colorings []Coloring    `json:"colorings"` // the most telling first
	Palette   []string      `json:"palette"`   // by group; the last is for all the rest
}

// Lane is the strip of the map that shows one arena, address 0 at its bottom.
type Lane struct {
	Top    float64 `json:"top"` // as a share of the map's height, from above
	Bottom float64 `json:"bottom"`
	Bytes  int64   `json:"bytes"` // the address at Top
	Limit  int64   `json:"limit"` // a capacity or budget to mark, or 0
}

// Coloring sorts the buffers into a few groups.
type Coloring struct {
	By     string   `json:"by"`
	Legend []string `json:"legend"` // by group
	Groups []int    `json:"groups"` // by buffer
}

// palette carries dark labels and stands out from both the light and the dark background.
var palette = []string{"#6ea8f5", "#f5b04f", "#5cc9a7", "#ee8a9c", "#b39bf2", "#b5cf62", "#6fd0e8", "#d9a384", "#aab3c0"}

// New lays out a plan. A budget of 0 is none.
func New(p *plan.Plan, budget int64) *Layout {
	l := &Layout{Lanes: lanes(p, budget), Bands: digest.Bands(p), Names: digest.BufferNames(p), Palette: palette}
	l.Colorings = []Coloring{
		l.coloring(p, "operator", func(t *plan.Tensor) string {
			if t.Producer == plan.None || t.Kind == plan.Scratch || t.Kind == plan.Copy {
				return string(t.Kind)
			}
			return p.Steps[t.Producer].Op
		}),
		l.coloring(p, "kind", func(t *plan.Tensor) string {
			if t.Role == plan.Cache {
				return "key/value cache"
			}
			return string(t.Kind)
		}),
	}
	if len(l.Bands) > 0 {
		byGraph := l.coloring(p, "graph", func(t *plan.Tensor) string { return cmp.Or(t.Graph, "main graph") })
		at := 0
		if len(byGraph.Legend) == len(palette) { // too many to tell apart by colour
			at = len(l.Colorings)
		}
		l.Colorings = slices.Insert(l.Colorings, at, byGraph)
	}
	return l
}

// Shown reports whether a limit is near enough to be drawn without flattening what lies under it.
func Shown(limit, bytes int64) bool { return limit > 0 && limit/3 <= bytes }

// lanes shares the height by the square root of each arena's size, so that a small one stays visible.
func lanes(p *plan.Plan, budget int64) []Lane {
	lanes := make([]Lane, len(p.Arenas))
	weights := make([]float64, len(p.Arenas))
	var largest, total float64
	for i, a := range p.Arenas {
		limit := a.CapacityBytes
		if len(p.Arenas) == 1 && budget > 0 {
			limit = budget
		}
		if !Shown(limit, a.Bytes) {
			limit = 0
		}
		lanes[i] = Lane{Bytes: max(a.Bytes, limit, 1), Limit: limit}
		weights[i] = math.Sqrt(float64(lanes[i].Bytes))
		largest = max(largest, weights[i])
	}
	for i := range weights {
		weights[i] = max(weights[i], largest/4)
		total += weights[i]
	}
	n := float64(len(lanes))
	gap := min(0.06, 0.4/n) // above each lane, for its title
	// The rounding keeps a fused multiply-add, which only some processors have, out of the output.
	round := func(x float64) float64 { return math.Round(x*1e6) / 1e6 }
	y := 0.0
	for i := range lanes {
		lanes[i].Top = round(y + gap)
		y += gap + float64((1-float64(n*gap))*weights[i])/total
		lanes[i].Bottom = round(y)
	}
	return lanes
}

// coloring gives a colour of their own to the groups that cover the most of the map.
func (l *Layout) coloring(p *plan.Plan, by string, group func(*plan.Tensor) string) Coloring {
	area := map[string]float64{}
	names := make([]string, len(p.Buffers))
	for i, b := range p.Buffers {
		if l.Names[i] != plan.None {
			names[i] = group(&p.Tensors[l.Names[i]])
		}
		area[names[i]] += float64(float64(b.Bytes) * float64(b.Last-b.First+1))
	}
	legend := slices.SortedFunc(maps.Keys(area), func(a, b string) int { return cmp.Or(cmp.Compare(area[b], area[a]), cmp.Compare(a, b)) })
	rest := len(palette) - 1
	if len(legend) > rest {
		legend = append(legend[:rest], "other")
	}
	c := Coloring{By: by, Legend: append([]string{}, legend...), Groups: make([]int, len(names))}
	for i, name := range names {
		if c.Groups[i] = slices.Index(legend, name); c.Groups[i] < 0 {
			c.Groups[i] = rest
		}
	}
	return c
}
