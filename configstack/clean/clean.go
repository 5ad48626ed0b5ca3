// Package clean frees the space that caches take.
package clean

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tg/configstack"
	"tg/configstack/discover"
	"tg/configstack/eval"
	"tg/configstack/graph"
	"tg/configstack/inspect"
	"tg/configstack/workdir"
	"tg/remote/source"
	"tg/shell/toolchain"
	"tg/util"
)

// Freed is one thing that All removed, or would remove.
type Freed struct {
	What  string
	Bytes int64
}

// All frees the cache directories below the working directory, the user's stores of
// sources and providers, and the tool versions that no unit here uses. It never removes state.
func All(ctx context.Context, run *configstack.Run, dryRun bool) ([]Freed, error) {
	found := run.NewGraph(discover.Options{Mode: eval.WithoutOutputs()})
	if err := found.Discover(ctx, run.Index.Root()); err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(found.Own(), func(node *graph.Node) bool { return !found.IsRunnable(ctx, node) })
	tools, toolsErr := cleanTools(ctx, run, nodes, dryRun)
	folders, foldersErr := cleanFolders(ctx, run, nodes, dryRun)
	freed := append(folders, tools...)

	run.Eval.Sources.Close()
	sources, sourcesErr := run.Eval.Sources.Clean(dryRun)
	if errors.Is(sourcesErr, source.ErrInUse) {
		run.Log().Warn(sourcesErr)
		sourcesErr = nil
	} else if sources.Sources > 0 {
		freed = append(freed, Freed{fmt.Sprintf("%d source(s) in %s", sources.Sources, sources.Dir), sources.Bytes})
	}
	providers, providersErr := run.Units.Providers.Clean(dryRun)
	if providers.Packages > 0 {
		freed = append(freed, Freed{fmt.Sprintf("%d provider(s) in %s", providers.Packages, providers.Dir), providers.Bytes})
	}
	return freed, errors.Join(toolsErr, foldersErr, sourcesErr, providersErr)
}

func cleanFolders(ctx context.Context, run *configstack.Run, nodes []*graph.Node, dryRun bool) (freed []Freed, err error) {
	var parents []string // Each holds one unit's cache directories.
	for _, node := range nodes {
		if place, err := run.Eval.Evaluate(ctx, node.Unit, eval.WithoutOutputs()).Place(); err == nil {
			parents = append(parents, filepath.Dir(place.Root))
		}
	}
	// Units that were removed, or cannot be evaluated, have caches too.
	err = fs.WalkDir(os.DirFS(run.Index.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != workdir.CacheName && entry.Name() != ".git" {
			return err
		}
		if entry.Name() == workdir.CacheName {
			parents = append(parents, util.Subfolders(filepath.Join(run.Index.Root(), name))...)
		}
		return fs.SkipDir
	})
	slices.Sort(parents)
	for _, parent := range slices.Compact(parents) {
		for _, root := range util.Subfolders(parent) {
			bytes, folderErr := cleanFolder(ctx, run, root, dryRun)
			err = errors.Join(err, folderErr)
			if bytes > 0 {
				freed = append(freed, Freed{run.Index.Name(root), bytes})
			}
		}
	}
	return freed, err
}

func cleanFolder(ctx context.Context, run *configstack.Run, root string, dryRun bool) (int64, error) {
	busy, giveUp := context.WithCancel(ctx)
	defer giveUp()
	unlock, err := util.Lock(busy, workdir.LockPath(root), giveUp)
	if err != nil && busy.Err() != nil && ctx.Err() == nil {
		run.Log().Warnf("%s is in use, and stays", root)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer unlock()
	folder, err := workdir.OpenCache(root)
	if err != nil {
		return 0, err
	}
	cleaned, err := folder.Clean(dryRun)
	if len(cleaned.Kept) > 0 {
		run.Log().Infof("keeping %d file(s) in %s that may be state or that tg did not make, such as %s", len(cleaned.Kept), root, cleaned.Kept[0])
	}
	return cleaned.Bytes, err
}

// cleanTools removes nothing unless it knows what every unit here uses.
func cleanTools(ctx context.Context, run *configstack.Run, nodes []*graph.Node, dryRun bool) (freed []Freed, err error) {
	installed, err := run.Units.Tools.Installed(ctx)
	installed = slices.DeleteFunc(installed, func(tool toolchain.Installation) bool { return tool.OnPath })
	if err != nil || len(installed) == 0 || len(nodes) == 0 {
		return nil, err
	}
	used, err := inspect.ChooseTools(ctx, run, nodes, (*toolchain.Resolver).Explain)
	if err != nil {
		run.Log().Warnf("keeping every tool version, because some unit's is not known: %s", err)
		return nil, nil
	}
	for _, tool := range installed {
		info, err := os.Stat(tool.Path)
		if err != nil || slices.ContainsFunc(used, func(u inspect.UnitTool) bool { return u.Tool == tool.Tool && u.Version == tool.Version }) {
			continue
		}
		if !dryRun {
			if err := run.Units.Tools.Remove(ctx, tool.Tool, tool.Version); err != nil {
				return freed, err
			}
		}
		freed = append(freed, Freed{fmt.Sprintf("%s %s", tool.Tool, tool.Version), info.Size()})
	}
	return freed, nil
}
