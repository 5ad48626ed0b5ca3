package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tg/config"
	"tg/config/hclfile"
)

// TestScripts runs testdata/script/AREA/*.txtar. Beside testscript's own
// commands, a script has those of scriptCommands.
func TestScripts(t *testing.T) {
	areas, err := filepath.Glob("testdata/script/*")
	if err != nil || len(areas) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scriptParams(area))
		})
	}
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{Dir: dir, Setup: setUpScript, Cmds: scriptCommands(), RequireExplicitExec: true}
}

// setUpScript puts a terraform on PATH that notes each call for `ran`.
func setUpScript(env *testscript.Env) error {
	bin := filepath.Join(env.WorkDir, ".bin")
	env.Vars = append(env.Vars, environment(env.WorkDir)...)
	env.Setenv("PATH", bin+string(filepath.ListSeparator)+programs.path)
	env.Setenv("CALLS", filepath.Join(bin, "calls"))
	const shim = "#!/bin/sh\ncase $1 in -chdir=*) c=$2 ;; *) c=$1 ;; esac\nprintf '%s\\t%s\\n' \"$c\" \"$PWD\" >>\"$CALLS\"\nexec \"$TERRAFORM\" \"$@\"\n"
	return errors.Join(os.Mkdir(bin, 0o755), os.WriteFile(filepath.Join(bin, "terraform"), []byte(shim), 0o755))
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func scriptCommands() map[string]scriptCommand {
	return map[string]scriptCommand{
		// tg ARGS: runs tg. With "!" it must exit 1.
		"tg": func(ts *testscript.TestScript, negated bool, args []string) {
			runTG(ts, map[bool]int{true: 1}[negated], args)
		},
		// tgexit CODE ARGS: runs tg, which must exit with that code.
		"tgexit": exact("tgexit CODE ARGS", func(ts *testscript.TestScript, first string, args []string) {
			code, err := strconv.Atoi(first)
			ts.Check(err)
			runTG(ts, code, args)
		}),
		// ran COMMAND [UNIT...]: in the last tg, Terraform ran that command once in just these units, in any order.
		// With no unit, it ran nowhere.
		"ran": exact("ran COMMAND [UNIT...]", func(ts *testscript.TestScript, command string, units []string) {
			expectUnits(ts, slices.Sorted(slices.Values(calls(ts, command))), slices.Sorted(slices.Values(units)))
		}),
		// ranorder COMMAND UNIT...: the same, in this order.
		"ranorder": exact("ranorder COMMAND UNIT...", func(ts *testscript.TestScript, command string, units []string) {
			expectUnits(ts, calls(ts, command), units)
		}),
		// json FILE PATH JSON: the value at PATH (".a[0].b", or "" for all) in FILE, which may be stdout, equals JSON.
		"json": expectJSON,
		// sops FILE: encrypts a YAML file, and sets SOPS_AGE_KEY to its key.
		"sops": exact("sops FILE", encryptWithSops),
	}
}

// exact makes a command that states one exact result. It refuses "!", because
// "any result but this one" would hold for nearly every fault.
func exact(usage string, check func(ts *testscript.TestScript, first string, rest []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf(`%q takes no "!": state the result that you expect`, usage)
		}
		if len(args) == 0 {
			ts.Fatalf("usage: %s", usage)
		}
		check(ts, args[0], args[1:])
	}
}

func runTG(ts *testscript.TestScript, want int, args []string) {
	ts.Check(os.WriteFile(ts.Getenv("CALLS"), nil, 0o644))
	code, err := 0, ts.Exec("tg", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if code != want || strings.Contains(ts.ReadFile("stderr"), "\ngoroutine ") {
		ts.Fatalf("tg exited with %d, want %d and no panic", code, want)
	}
}

// calls names units from the script's top folder.
func calls(ts *testscript.TestScript, command string) (units []string) {
	for line := range strings.Lines(ts.ReadFile(ts.Getenv("CALLS"))) {
		if name, dir, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); name == command {
			dir, _, _ = strings.Cut(dir, "/.terragrunt-cache")
			unit, err := filepath.Rel(ts.Getenv("WORK"), dir)
			ts.Check(err)
			units = append(units, unit)
		}
	}
	return units
}

func expectUnits(ts *testscript.TestScript, got, want []string) {
	if !slices.Equal(got, want) {
		ts.Fatalf("Terraform ran in %q, want %q", got, want)
	}
}

func expectJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 3 {
		ts.Fatalf("usage: json FILE PATH JSON")
	}
	// HCL does the selecting, and cty keeps every digit.
	normal := func(text, path string) string {
		var value ctyjson.SimpleJSONValue
		ts.Check(value.UnmarshalJSON([]byte(text)))
		file, diags := hclfile.Parse("path", fmt.Appendf(nil, "x = doc%s\n", path))
		ts.Check(hclfile.NewError(diags))
		attrs, _ := file.Body.JustAttributes()
		selected, diags := attrs["x"].Expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"doc": value.Value}})
		ts.Check(hclfile.NewError(diags))
		encoded, err := config.JSON(selected)
		ts.Check(err)
		return string(encoded)
	}
	if got, want := normal(ts.ReadFile(args[0]), args[1]), normal(args[2], ""); (got == want) == negated {
		ts.Fatalf("%s%s is %s, compared with %s", args[0], args[1], got, want)
	}
}
