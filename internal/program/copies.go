package program

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/plan"
)

// copies tracks the one copy that a value gets in each other space that reads it.
type copies struct {
	made map[placed]OperandID

	// inside lists the spaces in which subgraphs read an outer value. Those copies are made before
	// the subgraph starts, so that they exist whichever branch runs and however many trips follow.
	inside map[ir.ValueID][]Space
}

type placed struct {
	value ir.ValueID
	space Space
}

func (l *lowering) spaceOf(id ir.NodeID) Space {
	if l.Spaces == nil || len(l.Model.Nodes[id].Subgraphs) > 0 {
		return l.Host
	}
	return l.Spaces[id]
}

func (l *lowering) readingSpace(id ir.NodeID, v ir.ValueID) Space {
	if l.Textures != nil && l.Textures.Reads(id, v) {
		return TextureSpace
	}
	return l.spaceOf(id)
}

func (l *lowering) findReadingSpaces() {
	if l.Spaces == nil {
		return
	}
	l.copies = copies{made: map[placed]OperandID{}, inside: map[ir.ValueID][]Space{}}
	note := func(v ir.ValueID, reader ir.GraphID, space Space) {
		if v != ir.NoValue && l.Model.Frame(l.Model.Values[v].Graph) != l.Model.Frame(reader) && !slices.Contains(l.copies.inside[v], space) {
			l.copies.inside[v] = append(l.copies.inside[v], space)
		}
	}
	for id := range l.Model.Nodes {
		n := &l.Model.Nodes[id]
		if !l.Classes.Runs[id] || l.Model.Control(n) == ir.Call {
			continue
		}
		for i, v := range n.Inputs {
			if ops.ReadsBytes(n, i) {
				note(v, n.Graph, l.spaceOf(ir.NodeID(id)))
			}
		}
		for _, sub := range n.Subgraphs {
			for _, v := range l.Model.Graphs[sub].Outputs {
				if !l.Sizes.Skipped[sub] {
					note(v, sub, l.Host)
				}
			}
		}
	}
}

func (l *lowering) copyCaptures(id ir.NodeID) {
	n := &l.Model.Nodes[id]
	for _, v := range n.Captures {
		for _, space := range l.copies.inside[v] {
			l.fetch(id, space, v)
		}
	}
}

// fetch returns the operands through which a node reads values in a space, after a step that makes
// the copies that are missing.
func (l *lowering) fetch(id ir.NodeID, space Space, values ...ir.ValueID) []OperandID {
	return l.fetchEach(id, func(ir.ValueID) Space { return space }, values)
}

func (l *lowering) fetchEach(id ir.NodeID, spaceOf func(ir.ValueID) Space, values []ir.ValueID) []OperandID {
	reads := l.list(values)
	transfer := Step{Node: id, Phase: plan.Transfer}
	for i, original := range reads {
		o := l.Operands[original]
		space := spaceOf(o.Value)
		if o.Space == space || o.Home != Arena {
			continue
		}
		key := placed{o.Value, space}
		if _, ok := l.copies.made[key]; !ok {
			o.Space = space
			l.copies.made[key] = l.add(o)
			transfer.Reads, transfer.Writes = append(transfer.Reads, original), append(transfer.Writes, l.copies.made[key])
		}
		reads[i] = l.copies.made[key]
	}
	if len(transfer.Writes) > 0 {
		l.emit(transfer)
	}
	return reads
}

// instance returns the operand that holds an already fetched value in a space.
func (l *lowering) instance(v ir.ValueID, space Space) OperandID {
	if id, ok := l.copies.made[placed{v, space}]; ok {
		return id
	}
	return OperandID(v)
}
