package util

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// CopyFile copies a file, and makes the folders above the copy. Whatever was at
// to is removed first, so nothing is ever written through a link.
func CopyFile(from, to string, mode fs.FileMode) error {
	source, err := open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := create(to, mode)
	if err != nil {
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), RemoveIfExists(to)); err != nil {
			return err
		}
		if target, err = create(to, mode); err != nil {
			return err
		}
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// open and create pass O_NONBLOCK. That saves four system calls in package
// os, and keeps open from blocking on a named pipe.
func open(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) }

// create fails if there is anything at path.
func create(path string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
}
