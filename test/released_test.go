package test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tg/util/shape"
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
	// read returns the file $WORK/NAME and the released one, without their times and commits.
	read := func(ts *testscript.TestScript, name string) (got, want string) {
		varying := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)|\b[0-9a-f]{40}\b`)
		stored, err := os.ReadFile(filepath.Join(released, name))
		ts.Check(err)
		return varying.ReplaceAllString(ts.ReadFile(filepath.Join(ts.Getenv("WORK"), name)), "*"), varying.ReplaceAllString(string(stored), "*")
	}
	// asreleased NAME: the two files are equal.
	params.Cmds["asreleased"] = exact("asreleased NAME", func(ts *testscript.TestScript, name string, _ []string) {
		if got, want := read(ts, name); got != want {
			ts.Fatalf("%s is\n%s\nand the release wrote\n%s", name, got, want)
		}
	})
	// keepsreleased NAME: the two files are equal as JSON, but for keys that have been added since.
	params.Cmds["keepsreleased"] = exact("keepsreleased NAME", func(ts *testscript.TestScript, name string, _ []string) {
		got, want := read(ts, name)
		var today, then ctyjson.SimpleJSONValue
		ts.Check(errors.Join(today.UnmarshalJSON([]byte(got)), then.UnmarshalJSON([]byte(want))))
		if !onlyAddsKeys(today.Value, then.Value) {
			ts.Fatalf("%s is\n%s\nand the release wrote\n%s", name, got, want)
		}
	})
	testscript.Run(t, params)
}

func onlyAddsKeys(today, then cty.Value) bool {
	if shape.IsSequence(today) && shape.IsSequence(then) {
		return slices.EqualFunc(shape.Items(today), shape.Items(then), onlyAddsKeys)
	}
	if !shape.IsMapping(today) || !shape.IsMapping(then) {
		return today.RawEquals(then)
	}
	entries := shape.Entries(today)
	for key, value := range shape.Entries(then) {
		if entry, ok := entries[key]; !ok || !onlyAddsKeys(entry, value) {
			return false
		}
	}
	return true
}
