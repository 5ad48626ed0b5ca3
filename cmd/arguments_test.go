package cmd

import (
	"slices"
	"strings"
	"testing"

	"tg/cmd/cmdline"
	"tg/util"
)

var noEnv util.Env

func TestSortArguments(t *testing.T) {
	for _, c := range []struct{ args, env, want string }{
		{args: "plan", want: "run -- plan"},
		{args: "plan -out x --all -lock=false", want: "run --all=true -- plan -out x -lock=false"},
		{args: "-lock=false --working-dir d plan", want: "run --working-dir=d -- plan -lock=false"},
		{args: "run-all --group 2 plan", want: "run --all=true --group=2 -- plan"},
		{args: "run --all -- plan --all", want: "run --all=true -- plan --all"},
		{args: "plan -parallelism=3 --parallelism 2", want: "run --parallelism=2 -- plan -parallelism=3"},
		{args: "import -config x a.b id", want: "run -- import -config x a.b id"},
		{args: "apply -var --all", want: "run -- apply -var --all"},
		{args: "plan --var-file x", want: "run -- plan --var-file x"},
		{args: "plan -terragrunt-tfpath tofu", want: "run --tf-path=tofu -- plan"},
		{args: "apply-all --terragrunt-json-log", want: "run --all=true --log-format=json -- apply"},
		{args: "--terragrunt-json-log apply", want: "run --log-format=json -- apply"},
		{args: "run-all --terragrunt-disable-log-formatting state list", want: "run --all=true --log-format=key-value -- state list"},
		{args: "-exclude a.b plan", want: "run -- plan -exclude a.b"},
		{args: "run-all --exclude a.b plan", want: "run --all=true -- plan --exclude a.b"},
		{args: "--exclude find", want: "find --exclude=true"},
		{args: "-exclude find", want: "find --exclude=true"},
		{args: "--no-color -- plan -lock=false", want: "run --no-color=true -- plan -lock=false"},
		{args: "-v -- apply", want: "--v -- apply"},
		{args: "graph", want: "run -- graph"},
		{args: "graph -type plan", want: "run -- graph -type plan"},
		{args: "graph apply", want: "run --graph=true -- apply"},
		{args: "hclfmt --terragrunt-source x --terragrunt-check", want: "hcl fmt --check=true"},
		{args: "run-all hclfmt", want: "hcl fmt --all=true"},
		{args: "frob --disable-command-validation", want: "run --disable-command-validation=true -- frob"},
		{args: "plan", env: "TG_FEATURE=a=1,b=2", want: "run --feature=a=1 --feature=b=2 -- plan"},
		{args: "plan", env: "TERRAGRUNT_FEATURE=a=1", want: "run --feature=a=1 -- plan"},
		{args: "console -plan", want: "run -- console -plan"},
		{args: "plan --config a", env: "TG_CONFIG=b", want: "run --config=a -- plan"},
		{args: "plan", env: "TG_CONFIG=b TERRAGRUNT_CONFIG=c", want: "run --config=b -- plan"},
		{args: "plan", env: "TERRAGRUNT_AUTO_INIT=false", want: "run --no-auto-init=true -- plan"},
		{args: "plan", env: "TF_INPUT=0", want: "run --non-interactive=true -- plan"},
	} {
		got, err := sortArguments(strings.Fields(c.args), util.NewEnv(strings.Fields(c.env)))
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s tg %s\n got %q, %v\nwant %q", c.env, c.args, got, err, c.want)
		}
	}
}

func TestSortArgumentsRefuses(t *testing.T) {
	for _, c := range []struct{ args, env, want string }{
		{args: "plna", want: `Did you mean "plan"?`},
		{args: "dag grups", want: `Did you mean "groups"?`},
		{args: "apply --non-interactiv", want: `Did you mean "--non-interactive"?`},
		{args: "apply --terragrunt-sorce x", want: `Did you mean "--terragrunt-source"?`},
		{args: "find --group 1", want: "has no flag --group"},
		{args: "--all -- destroy", want: "has no flag --all"},
		{args: "-- find", want: `"tg" needs a command before "--"`},
		{args: "stack -- run apply", want: `"tg stack" needs a command before "--"`},
		{args: "plan --config", want: "needs a value"},
		{args: "plan", env: "TG_ALL=maybe", want: "TG_ALL: give true or false"},
	} {
		if _, err := sortArguments(strings.Fields(c.args), util.NewEnv(strings.Fields(c.env))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s tg %s: got %v, want %q", c.env, c.args, err, c.want)
		}
	}
}

func TestEveryLegacyFlagLeadsToAFlag(t *testing.T) {
	p, names := program(), map[string]bool{}
	p.Walk(func(_ string, c *command) {
		for _, f := range p.FlagsOf(c) {
			names[f.Name] = true
		}
	})
	for _, spelling := range legacyFlags {
		if name := spelling.WithDefaults().Flag; !names[name] {
			t.Errorf("no command has --%s", name)
		}
	}
}

func TestCompletions(t *testing.T) {
	list := func(kind cmdline.Names, _ string) []cmdline.Entry {
		word := map[cmdline.Names]string{cmdline.UnitNames: "unit", cmdline.ModuleNames: "module", cmdline.QueryNames: "query"}[kind]
		return []cmdline.Entry{{Word: word}, {Word: "two\nlines"}}
	}
	for line, want := range map[string]string{
		"plan --log-format j":                    "words\njson\n",
		"plan --log-format=j":                    "words\njson\n",
		"plan --terragrunt-log-format j":         "words\njson\n",
		"plan --log-level w":                     "words\nwarn\n",
		"list --format t":                        "words\ntext\ntree\n",
		"plan --report-format ":                  "words\ncsv\njson\n",
		"run-all --terragrunt-json-log pl":       "words\nplan\tTerraform's plan\n",
		"run-all --log-format json --no-live pl": "words\nplan\tTerraform's plan\n",
		"plan --module ":                         "words\nmodule\n",
		"plan --filter ":                         "words\nquery\n",
		"backend migrate ":                       "words\nunit\n",
		"plan --tf-path ":                        "files\n",
		"plan --out-dir ":                        "folders\n",
		"summary ":                               "folders\n",
		"plan -- --":                             "files\n",
	} {
		if got := program().ParsePartial(strings.Split(line, " ")).Completions(list); got != want {
			t.Errorf("tg %s: got %q, want %q", line, got, want)
		}
	}
}

// FuzzCompletions holds that no unfinished line breaks the answer's form.
func FuzzCompletions(f *testing.F) {
	for _, seed := range []string{"", "run-all --terragrunt-log-format=j", "help dag ", "graph apply --", "--working-dir x backend migrate a "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		answer := program().ParsePartial(strings.Split(line, " ")).Completions(func(cmdline.Names, string) []cmdline.Entry { return nil })
		kind, words, _ := strings.Cut(answer, "\n")
		if kind != "words" && (words != "" || kind != "files" && kind != "folders") {
			t.Fatalf("%q got the answer %q", line, answer)
		}
	})
}

// FuzzSortArguments holds that what follows "--" reaches Terraform untouched, and that sorting again changes nothing.
func FuzzSortArguments(f *testing.F) {
	for _, seed := range []string{"run-all plan --terragrunt-group 2 -var a=b", "graph apply", "--working-dir x dag groups -j", "help run", "run-all render-json -"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		tail := []string{"--", "plan", "--all", "-terragrunt-x"}
		sorted, err := sortArguments(append(strings.Fields(line), tail...), noEnv)
		if err != nil {
			return
		}
		if !slices.Equal(sorted[len(sorted)-3:], tail[1:]) {
			t.Fatalf("%q became %q", line, sorted)
		}
		if again, err := sortArguments(sorted, noEnv); err != nil || !slices.Equal(again, sorted) {
			t.Fatalf("%q became %q, and then %q, %v", line, sorted, again, err)
		}
	})
}

func sortArguments(args []string, env util.Env) ([]string, error) {
	line, err := program().Parse(args, env)
	if err != nil {
		return nil, err
	}
	return line.Sorted(), nil
}
