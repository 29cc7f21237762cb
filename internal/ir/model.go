// Package ir is a model as a dependency graph. Nodes, values and graphs are numbered densely across
// all subgraphs and every name is already resolved. A Model never changes, so passes and goroutines
// share it; an Editor makes a new one.
package ir

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// NodeID indexes Model.Nodes.
type NodeID int32

// ValueID indexes Model.Values.
type ValueID int32

// GraphID indexes Model.Graphs.
type GraphID int32

// Ids with a meaning of their own.
const (
	NoNode    NodeID  = -1
	NoValue   ValueID = -1 // an omitted optional input or output
	MainGraph GraphID = 0
)

// MaxRank is the most dimensions that a tensor may have.
const MaxRank = 64

// CallAttr is the Attr of a local function's body.
const CallAttr = "call"

// Model is a loaded file, or an edited one.
type Model struct {
	Graphs []Graph // a subgraph comes after the graph that holds it
	Nodes  []Node
	Values []Value

	IRVersion int64
	Producer  string
	Opsets    map[string]int64 // by domain; "" is the default one

	Frozen bool // shrink has built the inputs' fixed sizes into the graph, so it is wrong at any other

	Flatbuffer Flatbuffer // nil for an ONNX file

	Loaded *Model // what the edits began from; nil if there were none
}

// Graph is the main graph, a graph attribute, or one call's own copy of a local function's body.
type Graph struct {
	Owner NodeID // NoNode for the main graph
	Attr  string // "then_branch", "body", CallAttr; "name[2]" in a list of graphs

	Nodes   []NodeID  // the file's order, changed only as far as dependencies demand
	Inputs  []ValueID // without those that are initializers too
	Outputs []ValueID // may repeat, and may be inputs, weights or values of outer graphs
	Weights []ValueID // the initializers

	Origin Origin[GraphID] // Changed if any of these lists differs from the file's
}

// Node is one operator.
//
// A call of a local function has one subgraph, with no Inputs or Outputs of its own: its nodes read
// the call's Inputs and write the call's Outputs directly.
type Node struct {
	Op, Domain, Name string // Domain is "" also where the file says "ai.onnx"
	Opset            int32  // the version of Domain in force here
	Graph            GraphID
	Index            int32 // the position in its graph, as stored; of an added node, its origin's
	Origin           Origin[NodeID]

	Inputs, Outputs []ValueID
	Attrs           []Attr    // all but the graphs
	Subgraphs       []GraphID // of an If, the then branch and the else branch, in that order
	Captures        []ValueID // outer values that Subgraphs read or return, at any depth, each once; none for a call
}

// Value is a tensor, sequence, map or optional with one definition.
type Value struct {
	Name     string
	Graph    GraphID
	Node     NodeID  // the node of Graph that lists it as an output; NoNode for inputs and initializers
	Declared *Type   // what the file says of it, or nil
	Default  *Tensor // of an input that is given in place of it
	Stored   *Tensor // set for initializers and for the outputs of Constant nodes, in every form
	Origin   Origin[ValueID]
	Fused    bool // it exists only inside a kernel, and is never stored

	Index    int32 // in a .tflite file, its position among its subgraph's tensors
	Variable bool  // it stands among the weights, but operators update it, and the file does not hold it
}

// Control says how a node runs its subgraphs.
type Control uint8

// The kinds of control flow.
const (
	Plain Control = iota // no subgraphs
	If
	Loop
	Scan
	Call
	Invoke // IF, WHILE or CALL_ONCE of a .tflite file: its subgraphs work on copies of its operands
	Opaque // any other operator with graph attributes, such as SequenceMap
)

// Control classifies n. The loader has checked that an If has both branches and a Loop or Scan its
// body, and that their counts of inputs and outputs agree with the node's.
func (m *Model) Control(n *Node) Control {
	switch {
	case len(n.Subgraphs) == 0:
		return Plain
	case m.Graphs[n.Subgraphs[0]].Attr == CallAttr:
		return Call
	case m.Flatbuffer != nil:
		return Invoke
	case n.Is("If"):
		return If
	case n.Is("Loop"):
		return Loop
	case n.Is("Scan"):
		return Scan
	}
	return Opaque
}

// Is reports whether n is the operator op of the default domain.
func (n *Node) Is(op string) bool { return n.Domain == "" && n.Op == op }

// Input returns input i, or NoValue if it is omitted or absent.
func (n *Node) Input(i int) ValueID { return at(n.Inputs, i) }

// Output returns output i, or NoValue if it is omitted or absent.
func (n *Node) Output(i int) ValueID { return at(n.Outputs, i) }

func at(values []ValueID, i int) ValueID {
	if i < 0 || i >= len(values) {
		return NoValue
	}
	return values[i]
}

// Given yields those of some inputs or outputs that are not omitted.
func Given(values []ValueID) iter.Seq[ValueID] {
	return func(yield func(ValueID) bool) {
		for _, v := range values {
			if v != NoValue && !yield(v) {
				return
			}
		}
	}
}

// Dependencies yields the values that must exist before n runs: its inputs, then its captures.
func (n *Node) Dependencies(yield func(ValueID) bool) {
	for _, list := range [2][]ValueID{n.Inputs, n.Captures} {
		for _, v := range list {
			if v != NoValue && !yield(v) {
				return
			}
		}
	}
}

// Writer returns the operator that computes v, looking into calls of local functions, and which of its outputs
// v is. It is nil for inputs and initializers.
func (m *Model) Writer(v ValueID) (n *Node, output int) {
	for id := m.Values[v].Node; id != NoNode; {
		if n = &m.Nodes[id]; m.Control(n) != Call {
			return n, slices.Index(n.Outputs, v)
		}
		id = NoNode
		for _, inner := range m.Graphs[n.Subgraphs[0]].Nodes {
			if slices.Contains(m.Nodes[inner].Outputs, v) {
				id = inner
			}
		}
	}
	return nil, 0
}

// Path names a graph as plans do: "", "3.then_branch", "3.body/5.else_branch".
func (m *Model) Path(id GraphID) string {
	g := &m.Graphs[id]
	if g.Owner == NoNode {
		return ""
	}
	owner := &m.Nodes[g.Owner]
	step := strconv.Itoa(int(owner.Index)) + "." + g.Attr
	if owner.Graph == MainGraph {
		return step
	}
	return m.Path(owner.Graph) + "/" + step
}

// Frame returns the graph that g runs as part of: a function's body is part of its caller.
func (m *Model) Frame(g GraphID) GraphID {
	for m.Graphs[g].Attr == CallAttr {
		g = m.Nodes[m.Graphs[g].Owner].Graph
	}
	return g
}

// Place names a node for a message: `node 5 (MatMul "fc1") in 3.body`.
func (m *Model) Place(n *Node) string {
	place := fmt.Sprintf("node %d (%s)", n.Index, n.Op)
	if n.Name != "" {
		place = fmt.Sprintf("node %d (%s %q)", n.Index, n.Op, n.Name)
	}
	if n.Graph != MainGraph {
		place += " in " + m.Path(n.Graph)
	}
	return place
}
