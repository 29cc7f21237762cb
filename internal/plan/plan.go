// Package plan is the JSON plan: the one public description of a result. Every report, diff and gate
// reads a Plan, so a saved plan and a fresh one behave alike. The format grows only by adding fields.
package plan

import (
	"maps"

	"memplan/internal/base/diag"
)

// SchemaVersion is the version of the format that this build writes.
const SchemaVersion = 1

// Plan says how much memory a model needs and where each tensor lives.
type Plan struct {
	SchemaVersion int    `json:"schema_version"`
	Model         string `json:"model,omitempty"` // the file's name without its folder
	Status        Status `json:"status"`

	Dims        map[string]int64 `json:"dims"`                 // of a range, its top
	DimRanges   map[string]Range `json:"dim_ranges,omitempty"` // those of Dims that are ranges
	AssumedDims []string         `json:"assumed_dims"`
	Options     Options          `json:"options"`

	Summary       Summary       `json:"summary"`
	Footprint     *Footprint    `json:"footprint,omitempty"`
	Generation    *Generation   `json:"generation,omitempty"`
	Fit           *Fit          `json:"fit,omitempty"`
	Arenas        []Arena       `json:"arenas"`
	WeightMemory  *WeightMemory `json:"weight_memory,omitempty"`
	Steps         []Step        `json:"steps"`
	SkippedGraphs []string      `json:"skipped_graphs"`
	Tensors       []Tensor      `json:"tensors"`
	Buffers       []Buffer      `json:"buffers,omitempty"`

	Notes    []string           `json:"notes,omitempty"` // what the figures leave out or assume
	Warnings []*diag.Diagnostic `json:"warnings,omitempty"`

	Outline *Outline `json:"-"` // of a compact baseline, which has it in place of steps, tensors and buffers
}

// Ranges returns Dims and DimRanges together, in a new map.
func (p *Plan) Ranges() map[string]Range {
	ranges := make(map[string]Range, len(p.Dims))
	for name, n := range p.Dims {
		ranges[name] = Exactly(n)
	}
	maps.Copy(ranges, p.DimRanges)
	return ranges
}

// Status says how far the sizes are known.
type Status string

// The statuses of a plan.
const (
	Exact      Status = "exact"
	Bounded    Status = "bounded"
	Incomplete Status = "incomplete"
)

// Summary holds the totals, in bytes.
type Summary struct {
	ArenaBytes      int64 `json:"arena_bytes"`
	LowerBoundBytes int64 `json:"lower_bound_bytes"`
	Optimal         bool  `json:"optimal"`
	NaiveBytes      int64 `json:"naive_bytes"`
	WeightBytes     int64 `json:"weight_bytes"`
	ConstantBytes   int64 `json:"constant_bytes"`

	PeakStep     int   `json:"peak_step"`               // the first step with the most live bytes
	OrderOptimal bool  `json:"order_optimal,omitempty"` // no operator order has a lower peak
	CopiedBytes  int64 `json:"copied_bytes,omitempty"`  // moved between devices, or into and out of textures

	// FusedArenaBytes is the arena under --fuse qdq, for a model of that form planned without it.
	FusedArenaBytes int64 `json:"fused_arena_bytes,omitempty"`

	// Of a .tflite file: the state that lies outside the plan, and with no target, the limit under TensorFlow Lite Micro's.
	VariableBytes int64            `json:"variable_bytes,omitempty"`
	TensorArenas  map[string]int64 `json:"tensor_arenas,omitempty"`

	KVCache *KVCache `json:"kv_cache,omitempty"`
	Pool    *Pool    `json:"pool,omitempty"`
}

// Pool counts the requests that a runtime's pool serves from a free buffer, and those that need a new one.
type Pool struct {
	Hits   int `json:"hits"`
	Misses int `json:"misses"`
}

// KVCache is a decoder's key/value cache.
type KVCache struct {
	Bytes         int64 `json:"bytes"`           // the cache after this run
	BytesPerToken int64 `json:"bytes_per_token"` // over the whole batch
	Tokens        int64 `json:"tokens"`
	PeakBytes     int64 `json:"peak_bytes"` // the arena bytes that hold cache at the peak step
}

// Arena is one block of memory.
type Arena struct {
	Name            string `json:"name"`
	Bytes           int64  `json:"bytes"`
	Alignment       int64  `json:"alignment"`
	LowerBoundBytes int64  `json:"lower_bound_bytes"`
	Device          string `json:"device,omitempty"`
	CapacityBytes   int64  `json:"capacity_bytes,omitempty"`
	Within          string `json:"within,omitempty"`         // the arena whose capacity this one also takes from
	ReservedBytes   int64  `json:"reserved_bytes,omitempty"` // the top of the arena, which holds no tensor; part of Bytes and the bound
}

// WeightMemory is a board's memory for weights and constants, such as its flash. It is no arena.
type WeightMemory struct {
	Name          string `json:"name"`
	Bytes         int64  `json:"bytes"` // with the reserve; of a .tflite model, the whole file
	CapacityBytes int64  `json:"capacity_bytes,omitempty"`
	ReservedBytes int64  `json:"reserved_bytes,omitempty"`
}

// Step is one operator, or one hand-over of a node with subgraphs.
type Step struct {
	Graph     string `json:"graph"`
	Node      int    `json:"node"`
	Op        string `json:"op"`
	Name      string `json:"name"`
	Phase     Phase  `json:"phase,omitempty"`
	Device    string `json:"device,omitempty"`
	LiveBytes int64  `json:"live_bytes"` // the sum of the buffers alive, over all arenas

	// Indexes into Plan.Tensors, in the operator's order; None for an omitted one.
	Inputs  []int32 `json:"inputs,omitempty"`
	Outputs []int32 `json:"outputs,omitempty"`
	Scratch []int32 `json:"scratch,omitempty"`
}

// Apart returns s without its operands, for a report that has no list of tensors for them to point into.
func (s Step) Apart() Step {
	s.Inputs, s.Outputs, s.Scratch = nil, nil, nil
	return s
}

// Phase tells apart the steps of one node. An ordinary operator's only step has none.
type Phase string

// The phases of a step.
const (
	Enter      Phase = "enter"       // If reads its condition; Loop and Scan take their first values; a call begins
	ThenResult Phase = "then_result" // a branch hands its results to the If
	ElseResult Phase = "else_result"
	NoTrip     Phase = "no_trip"   // a loop that does not run hands the body's first inputs to the node
	NextTrip   Phase = "next_trip" // the body hands its carried values to the next trip
	Leave      Phase = "leave"     // the body hands its last results to the node
	Transfer   Phase = "copy"      // copies for this node are made on another device
	Carry      Phase = "carry"     // after the last operator, each state passes to its input for the next call

	FirstResult Phase = "first_result" // in a .tflite file: an IF's then branch or a WHILE's condition has run
	SecondEnter Phase = "second_enter" // and the else branch or the body takes its inputs
)

// InvokePhases returns the steps before and after subgraph i of an IF, WHILE or CALL_ONCE, which has one or two.
func InvokePhases(i, subgraphs int) (before, after Phase) {
	switch {
	case i > 0:
		return SecondEnter, Leave
	case subgraphs > 1:
		return Enter, FirstResult
	}
	return Enter, Leave
}

// Buffer is a stretch of an arena that one tensor, or several that share bytes, hold for some steps.
type Buffer struct {
	Arena  string `json:"arena"`
	Offset int64  `json:"offset"`
	Bytes  int64  `json:"bytes"` // rounded up to the alignment
	Lifetime
	StripOf *int `json:"strip_of,omitempty"` // the buffer of which this is a part, held while the rest of it is free
}

// Lifetime is a run of steps with both ends included.
type Lifetime struct {
	First int      `json:"first"`
	Last  int      `json:"last"`
	Gaps  [][2]int `json:"gaps,omitempty"` // first and last steps of stretches in which the bytes are free, as in the other branch of an If
}

// AliveAt reports whether the bytes are needed at a step.
func (l Lifetime) AliveAt(step int) bool {
	for _, gap := range l.Gaps {
		if gap[0] <= step && step <= gap[1] {
			return false
		}
	}
	return l.First <= step && step <= l.Last
}

// Runs lists the first and last step of each stretch of a lifetime between its gaps.
func (l Lifetime) Runs() [][2]int {
	var runs [][2]int
	from := l.First
	for _, gap := range l.Gaps {
		if gap[0] > from {
			runs = append(runs, [2]int{from, gap[0] - 1})
		}
		from = gap[1] + 1
	}
	if from <= l.Last {
		runs = append(runs, [2]int{from, l.Last})
	}
	return runs
}
