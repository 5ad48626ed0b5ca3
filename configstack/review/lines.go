package review

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"
)

// An Edit says what happens to a line.
type Edit string

// The edits. A line that stays has none.
const (
	LineKept    Edit = ""
	LineAdded   Edit = "+"
	LineRemoved Edit = "-"
)

// A Line is one line of a text, or of JSON that is laid out with one value to a line.
type Line struct {
	// Edit says whether the line is in the old value, the new one, or both.
	Edit Edit `json:"edit,omitempty"`
	// Text keeps its spaces and tabs. Other characters that cannot be seen are written as escapes, such as \r.
	Text string `json:"text"`
}

// A Passage is a run of lines that a renderer either shows or folds away.
type Passage struct {
	Lines []Line
	// Folded is set for unchanged lines that are far from any change.
	Folded bool
}

// Passages splits Lines so that each change is shown with context unchanged lines before and after it.
func (d Difference) Passages(context int) (passages []Passage) {
	near := make([]bool, len(d.Lines))
	for i, line := range d.Lines {
		for j := max(0, i-context); line.Edit != LineKept && j <= min(len(near)-1, i+context); j++ {
			near[j] = true
		}
	}
	start := 0
	for i := range near {
		if i+1 == len(near) || near[i+1] != near[i] {
			passages = append(passages, Passage{d.Lines[start : i+1], !near[i]})
			start = i + 1
		}
	}
	return passages
}

// stringOf returns "" for anything but a known string. The value must have no mark.
func stringOf(value cty.Value) string {
	if !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return ""
	}
	return value.AsString()
}

// isLongForm reports whether a string is better shown as lines than in quotes.
func isLongForm(text string) bool {
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") || len(jsonLines(text)) > 1
}

// jsonLines lays out a JSON object or array with its keys in order, and its numbers as they
// are written. It returns nil for any other text, and for JSON that has a key twice.
func jsonLines(text string) []string {
	if trimmed := strings.TrimSpace(text); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
		return nil
	}
	value := jsontext.Value(text)
	if value.Format(jsontext.ReorderRawObjects(true)) != nil || value.Format(jsontext.WithIndent("  ")) != nil {
		return nil
	}
	return strings.Split(string(value), "\n")
}

// lines compares two values line by line. It returns no lines unless one is a string in long form.
func (d differ) lines(before, after cty.Value) (lines []Line, note string) {
	oldText, newText := stringOf(before), stringOf(after)
	if !isLongForm(oldText) && !isLongForm(newText) {
		return nil, ""
	}
	oldLines, newLines := jsonLines(oldText), jsonLines(newText)
	sameJSON := oldLines != nil && slices.Equal(oldLines, newLines)
	asJSON := !sameJSON && (oldLines != nil || oldText == "") && (newLines != nil || newText == "")
	if !asJSON || oldText == "" {
		oldLines = d.textLines(before)
	}
	if !asJSON || newText == "" {
		newLines = d.textLines(after)
	}
	switch {
	case oldText == "" || newText == "":
	case sameJSON:
		note = "the JSON is written differently, and means the same"
	case slices.Equal(oldLines, newLines):
		note = "only the line break at the end changes"
		oldLines, newLines = strings.Split(oldText, "\n"), strings.Split(newText, "\n")
	case slices.Equal(strings.Fields(oldText), strings.Fields(newText)):
		note = "only whitespace changes"
	case !asJSON && strings.HasSuffix(oldText, "\n") != strings.HasSuffix(newText, "\n"):
		note = "the line break at the end changes too"
	}
	lines = diffLines(oldLines, newLines, asJSON)
	for i := range lines {
		lines[i].Text = visible(d.secrets.Hide(lines[i].Text))
	}
	return lines, note
}

// textLines returns the lines of a string, none for null, and one for any other value.
func (d differ) textLines(value cty.Value) []string {
	if value.IsNull() {
		return nil
	}
	if text := stringOf(value); text != "" {
		return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	return []string{d.show(value)}
}

// diffLines merges two texts. In JSON, a line that only gains or loses its comma is unchanged.
func diffLines(before, after []string, isJSON bool) (lines []Line) {
	keys := func(texts []string) []string {
		keys := slices.Clone(texts)
		for i := 0; isJSON && i < len(keys); i++ {
			keys[i] = strings.TrimSuffix(keys[i], ",")
		}
		return keys
	}
	add := func(edit Edit, texts []string) {
		for _, text := range texts {
			lines = append(lines, Line{edit, text})
		}
	}
	done := 0
	for _, edit := range editsBetween(keys(before), keys(after)) {
		add(LineKept, after[done:edit.ReplStart])
		add(LineRemoved, before[edit.Start:edit.End])
		add(LineAdded, after[edit.ReplStart:edit.ReplEnd])
		done = edit.ReplEnd
	}
	add(LineKept, after[done:])
	return lines
}

// editsBetween returns the parts of before that after replaces, in order. The library bounds its
// work: after some fifty edits from each end, it gives all between as one. So that is compared again.
func editsBetween(before, after []string) []lcs.Diff {
	var edits []lcs.Diff
	var refine func(part lcs.Diff)
	refine = func(part lcs.Diff) {
		if part.Start == part.End || part.ReplStart == part.ReplEnd {
			edits = append(edits, part)
			return
		}
		for _, edit := range lcs.DiffLines(before[part.Start:part.End], after[part.ReplStart:part.ReplEnd]) {
			edit = lcs.Diff{Start: part.Start + edit.Start, End: part.Start + edit.End, ReplStart: part.ReplStart + edit.ReplStart, ReplEnd: part.ReplStart + edit.ReplEnd}
			if edit == part {
				edits = append(edits, edit)
			} else {
				refine(edit)
			}
		}
	}
	refine(lcs.Diff{End: len(before), ReplEnd: len(after)})
	return edits
}

// visible writes as escapes the characters that would hide a change or reorder a line on the screen.
func visible(text string) string {
	isHidden := func(c rune) bool { return c != '\t' && !unicode.IsPrint(c) }
	if !strings.ContainsFunc(text, isHidden) {
		return text
	}
	var shown strings.Builder
	for _, c := range text {
		if isHidden(c) {
			shown.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		} else {
			shown.WriteRune(c)
		}
	}
	return shown.String()
}
