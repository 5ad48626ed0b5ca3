package plan

import (
	"slices"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/review"
)

// Retained returns the removed units that a selection does not destroy.
func Retained(selected *configstack.Selected) (retained []review.Retained) {
	for _, removal := range selected.Removals {
		if removal.Retained != "" {
			retained = append(retained, review.Retained{Path: removal.Node.Name, Reason: removal.Retained})
		}
	}
	return retained
}

// noteRemoval makes the record of a removed unit one to destroy. The edges of
// such a unit only order the run, so they are no one's dependencies.
func (p *planner) noteRemoval(node *graph.Node, record *review.Record) {
	record.Retained = Retained(p.selected)
	record.Unit.Needs = slices.DeleteFunc(record.Unit.Needs, func(name string) bool {
		return node.Removed || slices.ContainsFunc(node.Needs, func(need *graph.Node) bool { return need.Removed && need.Name == name })
	})
	if node.Removed {
		record.Unit.Destroy, record.Unit.RemovedSince = true, p.selected.Stack.Changes.RemovedSince(node)
	}
}
