package outputs

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"tg/config"
	"tg/configstack/unit"
	"tg/remote"
	"tg/shell"
	"tg/shell/terraform"
	"tg/util"
)

// read takes the cheapest way that is sure to give what `terraform output -json` would.
func (r *Reader) read(ctx context.Context, u config.Unit) (remote.State, error) {
	target := r.Runner.Target(ctx, u, Command(), r.For(u))
	if skip, err := target.Skip(); skip || err != nil {
		return remote.State{}, err
	}
	state, err := r.byRemoteState(ctx, target)
	if errors.Is(err, remote.ErrUnsure) {
		state, err = r.inWorkingFolder(ctx, target)
	}
	if errors.Is(err, remote.ErrNoState) {
		return remote.State{}, nil
	}
	return state, err
}

// byRemoteState needs neither the unit's source nor its inputs.
func (r *Reader) byRemoteState(ctx context.Context, target *unit.Target) (remote.State, error) {
	state, err := target.RemoteState()
	if err != nil {
		return remote.State{}, err
	}
	if state == nil || state.DisableDependencyOptimization || state.File != nil && state.File.IfExists == config.ExistsSkip {
		return remote.State{}, remote.ErrUnsure
	}
	var settings config.Terraform
	if has, _ := target.HasHooksOrArguments(); has { // RemoteState has reported any fault of the includes.
		// Evaluated without outputs: a hook for apply may use some, and must not cause them to be read.
		settings, err = r.Runner.Target(ctx, target.Unit(), Command(), nil).Terraform()
	}
	if err != nil || !leavesOutputAlone(settings) {
		return remote.State{}, remote.ErrUnsure
	}
	folder, err := target.Folder()
	if err != nil {
		return remote.State{}, err
	}
	env, err := target.Env(ctx)
	if err != nil {
		return remote.State{}, err
	}
	env = folder.Env(env).With(unit.EnvFor("output", settings))
	backend := unit.BackendOf(state)
	if _, moved := unit.CheckMoved(backend, folder.Dir, env); moved != nil || !isPlain(env, settings) || unit.Workspace(folder.Dir, env) != remote.DefaultWorkspace {
		return remote.State{}, remote.ErrUnsure
	}
	// A relative path is in the working folder, which may yet be given a state from the unit's own.
	if backend.Type == "local" && !filepath.IsAbs(backend.Text("path")) || !backend.Location(folder.Dir, "").Certain() {
		return remote.State{}, remote.ErrUnsure
	}
	result, err := r.direct(ctx, backend, folder.Dir, env)
	if errors.Is(err, remote.ErrUnsure) && !util.Exists(unit.DataDir(folder.Dir, env)) {
		return r.inScratchFolder(ctx, target, backend, env)
	}
	return result, err
}

// leavesOutputAlone reports whether no hook and no argument can change what `output` prints, or which state it reads.
func leavesOutputAlone(settings config.Terraform) bool {
	hooks := slices.Concat(settings.BeforeHooks, settings.AfterHooks)
	if slices.ContainsFunc(hooks, func(hook config.Hook) bool { return slices.Contains(hook.Commands, "output") }) {
		return false
	}
	output, outputErr := unit.ExtendCommand(terraform.Parse("output"), settings, "")
	init, initErr := unit.ExtendCommand(terraform.Parse("init"), settings, "")
	return outputErr == nil && initErr == nil && len(output.Without("no-color", "var", "var-file").Args()) == 1 && !init.Has("backend-config")
}

// isPlain reports whether the environment, with the unit's env_vars, leaves the
// backend and the state's format as the configuration has them.
func isPlain(env util.Env, settings config.Terraform) bool {
	init := terraform.Parse("init").WithEnvArgs(env.With(unit.EnvFor("init", settings)))
	output := terraform.Parse("output").WithEnvArgs(env)
	return env.Get("TF_ENCRYPTION") == "" && !init.Has("backend-config") && !output.Has("state")
}

func (r *Reader) direct(ctx context.Context, backend remote.Backend, workDir string, env util.Env) (remote.State, error) {
	if r.AlwaysAskTerraform || len(backend.Encryption) > 0 {
		return remote.State{}, remote.ErrUnsure
	}
	r.Runner.Own.Log.Debugf("reading outputs from %s", backend.Location(workDir, remote.DefaultWorkspace))
	return r.Runner.ReadState(ctx, backend, workDir, remote.DefaultWorkspace, env)
}

// inWorkingFolder prepares the unit, to see its code or to run Terraform on it.
func (r *Reader) inWorkingFolder(ctx context.Context, target *unit.Target) (remote.State, error) {
	// `output` needs no inputs, so try first without the outputs of the unit's own dependencies.
	bare := r.Runner.Target(ctx, target.Unit(), Command(), nil)
	cfg, err := bare.Config()
	if err == nil && !needsOutputs(cfg.Terraform) {
		target = bare
	} else if cfg, err = target.Config(); err != nil {
		return remote.State{}, err
	}
	streams := shell.Streams{Stdout: r.Runner.Own.Stderr, Mask: r.Runner.Own.Mask, Log: r.Runner.Own.Log.WithField(util.UnitField, r.Index.Name(target.Unit().Path))}
	target.ForOutputs = true
	session, err := target.Open(ctx, cfg, streams)
	if err != nil {
		return remote.State{}, unit.WithStderr(err)
	}
	defer session.Close()
	if state, err := r.byCode(ctx, session); !errors.Is(err, remote.ErrUnsure) {
		return state, err
	}
	var stdout bytes.Buffer
	outcome, err := session.Around(ctx, session.Command, func(command terraform.Command) error {
		stdout.Reset()
		return session.Exec(ctx, command, shell.Streams{Stdout: &stdout})
	})
	if err != nil {
		return remote.State{}, unit.WithStderr(err)
	}
	if outcome.Ignored != "" {
		return remote.State{}, errors.New("`output` failed, and an ignored error gives no outputs")
	}
	return remote.ParseOutputs(stdout.Bytes())
}

// needsOutputs reports whether a hook or an argument on the way to `output` is not known.
func needsOutputs(settings config.Terraform) bool {
	onTheWay := func(commands []string) bool {
		return slices.ContainsFunc(commands, func(command string) bool {
			return slices.Contains([]string{"output", "init", "init-from-module", "terragrunt-read-config"}, command)
		})
	}
	return slices.ContainsFunc(slices.Concat(settings.BeforeHooks, settings.AfterHooks, settings.ErrorHooks), func(hook config.Hook) bool {
		return hook.Unknown != nil && onTheWay(hook.Commands)
	}) || slices.ContainsFunc(settings.ExtraArguments, func(extra config.ExtraArguments) bool {
		return extra.Unknown != nil && onTheWay(extra.Commands)
	})
}

// byCode reads the state that the prepared code names.
func (r *Reader) byCode(ctx context.Context, session *unit.Session) (remote.State, error) {
	env, err := session.ProcessEnv(ctx, "output")
	if err != nil {
		return remote.State{}, err
	}
	backend, _ := session.Backend()
	_, certain := session.Location()
	_, moved := unit.CheckMoved(backend, session.Folder.Dir, env)
	// A hook before init may write the backend's file.
	hooked := slices.ContainsFunc(session.Config.Terraform.BeforeHooks, func(hook config.Hook) bool { return slices.Contains(hook.Commands, "init") })
	if !certain || hooked || moved != nil || session.Code.Encrypted || !isPlain(env, session.Config.Terraform) || !leavesOutputAlone(session.Config.Terraform) ||
		unit.Workspace(session.Folder.Dir, env) != remote.DefaultWorkspace {
		return remote.State{}, remote.ErrUnsure
	}
	return r.direct(ctx, backend, session.Folder.Dir, env)
}
