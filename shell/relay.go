package shell

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"time"
)

const (
	// pipeGrace is how long more output is awaited after a child has ended. A hook
	// may leave a daemon behind that holds the pipe open for good.
	pipeGrace = 5 * time.Second
	// graceSteps divides pipeGrace into steps, each of which waits for a write in progress. There are more
	// steps than it takes writes to empty a child's pipes, so a slow reader loses nothing.
	graceSteps = 50
)

type relayBuffer [32 << 10]byte

// A relay copies a child's output to writers that are not files. os/exec's own copying would drop the
// rest of the output after WaitDelay, even when the delay is only a slow reader's.
type relay struct {
	readingEnds, writingEnds []*os.File
	targets                  []io.Writer
	buffers                  *sync.Pool
	copying                  sync.WaitGroup

	// mu is held for each write.
	mu    sync.Mutex
	err   error
	ended bool
}

// newRelay gives cmd its pipes. Call begin once it has started, or has failed to.
func newRelay(cmd *exec.Cmd, buffers *sync.Pool) (*relay, error) {
	r := &relay{buffers: buffers}
	// If stdout and stderr are the same writer, they share one pipe, which keeps their order.
	joined := reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if _, direct := (*stream).(*os.File); direct || *stream == nil {
			continue
		}
		reading, writing, err := os.Pipe()
		if err != nil {
			r.begin()
			return nil, err
		}
		r.readingEnds, r.writingEnds, r.targets = append(r.readingEnds, reading), append(r.writingEnds, writing), append(r.targets, *stream)
		*stream = writing
		if joined {
			cmd.Stderr = writing
		}
	}
	return r, nil
}

func (r *relay) begin() {
	for i, reading := range r.readingEnds {
		_ = r.writingEnds[i].Close()
		r.copying.Go(func() {
			buffer, used := r.buffers.Get().(*relayBuffer)
			if !used {
				buffer = new(relayBuffer)
			}
			defer r.buffers.Put(buffer)
			// The wrapper hides the file's WriteTo method, which would allocate a buffer of its own.
			_, _ = io.CopyBuffer(relayWriter{r, r.targets[i]}, struct{ io.Reader }{reading}, buffer[:])
			_ = reading.Close()
		})
	}
}

// A relayWriter keeps the first write error for later and reports success,
// because closing the pipe would kill the child with SIGPIPE.
type relayWriter struct {
	relay *relay
	to    io.Writer
}

func (w relayWriter) Write(p []byte) (int, error) {
	w.relay.mu.Lock()
	defer w.relay.mu.Unlock()
	if w.relay.err == nil && !w.relay.ended {
		_, w.relay.err = w.to.Write(p)
	}
	return len(p), nil
}

// wait returns when the output has ended, or after pipeGrace. Time spent in a blocked
// write does not count. Nothing is written after it has returned.
func (r *relay) wait() error {
	copied := make(chan struct{})
	go func() {
		r.copying.Wait()
		close(copied)
	}()
	for step := 1; ; step++ {
		select {
		case <-copied:
			return r.err
		case <-time.After(pipeGrace / graceSteps):
		}
		r.mu.Lock()
		r.ended = step == graceSteps
		err := r.err
		r.mu.Unlock()
		if step == graceSteps {
			return err
		}
	}
}
