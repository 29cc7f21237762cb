package onnxload

import "memplan/internal/ir"

// binding is what a name means, and the graph that says so.
type binding struct {
	value ir.ValueID // NoValue for a function's input that the call omits
	graph ir.GraphID
}

// scopes resolves names through one table. A graph's names are taken out again when it ends, and
// what they hid is put back, so no subgraph copies the names around it.
type scopes struct {
	names  map[string]binding
	hidden []hiddenName
}

type hiddenName struct {
	name    string
	binding binding
	existed bool
}

// bind gives a name its meaning, and reports false if the same graph already gave it one.
func (s *scopes) bind(name string, b binding) bool {
	old, existed := s.names[name]
	if existed && old.graph == b.graph {
		return false
	}
	if b.graph != ir.MainGraph {
		s.hidden = append(s.hidden, hiddenName{name, old, existed})
	}
	s.names[name] = b
	return true
}

// find looks a name up in graph outermost and those inside it, which have higher ids.
func (s *scopes) find(name []byte, outermost ir.GraphID) (ir.ValueID, bool) {
	b, ok := s.names[string(name)]
	return b.value, ok && b.graph >= outermost
}

func (s *scopes) mark() int { return len(s.hidden) }

// leave forgets the names bound since mark.
func (s *scopes) leave(mark int) {
	for i := len(s.hidden) - 1; i >= mark; i-- {
		if h := s.hidden[i]; h.existed {
			s.names[h.name] = h.binding
		} else {
			delete(s.names, h.name)
		}
	}
	s.hidden = s.hidden[:mark]
}
