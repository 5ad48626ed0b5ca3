package environment

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tg/config/tfcode"
)

// A Reference is one use of module.NAME in an expression.
type Reference struct {
	// Module is "" where `module` is used without a name.
	Module string
	// Key chooses one instance of a repeated module. It is nil if all are meant.
	Key hcl.Expression
	// Output is "" where the outputs are used as a whole.
	Output string
	// At covers module.NAME.
	At hcl.Range
	// Guarded is set inside try or can, where an output may be missing.
	Guarded bool
}

// References returns the uses of modules in expr. repeated says which have for_each or count.
func References(expr hcl.Expression, repeated func(module string) bool) []Reference {
	node, native := expr.(hclsyntax.Node)
	if !native {
		return nil
	}
	finder := referenceFinder{repeated: repeated, free: map[hcl.Range]bool{}}
	for _, path := range expr.Variables() {
		finder.free[path[0].SourceRange()] = true
	}
	_ = hclsyntax.Walk(node, &finder)
	return finder.found
}

type referenceFinder struct {
	repeated func(string) bool
	// free holds the names that no for expression binds.
	free  map[hcl.Range]bool
	above []hclsyntax.Node
	found []Reference
}

func (f *referenceFinder) Exit(hclsyntax.Node) hcl.Diagnostics {
	f.above = f.above[:len(f.above)-1]
	return nil
}

func (f *referenceFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	if start, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && start.Traversal.RootName() == "module" && f.free[start.Traversal[0].SourceRange()] {
		f.found = append(f.found, f.reference(start))
	}
	f.above = append(f.above, node)
	return nil
}

func (f *referenceFinder) reference(start *hclsyntax.ScopeTraversalExpr) Reference {
	ref := Reference{At: start.Range()}
	if len(start.Traversal) < 2 {
		return ref
	}
	steps := f.steps(start)
	ref.Module, ref.At = tfcode.LiteralText(steps[0]), start.Traversal[:2].SourceRange()
	steps = steps[1:]
	if len(steps) > 0 && f.repeated(ref.Module) {
		if key := steps[0]; key != nil && f.standsAlone(key) {
			ref.Key = key
		}
		steps = steps[1:]
	}
	if len(steps) > 0 {
		ref.Output = tfcode.LiteralText(steps[0])
	}
	ref.Guarded = slices.ContainsFunc(f.above, func(node hclsyntax.Node) bool {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		return ok && (call.Name == "try" || call.Name == "can")
	})
	return ref
}

// standsAlone reports whether expr uses no name that a for expression around it binds.
func (f *referenceFinder) standsAlone(expr hcl.Expression) bool {
	return !slices.ContainsFunc(expr.Variables(), func(path hcl.Traversal) bool { return !f.free[path[0].SourceRange()] })
}

// steps returns the key of each attribute or index that follows `module`. The key of a splat is nil.
func (f *referenceFinder) steps(start *hclsyntax.ScopeTraversalExpr) []hcl.Expression {
	steps := keysOf(start.Traversal[1:])
	var inner hclsyntax.Expression = start
	for _, node := range slices.Backward(f.above) {
		if index, ok := node.(*hclsyntax.IndexExpr); ok && index.Collection == inner {
			steps, inner = append(steps, index.Key), index
		} else if path, ok := node.(*hclsyntax.RelativeTraversalExpr); ok && path.Source == inner {
			steps, inner = append(steps, keysOf(path.Traversal)...), path
		} else if splat, ok := node.(*hclsyntax.SplatExpr); ok && splat.Source == inner {
			if each, ok := splat.Each.(*hclsyntax.RelativeTraversalExpr); ok && each.Source == splat.Item {
				return slices.Concat(steps, []hcl.Expression{nil}, keysOf(each.Traversal))
			}
			break
		} else {
			break
		}
	}
	return steps
}

func keysOf(path hcl.Traversal) (keys []hcl.Expression) {
	for _, step := range path {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			keys = append(keys, &hclsyntax.LiteralValueExpr{Val: cty.StringVal(step.Name), SrcRange: step.SrcRange})
		case hcl.TraverseIndex:
			keys = append(keys, &hclsyntax.LiteralValueExpr{Val: step.Key, SrcRange: step.SrcRange})
		}
	}
	return keys
}

// Object returns a body as an expression. A nested block becomes an object too.
func Object(body *hclsyntax.Body) *hclsyntax.ObjectConsExpr {
	object := &hclsyntax.ObjectConsExpr{SrcRange: body.SrcRange, OpenRange: body.SrcRange}
	add := func(name string, at hcl.Range, value hclsyntax.Expression) {
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: &hclsyntax.LiteralValueExpr{Val: cty.StringVal(name), SrcRange: at}, ValueExpr: value})
	}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		add(name, body.Attributes[name].NameRange, body.Attributes[name].Expr)
	}
	for _, block := range body.Blocks {
		add(block.Type, block.TypeRange, Object(block.Body))
	}
	return object
}
