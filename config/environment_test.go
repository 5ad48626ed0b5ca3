package config

import (
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

// describeModules gives each unit of an environment as NAME SOURCE INPUTS, or the first error.
func describeModules(t *testing.T, text string, env ...string) string {
	dir, loader := t.TempDir(), NewLoader(LoaderOptions{ProgramsEnded: noProcesses})
	if err := util.WriteOutput(filepath.Join(dir, "env.hcl"), []byte(text)); err != nil {
		t.Fatal(err)
	}
	evaluate := func(u Unit) *Evaluation { return loader.Evaluate(t.Context(), u, World{Env: util.NewEnv(env)}) }
	var lines []string
	for _, u := range loader.Modules(dir, nil, evaluate) {
		e := evaluate(u)
		if _, err := e.Edges(); err != nil {
			return err.Error()
		}
		cfg, err := e.Config()
		if err != nil {
			return err.Error()
		}
		inputs, _ := JSON(e.top.merged().get("inputs"))
		lines = append(lines, u.Module+" "+cfg.Placement.Source.Value+" "+string(inputs))
	}
	return strings.Join(lines, "\n")
}

func TestModuleBlocks(t *testing.T) {
	module := func(lines ...string) string { return "module \"m\" {\n" + strings.Join(lines, "\n") + "\n}\n" }
	const local = `source = "./x"`
	for _, test := range []struct{ text, want string }{
		{module(`source = "acme/vpc/aws"`, `version = "~> 1.2"`), "m tfr:///acme/vpc/aws?version=~%3E+1.2 {}"},
		{module(`source = "example.com/acme/vpc/aws//sub"`), "m tfr://example.com/acme/vpc/aws//sub {}"},
		{module(`source = "github.com/acme/repo/sub"`), "m github.com/acme/repo/sub {}"},
		{module(local, `version = "1"`), "env.hcl:3: Version without a registry"},
		{"inputs = { a = 1, b = 1, c = 1 }\n" + module(local, "a = 3", "terragrunt { inputs = { a = 2, b = 2 } }"), `{"a":3,"b":2,"c":1}`},
		{module(local, `for_each = toset(["a"])`, "n = module_name()", "v = each.value"), `m/a ./x {"n":"m/a","v":"a"}`},
		{module(local, `for_each = ["a"]`), "toset()"},
		{module(local, `for_each = toset(["../a"])`), "no slash"},
		{module(local, `for_each = toset(["a", "A"])`), "one folder"},
		{module(local, `for_each = sensitive({ a = 1 })`), "cannot be sensitive"},
		{module(local, `for_each = module.n.names`) + `module "n" { source = "./x" }`, "before any state is read"},
		{module(local, `for_each = { api = 1 }`) + "module \"n\" {\n v = module.m[\"apj\"].id\n}", `Did you mean "api"?`},
		{strings.ReplaceAll("# comment\n"+module(local), "\n", "\r"), "env.hcl ends its lines with CR alone"},
		{strings.Join(strings.Split(module(local), ""), "\x00"), "env.hcl holds NUL bytes"},
		{module(local, "count = 2"), "use for_each"},
		{module(local, `depends_on = ["vpc"]`), "Invalid depends_on"},
		{module(local, "v = each.key"), "Only a module with for_each"},
		{"inputs = { id = module.m.id }\n" + module(local), "m -> m"},
		{module(local, "v = var.missing"), "Set TF_VAR_missing"},
		{module(local, `v = try(var.missing, "none")`), `{"v":"none"}`},
		{"variable \"n\" { type = number }\n" + module(local, "v = var.n"), `{"v":7}`},
		{"variable \"n\" { type = bool }\n" + module(local, "v = var.n"), "does not fit its type"},
	} {
		if got := describeModules(t, test.text, "TF_VAR_n=7"); !strings.Contains(got, test.want) {
			t.Errorf("%s\ngot  %s\nwant %s", test.text, got, test.want)
		}
	}
}
