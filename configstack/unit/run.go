package unit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"tg/configstack/graph"
	"tg/shell"
	"tg/shell/terraform"
	"tg/util"
)

// exitChanges is how -detailed-exitcode says that a plan is not empty.
const exitChanges = 2

// A ProcessError says that Terraform or a hook failed, and holds the end of what it wrote.
type ProcessError struct {
	// What names the process: `terraform apply`, `before_hook "lint"`.
	What           string
	Err            error
	Stdout, Stderr string
	// Origin returns the user's file behind a path from the working folder, or "". It may be nil.
	Origin func(name string) string
}

func (e *ProcessError) Error() string {
	if exit, ok := errors.AsType[*shell.ExitError](e.Err); ok {
		return fmt.Sprintf("%s exited with code %d", e.What, exit.Code)
	}
	return fmt.Sprintf("%s: %s", e.What, e.Err)
}

func (e *ProcessError) Unwrap() error { return e.Err }

// Run runs the session's command: init if it is needed, then Terraform between its hooks.
func (s *Session) Run(ctx context.Context) (graph.Outcome, error) {
	if s.Command.Name == "init" {
		current, err := s.currentInit()
		if err != nil {
			return graph.Outcome{}, err
		}
		return s.retrying(ctx, func() error { return s.runInit(ctx, s.WithOwnFiles(s.Command), s.Streams, s.lastInit(), current) }, true)
	}
	return s.Around(ctx, s.Command, func(command terraform.Command) error {
		if err := s.Exec(ctx, command, s.Streams); err != nil || command.Name != "providers" || command.Sub != "lock" {
			return err
		}
		return s.copyLockFileBack()
	})
}

// Around does all that surrounds a command: init, extra_arguments, hooks and
// retries. It leaves running Terraform to run, which gets the whole command line.
func (s *Session) Around(ctx context.Context, command terraform.Command, run func(terraform.Command) error) (graph.Outcome, error) {
	command, err := ExtendCommand(s.WithOwnFiles(command), s.Config.Terraform, s.Unit().Dir)
	if err == nil {
		err = s.guardSplit(ctx, command.Name)
	}
	if err == nil && command.NeedsInit() {
		err = s.Init(ctx)
	}
	if err != nil {
		return graph.Outcome{}, err
	}
	if command.Name == "plan" || command.Name == "apply" {
		s.noteToolSwitch(ctx)
	}
	var changes bool
	outcome, err := s.retrying(ctx, func() error {
		return s.withHooks(ctx, phase{command: command.Name, dir: s.Folder.Dir}, func() error {
			err := run(command)
			if changes = s.MeansChanges(command, err); changes {
				return nil
			}
			return err
		})
	}, true)
	outcome.Changes = changes && err == nil
	return outcome, err
}

// MeansChanges reports whether a command's error is only the exit code of a plan that is not empty.
func (s *Session) MeansChanges(command terraform.Command, err error) bool {
	return shell.ExitCode(err) == exitChanges && s.asksForDetailedExit(command)
}

func (s *Session) asksForDetailedExit(command terraform.Command) bool {
	env := s.commandEnv()
	return command.Is("detailed-exitcode") || strings.Contains(env.Get("TF_CLI_ARGS")+env.Get("TF_CLI_ARGS_"+command.Name), "-detailed-exitcode")
}

// Exec runs Terraform with exactly this command line, and nothing around it.
func (s *Session) Exec(ctx context.Context, command terraform.Command, streams shell.Streams) error {
	env, err := s.ProcessEnv(ctx, command.Name)
	if err != nil {
		return err
	}
	return s.ExecIn(ctx, command.Name, command.Args(), env, streams)
}

// ExecIn is Exec with any arguments and environment. name is the command among args.
func (s *Session) ExecIn(ctx context.Context, name string, args []string, env util.Env, streams shell.Streams) error {
	what := string(s.Tool.Tool) + " " + name
	s.Streams.Log.Debugf("running %s", what) // The arguments may hold secrets.
	dir := s.Folder.Dir
	if u := s.Unit(); name == "fmt" && s.Folder.Source == nil && u.Path == u.Dir { // Formatting a copy would be lost.
		dir = u.Dir
	}
	return s.spawn(ctx, what, name, shell.Command{
		Program: s.Tool.Path, Args: args, Dir: dir, Env: env,
		Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr, HoldsState: terraform.Command{Name: name}.LocksState(),
	})
}

// Capture is Exec for a command whose stdout tg reads. Its stderr goes only into the error.
func (s *Session) Capture(ctx context.Context, command terraform.Command, stdout io.Writer) error {
	return WithStderr(s.Exec(ctx, command, shell.Streams{Stdout: stdout}))
}

// WithStderr adds to the error of a failed process the end of what it wrote there.
func WithStderr(err error) error {
	if failure, ok := errors.AsType[*ProcessError](err); ok && strings.TrimSpace(failure.Stderr) != "" {
		return fmt.Errorf("%w:\n%s", err, strings.TrimSpace(util.StripColor(failure.Stderr)))
	}
	return err
}

// spawn keeps the end of stderr for the retry rules. It leaves stdout alone,
// which may be a terminal, unless an error hook is to see it.
func (s *Session) spawn(ctx context.Context, what, command string, c shell.Command) error {
	s.current = nil
	var stdout, stderr shell.Tail
	c.Stderr = shell.Tee(&stderr, c.Stderr)
	if len(hooksFor(s.Config.Terraform.ErrorHooks, command)) > 0 {
		c.Stdout = shell.Tee(&stdout, c.Stdout)
	}
	if err := s.runner.Shell.Run(ctx, c); err != nil {
		return &ProcessError{What: what, Err: err, Stdout: stdout.String(), Stderr: stderr.String(), Origin: s.Folder.origins(s.Unit().Path)}
	}
	return nil
}
