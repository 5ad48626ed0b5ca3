package cmd

import (
	"errors"
	"testing"

	"tg/configstack/graph"
	"tg/shell/terraform"
)

// A success must be nil: "tg ci plan" asks whether its plan has failed, and Main exits with a code that is joined to any error.
func TestExitFor(t *testing.T) {
	changed, failed := graph.Result{Outcome: graph.Outcome{Changes: true}}, graph.Result{Err: errors.New("no")}
	for name, c := range map[string]struct {
		results []graph.Result
		want    error
	}{
		"no unit":                 {nil, nil},
		"success":                 {[]graph.Result{{}}, nil},
		"changes":                 {[]graph.Result{{}, changed}, exitCode(2)},
		"a failure after changes": {[]graph.Result{changed, failed}, exitCode(1)},
	} {
		in := &invocation{ctx: t.Context()}
		if got := in.exitFor(terraform.Parse("plan", "-detailed-exitcode"), c.results); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
