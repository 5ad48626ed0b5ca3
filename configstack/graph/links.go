package graph

import (
	"path/filepath"

	"tg/config"
	"tg/util"
)

// A frame is one folder by two paths: as the working directory leads to it, and with its symlinks resolved.
type frame struct{ logical, real string }

func framesOf(root string) []frame {
	frames := []frame{{root, util.ResolveLinks(root)}}
	// Above a folder that is reached through no link, every path is real.
	for last := frames[0]; last.logical != last.real && !util.IsRepoRoot(last.logical); last = frames[len(frames)-1] {
		parent := filepath.Dir(last.logical)
		if parent == last.logical {
			break
		}
		frames = append(frames, frame{parent, util.ResolveLinks(parent)})
	}
	return frames
}

func (f frame) logicalPath(path string) (string, bool) {
	if f.logical == f.real || !util.Within(f.real, path) {
		return path, false
	}
	return filepath.Join(f.logical, util.Rel(f.real, path)), true
}

// Canonical returns a path by way of the working directory, if it leads into that
// directory by its real name. get_repo_root() resolves symlinks, and a checkout
// that is reached through one must not have each unit twice.
func (x *Index) Canonical(path string) string {
	logical, _ := x.frames[0].logicalPath(path)
	return logical
}

// A Twin is the unit that discovery would find in the same folder as another, which is reached through a symlink.
type Twin struct {
	Unit config.Unit
	// SameState says that both surely have one state, and OtherState that they surely have two.
	SameState, OtherState bool
}

// TwinOf returns nil unless a symlink gives a unit's folder another path.
func (x *Index) TwinOf(u config.Unit) *Twin {
	twin, _ := x.twins.Do(u, func() (*Twin, error) {
		dir := x.withoutLinks(u.Dir)
		if dir == u.Dir {
			return nil, nil
		}
		other := config.Unit{Path: filepath.Join(dir, util.Rel(u.Dir, u.Path)), Dir: dir, Module: u.Module}
		if u.File != "" {
			other.File = filepath.Join(dir, util.Rel(u.Dir, u.File))
		}
		same, sure := x.options.SameState(u, other)
		return &Twin{Unit: other, SameState: same && sure, OtherState: !same && sure}, nil
	})
	return twin
}

// withoutLinks resolves the symlinks in a path, but for those on the way to the working directory.
func (x *Index) withoutLinks(path string) string {
	resolved := util.ResolveLinks(path)
	for _, f := range x.frames {
		if logical, ok := f.logicalPath(resolved); ok {
			return logical
		}
	}
	return resolved
}
