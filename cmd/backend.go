package cmd

import (
	"errors"
	"slices"

	"tg/cmd/cmdline"
	"tg/configstack"
	"tg/configstack/graph"
	"tg/configstack/migrate"
	"tg/configstack/schedule"
	"tg/shell"
	"tg/util"
)

var flagForce = &flag{Name: "force", Usage: "go on though the bucket keeps no old versions"}

func backendCommand() *command {
	return &command{
		Name: "backend", Usage: "create backends, and move, split or delete states", Examples: []string{"tg backend bootstrap --all"},
		Subcommands: []*command{
			{
				Name: "bootstrap", Usage: "create the bucket and the lock table of remote_state",
				Examples: []string{"tg backend bootstrap", "tg backend bootstrap --all"},
				Flags:    slices.Concat(selectionFlags, unitFlags),
				Run: func(in *invocation) error {
					return in.forEachUnit("backend", schedule.Prefixed, func(run *configstack.Run, node *graph.Node, streams shell.Streams) error {
						return migrate.Bootstrap(in.ctx, run, node, streams)
					})
				},
			},
			{
				Name: "migrate", Usage: "move one unit's state to another unit", Operands: "FROM TO", Completes: cmdline.UnitNames,
				Examples: []string{"tg backend migrate live/old-name live/new-name"},
				Flags:    slices.Concat([]*flag{flagForce}, unitFlags),
				Run:      migrateState,
			},
			splitCommand(),
			{
				Name: "delete", Usage: "remove a unit's state from its bucket", Examples: []string{"tg backend delete"},
				Flags: slices.Concat([]*flag{flagForce}, selectionFlags, unitFlags),
				Run: func(in *invocation) error {
					return in.forEachUnit("backend", schedule.Alone, func(run *configstack.Run, node *graph.Node, streams shell.Streams) error {
						return migrate.Delete(in.ctx, run, node, streams, in.on(flagForce))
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
	return migrate.Move(in.ctx, run, util.Resolve(in.workingDir, paths[0]), util.Resolve(in.workingDir, paths[1]), in.on(flagForce))
}
