package cli

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memplan/internal/diag"
	"memplan/internal/report"
	"memplan/internal/settings"
	"memplan/internal/yamlfile"
)

// output is the choice of --format and -o.
type output struct {
	format report.Format
	path   string
}

// addOutputFlags gives cmd --format and -o, and settles the format before the command runs: the flag's, else the
// one that the file's extension stands for, else the first.
func addOutputFlags(cmd *cobra.Command, formats ...string) *output {
	o := new(output)
	cmd.Flags().StringVarP((*string)(&o.format), "format", "f", "", "`FORMAT` of the result: "+strings.Join(formats, ", "))
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE`, whose extension picks the format")
	offer(cmd, "format", formats...)
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.settle(formats) }
	return o
}

func (o *output) settle(formats []string) error {
	if strings.EqualFold(filepath.Ext(o.path), ".onnx") {
		return diag.New(diag.Usage, "a report is not a model, and could replace one").At(diag.Flag("output", o.path)).
			Try("give -o a name such as plan.json")
	}
	if _, err := os.Stat(filepath.Dir(o.path)); errors.Is(err, fs.ErrNotExist) { // before the work, which may be long
		return fileError("write", o.path, err)
	}
	if o.format == "" {
		o.format, _ = report.FormatForFile(o.path)
	}
	if o.format == "" && strings.EqualFold(filepath.Ext(o.path), ".xml") {
		o.format = report.JUnit
	}
	if o.format == "" {
		o.format = report.Format(formats[0])
	}
	if o.format = report.Format(strings.ToLower(string(o.format))); o.format == "md" {
		o.format = report.Markdown
	}
	if !slices.Contains(formats, string(o.format)) {
		return diag.New(diag.Usage, "this command has no format %q", o.format).Try("--format: %s", yamlfile.Suggest(string(o.format), formats))
	}
	return nil
}

// write sends a command's result where -o says.
func (a *app) write(o *output, render func(io.Writer) error) error {
	return a.writeFile(o.path, render)
}

// color reports whether the result may be coloured.
func (a *app) color(o *output) bool {
	return (o.path == "" || o.path == standardStream) && os.Getenv("NO_COLOR") == "" && understandsEscapes(a.stdout)
}

// addListFlags gives cmd --top and --all.
func addListFlags(cmd *cobra.Command, options *report.Options) {
	cmd.Flags().Func("top", "list `N` tensors", func(text string) error {
		n, err := settings.ParsePositive(text)
		options.Top = int(min(n, math.MaxInt32))
		return err
	})
	cmd.Flags().BoolVar(&options.All, "all", false, "list every tensor, and cut no name short")
}
