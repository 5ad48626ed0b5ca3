package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tg/configstack"
	"tg/configstack/inspect"
	"tg/shell/toolchain"
)

func toolchainCommand() *command {
	return &command{
		Name: "toolchain", Usage: "see and install the Terraform and OpenTofu versions", Examples: []string{"tg toolchain explain --all"},
		Subcommands: []*command{
			{
				Name: "explain", Usage: "show each unit's tool and version, and the setting that decided",
				Examples: []string{"tg toolchain explain", "tg toolchain explain --all --json"},
				Flags:    slices.Concat([]*flag{flagJSON}, selectionFlags, unitFlags), Run: explainTools,
			},
			{
				Name: "install", Usage: "install the versions that units need", Examples: []string{"tg toolchain install --all"},
				Flags: slices.Concat(selectionFlags, unitFlags), Run: installTools,
			},
			{
				Name: "list", Usage: "list the installed versions", Examples: []string{"tg toolchain list"},
				Flags: []*flag{flagJSON}, Run: listTools,
			},
		},
	}
}

func (in *invocation) toolChoices(choose func(*toolchain.Resolver, context.Context, toolchain.Request) (toolchain.Choice, error)) ([]inspect.UnitTool, error) {
	run, selected, err := in.selected("toolchain", configstack.Here)
	if err != nil {
		return nil, err
	}
	return inspect.ChooseTools(in.ctx, run, selected.Queue.Nodes, choose)
}

func explainTools(in *invocation) error {
	tools, err := in.toolChoices((*toolchain.Resolver).Explain)
	switch {
	case in.on(flagJSON) && err != nil:
		return err
	case in.on(flagJSON):
		return printJSON(in, tools)
	}
	var text strings.Builder
	for _, tool := range tools {
		fmt.Fprintf(&text, "%s: %s %s, from %s\n", tool.Path, tool.Tool, tool.Version, tool.Source)
		if tool.ToolSource != tool.Source {
			fmt.Fprintf(&text, "  the tool is from %s\n", tool.ToolSource)
		}
		for _, lost := range tool.Overridden {
			fmt.Fprintf(&text, "  overrides %s\n", lost)
		}
		if tool.Program == "" {
			text.WriteString("  not installed yet\n")
		}
		for _, warning := range tool.Warnings {
			fmt.Fprintf(&text, "  %s\n", warning)
		}
	}
	return errors.Join(in.print(text.String()), err)
}

func installTools(in *invocation) error {
	tools, err := in.toolChoices((*toolchain.Resolver).Install)
	var lines []string
	for _, tool := range tools {
		lines = append(lines, fmt.Sprintf("%s %s  %s\n", tool.Tool, tool.Version, tool.Program))
	}
	slices.Sort(lines)
	return errors.Join(in.print(strings.Join(slices.Compact(lines), "")), err)
}

func listTools(in *invocation) error {
	installed, err := in.newToolResolver().Installed(in.ctx)
	if err != nil {
		return err
	}
	if in.on(flagJSON) {
		return printJSON(in, append([]toolchain.Installation{}, installed...))
	}
	var text strings.Builder
	for _, tool := range installed {
		fmt.Fprintf(&text, "%-9s %-8s %s\n", tool.Tool, tool.Version, tool.Path)
	}
	return in.print(text.String())
}
