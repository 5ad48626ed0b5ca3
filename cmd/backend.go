package cmd

import (
	"errors"
	"slices"

	"tg/configstack"
	"tg/configstack/graph"
	"tg/shell"
	"tg/util"
)

var flagForce = &flag{name: "force", usage: "go on though the bucket keeps no old versions"}

func backendCommand() *command {
	return &command{
		name: "backend", usage: "create backends, and move, split or delete states", examples: []string{"tg backend bootstrap --all"},
		subcommands: []*command{
			{
				name: "bootstrap", usage: "create the bucket and the lock table of remote_state",
				examples: []string{"tg backend bootstrap", "tg backend bootstrap --all"},
				flags:    slices.Concat(selectionFlags, unitFlags),
				run: func(in *invocation) error {
					return in.forEachUnit("backend", configstack.Prefixed, func(run *configstack.Run, node *graph.Node, streams shell.Streams) error {
						return run.BootstrapBackend(in.ctx, node, streams)
					})
				},
			},
			{
				name: "migrate", usage: "move one unit's state to another unit", operands: "FROM TO",
				examples: []string{"tg backend migrate live/old-name live/new-name"},
				flags:    slices.Concat([]*flag{flagForce}, unitFlags),
				run:      migrateState,
			},
			splitCommand(),
			{
				name: "delete", usage: "remove a unit's state from its bucket", examples: []string{"tg backend delete"},
				flags: slices.Concat([]*flag{flagForce}, selectionFlags, unitFlags),
				run: func(in *invocation) error {
					return in.forEachUnit("backend", configstack.Alone, func(run *configstack.Run, node *graph.Node, streams shell.Streams) error {
						return run.DeleteState(in.ctx, node, streams, in.on(flagForce))
					})
				},
			},
		},
	}
}

func migrateState(in *invocation) error {
	paths := in.operands()
	if len(paths) != 2 {
		return errors.New(`name two units' folders: "tg backend migrate FROM TO"`)
	}
	run, err := in.newRun("backend", configstack.Below)
	if err != nil {
		return err
	}
	return run.MigrateState(in.ctx, util.Resolve(in.workingDir, paths[0]), util.Resolve(in.workingDir, paths[1]), in.on(flagForce))
}
