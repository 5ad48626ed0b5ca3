package config

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// stateUsesNoVar remembers the units whose state's location depends on no variable, to spare
// StateVariables an evaluation. It is dropped for good when any expression of the run uses var,
// so it cannot outlive a file that is rewritten to use one.
type stateUsesNoVar struct {
	mu sync.Mutex
	// units is nil once it is dropped.
	units map[Unit]bool
}

func (v *stateUsesNoVar) has(unit Unit) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.units[unit]
}

func (v *stateUsesNoVar) add(unit Unit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.units != nil {
		v.units[unit] = true
	}
}

func (v *stateUsesNoVar) drop() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.units = nil
}

// StateVariables returns the values of var that decide where the unit's state
// is. The answer is the same for every command, and needs no outputs.
func (e *Evaluation) StateVariables() map[string]cty.Value {
	if e.loader.stateUsesNoVar.has(e.unit) {
		return nil
	}
	static, vars := e.Static(), map[string]cty.Value{}
	_, err := answer(static, func(root *block) bool { // Problems are left for Config to report.
		deciding := static.trace // This holds the variables that chose the included files.
		consider := func(b *block, name string, words ...string) {
			var text string
			made := static.capture(func() {
				value := b.get(name)
				if name == "env_vars" && value.IsKnown() {
					text = strings.Join(slices.Collect(maps.Keys(attributesOf(value))), " ")
				}
				text += strings.Join(knownPrefixes(value), " ")
			})
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) }) {
				deciding.add(made)
			}
		}
		deciding.add(static.capture(func() { decodeRemoteState(root) }))
		static.capture(func() {
			for _, b := range root.nested(generateSpec) {
				consider(b, "contents", `backend "`, "workspaces")
			}
			if b := root.single(terraformSpec); b != nil {
				for _, args := range b.nested(extraArgumentsSpec) {
					consider(args, "arguments", "-backend-config")
					consider(args, "env_vars", "TF_WORKSPACE", "-backend-config")
				}
			}
		})
		maps.Copy(vars, deciding.vars)
		return true
	})
	if err == nil || IsUnknown(err) {
		e.loader.stateUsesNoVar.add(e.unit)
	}
	return vars
}
