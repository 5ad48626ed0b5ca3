package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tg/util"
)

// An entry is the directory of one fetched source in the store. It is built
// elsewhere and renamed into place, so it is never seen half-written.
type entry string

// tree holds the source's files.
func (e entry) tree() string { return filepath.Join(string(e), "tree") }

// droppedLinksFile lists, a line each, the symlinks that were taken out of the tree.
func (e entry) droppedLinksFile() string { return filepath.Join(string(e), "dropped-links") }

// entriesWithPrefix returns the complete entries in dir whose names start with prefix.
func entriesWithPrefix(dir, prefix string) (found []entry) {
	all, _ := os.ReadDir(dir) // A store that cannot be read has nothing to offer.
	for _, item := range all {
		if e := entry(filepath.Join(dir, item.Name())); strings.HasPrefix(item.Name(), prefix) && util.IsDir(e.tree()) {
			found = append(found, e)
		}
	}
	return found
}

// A filler writes a source's files into an empty folder. It returns the name
// of the entry, or "" to have it named by a digest of the files.
type filler func(tree string) (name string, err error)

// build returns the entry named key if it exists. Otherwise it takes a lock on key
// and runs fill, which it retries after transient errors.
func (s *Store) build(ctx context.Context, key string, fill filler) (entry, error) {
	dir, err := s.dir()
	if err != nil {
		return "", err
	}
	known := entry(filepath.Join(dir, key))
	if !s.update && util.IsDir(known.tree()) {
		return known, nil
	}
	unlock, err := util.Lock(ctx, filepath.Join(dir, "locks", key), func() { s.log.Debug("Waiting for another fetch of the same source") })
	if err != nil {
		return "", err
	}
	defer unlock()
	if !s.update && util.IsDir(known.tree()) {
		return known, nil
	}

	scratch := filepath.Join(dir, "tmp", key)
	defer func() { _ = util.RemoveTree(scratch) }()
	var built entry
	name, err := retry(ctx, s, func() (string, error) {
		// A git that outlived a killed tg may still write here, so each attempt has a new folder.
		_ = util.RemoveTree(scratch)
		if err := os.MkdirAll(scratch, util.PrivateDir); err != nil {
			return "", err
		}
		attempt, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return "", err
		}
		built = entry(attempt)
		if err := os.Mkdir(built.tree(), 0o755); err != nil {
			return "", err
		}
		return fill(built.tree())
	})
	if err != nil {
		return "", err
	}
	if err := built.tidy(); err != nil {
		return "", err
	}
	if name == "" {
		digest, err := built.digest()
		if err != nil {
			return "", err
		}
		name = "files-" + digest
	}
	final := entry(filepath.Join(dir, name))
	return final, s.publish(built, final, scratch)
}

// publish renames built to final. If final exists it is kept, because an entry's name determines its
// content. Only --source-update compares the two, and replaces a damaged entry.
func (s *Store) publish(built, final entry, scratch string) error {
	if util.Exists(string(final)) {
		whole := util.IsDir(final.tree())
		if whole && s.update {
			want, err := built.digest()
			if err != nil {
				return err
			}
			have, err := final.digest()
			whole = err == nil && have == want
		}
		if whole {
			return nil
		}
		if err := os.Rename(string(final), filepath.Join(scratch, "damaged")); err != nil {
			return err
		}
	}
	err := os.Rename(string(built), string(final))
	if err != nil && util.IsDir(final.tree()) { // Another address led to the same files.
		return nil
	}
	return err
}

// digest returns a hash of the names, types and contents of all the files in the entry.
func (e entry) digest() (string, error) {
	sum := sha256.New()
	err := filepath.WalkDir(string(e), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(sum, "%q %v\n", util.Rel(string(e), path), info.Mode()&(fs.ModeType|0o100))
		switch {
		case d.IsDir():
			return nil
		case d.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			_, _ = fmt.Fprintf(sum, "%q\n", target)
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintln(sum, info.Size())
		_, err = io.Copy(sum, file)
		return errors.Join(err, file.Close())
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}
