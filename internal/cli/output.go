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
	if err := refuseModelName("output", o.path); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(o.path)); errors.Is(err, fs.ErrNotExist) { // before the work, which may be long
		return fileError("write", o.path, err)
	}
	if o.format == "" {
		o.format, _ = report.FormatForFile(o.path)
	}
	if o.format == "" {
		switch extension := strings.ToLower(filepath.Ext(o.path)); extension {
		case ".xml":
			o.format = report.JUnit
		case ".png", ".jpg", ".jpeg", ".pdf", ".xlsx", ".yaml", ".yml": // a table under such a name would not open
			o.format = report.Format(extension[1:])
		default:
			o.format = report.Format(formats[0])
		}
	}
	if o.format = report.Format(strings.ToLower(string(o.format))); o.format == "md" {
		o.format = report.Markdown
	}
	if !slices.Contains(formats, string(o.format)) {
		return diag.New(diag.Usage, "this command has no format %q", o.format).Try("--format: %s", yamlfile.Suggest(string(o.format), formats))
	}
	return nil
}

// refuseModelName guards the models that a run does not read, and so does not know as inputs.
func refuseModelName(flag, path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".onnx") {
		return nil
	}
	return diag.New(diag.Usage, "this file is a plan or a report, and its name is a model's").At(diag.Flag(flag, path)).
		Try("give a name that does not end in .onnx")
}

func (o *output) toFile() bool { return o.path != "" && o.path != standardStream }

// write sends a command's result where -o says.
func (a *app) write(o *output, render func(io.Writer) error) error {
	return a.writeFile(o.path, render)
}

// color reports whether the result may be coloured.
func (a *app) color(o *output) bool {
	return !o.toFile() && os.Getenv("NO_COLOR") == "" && understandsEscapes(a.stdout)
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
