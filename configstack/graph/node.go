// Package graph says which unit a path means, holds the edges between units, and puts them in order.
package graph

import (
	"cmp"
	"slices"

	"tg/config"
)

// A Node is one unit in the graph.
type Node struct {
	config.Unit
	// Name is the unit's path from the working directory, with slashes.
	Name string
	// Edges holds each read of another unit. Connect adds to it.
	Edges []Edge
	// Needs and NeededBy are the ends of the declared edges, each once. Selections and listings go by them.
	Needs, NeededBy []*Node
	// follows and followedBy are the ends of the other edges that order the run. See Order.
	follows, followedBy []*Node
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

// ID returns the unit's identity.
func (n *Node) ID() ID { return IDOf(n.Unit) }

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
