package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tg/configstack/graph"
	"tg/configstack/plan"
	"tg/configstack/review"
	"tg/configstack/unit"
	"tg/shell"
	"tg/shell/terraform"
	"tg/shell/toolchain"
)

// plannedWith returns the plan command with the options that a record was made with.
func plannedWith(record *review.Record) terraform.Command {
	return terraform.Parse("plan").With(record.Options...)
}

// planAgain plans a unit with the real values, and applies that plan if the review or a person allows it.
func (a *applier) planAgain(ctx context.Context, node *graph.Node, record *review.Record, streams shell.Streams) (_ graph.Outcome, err error) {
	dir, err := os.MkdirTemp("", "tg-plan-")
	if err != nil {
		return graph.Outcome{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file := filepath.Join(dir, review.PlanName)
	fresh, outcome, err := a.realPlan(ctx, node, record, file, streams)
	if err != nil || outcome.Ignored != "" {
		return outcome, err
	}
	if err := a.allow(ctx, node, record, fresh); err != nil {
		return graph.Outcome{}, err
	}
	return fileUse{run: a.run, node: node, command: a.commandFor(file, record), record: record}.execute(ctx, streams)
}

func (a *applier) realPlan(ctx context.Context, node *graph.Node, record *review.Record, file string, streams shell.Streams) (*terraform.Plan, graph.Outcome, error) {
	command := plannedWith(record).With(a.job.Command.Only(
		"var", "var-file", "lock", "lock-timeout", "parallelism", "state", "input", "no-color", "compact-warnings", "json")...)
	if record.Unit.Destroy && !command.Destroys() {
		command = command.With("-destroy")
	}
	evaluated := evaluateAtApply(ctx, a.run, node, command, record)
	savedTool := func(string) (toolchain.Tool, string, error) {
		return toolchain.Tool(record.Origin.Tool), record.Origin.ToolVersion, nil
	}
	cfg, err := evaluated.Config()
	if err != nil {
		return nil, graph.Outcome{}, err
	}
	var fresh *terraform.Plan
	request := unit.Request{Unit: evaluated, Config: cfg, Streams: streams, SavedTool: savedTool}
	outcome, err := a.run.InSessionFor(ctx, node, request, func(session *unit.Session) (graph.Outcome, error) {
		return session.Around(ctx, command, func(command terraform.Command) (err error) {
			fresh, err = planInto(ctx, session, command, file, record.Origin)
			return err
		})
	})
	return fresh, outcome, err
}

func planInto(ctx context.Context, session *unit.Session, command terraform.Command, file string, reviewed review.Origin) (*terraform.Plan, error) {
	if err := checkSession(session, reviewed, command.Destroys()); err != nil {
		return nil, unit.Permanent(err)
	}
	env, err := session.ProcessEnv(ctx, command.Name)
	if err != nil {
		return nil, err
	}
	err = session.ExecIn(ctx, command.Name, command.With("-out="+file).Args(), plan.WithoutNextSteps(env), session.Streams)
	if err != nil && !session.MeansChanges(command, err) {
		return nil, err
	}
	if err := review.WriteStamp(file, review.Stamp{Origin: plan.OriginOf(ctx, session), Destroy: command.Destroys()}); err != nil {
		return nil, unit.Permanent(err)
	}
	text, err := plan.ShowJSON(ctx, session, file)
	if err != nil {
		return nil, unit.Permanent(err)
	}
	fresh, err := terraform.ParsePlan(text, nil)
	return fresh, unit.Permanent(err)
}

// allow returns nil if a real plan may be applied.
func (a *applier) allow(ctx context.Context, node *graph.Node, record *review.Record, fresh *terraform.Plan) error {
	const most = 20
	unreviewed := record.UnreviewedChanges(fresh)
	problem, advice := "would do more than the review showed", "Plan again, and review that."
	if record.Unit.Status == review.Deferred {
		problem, advice = "was deferred, so no one has reviewed its plan", "Plan again and review it, or use --apply-deferred."
	}
	if len(unreviewed) == 0 || record.Unit.Status == review.Deferred && a.job.ApplyDeferred {
		return nil
	}
	if len(unreviewed) > most {
		unreviewed = append(unreviewed[:most], fmt.Sprintf("and %d more", len(unreviewed)-most))
	}
	text := fmt.Sprintf("%s %s:\n  %s\n", node.Name, problem, strings.Join(unreviewed, "\n  "))
	if a.job.CanAsk {
		if yes, _ := a.run.Console.ConfirmFor(ctx, node, text+"Apply its plan, shown above, all the same?"); yes { // No answer is a no.
			return nil
		}
	}
	return errors.New(text + "It was not applied. " + advice)
}
