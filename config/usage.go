package config

import (
	"maps"
	"slices"

	"tg/config/environment"
)

// A usage is what some attributes of an environment refer to, directly or through its
// locals and dependency blocks. It is found from syntax alone.
type usage struct {
	// names holds "local.NAME" and "dependency.NAME".
	names   map[string]bool
	modules []environment.Reference
	each    bool
}

func (env *envSyntax) repeated(name string) bool {
	return env.calls[name] != nil && env.calls[name].forEach != nil
}

func (env *envSyntax) follow(u *usage, attr *attribute) {
	refs, _ := attr.needs()
	u.each = u.each || refs.names("each")
	if refs.names("module") {
		u.modules = append(u.modules, environment.References(attr.expr, env.repeated)...)
	}
	first := func(name string) bool {
		if u.names == nil {
			u.names = map[string]bool{}
		}
		seen := u.names[name]
		u.names[name] = true
		return !seen
	}
	if w := refs.parts["local"]; w != nil {
		locals := env.shared.locals()
		for _, name := range wantedNames(w, locals) {
			if local := locals[name]; local != nil && first(local.name) {
				env.follow(u, local)
			}
		}
	}
	if w := refs.parts["dependency"]; w != nil {
		for _, b := range env.shared.nested(dependencySpec) {
			if _, wanted := w.part(b.label); wanted && first("dependency."+b.label) {
				b.walk(func(attr *attribute) { env.follow(u, attr) })
			}
		}
	}
}

func wantedNames(w *refTree, attrs map[string]*attribute) []string {
	if w.all() {
		return slices.Sorted(maps.Keys(attrs))
	}
	return slices.Sorted(maps.Keys(w.parts))
}

func (env *envSyntax) sharedUsage() *usage {
	u := &usage{}
	settings := *env.shared
	settings.blocks = slices.DeleteFunc(slices.Clone(settings.blocks), func(b *body) bool { return b.spec == localsSpec || b.spec == dependencySpec })
	settings.walk(func(attr *attribute) { env.follow(u, attr) })
	return u
}

func (env *envSyntax) usageOf(call *moduleCall) *usage {
	u := &usage{}
	for _, layer := range call.layers {
		layer.walk(func(attr *attribute) { env.follow(u, attr) })
	}
	for _, attr := range []*attribute{call.forEach, call.dependsOn} {
		if attr != nil {
			env.follow(u, attr)
		}
	}
	return u
}

// findPerModuleNames returns the dependencies that some module uses, and the locals that depend
// on those, on a module or on each. If every module evaluated these, each would wait for the
// others' dependencies, and a module could wait for itself.
func (env *envSyntax) findPerModuleNames() map[string]bool {
	perModule := map[string]bool{}
	for _, b := range env.shared.nested(dependencySpec) {
		name := "dependency." + b.label
		for _, call := range env.calls {
			perModule[name] = perModule[name] || call.usage().names[name]
		}
	}
	var locals []string
	for _, local := range env.shared.locals() {
		u := &usage{}
		env.follow(u, local)
		if u.each || len(u.modules) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(u.names)), func(name string) bool { return perModule[name] }) {
			locals = append(locals, local.name)
		}
	}
	for _, name := range locals {
		perModule[name] = true
	}
	return perModule
}

// unusedByModule reports whether a local or a dependency of an
// environment is only for other modules than this one.
func (f *fileScope) unusedByModule(name string) bool {
	m := f.instance
	return m != nil && !m.call.usage().names[name] && !m.env.usage().names[name] && m.env.perModuleNames()[name]
}

// dependencies returns the unit's dependency blocks, less those that only other modules use.
func (f *fileScope) dependencies() []*block {
	blocks := f.merged().nested(dependencySpec)
	if f.instance == nil {
		return blocks
	}
	return slices.DeleteFunc(blocks, func(b *block) bool {
		return f.unusedByModule("dependency."+b.label) && !f.includesUse(b.label)
	})
}

func (f *fileScope) includesUse(dependency string) (used bool) {
	f.eachFile(func(file *fileScope) {
		if file == f {
			return
		}
		used = used || slices.ContainsFunc(file.doc.nested(dependencySpec), func(b *body) bool { return b.label == dependency })
		file.doc.walk(func(attr *attribute) {
			if refs, _ := attr.needs(); refs.names("dependency") {
				_, wanted := refs.parts["dependency"].part(dependency)
				used = used || wanted
			}
		})
	})
	return used
}
