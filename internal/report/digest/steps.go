package digest

import (
	"slices"
	"strings"

	"memplan/internal/plan"
)

// Band is a run of steps within one subgraph, the subgraphs inside it included.
type Band struct {
	Graph string `json:"graph"`
	Depth int    `json:"depth"` // 0 for a subgraph of the main graph
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// Bands lists the subgraphs in the order in which they start, an outer one before those inside it.
func Bands(p *plan.Plan) []Band {
	bands := []Band{}
	var open []int
	for i := range p.Steps {
		graph := p.Steps[i].Graph
		from := 0
		for ; len(open) > 0; open = open[:len(open)-1] {
			outer := bands[open[len(open)-1]].Graph
			if rest, ok := strings.CutPrefix(graph, outer); ok && (rest == "" || rest[0] == '/') {
				from = len(outer)
				break
			}
		}
		for end := from + 1; end <= len(graph); end++ {
			if end == len(graph) || graph[end] == '/' {
				bands = append(bands, Band{Graph: graph[:end], Depth: len(open), First: i})
				open = append(open, len(bands)-1)
			}
		}
		for _, band := range open {
			bands[band].Last = i
		}
	}
	return bands
}

// BufferNames gives for each buffer the index of the tensor that names it, the first of its
// largest, or plan.None if no tensor uses it. A strip has the name of its buffer.
func BufferNames(p *plan.Plan) []int {
	names := slices.Repeat([]int{plan.None}, len(p.Buffers))
	for i := range p.Tensors {
		t := &p.Tensors[i]
		if t.Buffer == plan.None {
			continue
		}
		if at := names[t.Buffer]; at == plan.None || t.Bytes > p.Tensors[at].Bytes || t.Bytes == p.Tensors[at].Bytes && t.First < p.Tensors[at].First {
			names[t.Buffer] = i
		}
	}
	for i, b := range p.Buffers {
		if b.StripOf != nil {
			names[i] = names[*b.StripOf]
		}
	}
	return names
}

// ArenaIndex numbers the arenas by name.
func ArenaIndex(p *plan.Plan) map[string]int {
	index := make(map[string]int, len(p.Arenas))
	for i, a := range p.Arenas {
		index[a.Name] = i
	}
	return index
}
