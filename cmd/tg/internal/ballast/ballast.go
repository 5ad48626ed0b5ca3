// Package ballast makes the heap look larger than it is, which spares the many
// collections of a small one. It imports nothing, so Go initialises it before
// the libraries, whose own start would otherwise set off a collection.
package ballast

// It is never touched, so it takes no memory.
var weight []byte //nolint:unused // Only the collector sees it.

func init() { weight = make([]byte, 12<<20) }
