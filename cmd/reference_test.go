package cmd

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"tg/cmd/cmdline"
)

// TestReference keeps docs/commands.md equal to the definitions. "make docs" rewrites it.
func TestReference(t *testing.T) {
	const path = "../docs/commands.md"
	want := reference()
	if os.Getenv("UPDATE_DOCS") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf(`%s is out of date (%v); run "make docs"`, path, err)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	eachCommand(rootCommand(), "tg", func(path string, c *command) {
		if len(c.Examples) == 0 {
			t.Errorf("%s has no example", path)
		}
		for _, example := range c.Examples {
			line, _, _ := strings.Cut(example[strings.Index(example, "tg "):], " | ")
			if _, err := sortArguments(strings.Fields(line)[1:], noEnv); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	})
}

func eachCommand(c *command, path string, visit func(path string, c *command)) {
	if !c.Hidden {
		visit(path, c)
		for _, sub := range c.Subcommands {
			eachCommand(sub, path+" "+sub.Name, visit)
		}
	}
}

type sharedFlags struct {
	title string
	flags []*flag
}

func reference() string {
	groups := []sharedFlags{{"Run flags", slices.DeleteFunc(slices.Clone(runFlags), func(f *flag) bool {
		return slices.Contains(selectionFlags, f) || slices.Contains(unitFlags, f)
	})}, {"Selection flags", filterFlags}, {"Unit flags", unitFlags}}
	var text strings.Builder
	text.WriteString("# Commands\n\n`make docs` writes this page from the command definitions.\n\n" +
		"A flag may stand before or after the command, and beats its variable. Any Terraform command runs as it is: `tg plan` is\n" +
		"`tg run -- plan`. tg's own errors exit 1, and the exit code of Terraform or of a hook passes through.\n")
	eachCommand(rootCommand(), "tg", func(path string, c *command) {
		if c.Run == nil {
			return
		}
		fmt.Fprintf(&text, "\n## %s\n\n%s%s.", path, strings.ToUpper(c.Usage[:1]), c.Usage[1:])
		if c.Description != "" {
			text.WriteString(" " + c.Description)
		}
		fmt.Fprintf(&text, "\n\n```\n%s\n\n%s\n```\n", strings.TrimSpace(path+" [flags] "+c.Operands), strings.Join(c.Examples, "\n"))
		own, links := slices.Clone(c.Flags), []string{}
		for _, group := range groups {
			if !slices.ContainsFunc(group.flags, func(f *flag) bool { return !slices.Contains(c.Flags, f) }) {
				own = slices.DeleteFunc(own, func(f *flag) bool { return slices.Contains(group.flags, f) })
				links = append(links, fmt.Sprintf("[%s](#%s)", strings.ToLower(group.title), strings.ToLower(strings.ReplaceAll(group.title, " ", "-"))))
			}
		}
		writeFlags(&text, own)
		if len(links) > 0 {
			fmt.Fprintf(&text, "\nIt takes the %s.\n", strings.Join(links, ", "))
		}
	})
	for _, group := range append(groups, sharedFlags{"Flags of every command", generalFlags}) {
		fmt.Fprintf(&text, "\n## %s\n", group.title)
		writeFlags(&text, group.flags)
	}
	writeLegacy(&text)
	return text.String()
}

func writeFlags(text *strings.Builder, flags []*flag) {
	flags = slices.DeleteFunc(slices.Clone(flags), func(f *flag) bool { return f.Hidden })
	if len(flags) > 0 {
		text.WriteString("\n| Flag | Variable | Meaning |\n|---|---|---|\n")
	}
	for _, f := range flags {
		spelling := "`" + strings.TrimSpace("--"+f.Name+" "+f.Value) + "`"
		for _, alias := range f.Aliases {
			spelling += ", `" + strings.Repeat("-", min(2, len(alias))) + alias + "`"
		}
		if f.Repeats {
			spelling += " (repeatable)"
		}
		fmt.Fprintf(text, "| %s | `%s` | %s |\n", spelling, f.Variable(), strings.ReplaceAll(f.Meaning(), "|", `\|`))
	}
}

func writeLegacy(text *strings.Builder) {
	text.WriteString("\n## Spellings of Terragrunt 0.x\n\n| Command | Stands for |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(legacyCommands)) {
		fmt.Fprintf(text, "| `%s` | `%s` |\n", name, strings.TrimSuffix(strings.Join(legacyCommands[name].Words, " "), " --"+flagLegacy.Name))
	}
	text.WriteString("| `output-module-groups` | `dag groups`, in the JSON of 0.x |\n")
	text.WriteString("\n| Flag | Variable | Stands for |\n|---|---|---|\n")
	for _, legacy := range legacyFlags {
		legacy = legacy.WithDefaults()
		spelling, meaning := "", "`--"+legacy.Flag+"`"
		if legacy.Name != "" {
			spelling = "`--" + cmdline.LegacyPrefix + legacy.Name + "`"
		}
		switch {
		case strings.HasPrefix(legacy.Flag, "legacy-"):
			meaning = "its 0.x meaning: see [Selection](selection.md)"
		case legacy.Negated:
			meaning = "the opposite of " + meaning
		case legacy.Value != "":
			meaning = "`--" + legacy.Flag + " " + legacy.Value + "`"
		}
		fmt.Fprintf(text, "| %s | `%s` | %s |\n", spelling, legacy.Variable, meaning)
	}
}
