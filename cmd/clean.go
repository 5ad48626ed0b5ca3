package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tg/configstack"
	"tg/configstack/clean"
)

var flagCleanDryRun = &flag{Name: "dry-run", Usage: "say what would be freed, and remove nothing"}

func cleanCommand() *command {
	return &command{
		Name: "clean", Usage: "free cache directories, stores and unused tool versions, never state",
		Description: "It frees the cache directories below this folder, your stores of sources and providers,\nand the tool versions that no unit below this folder uses.",
		Examples:    []string{"tg clean --dry-run", "tg clean"},
		Flags:       slices.Concat([]*flag{flagCleanDryRun}, unitFlags),
		Run: func(in *invocation) error {
			run, err := in.newRun("clean", configstack.Below)
			if err != nil {
				return err
			}
			freed, err := clean.All(in.ctx, run, in.on(flagCleanDryRun))
			var text strings.Builder
			total := clean.Freed{What: "freed in all"}
			if in.on(flagCleanDryRun) {
				total.What = "would be freed in all"
			}
			for _, item := range freed {
				total.Bytes += item.Bytes
			}
			for _, item := range append(freed, total) {
				fmt.Fprintf(&text, "%9.1f MiB  %s\n", float64(item.Bytes)/(1<<20), item.What)
			}
			return errors.Join(in.print(text.String()), err)
		},
	}
}
