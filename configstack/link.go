package configstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"tg/config"
	"tg/config/hclfile"
	"tg/configstack/graph"
	"tg/util"
)

type outline struct {
	edges    []config.Edge
	included []string
	err      error
}

// link evaluates the edges of new nodes, and then of the nodes that those lead to.
func (s *Stack) link(ctx context.Context, nodes []*graph.Node) error {
	for nodes = s.takeUnlinked(nodes); len(nodes) > 0; nodes = s.takeUnlinked(nodes) {
		if len(s.byPath) > MaxUnits {
			return fmt.Errorf("the dependencies lead to more than %d units; look for a loop of symlinks", MaxUnits)
		}
		outlines := util.Map(nodes, func(node *graph.Node) outline { return s.outline(ctx, node) })
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var next []*graph.Node
		for i, node := range nodes {
			node.Err = cmp.Or(node.Err, outlines[i].err)
			for _, file := range outlines[i].included {
				s.included[file] = true
			}
			for _, edge := range slices.DeleteFunc(outlines[i].edges, func(edge config.Edge) bool { return edge.Kind == config.EdgeReadConfig }) {
				if need := s.follow(node, edge); need != nil && !slices.Contains(node.Needs, need) {
					node.Needs, need.NeededBy = append(node.Needs, need), append(need.NeededBy, node)
					next = append(next, need)
				}
			}
			graph.SortByName(node.Needs)
		}
		nodes = next
	}
	return nil
}

// takeUnlinked returns the nodes whose edges are yet to be evaluated, and counts them as done.
func (s *Stack) takeUnlinked(nodes []*graph.Node) (unlinked []*graph.Node) {
	for _, node := range nodes {
		if !s.linked[node] && !node.Stack && !node.Missing && !node.Absent {
			s.linked[node], unlinked = true, append(unlinked, node)
		}
	}
	return unlinked
}

func (s *Stack) outline(ctx context.Context, node *graph.Node) (o outline) {
	if ctx.Err() != nil {
		return o
	}
	target := s.run.Units.Target(ctx, node.Unit, s.command, nil)
	o.edges, o.err = target.Edges()
	for file := range target.Files() {
		if filepath.Base(file) == filepath.Base(node.File) {
			o.included = append(o.included, file)
		}
	}
	if s.Inspect != nil {
		s.Inspect(node, target)
	}
	return o
}

// follow returns the node at an edge's end.
func (s *Stack) follow(from *graph.Node, edge config.Edge) *graph.Node {
	path := s.run.Index.Canonical(edge.Path)
	if node := s.byPath[path]; node != nil && !node.Missing {
		return node
	}
	u, err := s.run.Index.At(path)
	if err != nil {
		if edge.Optional {
			return nil
		}
		from.Err = errors.Join(from.Err, hclfile.ErrorAt(edge.At, "Missing dependency", "%s", err))
		if s.byPath[path] == nil {
			s.insert(config.FolderUnit(path, ""), true).Missing = true
		}
		return s.byPath[path]
	}
	if node := cmp.Or(s.byPath[u.Path], s.behindSymlink(u.Path)); node != nil {
		return node
	}
	return s.insert(u, true)
}

// behindSymlink returns the known unit that path is another name for, so that the order holds.
func (s *Stack) behindSymlink(path string) *graph.Node {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	if node := s.byPath[s.run.Index.Canonical(resolved)]; node != nil && !node.External {
		return node
	}
	return nil
}
