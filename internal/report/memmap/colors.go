package memmap

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"memplan/internal/plan"
)

// Coloring sorts the buffers into a few groups.
type Coloring struct {
	By     string   `json:"by"`
	Legend []string `json:"legend"` // by group; "" where a colour is not used
	Groups []int    `json:"groups"` // by buffer

	monotone bool // one colour covers nearly all of the map
}

// palette carries dark labels and stands out from both the light and the dark background.
var palette = []string{"#6ea8f5", "#f5b04f", "#5cc9a7", "#ee8a9c", "#b39bf2", "#b5cf62", "#6fd0e8", "#d9a384", "#aab3c0"}

const (
	other       = "other" // the group of all that has no colour of its own
	moduleDepth = 4       // the most parts of a path that name a module
)

// colorings lists the ways to colour the map. The first is the default, so it is not monotone if any other will do.
func (l *Layout) colorings(p *plan.Plan) []Coloring {
	var all []Coloring
	if len(l.Bands) > 0 {
		all = append(all, l.coloring(p, "graph", func(t *plan.Tensor) string { return cmp.Or(t.Graph, "main graph") }))
	}
	all = append(all, l.coloring(p, "operator", func(t *plan.Tensor) string {
		if t.Producer == plan.None || t.Kind == plan.Scratch || t.Kind == plan.Copy || t.Role == plan.Cache {
			return kind(t)
		}
		return p.Steps[t.Producer].Op
	}))
	for depth := 1; depth <= moduleDepth; depth++ {
		if c := l.coloring(p, "module", func(t *plan.Tensor) string { return module(t.Name, depth) }); !c.monotone {
			all = append(all, c)
			break
		}
	}
	all = append(all, l.coloring(p, "kind", kind))
	if first := slices.IndexFunc(all, func(c Coloring) bool { return !c.monotone }); first > 0 {
		all[0], all[first] = all[first], all[0]
	}
	return all
}

func kind(t *plan.Tensor) string {
	if t.Role == plan.Cache {
		return "key/value cache"
	}
	return string(t.Kind)
}

// module gives the first folders of a name that is a path.
func module(name string, depth int) string {
	parts := strings.SplitN(strings.TrimPrefix(name, "/"), "/", depth+1)
	return cmp.Or(strings.Join(parts[:len(parts)-1], "/"), other)
}

// coloring gives a colour of their own to the groups that cover the most of the map.
func (l *Layout) coloring(p *plan.Plan, by string, group func(*plan.Tensor) string) Coloring {
	area := map[string]float64{}
	names := make([]string, len(p.Buffers))
	covered := func(b plan.Buffer) float64 { return float64(float64(b.Bytes) * float64(b.Last-b.First+1)) }
	for i, b := range p.Buffers {
		if l.Names[i] != plan.None {
			names[i] = group(&p.Tensors[l.Names[i]])
			area[names[i]] += covered(b)
		}
	}
	delete(area, other)
	named := slices.SortedFunc(maps.Keys(area), func(a, b string) int { return cmp.Or(cmp.Compare(area[b], area[a]), cmp.Compare(a, b)) })
	rest := len(palette) - 1
	named = named[:min(len(named), rest)]

	c := Coloring{By: by, Legend: make([]string, len(palette)), Groups: make([]int, len(names))}
	copy(c.Legend, named)
	shares, total := make([]float64, len(palette)), 0.0
	for i, name := range names {
		if c.Groups[i] = slices.Index(named, name); c.Groups[i] < 0 {
			c.Groups[i], c.Legend[rest] = rest, other
		}
		shares[c.Groups[i]] += covered(p.Buffers[i])
		total += covered(p.Buffers[i])
	}
	c.monotone = slices.Max(shares) >= 0.85*total
	return c
}
