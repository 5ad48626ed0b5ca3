package state

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/config"
	"tg/config/tfcode"
	"tg/shell/terraform"
	"tg/util"
)

func texts(pairs ...string) map[string]cty.Value {
	values := map[string]cty.Value{}
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0]] = cty.StringVal(pair[1])
	}
	return values
}

func onS3(pairs ...string) *config.RemoteState {
	return &config.RemoteState{Backend: "s3", Config: texts(pairs...)}
}

func codeOnS3(pairs ...string) *tfcode.Module {
	return &tfcode.Module{Backend: &tfcode.Backend{Type: "s3", Config: texts(pairs...), Complete: true}}
}

func arguments(command string, args ...string) config.Terraform {
	return config.Terraform{ExtraArguments: []config.ExtraArguments{{Commands: []string{command}, Arguments: args}}}
}

func hook(command string, execute ...string) []config.Hook {
	return []config.Hook{{Name: "h", Commands: []string{command}, Execute: execute}}
}

func workspaceFor(command string) config.Terraform {
	return config.Terraform{ExtraArguments: []config.ExtraArguments{{Commands: []string{command}, Env: map[string]string{"TF_WORKSPACE": "blue"}}}}
}

func TestLocate(t *testing.T) {
	const usual = "s3://b/k"
	block := onS3("bucket", "b", "key", "k")
	skipped := onS3("bucket", "b", "key", "k")
	skipped.File = &config.Generate{IfExists: config.ExistsSkip}
	const remembered = `{"backend": {"type": "s3", "config": {"bucket": "b", "key": "old"}}}`

	for name, test := range map[string]struct {
		facts Facts
		// files are in the directory's .terraform.
		files  map[string]string
		want   string
		doubts []DoubtKind
	}{
		"remote_state alone":         {facts: Facts{RemoteState: block}, want: usual},
		"no backend at all":          {facts: Facts{Code: &tfcode.Module{}}, want: "DIR/terraform.tfstate"},
		"unseen code":                {want: "DIR/terraform.tfstate", doubts: []DoubtKind{UnseenCode}},
		"broken code":                {facts: Facts{RemoteState: block, Code: &tfcode.Module{Broken: true}}, want: usual, doubts: []DoubtKind{UnseenCode}},
		"the code's block":           {facts: Facts{Code: codeOnS3("bucket", "b", "key", "k")}, want: usual},
		"remote_state over the code": {facts: Facts{RemoteState: onS3("key", "k"), Code: codeOnS3("bucket", "b", "key", "code")}, want: usual},
		"a file that may be skipped": {facts: Facts{RemoteState: skipped}, want: usual, doubts: []DoubtKind{UnseenCode}},
		"a file that was skipped":    {facts: Facts{RemoteState: skipped, Code: codeOnS3("bucket", "b", "key", "own")}, want: "s3://b/own"},
		"a partial backend":          {facts: Facts{RemoteState: onS3("bucket", "b")}, want: "s3://b/", doubts: []DoubtKind{MissingSetting}},
		"an unknown value":           {facts: Facts{RemoteState: block, Unknown: errors.New("later")}, want: usual, doubts: []DoubtKind{UnknownValue}},

		"a pair for init":    {facts: Facts{RemoteState: block, Terraform: arguments("init", "-backend-config=key=pair")}, want: "s3://b/pair"},
		"a file for init":    {facts: Facts{RemoteState: block, Terraform: arguments("init", "-backend-config", "x.hcl")}, want: usual, doubts: []DoubtKind{UnseenSetting}},
		"an object for init": {facts: Facts{RemoteState: block, Terraform: arguments("init", `-backend-config=endpoints={s3="x"}`)}, want: usual, doubts: []DoubtKind{UnseenSetting}},
		"TF_CLI_ARGS_init":   {facts: Facts{RemoteState: block, Env: util.NewEnv([]string{"TF_CLI_ARGS_init=-backend-config=key=x"})}, want: usual, doubts: []DoubtKind{UnseenSetting}},
		"-state":             {facts: Facts{RemoteState: block, Terraform: arguments("plan", "-state=x")}, want: usual, doubts: []DoubtKind{StateFlag}},
		"a var-file below a folder named workspace": {facts: Facts{RemoteState: block, Terraform: arguments("plan", "-var-file=/ci/workspace/a.tfvars")}, want: usual},

		"a selected workspace":         {facts: Facts{RemoteState: block}, files: map[string]string{"environment": "green\n"}, want: "s3://b/env:/green/k"},
		"TF_WORKSPACE beats that":      {facts: Facts{RemoteState: block, Terraform: workspaceFor("plan")}, files: map[string]string{"environment": "green"}, want: "s3://b/env:/blue/k"},
		"TF_WORKSPACE for apply alone": {facts: Facts{RemoteState: block, Terraform: workspaceFor("apply")}, want: usual, doubts: []DoubtKind{WorkspaceByCommand}},

		"a hook that selects":                     {facts: Facts{RemoteState: block, Terraform: config.Terraform{AfterHooks: hook("init", "sh", "-c", "terraform workspace select x")}}, want: usual, doubts: []DoubtKind{HookChooses}},
		"a script that says so":                   {facts: Facts{RemoteState: block, Terraform: config.Terraform{BeforeHooks: hook("apply", "/bin/Select-Workspace.sh")}}, want: usual, doubts: []DoubtKind{HookChooses}},
		"a script below a folder named workspace": {facts: Facts{RemoteState: block, Terraform: config.Terraform{BeforeHooks: hook("plan", "/ci/workspace/lint")}}, want: usual, doubts: []DoubtKind{HookRuns}},
		"a script that selects":                   {facts: Facts{RemoteState: block, Terraform: config.Terraform{BeforeHooks: hook("apply", "sh", ".terraform/pick")}}, files: map[string]string{"pick": "tofu workspace select x"}, want: usual, doubts: []DoubtKind{HookChooses}},
		"a hook that only talks":                  {facts: Facts{RemoteState: block, Terraform: config.Terraform{BeforeHooks: hook("apply", "sh", "-c", "echo our workspace; terraform workspace show")}}, want: usual},
		"a hook after init":                       {facts: Facts{RemoteState: block, Terraform: config.Terraform{AfterHooks: hook("init", "x")}, Stage: Prepared}, want: usual, doubts: []DoubtKind{HookRuns}},
		"a hook after the command":                {facts: Facts{RemoteState: block, Terraform: config.Terraform{AfterHooks: hook("plan", "x")}}, want: usual},
		"a hook that has run":                     {facts: Facts{RemoteState: block, Terraform: config.Terraform{AfterHooks: hook(config.FetchStep, "x")}, Stage: Prepared}, want: usual},
		"a hook before the code is read":          {facts: Facts{Code: codeOnS3("bucket", "b", "key", "k"), Terraform: config.Terraform{BeforeHooks: hook("init", "x")}}, want: usual, doubts: []DoubtKind{HookMayEditCode}},

		"an init for another state": {facts: Facts{RemoteState: block}, files: map[string]string{"terraform.tfstate": remembered}, want: usual, doubts: []DoubtKind{Moved}},
		"after init, its record counts": {
			facts: Facts{RemoteState: block, Terraform: arguments("init", "-backend-config=x.hcl"), Stage: Initialised},
			files: map[string]string{"terraform.tfstate": remembered}, want: "s3://b/old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			facts := test.facts
			facts.Dir, facts.Command = t.TempDir(), terraform.Parse("plan")
			facts.UnitDir = facts.Dir
			for name, text := range test.files {
				if err := util.WriteOutput(filepath.Join(facts.Dir, ".terraform", name), []byte(text)); err != nil {
					t.Fatal(err)
				}
			}
			answer := Locate(facts)
			var kinds []DoubtKind
			for _, doubt := range answer.AllDoubts() {
				kinds = append(kinds, doubt.Kind)
			}
			got := filepath.ToSlash(strings.Replace(answer.Location.String(), facts.Dir, "DIR", 1))
			if got != test.want || !slices.Equal(kinds, test.doubts) {
				t.Errorf("got %s with doubts %v (%s), want %s with %v", got, kinds, answer.Doubts, test.want, test.doubts)
			}
			if answer.Readable() != (len(test.doubts) == 0) {
				t.Errorf("Readable() = %v", answer.Readable())
			}
		})
	}
}

func TestAnEncryptedStateIsNotReadable(t *testing.T) {
	generated := onS3("bucket", "b", "key", "k")
	generated.File, generated.Encryption = &config.Generate{}, texts("key_provider", "pbkdf2")
	for name, facts := range map[string]Facts{
		"remote_state":  {RemoteState: generated},
		"the code":      {Code: &tfcode.Module{Encrypted: true}},
		"TF_ENCRYPTION": {Code: &tfcode.Module{}, Env: util.NewEnv([]string{"TF_ENCRYPTION=x"})},
	} {
		facts.Dir = t.TempDir()
		if answer := Locate(facts); answer.Readable() || len(answer.Doubts) > 0 {
			t.Errorf("%s: Readable() = %v, with doubts %q", name, answer.Readable(), answer.Doubts)
		}
	}
}

func TestCompare(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "real"), 0o755), os.Symlink("real", filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	at := func(path string, hooks []config.Hook) Answer {
		block := &config.RemoteState{Backend: "local", Config: texts("path", path)}
		return Locate(Facts{RemoteState: block, Terraform: config.Terraform{BeforeHooks: hooks}, Command: terraform.Parse("plan"), Dir: dir})
	}
	for name, test := range map[string]struct {
		other Answer
		want  Relation
	}{
		"one path":            {at("./real/a", nil), Same},
		"through a link":      {at("link/a", nil), Same},
		"another file":        {at("real/b", nil), Different},
		"any hook":            {at("real/a", hook("plan", "lint")), Same},
		"a hook that chooses": {at("real/a", hook("plan", "terraform", "workspace", "select", "x")), Maybe},
	} {
		if got := Compare(at("real/a", nil), test.other); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAnEndpointFromTheEnvironmentTellsStatesApart(t *testing.T) {
	at := func(env string, settings ...string) Answer {
		return Locate(Facts{RemoteState: onS3(append(settings, "bucket", "b", "key", "k")...), Env: util.NewEnv([]string{env}), Dir: t.TempDir()})
	}
	one := at("AWS_ENDPOINT_URL=http://one.invalid")
	if got := Compare(one, at("AWS_ENDPOINT_URL=http://two.invalid", "endpoint", "http://one.invalid/")); got != Same {
		t.Errorf("one server: got %v", got)
	}
	if got := Compare(one, at("AWS_ENDPOINT_URL_S3=http://two.invalid")); got != Different {
		t.Errorf("two servers: got %v", got)
	}
}
