// Package graph holds the types that the rest of configstack shares: the units
// of a stack, the graph between them, and how each one's run ended.
package graph

import (
	"cmp"
	"slices"

	"tg/config"
)

// A Node is one unit in the graph.
type Node struct {
	config.Unit
	// Name is the unit's path from the working folder, with slashes.
	Name            string
	Needs, NeededBy []*Node
	// Err is why the unit's edges are not all known, or lead nowhere.
	Err error
	// External is set for a unit that only an edge led to.
	External bool
	// Missing is set for an edge's end where there is no unit.
	Missing bool
	// Stack is set for the folder of a stack file, which is listed and never run.
	Stack bool
	// Absent is set for a unit that is in a git ref and not in the checkout.
	Absent bool
	// Removed is set for a unit that a git range removes.
	Removed bool
}

// SortByName sorts nodes in place, and returns them.
func SortByName(nodes []*Node) []*Node {
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// Names returns the name of each node. It is never nil, so JSON shows a list.
func Names(nodes []*Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// A Set is some of a graph's nodes.
type Set map[*Node]bool

// NewSet returns the set of these nodes.
func NewSet(nodes ...*Node) Set {
	set := make(Set, len(nodes))
	for _, node := range nodes {
		set[node] = true
	}
	return set
}

// Sorted returns the members by name.
func (s Set) Sorted() []*Node {
	nodes := make([]*Node, 0, len(s))
	for node, member := range s {
		if member {
			nodes = append(nodes, node)
		}
	}
	return SortByName(nodes)
}

// A Direction says which way the edges are followed.
type Direction bool

const (
	// Forward puts dependencies first, as apply does.
	Forward Direction = false
	// Reverse puts dependents first, as destroy does.
	Reverse Direction = true
)

// Before returns the neighbours that come before n.
func (d Direction) Before(n *Node) []*Node {
	if d == Reverse {
		return n.NeededBy
	}
	return n.Needs
}

// Reach returns all that comes before the given nodes, within steps edges. A negative steps is no limit.
func (d Direction) Reach(steps int, from ...*Node) Set {
	reached := Set{}
	for ; steps != 0 && len(from) > 0; steps-- {
		var next []*Node
		for _, node := range from {
			for _, before := range d.Before(node) {
				if !reached[before] {
					reached[before] = true
					next = append(next, before)
				}
			}
		}
		from = next
	}
	return reached
}
