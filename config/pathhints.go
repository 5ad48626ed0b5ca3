package config

import "github.com/zclconf/go-cty/cty"

// PathHints are the texts of a configuration that may be paths from the directory where Terraform runs.
type PathHints struct {
	// Arguments come from hooks and extra_arguments. One that needs an output or
	// a side effect is cut where it stops being known.
	Arguments []string
	// LocalState is the path of a local remote_state, cut likewise.
	LocalState string
}

// PathHints gives the same answer for every command, because it helps to
// decide where state lives. Problems are left for Config to report.
func (e *Evaluation) PathHints() PathHints {
	hints, _ := answer(e.Static(), func(root *block) (hints PathHints) {
		if b := root.single(terraformSpec); b != nil {
			for _, args := range b.nested(extraArgumentsSpec) {
				for _, name := range []string{"arguments", "required_var_files", "optional_var_files"} {
					hints.Arguments = append(hints.Arguments, knownPrefixes(args.get(name))...)
				}
			}
			for _, spec := range []*blockSpec{beforeHookSpec, afterHookSpec, errorHookSpec} {
				for _, hook := range b.nested(spec) {
					if hook.get("working_dir").IsNull() {
						hints.Arguments = append(hints.Arguments, knownPrefixes(hook.get("execute"))...)
					}
				}
			}
		}
		if b := root.single(remoteStateSpec); b != nil && b.text("backend") == "local" {
			if settings := b.get("config"); settings.IsKnown() && isObjectLike(settings) {
				if path, ok := attributesOf(settings)["path"]; ok && path.Type() == cty.String && !path.IsNull() {
					hints.LocalState = knownPrefixes(path)[0]
				}
			}
		}
		return hints
	})
	return hints
}

func knownPrefixes(value cty.Value) []string {
	var texts []string
	value, _ = value.UnmarkDeep()
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.String && !part.IsNull() {
			texts = append(texts, part.Range().StringPrefix())
		}
	}
	return texts
}
