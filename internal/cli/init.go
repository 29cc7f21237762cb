package cli

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memplan/internal/base/bytesize"
	"memplan/internal/base/diag"
	"memplan/internal/base/parallel"
	"memplan/internal/cli/config"
	"memplan/internal/infer"
	"memplan/internal/pipeline/options"
	"memplan/internal/plan"
	"memplan/internal/report"
	"memplan/internal/tflite"
)

func (a *app) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [MODEL...]",
		Short: "Write a memplan.yaml and baselines to start from",
		Long: `Finds the ONNX and .tflite files under this folder, or takes the files and folders that are named. It
lists them in a new memplan.yaml, and writes a compact baseline beside each. A model with free
dimensions gets its baseline once you have filled them in. No file is overwritten.

The model flags go into every entry; a dimension or an input's name only into those that have it.`,
		Example: `  memplan init
  memplan init models/ --dim batch=1 --target onnxruntime-session`,
	}
	flags := addModelFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if i := slices.IndexFunc(configNames, exists); i >= 0 {
			return diag.New(diag.Usage, "%s exists already, and init overwrites nothing", configNames[i]).
				Try("add the model to it, and run: memplan check --update --compact --only MODEL")
		}
		paths, err := a.findModels(args)
		if err != nil {
			return err
		}
		_, stop := a.startProgress("planning")
		drafts := parallel.Map(paths, func(path string) draft { return a.draft(path, flags.Settings) })
		stop()
		if drafts, err = a.readable(drafts, args); err != nil {
			return err
		}
		if err := refuseUnused(flags.Settings, drafts); err != nil {
			return err
		}
		return a.writeStart(drafts)
	}
	return cmd
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// findModels passes over hidden folders, and those of installed packages, which hold other people's models.
func (a *app) findModels(args []string) (paths []string, err error) {
	if len(args) == 0 {
		args = []string{"."}
	}
	for _, root := range args {
		if root == standardStream {
			return nil, diag.New(diag.Usage, "a model on stdin cannot be listed in memplan.yaml").Try("give a file's name")
		}
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			paths = append(paths, fromHere(root))
			continue
		}
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, unreadable error) error {
			path := filepath.Join(root, name)
			switch {
			case unreadable != nil:
				a.say("warning", fileError("read", path, unreadable))
			case name == ".":
			case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || holdsPackages(path)):
				return fs.SkipDir
			case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && refuseModelName(path) != nil:
				paths = append(paths, fromHere(path))
			}
			return nil
		})
	}
	if len(paths) == 0 {
		return nil, diag.New(diag.Usage, "there is no .onnx or .tflite file under %s", strings.Join(args, " or ")).Try("name the model: memplan init MODEL")
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func holdsPackages(folder string) bool {
	return slices.Contains([]string{"node_modules", "site-packages"}, filepath.Base(folder)) ||
		exists(filepath.Join(folder, "pyvenv.cfg")) || exists(filepath.Join(folder, "conda-meta"))
}

// fromHere spells a path within the working folder so that it holds in any clone.
func fromHere(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return filepath.Clean(path)
}

// draft is a model's entry, with its plan if that can be its baseline.
type draft struct {
	config.Starter
	plan       *plan.Plan
	unreadable error
}

func (a *app) draft(path string, given options.Settings) draft {
	d := draft{Starter: config.Starter{Model: path, Runtime: "onnxruntime-session"}}
	s, err := a.openModel(path)
	if d.unreadable = err; err != nil {
		return d
	}
	defer s.close()
	if tflite.Of(s.Model) != nil {
		d.Runtime = "tflite-micro"
	}
	d.Settings = given.For(s.Model)
	chosen, err := a.withTargetFile(d.Settings)
	if err == nil {
		_, _, err = options.Settle(chosen.Options)
	}
	if d.unreadable = err; err != nil {
		return d
	}
	p, err := s.plan(a.newRequest(path, chosen, false))
	if p == nil { // it may be invalid only with its dimensions at 1
		d.Free = chosen.Unbound(infer.FreeDims(s.Model))
	} else {
		d.Free = slices.DeleteFunc(infer.DimNames(s.Model), func(name string) bool { return !slices.Contains(p.AssumedDims, name) })
	}
	switch {
	case err != nil:
		d.Problem = err.Error()
	case p.Status == plan.Incomplete:
		d.Problem = "some size is unknown; memplan analyze " + diag.Word(path) + " says what to give"
	case len(p.AssumedDims) == 0:
		d.plan = p
	}
	return d
}

// readable leaves out, with a warning, a file that was found and is no model. One that was named is an error.
func (a *app) readable(drafts []draft, args []string) (kept []draft, err error) {
	named := func(d draft) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return fromHere(arg) == d.Model })
	}
	if !slices.ContainsFunc(drafts, func(d draft) bool { return d.unreadable == nil }) {
		return nil, drafts[0].unreadable
	}
	for _, d := range drafts {
		switch {
		case d.unreadable == nil:
			kept = append(kept, d)
		case named(d):
			return nil, d.unreadable
		default:
			a.say("warning", "left out: "+d.unreadable.Error())
		}
	}
	return kept, nil
}

// refuseUnused catches a misspelt name, which would otherwise go into no entry.
func refuseUnused(given options.Settings, drafts []draft) error {
	for _, o := range options.Table {
		for _, name := range slices.Sorted(maps.Keys(o.Spell(given))) {
			if !slices.ContainsFunc(drafts, func(d draft) bool { _, used := o.Spell(d.Settings)[name]; return used }) {
				return diag.New(diag.Usage, "%s applies to none of the models", strings.TrimSpace("--"+o.Flag+" "+name)).Try("memplan inspect MODEL lists its inputs and dimensions")
			}
		}
	}
	return nil
}

// writeStart writes the config last, so that init can run again after a failure.
func (a *app) writeStart(drafts []draft) error {
	const suffix = ".memplan.json"
	stem := func(d draft) string { return strings.TrimSuffix(d.Model, filepath.Ext(d.Model)) }
	stems := map[string]int{}
	for _, d := range drafts {
		stems[strings.ToLower(stem(d))]++
	}
	entries, rows := make([]config.Starter, len(drafts)), make([]report.Started, len(drafts))
	for i, d := range drafts {
		if d.Baseline = stem(d) + suffix; stems[strings.ToLower(stem(d))] > 1 {
			d.Baseline = d.Model + suffix
		}
		entries[i], rows[i] = d.Starter, report.Started{Model: d.Model, Needs: "-"}
		switch {
		case exists(d.Baseline):
			rows[i].Baseline = d.Baseline + ", kept as it was"
		case d.plan != nil:
			if err := a.writeBaseline(d.Baseline, d.plan, true); err != nil {
				return err
			}
			rows[i].Needs, rows[i].Baseline = bytesize.Format(d.plan.Expected()), d.Baseline
		case len(d.Free) > 0:
			rows[i].ToDo = "fill in " + strings.Join(d.Free, ", ")
		default:
			rows[i].ToDo = d.Problem
		}
	}
	err := a.writeFile(configNames[0], func(w io.Writer) error { return config.WriteStarter(w, entries) })
	if err != nil {
		return err
	}
	return a.writeFile("", func(w io.Writer) error { return report.WriteStart(w, configNames[0], rows) })
}
