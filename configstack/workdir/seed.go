package workdir

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"tg/util"
)

// isState reports whether Terraform may keep state in a file of this name. backend may be "".
func isState(name, backend string) bool {
	name = strings.TrimSuffix(name, ".backup")
	return strings.HasSuffix(name, ".tfstate") || name == backend
}

// mustSeed decides whether a state file of the source or the unit is copied in.
// It may start the cache's state, and never replaces one that Terraform wrote.
func (f *Cache) mustSeed(t *transfer, inCache fs.FileInfo, subdir string) (bool, error) {
	var err error
	if t.stamp, err = util.FileDigest(t.Path); err != nil {
		return false, err
	}
	last := f.manifest.Files[t.Name]
	switch {
	case inCache == nil || inCache.Size() == 0 && t.Info.Size() > 0 && last.From != t.stamp:
		return true, nil
	case last.From == t.stamp:
		return false, nil
	case last.To == util.EditStamp(inCache):
		return true, nil
	}
	there, err := util.FileDigest(f.path(t.Name))
	if err != nil || there == t.stamp {
		return err == nil, err
	}
	dir := path.Dir(t.Name)
	if t.Info.Size() == 0 || strings.HasSuffix(t.Name, ".backup") || dir != path.Clean(subdir) && !strings.HasPrefix(dir, path.Join(subdir, "terraform.tfstate.d")) {
		return false, nil
	}
	return false, &TwoStatesError{t.Path, f.path(t.Name)}
}

func copyWhole(from, to string, mode fs.FileMode) error {
	if err := util.CopyFile(from, to+".part", mode); err != nil {
		return err
	}
	return os.Rename(to+".part", to)
}

// A TwoStatesError says that a unit has state both among the user's files and in its cache.
type TwoStatesError struct{ Own, Cached string }

func (e *TwoStatesError) Error() string {
	return fmt.Sprintf("this unit has two states, and tg will not choose between them:\n  %s\n  %s\nMove the one that is out of date away.", e.Own, e.Cached)
}
