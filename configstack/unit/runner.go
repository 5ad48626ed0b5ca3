// Package unit prepares one unit's working folder and runs Terraform in it.
package unit

import (
	"context"

	"tg/config"
	"tg/config/settings"
	"tg/config/tfcode"
	"tg/remote/cloud"
	"tg/remote/providers"
	"tg/remote/source"
	"tg/shell"
	"tg/shell/terraform"
	"tg/shell/toolchain"
	"tg/util"
)

// Settings are the flags that bear on each unit.
type Settings struct {
	// WorkingDir and DownloadDir are absolute. DownloadDir may be "".
	WorkingDir, DownloadDir string
	Overrides               source.Overrides
	SourceUpdate            bool
	NoAutoInit, NoAutoRetry bool
	// InputsDebug writes the inputs to a file in the unit's folder.
	InputsDebug bool
	// Engines says that Terragrunt would obey an engine block.
	Engines bool
	// Typed is the command that the user typed.
	Typed    string
	Features map[string]string
	// Role beats a unit's own.
	Role            config.Role
	AuthProviderCmd string
	Bootstrap       BootstrapSettings
}

// A Runner holds what the units of one run share. Its methods are safe for concurrent use.
type Runner struct {
	Settings
	Env       util.Env
	Shell     *shell.Runner
	Loader    *config.Loader
	Project   *settings.Loader
	Tools     *toolchain.Resolver
	Sources   *source.Store
	Providers *providers.Cache
	Cloud     *cloud.Clients
	Code      tfcode.Reader
	// Own are tg's own streams, for what belongs to no unit's run, such as run_cmd.
	Own shell.Streams

	commands util.Once[commandKey, string]
	// answers keeps many units from asking the same question.
	answers util.Once[string, bool]
	// exports holds the removed units, by both their paths.
	exports map[string]*Export
}

// A Target is a unit as evaluated for one command. It is not safe for concurrent use.
type Target struct {
	*config.Evaluation
	Command terraform.Command
	// SavedTool, if set, names the release that made the plan to be applied, or none. It is asked once the working folder is filled.
	SavedTool func(workDir string) (tool toolchain.Tool, version string, err error)
	// ForOutputs says that the unit is only read for another's sake, and so may lack some inputs.
	ForOutputs bool

	runner *Runner
	host   *host
	// export is nil for a unit of the checkout.
	export *Export
}

// Target starts to evaluate a unit. With a nil upstream, the outputs of its dependencies are unknown.
func (r *Runner) Target(ctx context.Context, u config.Unit, command terraform.Command, upstream config.Upstream) *Target {
	export := r.exports[u.Path]
	if export != nil && u != export.Real && u != export.Exported { // A stack file has taken the unit's place.
		export = nil
	}
	if export != nil {
		if u = export.Exported; upstream != nil {
			upstream = exportUpstream{upstream, r, export}
		}
	}
	h := &host{runner: r, unit: u}
	h.world = config.World{Env: r.Env, Host: h, Upstream: upstream, Invocation: config.Invocation{
		Typed: r.Typed, Source: r.Overrides.Source, Features: r.Features,
	}}
	if command.Name != "" {
		h.world.Args = command.Args()
	}
	return &Target{Evaluation: r.Loader.Evaluate(ctx, u, h.world), Command: command, runner: r, host: h, export: export}
}

// Env returns the unit's environment, with the credentials of its role and without its inputs.
func (t *Target) Env(ctx context.Context) (util.Env, error) {
	if t.host.role == nil {
		role, err := t.Role()
		if err != nil {
			return util.Env{}, err
		}
		t.host.adoptRole(role)
	}
	return t.host.credentials(ctx)
}
