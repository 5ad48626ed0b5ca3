package configstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote"
	"tg/shell/terraform"
	"tg/util"
)

// A Removal is a selected unit that a git range removes.
type Removal struct {
	Node *graph.Node
	// Retained says why the unit is not destroyed. It is "" if the unit is in the queue.
	Retained string
}

// CommandFor returns what a command means for one unit of many: a removed unit is destroyed.
func CommandFor(node *graph.Node, command terraform.Command) terraform.Command {
	switch {
	case !node.Removed || command.Destroys():
	case command.Name == "plan":
		return command.With("-destroy")
	case command.Name == "apply" && len(command.Operands) == 0:
		command.Name = "destroy"
	}
	return command
}

// RemovedSince returns the commit that a removed unit is read from.
func (s *Stack) RemovedSince(node *graph.Node) string { return s.removed[node].shot.commit }

// removals decides which of the removed units among nodes are destroyed, and gives those their place in the graph.
func (s *Stack) removals(ctx context.Context, selection Selection, nodes []*graph.Node) (removals []Removal, err error) {
	if !slices.Contains([]string{"plan", "apply", "destroy"}, s.command.Name) || s.command.Is("refresh-only") {
		return nil, nil
	}
	for _, node := range nodes {
		if node.Removed && !node.Stack && s.wasRunnable(ctx, node) {
			removals = append(removals, Removal{node, "its resources go on running; --filter-allow-destroy destroys them"})
		}
	}
	if len(removals) > 0 && selection.AllowDestroy {
		if err := s.allowDestroy(ctx, selection, removals, nodes); err != nil {
			return nil, err
		}
	}
	for _, removal := range removals {
		if removal.Retained == "" {
			s.run.Log().Warnf("%s was removed, and is to be destroyed", removal.Node.Name)
		} else {
			s.run.Log().Warnf("%s was removed, and is not destroyed: %s", removal.Node.Name, removal.Retained)
		}
	}
	return removals, nil
}

func (s *Stack) wasRunnable(ctx context.Context, node *graph.Node) bool {
	from := s.removed[node]
	return from.shot.link(ctx, from.shot.Nodes()) != nil || from.shot.isRunnable(ctx, from.node)
}

func (s *Stack) allowDestroy(ctx context.Context, selection Selection, removals []Removal, selected []*graph.Node) error {
	if err := s.discoverDependents(ctx, selection.GraphRoot); err != nil {
		return err
	}
	for node, from := range s.removed {
		if node.Absent && !node.Stack {
			s.run.Units.AddExport(unit.Export{Real: node.Unit, Exported: from.node.Unit, Top: from.shot.top, RealTop: from.shot.realTop})
		}
	}
	owners, unsure := s.stateOwners(ctx)
	for i := range removals {
		var err error
		if removals[i].Retained, err = s.spares(ctx, removals[i].Node, owners, unsure); err != nil {
			return fmt.Errorf("--filter-allow-destroy cannot destroy %s: %w", removals[i].Node.Name, err)
		}
	}
	doomed := graph.Set{}
	for i, removal := range removals {
		// What a unit needs stays for as long as that unit does.
		for _, other := range graph.Reverse.Reach(-1, s.removed[removal.Node].node).Sorted() {
			stays := s.removed[removal.Node].shot.nodeIn(s, other)
			if stays != nil && stays.Removed && removal.Retained == "" && !slices.Contains(removals, Removal{Node: stays}) && !s.moved[stays] {
				removals[i].Retained = "the removed unit " + stays.Name + " stays, and depends on it"
			}
		}
		if removals[i].Retained == "" {
			doomed[removal.Node] = true
		}
	}
	s.orderRemoved(doomed, graph.NewSet(selected...))
	return nil
}

// stateOwners returns the units of the repository by their states, and the new ones whose state is not known.
func (s *Stack) stateOwners(ctx context.Context) (owners map[remote.Location]*graph.Node, unsure []*graph.Node) {
	live := slices.DeleteFunc(s.Nodes(), func(node *graph.Node) bool { return node.Stack || node.Missing || node.Removed })
	owners = map[remote.Location]*graph.Node{}
	type found struct {
		location remote.Location
		unsure   bool
	}
	states := util.Map(live, func(node *graph.Node) found {
		location := s.plannedLocation(s.run.Units.Target(ctx, node.Unit, s.command, nil))
		changed, added := s.history(ctx, node)
		if location != (remote.Location{}) || !changed {
			return found{location: location}
		}
		location, certain, _ := s.run.Units.Target(ctx, node.Unit, s.command, s.run.Outputs.For(node.Unit)).PeekLocation(ctx)
		return found{location, !certain && added && s.isRunnable(ctx, node)}
	})
	for i, state := range states {
		owners[state.location] = live[i]
		if state.unsure {
			unsure = append(unsure, live[i])
		}
	}
	return owners, unsure
}

// history reports whether any range changes a unit, and whether it may have added it.
func (s *Stack) history(ctx context.Context, node *graph.Node) (changed, added bool) {
	for _, compared := range s.comparisons {
		if len(compared.reasons(ctx, node)) > 0 {
			changed = true
			added = added || compared.old != nil && compared.old.units[node.Path] == nil
		}
	}
	return changed, added
}

// spares returns why a removed unit must stay, or "".
func (s *Stack) spares(ctx context.Context, node *graph.Node, owners map[remote.Location]*graph.Node, unsure []*graph.Node) (string, error) {
	const byHand = "Put it back, and destroy it before it is removed"
	if holder := s.byPath[node.Path]; holder != nil {
		if users := slices.DeleteFunc(slices.Clone(holder.NeededBy), func(user *graph.Node) bool { return user.Removed }); len(users) > 0 {
			return "", fmt.Errorf("%s still depends on it", strings.Join(graph.Names(graph.SortByName(users)), ", "))
		}
	}
	target := s.run.Units.Target(ctx, node.Unit, CommandFor(node, s.command), s.run.Outputs.For(node.Unit))
	location, certain, err := target.PeekLocation(ctx)
	if err != nil {
		return "", err
	}
	if !certain {
		return "", fmt.Errorf("tg cannot be sure where its state is. %s.", byHand)
	}
	if owner := owners[location]; owner != nil {
		s.moved[node] = true
		return "it has only moved, and " + owner.Name + " has its state", nil
	}
	if file, local := location.File(); len(unsure) > 0 && (!local || !util.Within(node.Path, file)) {
		return "", fmt.Errorf("it may have moved to %s, and tg cannot be sure that the state of that is another. %s.", unsure[0].Name, byHand)
	}
	control, err := target.Control()
	if err != nil {
		return "", err
	}
	if control.Skip || control.Exclude.Applies("destroy") || control.Exclude.Applies("apply") || control.Exclude.Applies(s.command.Name) {
		return "its configuration excludes it", nil
	}
	if protected, err := target.PreventDestroy(); protected || err != nil {
		return "it has prevent_destroy", err
	}
	return "", nil
}

// orderRemoved gives the units to be destroyed their edges. As in one Terraform
// run, each goes after what depended on it, and if it can before what it depended on.
func (s *Stack) orderRemoved(doomed, selected graph.Set) {
	connect := func(first, then *graph.Node) {
		if s.command.Destroys() {
			first, then = then, first
		}
		if !slices.Contains(then.Needs, first) && !graph.Forward.Reach(-1, first)[then] {
			then.Needs = graph.SortByName(append(then.Needs, first))
			first.NeededBy = append(first.NeededBy, then)
		}
	}
	nodes := doomed.Sorted()
	for _, node := range nodes {
		for _, need := range node.Needs {
			need.NeededBy = slices.DeleteFunc(need.NeededBy, func(other *graph.Node) bool { return other == node })
		}
		node.Needs = nil
	}
	for _, direction := range []graph.Direction{graph.Reverse, graph.Forward} {
		for _, node := range nodes {
			from := s.removed[node]
			for _, old := range direction.Reach(-1, from.node).Sorted() {
				switch other := from.shot.nodeIn(s, old); {
				case !selected[other] || other == node || other.Removed && !doomed[other]:
				case direction == graph.Reverse:
					connect(other, node)
				default:
					connect(node, other)
				}
			}
		}
	}
}
