package plan

import (
	"errors"
	"fmt"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/review"
)

// An outputRead is one output of a unit, or all of them for "".
type outputRead struct {
	unit graph.ID
	name string
}

// noteUnordered keeps the reads of units that this one does not wait for. That happens
// where the edge would close a cycle. Whether they change is known only at the end.
func (u *unitPlan) noteUnordered(reads []config.OutputRead) {
	if u.record.Unit.Destroy {
		return
	}
	for _, read := range reads {
		dependency, err := u.run.Index.Resolve(read.Path)
		id := graph.IDOf(dependency)
		if err != nil || id == u.node.ID() || graph.Forward.Follows(u.node, id) {
			continue
		}
		u.planner.mu.Lock()
		u.planner.unordered[u.node] = append(u.planner.unordered[u.node], outputRead{id, read.Name})
		u.planner.mu.Unlock()
	}
}

// markUnordered tells of each unit that was planned with outputs which this plan changes. Such a plan is not exact.
func (p *planner) markUnordered() (err error) {
	for _, node := range p.selected.Queue.Nodes {
		var changed []review.Upstream
		for _, read := range p.unordered[node] {
			if other := p.record(read.unit); other != nil && !other.Unit.Destroy && other.Unit.NotApplied == "" {
				changed = append(changed, changesRead(other, read.name)...)
			}
		}
		if len(changed) == 0 {
			continue
		}
		record := p.records[node.ID()]
		reason := "this run's plan changes " + review.ListOf(inOrder(changed)) + ", which it reads and cannot wait for"
		if record.Unit.Status == review.Exact {
			record.Unit.Status, record.Unit.Reason = review.Stale, reason
		} else {
			p.run.Log().Warnf("the plan of %s may be wrong: %s", node.Name, reason)
			record.Limits = append(record.Limits, review.OneLine(fmt.Sprintf("The plan of %s may be wrong: %s.", node.Name, reason)))
		}
		err = errors.Join(err, p.keep(node, record))
	}
	return err
}
