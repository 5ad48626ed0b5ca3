package cmd

import (
	"errors"
	"slices"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/schedule"
	"tg/configstack/unit"
	"tg/shell"
	"tg/shell/terraform"
)

var flagInDownloadDir = &flag{Name: "in-download-dir", Usage: "run the program in the cache directory, beside the source's files"}

func execCommand() *command {
	return &command{
		Name: "exec", Usage: "run any program with a unit's inputs and credentials", Operands: "-- PROGRAM [ARGUMENTS]",
		Examples: []string{"tg exec -- printenv TF_VAR_name", "tg exec --in-download-dir -- tflint"},
		Flags:    slices.Concat([]*flag{flagInDownloadDir}, selectionFlags, unitFlags),
		Run: func(in *invocation) error {
			if len(in.operands()) == 0 {
				return errors.New(`which program? For example: "tg exec -- env"`)
			}
			return in.forEachUnit("exec", schedule.Alone, func(run *configstack.Run, node *graph.Node, streams shell.Streams) error {
				_, err := run.InSession(in.ctx, node, terraform.Parse("exec"), streams, func(session *unit.Session) (graph.Outcome, error) {
					return graph.Outcome{}, in.execIn(session)
				})
				return err
			})
		},
	}
}

func (in *invocation) execIn(session *unit.Session) error {
	env, err := session.ProcessEnv(in.ctx, session.Command.Name)
	if err != nil {
		return err
	}
	argv, streams := in.operands(), session.Streams
	program := shell.Command{Program: argv[0], Args: argv[1:], Dir: session.Place.Unit.Dir, Env: env, Stdin: streams.Stdin, Stdout: streams.Stdout, Stderr: streams.Stderr}
	if in.on(flagInDownloadDir) {
		program.Dir = session.Place.Dir
	}
	return in.shell.Run(in.ctx, program)
}
