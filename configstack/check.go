package configstack

import (
	"context"
	"fmt"
	"slices"

	"tg/config"
	"tg/configstack/discover"
	"tg/configstack/eval"
	"tg/configstack/graph"
	"tg/configstack/state"
	"tg/remote"
	"tg/util"
)

// facts are what a unit's configuration says without any outputs.
type facts struct {
	control   config.Control
	protected bool
	// state is the zero value if the command acts on none, or if not even a guess is possible yet.
	state state.Answer
	err   error
}

// Check finds what can be known before Terraform starts. It adds the units that
// their configuration excludes to Excluded, and refuses two units that would write one state.
func (b *Selected) Check(ctx context.Context) error {
	found, nodes := b.Stack.Graph, b.Whole.Nodes
	all := util.Map(nodes, func(node *graph.Node) facts { return factsOf(ctx, found, node.Unit) })
	var errs []error
	for i, node := range nodes {
		errs = append(errs, all[i].err)
		if all[i].err == nil {
			b.exclude(node, all[i])
		}
	}
	if err := graph.JoinDistinct(errs); err != nil {
		return err
	}
	if err := b.checkEnvironments(ctx); err != nil {
		return err
	}
	var states []unitState
	for i, node := range nodes {
		if _, excluded := b.Excluded[node]; !excluded {
			states = append(states, unitState{node.Name, all[i].state})
		}
	}
	errs, doubt := findSharedStates(states, "path_relative_to_include()")
	if doubt != "" {
		found.Eval.Own.Log.Warnf("%s. tg stops the second if they turn out the same.", doubt)
	}
	return graph.JoinDistinct(errs)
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
	if f.control.Exclude.Applies(b.Stack.Graph.Command().Name) {
		b.Excluded[node] = "exclude block"
		if f.control.Exclude.Dependencies {
			also("exclude block", graph.NewSet(node.Needs...))
		}
	}
	if f.protected {
		b.Excluded[node] = "prevent_destroy"
		also("needed by "+node.Name+", which has prevent_destroy", graph.Forward.AllEarlier(node))
	}
}

func factsOf(ctx context.Context, found *discover.Graph, u config.Unit) (f facts) {
	evaluated, command := found.Evaluate(ctx, u), found.Command()
	f.control, f.err = evaluated.Ask.Control()
	if f.err != nil || f.control.Skip {
		return f
	}
	if command.Destroys() {
		f.protected, f.err = evaluated.Ask.PreventDestroy()
		if config.IsUnknown(f.err) { // The unit itself refuses later, which spares its dependencies too.
			f.err = nil
		}
	}
	if command.UsesState() && !f.control.Exclude.Applies(command.Name) {
		f.state, _ = evaluated.Locate(ctx, eval.Glance, command, found.Eval.Env) // The unit's own run reports an error.
	}
	return f
}

type unitState struct {
	name string
	at   state.Answer
}

// findSharedStates returns an error for each unit that has the state of an earlier one. doubt
// describes the first two units that name one state, where something may yet tell them apart.
func findSharedStates(states []unitState, remedy string) (errs []error, doubt string) {
	owners := map[remote.Location]unitState{}
	locations := util.Map(states, func(s unitState) remote.Location { return s.at.Identity() })
	for i, second := range states {
		if !locations[i].Certain() {
			continue
		}
		first, taken := owners[locations[i]]
		switch {
		case !taken:
		case state.Compare(first.at, second.at) == state.Same:
			errs = append(errs, &state.SharedError{First: first.name, Second: second.name, Location: second.at.Location, Remedy: remedy})
		case doubt == "" && state.ChooseAlike(first.at, second.at):
			reasons := slices.Concat(second.at.Doubts.OfConfiguration(), first.at.Doubts.OfConfiguration())
			doubt = fmt.Sprintf("%s and %s both name the state %s, though %s", first.name, second.name, second.at.Location, reasons[0].Why)
		}
		// A unit without doubts stays the one that the others are compared with.
		if !taken || len(second.at.Doubts.OfConfiguration()) == 0 {
			owners[locations[i]] = second
		}
	}
	return errs, doubt
}
