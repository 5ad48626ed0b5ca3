package cmdline

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// A Process is what Line.Run needs to know of the running program.
type Process struct {
	// Name and Version are what --version prints.
	Name, Version  string
	Stdout, Stderr io.Writer
}

// Run prints the help or the version if the line asks for one. Otherwise it
// calls start, and runs the command with what start returns.
func (l *Line[In]) Run(process Process, start func(Values) (In, error)) error {
	if l.wantsHelp() {
		_, err := io.WriteString(process.Stdout, l.help())
		return err
	}
	top := l.cliCommand(l.program.Root, l.words, start)
	app := &cli.App{
		Name: process.Name, HelpName: top.Name, Version: process.Version,
		Commands: top.Subcommands, Flags: top.Flags, OnUsageError: top.OnUsageError,
		Writer: process.Stdout, ErrWriter: process.Stderr,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // The caller decides the exit code.
	}
	return app.Run(append([]string{top.Name}, l.Sorted()...))
}

// cliCommand describes c to urfave/cli. It includes only the subcommands that words lead through and the
// flags that were given, because urfave/cli runs a regular expression over every flag for each lookup.
func (l *Line[In]) cliCommand(c *Command[In], words []string, start func(Values) (In, error)) *cli.Command {
	built := &cli.Command{
		Name: c.Name, Aliases: c.Aliases, HideHelpCommand: true,
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return err },
	}
	if len(words) > 0 {
		built.Subcommands = []*cli.Command{l.cliCommand(c.subcommand(words[0]), words[1:], start)}
		return built
	}
	for _, f := range l.program.FlagsOf(c) {
		if l.Given(f) {
			built.Flags = append(built.Flags, cliFlag(f))
		}
	}
	if c.Run == nil {
		return built
	}
	built.Action = func(parsed *cli.Context) error {
		if c.Operands == "" && parsed.Args().Present() {
			return fmt.Errorf("%q takes no argument such as %q", l.Path(), parsed.Args().First())
		}
		in, err := start(Values{parsed})
		if err != nil {
			return err
		}
		return c.Run(in)
	}
	return built
}

// cliFlag names no variables, because Parse has already turned them into flags.
func cliFlag(f *Flag) cli.Flag {
	switch {
	case f.Value == "":
		return &cli.BoolFlag{Name: f.Name, Aliases: f.Aliases}
	case f.Repeats:
		return &cli.StringSliceFlag{Name: f.Name, Aliases: f.Aliases, KeepSpace: true}
	}
	return &cli.StringFlag{Name: f.Name, Aliases: f.Aliases}
}
