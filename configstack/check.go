package configstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote"
	"tg/shell/terraform"
	"tg/util"
)

// facts are what a unit's configuration says without any outputs.
type facts struct {
	control   config.Control
	protected bool
	// location is the zero value if it cannot be known yet.
	location remote.Location
	err      error
}

// Check finds what can be known before Terraform starts: which units are
// excluded, and whether two would write one state.
func (b *Selected) Check(ctx context.Context) error {
	nodes := b.Whole.Nodes
	all := util.Map(nodes, func(node *graph.Node) facts { return b.Stack.facts(ctx, node) })
	if b.Excluded == nil {
		b.Excluded = map[*graph.Node]string{}
	}
	for i, node := range nodes {
		if node.Err = all[i].err; node.Err == nil {
			b.exclude(node, all[i])
		}
	}
	if err := errorsOf(nodes); err != nil {
		return err
	}
	if err := b.checkEnvironments(ctx); err != nil {
		return err
	}
	var errs []error
	owners := map[remote.Location]*graph.Node{}
	for i, node := range nodes {
		location := all[i].location
		if _, excluded := b.Excluded[node]; excluded || location == (remote.Location{}) {
			continue
		}
		if owner := owners[location]; owner != nil && len(errs) < 10 {
			errs = append(errs, fmt.Errorf("%s and %s would share one state, and destroy each other's resources: %s. Give each its own, as with path_relative_to_include().",
				owner.Name, node.Name, location))
		}
		owners[location] = node
	}
	return errors.Join(errs...)
}

func (b *Selected) exclude(node *graph.Node, f facts) {
	also := func(reason string, nodes graph.Set) {
		for other := range nodes {
			if _, excluded := b.Excluded[other]; !excluded {
				b.Excluded[other] = reason
			}
		}
	}
	if f.control.Skip {
		b.Excluded[node] = "skip"
	}
	if f.control.Exclude.Applies(b.Stack.command.Name) {
		b.Excluded[node] = "exclude block"
		if f.control.Exclude.Dependencies {
			also("exclude block", graph.NewSet(node.Needs...))
		}
	}
	if f.protected {
		b.Excluded[node] = "prevent_destroy"
		also("needed by "+node.Name+", which has prevent_destroy", graph.Forward.Reach(-1, node))
	}
}

func (s *Stack) facts(ctx context.Context, node *graph.Node) (f facts) {
	target := s.run.Units.Target(ctx, node.Unit, s.command, nil)
	if f.control, f.err = target.Control(); f.err != nil || f.control.Skip {
		return f
	}
	if s.command.Destroys() {
		// If it needs outputs, the unit itself refuses later, which spares its dependencies too.
		if f.protected, f.err = target.PreventDestroy(); config.IsUnknown(f.err) {
			f.err = nil
		}
	}
	if usesConfiguredState(s.command) && !f.control.Exclude.Applies(s.command.Name) {
		f.location = s.plannedLocation(target)
	}
	return f
}

// usesConfiguredState reports whether a command acts on the one state that the configuration names.
func usesConfiguredState(command terraform.Command) bool {
	return !slices.Contains([]string{"validate", "fmt", "init", "version", "get", "providers", "workspace"}, command.Name) ||
		command.Is("migrate-state") || command.Is("force-copy")
}

// plannedLocation is the zero value unless tg is sure. An error is left for the unit's own run.
func (s *Stack) plannedLocation(target *unit.Target) remote.Location {
	state, err := target.RemoteState()
	if err != nil || state == nil || state.File != nil && state.File.IfExists == config.ExistsSkip {
		return remote.Location{}
	}
	settings, err := target.Static().Terraform()
	if err != nil || choosesState(settings, s.command.Name) {
		return remote.Location{}
	}
	folder, err := target.Folder()
	if err != nil {
		return remote.Location{}
	}
	env := s.run.Units.Env.With(unit.EnvFor(s.command.Name, settings))
	if location := unit.BackendOf(state).Location(folder.Dir, unit.Workspace(folder.Dir, folder.Env(env))); location.Certain() {
		return location
	}
	return remote.Location{}
}

// choosesState reports whether a hook or an argument may pick another state than remote_state names.
func choosesState(settings config.Terraform, command string) bool {
	var words []string
	for _, hook := range slices.Concat(settings.BeforeHooks, settings.AfterHooks) {
		words = append(words, hook.Execute...)
	}
	for _, extra := range settings.ExtraArguments {
		// A workspace that is only set for other commands tells the units apart all the same.
		if extra.Unknown != nil || extra.Env["TF_WORKSPACE"] != "" && unit.EnvFor(command, settings)["TF_WORKSPACE"] == "" {
			return true
		}
		words = append(words, extra.Arguments...)
	}
	text := strings.Join(words, " ")
	return strings.Contains(text, "workspace") || strings.Contains(text, "-backend-config") || strings.Contains(text, "-state=")
}
