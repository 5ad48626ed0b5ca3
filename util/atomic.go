package util

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Modes of what only the user may read: caches, stores and saved plans.
const (
	PrivateDir  fs.FileMode = 0o700
	PrivateFile fs.FileMode = 0o600
)

// WriteFile replaces the file at path in one step, so that no reader and no
// crash ever sees a part of it. The folder must exist.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".tg-write-*")
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(mode), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// WriteRemakable is a faster WriteFile for a file that the next run can regenerate. A
// new file is written in place, so a crash may leave it incomplete.
func WriteRemakable(path string, data []byte, mode fs.FileMode) error {
	file, err := create(path, mode)
	if err != nil {
		return WriteFile(path, data, mode)
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// WriteIfChanged is WriteFile, but leaves a file that already holds data alone.
func WriteIfChanged(path string, data []byte, mode fs.FileMode) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return WriteFile(path, data, mode)
}

// RemoveIfExists removes a file. One that is already gone is no error.
func RemoveIfExists(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// WriteOutput writes a file that the user has named, and creates its parent directories. It writes into an
// existing file and does not replace it, because that may be /dev/stdout, a pipe or a symlink.
func WriteOutput(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// AppendFile adds to the end of a file, and makes it with that mode if there is none.
func AppendFile(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
