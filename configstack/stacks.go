package configstack

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/stackfile"
	"tg/shell/terraform"
	"tg/util"
)

// Generation says how stack files are generated before their units are looked for.
type Generation struct{ Off, NoValidate bool }

func hasStackFile(nodes []*graph.Node) bool {
	return slices.ContainsFunc(nodes, func(node *graph.Node) bool { return node.Stack })
}

func stacksAmong(nodes []*graph.Node) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *graph.Node) bool { return !node.Stack })
}

// stackFiles returns the stack files below the working folder, outer ones first.
// Only the filters that name type=stack choose among them: the others are about units.
func (r *Run) stackFiles(ctx context.Context, selection Selection, command terraform.Command) ([]*graph.Node, error) {
	stack := r.NewStack(command)
	nodes, err := stack.Find(ctx, r.Index.Root())
	if err == nil {
		err = errorsOf(nodes)
	}
	if queries := selection.Filters.Stacks(); err == nil && len(queries) > 0 {
		nodes, err = stack.filter(ctx, Selection{Filters: queries}, nodes)
	}
	nodes = slices.DeleteFunc(nodes, func(node *graph.Node) bool { return !node.Stack || node.Absent })
	slices.SortFunc(nodes, func(a, b *graph.Node) int { return strings.Compare(a.Path, b.Path) })
	return nodes, err
}

// isGeneratedBy reports whether path is in the folder that one of the stacks generates into.
func isGeneratedBy(stacks []*graph.Node, path string) bool {
	return slices.ContainsFunc(stacks, func(stack *graph.Node) bool { return util.Within(filepath.Join(stack.Path, config.StackDirName), path) })
}

// Generate generates the stack files below the working folder, and returns how many it found.
func (r *Run) Generate(ctx context.Context, selection Selection, command terraform.Command) (int, error) {
	stacks, err := r.stackFiles(ctx, selection, command)
	if err != nil {
		return 0, err
	}
	generator := stackfile.Generator{Units: r.Units, Command: command, NoValidate: selection.Generation.NoValidate}
	for _, stack := range stacks {
		if _, nested := generator.Made[stack.Path]; nested || isGeneratedBy(stacks, stack.Path) {
			continue
		}
		unlock, err := r.lockStack(ctx, stack.Path)
		if err != nil {
			return 0, err
		}
		err = generator.Stack(ctx, stack.Path)
		unlock()
		if err != nil {
			return 0, err
		}
	}
	r.generated = generator.Made
	return len(stacks), r.sweep(ctx, stacks)
}

// lockStack keeps the lock out of the user's folder, where a stack file need not generate anything.
func (r *Run) lockStack(ctx context.Context, dir string) (unlock func(), err error) {
	cache, err := util.UserCacheDir(r.Units.Env)
	if err != nil {
		return nil, err
	}
	return util.Lock(ctx, filepath.Join(cache, "stacks", util.HashName(dir)+".lock"), func() {
		r.Log().Infof("waiting for the lock: another run is generating %s", dir)
	})
}

// sweep deals with the folders of blocks that have left their stack file. As in
// Terragrunt they stay, and go on running, until --source-update or "stack clean".
func (r *Run) sweep(ctx context.Context, stacks []*graph.Node) error {
	var left []*graph.Node
	for _, stack := range stacks {
		dir := filepath.Join(stack.Path, config.StackDirName)
		if isGeneratedBy(stacks, stack.Path) || !util.IsDir(dir) {
			continue
		}
		nodes, err := r.NewStack(terraform.Command{}).Find(ctx, dir)
		if err != nil {
			return err
		}
		left = append(left, slices.DeleteFunc(nodes, r.wasGenerated)...)
	}
	for _, node := range left {
		switch {
		case !r.Units.SourceUpdate || r.holdsGenerated(node.Path):
			r.Log().Warnf(`%s is in no stack file any more. It stays until "tg stack clean"; destroy it before that.`, node.Name)
		case util.IsDir(node.Path):
			states, err := stackfile.Remove(node.Path)
			r.Units.Loader.FilesChanged()
			r.noteKept(states)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// wasGenerated reports whether this run has written a unit's file.
func (r *Run) wasGenerated(node *graph.Node) bool {
	for below, dir := "", node.Dir; dir != below; below, dir = dir, filepath.Dir(dir) {
		if files, made := r.generated[dir]; made && (node.File == "" || slices.Contains(files, util.Rel(dir, node.File))) {
			return true
		}
	}
	return false
}

func (r *Run) holdsGenerated(path string) bool {
	for dir := range r.generated {
		if util.Within(path, dir) {
			return true
		}
	}
	return false
}

func (r *Run) noteKept(states []string) {
	for _, state := range states {
		if !strings.HasSuffix(state, ".backup") {
			r.Log().Warnf("kept the state %s", r.Index.Name(state))
		}
	}
}

// CleanStacks removes what the stack files below the working folder have generated, but for local state.
func (r *Run) CleanStacks(ctx context.Context, selection Selection) error {
	stacks, err := r.stackFiles(ctx, selection, terraform.Command{})
	if err != nil {
		return err
	}
	dirs := []string{}
	if len(selection.Filters.Stacks()) == 0 { // Its stack file may be gone.
		dirs = append(dirs, r.Index.Root())
	}
	for _, stack := range stacks {
		if !isGeneratedBy(stacks, stack.Path) {
			dirs = append(dirs, stack.Path)
		}
	}
	for _, dir := range slices.Compact(dirs) {
		states, err := stackfile.Clean(dir)
		r.noteKept(states)
		if err != nil {
			return err
		}
	}
	return nil
}

// addStackReads adds what a stack file reads, its local sources, and what it generates.
func (s *Stack) addStackReads(ctx context.Context, list readList, node *graph.Node) {
	target := stackfile.Evaluate(ctx, s.run.Units, node.Path, s.command)
	components, _ := target.Components()
	list.addFiles(target.Files(), node.File)
	for _, component := range components {
		list.add(component.Dir, WholeTree, false)
		if _, address, err := stackfile.Source(s.run.Units, node.Path, component); err == nil {
			if root, local := address.LocalRoot(); local {
				list.add(filepath.Join(root, address.Subdir()), WholeTree, false)
			}
		}
	}
}
