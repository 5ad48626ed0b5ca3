package cmd

import (
	"cmp"
	"slices"

	"tg/config"
	"tg/configstack"
	"tg/shell/terraform"
	"tg/util"
)

var (
	flagRenderFormat = &flag{Name: "format", Value: "FORMAT", Choices: []string{"hcl", "json"}, Default: "hcl", EnvPrefix: "RENDER_"}
	flagWrite        = &flag{Name: "write", Aliases: []string{"w"}, Usage: "write terragrunt.rendered.FORMAT in the unit's folder", EnvPrefix: "RENDER_"}
	flagRenderOut    = &flag{Name: "out", Value: "FILE", Usage: "the file to write, from the unit's folder", EnvPrefix: "RENDER_"}
	flagMetadata     = &flag{Name: "with-metadata", Usage: "in JSON, say which file each value comes from", EnvPrefix: "RENDER_"}
)

func renderCommand() *command {
	return &command{
		Name: "render", Usage: "print a unit's configuration, merged and evaluated",
		Description: "It reads the outputs of dependencies, and takes the mocks of one that has none. Sensitive values are printed.",
		Examples:    []string{"tg render", "tg render --json | jq .inputs", "tg render --all --json --write"},
		Flags:       slices.Concat([]*flag{flagRenderFormat, flagJSON.WithEnvPrefix("RENDER_"), flagWrite, flagRenderOut, flagMetadata, flagLegacy}, selectionFlags, unitFlags),
		Run:         render,
	}
}

func render(in *invocation) error {
	format, err := in.choice(flagRenderFormat)
	if err != nil {
		return err
	}
	if in.on(flagJSON) {
		format = "json"
	}
	name := "terragrunt.rendered." + format
	if in.on(flagLegacy) {
		name = "terragrunt_rendered.json"
	}
	command := terraform.Parse("render")
	run, selected, err := in.selected(command.Name, configstack.Here)
	if err != nil {
		return err
	}
	for _, node := range selected.Queue.Nodes {
		evaluated := run.Outputs.Evaluate(in.ctx, node.Unit, command)
		text, err := evaluated.Ask.Render(config.RenderOptions{JSON: format == "json", Metadata: in.on(flagMetadata)})
		if err == nil && in.on(flagWrite) {
			err = util.WriteOutput(util.Resolve(node.Path, cmp.Or(in.text(flagRenderOut), name)), text)
		} else if err == nil {
			err = in.print(string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
