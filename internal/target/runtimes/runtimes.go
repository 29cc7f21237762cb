// Package runtimes is the interface behind which another runtime's rules stand: what it cannot run, in which order it
// runs the rest, which results share bytes, where they go, and what it takes beside them. Each has a folder below this
// one, and package target lists them.
package runtimes

import (
	"cmp"
	"context"
	"io/fs"

	"memplan/internal/ir"
	"memplan/internal/plan"
	"memplan/internal/planner"
	"memplan/internal/planner/alloc"
	"memplan/internal/program"
	"memplan/internal/rewrite"
	"memplan/internal/target/scratch"
)

// Definition is what holds of a runtime for every model. A target file names one with its runtime key.
type Definition struct {
	Name, Title string
	Version     string // the source that the rules follow
	Basis       string // what the figure stands for, where the runtime would first convert or rewrite the model

	Extends string   // the runtime whose order and allocator are also this one's, if any
	Targets []string // its built-in targets
	Files   fs.FS    // NAME.yaml for each of those

	Share       plan.Share // the most that it shares
	KeepsUnread bool       // a result that nothing reads stays to the end
	Apart       bool       // subgraphs and sequences are planned apart from the main graph
	Static      bool       // it cannot run shapes that depend on data
	Straight    bool       // it cannot run control flow
	ReadsTFLite bool       // it runs .tflite files, just as they are
	Reorders    bool       // it has an order of its own, which --schedule calls Name

	// Load, if set, gives the graph that the runtime plans. A plan speaks of the user's nodes and values, so it adds none.
	Load func(rewrite.Graph, plan.Options) rewrite.Graph

	Open func(*Graph) Runtime
}

// Owns reports whether a --strategy or --schedule is the runtime's own. d may be nil.
func (d *Definition) Owns(choice string) bool {
	return d != nil && choice == cmp.Or(d.Extends, d.Name)
}

// Pruned is the Load of a runtime that works back from the outputs, or whose converter does.
func Pruned(g rewrite.Graph, _ plan.Options) rewrite.Graph { return rewrite.Prune(g) }

// Converted is the Basis of a runtime that does not read ONNX.
const Converted = "The figure is this runtime's allocator on the ONNX graph; the runtime itself runs a converted and fused one."

// Runtime is one runtime's rules, applied to one graph. Embedding *Graph gives the plainest answer to each.
type Runtime interface {
	// Order returns, by graph, the nodes that run; nil keeps the file's order.
	Order() [][]ir.NodeID

	// Shares reports whether the runtime would make a move.
	Shares(Move) bool

	// Fixed reports whether the offsets come with the model. Shares then tells which coincide, whatever --share
	// says, and a fault in them is the model's.
	Fixed() bool

	// Scratch returns the bytes of each temporary that an operator needs, on a device with that library of kernels.
	Scratch(ir.NodeID, scratch.Kernels) []int64

	// Allocate places buffers. It serves the --strategy of the runtime's name, under any target.
	Allocate(context.Context, Demand) (Allocation, error)

	// Account says what the whole runtime takes, given its verified plan.
	Account(*plan.Plan) (Account, error)
}

// Move is a chance for a node's result to use an input's bytes, which the caller has yet to prove safe.
type Move struct {
	Node    *ir.Node
	Out, In ir.ValueID
	Offset  int64 // Out's address less In's, which is 0 unless the offsets are Fixed
	View    bool  // the elements stay as they are; else the node overwrites them
	LastUse bool  // nothing needs In after this node
}

// Reshapes reports a view that every converter turns into a reshape, or into nothing at all.
func (m Move) Reshapes() bool {
	return m.View && (m.Node.Domain == ir.TFLite || Among(m.Node, " Reshape Flatten Squeeze Unsqueeze Identity Dropout "))
}

// Demand is the buffers of one arena, in the order of their tensors.
type Demand struct {
	Requests []alloc.Request
	Roots    []Root // by request
	Steps    []program.Step

	// Block says that these are all of the runtime's own main block, under its own target and with nothing added.
	Block   bool
	Buffers []planner.Buffer                             // by request
	Pack    func(capacity int64) (planner.Result, error) // memplan's own packer, on Buffers
}

// Root is the tensor whose buffer a request is.
type Root struct {
	Value  ir.ValueID // NoValue for scratch
	Offset int64      // within the buffer
	Node   ir.NodeID  // of scratch: the operator that needs it
}

// Allocation is an allocator's layout, with what a reader should know of it.
type Allocation struct {
	alloc.Layout
	Notes []string
}

// Account is what a runtime adds to its plan.
type Account struct {
	Footprint *plan.Footprint
	Notes     []string
}
