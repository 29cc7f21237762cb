package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"memplan/internal/plan"
	"memplan/internal/report/text"
	"memplan/internal/target"
	"memplan/schema"
)

func (a *app) targetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "targets [NAME]",
		Short: "List the built-in targets, or print one as a file to start from",
		Example: `  memplan targets
  memplan targets tflite-micro -o board.yaml
  memplan targets --schema -o target.schema.json`,
		Args:      arguments(0, 1),
		ValidArgs: target.Names(),
	}
	path := cmd.Flags().StringP("output", "o", "", "write to `FILE`")
	wantSchema := cmd.Flags().Bool("schema", false, "print the JSON Schema of a target file")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		render, content := listTargets, schema.Target
		switch {
		case *wantSchema:
			err = arguments(0, 0)(cmd, args)
		case len(args) == 1:
			content, err = target.Text(args[0])
		}
		if err != nil {
			return err
		}
		if *wantSchema || len(args) == 1 {
			render = func(w io.Writer) error {
				_, err := io.WriteString(w, content)
				return err
			}
		}
		return a.writeFile(*path, render)
	}
	return cmd
}

func listTargets(w io.Writer) error {
	table := text.NewTable(text.Left("Target"), text.Left("I/O"), text.Left("Share"), text.Right("Align"), text.Left("Plans as"))
	for _, name := range target.Names() {
		t, err := target.Load(plan.Options{Target: name})
		if err != nil {
			return err
		}
		table.Add(name, string(t.Defaults.IO), string(t.Defaults.Share), fmt.Sprint(t.Defaults.Align), t.Description)
	}
	return text.WriteLines(w, append(table.Lines(), "", "Use one with --target NAME. To start a file of your own: memplan targets generic -o board.yaml"))
}
