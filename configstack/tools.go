package configstack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tg/configstack/graph"
	"tg/shell/terraform"
	"tg/shell/toolchain"
	"tg/util"
)

// A UnitTool is one unit's tool and the reason for it, as `toolchain explain --json` prints it.
type UnitTool struct {
	Path    string         `json:"path"`
	Tool    toolchain.Tool `json:"tool"`
	Version string         `json:"version"`
	// Source decided the version, and ToolSource the tool.
	Source     string              `json:"source"`
	ToolSource string              `json:"tool_source"`
	Overridden []toolchain.Setting `json:"overridden"`
	// Program is "" for a version that is not installed.
	Program  string   `json:"program"`
	Warnings []string `json:"warnings,omitempty"`
}

// ChooseTools applies one of the resolver's methods to each unit. It returns what it could choose, by path, and the errors of the rest.
func (r *Run) ChooseTools(ctx context.Context, nodes []*graph.Node,
	choose func(*toolchain.Resolver, context.Context, toolchain.Request) (toolchain.Choice, error),
) ([]UnitTool, error) {
	type answer struct {
		tool UnitTool
		err  error
	}
	nodes = graph.SortByName(slices.Clone(nodes))
	answers := util.Map(nodes, func(node *graph.Node) answer {
		request, err := r.Units.Target(ctx, node.Unit, terraform.Parse("plan"), nil).PeekToolRequest(ctx)
		if err != nil {
			return answer{err: err}
		}
		choice, err := choose(r.Units.Tools, ctx, request)
		if err != nil {
			return answer{err: err}
		}
		version, err := choice.Version(ctx)
		return answer{UnitTool{
			Path: node.Name, Tool: choice.Tool, Version: version, Source: choice.Source, ToolSource: choice.ToolSource,
			Overridden: append([]toolchain.Setting{}, choice.Overridden...), Program: choice.Path, Warnings: choice.Warnings,
		}, err}
	})
	tools, seen := []UnitTool{}, map[string]bool{}
	var errs []error
	for i, a := range answers {
		if a.err == nil {
			tools = append(tools, a.tool)
		} else if cause := graph.Cause(a.err); !seen[cause] {
			seen[cause] = true
			errs = append(errs, fmt.Errorf("%s: %w", nodes[i].Name, a.err))
		}
	}
	return tools, errors.Join(errs...)
}
