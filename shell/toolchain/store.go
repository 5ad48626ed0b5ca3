package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-version"

	"tg/util"
)

// An Installation is a version that is ready to run.
type Installation struct {
	Tool    Tool   `json:"tool"`
	Version string `json:"version"`
	Path    string `json:"path"`
	// OnPath is set for a program that was found on PATH and not in tg's store.
	OnPath bool `json:"on_path"`
}

// Installed lists each tool's versions in the store, newest first, and then its
// program on PATH, if that tells its version.
func (r *Resolver) Installed(ctx context.Context) ([]Installation, error) {
	var all []Installation
	for _, tool := range []Tool{Terraform, Tofu} {
		stored, err := r.listStore(tool)
		if err != nil {
			return nil, err
		}
		for _, c := range stored {
			all = append(all, Installation{tool, c.version.String(), c.path, false})
		}
		if path := r.onPath(tool); path != "" {
			if found, err := r.releaseOf(ctx, path, r.opts.WorkingDir); err != nil {
				r.opts.Log.Warn(err)
			} else {
				all = append(all, Installation{found.tool, found.version.String(), path, true})
			}
		}
	}
	return all, nil
}

// Remove deletes a version from the store. It never touches a program on PATH.
func (r *Resolver) Remove(ctx context.Context, tool Tool, exact string) error {
	v, err := version.NewSemver(exact)
	if err != nil || !tool.valid() {
		return fmt.Errorf(`%q %q is not a tool and a version, such as "terraform" "1.9.8"`, tool, exact)
	}
	target := release{tool, v}
	program, err := r.storePath(target)
	if err != nil {
		return err
	}
	unlock, err := r.lock(ctx, target, program)
	if err != nil {
		return err
	}
	defer unlock()
	if !util.Exists(filepath.Dir(program)) {
		return fmt.Errorf(`tg has not installed %s; "tg toolchain list" shows what it has`, target)
	}
	r.stored.Forget(tool)
	r.installs.Forget(target.String())
	return os.RemoveAll(filepath.Dir(program))
}

// storeDir returns the folder that holds TOOL/VERSION/TOOL.
func (r *Resolver) storeDir() (string, error) {
	if dir := r.opts.Env.Get("TG_TOOLCHAIN_DIR"); dir != "" {
		return util.Resolve(r.opts.WorkingDir, dir), nil
	}
	cache, err := util.UserCacheDir(r.opts.Env)
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "toolchain"), nil
}

func (r *Resolver) storePath(of release) (string, error) {
	store, err := r.storeDir()
	return filepath.Join(store, string(of.tool), of.version.String(), of.tool.fileName()), err
}

// listStore returns the newest first. A folder's name is trusted for its version.
func (r *Resolver) listStore(tool Tool) ([]candidate, error) {
	store, err := r.storeDir()
	if err != nil {
		return nil, nil // With no place for a store, PATH can still serve.
	}
	folders, err := os.ReadDir(filepath.Join(store, string(tool)))
	if err != nil && !util.IsAbsent(err) {
		return nil, err
	}
	var found []candidate
	for _, folder := range folders {
		path := filepath.Join(store, string(tool), folder.Name(), tool.fileName())
		if v, err := version.NewSemver(folder.Name()); err == nil && util.IsFile(path) {
			found = append(found, candidate{release{tool, v}, path})
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return b.version.Compare(a.version) })
	return found, nil
}

// besideVersion returns a hidden name next to the version folder of program.
func besideVersion(program, suffix string) string {
	parent, name := filepath.Split(filepath.Dir(program))
	return filepath.Join(parent, "."+name+suffix)
}

func (r *Resolver) lock(ctx context.Context, of release, program string) (func(), error) {
	return util.Lock(ctx, besideVersion(program, ".lock"), func() {
		r.opts.Log.Infof("Waiting for another tg that is installing %s", of)
	})
}
