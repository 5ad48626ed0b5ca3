package plan

import (
	"context"
	"slices"
	"strings"

	"tg/configstack/discover"
	"tg/configstack/eval"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/util"
)

// warn says what the finished plan leaves out, or gets wrong.
func (p *planner) warn(ctx context.Context) {
	p.warnOfLeftovers()
	p.warnOfUntrue()
	if p.job.Propagate {
		p.warnOfReaders(ctx)
	}
}

// warnOfUntrue names the plans that were made with mocks, or with outputs that are about to change.
func (p *planner) warnOfUntrue() {
	untrue := false
	for _, node := range p.selected.Queue.Nodes {
		if record := p.record(node.ID()); record != nil && (record.Unit.Status == review.Mocked || record.Unit.Status == review.Stale) {
			subject := "the plan of " + node.Name
			if node.Name == "." {
				subject = "this plan"
			}
			p.run.Log().Warnf("%s is %s: %s", subject, record.Unit.Status, record.Unit.Reason)
			untrue = true
		}
	}
	if untrue && !p.job.Propagate {
		p.run.Log().Warn("to plan with what the dependencies will output, use --propagate")
	}
}

// warnOfLeftovers names the plans in --out-dir that an apply would take, and that this plan's summary does not show.
func (p *planner) warnOfLeftovers() {
	if p.job.OutDir == "" || !p.job.detailed() {
		return
	}
	records, _ := p.job.OutDir.LoadAll() // An apply reports a folder that it cannot use.
	planned := map[string]bool{}
	for _, node := range p.selected.Whole.Nodes {
		planned[node.Name] = p.selected.Excluded[node] == ""
	}
	var names []string
	for _, record := range records {
		if !planned[record.Unit.Path] && !record.Unit.Quiet() && !p.job.OutDir.Applied(record) {
			names = append(names, record.Unit.Path)
		}
	}
	if len(names) > 0 {
		p.run.Log().Warnf(`%s also holds earlier plans, of %s, which an apply of it would take too. "tg summary" shows all that it holds; to leave them out, plan into an empty folder.`,
			p.job.OutDir, strings.Join(names, ", "))
	}
}

// warnOfReaders names the units that were not planned, and read an output that is about to change.
func (p *planner) warnOfReaders(ctx context.Context) {
	changes := func(node *graph.Node) bool {
		record := p.records[node.ID()]
		return record != nil && len(record.Unit.Outputs) > 0
	}
	if ctx.Err() != nil || !slices.ContainsFunc(p.selected.Queue.Nodes, changes) {
		return
	}
	// Statically, because these units were not asked for: none of their commands may run.
	around := p.run.NewGraph(discover.Options{Mode: eval.Static().For(p.job.Command)})
	if err := around.DiscoverAround(ctx, around.DependentsRoot(p.job.Selection.GraphRoot)); err != nil {
		p.run.Log().Warnf("cannot tell whether other units read the outputs that change: %s", err)
		return
	}
	others := slices.DeleteFunc(around.Nodes(), func(node *graph.Node) bool {
		return p.records[node.ID()] != nil || !slices.ContainsFunc(node.Edges, func(edge graph.Edge) bool { return changes(edge.To) })
	})
	for i, read := range util.Map(others, func(node *graph.Node) []review.Upstream { return p.changesReadBy(ctx, node) }) {
		if len(read) > 0 {
			p.run.Log().Warnf("%s was not planned, and reads what is about to change: %s", others[i].Name, review.ListOf(read))
		}
	}
}

// changesReadBy runs none of the unit's commands and reads no state.
func (p *planner) changesReadBy(ctx context.Context, node *graph.Node) (changes []review.Upstream) {
	cfg, _ := p.run.Eval.Evaluate(ctx, node.Unit, eval.Static().For(p.job.Command)).Config() // The reads are there despite any error.
	if cfg == nil || cfg.Control.Skip {
		return nil
	}
	for _, read := range cfg.Reads {
		dependency, err := p.run.Index.Resolve(read.Path)
		if record := p.records[graph.IDOf(dependency)]; err == nil && record != nil {
			changes = append(changes, changesRead(record, read.Name)...)
		}
	}
	return inOrder(changes)
}
