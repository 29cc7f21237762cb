// Package report writes a plan in each of the output formats. It reads nothing but the plan, so a
// saved plan and a fresh one give the same bytes.
package report

import (
	"io"
	"path/filepath"
	"strings"

	"memplan/internal/diag"
	"memplan/internal/plan"
)

// Format is a value of --format.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
)

// Options adjust a report. Each format ignores those that do not apply to it.
type Options struct {
	Top    int    // how many of the tensors at the peak to list; 0 is as many as fit the default page
	All    bool   // list every tensor and cut nothing short
	Color  bool   // the table may use terminal colours
	Budget int64  // bytes to mark and compare with; 0 is none
	Prefix string // of the names in a C header; "" derives it from the model's name
	Arena  string // the arena whose buffers to list, where there are several
}

type formatRow struct {
	format     Format
	extensions []string
	write      func(io.Writer, *plan.Plan, Options) error
}

func formatTable() []formatRow {
	return []formatRow{
		{Table, []string{".txt"}, writeTable},
		{JSON, []string{".json"}, func(w io.Writer, p *plan.Plan, _ Options) error { return plan.Write(w, p) }},
	}
}

// Formats lists the values of --format.
func Formats() []string {
	var names []string
	for _, row := range formatTable() {
		names = append(names, string(row.format))
	}
	return names
}

// FormatForFile returns the format that a file's extension stands for.
func FormatForFile(path string) (Format, bool) {
	name := strings.ToLower(filepath.Base(path))
	for _, row := range formatTable() {
		for _, extension := range row.extensions {
			if strings.HasSuffix(name, extension) {
				return row.format, true
			}
		}
	}
	return "", false
}

// Write renders p. If it refuses the plan or the options, it has written nothing.
func Write(w io.Writer, p *plan.Plan, format Format, o Options) error {
	for _, row := range formatTable() {
		if row.format == format {
			return row.write(w, p, o)
		}
	}
	return diag.New(diag.Usage, "there is no format %q", format).Try("use one of %s", strings.Join(Formats(), ", "))
}
