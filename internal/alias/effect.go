package alias

import (
	"cmp"
	"slices"

	"memplan/internal/base/tally"
	"memplan/internal/liveness"
	"memplan/internal/program"
)

// candidate is moves of one step that pay off together, such as all the parts of a Concat.
type candidate struct {
	step  int32
	moves []program.Move
}

const (
	rounds     = 3 // one merge can make another worthwhile
	maxRetries = 8 // how many of a candidate's moves may be dropped, one at a time
)

func candidatesOf(step int32, moves []program.Move) []candidate {
	if kind := moves[0].Kind; kind == program.Part || kind == program.PartView {
		return []candidate{{step, moves}}
	}
	candidates := make([]candidate, len(moves))
	for i := range moves {
		candidates[i] = candidate{step, moves[i : i+1]}
	}
	return candidates
}

// load returns the bytes alive if each group is held whole.
func (g *groups) load() *liveness.Load {
	changes := tally.New(len(g.program.Steps))
	for i := range g.all {
		if group := &g.all[i]; len(group.entries) > 0 {
			g.lifeOf(group).Count(changes, g.bytes(group))
		}
	}
	return liveness.NewLoad(changes.Totals())
}

// mergeByEffect makes the candidates that help, those at the fullest steps first, and counts them.
func (g *groups) mergeByEffect(candidates []candidate) (made int) {
	if len(candidates) == 0 {
		return 0
	}
	load := g.load()
	loadAt := func(step int32) int64 { return load.Peak(liveness.Span{Start: step, End: step + 1}) }
	for range rounds {
		slices.SortStableFunc(candidates, func(a, b candidate) int {
			return cmp.Compare(loadAt(b.step), loadAt(a.step))
		})
		before := len(candidates)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return g.weigh(c, load) })
		if made += before - len(candidates); len(candidates) == before {
			break
		}
	}
	return made
}

// weigh makes as many of c's moves as helps. Those that would stretch the buffer most are dropped first.
func (g *groups) weigh(c candidate, load *liveness.Load) bool {
	stretch := func(move program.Move) int32 {
		if move.Kind == program.Part {
			return c.step - g.groupOf(move.From).start
		}
		return g.groupOf(move.To).end() - c.step
	}
	moves := slices.SortedStableFunc(slices.Values(c.moves), func(a, b program.Move) int { return cmp.Compare(stretch(a), stretch(b)) })
	for n := len(moves); n > 0 && n > len(moves)-maxRetries; n-- {
		if g.work <= 0 {
			g.refuse(moves[n-1], TooCostly, moves[n-1].From)
			return false
		}
		changes := g.tally(nil, moves[:n], -1)
		var made []program.Move
		for _, move := range moves[:n] {
			if g.try(move) {
				made = append(made, move)
			}
		}
		if len(made) == 0 {
			return false
		}
		if applyIfLower(load, g.tally(changes, moves[:n], +1)) {
			g.commit()
			return true
		}
		g.rollBack(0)
		for _, move := range made {
			g.refuse(move, RaisesPeak, move.From)
		}
	}
	return false
}

// tally adds or removes the load of each group that the moves touch, once.
func (g *groups) tally(changes []change, moves []program.Move, sign int64) []change {
	const sortingCost = 8
	counted := map[int32]bool{}
	for _, move := range moves {
		for _, id := range [2]program.OperandID{move.To, move.From} {
			if counted[g.members[id].Buffer] {
				continue
			}
			counted[g.members[id].Buffer] = true
			group := g.groupOf(id)
			g.work -= sortingCost * len(group.entries)
			for _, span := range g.lifeOf(group) {
				changes = append(changes, change{span.Start, sign * g.bytes(group)}, change{span.End, -sign * g.bytes(group)})
			}
		}
	}
	return changes
}
