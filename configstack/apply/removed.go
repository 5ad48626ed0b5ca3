package apply

import (
	"slices"

	"tg/configstack"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/configstack/review"
)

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

func (a *applier) warnOfRemoved(selected *configstack.Selected, records []*review.Record) {
	for _, record := range records {
		isIt := func(node *graph.Node) bool { return node.Name == record.Unit.Path }
		if record.Unit.RemovedSince != "" && !slices.ContainsFunc(selected.Whole.Nodes, isIt) && !a.job.OutDir.Applied(record) {
			a.run.Log().Warnf("the review destroys the removed unit %s, and this run leaves that out. Without filters it takes the whole review.", record.Unit.Path)
		}
	}
}
