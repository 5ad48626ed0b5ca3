package preview

import (
	"context"
	"slices"
	"strings"

	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/util"
)

// warn says what the finished plan leaves out, or gets wrong.
func (p *planner) warn(ctx context.Context) {
	p.warnOfLeftovers()
	if p.job.Propagate {
		p.warnOfReaders(ctx)
	} else {
		p.warnOfUntrue()
	}
}

// warnOfUntrue names the plans that rest on mocks, or on outputs that are about to change.
func (p *planner) warnOfUntrue() {
	untrue := false
	for _, node := range p.batch.Queue.Nodes {
		if record := p.record(node.Path); record != nil && (record.Unit.Status == review.Mocked || record.Unit.Status == review.Stale) {
			subject := "the plan of " + node.Name
			if node.Name == "." {
				subject = "this plan"
			}
			p.run.Log().Warnf("%s is %s: %s", subject, record.Unit.Status, record.Unit.Reason)
			untrue = true
		}
	}
	if untrue {
		p.run.Log().Warn("to plan with what the dependencies will output, use --propagate")
	}
}

// warnOfLeftovers names the plans in --out-dir that an apply would take, and that this plan's summary does not show.
func (p *planner) warnOfLeftovers() {
	if p.job.OutDir == "" || !p.detailed() {
		return
	}
	records, _ := p.job.OutDir.LoadAll() // An apply reports a folder that it cannot use.
	selected := map[string]bool{}
	for _, node := range p.batch.Whole.Nodes {
		selected[node.Name] = p.batch.Excluded[node] == ""
	}
	var names []string
	for _, record := range records {
		if !selected[record.Unit.Path] && !record.Unit.Quiet() && !p.job.OutDir.Applied(record) {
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
		record := p.records[node.Path]
		return record != nil && len(record.Unit.Outputs) > 0
	}
	if ctx.Err() != nil || !slices.ContainsFunc(p.batch.Queue.Nodes, changes) {
		return
	}
	around := p.run.NewStack(p.job.Command)
	if err := around.DiscoverAround(ctx, p.run.DependentsRoot(p.job.Selection.GraphRoot)); err != nil {
		p.run.Log().Warnf("cannot tell whether other units read the outputs that change: %s", err)
		return
	}
	others := slices.DeleteFunc(around.Nodes(), func(node *graph.Node) bool {
		return p.records[node.Path] != nil || !slices.ContainsFunc(node.Needs, changes)
	})
	for i, read := range util.Map(others, func(node *graph.Node) []review.Upstream { return p.changesReadBy(ctx, node) }) {
		if len(read) > 0 {
			p.run.Log().Warnf("%s was not planned, and reads what is about to change: %s", others[i].Name, listOf(read))
		}
	}
}

// changesReadBy runs none of the unit's commands and reads no state.
func (p *planner) changesReadBy(ctx context.Context, node *graph.Node) (changes []review.Upstream) {
	cfg, _ := p.run.Units.Target(ctx, node.Unit, p.job.Command, nil).Static().Config() // The reads are there despite any error.
	if cfg == nil || cfg.Control.Skip {
		return nil
	}
	for _, read := range cfg.Reads {
		dependency, err := p.run.Index.At(read.Path)
		if record := p.records[dependency.Path]; err == nil && record != nil {
			changes = append(changes, changesRead(record, read.Name)...)
		}
	}
	return inOrder(changes)
}
