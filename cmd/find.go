package cmd

import (
	"slices"
	"strings"

	"tg/configstack"
)

var (
	flagFormat       = &flag{name: "format", value: "FORMAT", usage: "text or json"}
	flagJSON         = &flag{name: "json", aliases: []string{"j"}, usage: "print JSON"}
	flagDAG          = &flag{name: "dag", usage: "sort with dependencies first"}
	flagDependencies = &flag{name: "dependencies", usage: "show each unit's dependencies"}
	flagExternal     = &flag{name: "external", usage: "also list dependencies outside the working folder"}
	flagNoHidden     = &flag{name: "no-hidden", usage: "leave out units in hidden folders"}
	flagHidden       = &flag{name: "hidden", hidden: true}
	flagAs           = &flag{name: "queue-construct-as", aliases: []string{"as"}, value: "COMMAND", usage: "sort and exclude as this command would"}
	flagShowExclude  = &flag{name: "exclude", usage: "show each unit's exclude block, in JSON"}
	flagShowInclude  = &flag{name: "include", usage: "show each unit's includes, in JSON"}
	flagShowReading  = &flag{name: "reading", usage: "show the files that reading= selects each unit by, in JSON"}
	flagWhy          = &flag{name: "why", usage: "say why the filters select each unit"}
)

func findCommand() *command {
	return &command{
		name: "find", aliases: []string{"fd"}, usage: "list units, for scripts",
		examples: []string{"tg find", "tg find --dag --dependencies --json", "tg find --filter-affected --why"},
		flags: slices.Concat([]*flag{
			flagFormat, flagJSON, flagDAG, flagDependencies, flagExternal, flagNoHidden, flagHidden, flagAs, flagShowExclude, flagShowInclude,
			flagShowReading, flagWhy,
		}, filterFlags, unitFlags),
		run: func(in *invocation) error {
			format, err := in.choice(flagFormat, "text", "json")
			if err != nil {
				return err
			}
			entries, err := in.listing(in.on(flagDependencies))
			if err != nil {
				return err
			}
			if format == "json" || in.on(flagJSON) {
				return printJSON(in, entries)
			}
			return in.print(pathLines(entries))
		},
	}
}

func (in *invocation) listing(dependencies bool) ([]configstack.Entry, error) {
	selection, err := in.selection(configstack.Below)
	if err != nil {
		return nil, err
	}
	// Filters and --reading evaluate more of a unit than its edges.
	run, err := in.newRunOrListing(in.text(flagAs), selection.Scope, len(selection.Filters) == 0 && !in.on(flagShowReading))
	if err != nil {
		return nil, err
	}
	return run.List(in.ctx, configstack.Listing{
		Selection: selection, As: in.text(flagAs), InOrder: in.on(flagDAG), External: in.on(flagExternal), NoHidden: in.on(flagNoHidden),
		Dependencies: dependencies, Exclude: in.on(flagShowExclude), Include: in.on(flagShowInclude),
		Reading: in.on(flagShowReading), Why: in.on(flagWhy),
	})
}

func pathLines(entries []configstack.Entry) string {
	var text strings.Builder
	for _, entry := range entries {
		text.WriteString(entry.Path + "\n")
		for _, reason := range entry.Why {
			text.WriteString("  " + reason + "\n")
		}
	}
	return text.String()
}
