package toolchain

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// A progressBar redraws one line of the terminal. Downloads that overlap take turns on it.
type progressBar struct {
	resolver   *Resolver
	label      string
	size, done int64
	drawn      time.Time
}

// Write counts the bytes that have been downloaded.
func (b *progressBar) Write(p []byte) (int, error) {
	b.advance(len(p))
	return len(p), nil
}

func (b *progressBar) advance(n int) {
	const width, mib, interval = 30, 1 << 20, 100 * time.Millisecond
	b.done += int64(n)
	if time.Since(b.drawn) < interval && b.done != b.size {
		return
	}
	b.drawn = time.Now()
	if b.size <= 0 {
		b.draw(fmt.Sprintf("%s %.1f MiB", b.label, float64(b.done)/mib))
		return
	}
	filled := strings.Repeat("=", int(width*min(b.done, b.size)/b.size))
	b.draw(fmt.Sprintf("%s [%-*s] %3d%% of %.1f MiB", b.label, width, filled, 100*b.done/b.size, float64(b.size)/mib))
}

func (b *progressBar) clear() { b.draw("") }

func (b *progressBar) draw(line string) {
	if out := b.resolver.opts.Progress; out != nil {
		b.resolver.drawing.Lock()
		defer b.resolver.drawing.Unlock()
		_, _ = io.WriteString(out, "\r\x1b[K"+line)
	}
}
