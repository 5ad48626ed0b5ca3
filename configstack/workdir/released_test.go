package workdir

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

// The list in testdata/v1 is as a release wrote it, and must never be made anew.
func TestReleasedManifestOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1/.tg-files.json")
	if err != nil {
		t.Fatal(err)
	}
	folder, err := OpenCache("testdata/v1")
	if err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(folder.manifest); err != nil || string(again) != string(stored) {
		t.Errorf("it was stored as\n%s\nand read as\n%s (%v)", stored, again, err)
	}
}

// A release stamped a copy as SIZE.MTIME.CTIME. Any other form would make a state
// that tg seeded look as if Terraform had written it, and so like a second state.
func TestReleasedStampOfASeededStateHolds(t *testing.T) {
	const name = "terraform.tfstate"
	unit, cache := t.TempDir(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(filepath.Join(unit, name), []byte("newer"), 0o644))
	must(os.WriteFile(filepath.Join(cache, name), []byte("seeded"), 0o644))
	info, err := os.Stat(filepath.Join(cache, name))
	must(err)
	stamp := strings.Join(strings.Split(util.Stamp(info), ".")[:3], ".")
	must(os.WriteFile(filepath.Join(cache, ManifestName), fmt.Appendf(nil, `{"version":1,"files":{%q:{"from":"older","to":%q}}}`, name, stamp), 0o644))
	files, err := List(unit, Rules{})
	must(err)
	folder, err := OpenCache(cache)
	must(err)
	must(folder.Sync(Contents{UnitFiles: files}))
	if got, err := os.ReadFile(filepath.Join(cache, name)); err != nil || string(got) != "newer" {
		t.Errorf("the cache holds %q, %v", got, err)
	}
}
