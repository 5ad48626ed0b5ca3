package review

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// contextLines is how many unchanged lines stay on each side of a change, while any do.
	contextLines = 3
	// contextRunes is the same for the characters of a value that has one line.
	contextRunes = 30
	// shortLines and shortRunes are what is left of a long value from the level withShortValues on.
	shortLines = 20
	shortRunes = 400
)

// A listing is the text in a unit's code block in Markdown.
type listing struct {
	level detail
	text  strings.Builder
}

// line adds a line. Each starts with a sign or is indented by four, so none can close the code block.
func (l *listing) line(sign string, indent int, text string) {
	fmt.Fprintf(&l.text, "%-*s%s\n", indent, sign, visible(text))
}

func (l *listing) heading(sign, text string) { l.line(sign, 2, text) }

func (l *listing) unit(unit Unit) {
	if unit.Failure != nil && l.level < withAddresses {
		l.problems(unit.Failure.Problems)
	}
	if l.level < withLosses {
		for _, drift := range unit.Drift {
			l.heading("#", drift.Address+" "+drift.DriftText())
			if drift.Verb() == ToChange { // The change that makes a deleted object anew has its values.
				l.values(drift.Attributes, withAddresses)
			}
		}
	}
	for _, change := range unit.Changes {
		if l.level < withLosses || change.Loses() {
			l.change(change)
		}
	}
	if l.level >= withLosses {
		return
	}
	for _, invocation := range unit.Invocations {
		l.heading("!", invocation.String())
		l.values(invocation.Attributes, withUpdatedValues)
	}
	for _, output := range unit.Outputs {
		l.heading("#", fmt.Sprintf("output %s: %s", output.Name, output.Change))
		l.values(output.Values, withUpdatedValues)
	}
}

func (l *listing) problems(problems []Problem) {
	for _, problem := range problems {
		l.heading("-", "Error: "+l.short(problem.String()))
		for line := range strings.Lines(l.short(problem.Detail)) {
			l.line("", 6, strings.TrimRight(line, "\r\n"))
		}
	}
}

func (l *listing) change(change Change) {
	sign, dropAt := "!", withUpdatedValues
	if change.Loses() {
		sign = "-"
	} else if change.Verb() == ToAdd {
		sign = "+"
	}
	if change.Verb() == ToChange || change.Verb() == ToReplace {
		dropAt = withAddresses
	}
	l.heading(sign, change.String())
	l.values(change.Attributes, dropAt)
	for _, kept := range change.Unchanged {
		kept.Note = "unchanged"
		l.values([]Difference{kept}, withChangedParts)
	}
}

// values lists differences, unless the level is dropAt or beyond.
func (l *listing) values(differences []Difference, dropAt detail) {
	if l.level >= dropAt {
		return
	}
	for _, difference := range differences {
		if l.level >= withChangedParts {
			difference.Before, difference.After = withoutSharedEnds(difference.Before, difference.After)
		}
		difference.Before, difference.After = l.short(difference.Before), l.short(difference.After)
		l.line("", 6, difference.String())
		l.lines(difference)
	}
}

func (l *listing) lines(difference Difference) {
	const indent = 10
	passages := []Passage{{Lines: difference.Lines}}
	if l.level == withContext {
		passages = difference.Passages(contextLines)
	} else if l.level > withContext {
		passages = difference.Passages(0)
	}
	// The two kinds are counted apart, so that the old lines cannot crowd out the new ones.
	seen, cut := map[Edit]int{}, 0
	for _, passage := range passages {
		if passage.Folded {
			if cut == 0 {
				l.line("#", indent, fmt.Sprintf("(%d unchanged line(s))", len(passage.Lines)))
			}
			continue
		}
		for _, line := range passage.Lines {
			seen[line.Edit]++
			if l.level >= withShortValues && seen[line.Edit] > shortLines {
				cut++
			} else {
				l.line(string(line.Edit), indent, l.short(line.Text))
			}
		}
	}
	if cut > 0 {
		l.line("#", indent, fmt.Sprintf("(cut: %d more line(s) that change)", cut))
	}
}

// short cuts a long text if the level asks for that, and says so.
func (l *listing) short(text string) string {
	if l.level < withShortValues || utf8.RuneCountInString(text) <= shortRunes {
		return text
	}
	return string([]rune(text)[:shortRunes]) + "... (cut)"
}

// withoutSharedEnds drops most of what two texts have in common at the start and at the end.
func withoutSharedEnds(before, after string) (string, string) {
	a, b := []rune(before), []rune(after)
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	trim := func(text []rune) string {
		start, end, prefix, suffix := 0, len(text), "", ""
		if head > 2*contextRunes {
			start, prefix = head-contextRunes, "(unchanged) ..."
		}
		if tail > 2*contextRunes {
			end, suffix = end-tail+contextRunes, "... (unchanged)"
		}
		return prefix + string(text[start:end]) + suffix
	}
	return trim(a), trim(b)
}
