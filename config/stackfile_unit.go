package config

import (
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// mergeAutoinclude lays the terragrunt.autoinclude.hcl beside a unit's file over it.
func (f *fileScope) mergeAutoinclude() {
	if f.includer != nil || !isUnitFile(f.file()) {
		return
	}
	path := filepath.Join(f.fileBase(), AutoincludeFileName)
	if !f.files.IsFile(path) {
		return
	}
	if doc := f.open(path, f.doc.at); doc != nil {
		f.auto = f.newScope(doc, f.via)
		f.auto.root, f.auto.path, f.auto.dir, f.auto.includer = f.root, f.path, f.dir, f
		f.tree = overlay(f.tree, f.auto.merged(), false)
	}
}

func (e *Evaluation) isStackDir(path string) bool {
	return e.files.Exists(filepath.Join(path, StackFileName)) && fileIn(e.files, path) == ""
}

// throughStacks replaces each edge to a stack's folder by one to each of its units.
func (f *fileScope) throughStacks(edges []Edge) []Edge {
	var all []Edge
	for _, edge := range edges {
		if !f.isStackDir(edge.Path) {
			all = append(all, edge)
			continue
		}
		for _, entry := range f.stackEntries(edge.Path, edge.At) {
			all = append(all, f.throughStacks([]Edge{{Kind: edge.Kind, Path: entry.Dir, At: edge.At, Optional: edge.Optional}})...)
		}
	}
	return all
}

// stackOutputs returns the outputs of a stack's units, by their names. mocks has
// the same shape, and is null where there are none or they are not allowed.
func (b *block) stackOutputs(dir string, w *refTree, mocks cty.Value) cty.Value {
	attrs := map[string]cty.Value{}
	for _, entry := range b.scope.stackEntries(dir, b.at) {
		part, wanted := w.part(entry.Name)
		mock := cty.NullVal(anything)
		if own := outputNamed(mocks, entry.Name); own != cty.NilVal && isObjectLike(own) {
			mock = own
		}
		if wanted && entry.IsStack {
			attrs[entry.Name] = b.stackOutputs(entry.Dir, part, mock)
		} else if wanted {
			attrs[entry.Name] = b.entryOutputs(entry.Dir, part, mock)
		}
	}
	return cty.ObjectVal(attrs)
}

func (b *block) entryOutputs(path string, w *refTree, mocks cty.Value) cty.Value {
	f := b.scope
	actual, ok := b.upstreamOutputs(path)
	if !ok {
		return cty.DynamicVal
	}
	used := actual.Values
	switch {
	case actual.NoMocks:
	case len(attributesOf(used)) > 0:
		used = b.withMocks(used, func() (cty.Value, bool) { return mocks, !mocks.IsNull() })
	case !mocks.IsNull():
		used = mocks
	case !w.all():
		f.fail(b.at, "Dependency has no outputs", "The unit %s has no outputs: it was not applied, or it declares none. "+
			"Apply it first, plan with --propagate, or set mock_outputs for it that this command (%s) may use.", path, f.world.Typed)
		return cty.DynamicVal
	}
	b.noteReads(path, w, used, actual.Values)
	return used
}

// stackValues returns the terragrunt.values.hcl beside a root. An included file does not see it.
func (f *fileScope) stackValues() (cty.Value, bool) {
	path := filepath.Join(f.dir, ValuesFileName)
	if f.includer != nil || path == f.file() || !f.files.IsFile(path) {
		return cty.NilVal, false
	}
	return f.valuesFile(path, f.doc.at), true
}

// valuesFile evaluates a file of attributes, which may call functions.
func (f *fileScope) valuesFile(path string, at hcl.Range) cty.Value {
	f.noteFile(path, ReadAsConfig)
	file := f.read[path]
	if file == nil {
		doc, err := readDocument(f.files, path, &blockSpec{free: true})
		if err != nil {
			f.failToRead(path, at, err)
			return cty.DynamicVal
		}
		file = f.addReadScope(doc, at)
	}
	attrs := map[string]cty.Value{}
	for _, attr := range inFileOrder(file.doc.attrs) {
		attrs[attr.name] = file.value(attr, exprScope{fileScope: file})
	}
	return cty.ObjectVal(attrs)
}
