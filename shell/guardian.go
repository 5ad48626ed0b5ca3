package shell

import (
	"fmt"
	"io"
	"os/exec"
)

// A guardian is a helper process that stops Terraform cleanly if tg is killed with SIGKILL. When its stdin closes,
// it sends one SIGTERM to each process ID on the last line that it has read. It is nil where there is no shell.
//
// Linux's PR_SET_PDEATHSIG cannot do this: it sends a signal for each thread of tg that ends,
// and after a second signal Terraform exits without saving its state.
type guardian struct{ stdin io.WriteCloser }

func startGuardian() *guardian {
	if !canShelter {
		return nil
	}
	// The guardian ignores the signals that tg handles, because tg forwards those itself.
	cmd := exec.Command("/bin/sh", "-c", `trap '' INT TERM HUP; ids=; while read -r line; do ids=$line; done; [ -z "$ids" ] || kill -TERM $ids`)
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	go func() { _ = cmd.Wait() }()
	return &guardian{stdin}
}

// updateGuardian sends the guardian the IDs of the children that hold state
// and have not had a signal yet. The caller holds mu.
func (r *Runner) updateGuardian() {
	if r.guardian == nil {
		return
	}
	var line []byte
	for process, child := range r.children {
		if child.holdsState && !child.stopping {
			line = fmt.Appendf(line, "%d ", process.Pid)
		}
	}
	_, _ = r.guardian.stdin.Write(append(line, '\n'))
}

func (g *guardian) dismiss() {
	if g != nil {
		_ = g.stdin.Close()
	}
}
