package configstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tg/configstack/discover"
	"tg/configstack/graph"
)

// checkDependents asks before a destroy that takes from other units what they
// depend on. It returns the units to exclude, which after a no is all of them.
func (r *Run) checkDependents(ctx context.Context, found *discover.Graph, nodes []*graph.Node, graphRoot string) (map[*graph.Node]string, error) {
	if err := found.DiscoverDependents(ctx, graphRoot); err != nil {
		return nil, err
	}
	doomed, excluded := graph.NewSet(nodes...), map[*graph.Node]string{}
	left := slices.DeleteFunc(graph.Reverse.AllEarlier(nodes...).Sorted(), func(node *graph.Node) bool { return doomed[node] })
	if len(left) == 0 {
		return excluded, nil
	}
	names := strings.Join(graph.Names(left), ", ")
	r.Log().Warnf("these units depend on what is to be destroyed: %s", names)
	if !found.Command().Applies() {
		return excluded, nil
	}
	yes, err := r.Console.Confirm(ctx, fmt.Sprintf("Destroy it, though %s will lack it?", names))
	if !yes {
		for node := range doomed {
			excluded[node] = "others depend on it"
		}
	}
	return excluded, err
}
