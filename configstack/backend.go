package configstack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote"
	"tg/remote/cloud"
	"tg/shell"
	"tg/shell/terraform"
	"tg/util"
)

// A unitBackend is a unit's remote_state, with what it takes to reach it.
type unitBackend struct {
	cloud.Side
	workspace string
	location  remote.Location
	// certain says that location is the state that Terraform would use.
	certain bool
}

// backendOf returns nil for a unit without remote_state. It prepares no working folder.
func (r *Run) backendOf(ctx context.Context, u config.Unit) (*unitBackend, error) {
	target := r.Units.Target(ctx, u, terraform.Parse("backend"), r.Outputs.For(u))
	state, err := target.RemoteState()
	if err != nil || state == nil {
		return nil, err
	}
	settings, err := target.Terraform()
	if err != nil {
		return nil, err
	}
	folder, err := target.Folder()
	if err != nil {
		return nil, err
	}
	env, err := target.Env(ctx)
	if err != nil {
		return nil, err
	}
	b := &unitBackend{Side: cloud.Side{Backend: unit.BackendOf(state), Env: env.With(unit.EnvFor("init", settings))}}
	b.workspace = unit.Workspace(folder.Dir, folder.Env(b.Env))
	b.location = b.Backend.Location(folder.Dir, b.workspace)
	b.certain = b.location.Certain() && !overridesBackend(state, settings, b.Env)
	return b, nil
}

// overridesBackend reports whether init may get other settings than those of remote_state.
func overridesBackend(state *config.RemoteState, settings config.Terraform, env util.Env) bool {
	init, err := unit.ExtendCommand(terraform.Parse("init"), settings, "")
	return err != nil || init.Has("backend-config") || terraform.EnvMaySetBackend(env) ||
		state.File != nil && state.File.IfExists == config.ExistsSkip
}

// BootstrapBackend creates a unit's bucket and lock table, or gives them what they lack.
func (r *Run) BootstrapBackend(ctx context.Context, node *graph.Node, streams shell.Streams) error {
	b, err := r.backendOf(ctx, node.Unit)
	if err != nil {
		return err
	}
	if b == nil || !cloud.Manages(b.Backend) {
		streams.Log.Info("nothing to do: tg bootstraps a remote_state on s3 or gcs")
		return nil
	}
	return r.Units.Cloud.Bootstrap(ctx, b.Backend, b.Env, r.Units.Bootstrap.Options)
}

// DeleteState removes a unit's state from its bucket, after asking.
func (r *Run) DeleteState(ctx context.Context, node *graph.Node, streams shell.Streams, force bool) error {
	b, err := r.backendOf(ctx, node.Unit)
	if err != nil {
		return err
	}
	if b == nil || !cloud.Manages(b.Backend) || !b.certain {
		return errors.New("tg deletes only a state on s3 or gcs that remote_state names in full, and that no -backend-config or skipped generate may override")
	}
	if yes, err := r.Console.Confirm(ctx, fmt.Sprintf("Delete the state %s? Its resources will go on running.", b.location)); !yes {
		return err
	}
	if err = r.Units.Cloud.Delete(ctx, b.Backend, b.workspace, b.Env, force); errors.Is(err, remote.ErrNoState) {
		streams.Log.Infof("there is no state at %s", b.location)
		return nil
	}
	return err
}

// MigrateState moves the state of the unit at one path to the unit at another.
func (r *Run) MigrateState(ctx context.Context, fromPath, toPath string, force bool) error {
	var nodes [2]*graph.Node
	var backends [2]*unitBackend
	for i, path := range []string{fromPath, toPath} {
		u, err := r.Index.At(path)
		if err != nil {
			return err
		}
		nodes[i] = &graph.Node{Unit: u, Name: r.Index.Name(u.Path)}
		if backends[i], err = r.backendOf(ctx, u); err != nil {
			return err
		}
	}
	if from, to := backends[0], backends[1]; from != nil && to != nil && from.certain && to.certain {
		if from.location == to.location {
			return fmt.Errorf("both units have their state at %s, so there is nothing to move", from.location)
		}
		switch err := r.Units.Cloud.Migrate(ctx, from.Side, to.Side, force); {
		case errors.Is(err, remote.ErrNoState):
			return fmt.Errorf("%s has no state at %s", nodes[0].Name, from.location)
		case !errors.Is(err, remote.ErrUnsure):
			return err
		}
	}
	return r.copyThroughTerraform(ctx, nodes[0], nodes[1])
}

// copyThroughTerraform copies the current workspace's state, and keeps the source.
func (r *Run) copyThroughTerraform(ctx context.Context, from, to *graph.Node) error {
	var text []byte
	var original remote.State
	err := r.WithState(ctx, from, func(state *unit.Session) (err error) {
		if text, original, err = state.PullState(ctx); errors.Is(err, remote.ErrNoState) {
			return fmt.Errorf("%s has no state", from.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = r.WithState(ctx, to, func(state *unit.Session) error {
		if _, there, err := state.PullState(ctx); err != nil && !errors.Is(err, remote.ErrNoState) {
			return err
		} else if there.Resources > 0 || len(there.Outputs) > 0 {
			return fmt.Errorf("%s already has a state, which tg will not overwrite", to.Name)
		}
		if err := unit.WithStderr(state.Exec(ctx, terraform.Parse("state", "push", "-"), shell.Streams{Stdin: bytes.NewReader(text)})); err != nil {
			return err
		}
		_, copied, err := state.PullState(ctx)
		if err == nil && (copied.Resources != original.Resources || !maps.Equal(copied.Sensitive, original.Sensitive) || len(copied.Outputs) != len(original.Outputs)) {
			err = fmt.Errorf("the state of %s does not read back as it was written; that of %s is untouched", to.Name, from.Name)
		}
		return err
	})
	if err == nil {
		r.Log().Warnf("copied %d resource(s) to %s. %s keeps its state: remove that unit, and do not destroy it.", original.Resources, to.Name, from.Name)
	}
	return err
}

// WithState prepares and initialises a unit for `terraform state` commands.
func (r *Run) WithState(ctx context.Context, node *graph.Node, use func(*unit.Session) error) error {
	streams := r.Units.Own
	streams.Stdout = streams.Stderr
	_, err := r.InSession(ctx, node, terraform.Parse("state"), streams, func(session *unit.Session) (graph.Outcome, error) {
		if err := session.Init(ctx); err != nil {
			return graph.Outcome{}, err
		}
		return graph.Outcome{}, use(session)
	})
	return err
}
