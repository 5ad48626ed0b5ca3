package util

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// TreeSize returns the bytes of all files below dir. It follows no link, and
// does not count what cannot be read or goes away meanwhile.
func TreeSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return nil
		}
		if info, err := d.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// RemoveTree is os.RemoveAll for a tree in which an archive may have left read-only folders.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, PrivateDir) // The removal reports what is still in its way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// DiscardStore removes a directory. It first renames it to dir.trash, so that an interrupt cannot leave
// half-deleted entries that look complete. It also removes a dir.trash that an earlier interrupt left.
func DiscardStore(dir string) error {
	trash := dir + ".trash"
	if err := RemoveTree(trash); err != nil {
		return err
	}
	if err := os.Rename(dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return RemoveTree(trash)
}

// Subfolders returns the paths of the folders in dir. One that cannot be read has none.
func Subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
