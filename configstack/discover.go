package configstack

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/configstack/filter"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/shell/terraform"
	"tg/util"
)

// MaxUnits is the most units that one run takes on.
const MaxUnits = 100_000

// A Stack is the units that have been found, and the graph between them.
type Stack struct {
	run     *Run
	command terraform.Command
	// Inspect, if set, is called side by side for each unit while its edges are
	// evaluated, to ask more of the same evaluation.
	Inspect func(*graph.Node, *unit.Target)

	byPath map[string]*graph.Node
	// included holds the units' files that other units include or read.
	included map[string]bool
	// linked holds the nodes whose edges have been evaluated.
	linked graph.Set
	// reads is right for as long as no file changes, which holds while units are selected.
	reads util.Once[*graph.Node, []Read]

	picked      filter.Picked
	comparisons map[filter.Range]*comparison
	// absent holds by path the units that only a git ref has. They are not in byPath.
	absent  map[string]*graph.Node
	origins map[*graph.Node]origin
	// removed says where each unit that a range removes was defined, and moved holds those whose state lives on.
	removed map[*graph.Node]origin
	moved   graph.Set
}

// NewStack returns an empty stack, whose units will be evaluated for command.
func (r *Run) NewStack(command terraform.Command) *Stack {
	return &Stack{
		run: r, command: command, byPath: map[string]*graph.Node{}, included: map[string]bool{}, linked: graph.Set{},
		comparisons: map[filter.Range]*comparison{}, absent: map[string]*graph.Node{}, origins: map[*graph.Node]origin{},
		removed: map[*graph.Node]origin{}, moved: graph.Set{},
	}
}

// Nodes returns every node, external and missing ones too, by name.
func (s *Stack) Nodes() []*graph.Node { return graph.SortByName(slices.Collect(maps.Values(s.byPath))) }

// Own returns the nodes that are not external, by name.
func (s *Stack) Own() []*graph.Node {
	return slices.DeleteFunc(s.Nodes(), func(node *graph.Node) bool { return node.External })
}

// Discover adds the units at and below dir, and all that they depend on. A unit
// that cannot be evaluated is added too, with its Err.
func (s *Stack) Discover(ctx context.Context, dir string) error {
	found, err := s.Find(ctx, dir)
	if err != nil {
		return err
	}
	return s.link(ctx, found)
}

// Find adds and returns the units and stack files at and below dir. It evaluates no unit's edges.
// It does not follow symlinks, so it cannot loop.
func (s *Stack) Find(ctx context.Context, dir string) (found []*graph.Node, err error) {
	for level := []string{dir}; len(level) > 0; {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		folders := util.Map(level, s.look)
		level = nil
		for _, folder := range folders {
			if folder.err != nil {
				return nil, folder.err
			}
			found, level = append(found, s.take(folder)...), append(level, folder.below...)
		}
		if len(s.byPath) > MaxUnits {
			return nil, fmt.Errorf("there are more than %d units here; run tg in a folder further down", MaxUnits)
		}
	}
	return graph.SortByName(found), nil
}

// Add adds these units, and all that they depend on. It returns the nodes of the former.
func (s *Stack) Add(ctx context.Context, units ...config.Unit) ([]*graph.Node, error) {
	var nodes, fresh []*graph.Node
	for _, u := range units {
		if s.byPath[u.Path] == nil {
			fresh = append(fresh, s.insert(u, false))
		}
		nodes = append(nodes, s.byPath[u.Path])
	}
	return nodes, s.link(ctx, fresh)
}

func (s *Stack) insert(u config.Unit, external bool) *graph.Node {
	node := &graph.Node{Unit: u, Name: s.run.Index.Name(u.Path), External: external}
	s.byPath[u.Path] = node
	return node
}

// A folder is what discovery learns from one listing.
type folder struct {
	dir      string
	units    []config.Unit
	hasStack bool
	below    []string
	err      error
}

func (s *Stack) look(dir string) folder {
	entries, err := os.ReadDir(dir)
	if err != nil || unit.IsCache(entries) {
		return folder{err: err}
	}
	f := folder{dir: dir}
	f.units, f.err = s.run.Index.In(dir, entries)
	for _, entry := range entries {
		name := entry.Name()
		f.hasStack = f.hasStack || name == config.StackFileName
		if !entry.IsDir() || slices.Contains([]string{".git", ".terraform", unit.CacheName}, name) || strings.HasPrefix(name, exportPrefix) {
			continue
		}
		if below := filepath.Join(dir, name); below != s.run.Units.DownloadDir {
			f.below = append(f.below, below)
		}
	}
	return f
}

// take adds a folder's units and stack file, and returns their nodes.
func (s *Stack) take(f folder) (nodes []*graph.Node) {
	external := !util.Within(s.run.Index.Root(), f.dir)
	for _, u := range f.units {
		if s.byPath[u.Path] == nil {
			s.insert(u, external)
		}
		nodes = append(nodes, s.byPath[u.Path])
	}
	switch node := s.byPath[f.dir]; {
	case !f.hasStack:
	case node == nil:
		node = s.insert(config.FolderUnit(f.dir, filepath.Join(f.dir, config.StackFileName)), external)
		node.Stack, nodes = true, append(nodes, node)
	case !node.Stack:
		node.Err = fmt.Errorf("%s holds both a %s and a %s; keep one", f.dir, filepath.Base(node.File), config.StackFileName)
	}
	return nodes
}
