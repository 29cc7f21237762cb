package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxBytes limits sizes and offsets, so that the sum of any three fits an int64.
const maxBytes = 1 << 61

var errNumber = errors.New("a size or offset is negative or above 2^61")

func checkBytes(numbers ...int64) error {
	if slices.ContainsFunc(numbers, func(n int64) bool { return n < 0 || n > maxBytes }) {
		return errNumber
	}
	return nil
}

// validate makes sure that a report can follow every index and add up every size.
func (p *Plan) validate() error {
	if err := cmp.Or(p.validateHeader(), p.Footprint.validate(), p.Generation.validate()); err != nil {
		return err
	}
	arenas := make(map[string]bool, len(p.Arenas))
	for _, a := range p.Arenas {
		if a.Name == "" || arenas[a.Name] {
			return fmt.Errorf("arena %q needs a name of its own", a.Name)
		}
		arenas[a.Name] = true
		if err := checkBytes(a.Bytes, a.Alignment, a.LowerBoundBytes); err != nil || a.CapacityBytes < 0 {
			return fmt.Errorf("arena %q: %w", a.Name, errNumber)
		}
	}
	if w := p.WeightMemory; w != nil && checkBytes(w.Bytes, w.CapacityBytes, w.ReservedBytes) != nil {
		return fmt.Errorf("weight_memory: %w", errNumber)
	}
	for i, s := range p.Steps {
		if err := checkBytes(s.LiveBytes); err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
		if slices.ContainsFunc(slices.Concat(s.Inputs, s.Outputs, s.Scratch), func(t int32) bool { return t < None || int(t) >= len(p.Tensors) }) {
			return fmt.Errorf("step %d: an operand is not one of the %d tensors", i, len(p.Tensors))
		}
	}
	for i, b := range p.Buffers {
		if err := cmp.Or(p.validatePlace(arenas, b), p.validateStrip(i)); err != nil {
			return fmt.Errorf("buffer %d: %w", i, err)
		}
	}
	for i := range p.Tensors {
		if err := p.validateTensor(arenas, &p.Tensors[i]); err != nil {
			return fmt.Errorf("tensor %q: %w", p.Tensors[i].Name, err)
		}
	}
	return nil
}

func (p *Plan) validateHeader() error {
	s, cache := &p.Summary, valueOr(p.Summary.KVCache, KVCache{})
	switch {
	case p.SchemaVersion < 1:
		return fmt.Errorf("there is no schema_version %d", p.SchemaVersion)
	case p.Status != Exact && p.Status != Bounded && p.Status != Incomplete:
		return fmt.Errorf("its status is %q, not exact, bounded or incomplete", p.Status)
	case s.PeakStep < 0 || s.PeakStep >= max(len(p.Steps), 1):
		return fmt.Errorf("its peak_step %d is not one of its %d steps", s.PeakStep, len(p.Steps))
	case slices.Contains(p.Warnings, nil):
		return errors.New("one of its warnings is null")
	}
	for name, n := range p.Dims {
		if r, ranged := p.DimRanges[name]; n < 0 || ranged && (r.Min < 0 || r.Min > r.Max) {
			return errors.New("a dimension is negative, or its range is empty")
		}
	}
	if s.NaiveBytes < 0 || checkBytes(s.ArenaBytes, s.LowerBoundBytes, s.WeightBytes, s.ConstantBytes, s.CopiedBytes,
		s.FusedArenaBytes, s.VariableBytes, cache.Bytes, cache.BytesPerToken, cache.Tokens, cache.PeakBytes, p.Options.Align) != nil {
		return fmt.Errorf("summary: %w", errNumber)
	}
	return nil
}

func (p *Plan) validateTensor(arenas map[string]bool, t *Tensor) error {
	outside := func(step int) bool { return step < 0 || step >= len(p.Steps) }
	texture := valueOr(t.Texture, Texture{})
	switch {
	case t.Size != SizeExact && t.Size != SizeBound && t.Size != SizeUnknown:
		return fmt.Errorf("its size is %q, not exact, bound or unknown", t.Size)
	case len(t.Shape) > 0 && slices.Min(t.Shape) < 0:
		return errors.New("its shape has a negative dimension")
	case t.Buffer < None || t.Buffer >= len(p.Buffers):
		return fmt.Errorf("its buffer %d is not one of the %d buffers", t.Buffer, len(p.Buffers))
	case t.Buffer != None && p.Buffers[t.Buffer].StripOf != nil:
		return fmt.Errorf("its buffer %d is a strip", t.Buffer)
	case t.Producer != None && outside(t.Producer), slices.ContainsFunc(t.Readers, outside):
		return fmt.Errorf("its producer or a reader is not one of the %d steps", len(p.Steps))
	case checkBytes(t.Bytes, t.ViewOffset, texture.Height, texture.Width) != nil:
		return errNumber
	case t.Placed():
		return p.validatePlace(arenas, Buffer{Arena: t.Arena, Offset: t.Offset, Bytes: t.Bytes, Lifetime: t.Lifetime})
	case min(t.First, t.Last) < None || max(t.First, t.Last) >= max(len(p.Steps), 1):
		return p.stepsError(t.Lifetime)
	}
	return t.validateGaps()
}

func (p *Plan) validateStrip(i int) error {
	strip := &p.Buffers[i]
	switch of := valueOr(strip.StripOf, None); {
	case strip.StripOf == nil && i > 0 && p.Buffers[i-1].StripOf != nil:
		return errors.New("it comes after a strip, and is not one")
	case strip.StripOf == nil:
	case of < 0 || of >= i || p.Buffers[of].StripOf != nil:
		return fmt.Errorf("it is a strip of %d, which is not a whole buffer before it", of)
	case strip.Arena != p.Buffers[of].Arena || strip.Offset < p.Buffers[of].Offset || strip.Offset-p.Buffers[of].Offset > p.Buffers[of].Bytes-strip.Bytes:
		return fmt.Errorf("it is a strip of buffer %d, and lies outside that", of)
	}
	return nil
}

func (p *Plan) validatePlace(arenas map[string]bool, b Buffer) error {
	switch {
	case !arenas[b.Arena]:
		return fmt.Errorf("its arena %q is not listed", b.Arena)
	case checkBytes(b.Offset, b.Bytes) != nil:
		return errNumber
	// A model without nodes has no steps, and its tensors live at step 0 all the same.
	case b.First < 0 || b.Last < b.First || b.Last >= max(len(p.Steps), 1):
		return p.stepsError(b.Lifetime)
	}
	return b.validateGaps()
}

func (p *Plan) stepsError(l Lifetime) error {
	return fmt.Errorf("first %d and last %d are not a run of the %d steps", l.First, l.Last, len(p.Steps))
}

func (l Lifetime) validateGaps() error {
	from := l.First
	for _, gap := range l.Gaps {
		if gap[0] < from || gap[1] < gap[0] || gap[1] > l.Last {
			return fmt.Errorf("its gap %d-%d is out of order or outside its lifetime", gap[0], gap[1])
		}
		from = gap[1] + 1
	}
	return nil
}
