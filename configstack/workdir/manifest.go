package workdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tg/util"
)

// ManifestName is the file that marks a cache directory.
const ManifestName = ".tg-files.json"

const manifestVersion = 1

// A manifest records what tg put in a cache directory, so that it can take out
// what has left the source and never touches anything else.
type manifest struct {
	Version int    `json:"version"`
	Source  Source `json:"source"`
	// Files is keyed by File.Name.
	Files     map[string]copied `json:"files"`
	Generated []string          `json:"generated"`
}

// A Source identifies what a cache directory was last filled from.
type Source struct {
	// Version is the address's for a remote source, and a digest of the files' stamps for a local one.
	Version string `json:"version"`
	// Dir is where a remote source's files were, in the store.
	Dir string `json:"dir,omitempty"`
}

// copied holds the stamps of a file and of its copy. Both are "" while it is being copied.
type copied struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// A Cache is a cache directory. Hold its lock while you use it.
type Cache struct {
	root     string
	manifest manifest
	// foreign is set if tg has not yet filled the folder: it is new, half made, or Terragrunt's.
	foreign bool
}

// OpenCache reads what is known of the folder at root, which need not exist.
func OpenCache(root string) (*Cache, error) {
	f := &Cache{root: root}
	path := filepath.Join(root, ManifestName)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A manifest that a power cut left empty counts as none: everything is copied again.
	err = json.Unmarshal(text, &f.manifest) // It sets the version even if another field has a new type.
	f.foreign = err != nil && f.manifest.Version <= manifestVersion
	if f.foreign {
		f.manifest = manifest{Version: manifestVersion}
	}
	if f.manifest.Version != manifestVersion {
		return nil, fmt.Errorf("%s has format %d, and this tg knows format %d; use a newer tg", path, f.manifest.Version, manifestVersion)
	}
	if f.manifest.Files == nil {
		f.manifest.Files = map[string]copied{}
	}
	return f, nil
}

// Source returns what the folder was last filled from.
func (f *Cache) Source() Source { return f.manifest.Source }

func (f *Cache) path(name string) string { return filepath.Join(f.root, filepath.FromSlash(name)) }

func (f *Cache) save() error {
	text, err := json.Marshal(f.manifest)
	if err != nil {
		return err
	}
	return util.WriteRemakable(f.path(ManifestName), text, util.PrivateFile)
}
