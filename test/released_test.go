package test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestReleasedFormats runs testdata/released/*.txtar. The files in its folder v1 are as
// a release wrote them, and must never be made anew. A script finds them in $RELEASED.
func TestReleasedFormats(t *testing.T) {
	t.Parallel()
	released, err := filepath.Abs("testdata/released/v1")
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams("testdata/released")
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("RELEASED", released)
		return setUpScript(env)
	}
	// asreleased NAME: the file $WORK/NAME equals the released one, but for its times and commits.
	params.Cmds["asreleased"] = exact("asreleased NAME", func(ts *testscript.TestScript, name string, _ []string) {
		varying := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|\b[0-9a-f]{40}\b`)
		stored, err := os.ReadFile(filepath.Join(released, name))
		ts.Check(err)
		got := varying.ReplaceAllString(ts.ReadFile(filepath.Join(ts.Getenv("WORK"), name)), "*")
		if want := varying.ReplaceAllString(string(stored), "*"); got != want {
			ts.Fatalf("%s is\n%s\nand the release wrote\n%s", name, got, want)
		}
	})
	testscript.Run(t, params)
}
