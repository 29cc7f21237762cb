package plan

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"memplan/internal/base/diag"
)

// foreign has only the fields that every planner must write. r overwrites h.
const foreign = `{"schema_version": 1, "status": "exact", "dims": {"batch": 1}, "assumed_dims": ["batch"],
"options": {"io": "reuse", "share": "all", "align": 64},
"summary": {"arena_bytes": 320, "lower_bound_bytes": 320, "optimal": true, "naive_bytes": 640, "weight_bytes": 8, "constant_bytes": 0},
"arenas": [{"name": "main", "bytes": 320, "alignment": 64, "lower_bound_bytes": 320}],
"steps": [{"graph": "", "node": 0, "op": "A", "name": ""}, {"graph": "", "node": 1, "op": "B", "name": ""}, {"graph": "", "node": 2, "op": "C", "name": ""}],
"skipped_graphs": [],
"tensors": [
{"graph": "", "name": "w", "kind": "weight", "dtype": "int64", "shape": [], "size": "exact", "bytes": 8, "arena": null, "offset": null, "first": null, "last": null, "shares": null},
{"graph": "", "name": "h", "kind": "activation", "dtype": "float32", "shape": [60], "size": "exact", "bytes": 240, "arena": "main", "offset": 0, "first": 0, "last": 1, "shares": null},
{"graph": "", "name": "r", "kind": "activation", "dtype": "float32", "shape": [60], "size": "exact", "bytes": 240, "arena": "main", "offset": 0, "first": 1, "last": 2, "shares": "h"},
{"graph": "", "name": "y", "kind": "output", "dtype": "float32", "shape": [4], "size": "exact", "bytes": 16, "arena": "main", "offset": 256, "first": 2, "last": 2, "shares": null}]}`

func mustRead(tb testing.TB, text string) *Plan {
	tb.Helper()
	p, err := Read([]byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func written(tb testing.TB, p *Plan) string {
	tb.Helper()
	var b strings.Builder
	if err := Write(&b, p); err != nil {
		tb.Fatal(err)
	}
	return b.String()
}

func TestReadDerivesWhatAForeignPlanLacks(t *testing.T) {
	p := mustRead(t, foreign)
	buffers := []Buffer{{"main", 0, 256, Lifetime{First: 0, Last: 2}, nil}, {"main", 256, 64, Lifetime{First: 2, Last: 2}, nil}}
	if !reflect.DeepEqual(p.Buffers, buffers) {
		t.Errorf("buffers = %v", p.Buffers)
	}
	if p.Steps[1].LiveBytes != 256 || p.Steps[2].LiveBytes != 320 || p.Summary.PeakStep != 2 {
		t.Errorf("steps = %v, peak at %d", p.Steps, p.Summary.PeakStep)
	}
	if w, r := p.Tensors[0], p.Tensors[2]; w.Buffer != None || r.Buffer != 0 || r.Producer != None {
		t.Errorf("w = %+v, r = %+v", w, r)
	}
}

// fill sets every field, so that one which the encoder lacks shows as a difference.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag.Get("json") != "-" {
				fill(v.Field(i))
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i))
		}
	case reflect.Map:
		elem := reflect.New(v.Type().Elem()).Elem()
		fill(elem)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), elem)
	case reflect.String:
		v.SetString("a\"\\\n\x1b\u009b\u202e\U000e0001<尺")
	case reflect.Float64:
		v.SetFloat(2.5)
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(7)
	}
}

func TestWriteKeepsEveryFieldAndNoControlCharacter(t *testing.T) {
	var want, got Plan
	fill(reflect.ValueOf(&want).Elem())
	text := written(t, &want)
	if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("a field of the plan's types is missing from write.go (%v):\n%s", err, text)
	}
	if line := strings.ReplaceAll(text, "\n", ""); diag.Text(line) != line {
		t.Errorf("a control character is not escaped: %q", line)
	}
}

func TestWriteSpellsNullsAndEmptyLists(t *testing.T) {
	text := written(t, &Plan{Tensors: []Tensor{{Name: "u", Size: SizeUnknown, Buffer: None, Producer: None}}})
	for _, want := range []string{
		`"dims": {}`, `"assumed_dims": []`, `"arenas": []`, `"steps": []`, `"skipped_graphs": []`,
		`"shape":null,"size":"unknown","bytes":null,"arena":null,"offset":null,"first":0,"last":0,"shares":null}` + "\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in\n%s", want, text)
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriteReportsAFailedWrite(t *testing.T) {
	if err := Write(brokenWriter{}, &Plan{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestReadTakesTextAsWindowsSavesIt(t *testing.T) {
	want := mustRead(t, foreign)
	text := "\ufeff" + strings.ReplaceAll(written(t, want), "\n", "\r\n")
	var wide []byte
	for _, u := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(u), byte(u>>8))
	}
	for _, saved := range []string{text, string(wide)} {
		if got := mustRead(t, saved); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestReadRefusesByName(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(foreign, from, to, 1) }
	for text, want := range map[string]string{
		" \n": "empty", foreign[:500]: "cut short", "[1]": "not a JSON plan", "\x08\x00\x00\x00\x12": "not a JSON plan", `{"a": 1}`: "no schema_version",
		`{"tensors": 5, "schema_version": 2}`:             "schema_version 2",
		foreign + "}":                                     "line 11 is not valid JSON",
		edit("\n", "\n<<<<<<< HEAD\n"):                    "merge conflict",
		edit(`"arena_bytes": 320,`, ""):                   "no summary.arena_bytes",
		edit(`"bytes": 16`, `"bytes": "16"`):              "line 11: bytes must be a whole number",
		edit(`"bytes": 16`, `"bytes": null`):              `"y" has no bytes`,
		edit(`"offset": 256`, `"offset": -1`):             "negative",
		edit(`"offset": 256`, `"offset": null`):           "no offset",
		edit(`"first": 2, "last": 2`, `"last": 3`):        "not a run of the 3 steps",
		edit(`"shares": "h"`, `"buffer": 0`):              "buffer 0 is not one",
		edit(`"shares": "h"`, `"readers": [3]`):           "reader",
		edit(`"shares": "h"`, `"gaps": [[0, 9]]`):         "gap 0-9",
		edit(`"arena": "main"`, `"arena": "sram"`):        `"sram" is not listed`,
		edit(`"status": "exact"`, `"status": "splendid"`): "splendid",
	} {
		if _, err := Read([]byte(text)); diag.CodeOf(err) != diag.BadFile || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(foreign))
	f.Add([]byte(written(f, mustRead(f, foreign))))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Read(data)
		if err != nil {
			return
		}
		if text := written(t, p); written(t, mustRead(t, text)) != text {
			t.Errorf("a round trip changes\n%s", text)
		}
	})
}

func BenchmarkWrite200000Tensors(b *testing.B) {
	p := mustRead(b, foreign)
	for len(p.Tensors) < 200_000 {
		p.Tensors, p.Steps = append(p.Tensors, p.Tensors[2]), append(p.Steps, p.Steps[0])
	}
	b.SetBytes(int64(len(written(b, p))))
	b.ReportAllocs()
	for b.Loop() {
		if err := Write(io.Discard, p); err != nil {
			b.Fatal(err)
		}
	}
}
