package toolchain

import "cmp"

// A Preference is a tool and a version that one place asks for. Either may be unset.
type Preference struct {
	// Tool holds the name of a Tool.
	Tool, Version Setting
}

// ProjectSettings are what the project's settings file says about one unit's tool.
type ProjectSettings struct {
	// Overrides beat the unit's own configuration. The strongest comes first.
	Overrides []Preference
	// Fallback applies where the unit's own configuration says nothing.
	Fallback Preference
}

// A layer is one source of settings.
type layer struct {
	Preference
	// program is a path or a name on PATH, which decides both the tool and the version.
	program Setting
	// dir is the directory that a relative program is resolved against.
	dir string
}

// layers returns every source of settings that beats the version managers' files, the strongest first.
func (r *Resolver) layers(req Request) []layer {
	flags := layer{Preference{Version: Setting{r.opts.TFVersion, "--tf-version"}}, Setting{r.opts.TFPath, "--tf-path"}, r.opts.WorkingDir}
	if flags.Version.Value != "" && Tool(flags.program.Value).valid() {
		flags.Tool, flags.program = flags.program, Setting{}
	}
	unit := layer{Preference{Version: req.Version}, req.Binary, cmp.Or(req.ConfigDir, req.Dir)}
	if Tool(unit.program.Value).valid() {
		unit.Tool, unit.program = unit.program, Setting{}
	}
	layers := []layer{flags}
	for _, preference := range req.Project.Overrides {
		layers = append(layers, layer{Preference: preference})
	}
	return append(layers, unit, layer{Preference: req.Project.Fallback})
}
