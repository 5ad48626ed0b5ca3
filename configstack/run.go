// Package configstack finds the units of a stack, orders them, and runs them.
package configstack

import (
	"context"
	"os"

	"github.com/sirupsen/logrus"

	"tg/configstack/graph"
	"tg/configstack/outputs"
	"tg/configstack/unit"
	"tg/shell"
	"tg/util"
)

// A Run is one run of tg: all that its steps share.
type Run struct {
	Units   *unit.Runner
	Index   *graph.Index
	Outputs *outputs.Reader
	Console Console

	// snapshots holds the exports of git commits, which lie in the temporary folders.
	snapshots util.Once[string, *snapshot]
	temporary []string
	// generated holds the folders that stack files have generated in this run, with their files.
	generated map[string][]string
}

// Close removes the run's temporary folders.
func (r *Run) Close() {
	for _, dir := range r.temporary {
		if err := os.RemoveAll(dir); err != nil {
			r.Log().Warn(err)
		}
	}
}

// A Layout says how the output of a run's units shares the terminal.
type Layout int

const (
	// Alone gives each unit the terminal as it is. One unit runs at a time.
	Alone Layout = iota
	// Prefixed starts each line with the unit's name.
	Prefixed
	// Whole holds a unit's stdout back, and prints it unchanged when the unit ends.
	Whole
)

// A Console is where a run shows itself. It must be safe for concurrent use.
type Console interface {
	// Begin comes before the first Start of a queue.
	Begin(queue *graph.Queue, layout Layout)
	// Start returns a unit's streams, which are good until End.
	Start(node *graph.Node) shell.Streams
	// End comes once for each unit of the queue, started or not.
	End(result graph.Result)
	// Confirm asks a question. It is an error if no one can answer.
	Confirm(ctx context.Context, question string) (bool, error)
	// ConfirmFor asks about a running unit, below all that it has printed.
	ConfirmFor(ctx context.Context, node *graph.Node, question string) (bool, error)
}

// Log returns tg's own log.
func (r *Run) Log() logrus.FieldLogger { return r.Units.Own.Log }
