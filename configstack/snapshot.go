package configstack

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/configstack/graph"
	"tg/configstack/stackfile"
	"tg/shell/git"
	"tg/util"
)

// exportPrefix starts the name of an export's folder. Discovery skips those: TMPDIR may lie in the checkout.
const exportPrefix = ".tg-export-"

// A snapshot is the units below the working folder at one commit, in a temporary export.
type snapshot struct {
	*Stack
	// top is the export's top folder, and realTop the checkout's.
	top, realTop string
	commit       string
	// units holds the nodes by the path that they have in the checkout.
	units map[string]*graph.Node
	// generated holds, by those paths, a digest of each file that stack files generate.
	generated map[string]string
	// failed holds the folders, in the checkout, of the stack files and environments whose units are not known.
	failed []string
}

// snapshot exports each commit once. Run.Close removes the exports.
func (s *Stack) snapshot(ctx context.Context, repo git.Repo, commit string) (*snapshot, error) {
	return s.run.snapshots.Do(commit, func() (*snapshot, error) {
		temp, err := os.MkdirTemp(s.run.Units.Env.Get("TMPDIR"), exportPrefix)
		if err != nil {
			return nil, err
		}
		s.run.temporary = append(s.run.temporary, temp)
		if temp, err = filepath.EvalSymlinks(temp); err != nil {
			return nil, err
		}
		// The name is kept for those who put basename(get_repo_root()) in a state's key.
		shot := &snapshot{Stack: s.run.NewStack(s.command), top: filepath.Join(temp, filepath.Base(repo.Root())), realTop: repo.Root(), commit: commit}
		if err := repo.Export(ctx, commit, shot.top); err != nil {
			return nil, err
		}
		return shot, shot.find(ctx)
	})
}

func (shot *snapshot) find(ctx context.Context) error {
	here, err := filepath.EvalSymlinks(shot.run.Index.Root())
	if err != nil {
		return err
	}
	shot.units = map[string]*graph.Node{}
	dir := filepath.Join(shot.top, util.Rel(shot.realTop, here))
	if !util.IsDir(dir) {
		return nil
	}
	nodes, err := shot.Find(ctx, dir)
	if err == nil && hasStackFile(nodes) {
		if err = shot.generate(ctx, nodes); err == nil {
			nodes, err = shot.Find(ctx, dir)
		}
	}
	for _, node := range nodes {
		if node.Module == config.BrokenEnvironment {
			shot.failed = append(shot.failed, shot.real(node.Dir))
		} else {
			shot.units[shot.real(node.Path)] = node
		}
	}
	return err
}

func (shot *snapshot) generate(ctx context.Context, nodes []*graph.Node) error {
	stacks := stacksAmong(nodes)
	generator := stackfile.Generator{Units: shot.run.Units, Command: shot.command, NoValidate: true}
	for _, stack := range stacks {
		if _, nested := generator.Made[stack.Path]; nested || isGeneratedBy(stacks, stack.Path) {
			continue
		}
		if err := generator.Stack(ctx, stack.Path); err != nil && ctx.Err() == nil {
			shot.failed = append(shot.failed, shot.real(stack.Path))
			shot.run.Log().Warnf("%s cannot be generated as of commit %.10s, so all its units count as changed, and none as removed:\n%s",
				shot.run.Index.Name(shot.real(stack.File)), shot.commit, err)
		}
	}
	shot.generated = map[string]string{}
	for dir, names := range generator.Made {
		for _, name := range names {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			shot.generated[shot.real(filepath.Join(dir, name))] = util.HashName(strings.ReplaceAll(string(text), filepath.ToSlash(shot.top), ""))
		}
	}
	return context.Cause(ctx)
}

// cannotTell reports whether a unit of the checkout, or of another commit, may be missing from the snapshot by mistake.
func (shot *snapshot) cannotTell(path string) bool {
	return shot.units[path] == nil && slices.ContainsFunc(shot.failed, func(dir string) bool { return util.Within(dir, path) })
}

// real returns the checkout's path for one in the export. Any other stays as it is.
func (shot *snapshot) real(path string) string {
	if path == "" || !util.Within(shot.top, path) {
		return path
	}
	return shot.run.Index.Canonical(filepath.Join(shot.realTop, util.Rel(shot.top, path)))
}

// realReads returns what a unit of the export reads, by the checkout's paths.
func (shot *snapshot) realReads(ctx context.Context, node *graph.Node) (reads []Read) {
	for _, read := range shot.Reads(ctx, node) {
		read.Path = shot.real(read.Path)
		reads = append(reads, read)
	}
	return reads
}

// nodeIn returns the node that s has for one of the snapshot's, or nil.
func (shot *snapshot) nodeIn(s *Stack, node *graph.Node) *graph.Node {
	return cmp.Or(s.absent[shot.real(node.Path)], s.byPath[shot.real(node.Path)])
}

// An origin is where a unit that the checkout lacks is defined.
type origin struct {
	shot *snapshot
	node *graph.Node
}

// addAbsent returns the node for a snapshot's unit at a path of the checkout.
func (s *Stack) addAbsent(shot *snapshot, path string) *graph.Node {
	if s.absent[path] == nil {
		from := shot.units[path]
		node := &graph.Node{Unit: from.Unit, Name: s.run.Index.Name(path), Stack: from.Stack, Absent: true}
		node.Path, node.Dir, node.File = path, shot.real(from.Dir), shot.real(from.File)
		s.absent[path], s.origins[node] = node, origin{shot, from}
	}
	return s.absent[path]
}

// home returns the stack and the node by which a unit can be evaluated.
func (s *Stack) home(node *graph.Node) (*Stack, *graph.Node) {
	if from, absent := s.origins[node]; absent {
		return from.shot.Stack, from.node
	}
	return s, node
}
