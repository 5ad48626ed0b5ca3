package configstack

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/config/tfcode"
	"tg/configstack/graph"
	"tg/configstack/unit"
	"tg/remote/source"
	"tg/shell/terraform"
	"tg/util"
)

// An Extent says how much of a Read's path is read.
type Extent int

const (
	// OneFile is a file, which need not exist: the unit may have looked for it.
	OneFile Extent = iota
	// TopFiles is the files in a folder itself.
	TopFiles
	// OwnTree is the unit's folder at any depth, less the folders of other units.
	OwnTree
	// WholeTree is a folder at any depth.
	WholeTree
)

// A Read is a file or a folder that a unit reads.
type Read struct {
	// Path is absolute.
	Path   string
	Extent Extent
	// Listed marks the files that reading= selects on, which are Terragrunt's:
	// those of includes and of its own functions, and the code of a local source.
	Listed bool
}

// Reads returns the files and folders that a unit or a stack file reads, sorted.
// It reads no state. Of a unit that cannot be evaluated it returns what is known.
func (s *Stack) Reads(ctx context.Context, node *graph.Node) []Read {
	if from, absent := s.origins[node]; absent {
		return from.shot.realReads(ctx, from.node)
	}
	reads, _ := s.reads.Do(node, func() ([]Read, error) {
		list := readList{}
		list.add(node.File, OneFile, false)
		if node.Stack {
			s.addStackReads(ctx, list, node)
		} else if !node.Missing {
			s.addUnitReads(ctx, list, node)
		}
		return list.sorted(), nil
	})
	return reads
}

func (s *Stack) addUnitReads(ctx context.Context, list readList, node *graph.Node) {
	target := s.run.Units.Target(ctx, node.Unit, s.command, nil)
	list.addFiles(target.AllFiles(), node.File)
	if hasSource, _ := target.HasSource(); hasSource || tfcode.HasCode(node.Path) {
		list.add(node.Path, OwnTree, false)
	} else { // A root terragrunt.hcl does not read all that is below it.
		list.add(node.Path, TopFiles, false)
	}
	s.addCode(list, node.Path, false)
	if dir, local := s.localSource(target); local {
		list.add(dir, WholeTree, false)
		s.addCode(list, dir, true)
	}
	if mirror := target.Mirror(); mirror != nil {
		list.add(node.Dir, OwnTree, false)
		for _, path := range mirror.Outside {
			list.add(path, extentOf(path), false)
		}
	}
	settings, _ := target.Static().Terraform()
	for _, path := range argumentFiles(settings) {
		if path = util.Resolve(node.Dir, path); !util.IsDir(path) {
			list.add(path, OneFile, false)
		}
	}
	// Choosing the tool reports a faulty file.
	versions, _ := s.run.Units.Tools.VersionFiles(node.Path)
	tools, _ := s.run.Units.Project.Path(node.Path)
	for _, path := range append(versions, tools) {
		list.add(path, OneFile, false)
	}
}

func (s *Stack) localSource(target *unit.Target) (dir string, ok bool) {
	placement, _ := target.Placement()
	raw, err := s.run.Units.Overrides.Apply(target.Unit().Path, placement.Source.Value)
	if err != nil || raw == "" {
		return "", false
	}
	address, err := source.Parse(raw, target.Unit().Dir)
	if err != nil {
		return "", false
	}
	root, local := address.LocalRoot()
	return filepath.Join(root, address.Subdir()), local
}

// addCode adds the local modules that the code in dir calls, and what they name outside their folders.
func (s *Stack) addCode(list readList, dir string, listed bool) {
	for _, tofu := range []bool{true, false} {
		root, err := s.run.Units.Code.Read(dir, tofu)
		if err != nil {
			return
		}
		differs := false
		for _, module := range s.run.Units.Code.Tree(root, tofu) {
			differs = differs || module.HasTofuFiles
			if module != root {
				list.add(module.Dir, WholeTree, false)
			}
			for _, path := range module.ParentPaths {
				if path = filepath.Join(module.Dir, path); !util.Within(path, module.Dir) {
					list.add(path, extentOf(path), false)
				}
			}
		}
		for _, name := range root.Files {
			list.add(filepath.Join(dir, name), OneFile, listed)
		}
		if !differs {
			return
		}
	}
}

// argumentFiles returns the var-files, the backend's files and the hooks' scripts that a terraform block names.
func argumentFiles(settings config.Terraform) (paths []string) {
	for _, extra := range settings.ExtraArguments {
		paths = slices.Concat(paths, extra.RequiredVarFiles, extra.OptionalVarFiles)
		flags, _ := terraform.ParseFlags(extra.Arguments)
		for _, flag := range flags {
			if flag.Name == "var-file" || flag.Name == "backend-config" && !strings.Contains(flag.Value, "=") {
				paths = append(paths, flag.Value)
			}
		}
	}
	for _, hook := range slices.Concat(settings.BeforeHooks, settings.AfterHooks, settings.ErrorHooks) {
		for _, word := range hook.Execute {
			if filepath.IsAbs(word) && util.IsFile(word) {
				paths = append(paths, word)
			}
		}
	}
	return paths
}

func extentOf(path string) Extent {
	if util.IsDir(path) {
		return WholeTree
	}
	return OneFile
}

type readList map[string]Read

func (l readList) addFiles(files map[string]config.Reading, own string) {
	for path, how := range files {
		extent := extentOf(path)
		l.add(path, extent, how == config.ReadAsConfig && extent == OneFile && path != own)
	}
}

// add also adds what the links in a folder lead to, as to a shared providers.tf.
func (l readList) add(path string, extent Extent, listed bool) {
	known, seen := l[path]
	if path == "" || seen && known.Extent >= extent && (known.Listed || !listed) {
		return
	}
	l[path] = Read{Path: path, Extent: max(extent, known.Extent), Listed: listed || known.Listed}
	if extent == OneFile {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if target, err := filepath.EvalSymlinks(filepath.Join(path, entry.Name())); err == nil {
			l.add(target, extentOf(target), false)
		}
	}
}

func (l readList) sorted() []Read {
	return slices.SortedFunc(maps.Values(l), func(a, b Read) int { return cmp.Compare(a.Path, b.Path) })
}

// listedReads returns the paths that reading= selects on.
func (s *Stack) listedReads(ctx context.Context, node *graph.Node) (paths []string) {
	for _, read := range s.Reads(ctx, node) {
		if read.Listed {
			paths = append(paths, s.run.Index.Canonical(read.Path))
		}
	}
	return paths
}
