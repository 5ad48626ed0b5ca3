// Package schedule runs the units of a queue side by side, each as soon as those before it are done.
package schedule

import (
	"context"
	"runtime"
	"slices"
	"time"

	"tg/configstack/graph"
	"tg/shell"
)

// Options say how a queue is worked through.
type Options struct {
	// Parallelism is the most units that run at once. 0 means DefaultParallelism.
	Parallelism int
	// FailFast starts nothing after a failure, and IgnoreErrors runs its dependents all the same.
	FailFast, IgnoreErrors bool
	IgnoreOrder            bool
	Layout                 Layout
}

// DefaultParallelism is high because Terraform mostly waits for a cloud, and
// not unlimited because each process takes memory.
func DefaultParallelism() int { return max(32, 4*runtime.NumCPU()) }

// Work is what is done for one unit.
type Work func(ctx context.Context, node *graph.Node, streams shell.Streams) (graph.Outcome, error)

// Each does work for every unit of a queue, but for those that have a reason in excluded.
// It returns a result for each, in the queue's order, when nothing is running any more.
func Each(ctx context.Context, queue *graph.Queue, excluded map[*graph.Node]string, options Options, console Console, work Work) []graph.Result {
	console.Begin(queue, options.Layout)
	s := newScheduler(queue, excluded, options, console)
	// Workers are kept, because evaluation grows a goroutine's stack, which is slow.
	starting, ended := make(chan *graph.Node), make(chan graph.Result)
	defer close(starting)
	for running, workers := 0, 0; ; running-- {
		for running < s.options.Parallelism && len(s.ready) > 0 && ctx.Err() == nil && s.stopped == nil {
			running++
			if running > workers {
				workers++
				go func() {
					for node := range starting {
						ended <- do(ctx, node, console, work)
					}
				}()
			}
			starting <- s.next()
		}
		if running == 0 {
			return s.finish(queue)
		}
		s.end(<-ended)
	}
}

func do(ctx context.Context, node *graph.Node, console Console, work Work) graph.Result {
	result := graph.Result{Node: node, Status: graph.Succeeded, Started: time.Now()}
	result.Outcome, result.Err = work(ctx, node, console.Start(node))
	if result.Err != nil {
		result.Status = graph.Failed
	}
	result.Ended = time.Now()
	return result
}

type scheduler struct {
	options Options
	console Console
	ready   []*graph.Node
	// waiting counts the units that each is still waiting for, and after is the other way round.
	waiting map[*graph.Node]int
	after   map[*graph.Node][]*graph.Node
	// chain is the length of the longest chain that starts at each unit.
	chain   map[*graph.Node]int
	results map[*graph.Node]graph.Result
	// stopped is the unit whose failure ended a run under FailFast.
	stopped *graph.Node
}

func newScheduler(whole *graph.Queue, excluded map[*graph.Node]string, options Options, console Console) *scheduler {
	s := &scheduler{
		options: options, console: console, results: map[*graph.Node]graph.Result{},
		waiting: map[*graph.Node]int{}, after: map[*graph.Node][]*graph.Node{}, chain: map[*graph.Node]int{},
	}
	if s.options.Layout == Alone {
		s.options.Parallelism = 1
	} else if s.options.Parallelism == 0 {
		s.options.Parallelism = DefaultParallelism()
	}
	queue := whole.Narrow(func(node *graph.Node) bool {
		reason, isExcluded := excluded[node]
		if isExcluded {
			s.record(graph.Result{Node: node, Status: graph.Excluded, Reason: reason})
		}
		return !isExcluded
	})
	for _, node := range slices.Backward(queue.Nodes) {
		s.chain[node]++
		for _, before := range queue.Waits(node) {
			s.chain[before] = max(s.chain[before], s.chain[node])
			if !s.options.IgnoreOrder {
				s.waiting[node]++
				s.after[before] = append(s.after[before], node)
			}
		}
	}
	s.ready = slices.DeleteFunc(slices.Clone(queue.Nodes), func(node *graph.Node) bool { return s.waiting[node] > 0 })
	return s
}

// next takes the ready unit with the longest chain after it, and of those the first by name.
func (s *scheduler) next() *graph.Node {
	best := 0
	for i, node := range s.ready {
		if more := s.chain[node] - s.chain[s.ready[best]]; more > 0 || more == 0 && node.Name < s.ready[best].Name {
			best = i
		}
	}
	node := s.ready[best]
	s.ready = slices.Delete(s.ready, best, best+1)
	return node
}

func (s *scheduler) record(result graph.Result) {
	if result.Started.IsZero() {
		result.Started = time.Now()
		result.Ended = result.Started
	}
	s.results[result.Node] = result
	s.console.End(result)
}

func (s *scheduler) end(result graph.Result) {
	s.record(result)
	if result.Status == graph.Failed && s.options.FailFast && s.stopped == nil {
		s.stopped = result.Node
	}
	for _, node := range s.after[result.Node] {
		if _, ended := s.results[node]; ended {
			continue
		}
		if result.Status != graph.Succeeded && !s.options.IgnoreErrors {
			s.end(graph.Result{Node: node, Status: graph.EarlyExit, Behind: result.Node})
			continue
		}
		s.waiting[node]--
		if s.waiting[node] == 0 {
			s.ready = append(s.ready, node)
		}
	}
}

// finish accounts for the units that never started.
func (s *scheduler) finish(queue *graph.Queue) []graph.Result {
	var results []graph.Result
	for _, node := range queue.Nodes {
		if _, ended := s.results[node]; !ended && s.stopped != nil {
			s.record(graph.Result{Node: node, Status: graph.EarlyExit, Behind: s.stopped, Reason: "--fail-fast"})
		} else if !ended {
			s.record(graph.Result{Node: node, Status: graph.EarlyExit, Reason: "interrupted"})
		}
		results = append(results, s.results[node])
	}
	return results
}
