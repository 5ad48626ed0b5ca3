package disk

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tg/util"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := util.WriteOutput(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func TestEachReadKeepsItsValueFresh(t *testing.T) {
	whole := func(r io.Reader) (string, error) {
		data, err := io.ReadAll(r)
		return string(data), err
	}
	isText := func(entry fs.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".txt") }
	var inner Cache[string, string]
	for name, c := range map[string]struct {
		read func(f *Files, dir string) string
		// written gets the text "new", in a directory where a.txt holds "old".
		written, before, after string
	}{
		"Text":           {func(f *Files, dir string) string { text, _ := f.Text(dir + "/a.txt"); return string(text) }, "a.txt", "old", "new"},
		"a missing file": {func(f *Files, dir string) string { text, _ := f.Text(dir + "/b.txt"); return string(text) }, "b.txt", "", "new"},
		"Bytes":          {func(f *Files, dir string) string { data, _ := f.Bytes(dir + "/a.txt"); return string(data) }, "a.txt", "old", "new"},
		"Digest":         {func(f *Files, dir string) string { sum, _ := f.Digest(dir+"/a.txt", whole); return sum }, "a.txt", "old", "new"},
		"Type":           {func(f *Files, dir string) string { _, err := f.Type(dir + "/b"); return fmt.Sprint(err == nil) }, "b", "false", "true"},
		"IsDir":          {func(f *Files, dir string) string { return fmt.Sprint(f.IsDir(dir + "/b")) }, "b/c", "false", "true"},
		"List":           {func(f *Files, dir string) string { names, _ := f.List(dir, isText); return fmt.Sprint(names) }, "b.txt", "[a.txt]", "[a.txt b.txt]"},
		"Glob":           {func(f *Files, dir string) string { names, _ := f.Glob(dir, "**/*.txt"); return fmt.Sprint(names) }, "b/c.txt", "[a.txt]", "[a.txt b/c.txt]"},
		"RepoRoot": {func(f *Files, dir string) string {
			root, resolved, _ := f.RepoRoot(dir)
			return fmt.Sprint(root != "" && root == resolved)
		}, ".git", "false", "true"},
		"the caller's listing": {func(f *Files, dir string) string {
			entries, _ := os.ReadDir(dir)
			names, _ := f.WithListing(dir, entries).List(dir, isText)
			return fmt.Sprint(names)
		}, "b.txt", "[a.txt]", "[a.txt b.txt]"},
		"another cache": {func(f *Files, dir string) string {
			return inner.Get(f, dir, func(f *Files) (string, bool) { text, _ := f.Text(dir + "/a.txt"); return string(text), true })
		}, "a.txt", "old", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			var ended int64
			var cache Cache[string, string]
			dir, files, builds := t.TempDir(), New(func() int64 { return ended }), 0
			expect := func(when, want string, wantBuilds int) {
				t.Helper()
				got := cache.Get(files, "key", func(f *Files) (string, bool) {
					builds++
					return c.read(f, dir), true
				})
				if got != want || builds != wantBuilds {
					t.Errorf("%s: got %q after %d builds, want %q after %d", when, got, builds, want, wantBuilds)
				}
			}
			write(t, filepath.Join(dir, "a.txt"), "old")
			expect("at first", c.before, 1)
			write(t, filepath.Join(dir, "unrelated"), "")
			files.Changed()
			expect("after another file changed", c.before, 1)
			write(t, filepath.Join(dir, c.written), "new")
			ended++
			expect("after a program changed the file", c.after, 2)
			expect("once more", c.after, 2)
		})
	}
}

// A read that goes around Files is not recorded, so a cached value could outlive the file.
func TestConfigReadsOnlyThroughFiles(t *testing.T) {
	direct := regexp.MustCompile(`^(os\.(Open|Read|Stat|Lstat|DirFS)|filepath\.(Walk|Glob|EvalSymlinks)|util\.(ReadText|Exists|IsFile|IsDir|.*RepoRoot|FindUpward|FollowLink|FileDigest))`)
	checked := 0
	for _, dir := range []string{"..", "../environment", "../funcs", "../hclfile", "../tfcode"} {
		paths, _ := filepath.Glob(dir + "/*.go")
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			checked++
			for node := range ast.Preorder(file) {
				if selector, ok := node.(*ast.SelectorExpr); ok {
					if name := fmt.Sprint(selector.X, ".", selector.Sel); direct.MatchString(name) {
						t.Errorf("%s uses %s; read through disk.Files", path, name)
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no file was checked")
	}
}

func TestNoteAbsent(t *testing.T) {
	dir, files := t.TempDir(), New(func() int64 { return 0 })
	write(t, filepath.Join(dir, "early"), "")
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files.NoteAbsent(dir, entries, "early", "late")
	write(t, filepath.Join(dir, "late"), "")
	if !files.Exists(filepath.Join(dir, "early")) || files.Exists(filepath.Join(dir, "late")) {
		t.Error("the answers are not those of the listing")
	}
	files.Changed()
	if !files.Exists(filepath.Join(dir, "late")) {
		t.Error("the listing outlived a change")
	}
}
