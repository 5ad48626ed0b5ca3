package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"tg/config"
	"tg/shell/terraform"
)

// An Edge is one place where a unit's configuration depends on another unit.
type Edge struct {
	To   *Node
	Kind config.EdgeKind
	At   hcl.Range
	// Output is one that the other unit must declare, or "".
	Output string
}

// declared reports whether Terragrunt's graph has the edge too.
func (e Edge) declared() bool { return e.Kind != config.EdgeReadConfig }

// Connect adds an edge from n. If it is not a declared one, call Order afterwards.
func (n *Node) Connect(edge Edge) {
	n.Edges = append(n.Edges, edge)
	at, known := slices.BinarySearchFunc(n.Needs, edge.To.Name, func(need *Node, name string) int { return cmp.Compare(need.Name, name) })
	if edge.declared() && (!known || !slices.Contains(n.Needs[at:], edge.To)) {
		n.Needs = slices.Insert(n.Needs, at, edge.To)
		edge.To.NeededBy = append(edge.To.NeededBy, n)
	}
}

// Disconnect removes every edge from n.
func (n *Node) Disconnect() {
	for _, need := range n.Needs {
		need.NeededBy = without(need.NeededBy, n)
	}
	n.unorder()
	n.Edges, n.Needs = nil, nil
}

func (n *Node) unorder() {
	for _, other := range n.follows {
		other.followedBy = without(other.followedBy, n)
	}
	n.follows = nil
}

func without(nodes []*Node, node *Node) []*Node {
	return slices.DeleteFunc(nodes, func(other *Node) bool { return other == node })
}

// Order decides anew which of the nodes' undeclared edges order the run.
//
// Such an edge comes from a file that the unit reads, perhaps only for its locals,
// so it may close a cycle in a stack that works. It is then passed over. The nodes
// are taken by name, so that every machine passes over the same edges.
func Order(nodes []*Node) {
	nodes = SortByName(slices.Clone(nodes))
	for _, node := range nodes {
		node.unorder()
	}
	for _, node := range nodes {
		for _, edge := range node.Edges {
			if to := edge.To; to != node && !slices.Contains(Forward.Earlier(node), to) && !Forward.AllEarlier(to)[node] {
				node.follows = append(node.follows, to)
				to.followedBy = append(to.followedBy, node)
			}
		}
	}
}

// A Direction says which way the edges are followed.
type Direction bool

const (
	// Forward puts dependencies first, as apply does.
	Forward Direction = false
	// Reverse puts dependents first, as destroy does.
	Reverse Direction = true
)

// DirectionOf returns the order that a command runs in.
func DirectionOf(command terraform.Command) Direction { return Direction(command.Destroys()) }

// Declared returns the neighbours that come before n by a declared edge.
func (d Direction) Declared(n *Node) []*Node {
	if d == Reverse {
		return n.NeededBy
	}
	return n.Needs
}

// Earlier returns all the neighbours that run before n.
func (d Direction) Earlier(n *Node) []*Node {
	undeclared := n.follows
	if d == Reverse {
		undeclared = n.followedBy
	}
	if len(undeclared) == 0 {
		return d.Declared(n)
	}
	return slices.Concat(d.Declared(n), undeclared)
}

// Reach returns what the declared edges lead to from the given nodes, within steps edges. A negative steps is no limit.
func (d Direction) Reach(steps int, from ...*Node) Set { return reach(d.Declared, steps, from) }

// AllEarlier returns all that runs before the given nodes.
func (d Direction) AllEarlier(from ...*Node) Set { return reach(d.Earlier, -1, from) }

// Follows reports whether n runs after the unit with this identity.
func (d Direction) Follows(n *Node, id ID) bool {
	isIt := func(other *Node) bool { return other.ID() == id }
	return slices.ContainsFunc(d.Earlier(n), isIt) || slices.ContainsFunc(slices.Collect(maps.Keys(d.AllEarlier(n))), isIt)
}

func reach(neighbours func(*Node) []*Node, steps int, from []*Node) Set {
	reached := Set{}
	for ; steps != 0 && len(from) > 0; steps-- {
		var next []*Node
		for _, node := range from {
			for _, other := range neighbours(node) {
				if !reached[other] {
					reached[other] = true
					next = append(next, other)
				}
			}
		}
		from = next
	}
	return reached
}
