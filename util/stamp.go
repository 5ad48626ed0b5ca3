package util

import (
	"io/fs"
	"strconv"
)

// Stamp returns a text that changes whenever a path's file is rewritten, or the path comes to lead
// to another file. It holds the inode's number, because a checkout can give two files the same
// size and times, and a link may be pointed from one to the other.
func Stamp(info fs.FileInfo) string {
	return EditStamp(info) + "." + strconv.FormatUint(inode(info), 36)
}

// EditStamp is Stamp without the inode's number, for a file of tg's own that is never a link.
// Where the system keeps one it holds the change time, which no program can set back.
//
// Its form must stay as it is: a stored one is the only proof that Terraform
// has not written to a state file since tg copied it.
func EditStamp(info fs.FileInfo) string {
	stamp := strconv.AppendInt(nil, info.Size(), 36)
	for _, part := range []int64{info.ModTime().UnixNano(), changeTime(info)} {
		stamp = strconv.AppendInt(append(stamp, '.'), part, 36)
	}
	return string(stamp)
}
