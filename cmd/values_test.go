package cmd

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tg/cmd/cmdline"
	"tg/util"
)

// parseValues returns the values that a command line would run its command with.
func parseValues(args []string, env util.Env) (values cmdline.Values, err error) {
	line, err := program().Parse(args, env)
	if err != nil {
		return values, err
	}
	err = line.Run(cmdline.Process{Stdout: io.Discard, Stderr: io.Discard}, func(parsed cmdline.Values) (*invocation, error) {
		values = parsed
		return nil, io.EOF // An error keeps the command from running.
	})
	if errors.Is(err, io.EOF) {
		return values, nil
	}
	return values, err
}

// FuzzFlagValues holds that any value reaches its flag unchanged, and that a number, a choice or a pair is read rightly or refused.
func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"2", "0", "JSON", "a=b=c,d", "=", " a ", "--", "-x", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseValues([]string{"plan", "--parallelism=" + text, "--report-format=" + text, "--feature=" + text}, noEnv)
		if err != nil || values.Text(flagParallelism) != text || !slices.Equal(values.List(flagFeature), []string{text}) {
			t.Fatalf("%q did not reach the flags: %v", text, err)
		}
		if n, err := values.Count(flagParallelism); err == nil && (n < 1 || strconv.Itoa(n) != strings.TrimLeft(text, "+0")) {
			t.Errorf("%q is read as the number %d", text, n)
		}
		if choice, err := values.Choice(flagReportFormat); err == nil && text != "" && !slices.Contains(flagReportFormat.Choices, choice) {
			t.Errorf("%q is read as the choice %q", text, choice)
		}
		pairs, _ := values.Pairs(flagFeature)
		for name, value := range pairs {
			if name == "" || strings.Contains(name, "=") || name+"="+value != text {
				t.Errorf("%q is read as the pair %q and %q", text, name, value)
			}
		}
	})
}

// FuzzVariables holds that a variable's text never becomes another flag or an operand, and that a refusal names the variable.
func FuzzVariables(f *testing.F) {
	for _, seed := range []string{"true", "0", "a=1, b=2", "--all", "x -- destroy", ","} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for name, meant := range map[string]*flag{"TG_FEATURE": flagFeature, "TG_ALL": flagAll, "TERRAGRUNT_AUTO_INIT": flagNoAutoInit, "TERRAGRUNT_JSON_LOG": flagLogFormat} {
			sorted, err := sortArguments([]string{"plan"}, noEnv.Set(name, text))
			if err != nil && !strings.HasPrefix(err.Error(), name+": ") {
				t.Fatalf("the error for %s=%q does not name it: %v", name, text, err)
			}
			others := slices.DeleteFunc(sorted, func(arg string) bool { return strings.HasPrefix(arg, "--"+meant.Name+"=") })
			if err == nil && !slices.Equal(others, []string{"run", "--", "plan"}) {
				t.Fatalf("%s=%q also gave %q", name, text, others)
			}
		}
	})
}

// FuzzRunners holds that --runners takes a list of numbers from 1, and nothing else.
// With no review key the command stops right after it has read the list, and writes nothing.
func FuzzRunners(f *testing.F) {
	for _, seed := range []string{"4,2", "1", "", "0", "2,,1", "1, 2", "-1"} {
		f.Add(seed)
	}
	valid, tooLong := regexp.MustCompile(`^(\+?0*[1-9]\d*,)+$`), regexp.MustCompile(`\d{10}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		var stderr strings.Builder
		code := Main([]string{"tg", "ci", "select", "--working-dir", dir, "--runners=" + text}, nil, strings.NewReader(""), io.Discard, &stderr)
		refused := strings.HasPrefix(stderr.String(), "Error: --runners ")
		if code != 1 || refused == valid.MatchString(text+",") && !tooLong.MatchString(text) {
			t.Fatalf("--runners %q exits with %d:\n%s", text, code, &stderr)
		}
	})
}
