package providers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"tg/util"
)

// A view is the private plugin cache of one init. Two inits cannot share one, because Terraform unpacks
// a download over whatever its cache holds, even through symlinks. A view links only to the packages of
// the store that Terraform will accept without downloading them again.
type view struct {
	store     store
	dir       string
	installed string // The cache directory's .terraform/providers.
	before    lockFile
	readOnly  bool // With -lockfile=readonly, close restores the lock file.
	offered   map[slot]record
}

// open creates the view's directory, and links the usable packages into it.
func (v *view) open() error {
	if err := os.RemoveAll(v.dir); err != nil { // A killed tg may have left it.
		return err
	}
	if err := os.MkdirAll(v.dir, util.PrivateDir); err != nil {
		return err
	}
	v.offered = map[slot]record{}
	own := map[string][]string{}
	for _, r := range v.store.records() {
		p, pinned := v.before.pins[r.Slot.provider()]
		if pinned && p.version == r.Slot.version() {
			if !r.meets(p) {
				continue
			}
			// Terraform cannot check an unpacked package against zip hashes, so the lock file
			// gets the h1: hash, which Terraform would add after a download.
			own[r.Slot.provider()] = append(own[r.Slot.provider()], r.Hash)
		} else if len(r.Published) == 0 {
			continue // A new lock file would lack the other platforms' hashes.
		}
		v.offered[r.Slot] = r
	}
	for at, r := range v.offered {
		if err := link(v.store.packageDir(r), filepath.Join(v.dir, string(at))); err != nil {
			return err
		}
	}
	return v.before.addHashes(own)
}

// close moves new downloads into the store, and makes the cache directory link to the store. It
// also gives the lock file the hashes that a download would have added.
func (v *view) close(workDir string) error {
	after, err := readLockFile(workDir)
	if err != nil {
		return err
	}
	// Terraform may have resolved the symlinks in the view's path.
	resolved, _ := filepath.EvalSymlinks(v.dir)
	published := map[string][]string{}
	for _, at := range slots(v.installed) {
		installed, cached := filepath.Join(v.installed, string(at)), filepath.Join(v.dir, string(at))
		r, offered := v.offered[at]
		was, now := v.before.pins[at.provider()], after.pins[at.provider()]
		newlyPinned := was.version != at.version() && now.version == at.version()
		if offered && newlyPinned && slices.Contains(now.hashes, r.Hash) {
			published[at.provider()] = r.Published
		}
		if target, _ := os.Readlink(installed); target != cached && target != filepath.Join(resolved, string(at)) {
			continue
		}
		// A link in the view leads to the store, or to a folder of the user's mirror.
		home, err := os.Readlink(cached)
		if err != nil {
			if home, err = v.store.adopt(cached, at, was, now); err != nil {
				return err
			}
		}
		if err := link(util.Resolve(filepath.Dir(cached), home), installed); err != nil {
			return err
		}
	}
	if v.readOnly && v.before.text != nil {
		err = v.before.write(v.before.text)
	} else {
		err = after.addHashes(published)
	}
	return errors.Join(err, os.RemoveAll(v.dir))
}

func link(target, at string) error {
	if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
		return err
	}
	if err := util.RemoveIfExists(at); err != nil {
		return err
	}
	return os.Symlink(target, at)
}
