package schedule

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"tg/configstack/graph"
	"tg/shell"
	"tg/shell/terraform"
)

type silentConsole struct{ Console }

func (silentConsole) Begin(*graph.Queue, Layout)      {}
func (silentConsole) Start(*graph.Node) shell.Streams { return shell.Streams{} }
func (silentConsole) End(graph.Result)                {}

// drawQueue makes a graph without cycles, and selects some of it.
func drawQueue(t *rapid.T) *graph.Queue {
	var nodes, selected []*graph.Node
	for _, i := range rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}).Draw(t, "names") {
		node := &graph.Node{Name: fmt.Sprint("unit", i)}
		for _, need := range nodes {
			if rapid.IntRange(0, 4).Draw(t, "edge") == 4 {
				node.Connect(graph.Edge{To: need})
			}
		}
		if nodes = append(nodes, node); rapid.IntRange(0, 3).Draw(t, "selected") < 3 {
			selected = append(selected, node)
		}
	}
	queue, err := graph.NewQueue(selected, graph.Direction(rapid.Bool().Draw(t, "reverse")))
	if err != nil {
		t.Fatal(err)
	}
	return queue
}

// selectedBefore returns all that comes before a node in the queue, by any way.
func selectedBefore(queue *graph.Queue, node *graph.Node) []*graph.Node {
	return slices.DeleteFunc(queue.Direction.Reach(-1, node).Sorted(), func(n *graph.Node) bool { return !slices.Contains(queue.Nodes, n) })
}

func TestAGroupIsOneMoreThanTheHighestBeforeIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		queue := drawQueue(t)
		for _, node := range queue.Nodes {
			want := 1
			for _, before := range selectedBefore(queue, node) {
				want = max(want, queue.Group(before)+1)
			}
			if queue.Group(node) != want {
				t.Fatalf("%s is in group %d, want %d", node.Name, queue.Group(node), want)
			}
		}
	})
}

func TestEachKeepsOrderAndStopsOnlyDependents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		queue, limit := drawQueue(t), rapid.IntRange(1, 4).Draw(t, "parallelism")
		fails := graph.Set{}
		for _, node := range queue.Nodes {
			fails[node] = rapid.IntRange(0, 5).Draw(t, "fails") == 5
		}
		var mu sync.Mutex
		var faults []string
		done, running := graph.Set{}, 0
		results := Each(context.Background(), queue, nil, Options{Parallelism: limit, Layout: Prefixed}, silentConsole{},
			func(_ context.Context, node *graph.Node, _ shell.Streams) (graph.Outcome, error) {
				mu.Lock()
				if running++; running > limit || slices.ContainsFunc(selectedBefore(queue, node), func(n *graph.Node) bool { return !done[n] }) {
					faults = append(faults, node.Name)
				}
				mu.Unlock()
				runtime.Gosched()
				mu.Lock()
				defer mu.Unlock()
				if running--; fails[node] {
					return graph.Outcome{}, errors.New("told to fail")
				}
				done[node] = true
				return graph.Outcome{}, nil
			})
		if len(faults) > 0 || len(results) != len(queue.Nodes) {
			t.Fatalf("started too early: %q; %d results for %d units", faults, len(results), len(queue.Nodes))
		}
		for _, result := range results {
			want := graph.Succeeded
			if slices.ContainsFunc(selectedBefore(queue, result.Node), func(n *graph.Node) bool { return fails[n] }) {
				want = graph.EarlyExit
			} else if fails[result.Node] {
				want = graph.Failed
			}
			if result.Status != want {
				t.Fatalf("%s ended as %q, want %q", result.Node.Name, result.Status, want)
			}
		}
	})
}

func TestShardsCoverEachUnitOnceAndNeverRace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		queue, count := drawQueue(t), rapid.IntRange(1, 12).Draw(t, "shards")
		var all []*graph.Node
		for index := 1; index <= count; index++ {
			part, err := Shard{index, count}.Narrow(queue, terraform.Parse("plan"))
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, part.Nodes...)
			_, refused := Shard{index, count}.Narrow(queue, terraform.Parse("apply"))
			for _, node := range part.Nodes {
				if refused == nil && len(selectedBefore(part, node)) != len(selectedBefore(queue, node)) {
					t.Fatalf("apply takes part %d, though %s waits for another", index, node.Name)
				}
			}
		}
		if got, want := graph.Names(graph.SortByName(all)), graph.Names(graph.SortByName(slices.Clone(queue.Nodes))); !slices.Equal(got, want) {
			t.Fatalf("the parts hold %q, want %q", got, want)
		}
	})
}
