package hclfile

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"tg/config/disk"
)

const (
	maxShownProblems = 20
	maxShownLine     = 200
)

// A Problem is a diagnostic, with the way to the file that it is in.
type Problem struct {
	*hcl.Diagnostic
	// Via holds the include blocks and calls that led there, nearest first.
	Via []hcl.Range
}

// An Error is every problem that was found in one pass. It shows source lines
// and never values, which may be sensitive.
type Error struct{ Problems []Problem }

// NewError returns the errors among diags as an *Error, or nil if there is none.
func NewError(diags hcl.Diagnostics) error {
	var problems []Problem
	for _, diag := range diags {
		if diag.Severity == hcl.DiagError {
			problems = append(problems, Problem{Diagnostic: diag})
		}
	}
	if problems == nil {
		return nil
	}
	return &Error{problems}
}

// ErrorAt returns an *Error of one problem. See Errorf.
func ErrorAt(at hcl.Range, summary, format string, args ...any) error {
	return NewError(hcl.Diagnostics{Errorf(at, summary, format, args...)})
}

func (e *Error) Error() string {
	var text strings.Builder
	for i, problem := range e.Problems {
		if i == maxShownProblems {
			fmt.Fprintf(&text, "And %d more.", len(e.Problems)-i)
			break
		}
		problem.write(&text)
		text.WriteString("\n")
	}
	return strings.TrimSpace(text.String())
}

func (p Problem) write(text *strings.Builder) {
	if p.Subject == nil {
		fmt.Fprintf(text, "%s\n", p.Summary)
	} else {
		fmt.Fprintf(text, "%s: %s\n", Place(*p.Subject), p.Summary)
		if line := sourceLine(*p.Subject); line != "" {
			fmt.Fprintf(text, "  %4d | %s\n", p.Subject.Start.Line, line)
		}
	}
	if p.Detail != "" {
		fmt.Fprintf(text, "  %s\n", strings.ReplaceAll(strings.TrimSpace(p.Detail), "\n", "\n  "))
	}
	for _, via := range p.Via {
		fmt.Fprintf(text, "  reached from %s\n", Place(via))
	}
}

// Place prints a range as FILE:LINE.
func Place(at hcl.Range) string { return fmt.Sprintf("%s:%d", at.Filename, at.Start.Line) }

// sourceLine reads the file again, so that no run keeps text for errors that it will not have.
func sourceLine(at hcl.Range) string {
	var uncached *disk.Files
	text, err := uncached.Text(at.Filename)
	if err != nil {
		return ""
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number == at.Start.Line {
			line = bytes.TrimRight(line, " \t\r\n")
			if len(line) > maxShownLine {
				return strings.ToValidUTF8(string(line[:maxShownLine]), "") + " ..."
			}
			return string(line)
		}
	}
	return ""
}
