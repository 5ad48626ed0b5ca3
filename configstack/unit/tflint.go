package unit

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tg/configstack/inputs"
	"tg/shell"
	"tg/shell/terraform"
	"tg/util"
)

// prepareTFLint does for a hook that runs tflint what Terragrunt does: it finds
// the settings, installs their plugins, and passes the unit's var-files and -var
// arguments. tflint reads the inputs from the environment, as Terraform does.
func (h hooks) prepareTFLint(ctx context.Context, what string, at phase, command shell.Command) (shell.Command, error) {
	args := slices.DeleteFunc(slices.Clone(command.Args), func(arg string) bool { return arg == "--terragrunt-external-tflint" })
	settings := ""
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--config="); ok {
			settings = value
		} else if (arg == "--config" || arg == "-c") && i+1 < len(args) {
			settings = args[i+1]
		}
	}
	if settings == "" {
		var found bool
		if settings, found = util.FindUpward(h.unit.Path, ".tflint.hcl"); !found {
			return command, fmt.Errorf("%s: there is no .tflint.hcl at or above the unit; add one, or give tflint --config", what)
		}
		args = append(args, "--config", settings)
	}
	extended, err := inputs.Extend(terraform.Parse(at.command), h.settings, h.unit.Dir)
	if err != nil {
		return command, err
	}
	for _, file := range extended.Values("var-file") {
		args = append(args, "--var-file="+filepath.ToSlash(file))
	}
	for _, assignment := range extended.Values("var") {
		args = append(args, "--var="+assignment)
	}
	command.Args = []string{"--init", "--config", settings}
	err = h.spawner.spawn(ctx, what, at.command, command)
	command.Args = args
	return command, err
}
