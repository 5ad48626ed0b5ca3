package terraform

import (
	"strings"
	"testing"
)

func TestCommandLines(t *testing.T) {
	parse := func(line string) Command { return Parse(strings.Fields(line)...) }
	for want, got := range map[string]Command{
		"destroy -auto-approve":             parse("apply -destroy -auto-approve"),
		"apply -destroy saved":              parse("apply -destroy saved"),
		"apply -destroy=false":              parse("apply -destroy=false"),
		"output -json name":                 parse("output name -json"),
		"state rm -dry-run -lock=false a.b": parse("state rm -lock=false a.b").Prepend("-dry-run"),
		"apply -auto-approve saved":         parse("apply -var a=1 saved").Without("var").With("-auto-approve"),
		"plan -var=key=(hidden) -out x":     parse("plan -var key=secret -out x").Redacted(),
	} {
		if line := strings.Join(got.Args(), " "); line != want {
			t.Errorf("got %q, want %q", line, want)
		}
	}
}
