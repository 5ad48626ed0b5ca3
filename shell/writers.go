package shell

import (
	"bytes"
	"io"
	"sync"
)

const (
	tailSize = 64 << 10
	// maxLine is where a line without an end is broken, to bound memory.
	maxLine = 1 << 20
)

// Tee writes to w, and to also unless that is nil.
func Tee(w, also io.Writer) io.Writer {
	if also == nil {
		return w
	}
	return io.MultiWriter(w, also)
}

// A Tail keeps the last 64 KiB written to it. The zero value is ready to use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailSize):]...)
	if len(t.data) > 2*tailSize {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-tailSize:])]
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(0, len(t.data)-tailSize):])
}

// A LineWriter passes each complete line to a function, without its newline.
type LineWriter struct {
	mu      sync.Mutex
	emit    func(line []byte)
	partial []byte
}

// NewLineWriter returns a writer that calls emit for each line. emit must not keep the slice.
func NewLineWriter(emit func(line []byte)) *LineWriter { return &LineWriter{emit: emit} }

func (w *LineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for rest := p; len(rest) > 0; {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		w.partial, rest = append(w.partial, line...), after
		if whole || len(w.partial) >= maxLine {
			w.emit(w.partial)
			w.partial = w.partial[:0]
		}
	}
	return len(p), nil
}

// Flush passes on a last line that has no newline.
func (w *LineWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.partial) > 0 {
		w.emit(w.partial)
		w.partial = nil
	}
}
