package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tg/util"
)

// AllFiles is Files for the whole configuration. Of the functions with side
// effects it calls only those that a file's name rests on. A file whose name
// needs a dependency's outputs is left out, and so is what a fault hides.
func (e *Evaluation) AllFiles() map[string]Reading {
	if e.err != nil {
		return nil
	}
	static := e.Static()
	_, _ = static.Config() // It goes on after a fault.
	e.capture(func() {
		e.top.merged()
		if m := e.top.instance; m != nil {
			for _, file := range m.env.folder.Files {
				e.noteFile(file.Path, ReadAsConfig)
			}
		}
		done := map[*fileScope]bool{}
		for todo := []*fileScope{e.top}; len(todo) > 0; {
			for _, f := range todo {
				done[f] = true
				f.eachFile((*fileScope).noteNamedFiles)
			}
			todo = slices.DeleteFunc(slices.Collect(maps.Values(e.read)), func(f *fileScope) bool { return done[f] })
		}
	})
	for path, how := range static.filesRead {
		e.noteFile(path, how)
	}
	return e.Files()
}

// noteNamedFiles evaluates only the first argument of each call that reads a file.
func (f *fileScope) noteNamedFiles() {
	visit := func(attr *attribute) {
		if _, calls := attr.needs(); !slices.ContainsFunc(calls, func(name string) bool { return readingOf(name) != 0 }) {
			return
		}
		alone := f.capture(func() {
			for _, expr := range referencesAndCalls(attr.expr) {
				if call, ok := expr.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) > 0 && readingOf(call.Name) != 0 {
					f.noteCall(call)
				}
			}
		})
		if len(alone.problems) > 0 { // A name may rest on a loop's variable.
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
	switch {
	case name.Type() != cty.String || !name.IsKnown() || name.IsNull():
	case call.Name == "read_terragrunt_config":
		here.readConfig([]cty.Value{name}, call.Range(), &refTree{})
	case readingOf(call.Name) == ReadAsConfig:
		f.noteFile(util.Resolve(f.dir, name.AsString()), ReadAsConfig)
	default:
		f.noteFile(util.Resolve(f.fileBase(), name.AsString()), ReadAsData)
	}
}

// readingOf returns how a function reads what its first argument names, or 0.
func readingOf(function string) Reading {
	switch {
	case slices.Contains([]string{"read_terragrunt_config", "read_tfvars_file", "mark_as_read", "sops_decrypt_file"}, function):
		return ReadAsConfig
	case function == "templatefile" || strings.HasPrefix(function, "file"):
		return ReadAsData
	}
	return 0
}
