package graph

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tg/config"
	"tg/config/tfcode"
	"tg/util"
)

// A Index says which units a folder holds, and which unit a path means. It is
// the one place that knows the kinds of unit. It is safe for concurrent use.
type Index struct {
	// Environments returns the units of the environment in a folder, or nil. entries may be nil.
	Environments func(dir string, entries []fs.DirEntry) []config.Unit
	// Chosen holds the values of --module, which narrow Here.
	Chosen []string

	root, realRoot string
	// fileName marks a unit in place of terragrunt.hcl, if it is not "".
	fileName string
	// isPlainUnit says whether a folder of plain Terraform code is to be run.
	isPlainUnit func(dir string) (bool, error)
	resolved    util.Once[string, config.Unit]
}

// NewIndex returns the catalog for a run in the folder root. configFile is --config, or "".
func NewIndex(root, configFile string, isPlainUnit func(dir string) (bool, error)) *Index {
	c := &Index{root: root, realRoot: root, fileName: configFile, isPlainUnit: isPlainUnit}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		c.realRoot = resolved
	}
	return c
}

// Root returns the working folder.
func (c *Index) Root() string { return c.root }

// Name returns how output names the unit at path.
func (c *Index) Name(path string) string { return util.Rel(c.root, path) }

// In returns the units that dir defines, given its entries.
func (c *Index) In(dir string, entries []fs.DirEntry) ([]config.Unit, error) {
	if units := c.Modules(dir, entries); units != nil {
		return units, nil
	}
	names := []string{config.JSONFileName, config.FileName}
	if c.fileName != "" {
		names = []string{filepath.Base(c.fileName)}
	}
	for _, name := range names {
		if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name && !entry.IsDir() }) {
			return []config.Unit{config.FolderUnit(dir, filepath.Join(dir, name))}, nil
		}
	}
	if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return tfcode.IsCode(entry.Name()) }) {
		return nil, nil
	}
	if plain, err := c.isPlainUnit(dir); !plain || err != nil {
		return nil, err
	}
	if _, oneOff := c.moduleAt(dir); oneOff {
		return nil, nil
	}
	return []config.Unit{config.FolderUnit(dir, "")}, nil
}

// Here returns the units of the working folder itself.
func (c *Index) Here() ([]config.Unit, error) {
	if c.fileName != "" {
		file := util.Resolve(c.root, c.fileName)
		if !util.IsFile(file) {
			return nil, fmt.Errorf("--config: there is no file %s", file)
		}
		return c.choose([]config.Unit{config.FolderUnit(c.root, file)})
	}
	entries, err := os.ReadDir(c.root)
	if err != nil {
		return nil, err
	}
	units, err := c.In(c.root, entries)
	if err == nil && len(units) == 0 {
		if u, oneOff := c.moduleAt(c.root); oneOff {
			units = []config.Unit{u}
		}
	}
	if err == nil {
		units, err = c.choose(units)
	}
	if err == nil && len(units) == 0 {
		err = fmt.Errorf("there is no %s in %s. Go to a unit's folder, or use run-all for the units below this one.", config.FileName, c.root)
	}
	return units, err
}

// At returns the unit that the absolute form of a config_path means.
func (c *Index) At(path string) (config.Unit, error) {
	return c.resolved.Do(path, func() (config.Unit, error) { return c.resolve(c.Canonical(path)) })
}

// Canonical returns a path by way of the working folder, if it leads into that
// folder by its real name. get_repo_root() resolves symlinks, and a checkout
// that is reached through one must not have each unit twice.
func (c *Index) Canonical(path string) string {
	if c.root != c.realRoot && util.Within(c.realRoot, path) {
		return filepath.Join(c.root, util.Rel(c.realRoot, path))
	}
	return path
}

func (c *Index) resolve(path string) (config.Unit, error) {
	if modules := c.Modules(path, nil); len(modules) > 0 && modules[0].Module == config.BrokenEnvironment {
		return modules[0], nil
	} else if len(modules) > 0 {
		return config.Unit{}, fmt.Errorf("%s is an environment, and has no state of its own. Add one of its modules to the path: %s.", path, ListModules(modules))
	}
	if file := config.FileIn(path); file != "" {
		return config.FolderUnit(path, file), nil
	}
	if u, ok := c.moduleAt(path); ok {
		return u, nil
	}
	named := filepath.Join(path, filepath.Base(c.fileName))
	switch {
	case util.IsFile(path):
		return config.FolderUnit(filepath.Dir(path), path), nil
	case c.fileName != "" && util.IsFile(named):
		return config.FolderUnit(path, named), nil
	case tfcode.HasCode(path):
		return config.FolderUnit(path, ""), nil
	case util.IsDir(path):
		return config.Unit{}, fmt.Errorf("The folder %s holds neither a %s nor Terraform code.", path, config.FileName)
	}
	siblings := moduleNames(c.Modules(filepath.Dir(path), nil))
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		siblings = append(siblings, entry.Name())
	}
	return config.Unit{}, fmt.Errorf("There is no folder %s.%s", path, util.Suggest(filepath.Base(path), siblings))
}

// IsPlainUnit reports whether a folder of plain Terraform code is to be run.
func (c *Index) IsPlainUnit(dir string) bool {
	plain, _ := c.isPlainUnit(dir) // Choosing the tool reports a faulty file.
	return plain
}
