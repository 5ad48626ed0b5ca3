package cmdline

import (
	"fmt"
	"slices"
	"strings"
)

// helpWidth is the column at which the lines of help are broken.
const helpWidth = 100

// A HelpGroup is a heading in help, with the flags under it.
type HelpGroup struct {
	Title string
	Flags []*Flag
	// Brief lists only the flags' names, except in the help of a command that passes flags on to Terraform.
	Brief bool
}

// An Entry is a word with its meaning, in help or in completion.
type Entry struct{ Word, Meaning string }

// wantsHelp reports whether help was asked for, or a group of commands was named alone.
func (l *Line[In]) wantsHelp() bool {
	return l.asksFor("help", "h") || l.command.Run == nil && !l.asksFor("version", "v")
}

// help returns the help of the command, under the name that was typed.
func (l *Line[In]) help() string {
	c, path, isRoot := *l.command, l.Path(), l.command == l.program.Root
	if c.AdaptHelp != nil {
		path = c.AdaptHelp(&c, l)
	}
	var text strings.Builder
	text.WriteString(wrap(path+": "+c.Usage, 0))
	if len(c.Subcommands) > 0 {
		c.Operands = "COMMAND"
	}
	fmt.Fprintf(&text, "\nUsage:\n  %s\n", strings.TrimSpace(path+" [flags] "+c.Operands))
	if len(c.Aliases) > 0 {
		fmt.Fprintf(&text, "  Also spelt %s.\n", strings.Join(c.Aliases, ", "))
	}
	if c.Description != "" {
		text.WriteString("\n" + wrap(c.Description, 0))
	}
	if len(c.Examples) > 0 {
		fmt.Fprintf(&text, "\nExamples:\n  %s\n", strings.Join(c.Examples, "\n  "))
	}
	if isRoot {
		writeEntries(&text, "Terraform's commands", slices.Concat(l.program.Common, l.program.Shortcuts))
	}
	writeEntries(&text, "Commands", c.visibleSubcommands())
	l.program.writeFlagGroups(&text, &c)
	text.WriteString("\nEach flag has a variable: --working-dir is TG_WORKING_DIR.\n")
	if len(c.Subcommands) > 0 {
		fmt.Fprintf(&text, "\"%s COMMAND --help\" says more of each command.\n", path)
	}
	if isRoot {
		fmt.Fprintf(&text, "\"%s --version\" prints the version.\n", path)
	}
	return text.String()
}

func (c *Command[In]) visibleSubcommands() (entries []Entry) {
	for _, sub := range c.Subcommands {
		if !sub.Hidden {
			entries = append(entries, Entry{sub.Name, sub.Usage})
		}
	}
	return entries
}

func (p *Program[In]) writeFlagGroups(text *strings.Builder, c *Command[In]) {
	groups := append([]HelpGroup{{Title: "Flags"}}, p.HelpGroups...)
	members := make([][]*Flag, len(groups))
	for _, f := range p.FlagsOf(c) {
		if f.Hidden {
			continue
		}
		i := slices.IndexFunc(groups, func(group HelpGroup) bool { return slices.Contains(group.Flags, f) })
		i = max(0, i) // A flag that is in no group goes under the first heading.
		members[i] = append(members[i], f)
	}
	for i, group := range groups {
		var entries []Entry
		var names []string
		for _, f := range members[i] {
			entries, names = append(entries, f.helpEntry()), append(names, "--"+f.Name)
		}
		if group.Brief && !c.PassesOn && len(names) > 0 {
			fmt.Fprintf(text, "\n%s (see \"%s %s --help\"):\n  %s", group.Title, p.Root.Name, p.Terraform, wrap(strings.Join(names, " "), 2))
		} else {
			writeEntries(text, group.Title, entries)
		}
	}
}

func (f *Flag) helpEntry() Entry {
	e := Entry{strings.TrimSpace(strings.Join(f.Dashed(), ", ") + " " + f.Value), f.Meaning()}
	if f.Repeats {
		e.Meaning += " (repeatable)"
	}
	if f.EnvPrefix != "" {
		e.Meaning += " [" + f.Variable() + "]"
	}
	return e
}

// writeEntries writes a heading and two columns. A word that is too long for its column gets a line of its own.
func writeEntries(text *strings.Builder, title string, entries []Entry) {
	const commandWidth, flagWidth = 10, 28
	if len(entries) == 0 {
		return
	}
	width := commandWidth
	if strings.HasPrefix(entries[0].Word, "-") {
		width = flagWidth
	}
	fmt.Fprintf(text, "\n%s:\n", title)
	for _, e := range entries {
		if len(e.Word) > width {
			fmt.Fprintf(text, "  %s\n", e.Word)
			e.Word = ""
		}
		fmt.Fprintf(text, "  %-*s  %s", width, e.Word, wrap(e.Meaning, width+4))
	}
}

// wrap breaks a text that starts at the column indent into lines, and ends it with a newline.
func wrap(text string, indent int) string {
	var lines []string
	for paragraph := range strings.Lines(text) {
		lines = append(lines, "")
		for word := range strings.FieldsSeq(paragraph) {
			last := &lines[len(lines)-1]
			if *last == "" || indent+len(*last)+len(word) < helpWidth {
				*last = strings.TrimSpace(*last + " " + word)
			} else {
				lines = append(lines, word)
			}
		}
	}
	return strings.Join(lines, "\n"+strings.Repeat(" ", indent)) + "\n"
}
