package review

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A pageValue is a Difference as the page shows it: as lines, in which the changed parts are marked.
type pageValue struct {
	Difference
	// Stays is set for a value that is shown although it does not change.
	Stays    bool
	Passages []pagePassage
}

type pagePassage struct {
	Lines  []pageLine
	Folded bool
}

type pageLine struct {
	Edit  Edit
	Spans []pageSpan
}

// A pageSpan is a part of a line. Changed is set if the other value does not have it.
type pageSpan struct {
	Text    string
	Changed bool
}

func pageValues(changed, unchanged []Difference) (values []pageValue) {
	const context = 3
	for _, difference := range changed {
		difference.Lines = asLines(difference)
		value := pageValue{Difference: difference}
		for _, passage := range difference.Passages(context) {
			value.Passages = append(value.Passages, pagePassage{markLines(passage.Lines), passage.Folded})
		}
		values = append(values, value)
	}
	for _, difference := range unchanged {
		lines := plainLines(asLines(difference))
		for i := range lines {
			lines[i].Edit = LineKept
		}
		values = append(values, pageValue{Difference: difference, Stays: true, Passages: []pagePassage{{Lines: lines}}})
	}
	return values
}

// asLines gives a value of one line the form of a longer one.
func asLines(difference Difference) []Line {
	lines := slices.Clip(difference.Lines)
	if difference.Before != "" {
		lines = append(lines, Line{Edit: LineRemoved, Text: difference.Before})
	}
	if difference.After != "" {
		lines = append(lines, Line{Edit: LineAdded, Text: difference.After})
	}
	return lines
}

func plainLines(lines []Line) (plain []pageLine) {
	for _, line := range lines {
		plain = append(plain, pageLine{line.Edit, []pageSpan{{Text: line.Text}}})
	}
	return plain
}

// markLines marks what differs between each run of removed lines and the added lines that follow it.
func markLines(lines []Line) (marked []pageLine) {
	take := func(edit Edit) []Line {
		n := 0
		for n < len(lines) && lines[n].Edit == edit {
			n++
		}
		run := lines[:n]
		lines = lines[n:]
		return run
	}
	for len(lines) > 0 {
		marked = append(marked, plainLines(take(LineKept))...)
		removed := take(LineRemoved)
		added := take(LineAdded)
		if !isComparable(removed) || !isComparable(added) {
			marked = append(marked, plainLines(slices.Concat(removed, added))...)
			continue
		}
		before, after := markWords(wordsOf(removed), wordsOf(added))
		marked = append(marked, joinWords(LineRemoved, before)...)
		marked = append(marked, joinWords(LineAdded, after)...)
	}
	return marked
}

// isComparable reports whether the lines show a value, and not a placeholder for one.
func isComparable(lines []Line) bool {
	return len(lines) > 0 && lines[0].Text != unknownText && lines[0].Text != hiddenText
}

// endOfLine stands between the words of two lines. No word is empty, so it cannot be taken for one.
const endOfLine = ""

// wordsOf splits lines into runs of letters and digits, and single other characters.
// A long run, such as base64, is split too, so that a small change in it gets a small mark.
func wordsOf(lines []Line) (words []string) {
	const longest = 40
	isBreak := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	for i, line := range lines {
		if i > 0 {
			words = append(words, endOfLine)
		}
		for text := line.Text; text != ""; {
			end := strings.IndexFunc(text, isBreak)
			if end < 0 {
				end = len(text)
			} else if end == 0 {
				_, end = utf8.DecodeRuneInString(text)
			}
			if end > longest {
				words = append(words, strings.Split(text[:end], "")...)
			} else {
				words = append(words, text[:end])
			}
			text = text[end:]
		}
	}
	return words
}

// markWords returns a span for each word of the two values.
func markWords(before, after []string) (oldSpans, newSpans []pageSpan) {
	spansOf := func(words []string) []pageSpan {
		spans := make([]pageSpan, len(words))
		for i, word := range words {
			spans[i].Text = word
		}
		return spans
	}
	oldSpans, newSpans = spansOf(before), spansOf(after)
	for _, edit := range editsBetween(before, after) {
		for i := edit.Start; i < edit.End; i++ {
			oldSpans[i].Changed = true
		}
		for i := edit.ReplStart; i < edit.ReplEnd; i++ {
			newSpans[i].Changed = true
		}
	}
	return oldSpans, newSpans
}

// joinWords puts the words back into lines, with one span for each run that is marked alike.
func joinWords(edit Edit, words []pageSpan) (lines []pageLine) {
	line := pageLine{Edit: edit}
	var run strings.Builder
	for i, word := range words {
		if word.Text == endOfLine {
			lines = append(lines, line)
			line = pageLine{Edit: edit}
			continue
		}
		run.WriteString(word.Text)
		if i+1 == len(words) || words[i+1].Text == endOfLine || words[i+1].Changed != word.Changed {
			line.Spans = append(line.Spans, pageSpan{run.String(), word.Changed})
			run.Reset()
		}
	}
	return append(lines, line)
}
