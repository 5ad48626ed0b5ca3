package cmd

import (
	"fmt"
	"io/fs"
	"slices"

	"tg/config"
	"tg/configstack"
	"tg/configstack/graph"
	"tg/shell/terraform"
)

var flagModule = &flag{name: "module", value: "NAME", repeats: true, usage: "only this module of the environment in the working folder"}

// addEnvironments lets a run's catalog see environments, and applies --module.
func (in *invocation) addEnvironments(run *configstack.Run) {
	run.Index.Chosen = in.list(flagModule)
	run.Index.Environments = func(dir string, entries []fs.DirEntry) []config.Unit {
		return run.Units.Loader.Modules(dir, entries, func(u config.Unit) *config.Evaluation {
			return run.Units.Target(in.ctx, u, terraform.Command{}, nil).Evaluation
		})
	}
}

// fitToEnvironment makes a job for the working folder one for many units, if that is an environment.
func (in *invocation) fitToEnvironment(run *configstack.Run, job *configstack.Job) error {
	if job.Selection.Scope != configstack.Here {
		return nil
	}
	units, err := run.Index.Here()
	if err != nil {
		return err
	}
	// named says that the user has chosen: modules with --module, or the one unit of a folder that is no environment.
	named := len(run.Index.Chosen) > 0 || units[0].Path == in.workingDir
	switch {
	case named && len(units) == 1:
		run.Units.Subject = units[0].Path
		return nil
	case !named && slices.Contains([]string{"apply", "destroy", "refresh", "state", "import", "taint", "untaint", "console", "force-unlock"}, job.Command.Name):
		return fmt.Errorf("%s is an environment, with the modules %s.\nChoose one with \"tg %s --module NAME\", or all of them with \"tg run-all %[3]s\".",
			in.workingDir, graph.ListModules(units), job.Command.Name)
	}
	job.Selection.Scope, run.Units.Overrides.All = configstack.Modules, true
	return nil
}
