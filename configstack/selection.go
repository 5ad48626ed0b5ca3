package configstack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tg/config"
	"tg/config/tfcode"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/shell/terraform"
	"tg/util"
)

// A Scope says where a selection starts.
type Scope int

const (
	// Below is every unit at or below the working folder.
	Below Scope = iota
	// Here is the units of the working folder itself.
	Here
	// Dependents is Here with all that depends on it: --graph.
	Dependents
	// Dependencies is all that Here depends on, without Here: --only-dependencies.
	Dependencies
	// HereAndDependencies is both.
	HereAndDependencies
	// Modules is Here, where that is an environment whose units run as many.
	Modules
)

// A Selection says which units a command is for.
type Selection struct {
	Scope Scope
	// GraphRoot is where dependents are looked for. "" means the git repository.
	GraphRoot string
	Groups    GroupRange
	Shard     Shard
	// Filters narrow the scope. Below, their graph expressions may also lead out of it.
	Filters filter.Queries
	// CheckDependents asks before a destroy that leaves dependents behind.
	CheckDependents bool
	// Also are units to take besides, wherever they lie.
	Also []config.Unit
	// AllowDestroy puts the units that a git range removes in the queue, to be destroyed.
	AllowDestroy bool
	Generation   Generation
	// Agreed, unless nil, are the groups that another machine found. Any others are an error.
	Agreed [][]string
}

// A Selected is the units that one command runs, in their order.
type Selected struct {
	Stack *Stack
	// Whole is the selection before --group and --shard.
	Whole *graph.Queue
	// Queue is what this process is to do.
	Queue *graph.Queue
	// Excluded says why some of Queue will not run. They keep their groups, so
	// that a group is the same for every command.
	Excluded map[*graph.Node]string
	// Removals are the selected units that a git range removes.
	Removals []Removal
}

// Direction returns the order that a command runs in.
func Direction(command terraform.Command) graph.Direction { return graph.Direction(command.Destroys()) }

// Pick returns the nodes that a selection names, sorted, whether they can run or not.
func (s *Stack) Pick(ctx context.Context, selection Selection) ([]*graph.Node, error) {
	nodes, err := s.inScope(ctx, selection)
	switch {
	case err != nil:
		return nil, err
	case len(selection.Filters) > 0:
		return s.filter(ctx, selection, nodes)
	}
	return nodes, s.link(ctx, nodes)
}

// below generates the stack files first, if there are any.
func (s *Stack) below(ctx context.Context, selection Selection) ([]*graph.Node, error) {
	found, err := s.Find(ctx, s.run.Index.Root())
	if err == nil && !selection.Generation.Off && hasStackFile(found) {
		if _, err = s.run.Generate(ctx, selection, s.command); err == nil {
			clear(s.byPath)
			_, err = s.Find(ctx, s.run.Index.Root())
		}
	}
	return s.Own(), err
}

func (s *Stack) inScope(ctx context.Context, selection Selection) ([]*graph.Node, error) {
	if selection.Scope == Below {
		return s.below(ctx, selection)
	}
	units, err := s.run.Index.Here()
	if err != nil {
		return nil, err
	}
	here, err := s.Add(ctx, units...)
	if err != nil {
		return nil, err
	}
	picked := graph.Set{}
	switch selection.Scope {
	case Dependents:
		if err := s.DiscoverAround(ctx, selection.GraphRoot); err != nil {
			return nil, err
		}
		picked = graph.Reverse.Reach(-1, here...)
	case Dependencies, HereAndDependencies:
		if err := errorsOf(here); err != nil {
			return nil, err
		}
		picked = graph.Forward.Reach(-1, here...)
		for node := range picked {
			// A plain Terraform folder is read, and runs only if it is declared a unit.
			picked[node] = node.File != "" || s.run.Index.IsPlainUnit(node.Path)
		}
	}
	for _, node := range here {
		picked[node] = selection.Scope != Dependencies
	}
	return picked.Sorted(), nil
}

// DiscoverAround adds the units under root, or else of the git repository, so that dependents are known.
func (s *Stack) DiscoverAround(ctx context.Context, root string) error {
	if root == "" {
		here := s.run.Index.Root()
		top, resolved, err := util.RepoRoot(here)
		if err != nil {
			return fmt.Errorf("%w; say with --graph-root where to look for dependents", err)
		}
		// By the working folder's own way up, if that leads there: symlinks are part of a unit's identity.
		if root = util.Resolve(here, util.Rel(resolved, top)); !util.SameDir(root, top) {
			if err := s.Discover(ctx, here); err != nil {
				return err
			}
			root = top
		}
	}
	return s.Discover(ctx, root)
}

// Select finds and orders the units for a command. It runs no Terraform and reads no state.
func (r *Run) Select(ctx context.Context, selection Selection, command terraform.Command) (*Selected, error) {
	stack := r.NewStack(command)
	nodes, err := stack.Pick(ctx, selection)
	if err != nil {
		return nil, err
	}
	also, err := stack.Add(ctx, selection.Also...)
	if err != nil {
		return nil, err
	}
	nodes = graph.NewSet(append(nodes, also...)...).Sorted()
	for _, compared := range stack.comparisons {
		if err := compared.checkCheckout(ctx, nodes); err != nil {
			return nil, err
		}
	}
	batch := &Selected{Stack: stack}
	if batch.Removals, err = stack.removals(ctx, selection, nodes); err != nil {
		return nil, err
	}
	if selection.Scope != Here {
		runnable := util.Map(nodes, func(node *graph.Node) bool { return stack.isRunnable(ctx, node) })
		var kept []*graph.Node
		for i, node := range nodes {
			if runnable[i] || slices.Contains(batch.Removals, Removal{Node: node}) {
				kept = append(kept, node)
			}
		}
		nodes = kept
	}
	if err := errorsOf(nodes); err != nil {
		return nil, err
	}
	if err := graph.FindCycle(nodes, graph.Forward); err != nil {
		return nil, err
	}
	if batch.Whole, err = graph.NewQueue(nodes, Direction(command)); err != nil {
		return nil, err
	}
	if err := checkAgreed(batch.Whole, selection.Agreed); err != nil {
		return nil, err
	}
	if batch.Queue, err = selection.Groups.narrow(batch.Whole); err != nil {
		return nil, err
	}
	batch.Queue, err = selection.Shard.narrow(batch.Queue, command)
	if err == nil && selection.CheckDependents && command.Destroys() {
		err = batch.checkDependents(ctx, selection.GraphRoot)
	}
	return batch, err
}

// isRunnable is false for a folder that only holds configuration for others, such as a root terragrunt.hcl.
func (s *Stack) isRunnable(ctx context.Context, node *graph.Node) bool {
	if node.Stack || node.Missing || node.Removed {
		return false
	}
	if node.Path != node.Dir { // It was declared to be run, so a lack of code is an error.
		return true
	}
	target := s.run.Units.Target(ctx, node.Unit, s.command, nil)
	if hasSource, err := target.HasSource(); hasSource || err != nil || tfcode.HasCode(node.Path) {
		return true
	}
	generated, _ := target.GeneratedPaths()
	return !s.included[node.File] && slices.ContainsFunc(generated, func(path string) bool { return path == "" || tfcode.IsCode(path) })
}

func errorsOf(nodes []*graph.Node) error {
	var errs []error
	for _, node := range nodes {
		errs = append(errs, node.Err)
	}
	return joinDistinct(errs)
}

// joinDistinct reports each different error once: one mistake in root.hcl is not a thousand.
func joinDistinct(all []error) error {
	const most = 10
	var errs []error
	seen := map[string]bool{}
	for _, err := range all {
		if err != nil && !seen[graph.Cause(err)] {
			seen[graph.Cause(err)] = true
			errs = append(errs, err)
		}
	}
	if len(errs) > most {
		errs = append(errs[:most], fmt.Errorf("And %d more.", len(errs)-most))
	}
	return errors.Join(errs...)
}
