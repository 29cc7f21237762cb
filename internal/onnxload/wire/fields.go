package wire

// Tag is a field's number and wire type. A known number with another wire type is an unknown field,
// as protobuf says.
type Tag uint64

// The wire types.
const (
	Varint    Tag = 0
	Fixed64   Tag = 1
	Delimited Tag = 2
	Fixed32   Tag = 5
)

// Packed is the form of a repeated number field in which one length covers all its numbers.
func Packed(t Tag) Tag { return t&^7 | Delimited }

// The fields of onnx.proto that memplan reads or writes.
const (
	ModelIRVersion = 1<<3 | Varint
	ModelProducer  = 2<<3 | Delimited
	ModelGraph     = 7<<3 | Delimited
	ModelOpset     = 8<<3 | Delimited
	ModelMetadata  = 14<<3 | Delimited
	ModelFunction  = 25<<3 | Delimited

	OpsetDomain  = 1<<3 | Delimited
	OpsetVersion = 2<<3 | Varint

	FunctionName     = 1<<3 | Delimited
	FunctionInput    = 4<<3 | Delimited
	FunctionOutput   = 5<<3 | Delimited
	FunctionNode     = 7<<3 | Delimited
	FunctionOpset    = 9<<3 | Delimited
	FunctionDomain   = 10<<3 | Delimited
	FunctionDefault  = 11<<3 | Delimited
	FunctionInfo     = 12<<3 | Delimited
	FunctionOverload = 13<<3 | Delimited

	GraphNode   = 1<<3 | Delimited
	GraphName   = 2<<3 | Delimited
	GraphWeight = 5<<3 | Delimited
	GraphInput  = 11<<3 | Delimited
	GraphOutput = 12<<3 | Delimited
	GraphInfo   = 13<<3 | Delimited
	GraphSparse = 15<<3 | Delimited

	NodeInput    = 1<<3 | Delimited
	NodeOutput   = 2<<3 | Delimited
	NodeName     = 3<<3 | Delimited
	NodeOp       = 4<<3 | Delimited
	NodeAttr     = 5<<3 | Delimited
	NodeDomain   = 7<<3 | Delimited
	NodeOverload = 8<<3 | Delimited

	AttrName    = 1<<3 | Delimited
	AttrFloat   = 2<<3 | Fixed32
	AttrInt     = 3<<3 | Varint
	AttrString  = 4<<3 | Delimited
	AttrTensor  = 5<<3 | Delimited
	AttrGraph   = 6<<3 | Delimited
	AttrFloats  = 7<<3 | Fixed32
	AttrInts    = 8<<3 | Varint
	AttrStrings = 9<<3 | Delimited
	AttrGraphs  = 11<<3 | Delimited
	AttrType    = 14<<3 | Delimited
	AttrKind    = 20<<3 | Varint
	AttrRef     = 21<<3 | Delimited
	AttrSparse  = 22<<3 | Delimited

	InfoName = 1<<3 | Delimited
	InfoType = 2<<3 | Delimited

	TypeTensor   = 1<<3 | Delimited
	TypeSequence = 4<<3 | Delimited
	TypeMap      = 5<<3 | Delimited
	TypeOpaque   = 7<<3 | Delimited
	TypeSparse   = 8<<3 | Delimited
	TypeOptional = 9<<3 | Delimited

	TypeDType     = 1<<3 | Varint // of a tensor's elements or a map's keys
	TypeShape     = 2<<3 | Delimited
	TypeElem      = 1<<3 | Delimited
	TypeMapValues = 2<<3 | Delimited
	ShapeDim      = 1<<3 | Delimited
	DimValue      = 1<<3 | Varint
	DimParam      = 2<<3 | Delimited
	DimDenotation = 3<<3 | Delimited

	TensorDims     = 1<<3 | Varint
	TensorDType    = 2<<3 | Varint
	TensorFloats   = 4<<3 | Fixed32
	TensorInt32s   = 5<<3 | Varint
	TensorStrings  = 6<<3 | Delimited
	TensorInt64s   = 7<<3 | Varint
	TensorName     = 8<<3 | Delimited
	TensorRaw      = 9<<3 | Delimited
	TensorDoubles  = 10<<3 | Fixed64
	TensorUint64s  = 11<<3 | Varint
	TensorExternal = 13<<3 | Delimited
	TensorLocation = 14<<3 | Varint

	EntryKey   = 1<<3 | Delimited
	EntryValue = 2<<3 | Delimited

	SparseValues  = 1<<3 | Delimited
	SparseIndices = 2<<3 | Delimited
	SparseDims    = 3<<3 | Varint
)
