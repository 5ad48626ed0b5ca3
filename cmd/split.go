package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tg/configstack"
	"tg/configstack/migrate"
	"tg/util"
)

var flagSplitDryRun = &flag{Name: "dry-run", Usage: "list what each unit would get, and write no state"}

func splitCommand() *command {
	return &command{
		Name: "split", Usage: "divide the resources of one state among the units of an environment", Operands: "FILE",
		Description: "FILE is what \"terraform state pull\" printed. It and the old state stay as they are.",
		Examples:    []string{"tg backend split old.tfstate --dry-run"},
		Flags:       slices.Concat([]*flag{flagSplitDryRun}, unitFlags),
		Run:         splitState,
	}
}

func splitState(in *invocation) error {
	if len(in.operands()) != 1 {
		return errors.New(`name the file of one pulled state: "tg backend split FILE"`)
	}
	run, err := in.newRun(migrate.SplitCommand, configstack.Modules)
	if err != nil {
		return err
	}
	parts, err := migrate.PlanSplit(in.ctx, run, util.Resolve(in.workingDir, in.operands()[0]))
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		fmt.Fprintf(&text, "%s: %d resource(s)\n", part.Node.Name, len(part.Addresses))
		for _, address := range part.Addresses {
			fmt.Fprintf(&text, "  %s\n", address)
		}
	}
	if err := in.print(text.String()); err != nil || in.on(flagSplitDryRun) {
		return err
	}
	if err := migrate.WriteSplit(in.ctx, run, parts); err != nil {
		return err
	}
	run.Log().Info(`each unit has its state. Check them with "tg plan". The old state names the same resources: put it away, and never apply or destroy with it.`)
	return nil
}
