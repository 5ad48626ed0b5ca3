package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"tg/util"
)

// Values holds the flags and operands of the command that runs. A flag that
// the command does not take reads as one that was not given.
type Values struct{ parsed *cli.Context }

// Command returns the last word of the command's name.
func (v Values) Command() string { return v.parsed.Command.Name }

// Operands returns the arguments that are not tg's flags, in their order.
func (v Values) Operands() []string { return v.parsed.Args().Slice() }

// Given reports whether the flag was set, by an argument or by a variable, even if to false.
func (v Values) Given(f *Flag) bool { return v.parsed.IsSet(f.Name) }

// On reports whether a switch is on.
func (v Values) On(f *Flag) bool { return v.parsed.Bool(f.Name) }

// Text returns the flag's value, or "".
func (v Values) Text(f *Flag) string { return v.parsed.String(f.Name) }

// List returns the values of a flag that repeats.
func (v Values) List(f *Flag) []string { return v.parsed.StringSlice(f.Name) }

// Count returns the flag's value as a number from 1, or 0 if the flag is not given.
func (v Values) Count(f *Flag) (int, error) {
	if !v.Given(f) {
		return 0, nil
	}
	n, err := strconv.Atoi(v.Text(f))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("--%s %s: give a whole number from 1", f.Name, v.Text(f))
	}
	return n, nil
}

// Choice returns the flag's value in lower case, or else its default. A value that is none of its choices is an error.
func (v Values) Choice(f *Flag) (string, error) {
	text := cmp.Or(strings.ToLower(v.Text(f)), f.Default)
	if text != "" && !slices.Contains(f.Choices, text) && !slices.Contains(f.HiddenChoices, text) {
		return "", fmt.Errorf("--%s %s: give one of %s.%s", f.Name, v.Text(f), strings.Join(f.Choices, ", "), util.Suggest(text, f.Choices))
	}
	return text, nil
}

// Pairs reads a flag that repeats and whose values have the form NAME=VALUE.
func (v Values) Pairs(f *Flag) (map[string]string, error) {
	pairs := map[string]string{}
	for _, text := range v.List(f) {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--%s %s: give it as %s", f.Name, text, f.Value)
		}
		pairs[name] = value
	}
	return pairs, nil
}

// Arguments returns the arguments that would give these flags the same values in another run of tg.
func (v Values) Arguments(flags []*Flag) (args []string) {
	for _, f := range flags {
		switch {
		case !v.Given(f):
		case f.Repeats:
			for _, value := range v.List(f) {
				args = append(args, "--"+f.Name+"="+value)
			}
		case f.Value != "":
			args = append(args, "--"+f.Name+"="+v.Text(f))
		case v.On(f):
			args = append(args, "--"+f.Name)
		}
	}
	return args
}
