package unit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"tg/config"
	"tg/shell"
	"tg/util"
)

// The steps of tg's own that hooks can name as commands.
const (
	readConfigPhase = "terragrunt-read-config"
	fetchPhase      = "init-from-module"
)

// A phase is one step that hooks surround.
type phase struct {
	command string
	// dir is where its hooks run by default.
	dir string
	// stdout takes the place of the session's, if it is not nil.
	stdout io.Writer
}

func hooksFor(hooks []config.Hook, command string) []config.Hook {
	return slices.DeleteFunc(slices.Clone(hooks), func(hook config.Hook) bool { return !slices.Contains(hook.Commands, command) })
}

func (s *Session) afterReadConfig(ctx context.Context) error {
	return s.runHooks(ctx, "after_hook", s.Config.Terraform.AfterHooks, phase{command: readConfigPhase, dir: s.Unit().Dir}, nil)
}

// withHooks runs step between its hooks. The first failure is the one that gives the exit code.
func (s *Session) withHooks(ctx context.Context, at phase, step func() error) error {
	hooks := s.Config.Terraform
	for _, hook := range hooksFor(slices.Concat(hooks.BeforeHooks, hooks.AfterHooks, hooks.ErrorHooks), at.command) {
		if hook.Unknown != nil {
			return hook.Unknown
		}
	}
	err := s.runHooks(ctx, "before_hook", hooks.BeforeHooks, at, nil)
	if err == nil {
		err = step()
	}
	if err = s.runHooks(ctx, "after_hook", hooks.AfterHooks, at, err); err == nil || ctx.Err() != nil || isPermanent(err) {
		return err
	}
	text := failureText(err, true)
	for _, hook := range hooksFor(hooks.ErrorHooks, at.command) {
		if matchesAny(hook.OnErrors, text) {
			err = errors.Join(err, s.runHook(ctx, "error_hook", hook, at))
		}
	}
	return err
}

// runHooks adds the hooks' failures to failed. After one, only hooks with run_on_error run.
func (s *Session) runHooks(ctx context.Context, kind string, hooks []config.Hook, at phase, failed error) error {
	for _, hook := range hooksFor(hooks, at.command) {
		if failed == nil || hook.RunOnError && ctx.Err() == nil {
			failed = errors.Join(failed, s.runHook(ctx, kind, hook, at))
		}
	}
	return failed
}

func (s *Session) runHook(ctx context.Context, kind string, hook config.Hook, at phase) error {
	if hook.Unknown != nil {
		return hook.Unknown
	}
	env, err := s.ProcessEnv(ctx, at.command)
	if err != nil {
		return err
	}
	tool, err := s.earlyTool(ctx)
	if err != nil {
		return err
	}
	command := shell.Command{
		Program: hook.Execute[0], Args: hook.Execute[1:], Dir: at.dir,
		Stdin: s.Streams.Stdin, Stdout: cmp.Or(at.stdout, s.Streams.Stdout), Stderr: s.Streams.Stderr,
		Env: env.With(map[string]string{"TG_CTX_TF_PATH": tool.Path, "TG_CTX_COMMAND": s.Command.Name, "TG_CTX_HOOK_NAME": hook.Name}),
	}
	if hook.WorkingDir != "" {
		command.Dir = util.Resolve(s.Unit().Dir, hook.WorkingDir)
	}
	if hook.SuppressStdout {
		command.Stdout = nil
	} else if s.Streams.Mask != nil {
		lines := passMasks(command.Stdout, s.Streams.Mask)
		defer lines.Flush()
		command.Stdout = lines
	}
	what := fmt.Sprintf("%s %q", kind, hook.Name)
	s.Streams.Log.Debugf("running %s", what)
	if hook.Execute[0] == "tflint" {
		if command, err = s.prepareTFLint(ctx, what, at, command); err != nil {
			return err
		}
	}
	return s.spawn(ctx, what, at.command, command)
}

// passMasks takes GitHub's ::add-mask:: out of a hook's output. Shown as text, it would print the secret.
func passMasks(to io.Writer, mask func(string)) *shell.LineWriter {
	return shell.NewLineWriter(func(line []byte) {
		if secret, ok := strings.CutPrefix(strings.TrimSpace(string(line)), "::add-mask::"); ok {
			mask(secret)
		} else if to != nil {
			_, _ = fmt.Fprintf(to, "%s\n", line)
		}
	})
}

// failureText is what the patterns of error hooks and of retry rules are searched in.
func failureText(err error, withStdout bool) string {
	text := err.Error()
	if failure, ok := errors.AsType[*ProcessError](err); ok {
		// Terragrunt's message has this phrase, and people match on it.
		text += fmt.Sprintf("\nexit status %d\n%s", shell.ExitCode(err), failure.Stderr)
		if withStdout {
			text += "\n" + failure.Stdout
		}
	}
	return util.StripColor(text)
}

// matchesAny compiles the patterns only now, because most runs do not fail.
func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := regexp.MatchString(pattern, text) // They were checked with the configuration.
		return matched
	})
}
