package cmd

import (
	"fmt"
	"slices"
	"strings"

	"tg/configstack/inspect"
	"tg/util"
)

func legacyGroupsCommand() *command {
	return &command{
		Name: "output-module-groups", Usage: "as dag groups, in the JSON of Terragrunt 0.x",
		Hidden: true, Operands: "[apply|destroy]", Flags: slices.Concat(filterFlags, unitFlags),
		Run: func(in *invocation) error {
			order := strings.Join(in.operands(), " ")
			if !slices.Contains([]string{"", "apply", "destroy"}, order) {
				return fmt.Errorf("output-module-groups takes apply or destroy, not %q", order)
			}
			groups, err := in.groups(order == "destroy")
			if err != nil {
				return err
			}
			paths := map[string][]string{}
			for i, group := range groups {
				for _, node := range group {
					key := fmt.Sprintf("Group %d", i+1)
					paths[key] = append(paths[key], node.Path)
				}
			}
			return printJSON(in, paths)
		},
	}
}

// withAbsoluteExternals gives each unit outside dir its whole path and a line of its own, as graph-dependencies did.
func withAbsoluteExternals(entries []inspect.Entry, dir string) []inspect.Entry {
	var externals []inspect.Entry
	for _, entry := range entries {
		for i, need := range entry.Dependencies {
			if path := util.Resolve(dir, need); !util.Within(dir, path) {
				entry.Dependencies[i] = path
				if !slices.ContainsFunc(externals, func(e inspect.Entry) bool { return e.Path == path }) {
					externals = append(externals, inspect.Entry{Path: path})
				}
			}
		}
	}
	return append(externals, entries...)
}
