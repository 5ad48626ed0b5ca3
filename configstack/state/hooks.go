package state

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/util"
)

// hookDoubts also returns the words of the hooks that choose a state.
func hookDoubts(f Facts) (doubts Doubts, choosers string) {
	if f.Stage == Initialised {
		return nil, ""
	}
	pending := []string{"init"}
	if f.Stage == Unprepared {
		pending = append(pending, config.ReadConfigStep, config.FetchStep)
	}
	consider := func(kind string, hook config.Hook, beforeCommand bool) {
		name := fmt.Sprintf("%s %q", kind, hook.Name)
		beforeInitEnds := slices.ContainsFunc(hook.Commands, func(command string) bool { return slices.Contains(pending, command) })
		switch {
		case choosesState(hook, f.UnitDir): // For whichever command: its choice stays in the directory.
			doubts = append(doubts, Doubt{HookChooses, name + " may choose the state"})
			choosers += strings.Join(hook.Execute, " ") + "\n"
		case beforeInitEnds && NeedsCode(f.RemoteState):
			doubts = append(doubts, Doubt{HookMayEditCode, name + " may change the backend in the code"})
		case beforeInitEnds || beforeCommand:
			doubts = append(doubts, Doubt{HookRuns, name + " runs first"})
		}
	}
	for _, hook := range f.Terraform.BeforeHooks {
		consider("before_hook", hook, slices.Contains(hook.Commands, f.Command.Name))
	}
	for _, hook := range f.Terraform.AfterHooks {
		consider("after_hook", hook, false)
	}
	return doubts, choosers
}

// choosing matches what picks a workspace, a backend or a state file in a command line or a script.
var choosing = util.LazyRegexp(`workspace['",\s]+(select|new)\b|TF_WORKSPACE|-backend-config|\s-state=|\.terraform/environment`)

// maxScript is the size above which a file that a hook names is taken for a program or for data.
const maxScript = 256 << 10

// choosesState looks at a hook's words, those of a shell line included, and into the scripts that they name.
// A program that cannot be read counts if its own name speaks of a workspace, whatever folder it lies in.
func choosesState(hook config.Hook, unitDir string) bool {
	line := strings.Join(hook.Execute, " ")
	if choosing().MatchString(line) {
		return true
	}
	for i, word := range strings.Fields(line) {
		word = strings.Trim(word, `"';`)
		path := util.Resolve(util.Resolve(unitDir, hook.WorkingDir), word)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxScript {
			script, _ := os.ReadFile(path) // The hook itself fails on one that cannot be read.
			if choosing().Match(script) {
				return true
			}
		} else if isProgram := i == 0 || filepath.Ext(word) != ""; isProgram && strings.Contains(strings.ToLower(filepath.Base(word)), "workspace") {
			return true
		}
	}
	return false
}
