package cmd

import (
	"fmt"
	"io/fs"
	"slices"

	"tg/cmd/cmdline"
	"tg/config"
	"tg/configstack"
	"tg/configstack/graph"
	"tg/shell/terraform"
)

var flagModule = &flag{Name: "module", Value: "NAME", Completes: cmdline.ModuleNames, Repeats: true, Usage: "only this module of the environment in the working directory"}

// addEnvironments lets a run's index find the modules of environments, and applies --module.
func (in *invocation) addEnvironments(run *configstack.Run) {
	run.Index.Chosen = in.list(flagModule)
	run.Index.Environments = func(dir string, entries []fs.DirEntry) []config.Unit {
		return run.Units.Loader.Modules(dir, entries, func(u config.Unit) *config.Evaluation {
			return run.Units.Target(in.ctx, u, terraform.Command{}, nil).Evaluation
		})
	}
}

// fitToEnvironment widens a job for one unit to all the modules, if the working directory is an environment.
// It returns the run for the job, which is a new one if --source then means something else.
func (in *invocation) fitToEnvironment(run *configstack.Run, job *configstack.Job) (*configstack.Run, error) {
	if job.Selection.Scope != configstack.Here {
		return run, nil
	}
	units, err := run.Index.Here()
	if err != nil {
		return nil, err
	}
	onlyUnit := ""
	// named is true if the units are not in doubt: --module names them, or the directory is an ordinary unit.
	named := len(run.Index.Chosen) > 0 || units[0].Path == in.workingDir
	switch {
	case named && len(units) == 1:
		onlyUnit = units[0].Path
	case !named && slices.Contains([]string{"apply", "destroy", "refresh", "state", "import", "taint", "untaint", "console", "force-unlock"}, job.Command.Name):
		return nil, fmt.Errorf("%s is an environment, with the modules %s.\nChoose one with \"tg %s --module NAME\", or all of them with \"tg run-all %[3]s\".",
			in.workingDir, graph.ListModules(units), job.Command.Name)
	default:
		job.Selection.Scope = configstack.Modules
	}
	if onlyUnit == in.workingDir || in.text(flagSource) == "" {
		return run, nil
	}
	return in.newRunFor(job.Command.Name, onlyUnit, false)
}
