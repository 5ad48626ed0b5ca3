package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tg/config"
	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/configstack/unit"
	"tg/shell"
	"tg/shell/terraform"
	"tg/shell/toolchain"
	"tg/util"
	"tg/util/shape"
)

// applyAsTyped is an apply without --out-dir, which may yet be given a plan file.
func applyAsTyped(ctx context.Context, run *configstack.Run, job Job) ([]graph.Result, error) {
	batch, err := run.Prepare(ctx, &job.Job)
	if err != nil {
		return nil, err
	}
	if yes, err := run.Consent(ctx, job.Job, batch); !yes {
		return nil, err
	}
	return run.Each(ctx, batch, job.Schedule, func(ctx context.Context, node *graph.Node, streams shell.Streams) (graph.Outcome, error) {
		return fileUse{run: run, node: node, command: configstack.CommandFor(node, job.Command), allowStale: job.AllowStale}.execute(ctx, streams)
	}), nil
}

// A fileUse is one command for one unit that may name a plan file.
type fileUse struct {
	run     *configstack.Run
	node    *graph.Node
	command terraform.Command
	// record is nil for a plan that is no part of a saved review.
	record     *review.Record
	allowStale bool
}

// errStateMoved says that Terraform refused a plan file because the state has changed since.
var errStateMoved = errors.New("the state has changed since the plan was made")

func (f fileUse) execute(ctx context.Context, streams shell.Streams) (graph.Outcome, error) {
	command := f.command
	if f.record != nil && f.record.Unit.Destroy && command.Name == "apply" {
		command = command.With("-destroy") // For prevent_destroy.
	}
	target := f.run.Units.Target(ctx, f.node.Unit, command, upstreamAtApply(f.run, f.node, f.record))
	cfg, err := target.Config()
	if err != nil {
		return graph.Outcome{}, err
	}
	extended, err := unit.ExtendCommand(f.command, cfg.Terraform, f.node.Dir)
	if err != nil {
		return graph.Outcome{}, err
	}
	stampIn := func(workDir string) (*review.Stamp, error) {
		if len(extended.Operands) == 0 {
			return nil, nil
		}
		return review.ReadStamp(util.Resolve(workDir, extended.Operands[len(extended.Operands)-1]))
	}
	target.SavedTool = func(workDir string) (toolchain.Tool, string, error) {
		stamp, err := stampIn(workDir)
		if err != nil || stamp == nil {
			return "", "", err
		}
		// Already here, so that a refused plan runs no init and no hook.
		return toolchain.Tool(stamp.Origin.Tool), stamp.Origin.ToolVersion, f.checkReads(ctx, stamp)
	}
	return f.run.InTarget(ctx, target, cfg, streams, func(session *unit.Session) (graph.Outcome, error) {
		return session.Around(ctx, f.command, func(command terraform.Command) error {
			// Again after the hooks, which may fetch the plan or select a workspace.
			stamp, err := stampIn(session.Folder.Dir)
			if stamp != nil && command.Name == "apply" {
				err = cmp.Or(checkSession(ctx, session, stamp.Origin, stamp.Destroy), f.checkReads(ctx, stamp))
			}
			if err != nil {
				return unit.Permanent(err)
			}
			err = session.Exec(ctx, command, session.Streams)
			if failure, ok := errors.AsType[*unit.ProcessError](err); ok && isReviewed(f.record) && strings.Contains(failure.Stderr, "Saved plan is stale") {
				return unit.Permanent(errStateMoved)
			}
			return err
		})
	})
}

// upstreamAtApply lets no mock into a unit that was reviewed without any. A destroy
// may use them, for a dependency that is gone: it gives nothing a value.
func upstreamAtApply(run *configstack.Run, node *graph.Node, record *review.Record) config.Upstream {
	if isReviewed(record) && !record.Unit.Destroy {
		return withoutMocks(run, node)
	}
	return run.Outputs.For(node.Unit)
}

// checkSession refuses a plan that was made for another state, or that destroys what is protected.
func checkSession(ctx context.Context, session *unit.Session, origin review.Origin, destroys bool) error {
	if destroys && session.Config.PreventDestroy {
		return unit.ErrPreventDestroy
	}
	state, err := stateOf(ctx, session)
	if err == nil && origin.State != "" && state != origin.State {
		err = fmt.Errorf("the saved plan is refused: it was made for another state.\n  planned for %s\n  now at      %s\nPlan again here.", origin.State, state)
	}
	return err
}

// checkReads refuses a plan that was made from mocks, or from outputs that have changed since.
func (f fileUse) checkReads(ctx context.Context, stamp *review.Stamp) error {
	if f.allowStale || f.command.Name != "apply" {
		return nil
	}
	var faults []string
	for _, read := range stamp.Reads {
		path := util.Resolve(f.node.Path, read.Path)
		name := review.Upstream{Unit: f.run.Index.Name(path), Output: cmp.Or(read.Output, review.AllOutputs)}
		if read.Mocked {
			faults = append(faults, fmt.Sprintf("it was made with a mock for %s", name))
			continue
		}
		current, err := f.run.Outputs.For(f.node.Unit).Outputs(ctx, path)
		if err != nil {
			return err
		}
		digest, err := review.ValueDigest(outputNamed(current.Values, read.Output))
		if err != nil {
			return err
		}
		if digest != read.Digest {
			faults = append(faults, fmt.Sprintf("%s changed after it was made", name))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("the saved plan is refused: %s.\nPlan again, with --propagate if the dependencies are yet to be applied. --allow-stale-plan applies it as it is.",
		strings.Join(slices.Compact(faults), "; "))
}

// outputNamed returns all the outputs for "", and cty.NilVal for one that is absent.
func outputNamed(outputs cty.Value, name string) cty.Value {
	if name == "" {
		return outputs
	}
	return shape.Entries(outputs)[name]
}
