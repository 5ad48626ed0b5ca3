package configstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/shell"
	"tg/shell/terraform"
)

// A Job is a Terraform command, and how to run it for a selection.
type Job struct {
	Command   terraform.Command
	Selection Selection
	Schedule  Schedule
	// NoAutoApprove lets Terraform ask in each unit, one unit at a time.
	NoAutoApprove bool
}

// Execute runs a job. An error means that nothing ran; a unit's failure is in its result.
func (r *Run) Execute(ctx context.Context, job Job) ([]graph.Result, error) {
	batch, err := r.Prepare(ctx, &job)
	if err != nil {
		return nil, err
	}
	if yes, err := r.Consent(ctx, job, batch); !yes {
		return nil, err
	}
	return r.Each(ctx, batch, job.Schedule, func(ctx context.Context, node *graph.Node, streams shell.Streams) (graph.Outcome, error) {
		return r.InSession(ctx, node, job.Command, streams, func(session *unit.Session) (graph.Outcome, error) { return session.Run(ctx) })
	}), nil
}

// Prepare selects and checks a job's units, and fits its command and layout to one unit or to many.
func (r *Run) Prepare(ctx context.Context, job *Job) (*Selected, error) {
	if job.Selection.Scope == Here {
		job.Schedule = Schedule{Layout: Alone}
		return r.prepareOne(ctx, *job)
	}
	if slices.Contains([]string{"import", "taint", "untaint", "console", "force-unlock"}, job.Command.Name) {
		return nil, fmt.Errorf("%s acts on one state, so it cannot be run for many units. Run it in a unit's folder.", job.Command.Name)
	}
	*job = job.forMany()
	batch, err := r.Select(ctx, job.Selection, job.Command)
	if err == nil {
		err = batch.Check(ctx)
	}
	if err == nil && len(batch.Queue.Nodes) == 0 {
		r.Log().Warn("no unit is selected")
	}
	return batch, err
}

// Consent reports whether there is anything to do, and asks before a command changes many states.
func (r *Run) Consent(ctx context.Context, job Job, batch *Selected) (bool, error) {
	if len(batch.Queue.Nodes) == 0 {
		return false, nil
	}
	if job.Selection.Scope == Here || !slices.Contains([]string{"apply", "destroy", "state"}, job.Command.Name) {
		return true, nil
	}
	return r.Console.Confirm(ctx, r.question(batch, job.Command))
}

// forMany adds what keeps units that run side by side from asking questions.
func (j Job) forMany() Job {
	approves := j.Command.Name == "apply" || j.Command.Name == "destroy"
	switch {
	case approves && j.NoAutoApprove && !j.Command.Is("auto-approve"):
		j.Schedule.Layout = Alone
		return j
	case j.Command.ForScripts():
		j.Schedule.Layout = Whole
	default:
		j.Schedule.Layout = Prefixed
	}
	if approves && !j.Command.Has("auto-approve") {
		j.Command = j.Command.With("-auto-approve")
	}
	if slices.Contains([]string{"apply", "destroy", "init", "plan", "refresh"}, j.Command.Name) && !j.Command.Has("input") {
		j.Command = j.Command.With("-input=false")
	}
	return j
}

func (r *Run) question(batch *Selected, command terraform.Command) string {
	var text strings.Builder
	for _, group := range batch.Queue.Groups() {
		group = slices.DeleteFunc(group, func(node *graph.Node) bool { return batch.Excluded[node] != "" })
		if len(group) > 0 {
			fmt.Fprintf(&text, "  group %d: %s\n", batch.Queue.Group(group[0]), strings.Join(graph.Names(group), ", "))
		}
	}
	return fmt.Sprintf("Units of %s:\n%sRun %q in each of them?", r.Index.Root(), text.String(), strings.TrimSpace(command.Name+" "+command.Sub))
}

func (r *Run) prepareOne(ctx context.Context, job Job) (*Selected, error) {
	batch, err := r.Select(ctx, job.Selection, job.Command)
	if err == nil {
		err = batch.checkEnvironments(ctx)
	}
	if err != nil {
		return nil, err
	}
	node := batch.Whole.Nodes[0]
	control, err := r.Units.Target(ctx, node.Unit, job.Command, r.Outputs.For(node.Unit)).Control()
	switch {
	case err != nil:
		return nil, err
	case control.Skip:
		batch.Excluded = map[*graph.Node]string{node: "skip"}
	case control.Exclude.Applies(job.Command.Name) && control.Exclude.NoRun:
		batch.Excluded = map[*graph.Node]string{node: "exclude block"}
	}
	return batch, nil
}

// InSession evaluates a unit with its dependencies' outputs as they are now, and prepares it for use.
func (r *Run) InSession(ctx context.Context, node *graph.Node, command terraform.Command, streams shell.Streams,
	use func(*unit.Session) (graph.Outcome, error),
) (graph.Outcome, error) {
	target := r.Units.Target(ctx, node.Unit, CommandFor(node, command), r.Outputs.For(node.Unit))
	cfg, err := target.Config()
	if err != nil {
		return graph.Outcome{}, err
	}
	return r.InTarget(ctx, target, cfg, streams, use)
}

// InTarget is InSession for a unit that has been evaluated.
func (r *Run) InTarget(ctx context.Context, target *unit.Target, cfg *config.Config, streams shell.Streams,
	use func(*unit.Session) (graph.Outcome, error),
) (graph.Outcome, error) {
	session, err := target.Open(ctx, cfg, streams)
	if err != nil {
		return graph.Outcome{}, err
	}
	defer session.Close()
	defer r.Outputs.Forget(target.Unit()) // After any command, and after a failure: a hook or half an apply can change outputs.
	return use(session)
}
