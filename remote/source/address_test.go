package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

const unitDir = "/tmp/repo/live/unit"

func mustParse(t *testing.T, raw string) Address {
	t.Helper()
	a, err := Parse(raw, unitDir)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// recorded returns sources, each with the end of Terragrunt 1.0.6's get_working_dir() for a unit at unitDir.
func recorded(t testing.TB) (rows [][]string) {
	text, err := os.ReadFile("testdata/cache-folders.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows
}

func TestCacheFolderIsTerragrunts(t *testing.T) {
	for _, row := range recorded(t) {
		a := mustParse(t, row[0])
		if got := path.Join(util.HashName(a.RootURL()), a.Subdir()); got != row[1] {
			t.Errorf("%s: root URL %s gives %s, want %s", row[0], a.RootURL(), got, row[1])
		}
	}
	if got := mustParse(t, "git::file:///r//a?ref=f&depth=1").Version(); got != "kaPZeAKgw_TsmTtQeiqxKibV1fQ" {
		t.Errorf("version = %s", got)
	}
}

// Terragrunt misreads these, or needs the network for them.
func TestParseBeyondTerragrunt(t *testing.T) {
	for raw, want := range map[string]string{
		"github.com/o/r//a?ref=feat/x":          "git::https://github.com/o/r.git//a?ref=feat/x",
		"github.com/o/r/a/b?ref=v1":             "git::https://github.com/o/r.git//a/b?ref=v1",
		"gitlab.com/o/group/r.git//a":           "git::https://gitlab.com/o/group/r.git//a",
		"bitbucket.org/o/r//a":                  "git::https://bitbucket.org/o/r.git//a",
		"https://github.com/o/r/archive/v1.zip": "https://github.com/o/r/archive/v1.zip",
		"../100%/c#//a":                         "/tmp/repo/live/100%/c#//a",
	} {
		if got := mustParse(t, raw).String(); got != want {
			t.Errorf("%s = %s, want %s", raw, got, want)
		}
	}
}

func TestLocalRoot(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	writeFiles(t, dir, map[string]string{"real/unit/x": "", "feature%2Fx/x": ""})
	check(t, os.Symlink("real/unit", filepath.Join(dir, "link")))
	for _, c := range []struct{ raw, base, want string }{
		{"../m//x", "real/unit", "real/m"},
		{"../m//x", "link", "real/m"},
		{dir + "/feature%2Fx", ".", "feature%2Fx"},
		{"./a%20b", ".", "a b"},
	} {
		a, err := Parse(c.raw, filepath.Join(dir, c.base))
		if got, ok := a.LocalRoot(); err != nil || !ok || got != filepath.Join(dir, c.want) {
			t.Errorf("%+v: got %s, %v, %v", c, got, ok, err)
		}
	}
	for _, raw := range []string{"git::file:///r", "../m.zip", "tfr:///a/b/c"} {
		if _, ok := mustParse(t, raw).LocalRoot(); ok {
			t.Errorf("%s is local", raw)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for raw, want := range map[string]string{
		"":                              "empty",
		"//a":                           "nothing stands before",
		"../m//../x":                    "leads out",
		"https://h/m.zip//%2e%2e/x":     "leads out",
		"../m\n":                        "line break",
		"file://modules/x":              "absolute path",
		"git::me@host:o/r.git":          "git::ssh://USER",
		"github.com/o":                  "github.com/username/repo",
		"https://u:SECRET/ SECRET@h/r":  "not a valid URL",
		"https://u:SECRET#x@h:port/r":   "not a valid URL",
		"https://h:x/r?sshkey=a SECRET": "not a valid URL",
		strings.Repeat("a", 1<<20):      "limit of 16 KiB",
	} {
		_, err := Parse(raw, unitDir)
		wantError(t, err, want)
	}
}

func TestCredentialsAreHidden(t *testing.T) {
	for raw, want := range map[string]string{
		"git::https://u:SECRET@h/r.git//a?ref=v1":            "git::https://***@h/r.git//a?ref=v1",
		"git::https://SECRET@h:8443/r.git":                   "git::https://***@h:8443/r.git",
		"git::ssh://git@h/r.git?sshkey=SECRET&ref=v1":        "git::ssh://git@h/r.git?sshkey=***&ref=v1",
		"s3::https://h/b/k?aws_access_key_secret=SECRET":     "s3::https://h/b/k?aws_access_key_secret=***",
		"https://h:8443/@scope/m.zip?X-Amz-Signature=SECRET": "https://h:8443/@scope/m.zip?X-Amz-Signature=***",
	} {
		a := mustParse(t, raw)
		if got := fmt.Sprintf("%v %#v %s", a, a, Redact(raw)); got != want+" "+want+" "+want {
			t.Errorf("got %s, want three times %s", got, want)
		}
	}
	if got, want := Redact("at 'https://u:SE/CRET@h/r': ask me@example.com"), "at 'https://***@h/r': ask me@example.com"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestOverrides(t *testing.T) {
	const repo = "git::https://h/o/repo.git"
	mapped := func(text string) Overrides {
		m, err := ParseMapping(text)
		check(t, err)
		return Overrides{Map: []Mapping{m}}
	}
	for _, c := range []struct {
		overrides Overrides
		raw, want string
	}{
		{Overrides{}, repo, repo},
		{Overrides{Source: "/x//y", OnlyUnit: "/unit"}, repo + "//a", "/x//y"},
		{Overrides{Source: "/x", OnlyUnit: "/unit"}, "", "/x"},
		{Overrides{Source: "/x"}, "", ""},
		{Overrides{Source: "/x/"}, repo + "//a/b?ref=v1", "/x//a/b"},
		{Overrides{Source: "/x"}, repo + "?ref=a/b", "/x//repo"},
		{Overrides{Source: "/x"}, "../mod/vpc/", "/x//vpc"},
		{Overrides{Source: "/x//app", OnlyUnit: "/other"}, "../m//vpc", "/x//vpc"},
		{Overrides{Source: "/x", Map: []Mapping{{repo, "/y"}}}, repo + "//a", "/x//a"},
		{mapped(repo + "=/y"), repo + "//a?ref=v1", "/y//a"},
		{mapped(repo + "=/y"), repo + "2//a", repo + "2//a"},
		{mapped(repo + "=git::file:///y?ref=b"), repo + "//a?ref=v1", "git::file:///y//a?ref=b"},
	} {
		if got, err := c.overrides.Apply("/unit", c.raw); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	_, err := Overrides{Source: "/x"}.Apply("/unit", "..")
	wantError(t, err, "cannot tell which folder")
	_, err = ParseMapping("https://u:SECRET@h/r")
	wantError(t, err, "FROM=TO")
	_, err = ParseMapping(repo + "?ref=v1=/x")
	wantError(t, err, "cannot have a query")
}

func FuzzParse(f *testing.F) {
	for _, row := range recorded(f) {
		f.Add(row[0])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		a, err := Parse(raw, unitDir)
		if err != nil {
			return
		}
		if subdir := a.Subdir(); subdir != "" && (!filepath.IsLocal(subdir) || path.Clean(subdir) != subdir) {
			t.Errorf("subfolder %q", subdir)
		}
		if dir, ok := a.LocalRoot(); ok && !filepath.IsAbs(dir) {
			t.Errorf("local root %q", dir)
		}
		if _, has := a.url().User.Password(); has && !strings.Contains(a.String(), "://"+hidden+"@") {
			t.Errorf("%q shows its password", a)
		}
	})
}
