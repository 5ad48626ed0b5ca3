//go:build !linux && !darwin

package util

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }

func inode(fs.FileInfo) uint64 { return 0 }
