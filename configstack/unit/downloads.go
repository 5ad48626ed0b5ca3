package unit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config/tfcode"
	"tg/configstack/workdir"
	"tg/util"
)

// Downloads returns the folders of the code that is not in the checkout, each under a
// name for messages: a remote source, and the modules that init has installed.
func (s *Session) Downloads() map[string]string {
	dirs := map[string]string{}
	if cache, err := workdir.OpenCache(s.Place.Root); err == nil && s.Place.Source != nil && cache.Source().Dir != "" {
		dirs["the source"] = filepath.Join(cache.Source().Dir, s.Place.Source.Subdir())
	}
	var installed struct{ Modules []struct{ Key, Dir string } }
	modules := filepath.Join(s.dataDir(), "modules")
	text, _ := os.ReadFile(filepath.Join(modules, "modules.json")) // Code that calls no module has none.
	_ = json.Unmarshal(text, &installed)                           // Terraform reports a list that is damaged.
	code, _ := s.CurrentCode()
	if code == nil {
		return dirs
	}
	for _, module := range installed.Modules {
		// The list keeps the modules that the code no longer calls.
		call, _, _ := strings.Cut(module.Key, ".")
		isCalled := slices.ContainsFunc(code.Calls, func(c tfcode.Call) bool { return c.Name == call })
		if dir := util.Resolve(s.Place.Dir, module.Dir); isCalled && util.Within(modules, dir) {
			dirs["module."+module.Key] = dir
		}
	}
	return dirs
}
