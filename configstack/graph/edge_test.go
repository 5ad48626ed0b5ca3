package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"tg/config"
	"tg/util"
)

// build makes a graph from edges such as "a>b" for a dependency of a on b, and "a~b" for one in a file that a reads.
func build(edges string) []*Node {
	byName := map[string]*Node{}
	node := func(name string) *Node {
		if byName[name] == nil {
			byName[name] = &Node{Name: name, Unit: config.FolderUnit("/"+name, "")}
		}
		return byName[name]
	}
	for edge := range strings.FieldsSeq(edges) {
		kind := map[byte]config.EdgeKind{'>': config.EdgeDependency, '~': config.EdgeReadConfig}[edge[1]]
		node(edge[:1]).Connect(Edge{To: node(edge[2:]), Kind: kind})
	}
	nodes := slices.Collect(maps.Values(byName))
	Order(nodes)
	return SortByName(nodes)
}

func TestGroups(t *testing.T) {
	for _, test := range []struct {
		edges     string
		direction Direction
		want      string
	}{
		{"a>b b>c a>b", Forward, "[[c] [b] [a]]"},
		{"a~b", Forward, "[[b] [a]]"},
		{"a~b b>c", Reverse, "[[a] [b] [c]]"},
		{"a~a", Forward, "[[a]]"},
		{"a~b b>a", Forward, "[[a] [b]]"},
		{"a~c c>b b>a", Forward, "[[a] [b] [c]]"},
		{"b~a a~b", Forward, "[[b] [a]]"},
		{"a>b b>a", Forward, "these units depend on each other in a cycle: a -> b -> a. Remove one of the dependencies."},
	} {
		var got string
		if queue, err := NewQueue(build(test.edges), test.direction); err != nil {
			got = err.Error()
		} else {
			got = fmt.Sprint(util.Map(queue.Groups(), Names))
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", test.edges, got, test.want)
		}
	}
}

func TestOnlyDeclaredEdgesSelect(t *testing.T) {
	a := build("a~b b>c a>d a>d")[0]
	if got := fmt.Sprint(Names(a.Needs), Names(Forward.Reach(-1, a).Sorted()), Names(Forward.AllEarlier(a).Sorted())); got != "[d] [d] [b c d]" {
		t.Errorf("got %s", got)
	}
	if !Forward.Follows(a, "/c") || Forward.Follows(a, "/a") {
		t.Error("a follows c, and not itself")
	}
}
