package configstack

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/config/hclfile"
	"tg/config/tfcode"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote"
	"tg/util"
)

// HasSeveralModules reports whether the selection holds more than one unit of some environment.
func (b *Selected) HasSeveralModules() bool {
	seen := map[string]bool{}
	for _, node := range b.Whole.Nodes {
		if node.Module == "" {
			continue
		}
		if seen[node.Dir] {
			return true
		}
		seen[node.Dir] = true
	}
	return false
}

// checkEnvironments looks at the whole of each environment that the batch has a
// module of: one that runs alone can still take another's state.
func (b *Selected) checkEnvironments(ctx context.Context) error {
	s := b.Stack
	var dirs []string
	for _, node := range b.Whole.Nodes {
		if node.Module != "" && !node.Removed && !slices.Contains(dirs, node.Dir) {
			dirs = append(dirs, node.Dir)
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	var declared util.Once[string, []string]
	errs := util.Map(b.Queue.Nodes, func(node *graph.Node) error { return s.checkOutputNames(ctx, node, &declared) })
	for _, dir := range dirs {
		errs = append(errs, b.checkStates(ctx, dir))
	}
	return joinDistinct(errs)
}

func (b *Selected) checkStates(ctx context.Context, dir string) error {
	s := b.Stack
	if s.command.Name == "validate" || s.command.Name == "fmt" {
		return nil
	}
	var nodes []*graph.Node
	for _, u := range s.run.Index.Modules(dir, nil) {
		nodes = append(nodes, &graph.Node{Unit: u, Name: s.run.Index.Name(u.Path)})
	}
	locations := util.Map(nodes, func(node *graph.Node) remote.Location { return s.facts(ctx, node).location })
	owners := map[remote.Location]*graph.Node{}
	for i, node := range nodes {
		if owner := owners[locations[i]]; owner != nil && locations[i] != (remote.Location{}) {
			return fmt.Errorf("%s and %s would share one state, and destroy each other's resources: %s. Give each its own, as with module_name().",
				owner.Name, node.Name, locations[i])
		}
		owners[locations[i]] = node
	}
	if len(nodes) > 0 && slices.Contains([]string{"plan", "apply", "destroy"}, s.command.Name) {
		s.warnOfRemovedModules(ctx, dir, nodes, owners)
	}
	return nil
}

// checkOutputNames finds a misspelt output where the other module's code is at hand.
func (s *Stack) checkOutputNames(ctx context.Context, node *graph.Node, declared *util.Once[string, []string]) error {
	edges, _ := s.run.Units.Target(ctx, node.Unit, s.command, nil).Edges() // Selecting has reported any error.
	var errs []error
	for _, edge := range edges {
		other := s.byPath[edge.Path]
		if edge.Output == "" || other == nil {
			continue
		}
		names, err := declared.Do(other.Path, func() ([]string, error) {
			return s.declaredOutputs(s.run.Units.Target(ctx, other.Unit, s.command, nil))
		})
		if err == nil && !slices.Contains(names, edge.Output) {
			errs = append(errs, hclfile.ErrorAt(edge.At, "Unknown output", "The module %s has no output %q.%s", other.Module, edge.Output, util.Suggest(edge.Output, names)))
		}
	}
	return errors.Join(errs...)
}

// declaredOutputs returns an error unless it is sure to have seen all of a unit's code.
func (s *Stack) declaredOutputs(target *unit.Target) (names []string, err error) {
	unseen := errors.New("some of the code is not at hand")
	cfg, err := target.Static().Config()
	if err != nil {
		return nil, err
	}
	folder, err := target.Folder()
	if err != nil || len(cfg.Terraform.BeforeHooks)+len(cfg.Terraform.AfterHooks) > 0 { // A hook may write code.
		return nil, unseen
	}
	dirs := slices.DeleteFunc([]string{target.Unit().Path}, func(dir string) bool { return !util.IsDir(dir) })
	if folder.Source != nil {
		root, local := folder.Source.LocalRoot()
		if !local {
			return nil, unseen
		}
		dirs = append(dirs, filepath.Join(root, folder.Source.Subdir()))
	}
	for _, dir := range dirs {
		code, err := s.run.Units.Code.Read(dir, false)
		if err != nil || code.Broken || code.HasTofuFiles {
			return nil, unseen
		}
		names = append(names, code.Outputs...)
	}
	if slices.ContainsFunc(cfg.Generate, func(file config.Generate) bool {
		return tfcode.IsCode(file.Path) && strings.Contains(file.Contents, "output")
	}) {
		return nil, unseen
	}
	return names, nil
}

// warnOfRemovedModules looks for the working folders of modules that are no
// longer there. A state that is in use under another name is not left behind.
func (s *Stack) warnOfRemovedModules(ctx context.Context, dir string, modules []*graph.Node, inUse map[remote.Location]*graph.Node) {
	live, vars := map[string]bool{}, s.run.Units.Target(ctx, modules[0].Unit, s.command, nil).StateVariables()
	for _, node := range modules {
		live[node.Path] = true
	}
	for _, path := range unitFolders(dir, 2) {
		if live[path] || config.FileIn(path) != "" || slices.ContainsFunc(s.run.Index.Modules(filepath.Dir(path), nil), func(u config.Unit) bool { return u.Path == path }) {
			continue
		}
		for location, resources := range s.run.Units.StatesBehind(ctx, path, vars) {
			if inUse[location] == nil {
				s.run.Log().Warnf("%s has no module %s now, but its state still holds %d resource(s): %s\n"+
					"To destroy them, put the block back and run \"tg destroy --module %[2]s\". To keep them under a new name, put it back beside the new one and run \"tg backend migrate %[2]s NEW\". "+
					"If they are in other hands, remove %[5]s.", dir, util.Rel(dir, path), resources, location, filepath.Join(path, unit.CacheName))
			}
		}
	}
}

// unitFolders returns the folders at most depth below dir that have a cache.
func unitFolders(dir string, depth int) (paths []string) {
	for _, path := range subfolders(dir) {
		if strings.HasPrefix(filepath.Base(path), ".") {
			continue
		}
		if util.IsDir(filepath.Join(path, unit.CacheName)) {
			paths = append(paths, path)
		}
		if depth > 1 {
			paths = append(paths, unitFolders(path, depth-1)...)
		}
	}
	return paths
}
