package funcs

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"tg/util/hcllimit"
	"tg/util/shape"
)

const maxTemplateDepth = 64

// nesting follows one outermost template call. HCL goes on after an error, so
// once the limit is hit every further call must fail at once: a template that
// renders itself twice would otherwise never end.
type nesting struct {
	depth    int
	exceeded bool
}

// A templateLoader turns the first argument into a template and its name in errors.
type templateLoader func(arg string) (source, name string, err error)

func (f folder) templateFile(name string) (string, string, error) {
	source, err := f.text(name)
	return source, name, err
}

func templateString(source string) (string, string, error) { return source, "template", nil }

func (f folder) templateFunc(first string, load templateLoader) function.Function {
	template, vars := text(first), param("vars", cty.DynamicPseudoType)
	template.AllowMarked, vars.AllowMarked = true, true
	return function.New(&function.Spec{
		Params: []function.Parameter{template, vars},
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return f.render(load, args[0], args[1]) },
	})
}

func (f folder) render(load templateLoader, template, vars cty.Value) (cty.Value, error) {
	template, templateMarks := template.Unmark()
	secretVars := vars.ContainsMarked()
	vars, varMarks := vars.Unmark()
	if !shape.IsMappingType(vars.Type()) {
		return cty.NilVal, function.NewArgErrorf(1, "it must be a map or an object")
	}
	source, name, err := load(template.AsString())
	switch {
	case err != nil && len(templateMarks) > 0:
		return cty.NilVal, errHidden
	case err != nil:
		return cty.NilVal, publicError(err.Error())
	}

	if f.nesting == nil {
		f.nesting = &nesting{}
	}
	f.nesting.depth++
	defer func() { f.nesting.depth-- }()
	f.nesting.exceeded = f.nesting.exceeded || f.nesting.depth > maxTemplateDepth

	var result cty.Value
	if diags := hcllimit.CheckTemplate(name, []byte(source)); diags != nil {
		return cty.NilVal, diags
	}
	expr, diags := hclsyntax.ParseTemplate([]byte(source), name, hcl.InitialPos)
	if !diags.HasErrors() && !f.nesting.exceeded {
		scope := (&hcl.EvalContext{Functions: f.pure}).NewChild()
		scope.Functions, scope.Variables = f.funcs(), vars.AsValueMap()
		diags = missingVariables(expr, scope.Variables)
		if !diags.HasErrors() {
			result, diags = expr.Value(scope)
		} else {
			secretVars = false // These errors quote the template alone.
		}
	}
	switch {
	case f.nesting.exceeded:
		return cty.NilVal, publicError(fmt.Sprintf("templates are nested more than %d deep; does one render itself?", maxTemplateDepth))
	case !diags.HasErrors():
		return result.WithMarks(templateMarks, varMarks), nil
	case len(templateMarks) > 0:
		return cty.NilVal, errHidden
	case secretVars:
		return cty.NilVal, publicError(fmt.Sprintf("%s: %s; %s", diags[0].Subject, diags[0].Summary, errHidden))
	}
	return cty.NilVal, publicError(diags.Error())
}

// missingVariables also finds those in a branch that is not taken, as Terraform does.
func missingVariables(expr hcl.Expression, vars map[string]cty.Value) hcl.Diagnostics {
	for _, ref := range expr.Variables() {
		if _, given := vars[ref.RootName()]; !given {
			return hcl.Diagnostics{{
				Severity: hcl.DiagError,
				Summary:  "Unknown template variable",
				Detail:   fmt.Sprintf("The second argument has no key %q", ref.RootName()),
				Subject:  ref.SourceRange().Ptr(),
			}}
		}
	}
	return nil
}
