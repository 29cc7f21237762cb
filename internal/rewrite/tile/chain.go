// Package tile computes a region of a graph one slice at a time, so that its tensors are never whole.
//
//	a = Conv3x3(x)  b = Conv3x3(a)                   with 8 rows, in 2 tiles:
//
//	a[0:5] = Conv(x[0:6])   b[0:4] = Conv(a[0:5])
//	a[3:8] = Conv(x[2:8])   b[4:8] = Conv(a[3:8])    b = Concat(b[0:4], b[4:8])
//
// Rows 3 and 4 of a are the halo: both tiles need them. Above they are computed twice. A cut that keeps its halos
// computes a[5:8] alone and joins it to the two rows that it kept, which costs nodes and no arithmetic.
//
// A region is a run of the main graph's steps and an axis of its last result. Each operator's rule in package ops
// carries the axis back to its inputs. A cut of a region becomes a list of tasks, which can be weighed or written out.
package tile

import (
	"slices"

	"memplan/internal/ir"
	"memplan/internal/ops"
	"memplan/internal/plan"
	"memplan/internal/program"
	"memplan/internal/rewrite"
)

// Chain is the steps of a main graph, with an estimate of the memory that they take. A border is a place between
// steps, and border i comes before step i. It is not safe for concurrent use.
type Chain struct {
	Options  Options
	Load     []int64 // by step: the bytes alive while it runs
	Crossing []int64 // by border: the bytes alive across it

	graph  rewrite.Graph
	format format
	steps  []step
	values []value // by ValueID
	closed []bool  // by border: a region must not start or end there
	tasks  tasks   // reused by each cut

	lastRounding int // the last step that quantises floats; the sums before it must not change by a bit
}

// Options says what the estimates allow for.
type Options struct {
	plan.Options
	Parts bool // a slice or a part of a join can lie inside the whole, where it is a run of its bytes

	IntegerKernels bool // the operators between quantisers are sure to run on integers, whose sums have no order
}

type step struct {
	id         ir.NodeID
	node       *ir.Node
	multiplies int64
	scratch    int64 // bytes for each of its first result
	view       bool  // its results are its first input's bytes
	inPlace    bool
	unsure     bool // runtimes disagree over the shapes from here on
	pointwise  bool
	slicings   map[int]*ops.Slicing // by axis, once asked for
}

type value struct {
	bytes    int64
	varies   bool // each run makes it
	outside  bool // the whole of it is the caller's
	inKernel bool // an integer kernel would be broken by a cut here
	cheap    bool // it is made afresh for its one reader, and never held

	maker, last int        // the steps that write it, or -1, and that last read it
	root        ir.ValueID // whose bytes it views; else itself
	held        int        // of a root: the last step that needs its bytes
}

// NewChain lists the steps of a graph that Prepare has returned. The tensors named in whole stay so, as the outputs do.
func NewChain(g rewrite.Graph, options Options, whole ...string) *Chain {
	m, main := g.Model, &g.Model.Graphs[ir.MainGraph]
	c := &Chain{graph: g, Options: options, format: formatOf(m), values: make([]value, len(m.Values))}
	fused, uses := rewrite.FuseQDQ(g).Model, ir.Uses(m, g.Sizes.Skipped)
	for v := range c.values {
		c.values[v] = value{
			bytes: g.Sizes.Sizes[v].Bytes, varies: g.Classes.Of[v] == program.Runtime, maker: -1, last: -1, root: ir.ValueID(v),
		}
		c.values[v].inKernel = c.values[v].varies && fused.Values[v].Fused
	}
	for _, id := range main.Nodes {
		if g.Classes.Runs[id] {
			c.addStep(id, uses)
		}
	}
	for _, v := range slices.Concat(main.Inputs, main.Outputs) {
		c.values[v].outside = options.IO == plan.IOExternal
		if options.IO == plan.IOKeep || slices.Contains(main.Outputs, v) {
			c.values[v].last = len(c.steps)
		}
	}
	for id, named := range m.Values {
		if v := &c.values[id]; v.maker >= 0 && !v.inKernel && slices.Contains(whole, named.Name) {
			v.last, v.cheap = len(c.steps), false
		}
	}
	c.closeBorders()
	c.weighWhole()
	return c
}

func (c *Chain) addStep(id ir.NodeID, uses [][]ir.Use) {
	m, sizes, at := c.graph.Model, c.graph.Sizes, len(c.steps)
	n := &m.Nodes[id]
	views := ops.Views(m, id, sizes)
	c.steps = append(c.steps, step{
		id: id, node: n, multiplies: ops.Multiplies(m, id, sizes), pointwise: ops.Pointwise(n), scratch: c.format.scratch(c.graph, n),
		view:    c.Options.Share != plan.ShareNone && len(views) == len(n.Outputs) && len(views) > 0 && (views[0].Whole || len(views) > 1),
		unsure:  at > 0 && c.steps[at-1].unsure || ops.DropsLastWindow(m, id, sizes),
		inPlace: c.Options.Share == plan.ShareAll && len(ops.Overwrites(m, id, sizes)) > 0,
	})
	if ops.Rounds(n) {
		c.lastRounding = at
	}
	for v := range n.Dependencies {
		c.values[v].last = at
	}
	for v := range ir.Given(n.Outputs) {
		c.values[v].maker, c.values[v].cheap = at, widens(c.graph, id) && len(uses[v]) == 1 && uses[v][0].Node != ir.NoNode
	}
}

func (c *Chain) closeBorders() {
	c.closed = make([]bool, len(c.steps)+1)
	for _, v := range c.values {
		for border := v.maker + 1; (v.inKernel || v.cheap) && border <= v.last; border++ {
			c.closed[border] = true
		}
	}
}

// Borders lists those at which a region may start or end. An operator that works in place stays with the one before it.
func (c *Chain) Borders() (borders []int) {
	for border, closed := range c.closed {
		stays := border > 0 && border < len(c.steps) && c.follows(border) && c.Crossing[border+1] <= c.Crossing[border]
		if !closed && !stays {
			borders = append(borders, border)
		}
	}
	return borders
}

// follows reports whether a step works element by element on the result of the one before it.
func (c *Chain) follows(at int) bool {
	n := c.steps[at].node
	return !c.closed[at+1] && c.steps[at].pointwise && !c.steps[at].view &&
		slices.ContainsFunc(n.Inputs, func(v ir.ValueID) bool { return v != ir.NoValue && c.values[v].maker == at-1 })
}

// Rank returns the number of axes of the last result before a border.
func (c *Chain) Rank(border int) int {
	if v := c.steps[border-1].node.Output(0); v != ir.NoValue {
		return len(c.graph.Sizes.Infos[v].Dims)
	}
	return 0
}

func (c *Chain) slicing(at, axis int) *ops.Slicing {
	s := &c.steps[at]
	slicing, known := s.slicings[axis]
	if !known && !s.unsure {
		if s.slicings == nil {
			s.slicings = map[int]*ops.Slicing{}
		}
		slicing = c.findSlicing(at, axis)
		s.slicings[axis] = slicing
	}
	return slicing
}

func (c *Chain) findSlicing(at, axis int) *ops.Slicing {
	g, s := c.graph, &c.steps[at]
	slicing := ops.SlicingOf(g.Model, s.id, g.Sizes, axis)
	if slicing == nil || !c.format.canCut(g, s.node, slicing) {
		return nil
	}
	if out := &c.values[s.node.Outputs[0]]; at < c.lastRounding && (!c.Options.IntegerKernels || !out.inKernel) && !slicing.KeepSums(g.Model, s.id, g.Sizes) {
		return nil
	}
	// The rest of an integer kernel takes the slices that its heart gives, since a Slice between them would break it.
	for i, v := range s.node.Inputs {
		if w := slicing.Inputs[i]; !w.Whole() && c.values[v].inKernel && !c.values[v].cheap && s.pointwise {
			if heart := c.slicing(c.values[v].maker, w.Axis); heart != nil && heart.Size == slicing.Size {
				slicing.WidenAs(heart)
			}
		}
	}
	return slicing
}

// Multiplies counts the multiply-accumulates of one run. A branch counts only where it is sure to be taken, and
// a loop's body as often as it is sure to run, so that a fraction of this is never too low.
func Multiplies(g rewrite.Graph) float64 { return multipliesIn(g, ir.MainGraph) }

func multipliesIn(g rewrite.Graph, graph ir.GraphID) (total float64) {
	for _, id := range g.Model.Graphs[graph].Nodes {
		if !g.Classes.Runs[id] {
			continue
		}
		total += float64(ops.Multiplies(g.Model, id, g.Sizes))
		var inner []float64
		for _, sub := range g.Model.Nodes[id].Subgraphs {
			if !g.Sizes.Skipped[sub] {
				inner = append(inner, multipliesIn(g, sub))
			}
		}
		if trips, loops := g.Sizes.Trips[id]; loops && len(inner) > 0 {
			total += float64(inner[0] * float64(trips.Lo))
		} else if len(inner) > 0 {
			total += slices.Min(inner)
		}
	}
	return total
}
