package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tg/configstack"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/shell/terraform"
)

// terms are what a review says of its apply, beside the changes.
type terms struct {
	// notApplied says why the apply will leave a unit out.
	notApplied map[*graph.Node]string
	allowances map[*graph.Node][]review.Allowance
	// limits hold for the whole plan.
	limits []string
}

func termsOf(ctx context.Context, run *configstack.Run, job Job, selected *configstack.Selected) (t terms, err error) {
	if !job.detailed() {
		return t, nil
	}
	if t.allowances, err = allowancesOf(run, job, selected.Whole.Nodes); err != nil {
		return t, err
	}
	t.limits = allowanceLimits(selected.Whole.Nodes, t.allowances)
	if job.Selection.Scope != configstack.Here {
		apply := terraform.Parse("apply")
		if job.Command.Destroys() {
			apply = terraform.Parse("destroy")
		}
		t.notApplied = selected.ExcludedFrom(ctx, apply)
	}
	var excluded []string
	for _, node := range selected.Whole.Nodes {
		if reason := selected.Excluded[node]; reason != "" {
			excluded = append(excluded, fmt.Sprintf("%s (%s)", node.Name, reason))
		}
	}
	if len(excluded) > 0 {
		t.limits = append(t.limits, "These units were not planned, and the apply leaves them as they are: "+review.Some(excluded)+".")
	}
	if narrowing := job.Command.WithEnvArgs(run.Eval.Env).Only("target", "target-file", "exclude", "exclude-file"); len(narrowing) > 0 {
		t.limits = append(t.limits, review.OneLine("The plan covers only a part of each unit: "+strings.Join(narrowing, " ")+"."))
	}
	return t, nil
}

// allowancesOf gives each unit its share of --allow-change, and of allow_change in .tg.yml.
func allowancesOf(run *configstack.Run, job Job, nodes []*graph.Node) (map[*graph.Node][]review.Allowance, error) {
	all := map[*graph.Node][]review.Allowance{}
	add := func(node *graph.Node, text, base, place string) error {
		units, allowance, err := review.ParseAllowance(text)
		applies := units == ""
		if err == nil && !applies {
			applies, err = filter.MatchPath(units, base, node.Path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if applies && !slices.Contains(all[node], allowance) {
			all[node] = append(all[node], allowance)
		}
		return nil
	}
	for _, node := range nodes {
		items, root, err := run.Eval.Project.AllowChange(node.Path)
		for _, item := range items {
			err = cmp.Or(err, add(node, item.Value, root, item.Place+": allow_change"))
		}
		for _, text := range job.AllowChange {
			err = cmp.Or(err, add(node, text, run.Index.Root(), "--allow-change"))
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// allowanceLimits says of each allowance which units it is for.
func allowanceLimits(nodes []*graph.Node, allowances map[*graph.Node][]review.Allowance) (limits []string) {
	names := map[review.Allowance][]string{}
	for _, node := range nodes {
		for _, allowance := range allowances[node] {
			names[allowance] = append(names[allowance], node.Name)
		}
	}
	for allowance, units := range names {
		limits = append(limits, review.OneLine(fmt.Sprintf("The apply lets %s differ from this plan in %s.", allowance, review.Some(units))))
	}
	slices.Sort(limits)
	return limits
}
