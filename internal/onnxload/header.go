package onnxload

import (
	"math"

	"memplan/internal/base/diag"
	"memplan/internal/onnxload/wire"
)

// newestOpset stands in, as in ONNX Runtime, where a model imports other domains but not the default one.
const newestOpset = 25

// FrozenKey is in the metadata of a model that is ir.Model.Frozen.
const FrozenKey = "memplan.fixed_inputs"

// header is what a ModelProto holds around its graph.
type header struct {
	irVersion int64
	producer  string
	frozen    bool
	opsets    map[string]int64
	graph     wire.Message
	functions map[functionKey]*function
}

type functionKey struct{ domain, name, overload string }

// function is a local function, whose body stays in the file and is read for each call.
type function struct {
	functionKey
	body     wire.Span
	opsets   map[string]int64
	defaults []wire.Span

	surveying bool
	extent    *extent
}

func readHeader(r *wire.Reader) header {
	h := header{opsets: map[string]int64{}, functions: map[functionKey]*function{}}
	for c := r.Walk(wire.Span{Start: 0, End: r.Size}); c.Next(); {
		switch c.Tag {
		case wire.ModelIRVersion:
			h.irVersion = int64(c.Number)
		case wire.ModelProducer:
			h.producer = r.Text(c.Body)
		case wire.ModelGraph:
			h.graph.Merge(c.Body)
		case wire.ModelOpset:
			readOpset(r, c.Body, h.opsets)
		case wire.ModelMetadata:
			key, _ := keyAndValue(r, c.Body)
			h.frozen = h.frozen || key == FrozenKey
		case wire.ModelFunction:
			f := readFunction(r, c.Body)
			h.functions[f.functionKey] = f
		}
	}
	const firstWithImports = 3
	switch {
	case !h.graph.Present():
		r.Fail(diag.New(diag.BadFile, "the file holds no graph: it is cut short, or is not an ONNX model").
			Try("give the model's .onnx file, not a tensor, a weights file or a TensorFlow .pb"))
	case len(h.opsets) > 0:
	case h.irVersion < firstWithImports:
		h.opsets[""] = 1
	default:
		r.Fail(diag.New(diag.BadFile, "the model has no opset_import: the file is cut short, or was written without one").
			Try("download or export the model again"))
	}
	return h
}

// readOpset keeps the highest version of a domain that is imported twice, as onnx.proto says.
func readOpset(r *wire.Reader, s wire.Span, opsets map[string]int64) {
	var domain string
	var version int64
	for c := r.Walk(s); c.Next(); {
		switch c.Tag {
		case wire.OpsetDomain:
			domain = canonicalDomain(r.Text(c.Body))
		case wire.OpsetVersion:
			version = min(int64(c.Number), math.MaxInt32)
		}
	}
	opsets[domain] = max(opsets[domain], version, 1)
}

// keyAndValue reads a StringStringEntryProto. The value stays in the file, since that of metadata can be large.
func keyAndValue(r *wire.Reader, s wire.Span) (key string, value wire.Span) {
	for c := r.Walk(s); c.Next(); {
		switch c.Tag {
		case wire.EntryKey:
			key = r.Text(c.Body)
		case wire.EntryValue:
			value = c.Body
		}
	}
	return key, value
}

func canonicalDomain(domain string) string {
	if domain == "ai.onnx" {
		return ""
	}
	return domain
}

func readFunction(r *wire.Reader, s wire.Span) *function {
	f := &function{body: s, opsets: map[string]int64{}}
	for c := r.Walk(s); c.Next(); {
		switch c.Tag {
		case wire.FunctionName:
			f.name = r.Text(c.Body)
		case wire.FunctionDomain:
			f.domain = canonicalDomain(r.Text(c.Body))
		case wire.FunctionOverload:
			f.overload = r.Text(c.Body)
		case wire.FunctionOpset:
			readOpset(r, c.Body, f.opsets)
		case wire.FunctionDefault:
			f.defaults = append(f.defaults, c.Body)
		}
	}
	if len(f.defaults) > maxAttrs {
		r.Fail(tooManyAttrs().At("function " + f.name))
	}
	return f
}

// opset returns the version of a domain in force inside f, which is nil outside functions.
func (h *header) opset(f *function, domain string) int32 {
	if f != nil && f.opsets[domain] > 0 {
		return int32(f.opsets[domain])
	}
	if version := h.opsets[domain]; version > 0 {
		return int32(version)
	}
	if domain == "" {
		return newestOpset
	}
	return 1
}

// callee returns the local function that a node calls, or nil.
func (h *header) callee(r *wire.Reader, node wire.Span) *function {
	if len(h.functions) == 0 {
		return nil
	}
	var key functionKey
	for c := r.Walk(node); c.Next(); {
		switch c.Tag {
		case wire.NodeOp:
			key.name = r.Text(c.Body)
		case wire.NodeDomain:
			key.domain = canonicalDomain(r.Text(c.Body))
		case wire.NodeOverload:
			key.overload = r.Text(c.Body)
		}
	}
	return h.functions[key]
}
