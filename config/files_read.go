package config

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tg/util"
)

// AllFiles is Files for the whole configuration. Of the functions with side effects, it calls
// only those that a file's name depends on. It leaves out a file whose name needs a
// dependency's outputs, or cannot be evaluated because of an error.
func (e *Evaluation) AllFiles() map[string]Reading {
	if e.err != nil {
		return nil
	}
	static := e.Static()
	_, _ = static.Config() // Evaluation goes on after an error, and still notes the files.
	e.capture(func() {
		e.top.merged()
		if m := e.top.instance; m != nil {
			for _, file := range m.env.folder.Files {
				e.noteFile(file.Path, ReadAsConfig)
			}
		}
		e.followCalls(func(name string) bool { return e.loader.functions[name].reads.isNamedFile() })
	})
	for path, how := range static.filesRead {
		e.noteFile(path, how)
	}
	return e.Files()
}

// followCalls notes the files that calls of the chosen functions name, in the unit's files and
// in every file that those read with read_terragrunt_config. It returns the scopes of all
// these files. Where it can, it evaluates only a call's first argument.
func (e *Evaluation) followCalls(chosen func(function string) bool) (files []*fileScope) {
	done := map[*fileScope]bool{}
	for todo := []*fileScope{e.top}; len(todo) > 0; {
		for _, root := range todo {
			done[root] = true
			root.merged()
			root.eachFile(func(f *fileScope) {
				files = append(files, f)
				f.noteCalls(chosen)
			})
		}
		todo = nil
		for _, path := range slices.Sorted(maps.Keys(e.read)) {
			if !done[e.read[path]] {
				todo = append(todo, e.read[path])
			}
		}
	}
	return files
}

func (f *fileScope) noteCalls(chosen func(function string) bool) {
	visit := func(attr *attribute) {
		_, calls := attr.needs()
		alone := f.capture(func() {
			for _, call := range calls {
				if len(call.Args) > 0 && chosen(call.Name) {
					f.noteCall(call)
				}
			}
		})
		if len(alone.problems) > 0 { // The argument may use a variable of a for expression around it.
			f.value(attr, exprScope{fileScope: f})
		}
	}
	for _, layer := range f.layers() {
		layer.walk(visit)
	}
}

func (f *fileScope) noteCall(call *hclsyntax.FunctionCallExpr) {
	here := exprScope{fileScope: f}
	refs, calls := (&attribute{expr: call.Args[0]}).needs()
	name, _ := here.evaluate(call.Args[0], refs, calls).UnmarkDeep()
	if call.ExpandFinal && len(call.Args) == 1 && name.IsKnown() && !name.IsNull() && name.CanIterateElements() && name.LengthInt() > 0 {
		name = name.AsValueSlice()[0]
	}
	switch {
	case name.Type() != cty.String || !name.IsKnown() || name.IsNull():
	case call.Name == readConfigName:
		here.readConfig([]cty.Value{name}, call.Range(), &refTree{})
	case f.loader.functions[call.Name].reads == readsConfig:
		f.noteFile(util.Resolve(f.dir, name.AsString()), ReadAsConfig)
	default:
		f.noteFile(util.Resolve(f.fileBase(), name.AsString()), ReadAsData)
	}
}
