package workdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/zclconf/go-cty/cty"

	"tg/configstack/state"
	"tg/remote"
	"tg/util"
)

// StatesBehind returns the states that the cache directories of a former unit at path were last used with.
// It leaves out those made for other values than vars, for which the unit may still exist.
func StatesBehind(path string, vars map[string]cty.Value, env util.Env) (states []state.Answer) {
	cache := filepath.Join(path, CacheName)
	key, _ := cacheKey(path, vars) // The living units report values that cannot be encoded.
	_ = filepath.WalkDir(cache, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".terraform" {
			return filepath.SkipDir
		}
		if filepath.Dir(dir) == cache && entry.IsDir() && entry.Name() != key && entry.Name() != util.HashName(filepath.ToSlash(path)) {
			return filepath.SkipDir
		}
		if !entry.IsDir() || !util.IsDir(filepath.Join(dir, ".terraform")) {
			return nil
		}
		states = append(states, state.Remembered(dir, env.Without("TF_DATA_DIR")))
		return filepath.SkipDir
	})
	return states
}

// warnOfStrandedState looks in the unit's other cache directories, which an
// earlier source address left behind.
func (p Place) warnOfStrandedState(log logrus.FieldLogger) {
	parent := filepath.Dir(p.Root)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		other := filepath.Join(parent, entry.Name())
		if !entry.IsDir() || other == p.Root && p.Source == nil {
			continue
		}
		if other == p.Root && util.Exists(p.Dir) { // Only a new subfolder can have left state in this one.
			continue
		}
		_ = filepath.WalkDir(other, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.Name() == ".terraform":
				return filepath.SkipDir
			case strings.HasSuffix(path, ".tfstate"):
				if found, err := remote.ReadLocalState(path); err == nil && found.Resources > 0 {
					log.Warnf("%s holds %d resource(s) of this unit from another source address, and is not in use. To go on with it, move it to %s.",
						path, found.Resources, p.Dir)
				}
			}
			return nil
		})
	}
}
