package config

import (
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// constant returns the value of an expression without references, calls or problems.
func (a *attribute) constant() (cty.Value, bool) {
	a.folding.Do(func() {
		if refs, calls := a.needs(); len(refs.parts) == 0 && len(calls) == 0 && a.then == nil {
			// With a nil context, a JSON string would be taken as it is, and not as a template.
			if value, diags := a.expr.Value(&hcl.EvalContext{}); len(diags) == 0 {
				a.folded = value
			}
		}
	})
	return a.folded, a.folded.Type() != cty.NilType
}

// constantFile returns what read_terragrunt_config gives for a file that holds
// nothing but constant locals, as an account's or a region's usually does.
func (l *Loader) constantFile(doc *body) (cty.Value, bool) {
	if isUnitFile(doc.at.Filename) || len(doc.attrs) > 0 || len(doc.blocks) != 1 || doc.locals() == nil {
		return cty.NilVal, false
	}
	shared, _ := l.constantFiles.Do(doc, func() (cty.Value, error) {
		for _, local := range doc.locals() {
			if _, ok := local.constant(); !ok {
				return cty.NilVal, nil
			}
		}
		dir := filepath.Dir(doc.at.Filename)
		return (&Evaluation{loader: l}).newRootScope(doc, dir, dir, nil).configValue(nil), nil
	})
	return shared, shared.Type() != cty.NilType
}
