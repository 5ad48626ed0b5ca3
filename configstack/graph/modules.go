package graph

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/util"
)

// Modules returns the units of the environment in dir, or nil if it is none. entries may be nil.
func (x *Index) Modules(dir string, entries []fs.DirEntry) []config.Unit {
	if x.options.ConfigFile != "" {
		return nil
	}
	return x.options.Environments(dir, entries)
}

// moduleAt returns the unit that an environment above path puts there. It also
// takes the unit that stands for modules which could not be told, to say why.
func (x *Index) moduleAt(path string) (config.Unit, bool) {
	for _, dir := range []string{filepath.Dir(path), filepath.Dir(filepath.Dir(path))} {
		for _, u := range x.Modules(dir, nil) {
			if u.Path == path || u.Module == config.BrokenEnvironment && !util.IsFile(path) {
				return u, true
			}
		}
	}
	return config.Unit{}, false
}

// choose returns the units that --module names. NAME means every key of a repeated module.
func (x *Index) choose(units []config.Unit) ([]config.Unit, error) {
	if len(x.options.Chosen) == 0 || len(units) == 1 && units[0].Module == config.BrokenEnvironment {
		return units, nil
	}
	if len(units) == 0 || units[0].Module == "" {
		return nil, fmt.Errorf("--module %s: %s is not an environment: none of its files has a module block", x.options.Chosen[0], x.options.Root)
	}
	var chosen []config.Unit
	for _, name := range x.options.Chosen {
		before := len(chosen)
		for _, u := range units {
			if block, _, _ := strings.Cut(u.Module, "/"); u.Module == name || block == strings.TrimSuffix(name, "/") {
				chosen = append(chosen, u)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("--module %s: there is no such module in %s.%s It has: %s.", name, x.options.Root, util.Suggest(name, moduleNames(units)), ListModules(units))
		}
	}
	slices.SortFunc(chosen, func(a, b config.Unit) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(chosen), nil
}

func moduleNames(units []config.Unit) (names []string) {
	for _, u := range units {
		names = append(names, u.Module)
	}
	return names
}

// ListModules names the first of an environment's units, for a message.
func ListModules(units []config.Unit) string {
	const most = 40
	if len(units) > most {
		return fmt.Sprintf("%s and %d more", ListModules(units[:most]), len(units)-most)
	}
	return strings.Join(moduleNames(units), ", ")
}
