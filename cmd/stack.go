package cmd

import (
	"slices"

	"tg/config"
	"tg/configstack"
	"tg/shell/terraform"
)

var (
	flagNoStackGenerate = &flag{Name: "no-stack-generate", Usage: "take the units of stack files as they were last generated"}
	flagNoStackValidate = &flag{Name: "no-stack-validate", Usage: "let a stack file's source lack a terragrunt.hcl"}
)

func stackCommand() *command {
	return &command{
		Name: "stack", Usage: "work with the units that " + config.StackFileName + " declares",
		Examples: []string{"tg stack generate", "tg stack run plan", "tg stack output vpc.id"},
		Subcommands: []*command{
			{
				Name: "generate", Usage: "write the units of every stack file below the working directory",
				Examples: []string{"tg stack generate", "tg stack generate --filter './dev | type=stack'"},
				Flags:    slices.Concat(filterFlags, []*flag{flagIdleParallelism}, unitFlags),
				Run:      generateStacks,
			},
			{
				Name: "run", Usage: `generate, and then act as "run --all"`, Operands: "[--] COMMAND [ARGUMENTS]",
				Examples: []string{"tg stack run plan --propagate", "tg stack run apply --filter vpc"},
				Flags:    runFlags, PassesOn: true,
				Run: func(in *invocation) error { return in.runTerraform(configstack.Below) },
			},
			{
				Name: "output", Usage: "print the outputs of the generated units", Operands: "[UNIT[.OUTPUT]]",
				Description: "Sensitive values are printed.",
				Examples:    []string{"tg stack output", "tg stack output --json vpc", "tg stack output --raw dev.vpc.id"},
				Flags:       slices.Concat([]*flag{flagOutputFormat, flagJSON, flagRaw, flagIdleParallelism}, filterFlags, unitFlags),
				Run:         printStackOutputs,
			},
			{
				Name: "clean", Usage: "remove the " + config.StackDirName + " folders, but for local state",
				Examples: []string{"tg stack clean"},
				Flags:    slices.Concat(filterFlags, unitFlags),
				Run:      cleanStacks,
			},
		},
	}
}

func generateStacks(in *invocation) error {
	run, selection, err := in.runAndSelection("", configstack.Below)
	if err != nil {
		return err
	}
	count, _, err := run.Generate(in.ctx, selection, terraform.Command{})
	if err == nil && count == 0 {
		run.Log().Warnf("no %s is selected", config.StackFileName)
	}
	return err
}

func cleanStacks(in *invocation) error {
	run, selection, err := in.runAndSelection("", configstack.Below)
	if err != nil {
		return err
	}
	return run.CleanStacks(in.ctx, selection)
}
