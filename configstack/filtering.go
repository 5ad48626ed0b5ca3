package configstack

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tg/config"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/util"
)

// Why returns the reasons for which the filters picked a unit.
func (s *Stack) Why(node *graph.Node) (texts []string) {
	for _, reason := range s.picked[node] {
		texts = append(texts, reason.Text)
	}
	return texts
}

// filter picks among units, and makes the dependencies of what it picks known.
// It evaluates no other unit, unless a query asks what only an evaluation can say.
func (s *Stack) filter(ctx context.Context, selection Selection, units []*graph.Node) ([]*graph.Node, error) {
	answers := &filterAnswers{Stack: s, ctx: ctx, graphRoot: selection.GraphRoot}
	for _, refs := range selection.Filters.Ranges() {
		compared, err := s.compare(ctx, refs, selection.Scope == Below)
		if err != nil {
			return nil, err
		}
		s.comparisons[refs] = compared
	}
	picked, err := selection.Filters.Select(answers, s.run.Index.Root(), slices.Concat(units, slices.Collect(maps.Values(s.absent))))
	if err != nil {
		return nil, err
	}
	for _, node := range units { // Which of its modules a query would match is not known, and the error says why.
		if node.Module == config.BrokenEnvironment && picked[node] == nil {
			s.run.Log().Warnf("the modules of %s cannot be told, so no filter selects them; run \"tg hcl validate\" there", node.Name)
		}
	}
	given := graph.NewSet(units...)
	nodes := slices.DeleteFunc(picked.Nodes(), func(node *graph.Node) bool {
		if node.Removed && !slices.ContainsFunc(picked[node], func(reason filter.Reason) bool { return reason.Kind == filter.Removed }) {
			return true // Only a query with the range may lead to a destroy.
		}
		return !s.isUnit(node) || selection.Scope != Below && !given[node]
	})
	s.picked = picked
	if err := s.link(ctx, nodes); err != nil {
		return nil, err
	}
	return nodes, context.Cause(ctx)
}

// isUnit is false for a plain Terraform folder that is only read, and for an edge's end where there is nothing.
func (s *Stack) isUnit(node *graph.Node) bool {
	return !node.Missing && (node.File != "" || !node.External || s.run.Index.IsPlainUnit(node.Path))
}

// filterAnswers is a Stack as the queries of one selection see it.
type filterAnswers struct {
	*Stack
	ctx       context.Context
	graphRoot string
	// around says that the dependents are known.
	around bool
}

func (a *filterAnswers) Link(nodes []*graph.Node) error { return a.link(a.ctx, nodes) }

func (a *filterAnswers) LinkDependents() error {
	if a.around {
		return nil
	}
	a.around = true
	return a.discoverDependents(a.ctx, a.graphRoot)
}

func (a *filterAnswers) Sources(nodes []*graph.Node) []string {
	return util.Map(nodes, func(node *graph.Node) string {
		if node.Stack || node.Missing {
			return ""
		}
		stack, node := a.home(node)
		placement, err := stack.run.Units.Target(a.ctx, node.Unit, a.command, nil).Placement()
		if err != nil {
			a.run.Log().Warnf("source= cannot match %s:\n%s", node.Name, err)
		}
		return placement.Source.Value
	})
}

func (a *filterAnswers) Reading(nodes []*graph.Node) [][]string {
	return util.Map(nodes, func(node *graph.Node) []string { return a.listedReads(a.ctx, node) })
}

func (a *filterAnswers) Affected(refs filter.Range, nodes []*graph.Node) (filter.Picked, error) {
	reasons := util.Map(nodes, func(node *graph.Node) []string { return a.comparisons[refs].reasons(a.ctx, node) })
	picked := filter.Picked{}
	for i, node := range nodes {
		kind := filter.Changed
		if a.comparisons[refs].removed[node] {
			kind = filter.Removed
		}
		for _, text := range reasons[i] {
			picked[node] = append(picked[node], filter.Reason{Kind: kind, Text: text})
		}
	}
	return picked, context.Cause(a.ctx)
}

// DependentsRoot returns the root for DiscoverAround: graphRoot, or the working folder if there is neither that nor a git repository.
func (r *Run) DependentsRoot(graphRoot string) string {
	if _, _, err := util.RepoRoot(r.Index.Root()); err != nil && graphRoot == "" {
		return r.Index.Root()
	}
	return graphRoot
}

// discoverDependents adds the units that may depend on the stack's, and warns of those that cannot say.
func (s *Stack) discoverDependents(ctx context.Context, graphRoot string) error {
	if err := s.DiscoverAround(ctx, s.run.DependentsRoot(graphRoot)); err != nil {
		return fmt.Errorf("looking for dependents: %w", err)
	}
	if err := errorsOf(s.Own()); err != nil {
		s.run.Log().Warnf("some dependents may be missed, because not all dependencies are known:\n%s", err)
	}
	return nil
}
