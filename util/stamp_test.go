//go:build linux || darwin

package util

import (
	"io/fs"
	"os"
	"syscall"
	"testing"
)

// twin is another file with the same size and times.
type twin struct{ fs.FileInfo }

func (t twin) Sys() any {
	stat := *t.FileInfo.Sys().(*syscall.Stat_t)
	stat.Ino++
	return &stat
}

func TestStampTellsTwinsApart(t *testing.T) {
	info, err := os.Stat("stamp.go")
	if err != nil {
		t.Fatal(err)
	}
	if Stamp(info) == Stamp(twin{info}) || EditStamp(info) != EditStamp(twin{info}) {
		t.Errorf("got the stamps %s and %s, and the edit stamps %s and %s", Stamp(info), Stamp(twin{info}), EditStamp(info), EditStamp(twin{info}))
	}
}
