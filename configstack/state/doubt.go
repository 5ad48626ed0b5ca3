package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tg/config"
	"tg/config/hclfile"
	"tg/configstack/inputs"
	"tg/util"
)

// A DoubtKind is one way in which Terraform can come to use another state than the configuration shows.
type DoubtKind int

const (
	// UnknownValue means that a setting needs an output, or a command that has not run.
	UnknownValue DoubtKind = iota
	// UnseenCode means that code which tg has not read may hold a backend block.
	UnseenCode
	// UnseenSetting means that init gets a setting from a file, a variable or TF_CLI_ARGS.
	UnseenSetting
	// MissingSetting means that the settings at hand do not name one state.
	MissingSetting
	// StateFlag means that the command is given -state.
	StateFlag
	// WorkspaceByCommand means that TF_WORKSPACE is set for other commands, and not for this one.
	WorkspaceByCommand
	// HookChooses means that a hook's words, or its script, show that it picks a workspace or a backend.
	HookChooses
	// HookMayEditCode means that the code names the backend, and a hook runs before init reads it.
	HookMayEditCode
	// HookRuns means that a hook runs before the command. It can do anything, though few touch the state.
	HookRuns
	// Moved means that the directory was last initialised for another state.
	Moved
)

// A Doubt is one reason not to be sure of a state's location.
type Doubt struct {
	Kind DoubtKind
	// Why is a clause that names the place, such as `before_hook "lint" runs first`.
	Why string
}

// Doubts are in the order of their kinds' weight: those of the backend come first.
type Doubts []Doubt

func (d Doubts) String() string {
	reasons := make([]string, len(d))
	for i, doubt := range d {
		reasons[i] = doubt.Why
	}
	return strings.Join(reasons, "; ")
}

func (d Doubts) only(keep func(DoubtKind) bool) Doubts {
	return slices.DeleteFunc(slices.Clone(d), func(doubt Doubt) bool { return !keep(doubt.Kind) })
}

// OfSettings returns the doubts whether Answer.Backend holds all that init is given.
func (d Doubts) OfSettings() Doubts {
	return d.only(func(kind DoubtKind) bool { return kind == UnknownValue || kind == UnseenCode || kind == UnseenSetting })
}

// OfConfiguration returns the doubts whether the configuration means this state. It leaves
// out the hooks of which nothing is known, and what an earlier init did in this checkout.
func (d Doubts) OfConfiguration() Doubts {
	return d.only(func(kind DoubtKind) bool { return kind != HookRuns && kind != Moved })
}

// OfCheckout is OfConfiguration with what an init in this checkout chose. A command that removes a state must have none of these.
func (d Doubts) OfCheckout() Doubts {
	return d.only(func(kind DoubtKind) bool { return kind != HookRuns })
}

func unknownDoubt(err error) Doubt {
	if unknown, ok := errors.AsType[*config.UnknownError](err); ok && len(unknown.Unknowns) > 0 {
		first := unknown.Unknowns[0]
		return Doubt{UnknownValue, fmt.Sprintf("%s at %s is not known yet", first.Name, hclfile.Place(first.At))}
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return Doubt{UnknownValue, line}
}

func argumentDoubts(f Facts, commandEnv util.Env) (doubts Doubts) {
	command, err := inputs.Extend(f.Command, f.Terraform, f.Dir)
	if err != nil {
		doubts = append(doubts, unknownDoubt(err))
	}
	if command.WithEnvArgs(commandEnv).Has("state") {
		doubts = append(doubts, Doubt{StateFlag, command.Name + " is given -state"})
	}
	if f.Stage == Initialised || inputs.EnvFor(command.Name, f.Terraform)["TF_WORKSPACE"] != "" {
		return doubts
	}
	for _, block := range f.Terraform.ExtraArguments {
		if block.Env["TF_WORKSPACE"] != "" {
			doubts = append(doubts, Doubt{WorkspaceByCommand, fmt.Sprintf("extra_arguments %q sets TF_WORKSPACE, but not for %s", block.Name, command.Name)})
		}
	}
	return doubts
}
