package review

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// markedText writes each line with its edit, and with its changed parts between « and ».
func markedText(lines []pageLine) (texts []string) {
	for _, line := range lines {
		text := string(line.Edit)
		for _, span := range line.Spans {
			if span.Changed {
				text += "«" + span.Text + "»"
			} else {
				text += span.Text
			}
		}
		texts = append(texts, text)
	}
	return texts
}

func linesOfEdit(edit Edit, texts ...string) (lines []Line) {
	for _, text := range texts {
		lines = append(lines, Line{Edit: edit, Text: text})
	}
	return lines
}

func TestPageMarksTheChangedPart(t *testing.T) {
	long := strings.Repeat("A", 50)
	for name, c := range map[string]struct{ before, after, want []string }{
		"a word":        {[]string{`"iam:GetUser"`}, []string{`"iam:PutUser"`}, []string{`-"iam:«GetUser»"`, `+"iam:«PutUser»"`}},
		"two places":    {[]string{"a b c"}, []string{"x b é"}, []string{"-«a» b «c»", "+«x» b «é»"}},
		"indentation":   {[]string{"a"}, []string{"  a"}, []string{"-a", "+«  »a"}},
		"a long word":   {[]string{long + "b"}, []string{long + "c"}, []string{"-" + long + "«b»", "+" + long + "«c»"}},
		"one more line": {[]string{"a=1"}, []string{"new", "a=2"}, []string{"-a=«1»", "+«new»", "+a=«2»"}},
		"a new value":   {nil, []string{"a"}, []string{"+a"}},
		"an unknown":    {[]string{`"a (b)"`}, []string{unknownText}, []string{`-"a (b)"`, "+" + unknownText}},
	} {
		lines := slices.Concat(linesOfEdit(LineRemoved, c.before...), linesOfEdit(LineAdded, c.after...))
		if got := markedText(markLines(lines)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPageMarksLoseNoText(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) Line {
		edit := rapid.SampledFrom([]Edit{LineKept, LineAdded, LineRemoved}).Draw(t, "edit")
		return Line{Edit: edit, Text: rapid.StringMatching(`[abé ,]{0,6}(x{45})?`).Draw(t, "text")}
	})
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOf(line).Draw(t, "lines")
		got := strings.NewReplacer("«", "", "»", "").Replace(strings.Join(markedText(markLines(lines)), "\n"))
		if want := strings.Join(markedText(plainLines(lines)), "\n"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestPageIDsAreDistinctAndFitInALink(t *testing.T) {
	paths := map[string]string{}
	for _, path := range []string{".", "../a", "a/b", "a-b", "a b", "a~20b", "a%20b", "A/b", "é", `a"#?`} {
		id := pageID(path)
		if other, taken := paths[id]; taken {
			t.Errorf("%q and %q both have the id %q", path, other, id)
		}
		paths[id] = path
		if link := (&url.URL{Fragment: id}).String(); link != "#"+id {
			t.Errorf("the id %q is %q in a link", id, link)
		}
	}
}
