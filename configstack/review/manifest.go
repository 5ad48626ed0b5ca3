package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tg/util"
)

// A Manifest lists the units of one whole plan.
type Manifest struct {
	Version int      `json:"version"`
	ID      string   `json:"id"`
	Units   []string `json:"units"`
}

// NewManifest returns the manifest of a plan. Machines that do not hear of each other must
// agree on its ID, so that follows from what is planned. Record.Basis tells two such plans apart.
func NewManifest(units []string, destroys bool) Manifest {
	units = slices.Sorted(slices.Values(units))
	return Manifest{Version: formatVersion, ID: digest(fmt.Appendf(nil, "%t %q", destroys, units))[:16], Units: units}
}

func (d Dir) manifestFile(id string) string {
	return filepath.Join(string(d), "tg-plan-"+filepath.Base(id)+".json")
}

// SaveManifest writes the manifest at the top of the folder.
func (d Dir) SaveManifest(manifest Manifest) error {
	text, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return d.Write(".", filepath.Base(d.manifestFile(manifest.ID)), text)
}

// RemoveManifestsBut removes the manifests of all other plans.
func (d Dir) RemoveManifestsBut(id string) error {
	names, err := fs.Glob(os.DirFS(string(d)), "tg-plan-*.json")
	for _, name := range names {
		if path := filepath.Join(string(d), name); path != d.manifestFile(id) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// Absent returns the units that the plans of these records hold, and that have no record among them.
// unnamed counts those of which only the number is known, because their manifest is not here.
func (d Dir) Absent(records []*Record) (names []string, unnamed int, err error) {
	present, plans := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		present[record.Unit.Path] = true
		plans[record.Plan] = true
	}
	for id := range plans {
		text, err := os.ReadFile(d.manifestFile(id))
		if util.IsAbsent(err) {
			continue
		}
		var manifest *Manifest
		if err == nil {
			manifest, err = decodeVersioned[Manifest](text)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("cannot use %s: %w. Plan again.", d.manifestFile(id), err)
		}
		names = append(names, slices.DeleteFunc(manifest.Units, func(name string) bool { return present[name] })...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names, max(Missing(records)-len(names), 0), nil
}
