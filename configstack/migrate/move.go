package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/state"
	"tg/configstack/unit"
	"tg/remote"
	"tg/remote/cloud"
	"tg/shell/terraform"
)

// A side is one of the two units of a move.
type side struct {
	node *graph.Node
	// at is nil unless remote_state surely names the unit's state.
	at *state.Answer
}

func sideAt(ctx context.Context, run *configstack.Run, path string) (side, error) {
	u, err := run.Index.Resolve(path)
	if err != nil {
		return side{}, err
	}
	s := side{node: &graph.Node{Unit: u, Name: run.Index.Name(u.Path)}}
	evaluated, block, err := evaluate(ctx, run, u)
	if err != nil || block == nil {
		return s, err
	}
	at, err := locate(ctx, evaluated)
	if err != nil {
		return s, err
	}
	if doubts := at.AllDoubts().OfCheckout(); len(doubts) > 0 {
		run.Log().Infof("going through Terraform for %s, because %s", s.node.Name, doubts)
	} else {
		s.at = &at
	}
	return s, nil
}

// Move moves the state of the unit at one path to the unit at another.
func Move(ctx context.Context, run *configstack.Run, fromPath, toPath string, force bool) error {
	from, err := sideAt(ctx, run, fromPath)
	if err != nil {
		return err
	}
	to, err := sideAt(ctx, run, toPath)
	if err != nil {
		return err
	}
	if from.at != nil && to.at != nil {
		if state.Compare(*from.at, *to.at) == state.Same {
			return fmt.Errorf("both units have their state at %s, so there is nothing to move", from.at.Location)
		}
		err := run.Eval.Cloud.Migrate(ctx, cloud.Side{Backend: from.at.Backend, Env: from.at.Env}, cloud.Side{Backend: to.at.Backend, Env: to.at.Env}, force)
		switch {
		case errors.Is(err, remote.ErrNoState):
			return fmt.Errorf("%s has no state at %s", from.node.Name, from.at.Location)
		case !errors.Is(err, remote.ErrUnsure):
			return err
		}
	}
	return copyThroughTerraform(ctx, run, from.node, to.node)
}

// copyThroughTerraform copies the current workspace's state, and keeps the source.
func copyThroughTerraform(ctx context.Context, run *configstack.Run, from, to *graph.Node) error {
	var text []byte
	var original remote.State
	err := withState(ctx, run, from, func(session *unit.Session) (err error) {
		if text, original, err = session.PullState(ctx); errors.Is(err, remote.ErrNoState) {
			return fmt.Errorf("%s has no state", from.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = withState(ctx, run, to, func(session *unit.Session) error {
		if _, there, err := session.PullState(ctx); err != nil && !errors.Is(err, remote.ErrNoState) {
			return err
		} else if there.Resources > 0 || len(there.Outputs) > 0 {
			return fmt.Errorf("%s already has a state, which tg will not overwrite", to.Name)
		}
		if err := session.PushState(ctx, text); err != nil {
			return err
		}
		_, copied, err := session.PullState(ctx)
		if err == nil && (copied.Resources != original.Resources || !maps.Equal(copied.Sensitive, original.Sensitive) || len(copied.Outputs) != len(original.Outputs)) {
			err = fmt.Errorf("the state of %s does not read back as it was written; that of %s is untouched", to.Name, from.Name)
		}
		return err
	})
	if err == nil {
		run.Log().Warnf("copied %d resource(s) to %s. %s keeps its state: remove that unit, and do not destroy it.", original.Resources, to.Name, from.Name)
	}
	return err
}

// withState prepares and initialises a unit for `terraform state` commands.
func withState(ctx context.Context, run *configstack.Run, node *graph.Node, use func(*unit.Session) error) error {
	streams := run.Eval.Own
	streams.Stdout = streams.Stderr
	_, err := run.InSession(ctx, node, terraform.Parse("state"), streams, func(session *unit.Session) (graph.Outcome, error) {
		if err := session.Init(ctx); err != nil {
			return graph.Outcome{}, err
		}
		return graph.Outcome{}, use(session)
	})
	return err
}
