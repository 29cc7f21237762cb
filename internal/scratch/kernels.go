package scratch

// Kernels names a library of kernels whose temporaries are known.
type Kernels string

// The known libraries.
const (
	None     Kernels = "none"
	Im2col   Kernels = "im2col" // a convolution builds its whole matrix, for one image and group at a time
	Rten     Kernels = "rten"
	CMSIS    Kernels = "cmsis-nn" // plain C
	CMSISDSP Kernels = "cmsis-nn-dsp"
	CMSISMVE Kernels = "cmsis-nn-mve"
)

// Libraries lists the values of Kernels.
func Libraries() []Kernels { return []Kernels{None, Im2col, Rten, CMSIS, CMSISDSP, CMSISMVE} }

// Bytes returns what the library's kernel for o needs; sym.Inf if that overflows.
func (k Kernels) Bytes(o Operator) int64 {
	c, ok := o.conv()
	if !ok {
		return 0
	}
	switch k {
	case Im2col, Rten:
		element := o.elementBytes(o.Node.Input(0))
		switch pixels := product(c.hout, c.wout); {
		case c.transposed:
			return product(element, c.col2im())
		case c.isPointwise() || c.isDepthwise():
			return 0
		case k == Rten: // three int32 offsets for each row and two for each column, in place of the matrix
			return product(4, sum(product(3, c.rows()), product(2, pixels)))
		default:
			return product(element, c.rows(), pixels)
		}
	case CMSIS, CMSISDSP, CMSISMVE:
		if o.elementBytes(o.stored()) == 1 && !c.transposed {
			return k.cmsis(c)
		}
	}
	return 0
}

// cmsis follows the wrappers' get_buffer_size functions for int8, built with GCC or Clang.
func (k Kernels) cmsis(c conv) int64 {
	const mveChannelBlock = 124
	depthwise := c.groups == c.cin && c.cin > 1
	switch {
	case depthwise && (k == CMSIS || c.cin != c.cout || c.batch != 1 || c.dilated):
		return 0
	case depthwise && k == CMSISMVE:
		return product(4, mveChannelBlock, c.kh, c.kw)
	case depthwise && c.kh == 3 && c.kw == 3 && c.padH <= 1 && c.padW <= 1:
		return 0
	case depthwise:
		return product(2, c.cin, c.kh, c.kw)
	case c.isOneByOne() && !c.dilated:
		return 0
	case k == CMSISMVE:
		return product(4, roundUp(product(c.cin, c.kh, c.kw), 16))
	}
	return product(4, roundUp(product(c.cin, c.kh, c.kw), 4))
}
