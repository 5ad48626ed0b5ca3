package shell

import (
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// canShelter says whether, on this system, a child can outlive a killed tg long enough to stop cleanly.
const canShelter = true

// shelterPipeSize makes room for what a program prints while it stops, when tg is no longer there to read it.
const shelterPipeSize = 256 << 10

// shelter makes cmd inherit the reading ends of its own output pipes. Otherwise, once tg
// is killed, the child's next write would kill it with SIGPIPE.
func shelter(cmd *exec.Cmd, readingEnds []*os.File) {
	for _, end := range readingEnds {
		_, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, shelterPipeSize) // If this fails, the default size is usually enough.
	}
	cmd.ExtraFiles = readingEnds
}
