package plan

import (
	"context"
	"slices"

	"tg/config"
	"tg/config/funcs"
	"tg/configstack/changes"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/shell/terraform"
	"tg/util"
)

// isContract reports whether the unit's record will hold an apply to it. A removed unit is read from a commit, which cannot change.
func (u *unitPlan) isContract() bool { return u.job.Propagate && u.job.OutDir != "" && !u.node.Removed }

// fingerprint is taken before the plan, so that an edit while Terraform runs counts as one after the review.
func (u *unitPlan) fingerprint(ctx context.Context) review.Fingerprint {
	if !u.isContract() {
		return nil
	}
	return u.run.History.Fingerprint(ctx, u.node)
}

// seal adds to the record what the plan was made from. before is what fingerprint gave.
func (u *unitPlan) seal(ctx context.Context, before review.Fingerprint) {
	if !u.isContract() || u.record.Unit.Status.Broken() {
		return
	}
	prints, cfg := before, u.config
	hasHooks := cfg != nil && len(cfg.Terraform.BeforeHooks)+len(cfg.Terraform.AfterHooks) > 0
	if hasHooks || u.session != nil && u.session.Place.InPlace {
		prints = prints.AllowingFor(u.fingerprint(ctx))
	}
	prints = prints.Ignoring(func(ingredient review.Ingredient) bool {
		// Credentials differ between the plan and the apply, and so may the value behind an allowed change.
		return ingredient.Kind == review.InputIngredient && (len(u.record.Allowances) > 0 || u.isSecretInput(ingredient.Name))
	})
	u.record.Fingerprint = slices.Concat(prints, u.downloads)
	if cfg == nil {
		return
	}
	for _, read := range cfg.Reads {
		if dependency, err := u.run.Index.Resolve(read.Path); err == nil && graph.Forward.Follows(u.node, graph.IDOf(dependency)) {
			assumption := review.Assumption{Unit: u.run.Index.Name(dependency.Path), Output: read.Name, Change: u.recordOf(dependency).ChangeTo(read.Name)}
			u.record.Basis = append(u.record.Basis, assumption)
		}
	}
}

// isSecretInput also says so of every input of a unit whose variables were not read.
func (u *unitPlan) isSecretInput(name string) bool {
	return u.session == nil || u.session.Code.Variables[name].Sensitive || u.config.Inputs[name].HasMarkDeep(funcs.Sensitive)
}

// noteDownloads must come after init.
func (u *unitPlan) noteDownloads() {
	if u.isContract() {
		u.downloads = changes.DownloadFingerprint(u.session)
	}
}

// lendToHooks puts a preview's plan at the user's -out for the hooks that come after
// the plan. Terraform cannot apply that file, and it goes when the session ends.
func (u *unitPlan) lendToHooks(plan []byte) error {
	if u.unwritten == "" || len(config.HooksFor(u.config.Terraform.AfterHooks, "plan")) == 0 || util.Exists(u.unwritten) {
		return nil
	}
	if inert, ok := terraform.Inert(plan); ok {
		return u.session.Dir.WriteTemporary(u.unwritten, inert, false)
	}
	// An encrypted plan cannot be edited, so it must not outlast even a kill.
	return u.session.Dir.WriteTemporary(u.unwritten, plan, true)
}
