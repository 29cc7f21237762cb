package analysis

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"memplan/internal/diag"
	"memplan/internal/plan"
)

const (
	defaultAlign = 64
	maxAlign     = 1 << 30
)

// settleOptions fills in the defaults and refuses what cannot be planned.
func (r *run) settleOptions() error {
	o := &r.Options
	o.IO, o.Share, o.Align = cmp.Or(o.IO, plan.IOReuse), cmp.Or(o.Share, plan.ShareAll), cmp.Or(o.Align, defaultAlign)
	o.Strategy, o.Schedule, o.Fuse = cmp.Or(o.Strategy, plan.Best), cmp.Or(o.Schedule, plan.ModelOrder), cmp.Or(o.Fuse, plan.FuseNone)
	o.Target = cmp.Or(o.Target, "generic")
	if o.Align < 1 || o.Align > maxAlign {
		return diag.New(diag.Usage, "the alignment must be from 1 to %d bytes, not %d", maxAlign, o.Align)
	}
	return errors.Join(
		oneOf("io", o.IO, plan.IOReuse, plan.IOKeep, plan.IOExternal),
		oneOf("share", o.Share, plan.ShareNone, plan.ShareViews, plan.ShareAll),
		oneOf("strategy", o.Strategy, plan.Greedy, plan.Best),
		oneOf("schedule", o.Schedule, plan.ModelOrder, plan.MinPeak),
		oneOf("fuse", o.Fuse, plan.FuseNone, plan.FuseQDQ),
		oneOf("target", o.Target, "generic"),
	)
}

func oneOf[T ~string](flag string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	return diag.New(diag.Usage, "--%s cannot be %q", flag, value).Try("choose one of: %s", strings.Join(names, ", "))
}
