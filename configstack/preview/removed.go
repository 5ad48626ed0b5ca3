package preview

import (
	"slices"

	"tg/configstack"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/configstack/review"
)

// spared returns the removed units that the plan does not destroy.
func (p *planner) spared() []review.Retained {
	if p.batch == nil {
		return nil
	}
	return Retained(p.batch)
}

// Retained returns the removed units that a batch does not destroy.
func Retained(batch *configstack.Selected) (spared []review.Retained) {
	for _, removal := range batch.Removals {
		if removal.Retained != "" {
			spared = append(spared, review.Retained{Path: removal.Node.Name, Reason: removal.Retained})
		}
	}
	return spared
}

// noteRemoval makes the record of a removed unit one to destroy. The edges of
// such a unit only order the run, so they are no one's dependencies.
func (p *planner) noteRemoval(node *graph.Node, record *review.Record) {
	record.Retained = p.spared()
	record.Unit.Needs = slices.DeleteFunc(record.Unit.Needs, func(name string) bool {
		return node.Removed || slices.ContainsFunc(node.Needs, func(need *graph.Node) bool { return need.Removed && need.Name == name })
	})
	if node.Removed {
		record.Unit.Destroy, record.Unit.RemovedSince = true, p.batch.Stack.RemovedSince(node)
	}
}

// takeInRemoved selects the review's removed units again, by the commit that
// last had them: after a merge, the range that found them is empty.
func (a *applier) takeInRemoved(records []*review.Record) {
	selection := &a.job.Selection
	whole := selection.Scope == configstack.Below && !selection.Filters.Selects()
	for _, record := range records {
		if record.Unit.RemovedSince == "" {
			continue
		}
		selection.AllowDestroy = true
		if whole {
			selection.Filters = append(slices.Clip(selection.Filters), filter.Query{}, filter.Since(record.Unit.RemovedSince, record.Unit.Path))
		}
	}
}

func (a *applier) warnOfRemoved(batch *configstack.Selected, records []*review.Record) {
	for _, record := range records {
		isIt := func(node *graph.Node) bool { return node.Name == record.Unit.Path }
		if record.Unit.RemovedSince != "" && !slices.ContainsFunc(batch.Whole.Nodes, isIt) && !a.job.OutDir.Applied(record) {
			a.run.Log().Warnf("the review destroys the removed unit %s, and this run leaves that out. Without filters it takes the whole review.", record.Unit.Path)
		}
	}
}
