package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memplan/internal/analysis"
	"memplan/internal/bytesize"
	"memplan/internal/diag"
	"memplan/internal/plan"
	"memplan/internal/report/text"
	"memplan/internal/shape"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify MODEL PLAN.json",
		Short: "Say whether a plan, whoever made it, is safe for a model",
		Long: `Replays a plan against the model, and fails if a step would read bytes that were overwritten.
Sizes are worked out afresh, for the dimensions and options that the plan records; a flag wins.
Exit status: 0 safe; 1 unsafe; 3 no fault found, but some size is unknown.`,
		Example: `  memplan verify model.onnx plan.json
  memplan verify model.onnx plan.json --dim batch=1..8 --io keep`,
		Args: arguments(2, 2),
	}
	flags := addModelFlags(cmd)
	for _, ofPlanningOnly := range []string{"share", "strategy", "schedule", "fuse", "effort", "target"} {
		cmd.Flags().Lookup(ofPlanningOnly).Hidden = true
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error { return a.verify(args[0], args[1], flags) }
	return cmd
}

func (a *app) verify(modelPath, planPath string, flags *modelFlags) error {
	req, err := a.request(flags, modelPath)
	if err != nil {
		return err
	}
	model, err := a.openModel(modelPath)
	if err != nil {
		return err
	}
	defer model.close()
	p, err := a.readPlan(planPath)
	if err != nil {
		return err
	}
	sizes, err := analysis.Recheck(model.Model, p, req)
	if diag.CodeOf(err) == diag.Unsafe {
		return about(planPath, fmt.Errorf("unsafe: %w", err))
	} else if err != nil {
		return about(modelPath, err)
	}
	a.warn(sizes.Warnings)
	unknown := 0
	for v, info := range sizes.Infos {
		if info != nil && !info.OnHeap() && sizes.Sizes[v].Certainty == shape.Unknown {
			unknown++
		}
	}
	err = a.writeFile(standardStream, func(w io.Writer) error { return text.WriteLines(w, verdict(p, sizes, unknown)) })
	if err == nil && unknown > 0 {
		return exitUnknown
	}
	return err
}

func verdict(p *plan.Plan, sizes *shape.Result, unknown int) []string {
	lines := []string{fmt.Sprintf("safe: %s in %s", text.Plural(len(p.Steps), "step"), bytesize.Format(p.Summary.ArenaBytes))}
	if unknown > 0 {
		lines[0] = fmt.Sprintf("not proved: no fault found, but the size of %s is not known", text.Plural(unknown, "tensor"))
	}
	var dims []string
	for _, name := range slices.Sorted(maps.Keys(sizes.Dims)) {
		dim := fmt.Sprintf("%s=%d", diag.Text(name), sizes.Dims[name].Lo)
		if r := sizes.Dims[name]; r.Hi != r.Lo {
			dim += fmt.Sprintf("..%d", r.Hi)
		} else if slices.Contains(sizes.Assumed, name) {
			dim += " (assumed)"
		}
		dims = append(dims, dim)
	}
	if len(dims) > 0 {
		lines = append(lines, "for "+strings.Join(dims, ", "))
	}
	return lines
}
