package analysis

import (
	"memplan/internal/verify"
)

// checkOwnPlan keeps a plan that the passes got wrong from leaving the program.
func (r *run) checkOwnPlan() error {
	if err := verify.Check(r.model, r.sizes, r.plan); err != nil {
		return internalError("verify", err.Error())
	}
	return nil
}
