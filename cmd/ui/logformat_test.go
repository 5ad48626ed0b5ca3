package ui

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestCustomLogFormat(t *testing.T) {
	r := record{time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC), "stderr", "prod/vpc", `échec "x"`}
	for text, want := range map[string]string{
		"%msg(case=capitalize)":                                `Échec "x"`,
		"%msg(escape=json, prefix='(', suffix=')')":            `(échec \"x\")`,
		"%msg(width=3)|%level(width=8,align=right)":            "éch|  stderr",
		"%level(format=short,case=upper,width=6,align=center)": " STD  ",
		"%time(format=Y-m-d) %time(format=rfc3339)":            "2025-03-04 2025-03-04T05:06:07Z",
		"%prefix(path=short)%t100%%%(content=!)":               "prod/vpc\t100%!",
		"%tf-command(prefix=x)":                                "",
	} {
		format, err := CustomLogFormat(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := format(&Terminal{}, r); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

// FuzzCustomLogFormat holds that a format is refused or can be used, that text outside
// placeholders stays as it is, and that escape=json makes any message a JSON string.
func FuzzCustomLogFormat(f *testing.F) {
	for _, seed := range []string{"%msg(case=capitalize,width=3,align=center)", "%level(format=short)%%%t", `%(content="a)",escape=json)`, "%time(format=Y)", "%x", "plain", "%msg(width=99999999999)"} {
		f.Add(seed, "é \"x\"\n")
	}
	f.Fuzz(func(t *testing.T, text, message string) {
		r := record{level: "info", unit: "vpc", message: message}
		format, err := CustomLogFormat(text)
		switch {
		case err != nil && !strings.HasPrefix(err.Error(), "--log-custom-format: "):
			t.Fatalf("the error for %q does not name the flag: %v", text, err)
		case err == nil:
			start, _, _ := strings.Cut(text, "%")
			if got := format(&Terminal{}, r); !strings.HasPrefix(got, start) {
				t.Fatalf("%q gives %q", text, got)
			}
		}
		quote, err := CustomLogFormat(`"%msg(escape=json)"`)
		if err != nil {
			t.Fatal(err)
		}
		if got := quote(&Terminal{}, r); !json.Valid([]byte(got)) {
			t.Fatalf("%q is escaped as %s", message, got)
		}
	})
}
