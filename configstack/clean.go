package configstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/configstack/workdir"
	"tg/remote/source"
	"tg/shell/terraform"
	"tg/shell/toolchain"
	"tg/util"
)

// Freed is one thing that Clean removed, or would remove.
type Freed struct {
	What  string
	Bytes int64
}

// Clean frees the working folders below the working folder, the user's stores of
// sources and providers, and the tool versions that no unit here uses. It never removes state.
func (r *Run) Clean(ctx context.Context, dryRun bool) ([]Freed, error) {
	stack := r.NewStack(terraform.Parse("clean"))
	if err := stack.Discover(ctx, r.Index.Root()); err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(stack.Own(), func(node *graph.Node) bool { return !stack.isRunnable(ctx, node) })
	tools, toolsErr := r.cleanTools(ctx, nodes, dryRun)
	folders, foldersErr := r.cleanFolders(ctx, nodes, dryRun)
	freed := append(folders, tools...)

	r.Units.Sources.Close()
	sources, sourcesErr := r.Units.Sources.Clean(dryRun)
	if errors.Is(sourcesErr, source.ErrInUse) {
		r.Log().Warn(sourcesErr)
		sourcesErr = nil
	} else if sources.Sources > 0 {
		freed = append(freed, Freed{fmt.Sprintf("%d source(s) in %s", sources.Sources, sources.Dir), sources.Bytes})
	}
	providers, providersErr := r.Units.Providers.Clean(dryRun)
	if providers.Packages > 0 {
		freed = append(freed, Freed{fmt.Sprintf("%d provider(s) in %s", providers.Packages, providers.Dir), providers.Bytes})
	}
	return freed, errors.Join(toolsErr, foldersErr, sourcesErr, providersErr)
}

func (r *Run) cleanFolders(ctx context.Context, nodes []*graph.Node, dryRun bool) (freed []Freed, err error) {
	var parents []string // Each holds one unit's working folders.
	for _, node := range nodes {
		if folder, err := r.Units.Target(ctx, node.Unit, terraform.Parse("clean"), nil).Folder(); err == nil {
			parents = append(parents, filepath.Dir(folder.Root))
		}
	}
	// Units that were removed, or cannot be evaluated, have caches too.
	err = fs.WalkDir(os.DirFS(r.Index.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != unit.CacheName && entry.Name() != ".git" {
			return err
		}
		if entry.Name() == unit.CacheName {
			parents = append(parents, subfolders(filepath.Join(r.Index.Root(), name))...)
		}
		return fs.SkipDir
	})
	slices.Sort(parents)
	for _, parent := range slices.Compact(parents) {
		for _, root := range subfolders(parent) {
			bytes, folderErr := r.cleanFolder(ctx, root, dryRun)
			err = errors.Join(err, folderErr)
			if bytes > 0 {
				freed = append(freed, Freed{r.Index.Name(root), bytes})
			}
		}
	}
	return freed, err
}

func subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (r *Run) cleanFolder(ctx context.Context, root string, dryRun bool) (int64, error) {
	busy, giveUp := context.WithCancel(ctx)
	defer giveUp()
	unlock, err := util.Lock(busy, root+".lock", giveUp)
	if err != nil && busy.Err() != nil && ctx.Err() == nil {
		r.Log().Warnf("%s is in use, and stays", root)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer unlock()
	folder, err := workdir.Open(root)
	if err != nil {
		return 0, err
	}
	cleaned, err := folder.Clean(dryRun)
	if len(cleaned.Kept) > 0 {
		r.Log().Infof("keeping %d file(s) in %s that may be state or that tg did not make, such as %s", len(cleaned.Kept), root, cleaned.Kept[0])
	}
	return cleaned.Bytes, err
}

// cleanTools removes nothing unless it knows what every unit here uses.
func (r *Run) cleanTools(ctx context.Context, nodes []*graph.Node, dryRun bool) (freed []Freed, err error) {
	installed, err := r.Units.Tools.Installed(ctx)
	installed = slices.DeleteFunc(installed, func(tool toolchain.Installation) bool { return tool.OnPath })
	if err != nil || len(installed) == 0 || len(nodes) == 0 {
		return nil, err
	}
	used, err := r.ChooseTools(ctx, nodes, (*toolchain.Resolver).Explain)
	if err != nil {
		r.Log().Warnf("keeping every tool version, because some unit's is not known: %s", err)
		return nil, nil
	}
	for _, tool := range installed {
		info, err := os.Stat(tool.Path)
		if err != nil || slices.ContainsFunc(used, func(u UnitTool) bool { return u.Tool == tool.Tool && u.Version == tool.Version }) {
			continue
		}
		if !dryRun {
			if err := r.Units.Tools.Remove(ctx, tool.Tool, tool.Version); err != nil {
				return freed, err
			}
		}
		freed = append(freed, Freed{fmt.Sprintf("%s %s", tool.Tool, tool.Version), info.Size()})
	}
	return freed, nil
}
