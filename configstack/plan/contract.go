package plan

import (
	"context"
	"maps"
	"slices"

	"tg/config"
	"tg/config/funcs"
	"tg/config/tfcode"
	"tg/configstack/changes"
	"tg/configstack/graph"
	"tg/configstack/inputs"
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
	hasHooks := cfg != nil && cfg.Terraform.HasHooks()
	if hasHooks || u.session != nil && u.session.Place.InPlace {
		prints = prints.AllowingFor(u.fingerprint(ctx))
	}
	prints = prints.Ignoring(func(ingredient review.Ingredient) bool {
		// Credentials differ between the plan and the apply, and so may the value behind an allowed change.
		if ingredient.Kind == review.GeneratedIngredient {
			return slices.ContainsFunc(u.record.Allowances, func(a review.Allowance) bool { return a.String() == "generate."+ingredient.Name })
		}
		return ingredient.Kind == review.InputIngredient && (len(u.record.Allowances) > 0 || u.mayDiffer(ingredient.Name))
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

// mayDiffer reports whether an input is a secret, or reaches no variable. It says so of every input of a unit whose variables were not read.
func (u *unitPlan) mayDiffer(name string) bool {
	if u.session == nil {
		return true
	}
	_, declared := u.session.Code.Variables[name]
	return !declared || u.session.Code.Variables[name].Sensitive || u.config.Inputs[name].HasMarkDeep(funcs.Sensitive)
}

// noteDownloads also notes the variables from outside the checkout. It must come after init.
func (u *unitPlan) noteDownloads() {
	if u.isContract() {
		values, _ := u.session.Values() // Terraform reports a file that it cannot read.
		u.downloads = slices.Concat(changes.DownloadFingerprint(u.session), VariablesFromOutside(u.session.Code.Variables, values))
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

// VariablesFromOutside digests the values that the environment and the command line give to variables that are not sensitive.
// They can reach a provisioner or a provider's settings, which no plan shows.
func VariablesFromOutside(variables map[string]tfcode.Variable, values inputs.Values) (prints review.Fingerprint) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		got := values[name]
		fromOutside := slices.Contains([]inputs.Kind{inputs.FromEnvironment, inputs.FromCLIArgs, inputs.FromCommandLine}, got.From.Kind)
		if fromOutside && !variables[name].Sensitive {
			prints = append(prints, review.NewIngredient(review.VariableIngredient, name, review.SymbolicText(got.Value), nil))
		}
	}
	return prints
}
