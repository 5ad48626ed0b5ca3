package providers

import (
	"io/fs"
	"os"

	"tg/util"
)

// Cleaned says what Clean removed, or would remove.
type Cleaned struct {
	Dir      string
	Packages int
	Bytes    int64
}

// Clean removes all shared providers. A cache directory that links to one of them then needs another init.
func (c *Cache) Clean(dryRun bool) (Cleaned, error) {
	if c.root == "" {
		return Cleaned{}, nil
	}
	packages, _ := fs.Glob(os.DirFS(c.root), "*/packages/*") // The pattern is valid.
	cleaned := Cleaned{Dir: c.root, Packages: len(packages), Bytes: util.TreeSize(c.root)}
	if dryRun {
		return cleaned, nil
	}
	return cleaned, util.DiscardStore(c.root)
}
