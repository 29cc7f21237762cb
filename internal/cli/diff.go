package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"memplan/internal/base/diag"
	"memplan/internal/infer"
	"memplan/internal/ir"
	"memplan/internal/pipeline/options"
	"memplan/internal/plan"
	"memplan/internal/query/diff"
	"memplan/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say what grew between two models or plans, and why",
		Long: `Compares the totals of two models or saved plans, then lists the tensors that differ, by their
effect on the peak. A model that is compared with a plan takes that plan's dimensions and options.`,
		Example: `  memplan diff old.onnx new.onnx --dim batch=8
  memplan diff baseline.json new.onnx --format markdown`,
		Args: arguments(2, 2),
	}
	flags := addModelFlags(cmd)
	out := addOutputFlags(cmd, report.Table, report.Markdown, report.JSON)
	var view report.Options
	addListFlags(cmd, &view)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		plans, err := a.planPair([2]string(args), flags)
		if err != nil {
			return err
		}
		d := diff.Compare(plans[0], plans[1])
		view.Color = a.color(out)
		err = a.write(out, func(w io.Writer) error {
			return report.WriteDiff(w, d, inputName(args[0]), inputName(args[1]), out.format, view)
		})
		return cmp.Or(err, statusOf(plans[0]), statusOf(plans[1]))
	}
	return cmd
}

// planPair plans both sides alike.
func (a *app) planPair(paths [2]string, flags *modelFlags) (plans [2]*plan.Plan, err error) {
	if paths[0] == standardStream && paths[1] == standardStream {
		return plans, diag.New(diag.Usage, "only one of the two can come on stdin")
	}
	chosen, err := a.withTargetFile(flags.Settings)
	if err != nil {
		return plans, err
	}
	var sources [2]*source
	for i, path := range paths {
		if sources[i], err = a.openWith(path, plan.ReadBaseline); err != nil {
			return plans, err
		}
		defer sources[i].close()
	}
	for i, s := range sources {
		use := chosen
		switch other := sources[1-i]; {
		case s.saved == nil && other.saved != nil:
			use = chosen.Over(options.Of(other.saved), s.Model)
		case s.saved != nil && other.saved == nil:
			use = options.Settings{} // the flags are for the model
		case s.saved == nil:
			use.Dims = withoutDimsOf(other.Model, s.Model, chosen.Dims)
			for _, name := range use.Unbound(slices.Sorted(maps.Keys(chosen.Dims))) {
				a.say("warning", fmt.Sprintf("%s has no dimension %q, so it is set on the other side only", inputName(s.path), name))
			}
		}
		if plans[i], err = a.plan(s, a.newRequest(s.path, use, flags.strict)); plans[i] == nil {
			return plans, err
		} else if err != nil {
			a.say("warning", err) // it does not fit its memories
		}
	}
	return plans, nil
}

// withoutDimsOf drops the dimensions that only other has, as when one of two exports fixed its batch.
func withoutDimsOf(other, own *ir.Model, dims map[string]plan.Range) map[string]plan.Range {
	theirs, ours := infer.DimNames(other), infer.DimNames(own)
	kept := maps.Clone(dims)
	maps.DeleteFunc(kept, func(name string, _ plan.Range) bool {
		return slices.Contains(theirs, name) && !slices.Contains(ours, name)
	})
	return kept
}
