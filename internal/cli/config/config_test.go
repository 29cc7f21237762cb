package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"memplan/internal/base/diag"
)

const sample = `version: 1
models:
  - model: nets\a.onnx
    dims: {batch: 1, seq: 1..512}
    shapes: {x: [1, 3], "y:0": 2x4}
    values: {flag: true}
    max_trips: 0
    target: board.yaml
    budget: 1.5 KiB
    arena_budgets: {sram: 1K}
  - {model: b.onnx, name: small, target: tflite, baseline: b.json, tolerance: 2%}
`

func TestParseResolvesPathsAndSettings(t *testing.T) {
	c, err := Parse("ci/memplan.yaml", []byte("\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	a, b := c.Checks[0], c.Checks[1]
	got := filepath.ToSlash(fmt.Sprintln(a.Model, a.Settings.Choices(), a.Budget.Bytes, b.Name, b.Baseline, b.Settings.Choices()))
	want := "ci/nets/a.onnx [--dim batch=1 --dim seq=1..512 --shape x=1x3 --shape y:0=2x4 --value flag=1 --max-trips 0 --target ci/board.yaml] " +
		"map[:1536 sram:1024] small ci/b.json [--target tflite]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestParseRefusesWithTheLine(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(sample, from, to, 1) }
	for text, want := range map[string]string{
		"":                                    "lists no models",
		sample + "groups: [{models: [smal]}]": `m.yaml:12: no entry of models is named "smal"`,
		sample + "groups: [{models: [small], run: often}]": "run: in_turn",
		sample + "groups: [{budget: 1K}]":                  "this group has no models",
		edit("version: 1", "version: 2\nfuture: yes"):      "m.yaml:1: the file has version 2",
		edit("budget: 1.5", "budgte: 1.5"):                 `m.yaml:9: unknown key "budgte"`,
		edit("1.5 KiB", "lots"):                            `m.yaml:9: budget: "lots" is not a size`,
		edit("1..512", "512..1"):                           "m.yaml:4: dim: the range is empty",
		edit("model: b.onnx, ", ""):                        "m.yaml:11: this entry has no model",
		edit("baseline: b.json, ", ""):                     "m.yaml:11: small has neither",
		edit("baseline: b.json", "budget: 1K"):             "m.yaml:11: a tolerance applies to a baseline",
		edit("max_trips: 0", "baseline: ./b.json"):         "m.yaml:11: the model on line 3 has the same baseline",
	} {
		if _, err := Parse("m.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample + "groups: [{models: [small, small], run: in_turn, budget: 1K}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("m.yaml", data)
		if err != nil && diag.CodeOf(err) != diag.BadFile || err == nil && len(file.Checks) == 0 {
			t.Errorf("got %v, %v", file, err)
		}
		if err != nil {
			return
		}
		for _, c := range file.Checks {
			if c.Model == "" || c.Baseline == "" && len(c.Budget.Bytes) == 0 && c.Settings.Options.Target == "" && !c.Grouped {
				t.Errorf("%+v could pass by accident", c)
			}
		}
	})
}

func TestAHintsFlagsBecomeKeys(t *testing.T) {
	for hint, want := range map[string]string{
		"give --dim batch=8 --dim 'past + 1=4', or --max-trips N": `dims: {batch: 8, "past + 1": 4}, max_trips: N`,
		"give it: --tensor y:0=float32:1x64.":                     `tensors: {"y:0": "float32:1x64"}`,
		`give --dim 'it'\''s=1' --dim 'say "a=2' --dim 'b"=3'`:    `dims: {"it's": 1, "say \"a": 2, "b\"": 3}`,
		`its dimensions are "x --dim y=3", "\" --max-trips 4"`:    "",
		"run it with --update, and --dim as before":               "",
	} {
		if got := AsKeys(hint); got != want {
			t.Errorf("%s: got %s, want %s", hint, got, want)
		}
	}
}
