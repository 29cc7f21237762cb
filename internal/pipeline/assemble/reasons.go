package assemble

import (
	"fmt"

	"memplan/internal/alias"
	"memplan/internal/pipeline/place"
	"memplan/internal/plan"
	"memplan/internal/program"
)

var ways = [...]struct {
	sharing plan.Sharing
	reason  string
}{
	program.WholeView: {plan.View, "its operator moves no bytes"},
	program.PartView:  {plan.View, "it is one unbroken run of its input"},
	program.Part:      {plan.Part, "it is written straight into the result of a Concat"},
	program.HandOver:  {plan.HandOver, "it passes between graphs without a copy"},
	program.InPlace:   {plan.InPlace, "its operator is the last to need the input, and overwrites it"},
}

// explainSharing records how a tensor shares, or why it does not though it could have.
func (t *tensorList) explainSharing(member alias.Member, tensor *plan.Tensor) {
	if member.Shares != program.NoOperand {
		tensor.Shares, tensor.Sharing, tensor.ShareReason = t.of(member.Shares).Name, ways[member.Kind].sharing, ways[member.Kind].reason
		if member.Buffer == alias.NoBuffer {
			tensor.ViewOffset = member.Offset
		}
		return
	}
	if member.Refusal == alias.NotRefused {
		return
	}
	other := t.of(member.Other).Name
	switch member.Refusal {
	case alias.Disallowed:
		tensor.ShareReason = "--share or the target rules it out"
		if t.layout.Sharing == place.NoMerges {
			tensor.ShareReason = "the buffers pack lower without sharing"
		}
	case alias.Outside:
		tensor.ShareReason = fmt.Sprintf("%q is outside the arenas", other)
	case alias.StillNeeded:
		last := t.lifetime(t.layout.Lives[member.Other]).Last
		tensor.ShareReason = fmt.Sprintf("that would overwrite %q, which is needed until step %d", other, last)
	case alias.RaisesPeak:
		tensor.ShareReason = "that would keep a larger buffer alive for longer, and cost more than it saves"
	case alias.Needless:
		tensor.ShareReason = "the peak is as low with a copy, which leaves the packer more freedom"
	case alias.TooCostly:
		tensor.ShareReason = "the work budget for proving it safe was spent"
	}
}
