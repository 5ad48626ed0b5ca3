package cmd

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tg/cmd/cmdline"
)

const referencePath = "../docs/commands.md"

// TestReference keeps docs/commands.md equal to the definitions. "make docs" rewrites it.
func TestReference(t *testing.T) {
	want := reference()
	if os.Getenv("UPDATE_DOCS") != "" {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); err != nil || string(got) != want {
		t.Errorf(`%s is out of date (%v); run "make docs"`, referencePath, err)
	}
}

// This test does not go through reference, so it notices a kind of command or flag that reference leaves out.
func TestReferenceHasEveryCommandAndFlag(t *testing.T) {
	page, p := readReference(t), program()
	expect := func(name string) {
		if !regexp.MustCompile("(`|## )" + regexp.QuoteMeta(name) + "[` \n]").MatchString(page) {
			t.Errorf("%s lacks %s", referencePath, name)
		}
	}
	p.Walk(func(path string, c *command) {
		if c.Run == nil {
			return
		}
		if c.Usage == "" {
			t.Errorf("%s has no Usage for %s to show", path, referencePath)
		}
		for _, name := range append([]string{c.Name}, c.Aliases...) {
			expect(strings.TrimSuffix(path, c.Name) + name)
		}
	})
	eachFlag(p, func(_ string, f *flag) {
		for _, name := range append(f.Dashed(), f.Variable()) {
			expect(name)
		}
	})
	for name := range p.Legacy.Commands {
		expect(name)
	}
	for _, spelling := range p.Legacy.Flags {
		expect(spelling.WithDefaults().Variable)
		if spelling.Name != "" {
			expect("--" + cmdline.LegacyPrefix + spelling.Name)
		}
	}
}

func readReference(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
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
		"`tg run -- plan`. tg's own errors exit 1, and the exit code of Terraform or of a hook passes through.\n\n" +
		"The page lists every command, every flag, and every variable that starts with `TG_` or `TERRAGRUNT_`. tg also obeys the\n" +
		"usual variables of Terraform, git and the clouds, which are on the pages of those topics.\n")
	eachCommand(rootCommand(), "tg", func(path string, c *command) {
		if c.Run == nil {
			return
		}
		fmt.Fprintf(&text, "\n## %s\n\n%s%s.", path, strings.ToUpper(c.Usage[:1]), c.Usage[1:])
		if c.Description != "" {
			text.WriteString(" " + c.Description)
		}
		for _, alias := range c.Aliases {
			fmt.Fprintf(&text, " It is also spelt `%s`.", strings.TrimSuffix(path, c.Name)+alias)
		}
		fmt.Fprintf(&text, "\n\n```\n%s\n\n%s\n```\n", strings.TrimSpace(path+" [flags] "+c.Operands), strings.Join(c.Examples, "\n"))
		own, links := slices.Clone(c.Flags), []string{}
		for _, group := range groups {
			if !slices.ContainsFunc(group.flags, func(f *flag) bool { return !slices.Contains(c.Flags, f) }) {
				own = slices.DeleteFunc(own, func(f *flag) bool { return slices.Contains(group.flags, f) })
				links = append(links, fmt.Sprintf("[%s](#%s)", strings.ToLower(group.title), strings.ToLower(strings.ReplaceAll(group.title, " ", "-"))))
			}
		}
		writeFlags(&text, shown(own))
		if len(links) > 0 {
			fmt.Fprintf(&text, "\nIt takes the %s.\n", strings.Join(links, ", "))
		}
	})
	for _, group := range append(groups, sharedFlags{"Flags of every command", generalFlags}) {
		fmt.Fprintf(&text, "\n## %s\n", group.title)
		writeFlags(&text, shown(group.flags))
	}
	text.WriteString("\n`--help` or `-h` prints a command's help, as does `tg help COMMAND`. `tg --version` or `tg -v` prints the version.\n")
	writeVariables(&text)
	writeHidden(&text)
	writeLegacy(&text)
	return text.String()
}

// shown returns the flags that help shows. writeHidden lists the others.
func shown(flags []*flag) []*flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f *flag) bool { return f.Hidden })
}

func writeFlags(text *strings.Builder, flags []*flag) {
	if len(flags) > 0 {
		text.WriteString("\n| Flag | Variable | Meaning |\n|---|---|---|\n")
	}
	for _, f := range flags {
		text.WriteString(flagRow(f) + "\n")
	}
}

func flagRow(f *flag) string {
	names := f.Dashed()
	names[0] = strings.TrimSpace(names[0] + " " + f.Value)
	spelling := "`" + strings.Join(names, "`, `") + "`"
	if f.Repeats {
		spelling += " (repeatable)"
	}
	meaning := cmp.Or(f.Meaning(), "accepted, with no effect")
	if len(f.HiddenChoices) > 0 {
		meaning += "; it also takes " + strings.Join(f.HiddenChoices, ", ")
	}
	return fmt.Sprintf("| %s | `%s` | %s |", spelling, f.Variable(), strings.ReplaceAll(meaning, "|", `\|`))
}

// writeHidden lists the commands and flags that help leaves out.
func writeHidden(text *strings.Builder) {
	p := program()
	text.WriteString("\n## Commands and flags that help leaves out\n\nMost of these exist so that scripts written for Terragrunt keep working, or fail with a clear error.\n")
	text.WriteString("\n| Command | Meaning |\n|---|---|\n")
	takenBy := map[*flag][]string{}
	p.Walk(func(path string, c *command) {
		if c.Hidden {
			fmt.Fprintf(text, "| `%s` | %s |\n", strings.TrimSpace(path+" "+strings.ReplaceAll(c.Operands, "|", `\|`)), c.Usage)
			return
		}
		for _, f := range c.Flags {
			takenBy[f] = append(takenBy[f], "`"+strings.TrimPrefix(path, "tg ")+"`")
		}
	})
	text.WriteString("\n| Flag | Variable | Meaning | Goes with |\n|---|---|---|---|\n")
	eachFlag(p, func(_ string, f *flag) {
		where := strings.Join(takenBy[f], ", ")
		switch {
		case !f.Hidden:
			return
		case slices.Contains(generalFlags, f):
			where = "every command"
		case slices.Contains(unitFlags, f):
			where = "the unit flags"
		case slices.Contains(filterFlags, f):
			where = "the selection flags"
		}
		fmt.Fprintf(text, "%s %s |\n", flagRow(f), where)
	})
}

func writeLegacy(text *strings.Builder) {
	text.WriteString("\n## Spellings of Terragrunt 0.x\n\n| Command | Stands for |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(legacyCommands)) {
		fmt.Fprintf(text, "| `%s` | `%s` |\n", name, strings.Join(legacyCommands[name].Words, " "))
	}
	writeSpellings(text, false)
	text.WriteString("\n## tg's own flags in the old style\n\nTerragrunt never had these. tg takes them so that a script can keep to one style.\n")
	writeSpellings(text, true)
}

func writeSpellings(text *strings.Builder, own bool) {
	text.WriteString("\n| Flag | Variable | Stands for |\n|---|---|---|\n")
	for _, legacy := range legacyFlags {
		legacy = legacy.WithDefaults()
		spelling, meaning := "", "`--"+legacy.Flag+"`"
		if legacy.Name != "" {
			spelling = "`--" + cmdline.LegacyPrefix + legacy.Name + "`"
		}
		switch {
		case legacy.Own != own:
			continue
		case legacy.Negated:
			meaning = "the opposite of " + meaning
		case legacy.Value != "":
			meaning = "`--" + legacy.Flag + " " + legacy.Value + "`"
		}
		fmt.Fprintf(text, "| %s | `%s` | %s |\n", spelling, legacy.Variable, meaning)
	}
}
