package tile_test

import (
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"memplan/internal/ir"
	"memplan/internal/rewrite"
)

// A small evaluator, written from the operators' specifications. It takes each result's shape from the shape rules,
// and computes each element on its own, so a tile that reads the right positions gives exactly the same bits.

type index = []int64

type tensor struct {
	dims index
	data []float64
}

func fill(dims index, element func(at index) float64) *tensor {
	t := &tensor{dims: dims}
	each(dims, func(at index) { t.data = append(t.data, element(slices.Clone(at))) })
	return t
}

func each(dims index, visit func(at index)) {
	for at := make(index, len(dims)); !slices.Contains(dims, 0); {
		visit(at)
		axis := len(dims) - 1
		for ; axis >= 0 && at[axis] == dims[axis]-1; axis-- {
			at[axis] = 0
		}
		if axis < 0 {
			return
		}
		at[axis]++
	}
}

func (t *tensor) holds(at ...int64) bool {
	for axis, i := range at {
		if i < 0 || i >= t.dims[axis] {
			return false
		}
	}
	return true
}

func (t *tensor) at(at ...int64) float64 {
	if len(at) != len(t.dims) || !t.holds(at...) {
		panic("an operator reads outside its input")
	}
	var flat int64
	for axis, i := range at {
		flat = flat*t.dims[axis] + i
	}
	return t.data[flat]
}

// spread reads t as broadcast to a result of some shape.
func (t *tensor) spread(at, of index) float64 {
	own := slices.Clone(at[len(at)-len(t.dims):])
	for axis, size := range t.dims {
		if size == 1 {
			own[axis] = 0
		} else if size != of[len(of)-len(own)+axis] {
			panic("the shapes do not broadcast")
		}
	}
	return t.at(own...)
}

func (t *tensor) ints() (list index) {
	for _, x := range t.data {
		list = append(list, int64(x))
	}
	return list
}

func with(at index, axis int, i int64) index {
	at = slices.Clone(at)
	at[axis] = i
	return at
}

// call is one node with its operands.
type call struct {
	*ir.Node
	in     []*tensor
	dims   index // of the result
	output int
}

func (c call) axis(fallback int64, rank int) int {
	return (int(c.Int("axis", fallback)) + rank) % rank
}

// list reads an input, or the attribute that older opsets have in its place.
func (c call) list(input int, attr string) index {
	if input < len(c.in) && c.in[input] != nil {
		return c.in[input].ints()
	}
	return c.Ints(attr)
}

func (c call) perAxis(name string, axis int, fallback int64) int64 {
	if list := c.Ints(name); list != nil {
		return list[axis]
	}
	return fallback
}

// evaluate returns every tensor by its name. Inputs, and weights whose names start with w, hold noise that follows from the name.
func evaluate(t *testing.T, g rewrite.Graph) map[string]*tensor {
	t.Helper()
	m, main := g.Model, &g.Model.Graphs[ir.MainGraph]
	values := map[string]*tensor{}
	for _, v := range slices.Concat(main.Inputs, main.Weights) {
		value, dims := &m.Values[v], g.Sizes.Infos[v].Extent()
		seed := fnv.New64()
		_, _ = seed.Write([]byte(value.Name))
		noise := rand.New(rand.NewPCG(seed.Sum64(), 0))
		values[value.Name] = fill(dims, func(index) float64 { return noise.Float64()*2 - 0.9 })
		if value.Stored != nil && !strings.HasPrefix(value.Name, "w") {
			contents, err := value.Stored.Source.Read()
			if err != nil {
				t.Fatal(err)
			}
			values[value.Name].data = contents.Floats
			for _, n := range contents.Ints {
				values[value.Name].data = append(values[value.Name].data, float64(n))
			}
		}
	}
	runGraph(g, main, values)
	return values
}

func runGraph(g rewrite.Graph, graph *ir.Graph, values map[string]*tensor) {
	m := g.Model
	for _, id := range graph.Nodes {
		c := call{Node: &m.Nodes[id], in: make([]*tensor, len(m.Nodes[id].Inputs))}
		for i, v := range c.Inputs {
			if v != ir.NoValue {
				c.in[i] = values[m.Values[v].Name]
			}
		}
		if c.Op == "Scan" {
			c.scan(g, values)
			continue
		}
		for i, v := range c.Outputs {
			c.dims, c.output = g.Sizes.Infos[v].Extent(), i
			values[m.Values[v].Name] = c.run()
		}
	}
}

// scan runs a Scan without state, over the first axis.
func (c call) scan(g rewrite.Graph, values map[string]*tensor) {
	m, body := g.Model, &g.Model.Graphs[c.Subgraphs[0]]
	for _, v := range c.Outputs {
		values[m.Values[v].Name] = &tensor{dims: g.Sizes.Infos[v].Extent()}
	}
	for trip := range c.in[0].dims[0] {
		inner := maps.Clone(values)
		for i, v := range body.Inputs {
			inner[m.Values[v].Name] = fill(c.in[i].dims[1:], func(at index) float64 { return c.in[i].at(slices.Insert(at, 0, trip)...) })
		}
		runGraph(g, body, inner)
		for i, v := range body.Outputs {
			stacked := values[m.Values[c.Outputs[i]].Name]
			stacked.data = append(stacked.data, inner[m.Values[v].Name].data...)
		}
	}
}

func (c call) run() *tensor {
	switch x := c.in[0]; c.Op {
	case "Reshape", "RESHAPE", "Flatten", "Unsqueeze":
		if out := fill(c.dims, func(index) float64 { return 0 }); len(out.data) != len(x.data) || c.Op == "RESHAPE" && !slices.Equal(c.in[1].ints(), c.dims) {
			panic("a reshape changes the count")
		}
		return &tensor{c.dims, x.data}
	case "Shape":
		return fill(c.dims, func(at index) float64 { return float64(x.dims[at[0]]) })
	}
	for _, family := range []func() func(index) float64{c.elementwise, c.move, c.sum, c.image, c.builtin} {
		if element := family(); element != nil {
			return fill(c.dims, element)
		}
	}
	panic("the evaluator has no " + c.Op)
}

func (c call) elementwise() func(index) float64 {
	arg := func(i int, at index) float64 { return c.in[i].spread(at, c.dims) }
	along := func(i, axis int, at index) float64 { // a parameter for all positions, or one for each
		if len(c.in[i].data) == 1 {
			return c.in[i].data[0]
		} else if int64(len(c.in[i].data)) != c.dims[axis] {
			panic("a parameter has the wrong length")
		}
		return c.in[i].data[at[axis]]
	}
	switch c.Op {
	case "Add", "ADD":
		return func(at index) float64 { return arg(0, at) + arg(1, at) }
	case "Mul", "MUL":
		return func(at index) float64 { return arg(0, at) * arg(1, at) }
	case "Tanh", "TANH":
		return func(at index) float64 { return math.Tanh(arg(0, at)) }
	case "Expand", "Cast":
		return func(at index) float64 { return arg(0, at) }
	case "QuantizeLinear":
		return func(at index) float64 { return math.RoundToEven(arg(0, at) / along(1, c.axis(1, len(at)), at)) }
	case "DequantizeLinear":
		return func(at index) float64 { return arg(0, at) * along(1, c.axis(1, len(at)), at) }
	case "BatchNormalization":
		return func(at index) float64 {
			return (arg(0, at)-along(3, 1, at))/math.Sqrt(along(4, 1, at)+1)*along(1, 1, at) + along(2, 1, at)
		}
	case "Trilu":
		return func(at index) float64 { return arg(0, at) * float64(min(max(at[len(at)-1]-at[len(at)-2]+1, 0), 1)) }
	}
	return nil
}

func (c call) move() func(index) float64 {
	x := c.in[0]
	switch c.Op {
	case "Transpose", "TRANSPOSE":
		return func(at index) float64 {
			from := make(index, len(at))
			for axis, source := range c.list(1, "perm") {
				from[source] = at[axis]
			}
			return x.at(from...)
		}
	case "Concat", "CONCATENATION":
		return func(at index) float64 {
			axis, part := c.axis(0, len(at)), 0
			for ; at[axis] >= c.in[part].dims[axis]; part++ {
				at[axis] -= c.in[part].dims[axis]
			}
			return c.in[part].at(at...)
		}
	case "Split":
		return func(at index) float64 {
			axis := c.axis(0, len(at))
			return x.at(with(at, axis, at[axis]+int64(c.output)*c.dims[axis])...)
		}
	case "Slice":
		return func(at index) float64 {
			for i, axis := range c.list(3, "axes") {
				start := c.list(1, "starts")[i]
				if start < 0 {
					start = max(start+x.dims[axis], 0)
				}
				at[axis] = start + at[axis]*append(c.list(4, ""), 1, 1)[i]
			}
			return x.at(at...)
		}
	case "Gather": // of a list of indices
		return func(at index) float64 {
			axis := c.axis(0, len(at))
			return x.at(with(at, axis, c.in[1].ints()[at[axis]])...)
		}
	case "Pad":
		return func(at index) float64 {
			for axis, size := range x.dims {
				switch at[axis] -= c.list(1, "pads")[axis]; c.Text("mode", "") {
				case "edge":
					at[axis] = min(max(at[axis], 0), size-1)
				case "reflect":
					at[axis] = min(max(at[axis], -at[axis]), 2*(size-1)-at[axis])
				}
			}
			return x.orZero(at...)
		}
	}
	return nil
}

func (t *tensor) orZero(at ...int64) float64 {
	if !t.holds(at...) {
		return 0
	}
	return t.at(at...)
}

// over sums f over the positions that differ from at on some axes alone.
func (t *tensor) over(at index, f func(float64) float64, axes ...int64) (sum float64) {
	box := slices.Repeat(index{1}, len(at))
	for _, axis := range axes {
		box[axis], at = t.dims[axis], with(at, int(axis), 0)
	}
	each(box, func(step index) {
		moved := slices.Clone(at)
		for axis := range moved {
			moved[axis] += step[axis]
		}
		sum += f(t.at(moved...))
	})
	return sum
}

// sum has the operators that mix positions. Means and norms are left as sums, which mix the same ones.
func (c call) sum() func(index) float64 {
	x, square := c.in[0], func(x float64) float64 { return x * x }
	last := int64(len(x.dims) - 1)
	switch c.Op {
	case "Softmax":
		return func(at index) float64 {
			return math.Exp(x.at(at...)) / x.over(at, math.Exp, int64(c.axis(-1, len(at))))
		}
	case "ReduceMean":
		return func(at index) float64 {
			for _, axis := range c.list(1, "axes") {
				if c.Int("keepdims", 1) == 0 {
					at = slices.Insert(at, int(axis), 0)
				}
			}
			return x.over(at, math.Tanh, c.list(1, "axes")...)
		}
	case "GlobalAveragePool":
		return func(at index) float64 { return x.over(at, math.Tanh, 2, 3) }
	case "InstanceNormalization":
		return func(at index) float64 {
			return x.at(at...)/x.over(at, square, 2, 3)*c.in[1].at(at[1]) + c.in[2].at(at[1])
		}
	case "LayerNormalization":
		return func(at index) float64 { return x.at(at...) / x.over(at, square, last) * c.in[1].at(at[last]) }
	case "MatMul", "BATCH_MATMUL", "Einsum": // whose equation is a MatMul's
		return func(at index) (sum float64) {
			for k := range x.dims[last] {
				rows, columns := len(at)-2, len(at)-1
				sum += x.spread(with(at, columns, k), with(c.dims, columns, x.dims[last])) * c.in[1].spread(with(at, rows, k), with(c.dims, rows, x.dims[last]))
			}
			return sum
		}
	case "Gemm", "FULLY_CONNECTED": // with a row of the weights for each result
		return func(at index) (sum float64) {
			for k := range x.dims[last] {
				sum += x.at(with(at, int(last), k)...) * c.in[1].at(at[last], k)
			}
			return sum + c.in[2].spread(at, c.dims)
		}
	}
	return nil
}
