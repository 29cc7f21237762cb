package rules

// addTensorRules adds the operators of the default domain that compute on or rearrange tensors, and are not layers of a network.
func (t table) addTensorRules() {
	t.addUnaryRules()
	t.addBroadcastingRules()
	t.addReductionRules()
	t.addGeneratorRules()
	t.addSelectionRules()
	t.addStringRules()

	t.add(onnx, "Shape", shapeOfRule)
	t.add(onnx, "Size", sizeOfRule)
	t.add(onnx, "Reshape", reshapeRule)
	t.add(onnx, "Flatten", flattenRule)
	t.add(onnx, "Squeeze", squeezeRule)
	t.add(onnx, "Unsqueeze", unsqueezeRule)

	t.add(onnx, "Slice DynamicSlice", sliceRule)
	t.add(onnx, "Concat", concatRule)
	t.add(onnx, "Split", splitRule)
	t.add(onnx, "Gather", gatherRule)
	t.add(onnx, "GatherElements", gatherElementsRule)
	t.add(onnx, "GatherND", gatherNDRule)
	t.add(onnx, "Scatter ScatterElements", scatterElementsRule)
	t.add(onnx, "ScatterND", scatterNDRule)
	t.add(onnx, "TensorScatter", tensorScatterRule)

	t.add(onnx, "Transpose", transposeRule)
	t.add(onnx, "Expand", expandRule)
	t.add(onnx, "Tile", tileRule)
	t.add(onnx, "DepthToSpace", depthToSpaceRule)
	t.add(onnx, "SpaceToDepth", spaceToDepthRule)
	t.add(onnx, "ReverseSequence", reverseSequenceRule)
	t.add(onnx, "Trilu", triluRule)

	t.add(onnx, "Pad", padRule)
	t.add(onnx, "CenterCropPad", centerCropPadRule)
	t.add(onnx, "Crop", cropRule)
	t.add(onnx, "Resize Upsample", resizeRule)
}
