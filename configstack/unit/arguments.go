package unit

import (
	"maps"
	"slices"

	"tg/config"
	"tg/shell/terraform"
	"tg/util"
)

// ExtendCommand puts the extra_arguments for a command before its own, which
// therefore win. Optional var-files are looked for from dir.
func ExtendCommand(command terraform.Command, settings config.Terraform, dir string) (terraform.Command, error) {
	var args []string
	for _, extra := range settings.ExtraArguments {
		if !slices.Contains(extra.Commands, command.Name) {
			continue
		}
		if extra.Unknown != nil {
			return command, extra.Unknown
		}
		// `condition ? "-flag" : ""` means no argument.
		args = append(args, slices.DeleteFunc(slices.Clone(extra.Arguments), func(arg string) bool { return arg == "" })...)
		for _, file := range extra.RequiredVarFiles {
			args = append(args, "-var-file="+file)
		}
		for i, file := range extra.OptionalVarFiles {
			if !slices.Contains(extra.OptionalVarFiles[i+1:], file) && util.IsFile(util.Resolve(dir, file)) {
				args = append(args, "-var-file="+file)
			}
		}
	}
	extras := terraform.Command{Name: command.Name}.With(args...)
	_, saved := command.PlanFile()
	if _, savedByExtras := extras.PlanFile(); saved || savedByExtras { // A saved plan holds its variables.
		extras = extras.Without("var", "var-file")
	}
	return command.Prepend(extras.Args()[1:]...), nil
}

// WithOwnFiles is for a unit without a source that runs in the cache. A file
// that the command line names, and that was not copied, is taken from where
// Terragrunt 0.x found it: the unit's folder.
func (s *Session) WithOwnFiles(command terraform.Command) terraform.Command {
	if s.Folder.Source != nil || s.Folder.InPlace {
		return command
	}
	command.Flags = slices.Clone(command.Flags)
	for i, flag := range command.Flags {
		if flag.Name != "var-file" && flag.Name != "backend-config" || util.Exists(util.Resolve(s.Folder.Dir, flag.Value)) {
			continue
		}
		if own := util.Resolve(s.Unit().Dir, flag.Value); util.IsFile(own) {
			command.Flags[i] = terraform.Command{}.With("-" + flag.Name + "=" + own).Flags[0]
		}
	}
	return command
}

// EnvFor returns the env_vars of the extra_arguments for a command.
func EnvFor(command string, settings config.Terraform) map[string]string {
	vars := map[string]string{}
	for _, extra := range settings.ExtraArguments {
		if slices.Contains(extra.Commands, command) {
			maps.Copy(vars, extra.Env)
		}
	}
	return vars
}
