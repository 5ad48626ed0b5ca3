package environment

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/config/hclfile"
	"tg/config/tfcode"
)

// Each module block that Join accepts has a name, and each reference in it has a place.
func FuzzJoin(f *testing.F) {
	f.Add("locals = { a = 1 }\nremote_state {\n  config {\n    path = module_name()\n  }\n}\n" +
		"module \"a\" {\n  source = \"./a\"\n  v = [try(module.b[\"k\"].id, null), module.b[*].id, [for module in module : module.x]]\n}\n")
	f.Fuzz(func(t *testing.T, text string) {
		folder := detect(t, map[string]string{"env.hcl": text})
		if folder == nil {
			return
		}
		_, modules, diags := folder.Join()
		if diags.HasErrors() {
			return
		}
		for _, module := range modules {
			if len(module.Labels) != 1 || module.Labels[0] == "" {
				t.Errorf("a module has the labels %q", module.Labels)
			}
			for _, ref := range References(Object(module.Body), func(name string) bool { return name == "b" }) {
				if !module.Range().Overlaps(ref.At) {
					t.Errorf("the reference to %q is at %s, outside its block", ref.Module, ref.At)
				}
			}
		}
	})
}

// The code that Split writes for each part parses.
func FuzzSplit(f *testing.F) {
	f.Add("terraform {\n  backend \"local\" { path = module_name() }\n}\nvariable \"v\" {}\nlocals { id = module.a.id }\n" +
		"module \"a\" {\n  source = \"x/y/z\"\n  v = var.v\n}\nmodule \"b\" {\n  source = \"x/y/z\"\n  count = 2\n  id = local.id\n  depends_on = [\n    module.a,\n  ]\n}\n" +
		"moved {\n  from = module.old\n  to = module.a\n}\noutput \"o\" { value = module.b[0].id }\n")
	f.Fuzz(func(t *testing.T, text string) {
		folder := detect(t, map[string]string{"main.tf": text})
		if folder == nil {
			return
		}
		program, diags := folder.Split(&tfcode.Reader{})
		if diags.HasErrors() {
			return
		}
		for _, part := range program.Parts {
			values := map[string]cty.Value{}
			for _, in := range part.Imports {
				values[in.Variable] = cty.True
			}
			for name, code := range part.Code(values) {
				if _, diags := hclfile.Parse(name, []byte(code)); diags.HasErrors() {
					t.Errorf("%v\n%s", diags, code)
				}
			}
		}
	})
}
