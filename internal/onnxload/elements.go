package onnxload

import (
	"errors"
	"math"

	"memplan/internal/ir"
)

// decodeElements reads count little-endian elements; sub-byte ones are packed low bits first.
func decodeElements(data []byte, dtype ir.DType, count int64) (ir.Contents, error) {
	width := dtype.Bits()
	bitsOf := func(i int64) (v uint64) {
		if width < 8 {
			return uint64(data[i*width/8]) >> (i * width % 8) & (1<<width - 1)
		}
		for j, b := range data[i*width/8:][:width/8] {
			v |= uint64(b) << (8 * j)
		}
		return v
	}
	if dtype.IsFloat() {
		floats := make([]float64, count)
		for i := range count {
			floats[i] = decodeFloat(bitsOf(i), dtype)
		}
		return ir.Contents{Floats: floats}, nil
	}
	ints := make([]int64, count)
	for i := range count {
		switch ints[i] = int64(bitsOf(i)); {
		case dtype.IsSigned():
			ints[i] = ints[i] << (64 - width) >> (64 - width)
		case dtype == ir.Bool:
			ints[i] = min(ints[i], 1)
		case ints[i] < 0:
			return ir.Contents{}, errors.New("it holds a number too large for 64 signed bits")
		}
	}
	return ir.Contents{Ints: ints}, nil
}

func decodeFloat(v uint64, dtype ir.DType) float64 {
	switch dtype {
	case ir.Float64:
		return math.Float64frombits(v)
	case ir.Float32:
		return float64(math.Float32frombits(uint32(v)))
	case ir.BFloat16:
		return decodeFloat(v<<16, ir.Float32)
	case ir.Float16:
		return decodeHalf(v)
	case ir.Float8E5M2:
		return decodeHalf(v << 8)
	case ir.Float8E4M3FN:
		return nanIf(v&0x7f == 0x7f, finite(v, 4, 3, 7))
	case ir.Float8E4M3FNUZ:
		return nanIf(v == 0x80, finite(v, 4, 3, 8))
	case ir.Float8E5M2FNUZ:
		return nanIf(v == 0x80, finite(v, 5, 2, 16))
	case ir.Float8E8M0:
		return nanIf(v == 0xff, math.Ldexp(1, int(v)-127))
	}
	return finite(v, 2, 1, 1) // Float4E2M1
}

func decodeHalf(v uint64) float64 {
	const exponent, fraction = 0x7c00, 0x3ff
	f := finite(v, 5, 10, 15)
	if v&exponent == exponent {
		return nanIf(v&fraction != 0, math.Copysign(math.Inf(1), f))
	}
	return f
}

// finite reads a sign, an exponent and a fraction, with subnormal numbers and no special values.
func finite(v uint64, exponentBits, fractionBits, bias int) float64 {
	fraction, exponent := v&(1<<fractionBits-1), int(v>>fractionBits&(1<<exponentBits-1))
	if exponent > 0 {
		fraction |= 1 << fractionBits
	}
	f := math.Ldexp(float64(fraction), max(exponent, 1)-bias-fractionBits)
	if v>>(exponentBits+fractionBits) != 0 {
		return -f
	}
	return f
}

func nanIf(isNaN bool, otherwise float64) float64 {
	if isNaN {
		return math.NaN()
	}
	return otherwise
}
