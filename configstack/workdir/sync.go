package workdir

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tg/config/tfcode"
	"tg/util"
)

// Contents is what a cache directory should hold.
type Contents struct {
	Source Source
	// SourceFiles go at the top of the folder. A hook may edit their copies,
	// which stay so until the source changes.
	SourceFiles []File
	// UnitFiles go into Subdir, over the source's, and are restored on every run.
	UnitFiles []File
	Subdir    string
	// Generated names the files that the caller will write next, from the top of the folder.
	Generated []string
	// State names a local backend's file, if it lies in the folder.
	State string
	// Refresh restores the source's files even if the source is the same.
	Refresh bool
}

// Digest returns a Source.Version for a local source.
func Digest(files []File) string {
	var text strings.Builder
	for _, file := range files {
		if !file.Info.IsDir() && path.Base(file.Name) != LockFile {
			text.WriteString(file.Name + "\x00" + util.Stamp(file.Info) + "\x00")
		}
	}
	return util.HashName(text.String())
}

type transfer struct {
	File
	stamp string
	// restore undoes changes to the copy.
	restore bool
}

// Sync makes the folder hold c. State, .terraform and files that tg did not put there stay.
//
// It works in place, because moving state aside and back could lose it. The
// manifest says first what is about to change, so a run that is killed halfway
// leaves nothing that the next one takes for whole.
func (f *Cache) Sync(c Contents) error {
	wanted := map[string]transfer{}
	for _, file := range c.SourceFiles {
		wanted[file.Name] = transfer{file, util.Stamp(file.Info), c.Refresh || c.Source != f.manifest.Source}
	}
	for _, file := range c.UnitFiles {
		// init rewrites the lock file, and restoring it would mean another init on every run.
		restore := file.Name != LockFile
		file.Name = path.Join(c.Subdir, file.Name)
		wanted[file.Name] = transfer{file, util.Stamp(file.Info), restore}
	}
	pending, err := f.outdated(wanted, c)
	if err != nil {
		return err
	}
	stale, err := f.stale(wanted, c)
	if err != nil {
		return err
	}
	if len(pending)+len(stale) == 0 && !f.foreign && c.Source == f.manifest.Source && slices.Equal(c.Generated, f.manifest.Generated) {
		return nil
	}
	if err := f.begin(pending, c); err != nil {
		return err
	}
	for _, name := range stale {
		if err := f.remove(name); err != nil {
			return err
		}
	}
	for _, t := range pending {
		if err := f.copy(t, isState(t.Name, c.State)); err != nil {
			return err
		}
	}
	f.manifest.Source, f.manifest.Generated, f.foreign = c.Source, c.Generated, false
	return f.save()
}

// Supplies reports whether the source or the unit has a file at path, as of the last Sync.
func (f *Cache) Supplies(path string) bool {
	_, ok := f.manifest.Files[util.Rel(f.root, path)]
	return ok
}

func (f *Cache) begin(pending []transfer, c Contents) error {
	if err := os.MkdirAll(f.path(c.Subdir), util.PrivateDir); err != nil {
		return err
	}
	// Terragrunt would trust its own record of the folder, which is about to be wrong.
	if err := util.RemoveIfExists(f.path(".terragrunt-source-version")); err != nil || f.foreign {
		return err
	}
	for _, t := range pending {
		if !t.Info.IsDir() && !isState(t.Name, c.State) {
			f.manifest.Files[t.Name] = copied{}
		}
	}
	f.manifest.Source = Source{}
	return f.save()
}

func (f *Cache) outdated(wanted map[string]transfer, c Contents) ([]transfer, error) {
	var pending []transfer
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		t, last := wanted[name], f.manifest.Files[name]
		info, err := os.Lstat(f.path(name))
		switch {
		case t.Info.IsDir():
			if err != nil {
				pending = append(pending, t)
			}
		case isState(name, c.State):
			seed, err := f.mustSeed(&t, info, c.Subdir)
			if err != nil {
				return nil, err
			}
			if seed {
				pending = append(pending, t)
			}
		case err != nil, last.From != t.stamp, slices.Contains(f.manifest.Generated, name), t.restore && last.To != util.EditStamp(info):
			pending = append(pending, t)
		}
	}
	return pending, nil
}

func (f *Cache) stale(wanted map[string]transfer, c Contents) ([]string, error) {
	had := slices.AppendSeq(slices.Clone(f.manifest.Generated), maps.Keys(f.manifest.Files))
	if f.foreign { // Nothing says what is a leftover, so at least no old code may stay.
		entries, err := os.ReadDir(f.path(c.Subdir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); tfcode.IsCode(name) || strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfvars") {
				had = append(had, path.Join(c.Subdir, name))
			}
		}
	}
	return slices.DeleteFunc(had, func(name string) bool {
		_, keep := wanted[name]
		_, wasCopied := f.manifest.Files[name]
		return keep || isState(name, c.State) || !filepath.IsLocal(name) || !wasCopied && !f.foreign && slices.Contains(c.Generated, name)
	}), nil
}

func (f *Cache) remove(name string) error {
	if err := util.RemoveIfExists(f.path(name)); err != nil {
		return err
	}
	delete(f.manifest.Files, name)
	// Folders go with their last file. Remove fails on one that is not empty.
	for dir := path.Dir(name); dir != "." && os.Remove(f.path(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func (f *Cache) copy(t transfer, state bool) error {
	target := f.path(t.Name)
	if t.Info.IsDir() {
		return os.MkdirAll(target, 0o755)
	}
	write := util.CopyFile
	if state { // Half a state must never be seen.
		write = copyWhole
	}
	if err := write(t.Path, target, t.Info.Mode().Perm()|0o200); err != nil {
		return err
	}
	info, err := os.Lstat(target)
	if err == nil {
		f.manifest.Files[t.Name] = copied{From: t.stamp, To: util.EditStamp(info)}
	}
	return err
}
