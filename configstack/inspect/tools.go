package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tg/configstack"
	"tg/configstack/eval"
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
func ChooseTools(ctx context.Context, run *configstack.Run, nodes []*graph.Node,
	choose func(*toolchain.Resolver, context.Context, toolchain.Request) (toolchain.Choice, error),
) ([]UnitTool, error) {
	type answer struct {
		tool UnitTool
		err  error
	}
	nodes = graph.SortByName(slices.Clone(nodes))
	// A configuration may choose its tool by the command, and plan is the one whose choice lasts.
	answers := util.Map(nodes, func(node *graph.Node) answer {
		request, err := run.Eval.Evaluate(ctx, node.Unit, eval.WithoutOutputs().For(terraform.Parse("plan"))).PeekToolRequest(ctx)
		if err != nil {
			return answer{err: err}
		}
		choice, err := choose(run.Units.Tools, ctx, request)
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
