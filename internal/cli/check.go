package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memplan/internal/base/diag"
	"memplan/internal/base/parallel"
	"memplan/internal/cli/config"
	"memplan/internal/pipeline/options"
	"memplan/internal/plan"
	"memplan/internal/query/gate"
	"memplan/internal/report"
)

// checkFlags are check's own flags.
type checkFlags struct {
	config.Check    // what is given for one model
	configPath      string
	update, compact bool
	only            []string
	report          report.Options
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [MODEL]",
		Short: "Fail if a model is over its budget, or has grown since its baseline",
		Long: `Holds a model or a saved plan against a budget, a baseline and its target's capacities. A baseline
is a JSON plan or its compact form, and brings its own dimensions, options and target. Without MODEL,
checks every model in memplan.yaml, which memplan init writes.

Exit status: 0 pass; 1 over a limit; 2 nothing to check against, an unbound dimension or a bad
file; 3 some size is unknown.`,
		Example: `  memplan check model.onnx --budget 512KiB
  memplan check model.onnx --dim batch=1 --baseline plan.json --update --compact
  memplan check model.onnx --baseline plan.json --tolerance 2%
  memplan check --only encoder --update
  memplan check -o junit.xml`,
		Args: arguments(0, 1),
	}
	var f checkFlags
	addBudgetFlags(cmd, &f.Budget)
	cmd.Flags().StringVar(&f.Baseline, "baseline", "", "the JSON plan in `FILE` is the most that the model may take")
	cmd.Flags().Func("tolerance", "allow this much `GROWTH` over the baseline, as in 2% or 4KiB", func(text string) error {
		return f.Tolerance.UnmarshalText([]byte(text))
	})
	cmd.Flags().BoolVar(&f.update, "update", false, "write the baseline anew, in the form that it has")
	cmd.Flags().BoolVar(&f.compact, "compact", false, "with --update, write the compact form, which is made for review; =false writes a full plan")
	cmd.Flags().StringArrayVar(&f.only, "only", nil, "check only the entry, group or model of this `NAME`; may be repeated")
	cmd.Flags().StringVar(&f.configPath, "config", "", "check the models listed in `FILE` (default memplan.yaml)")
	model := addModelFlags(cmd)
	out := addOutputFlags(cmd, report.CheckFormats()...)
	out.addSummaryFlag(cmd)
	addListFlags(cmd, &f.report)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		f.Settings = model.Settings
		file, err := a.checksToRun(cmd, &f, args)
		if err != nil {
			return err
		}
		for i, c := range file.Checks {
			a.needed.add(c.Model, c.Baseline) // also those of an entry that fails before it reads them
			if cmd.Flags().Changed("compact") {
				file.Checks[i].Compact = &f.compact
			}
		}
		if len(f.only) > 0 {
			if err := file.Only(f.only); err != nil {
				return err
			}
		}
		_, stop := a.startProgress("checking")
		results := parallel.Map(file.Checks, func(c config.Check) gate.Result { return a.runCheck(c, file.Path, f.update && !c.Silent) })
		stop()
		for _, g := range file.Groups {
			results = append(results, g.Judge(results))
			results[len(results)-1].Model = file.Path
		}
		for i, c := range slices.Backward(file.Checks) {
			if c.Silent && results[i].Outcome != gate.Error { // an error is why its group has no verdict
				results = slices.Delete(results, i, i+1)
			}
		}
		f.report.Config = file.Path != ""
		return a.reportChecks(results, &f, out)
	}
	return cmd
}

// addBudgetFlags gives cmd a --budget that is enforced.
func addBudgetFlags(cmd *cobra.Command, budget *gate.Budget) {
	cmd.Flags().Func("budget", "the most that the footprint or the arenas may take: `SIZE`, or ARENA=SIZE for one", budget.Set)
	cmd.Flags().BoolVar(&budget.Weights, "count-weights", false, "count weights and constants in the total")
}

func (a *app) checksToRun(cmd *cobra.Command, f *checkFlags, args []string) (*config.Config, error) {
	given := cmd.Flags().Changed
	if given("compact") && !f.update {
		return nil, diag.New(diag.Usage, "--compact is the form in which a baseline is written").Try("add --update; a check reads either form")
	}
	if len(args) == 0 {
		if len(f.Settings.Choices()) > 0 || slices.ContainsFunc([]string{"budget", "count-weights", "baseline", "tolerance"}, given) {
			return nil, diag.New(diag.Usage, "these flags are for one model, and none is given").Try("name the model, or put the settings in memplan.yaml")
		}
		return a.readConfig(f.configPath, f.update)
	}
	switch {
	case given("only"):
		return nil, diag.New(diag.Usage, "--only picks entries of memplan.yaml, and a model is given").Try("drop one of the two; --only takes one name each time")
	case given("config"):
		return nil, diag.New(diag.Usage, "give a model or --config, not both")
	case f.Baseline == "" && (f.update || given("tolerance") || given("baseline")):
		return nil, diag.New(diag.Usage, "no baseline is named").Try("add --baseline plan.json")
	case f.Baseline == "" && len(f.Budget.Bytes) == 0 && !options.IsTargetFile(f.Settings.Options.Target):
		return nil, gate.NoLimit()
	case f.Baseline == standardStream && (f.update || args[0] == standardStream):
		return nil, diag.New(diag.Usage, "the baseline cannot come on stdin here").Try("give a file's name")
	}
	f.Model, f.Name = args[0], inputName(args[0])
	return &config.Config{Checks: []config.Check{f.Check}}, nil
}

var configNames = []string{"memplan.yaml", "memplan.yml"}

func (a *app) readConfig(path string, update bool) (*config.Config, error) {
	for _, name := range configNames {
		if _, err := os.Stat(name); path == "" && err == nil {
			path = name
		}
	}
	if path == "" {
		return nil, diag.New(diag.Usage, "no model is given, and there is no memplan.yaml here").Try("write one with memplan init, or run: memplan check MODEL --budget SIZE")
	}
	data, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	file, err := config.Parse(inputName(path), data)
	if err == nil && update && !slices.ContainsFunc(file.Checks, func(c config.Check) bool { return c.Baseline != "" }) {
		err = about(path, diag.New(diag.Usage, "no model has a baseline to update").Try("add baseline: plan.json to one"))
	}
	return file, err
}

func (a *app) runCheck(c config.Check, configPath string, update bool) gate.Result {
	result, err := a.judge(c, update && c.Baseline != "")
	if err != nil {
		result = gate.Failure(err)
	}
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok && configPath != "" {
		if keys := config.AsKeys(d.Hint); keys != "" {
			result.Error += fmt.Sprintf("\n  in the entry in %s, write %s", configPath, keys)
		}
	}
	result.Name, result.Model = c.Name, inputName(c.Model)
	return result
}

func (a *app) judge(c config.Check, update bool) (gate.Result, error) {
	rule := gate.Rule{Budget: c.Budget, Tolerance: c.Tolerance, Grouped: c.Grouped, Accept: update}
	var err error
	if rule.Baseline, err = a.readBaseline(c.Baseline, update); err != nil {
		return gate.Result{}, err
	}
	chosen, note, err := a.withCurrentBoard(c, rule.Baseline)
	if err != nil {
		return gate.Result{}, err
	}
	s, err := a.open(c.Model)
	if err != nil {
		return gate.Result{}, err
	}
	defer s.close()
	if s.saved != nil && c.Settings.Options.Target == "" {
		chosen, note = c.Settings, "" // a saved plan has its own target
	} else if rule.Baseline != nil && s.saved == nil {
		chosen = chosen.Over(rule.Inherited(), s.Model)
	}
	req := a.newRequest(c.Model, chosen, true)
	p, err := s.plan(req)
	if p == nil {
		return gate.Result{}, err
	}
	result := rule.Judge(p)
	for _, note := range []string{note, shrinkHint(s, req, p, result.Limits)} {
		if note != "" {
			result.Notes = append(result.Notes, note)
		}
	}
	if update && result.Outcome == gate.Pass {
		if rule.Baseline != nil && s.saved == nil {
			p.AssumedDims = stillAssumed(rule.Baseline, p, c.Settings)
		}
		result.Updated = c.Baseline
		return result, a.writeBaseline(c.Baseline, p, staysCompact(c, rule.Baseline))
	}
	return result, nil
}

// reportChecks says each thing once: a table on stdout leaves out what stderr has said just above it.
func (a *app) reportChecks(results []gate.Result, f *checkFlags, out *output) error {
	toFile := out.toFile()
	a.sayProblems(results, toFile)
	err := a.writeSummary(out, func(w io.Writer) error { return report.WriteCheck(w, results, report.Markdown, f.report) })
	f.report.Color, f.report.Warned = a.color(out), out.format == report.Table && !toFile
	worst := gate.Worst(results)
	if saidAll := len(results) == 1 && worst == gate.Error && f.report.Warned; !saidAll {
		err = cmp.Or(err, a.write(out, func(w io.Writer) error { return report.WriteCheck(w, results, out.format, f.report) }))
	}
	return cmp.Or(err, map[gate.Outcome]error{gate.Fail: exitFailed, gate.Error: exitUsage, gate.Unknown: exitUnknown}[worst])
}

// sayProblems prints the warnings and errors, and the failures too if the report goes out of sight.
func (a *app) sayProblems(results []gate.Result, failures bool) {
	for i := range results {
		r := &results[i]
		if r.Plan != nil {
			a.warn(r.Plan.Warnings)
		}
		for _, warning := range r.Warnings {
			a.say("warning", diag.Text(r.Name+": "+warning))
		}
		switch {
		case r.Outcome == gate.Error && len(results) > 1 && !strings.HasPrefix(r.Error, r.Name+":"):
			a.say("error", r.Name+": "+r.Error)
		case r.Outcome == gate.Error:
			a.say("error", r.Error)
		case r.Outcome != gate.Pass && failures:
			a.say("error", diag.Text(fmt.Sprintf("%s: %s", r.Name, report.CheckHeadline(r))))
		}
	}
}

// sayCaveats prints what a verdict on p must say, for a format that has no room for it.
func (a *app) sayCaveats(p *plan.Plan, limits []gate.Limit) {
	for _, f := range report.Caveats(p, limits) {
		a.say(strings.ToLower(f.Label), f.Detail)
	}
}
