package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"tg/configstack/graph"
	"tg/configstack/unit"
)

// maxErrorLines is how much of each failure the summary repeats.
const maxErrorLines = 30

// Summary ends a run of many units: each failure's error again, then the counts.
func (t *Terminal) Summary(results []graph.Result, elapsed time.Duration, perUnit bool) {
	var text strings.Builder
	t.writeFailures(&text, results)
	fmt.Fprintf(&text, "\nSummary: %d unit(s) in %s\n", len(results), elapsed.Round(10*time.Millisecond))
	for _, line := range []struct {
		status graph.Status
		style  style
	}{{graph.Succeeded, green}, {graph.Failed, red}, {graph.EarlyExit, yellow}, {graph.Excluded, dim}} {
		group := withStatus(results, line.status)
		if len(group) == 0 {
			continue
		}
		fmt.Fprintf(&text, "  %s %d\n", t.paint(line.style, fmt.Sprintf("%-10s", line.status)), len(group))
		for _, result := range group {
			if perUnit || line.status == graph.Failed || line.status == graph.EarlyExit {
				fmt.Fprintf(&text, "    %s (%s)\n", result.Node.Name, note(result))
			}
		}
	}
	_, _ = io.WriteString(t.Stderr(), text.String())
	t.publishRun(results, elapsed)
}

// Failures repeats the errors of a run.
func (t *Terminal) Failures(results []graph.Result) {
	var text strings.Builder
	t.writeFailures(&text, results)
	_, _ = io.WriteString(t.Stderr(), text.String())
}

func withStatus(results []graph.Result, status graph.Status) []graph.Result {
	return slices.DeleteFunc(slices.Clone(results), func(result graph.Result) bool { return result.Status != status })
}

// note says why a unit did not run, or else how long it took.
func note(result graph.Result) string {
	switch {
	case result.Reason != "":
		return result.Reason
	case result.Behind != nil:
		return "behind " + result.Behind.Name
	}
	return result.Ended.Sub(result.Started).Round(10 * time.Millisecond).String()
}

// writeFailures shows an error once, however many units it stopped.
func (t *Terminal) writeFailures(text *strings.Builder, results []graph.Result) {
	var causes []string
	names, messages := map[string][]string{}, map[string]string{}
	for _, result := range withStatus(results, graph.Failed) {
		err := unit.WithStderr(result.Err)
		cause := graph.Cause(err)
		if names[cause] == nil {
			causes, messages[cause] = append(causes, cause), err.Error()
		}
		names[cause] = append(names[cause], result.Node.Name)
	}
	for _, cause := range causes {
		lines := strings.Split(t.present(messages[cause]), "\n")
		if cut := len(lines) - maxErrorLines; cut > 1 {
			lines = append([]string{lines[0], fmt.Sprintf("(%d lines left out)", cut)}, lines[1+cut:]...)
		}
		fmt.Fprintf(text, "\n%s\n  %s\n", t.paint(red, "Failed: "+strings.Join(names[cause], ", ")), strings.Join(lines, "\n  "))
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
