package cmd

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"tg/config"
	"tg/configstack"
	"tg/configstack/unit"
	"tg/shell/terraform"
	"tg/util"
)

//go:embed completion
var completionScripts embed.FS

func completionCommand() *command {
	group := &command{
		name: "completion", usage: "print the completion script for a shell",
		description: "It completes commands, flags, and the names of units and modules.",
	}
	for _, shell := range []entry{
		{"bash", "tg completion bash > ~/.local/share/bash-completion/completions/tg"},
		{"zsh", "tg completion zsh > ~/.zfunc/_tg"},
		{"fish", "tg completion fish > ~/.config/fish/completions/tg.fish"},
	} {
		group.examples = append(group.examples, shell.meaning)
		group.subcommands = append(group.subcommands, &command{
			name: shell.word, usage: "print the completion script for " + shell.word, examples: []string{shell.meaning},
			run: func(in *invocation) error {
				script, err := completionScripts.ReadFile("completion/tg." + shell.word)
				if err != nil {
					return err
				}
				return in.print(string(script))
			},
		})
	}
	return group
}

// A completion is what the scripts are to offer: its name is the first line that they read.
type completion string

const (
	offerWords   completion = "words"
	offerFiles   completion = "files"
	offerFolders completion = "folders"
)

// completeCommand serves the scripts. Its operands are the words after "tg", up to the cursor.
func completeCommand() *command {
	return &command{name: "__complete", operands: "-- WORDS", hidden: true, flags: unitFlags, run: func(in *invocation) error {
		words := in.operands()
		if len(words) == 0 {
			words = []string{""}
		}
		typed := readTyped(rootCommand(), words)
		if typed.workingDir != "" {
			in.workingDir = util.Resolve(in.processDir, typed.workingDir)
		}
		kind, entries := in.candidates(typed)
		var text strings.Builder
		fmt.Fprintln(&text, kind)
		for _, e := range entries {
			if strings.HasPrefix(e.word, typed.prefix) && !strings.ContainsFunc(e.word, unicode.IsControl) {
				fmt.Fprintln(&text, strings.TrimSpace(e.word+"\t"+e.meaning))
			}
		}
		return in.print(text.String())
	}}
}

// A typedLine is an unfinished command line.
type typedLine struct {
	root, command *command
	// operand says that the command has one, such as Terraform's command, and passed that "--" has come.
	operand, passed bool
	workingDir      string
	// prefix is what is being typed: the value of flag, unless that is nil.
	prefix string
	flag   *flag
}

func readTyped(root *command, words []string) typedLine {
	t := typedLine{root: root, command: root}
	for i, word := range words {
		name, value, hasValue := splitFlag(word)
		if f := t.command.anyFlag(modernName(name)); t.flag == nil && hasValue && f != nil {
			t.flag, word = f, value
		}
		switch {
		case i == len(words)-1:
			t.prefix = word
		case t.flag != nil:
			if t.flag == flagWorkingDir {
				t.workingDir = word
			}
			t.flag = nil
		case word == "--":
			t.passed = true
		case name != "":
			t.flag = t.command.valueFlag(name)
		default:
			t.take(word)
		}
	}
	return t
}

func (t *typedLine) take(word string) {
	switch sub, top := t.command.find(word), t.command == t.root; {
	case top && word == "help":
	case top && legacyCommands[word] != nil:
		for _, meant := range legacyCommands[word] {
			if !strings.HasPrefix(meant, "-") {
				t.take(meant)
			}
		}
	case sub != nil:
		t.command = sub
	case top:
		t.command, t.operand = t.root.find("run"), true
	default:
		t.operand = true
	}
}

func (in *invocation) candidates(t typedLine) (completion, []entry) {
	c := t.command
	switch {
	case t.flag != nil:
		return in.values(t.flag, t.prefix)
	case strings.HasPrefix(t.prefix, "-") && !t.passed:
		entries := []entry{{"--help", "show help"}}
		for _, f := range c.allFlags() {
			if !f.hidden {
				entries = append(entries, entry{"--" + f.name, f.usage})
			}
		}
		return offerWords, entries
	case c == t.root:
		return offerWords, slices.Concat(c.visibleCommands(), terraformEntries(c), []entry{runAllEntry(), {"help", "show a command's help"}})
	case c.passesOn && !t.operand:
		return offerWords, terraformEntries(c)
	case c.operands == "":
		return offerWords, c.visibleCommands()
	case c.operands == "FROM TO":
		return offerWords, in.unitNames(t.prefix)
	case c.operands == "DIR":
		return offerFolders, nil
	}
	return offerFiles, nil
}

// terraformEntries leaves out the names that c has taken for commands of its own.
func terraformEntries(c *command) (entries []entry) {
	for _, name := range terraform.Commands() {
		if c.find(name) == nil {
			entries = append(entries, entry{name, "Terraform's " + name})
		}
	}
	return entries
}

func (in *invocation) values(f *flag, prefix string) (completion, []entry) {
	switch {
	case f == flagModule:
		return offerWords, in.moduleNames()
	case f == flagFilter: // A query without "./" is a unit's last name.
		entries, seen := in.unitNames("./"), map[string]bool{}
		for _, e := range entries {
			if name := filepath.Base(e.word); prefix != "" && !seen[name] {
				seen[name] = true
				entries = append(entries, entry{word: name})
			}
		}
		return offerWords, entries
	case f.value == "GLOB":
		return offerWords, in.unitNames(prefix)
	case f.value == "DIR":
		return offerFolders, nil
	case f.value == "FILE" || f.value == "PROGRAM" || f.value == "SOURCE":
		return offerFiles, nil
	}
	// The usage of a flag with choices starts with them: "text, long or tree".
	var entries []entry
	choices := regexp.MustCompile(`^(?:[a-z-]+, )*[a-z-]+ or [a-z-]+`).FindString(strings.ReplaceAll(f.usage, " (the default)", ""))
	for choice := range strings.FieldsSeq(strings.NewReplacer(",", "", " or ", " ").Replace(choices)) {
		entries = append(entries, entry{word: choice})
	}
	return offerWords, entries
}

// unitsIn returns a function that lists one folder's units. Pressing Tab must
// start no program and call no cloud, so its context has already ended.
func (in *invocation) unitsIn() func(dir string) (units []config.Unit, isCache bool) {
	ctx, cancel := context.WithCancel(in.ctx)
	cancel()
	in.ctx = ctx
	run, err := in.newRun("", configstack.Below)
	return func(dir string) ([]config.Unit, bool) {
		entries, _ := os.ReadDir(dir)
		if cache := unit.IsCache(entries); cache || err != nil {
			return nil, cache
		}
		units, _ := run.Index.In(dir, entries) // What is broken is not offered.
		return slices.DeleteFunc(units, func(u config.Unit) bool { return u.Module == config.BrokenEnvironment }), false
	}
}

func (in *invocation) moduleNames() (entries []entry) {
	units, _ := in.unitsIn()(in.workingDir)
	for _, u := range units {
		if u.Module != "" {
			entries = append(entries, entry{word: u.Module})
		}
	}
	return entries
}

// unitNames returns the paths of the units below the working folder. They start with "./" if typed does.
func (in *invocation) unitNames(typed string) (entries []entry) {
	var lead string
	if strings.HasPrefix(typed, "./") {
		lead = "./"
	}
	unitsIn, top := in.unitsIn(), in.workingDir+string(filepath.Separator)
	_ = filepath.WalkDir(top, func(path string, dir fs.DirEntry, err error) error {
		if err != nil || !dir.IsDir() {
			return nil
		}
		if name := dir.Name(); path != top && (name[0] == '.' && name != config.StackDirName || name == "node_modules") {
			return fs.SkipDir
		}
		units, isCache := unitsIn(filepath.Clean(path))
		if isCache {
			return fs.SkipDir
		}
		for _, u := range units {
			if u.Path != in.workingDir {
				entries = append(entries, entry{word: lead + util.Rel(in.workingDir, u.Path)})
			}
		}
		return nil
	})
	return entries
}
