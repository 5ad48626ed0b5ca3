// Package preview plans a stack as one, saves plans, and applies what was saved and no more.
package preview

import (
	"context"
	"errors"
	"os"
	"slices"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/shell/terraform"
)

// A Job is any job, with what bears on plans.
type Job struct {
	configstack.Job
	// Propagate plans each unit with what its dependencies will output. For apply
	// and destroy it plans first. It means nothing to other commands.
	Propagate bool
	// PropagateModules sets Propagate for a plan of several modules of one environment.
	PropagateModules bool
	// Summarise asks for a summary of a plan that does not propagate, at one more process a unit.
	Summarise bool
	// OutDir and JSONOutDir are absolute, or "".
	OutDir, JSONOutDir        review.Dir
	ApplyDeferred, AllowStale bool
	// CanAsk says that an answer is a person's own, and may widen a review.
	CanAsk bool
	// Show presents a plan before the question whether to apply it.
	Show func(*review.Summary)
}

// Execute runs a job. The summary is nil unless it planned with Propagate or Summarise.
func Execute(ctx context.Context, run *configstack.Run, job Job) (results []graph.Result, summary *review.Summary, err error) {
	name, hasOperand := job.Command.Name, len(job.Command.Operands) > 0
	applies := name == "apply" || name == "destroy"
	switch {
	case job.Command.Has("help"):
		results, err = run.Execute(ctx, job.Job)
	case name == "plan":
		return plan(ctx, run, job)
	case job.OutDir != "" && !hasOperand && (applies || name == "show"):
		results, err = useSaved(ctx, run, job, false)
	case applies && job.Propagate && !hasOperand:
		return planAndApply(ctx, run, job)
	case name == "apply":
		results, err = applyAsTyped(ctx, run, job)
	default:
		results, err = run.Execute(ctx, job.Job)
	}
	return results, nil, err
}

// widened makes the job of one unit take in all that it depends on. A plan to
// destroy does not: nothing flows in it, and the dependencies are not meant.
func (j Job) widened() Job {
	if j.Selection.Scope == configstack.Here && !j.Command.Destroys() {
		j.Selection.Scope = configstack.HereAndDependencies
	}
	return j
}

// planningOptions are the flags that choose what a plan does. A plan file holds them.
func planningOptions() []string {
	return []string{"var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "destroy", "refresh", "refresh-only"}
}

func onlyFlags(command terraform.Command, names ...string) []string {
	flags := slices.DeleteFunc(slices.Clone(command.Flags), func(flag terraform.Flag) bool { return !slices.Contains(names, flag.Name) })
	return terraform.Command{Flags: flags}.Args()[1:]
}

// planFor returns the plan that goes before an apply or a destroy.
func planFor(apply terraform.Command) terraform.Command {
	command := apply.Without("auto-approve", "backup", "state-out")
	if command.Name == "destroy" {
		command = command.With("-destroy")
	}
	command.Name = "plan"
	return command
}

func planAndApply(ctx context.Context, run *configstack.Run, job Job) (_ []graph.Result, _ *review.Summary, err error) {
	dir, err := os.MkdirTemp("", "tg-review-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	job = job.widened()
	job.OutDir = review.Dir(dir)
	planning := job
	planning.Command = planFor(job.Command)
	results, summary, err := plan(ctx, run, planning)
	if err != nil || len(results) == 0 {
		return results, summary, err
	}
	job.Show(summary)
	if slices.ContainsFunc(summary.Units, func(unit review.Unit) bool { return unit.Status.Broken() }) {
		return results, summary, errors.New("nothing was applied, because the plan is incomplete")
	}
	if !job.Command.Is("auto-approve") {
		if yes, err := run.Console.Confirm(ctx, "\nApply this plan?"); !yes {
			return nil, summary, err
		}
	}
	job.Selection.CheckDependents = false // The plan has asked.
	results, err = useSaved(ctx, run, job, true)
	return results, summary, err
}
