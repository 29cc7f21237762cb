package ops

import (
	"slices"

	"memplan/internal/base/sym"
	"memplan/internal/ir"
	"memplan/internal/shape"
)

func addConcats(t table) {
	t.add(onnx, "Concat", concatRule, integerKernel, views(func(s sized) []View { return s.parts(s.Int("axis", 1)) }), slicer(sliceConcat))
	t.add(onnx, "Split", splitRule, integerKernel, views(func(s sized) []View {
		return s.pieces(s.from(), s.Int("axis", 0), s.Outputs, func(piece ir.ValueID, at int64) View {
			return View{Out: piece, In: s.Inputs[0], Offset: at}
		})
	}), slicer(sliceSplit))
}

// parts places the inputs of a concatenation in its result.
func (s sized) parts(axis int64) []View {
	return s.pieces(s.to(), axis, s.Inputs, func(piece ir.ValueID, at int64) View {
		return View{Out: s.Outputs[0], In: piece, Offset: -at, Piece: true}
	})
}

// pieces lays parts end to end along an axis of whole, for as long as each starts at a constant byte.
func (s sized) pieces(whole *shape.Info, axis int64, parts []ir.ValueID, view func(ir.ValueID, int64) View) (list []View) {
	if !Outermost(whole, axis) {
		return nil
	}
	var before sym.Expr
	for i, part := range parts {
		at, constant := wholeBytes(before, whole.DType)
		if !constant || part == ir.NoValue {
			break
		}
		count, counted := s.Infos[part].Elements()
		// Below the bound of a varying part lie bytes of the next one.
		if _, fixed := count.Const(); !counted || !fixed && i < len(parts)-1 {
			break
		}
		list = append(list, view(part, at))
		before = before.Add(count)
	}
	return list
}

func concatRule(c *shape.Call) {
	inputs := allInputs(c)
	dtype := sharedType(c, inputs)
	total := concatCount(c)
	shapeless(c, dtype).Count = total
	if c.Opset >= 4 && c.Attr("axis") == nil {
		c.Invalid("the attribute \"axis\" is missing")
	}
	// ONNX Runtime takes the shape from the inputs that hold something, and does not check the others.
	isEmpty := func(i int) bool { return slices.ContainsFunc(c.Dims(i), func(d sym.Expr) bool { return d.Is(0) }) }
	dims := slices.Clone(c.Dims(max(slices.IndexFunc(inputs, func(i int) bool { return !isEmpty(i) }), 0)))
	axis := c.Axis(c.Int("axis", 1), len(dims))
	dims[axis] = sym.Int(0)
	for _, i := range inputs {
		if isEmpty(i) && len(c.Dims(i)) != len(dims) {
			continue
		}
		for j, d := range c.DimsOfRank(i, len(dims), len(dims)) {
			if j == axis {
				dims[j] = dims[j].Add(d)
			} else if !isEmpty(i) {
				dims[j] = c.Agree("dimensions off the axis", dims[j], d)
			}
		}
	}
	out := c.Out(0, dtype, dims...)
	if total != nil {
		keepCount(out, &shape.Info{Count: total})
	}
	foldConcat(c, out, inputs, axis)
}

func foldConcat(c *shape.Call, out *shape.Info, inputs []int, axis int) {
	foldPartly(c, out, inputs, func(args []smallTensor, dims []int) []shape.Elem {
		args = slices.DeleteFunc(args, func(t smallTensor) bool { return len(t.elems) == 0 })
		rows := countOf(dims[:axis])
		var elems []shape.Elem
		for row := range rows {
			for _, arg := range args {
				width := len(arg.elems) / rows
				elems = append(elems, arg.elems[row*width:][:width]...)
			}
		}
		return elems
	})
}

// concatCount adds up the inputs' elements, if some input's dimensions do not tell its count.
func concatCount(c *shape.Call) *sym.Expr {
	if !slices.ContainsFunc(c.Args, func(in *shape.Info) bool { return in.Count != nil }) {
		return nil
	}
	var sum sym.Expr
	for _, in := range c.Args {
		count, ok := in.Elements()
		if !ok {
			return nil
		}
		sum = sum.Add(count)
	}
	return &sum
}

func splitRule(c *shape.Call) {
	in := c.In(0)
	for i := range c.Outputs {
		c.Set(i, &shape.Info{DType: in.DType})
	}
	dims := c.Dims(0)
	axis := c.Axis(c.Int("axis", 0), len(dims))
	var first sym.Expr
	for i, length := range splitLengths(c, dims[axis]) {
		part := slices.Clone(dims)
		part[axis] = length
		out := c.Out(i, in.DType, part...)
		limitCount(c, out, in)
		if in.Data != nil {
			windows := wholeWindows(part)
			windows[axis].first, first = first, first.Add(length)
			foldWindows(c, out, windows)
		}
	}
}

func splitLengths(c *shape.Call, size sym.Expr) []sym.Expr {
	parts := len(c.Outputs)
	lengths := sym.Ints(c.Ints("split")...)
	if c.Has(1) {
		lengths = listedLengths(c, parts, size)
	}
	if len(lengths) == 0 {
		return equalLengths(c, parts, size)
	}
	if len(lengths) != parts {
		c.Invalid("it lists %d lengths for %d outputs", len(lengths), parts)
	}
	var sum sym.Expr
	for _, length := range lengths {
		sum = sum.Add(length)
	}
	if sym.Differ(sum, size) {
		c.Invalid("its lengths add up to %s, and the axis has %s", sum, size)
	}
	if last := lengths[parts-1]; last.Serial() > 0 && !sum.Same(size) {
		lengths[parts-1] = asDim(size.Sub(sum.Sub(last)))
	}
	return lengths
}

// listedLengths reads Split's second input, which in opset 1 has the type of the data.
func listedLengths(c *shape.Call, parts int, size sym.Expr) []sym.Expr {
	elems, known := c.Values(1)
	if !known && holdsSomething(c, 1) {
		elems = mapElems(parts, func(int) shape.Elem { return unknownElem(c, c.Type(1)) })
	}
	lengths, most := make([]sym.Expr, len(elems)), size.Peak()
	for i, e := range elems {
		if lengths[i] = int64Of(c, c.Type(1), e); !hasLimits(lengths[i]) && lengths[i].Serial() > 0 && most < sym.Inf {
			lengths[i] = c.Fresh(0, max(most, 0))
		}
		lengths[i] = asDim(lengths[i])
	}
	return lengths
}

func equalLengths(c *shape.Call, parts int, size sym.Expr) []sym.Expr {
	n := int64(parts)
	if stated := c.Int("num_outputs", n); stated != n || n == 0 {
		c.Invalid("num_outputs is %d, and it has %d outputs", stated, n)
	}
	if c.Opset < 18 {
		if sym.Differ(size.Mod(sym.Int(n)), sym.Int(0)) {
			c.Invalid("an axis of %s does not split into %d equal parts", size, n)
		}
		return slices.Repeat([]sym.Expr{size.FloorDiv(sym.Int(n))}, parts)
	}
	each := size.CeilDiv(sym.Int(n))
	last := size.Sub(each.Scale(n - 1))
	if sym.Less(last, sym.Int(0)) {
		c.Invalid("an axis of %s does not hold %d parts of %s and one more", size, n-1, each)
	}
	return append(slices.Repeat([]sym.Expr{each}, parts-1), sym.Max(last, sym.Int(0)))
}
