package onnxload

// tag is a field's number and wire type. A known number with another wire type is an unknown field,
// as protobuf says.
type tag uint64

// The wire types.
const (
	varint    tag = 0
	fixed64   tag = 1
	delimited tag = 2
	fixed32   tag = 5
)

// packed is the form of a repeated number field in which one length covers all its numbers.
func packed(t tag) tag { return t&^7 | delimited }

// The fields of onnx.proto that the loader reads.
const (
	modelIRVersion = 1<<3 | varint
	modelProducer  = 2<<3 | delimited
	modelGraph     = 7<<3 | delimited
	modelOpset     = 8<<3 | delimited
	modelFunction  = 25<<3 | delimited

	opsetDomain  = 1<<3 | delimited
	opsetVersion = 2<<3 | varint

	functionName     = 1<<3 | delimited
	functionInput    = 4<<3 | delimited
	functionOutput   = 5<<3 | delimited
	functionNode     = 7<<3 | delimited
	functionOpset    = 9<<3 | delimited
	functionDomain   = 10<<3 | delimited
	functionDefault  = 11<<3 | delimited
	functionInfo     = 12<<3 | delimited
	functionOverload = 13<<3 | delimited

	graphNode   = 1<<3 | delimited
	graphWeight = 5<<3 | delimited
	graphInput  = 11<<3 | delimited
	graphOutput = 12<<3 | delimited
	graphInfo   = 13<<3 | delimited
	graphSparse = 15<<3 | delimited

	nodeInput    = 1<<3 | delimited
	nodeOutput   = 2<<3 | delimited
	nodeName     = 3<<3 | delimited
	nodeOp       = 4<<3 | delimited
	nodeAttr     = 5<<3 | delimited
	nodeDomain   = 7<<3 | delimited
	nodeOverload = 8<<3 | delimited

	attrName    = 1<<3 | delimited
	attrFloat   = 2<<3 | fixed32
	attrInt     = 3<<3 | varint
	attrString  = 4<<3 | delimited
	attrTensor  = 5<<3 | delimited
	attrGraph   = 6<<3 | delimited
	attrFloats  = 7<<3 | fixed32
	attrInts    = 8<<3 | varint
	attrStrings = 9<<3 | delimited
	attrGraphs  = 11<<3 | delimited
	attrType    = 14<<3 | delimited
	attrKind    = 20<<3 | varint
	attrRef     = 21<<3 | delimited
	attrSparse  = 22<<3 | delimited

	infoName = 1<<3 | delimited
	infoType = 2<<3 | delimited

	typeTensor   = 1<<3 | delimited
	typeSequence = 4<<3 | delimited
	typeMap      = 5<<3 | delimited
	typeOpaque   = 7<<3 | delimited
	typeSparse   = 8<<3 | delimited
	typeOptional = 9<<3 | delimited

	typeDType     = 1<<3 | varint // of a tensor's elements or a map's keys
	typeShape     = 2<<3 | delimited
	typeElem      = 1<<3 | delimited
	typeMapValues = 2<<3 | delimited
	shapeDim      = 1<<3 | delimited
	dimValue      = 1<<3 | varint
	dimParam      = 2<<3 | delimited

	tensorDims     = 1<<3 | varint
	tensorDType    = 2<<3 | varint
	tensorFloats   = 4<<3 | fixed32
	tensorInt32s   = 5<<3 | varint
	tensorStrings  = 6<<3 | delimited
	tensorInt64s   = 7<<3 | varint
	tensorName     = 8<<3 | delimited
	tensorRaw      = 9<<3 | delimited
	tensorDoubles  = 10<<3 | fixed64
	tensorUint64s  = 11<<3 | varint
	tensorExternal = 13<<3 | delimited
	tensorLocation = 14<<3 | varint

	entryKey   = 1<<3 | delimited
	entryValue = 2<<3 | delimited

	sparseValues  = 1<<3 | delimited
	sparseIndices = 2<<3 | delimited
	sparseDims    = 3<<3 | varint
)
