// Package program flattens a graph into one list of steps that read and write operands. The passes
// after it see memory traffic alone, and know nothing of ONNX.
//
//	y = If(c) { then: a = Relu(x) } { else: b = Neg(x) }
//
//	0 enter        reads c
//	1 Relu         reads x   writes a   a may overwrite x
//	2 then_result  reads a   writes y   y may be at a's address
//	3 Neg          reads x   writes b   b may overwrite x
//	4 else_result  reads b   writes y   y may be at b's address
//
// A loop is enter, no_trip if it may not run at all, its body, next_trip and leave.
package program

import (
	"memplan/internal/ir"
	"memplan/internal/plan"
)

// OperandID indexes Program.Operands. A model's values keep their ValueID; copies and scratch follow.
type OperandID int32

// NoOperand stands for none.
const NoOperand OperandID = -1

// Space is memory that one kind of kernel works in: a device, or a device's textures.
// Operands share bytes only within a space.
type Space uint8

// TextureSpace holds the textures. The other spaces are numbered as the devices are.
const TextureSpace Space = 255

// Home says whose memory holds an operand.
type Home uint8

// The homes of an operand.
const (
	Nowhere Home = iota // skipped, fused, on the heap or of unknown size
	Loaded              // a weight or constant
	Caller              // an input or output under --io external
	Arena
)

// Operand is something that steps read or write.
type Operand struct {
	Bytes int64
	Value ir.ValueID // of a copy, the original; NoValue for scratch
	Home  Home
	Space Space
	Grain uint8 // the bytes of one element, at least 1
}

// Step is one operator, or one hand-over of a node with subgraphs.
type Step struct {
	Node  ir.NodeID
	Phase plan.Phase

	Reads  []OperandID
	Writes []OperandID
	Moves  []Move // those with the same To are adjacent
}

// Move is a chance to share: a placement under which a step copies nothing, or works in place.
type Move struct {
	To, From OperandID
	Offset   int64 // To's address less From's
	Kind     MoveKind
}

// MoveKind says why a Move is allowed.
type MoveKind uint8

// The kinds of move.
const (
	WholeView MoveKind = iota // To is all of From
	PartView                  // To is a run of From
	Part                      // From is a run of To
	HandOver                  // From passes to another graph as To
	InPlace                   // To overwrites From
)

// Program is a model in execution order.
type Program struct {
	Operands []Operand
	Steps    []Step

	Inputs  []OperandID // written before the first step
	Outputs []OperandID // needed after the last step; under --io keep, the inputs too

	// Holds lists, by the index of a next_trip step, what later trips need from outside the body.
	Holds map[int][]OperandID
}

// IsCopy reports whether an operand is a value's copy in another space.
func (p *Program) IsCopy(id OperandID) bool {
	v := p.Operands[id].Value
	return v != ir.NoValue && OperandID(v) != id
}
