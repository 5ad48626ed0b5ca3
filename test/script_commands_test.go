package test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// A scriptOutcome takes the place of the test that runs a script, so that the script may fail.
type scriptOutcome struct {
	log    strings.Builder
	failed bool
}

func (o *scriptOutcome) Log(args ...any)   { fmt.Fprintln(&o.log, args...) }
func (o *scriptOutcome) Fatal(args ...any) { o.Log(args...); o.FailNow() }
func (o *scriptOutcome) Skip(args ...any)  { o.Fatal(args...) }
func (o *scriptOutcome) FailNow()          { o.failed = true; runtime.Goexit() }
func (*scriptOutcome) Parallel()           {}
func (*scriptOutcome) Verbose() bool       { return false }

func (o *scriptOutcome) Run(_ string, script func(testscript.T)) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		script(o)
	}()
	<-ended
}

func TestScriptCommandsFailOnAFalseClaim(t *testing.T) {
	t.Parallel()
	for claim, want := range map[string]string{
		"! ran plan":              `takes no "!"`,
		"! ranorder plan":         `takes no "!"`,
		"! tgexit 0 find":         `takes no "!"`,
		"ran":                     "usage: ran",
		"ran plan a":              `Terraform ran in [], want ["a"]`,
		"ranorder plan a":         `Terraform ran in [], want ["a"]`,
		"tgexit 2 find":           "tg exited with 0, want 2",
		"! tg find":               "tg exited with 0, want 1",
		"json stdout '' '[1]'":    "compared with [1]",
		"! json stdout '' '[  ]'": "compared with []",
	} {
		c := newCheckout(t, map[string]string{"claim.txtar": "tg find --json\n" + claim + "\n"})
		var outcome scriptOutcome
		outcome.Run(claim, func(t testscript.T) { testscript.RunT(t, scriptParams(c.dir)) })
		if !outcome.failed || !strings.Contains(outcome.log.String(), want) {
			t.Errorf("%q did not fail with %q:\n%s", claim, want, &outcome.log)
		}
	}
}
