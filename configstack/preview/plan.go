package preview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/review"
	"tg/shell"
	"tg/util"
)

// A planner is one plan of one or many units.
type planner struct {
	run   *configstack.Run
	job   Job
	batch *configstack.Selected
	// selected counts the units of the whole plan, on all machines.
	selected int

	mu sync.Mutex
	// records holds the units that this run has planned, and earlier those that another has. Both go by path.
	records, earlier map[string]*review.Record
}

func plan(ctx context.Context, run *configstack.Run, job Job) ([]graph.Result, *review.Summary, error) {
	if job.Propagate {
		job = job.widened()
	}
	p := &planner{run: run, job: job, records: map[string]*review.Record{}, earlier: map[string]*review.Record{}}
	var results []graph.Result
	err := p.prepare(ctx)
	if err == nil && len(p.batch.Queue.Nodes) > 0 {
		results = run.Each(ctx, p.batch, p.job.Schedule, p.planUnit)
		err = p.recordSkipped(results)
		p.warn(ctx)
	}
	if !p.detailed() {
		return results, nil, err
	}
	summary := review.NewSummary(slices.Collect(maps.Values(p.records)))
	summary.Retained = p.spared()
	if err != nil && len(results) == 0 { // An empty summary would read as "nothing to do".
		summary.Units = append(summary.Units, review.Unit{Path: ".", Status: review.Failed, Reason: "the plan could not start; the log says why"})
	}
	return results, summary, err
}

// detailed reports whether each unit's changes are wanted.
func (p *planner) detailed() bool { return p.job.Propagate || p.job.Summarise }

func (p *planner) prepare(ctx context.Context) (err error) {
	switch job := p.job; {
	case job.Propagate && job.Schedule.IgnoreOrder:
		return errors.New("--propagate plans in dependency order, so it cannot go with --queue-ignore-dag-order")
	case job.Propagate && job.OutDir != "" && job.Command.Has("out"):
		return errors.New("--out-dir holds the whole review, so it cannot go with -out")
	}
	if p.batch, err = p.run.Prepare(ctx, &p.job.Job); err != nil {
		return err
	}
	if job := &p.job; job.PropagateModules && !job.Schedule.IgnoreOrder && !job.Command.Has("out") && p.batch.HasSeveralModules() {
		job.Propagate = true
	}
	own := graph.NewSet(p.batch.Queue.Nodes...)
	for _, node := range p.batch.Whole.Nodes {
		if p.batch.Excluded[node] == "" {
			p.selected++
		}
		if own[node] { // Now, so that a plan that is cut short is not completed by an older one.
			err = errors.Join(err, p.clear(node))
		}
	}
	if err != nil || !p.job.Propagate || p.job.OutDir == "" {
		return err
	}
	return p.loadEarlier(own)
}

func (p *planner) clear(node *graph.Node) (err error) {
	if p.job.OutDir != "" {
		err = p.job.OutDir.Clear(node.Name)
	}
	if p.job.JSONOutDir != "" {
		err = errors.Join(err, util.RemoveIfExists(p.job.JSONOutDir.File(node.Name, review.PlanJSONName)))
	}
	return err
}

// loadEarlier reads the records of the units that --group or --shard left out, and that are yet to be applied.
func (p *planner) loadEarlier(own graph.Set) error {
	before := p.batch.Whole.Direction.Reach(-1, p.batch.Queue.Nodes...)
	for _, node := range p.batch.Whole.Nodes {
		if own[node] || !before[node] || p.batch.Excluded[node] != "" {
			continue
		}
		record, err := p.job.OutDir.Load(node.Name)
		switch {
		case err != nil:
			return err
		case !isReviewed(record):
			p.run.Log().Warnf("%s holds no review of %s, so its outputs are taken as they are now", p.job.OutDir, node.Name)
		case !p.job.OutDir.Applied(record):
			p.earlier[node.Path] = record
		}
	}
	return nil
}

func (p *planner) record(path string) *review.Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	if record := p.records[path]; record != nil {
		return record
	}
	return p.earlier[path]
}

func (p *planner) newRecord(node *graph.Node) *review.Record {
	record := &review.Record{
		ID: rand.Text(), Selected: p.selected, Propagated: p.job.Propagate, Options: onlyFlags(p.job.Command, planningOptions()...),
		Unit: review.Unit{
			Path: node.Name, Group: p.batch.Whole.Group(node), Destroy: p.job.Command.Destroys(),
			Needs: slices.Sorted(slices.Values(graph.Names(node.Needs))),
		},
	}
	p.noteRemoval(node, record)
	return record
}

// keep makes a finished record visible to the units after it. It must not change any more.
func (p *planner) keep(node *graph.Node, record *review.Record) error {
	p.mu.Lock()
	p.records[node.Path] = record
	p.mu.Unlock()
	if p.job.OutDir == "" || p.job.Command.Has("out") || !p.detailed() { // Then the plan file holds the record.
		return nil
	}
	return p.job.OutDir.Save(record)
}

func (p *planner) planUnit(ctx context.Context, node *graph.Node, streams shell.Streams) (graph.Outcome, error) {
	if broken := p.brokenBefore(node); len(broken) > 0 && !p.job.Schedule.IgnoreErrors {
		return graph.Outcome{}, fmt.Errorf("not planned, because %s has no plan in %s", strings.Join(broken, ", "), p.job.OutDir)
	}
	u := &unitPlan{planner: p, node: node, record: p.newRecord(node), secrets: review.Secrets{}, job: p.job}
	u.job.Command = configstack.CommandFor(node, p.job.Command)
	outcome, err := u.make(ctx, streams)
	if reason, deferred := u.deferral(err, outcome); deferred {
		streams.Log.Warnf("deferred: %s", reason)
		u.fallShort(review.Deferred, reason)
		if err != nil && u.unwritten == "" {
			u.unwritten = u.typedOut()
		}
		outcome.Changes = u.job.Command.WithEnvArgs(p.run.Units.Env).Is("detailed-exitcode")
		err = u.removeOldPlan(streams)
	} else if err != nil || outcome.Ignored != "" {
		u.fallShort(review.Failed, u.failure(err, outcome))
	}
	return outcome, errors.Join(err, p.keep(node, u.record))
}

// brokenBefore names the units that node waits for and that failed or were skipped.
func (p *planner) brokenBefore(node *graph.Node) (names []string) {
	for _, before := range p.batch.Whole.Waits(node) {
		if record := p.record(before.Path); record != nil && record.Unit.Status.Broken() && p.job.Propagate {
			names = append(names, before.Name)
		}
	}
	return names
}

// recordSkipped accounts for the units that did not get as far as a record.
func (p *planner) recordSkipped(results []graph.Result) (err error) {
	for _, result := range results {
		if result.Status == graph.Excluded || p.record(result.Node.Path) != nil {
			continue
		}
		record := p.newRecord(result.Node)
		record.Unit.Status, record.Unit.Reason = review.Skipped, result.Reason
		if broken := p.brokenBefore(result.Node); len(broken) > 0 {
			record.Unit.Reason = "behind " + strings.Join(broken, ", ")
		} else if result.Behind != nil {
			record.Unit.Reason = "behind " + result.Behind.Name
		}
		err = errors.Join(err, p.keep(result.Node, record))
	}
	return err
}
