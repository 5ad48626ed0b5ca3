package cmd

import (
	"fmt"

	"tg/cmd/cmdline"
	"tg/configstack"
	"tg/configstack/graph"
)

var flagModule = &flag{Name: "module", Value: "NAME", Completes: cmdline.ModuleNames, Repeats: true, Usage: "only this module of the environment in the working directory"}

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
	named := in.given(flagModule) || units[0].Path == in.workingDir
	switch {
	case named && len(units) == 1:
		onlyUnit = units[0].Path
	case !named && (job.Command.WritesState() || job.Command.OneStateOnly()):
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
