package configstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tg/configstack/graph"
)

// checkDependents asks before a destroy that takes from other units what they
// depend on. After a no, every unit of the batch is excluded.
func (b *Selected) checkDependents(ctx context.Context, graphRoot string) error {
	s := b.Stack
	if err := s.discoverDependents(ctx, graphRoot); err != nil {
		return err
	}
	doomed := graph.NewSet(b.Whole.Nodes...)
	left := slices.DeleteFunc(graph.Reverse.Reach(-1, b.Whole.Nodes...).Sorted(), func(node *graph.Node) bool { return doomed[node] })
	if len(left) == 0 {
		return nil
	}
	s.run.Log().Warnf("these units depend on what is to be destroyed: %s", strings.Join(graph.Names(left), ", "))
	if s.command.Name == "plan" {
		return nil
	}
	yes, err := s.run.Console.Confirm(ctx, fmt.Sprintf("Destroy it, though %s will lack it?", strings.Join(graph.Names(left), ", ")))
	if !yes {
		b.Excluded = map[*graph.Node]string{}
		for node := range doomed {
			b.Excluded[node] = "others depend on it"
		}
	}
	return err
}
