package plan

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Write streams p as JSON with one step, tensor or buffer a line, so that a baseline diffs well and a large plan
// needs no second copy in memory.
func Write(w io.Writer, p *Plan) error {
	e := &encoder{w: w}
	e.raw("{\n  \"schema_version\": ")
	e.buf = strconv.AppendInt(e.buf, int64(p.SchemaVersion), 10)
	if p.Model != "" {
		e.member("model", p.Model)
	}
	e.member("status", p.Status)
	if p.Dims == nil {
		e.member("dims", struct{}{})
	} else {
		e.member("dims", p.Dims)
	}
	if len(p.DimRanges) > 0 {
		e.member("dim_ranges", p.DimRanges)
	}
	e.member("assumed_dims", append([]string{}, p.AssumedDims...))
	e.member("options", p.Options)
	e.key("summary")
	e.marshal(p.Summary, "  ")
	rows(e, "arenas", p.Arenas, marshalRow)
	rows(e, "steps", p.Steps, (*encoder).step)
	rows(e, "skipped_graphs", p.SkippedGraphs, marshalRow)
	rows(e, "tensors", p.Tensors, (*encoder).tensor)
	if len(p.Buffers) > 0 {
		rows(e, "buffers", p.Buffers, (*encoder).buffer)
	}
	if len(p.Notes) > 0 {
		rows(e, "notes", p.Notes, marshalRow)
	}
	if len(p.Warnings) > 0 {
		rows(e, "warnings", p.Warnings, marshalRow)
	}
	e.raw("\n}\n")
	e.flush()
	return e.err
}

// encoder spells the long lists field by field, which is several times faster than reflection.
type encoder struct {
	w   io.Writer
	buf []byte
	err error
}

const flushBytes = 32 << 10

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.w.Write(e.buf)
	}
	e.buf = e.buf[:0]
}

func (e *encoder) raw(s string) { e.buf = append(e.buf, s...) }

func (e *encoder) key(name string) { e.raw(",\n  \"" + name + "\": ") }

func (e *encoder) member(name string, value any) {
	e.key(name)
	e.marshal(value, "")
}

func marshalRow[T any](e *encoder, row *T) { e.marshal(row, "") }

func (e *encoder) marshal(value any, indent string) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	enc.SetIndent(indent, indent)
	if err := enc.Encode(value); err != nil {
		e.err = err
	}
	for _, r := range string(bytes.TrimSpace(b.Bytes())) {
		if r == '\n' {
			e.raw("\n")
		} else {
			e.visible(r)
		}
	}
}

func rows[T any](e *encoder, name string, list []T, row func(*encoder, *T)) {
	e.key(name)
	if len(list) == 0 {
		e.raw("[]")
		return
	}
	before := "[\n    "
	for i := 0; i < len(list) && e.err == nil; i++ {
		e.raw(before)
		before = ",\n    "
		row(e, &list[i])
		if len(e.buf) >= flushBytes {
			e.flush()
		}
	}
	e.raw("\n  ]")
}

func (e *encoder) step(s *Step) {
	e.text(`{"graph":`, s.Graph)
	e.number(`,"node":`, int64(s.Node))
	e.text(`,"op":`, s.Op)
	e.text(`,"name":`, s.Name)
	e.optional(`,"phase":`, string(s.Phase))
	e.optional(`,"device":`, s.Device)
	e.number(`,"live_bytes":`, s.LiveBytes)
	e.raw("}")
}

func (e *encoder) tensor(t *Tensor) {
	e.text(`{"graph":`, t.Graph)
	e.text(`,"name":`, t.Name)
	e.text(`,"kind":`, string(t.Kind))
	e.text(`,"dtype":`, t.DType)
	if t.Shape == nil {
		e.raw(`,"shape":null`)
	} else {
		numbers(e, `,"shape":`, t.Shape)
	}
	e.text(`,"size":`, string(t.Size))
	if t.Size == SizeUnknown {
		e.raw(`,"bytes":null`)
	} else {
		e.number(`,"bytes":`, t.Bytes)
	}
	if t.Placed() {
		e.text(`,"arena":`, t.Arena)
		e.number(`,"offset":`, t.Offset)
	} else {
		e.raw(`,"arena":null,"offset":null`)
	}
	e.lifetime(&t.Lifetime)
	if t.Shares == "" {
		e.raw(`,"shares":null`)
	} else {
		e.text(`,"shares":`, t.Shares)
	}
	e.tensorDetails(t)
	e.raw("}")
}

func (e *encoder) tensorDetails(t *Tensor) {
	if t.Buffer != None {
		e.number(`,"buffer":`, int64(t.Buffer))
	}
	if t.Producer != None {
		e.number(`,"producer":`, int64(t.Producer))
	}
	if len(t.Readers) > 0 {
		numbers(e, `,"readers":`, t.Readers)
	}
	e.optional(`,"symbolic_shape":`, t.Symbolic)
	e.optional(`,"sharing":`, string(t.Sharing))
	if t.ViewOffset != 0 {
		e.number(`,"view_offset":`, t.ViewOffset)
	}
	e.optional(`,"share_reason":`, t.ShareReason)
	e.optional(`,"role":`, string(t.Role))
	e.optional(`,"note":`, t.Note)
	e.optional(`,"source":`, t.Source)
	e.optional(`,"scope":`, t.Scope)
	if t.Texture != nil {
		e.number(`,"texture":{"height":`, t.Texture.Height)
		e.number(`,"width":`, t.Texture.Width)
		e.raw("}")
	}
}

func (e *encoder) buffer(b *Buffer) {
	e.text(`{"arena":`, b.Arena)
	e.number(`,"offset":`, b.Offset)
	e.number(`,"bytes":`, b.Bytes)
	e.lifetime(&b.Lifetime)
	e.raw("}")
}

func (e *encoder) lifetime(l *Lifetime) {
	e.number(`,"first":`, int64(l.First))
	e.number(`,"last":`, int64(l.Last))
	before := `,"gaps":[`
	for _, gap := range l.Gaps {
		numbers(e, before, gap[:])
		before = ","
	}
	if len(l.Gaps) > 0 {
		e.raw("]")
	}
}

func (e *encoder) number(before string, n int64) {
	e.buf = strconv.AppendInt(append(e.buf, before...), n, 10)
}

func numbers[T int | int64](e *encoder, before string, list []T) {
	e.raw(before)
	e.raw("[")
	before = ""
	for _, n := range list {
		e.number(before, int64(n))
		before = ","
	}
	e.raw("]")
}

func (e *encoder) optional(before, s string) {
	if s != "" {
		e.text(before, s)
	}
}

func (e *encoder) text(before, s string) {
	e.buf = append(append(e.buf, before...), '"')
	plain := 0
	for plain < len(s) && ' ' <= s[plain] && s[plain] <= '~' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	e.raw(s[:plain])
	for _, r := range s[plain:] {
		if r == '"' || r == '\\' {
			e.raw(`\`)
		}
		e.visible(r)
	}
	e.raw(`"`)
}

// visible escapes what could steer a terminal, which is more than JSON demands.
func (e *encoder) visible(r rune) {
	if unicode.IsGraphic(r) {
		e.buf = utf8.AppendRune(e.buf, r)
		return
	}
	const hex = "0123456789abcdef"
	for _, u := range utf16.AppendRune(nil, r) {
		e.buf = append(e.buf, '\\', 'u', hex[u>>12], hex[u>>8&15], hex[u>>4&15], hex[u&15])
	}
}
