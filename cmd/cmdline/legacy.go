package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"tg/shell/terraform"
)

// LegacyPrefix starts the name of every flag of Terragrunt 0.x.
const LegacyPrefix = "terragrunt-"

// Legacy holds the spellings of Terragrunt 0.x, which Parse translates.
type Legacy struct {
	Commands map[string]LegacyCommand
	Flags    []Spelling
}

// A LegacyCommand says what an old command stands for.
type LegacyCommand struct {
	// Words replace the old command.
	Words []string
	// NeedsCommand says that the word is Terraform's own command, unless another command follows it.
	NeedsCommand bool
	// BeforeOwn, if it is set, holds the flags that replace the old command when one of tg's own commands follows it.
	BeforeOwn []string
}

// A Spelling is another name, or another variable, for a flag.
type Spelling struct {
	// Name follows "--terragrunt-". It is empty for a spelling that is only a variable.
	Name string
	// Flag is the name of the flag that is meant. The default is Name.
	Flag string
	// Variable defaults to TERRAGRUNT_ and then Name.
	Variable string
	// Value, if it is set, makes the spelling a switch that gives the flag this value.
	Value string
	// Negated says that the spelling is a switch with the opposite meaning of the flag.
	Negated bool
	// Own says that Terragrunt 0.x never had the spelling: it is a flag of tg's own, in the old style.
	Own bool
}

// WithDefaults returns the spelling with Flag and Variable filled in.
func (s Spelling) WithDefaults() Spelling {
	s.Flag = cmp.Or(s.Flag, s.Name)
	s.Variable = cmp.Or(s.Variable, variableName("TERRAGRUNT_", s.Name))
	return s
}

// flagNamed looks up an old flag as it was typed, without its dashes.
func (l Legacy) flagNamed(typed string) (Spelling, bool) {
	name, ok := strings.CutPrefix(typed, LegacyPrefix)
	if !ok || name == "" {
		return Spelling{}, false
	}
	for _, spelling := range l.Flags {
		if spelling.Name == name {
			return spelling.WithDefaults(), true
		}
	}
	return Spelling{}, false
}

// modernName translates the name of an old flag, and returns any other name as it is.
func (l Legacy) modernName(typed string) string {
	if spelling, ok := l.flagNamed(typed); ok {
		return spelling.Flag
	}
	return typed
}

// variablesOf returns the variables that set a flag. The first one that has a value wins.
func (l Legacy) variablesOf(f *Flag) []Spelling {
	variables := []Spelling{{Variable: f.Variable()}}
	for _, spelling := range l.Flags {
		if cmp.Or(spelling.Flag, spelling.Name) == f.Name {
			variables = append(variables, spelling.WithDefaults())
		}
	}
	return variables
}

// dashedFlags returns the old flags as they are typed.
func (l Legacy) dashedFlags() (names []string) {
	for _, spelling := range l.Flags {
		if spelling.Name != "" {
			names = append(names, "--"+LegacyPrefix+spelling.Name)
		}
	}
	return names
}

// translateCommand replaces an old command in args by the words that it stands for.
func (l *Line[In]) translateCommand(args []string) []string {
	i := l.nextWord(args)
	if i < 0 {
		return args
	}
	old, isOld := l.program.Legacy.Commands[args[i]]
	if !isOld {
		return args
	}
	before, after := args[:i], args[i+1:]
	var next string
	if j := l.nextWord(after); j >= 0 {
		next = after[j]
	}
	switch {
	case old.NeedsCommand && next == "":
		return args
	case old.BeforeOwn != nil && l.program.isOwnCommand(next):
		return l.translateCommand(slices.Concat(before, after, old.BeforeOwn))
	}
	return slices.Concat(before, old.Words, after)
}

// isOwnCommand reports whether a first word names a command of tg's, old or new, that Terraform does not have too.
func (p *Program[In]) isOwnCommand(word string) bool {
	_, isOld := p.Legacy.Commands[word]
	return (isOld || p.Root.subcommand(word) != nil) && !slices.Contains(terraform.Commands(), word)
}
