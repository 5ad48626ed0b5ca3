package unit

import (
	"io/fs"
	"path/filepath"
	"slices"

	"tg/config"
	"tg/config/hclfile"
	"tg/configstack/workdir"
	"tg/remote/source"
	"tg/util"
)

// CacheName is the folder in a unit where its working folders are, by default.
const CacheName = ".terragrunt-cache"

// IsCache reports whether a folder with these entries is a working folder, of
// tg's or of Terragrunt's. A download_dir may have any name, and holds copies of units' files.
func IsCache(entries []fs.DirEntry) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == workdir.ManifestName || entry.Name() == ".terragrunt-source-version"
	})
}

// A Folder says where Terraform runs for a unit.
type Folder struct {
	// Dir is where Terraform runs.
	Dir string
	// Root is the unit's folder in the cache, at Terragrunt's path. It holds Dir, unless InPlace.
	Root        string
	DownloadDir string
	// InPlace says that Dir is the user's own folder.
	InPlace bool
	// Source is nil for a unit without one.
	Source *source.Address
	// misplaced is why a unit would run in place, if its state were not in the cache.
	misplaced string
	// sharedRoot is set where several states use one Dir. It is the Root that they lock.
	sharedRoot string
	mirror     *config.Mirror
}

// Folder returns the unit's working folder. It fetches nothing and changes nothing.
func (t *Target) Folder() (Folder, error) { return t.runner.locate(t.Evaluation) }

func (r *Runner) locate(e *config.Evaluation) (Folder, error) {
	placement, err := e.Placement()
	if err != nil {
		return Folder{}, err
	}
	u := e.Unit()
	export := r.exports[u.Path]
	home := export.home(u)
	folder := Folder{DownloadDir: r.DownloadDir}
	if folder.DownloadDir == "" && placement.DownloadDir != "" {
		folder.DownloadDir = util.Resolve(home.Dir, export.real(placement.DownloadDir))
	} else if folder.DownloadDir == "" {
		folder.DownloadDir = filepath.Join(home.Path, CacheName)
	}
	vars := e.StateVariables()
	key, err := cacheKey(home.Path, vars)
	if err != nil {
		return Folder{}, err
	}
	if folder.mirror = e.Mirror(); folder.mirror != nil {
		folder.Root = filepath.Join(folder.DownloadDir, key, mirrorName)
		folder.Dir = filepath.Join(folder.Root, util.Rel(folder.mirror.Top, u.Dir))
		return folder, nil
	}
	raw, err := r.Overrides.Apply(u.Path, placement.Source.Value)
	if err != nil {
		return Folder{}, err
	}
	own := raw == ""
	if own { // Terragrunt takes the unit's own folder as its source.
		if raw, err = filepath.EvalSymlinks(u.Dir); err != nil {
			return Folder{}, err
		}
		raw = filepath.Join(raw, util.Rel(u.Dir, u.Path))
	}
	address, err := source.Parse(raw, u.Dir)
	if err != nil && raw == placement.Source.Value {
		err = hclfile.ErrorAt(placement.Source.At, "Invalid source", "%s", err)
	}
	if err != nil {
		return Folder{}, err
	}
	rootURL, err := export.rootURL(raw, address)
	if err != nil {
		return Folder{}, err
	}
	folder.Root = filepath.Join(folder.DownloadDir, key, util.HashName(rootURL))
	folder.Dir = filepath.Join(folder.Root, filepath.FromSlash(address.Subdir()))
	if !own {
		folder.Source = &address
		return folder, nil
	}
	if u.Path != u.Dir { // It has no folder of its own to run in.
		return folder, nil
	}
	if folder, err = r.placeOwnCode(e, home.Dir, folder); folder.InPlace && len(vars) > 0 {
		folder.sharedRoot = filepath.Join(folder.DownloadDir, util.HashName(filepath.ToSlash(home.Path)), filepath.Base(folder.Root))
	}
	return folder, err
}

// Env returns env as Terraform gets it in this folder. Where several states
// use the user's own folder, each has its .terraform in the cache.
func (f Folder) Env(env util.Env) util.Env {
	if f.sharedRoot == "" || env.Get("TF_DATA_DIR") != "" {
		return env
	}
	return env.Set("TF_DATA_DIR", filepath.Join(f.Root, ".terraform"))
}
