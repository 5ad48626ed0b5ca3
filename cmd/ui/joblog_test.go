package ui

import (
	"regexp"
	"strings"
	"testing"
)

func TestDefuser(t *testing.T) {
	for _, c := range []struct {
		service    Service
		text, want string
	}{
		{GitHub, "::error::x\n", ": :error::x\n"},
		{GitHub, "ok\n \t\u00a0::endgroup::", "ok\n \t\u00a0: :endgroup::"},
		{GitHub, "ok\r::add-mask::x", "ok\r: :add-mask::x"},
		{GitHub, "a ###[group]b", "a ### [group]b"},
		{GitHub, "arn:aws:s3:::bucket git::x", "arn:aws:s3:::bucket git::x"},
		{GitLab, "x section_end:1:a\r\x1b[0Ksection_start:1:b\r", "x section_end :1:a\r\x1b[0Ksection_start :1:b\r"},
		{GitLab, "::error::x", "::error::x"},
	} {
		for cut := range len(c.text) {
			var got strings.Builder
			d := &defuser{service: c.service, to: &got}
			for _, part := range []string{c.text[:cut], c.text[cut:]} {
				if n, err := d.Write([]byte(part)); n != len(part) || err != nil {
					t.Fatalf("wrote %d of %d bytes: %v", n, len(part), err)
				}
			}
			if got.String() != c.want {
				t.Errorf("%q cut at %d gives %q, want %q", c.text, cut, got.String(), c.want)
			}
		}
	}
}

func TestAnnotationStaysOneCommand(t *testing.T) {
	got := finding{"a,line=9/b.tf", 3, "x::y\n", "50%\r\n::endgroup::"}.workflowCommand()
	if want := "::error file=a%2Cline=9/b.tf,line=3,title=x%3A%3Ay%0A::50%25%0D%0A::endgroup::"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTranscriptKeepsOrderPastItsMemory(t *testing.T) {
	var held transcript
	var want, got strings.Builder
	for i := range 9 {
		text := strings.Repeat(string(rune('a'+i)), i%2*spoolMemory/3+1)
		held.add(stream(i%2), []byte(text))
		want.WriteString(stream(i%2).String() + text)
	}
	err := held.replay(func(to stream, p []byte) { got.WriteString(to.String() + string(p)) })
	if err != nil || got.String() != want.String() || !held.empty() {
		t.Errorf("replayed %d bytes of %d, or in another order: %v", got.Len(), want.Len(), err)
	}
}

// FuzzDefuser holds that no command of a CI service gets through, wherever the writes are cut, and that only spaces are added.
func FuzzDefuser(f *testing.F) {
	for _, seed := range []string{"::error::x", "a\r \t:::b", "###[group]", "section_start:1:a section_end:"} {
		f.Add(seed, uint(1))
	}
	commands := map[Service]*regexp.Regexp{
		GitHub: regexp.MustCompile(`(^|[\r\n])[\s\p{Z}]*::|##\[`),
		GitLab: regexp.MustCompile(`section_(start|end):`),
	}
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		cut %= uint(len(text) + 1)
		for service, command := range commands {
			d := &defuser{service: service}
			got := string(d.defuse([]byte(text[:cut]))) + string(d.defuse([]byte(text[cut:])))
			if command.MatchString(got) || strings.ReplaceAll(got, " ", "") != strings.ReplaceAll(text, " ", "") {
				t.Fatalf("%q cut at %d gives %q", text, cut, got)
			}
		}
	})
}
