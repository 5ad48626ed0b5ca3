package eval

import (
	"context"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"tg/config"
	"tg/config/hclfile"
	"tg/config/settings"
	"tg/config/tfcode"
	"tg/shell/toolchain"
	"tg/util"
)

// ToolRequest returns what the unit says of its tool. code may be nil.
func (e *Evaluated) ToolRequest(tool config.Tool, workDir string, code *tfcode.Module) (toolchain.Request, error) {
	setting := func(value string, at hcl.Range) toolchain.Setting {
		at.Filename = util.Rel(e.evaluator.WorkingDir, util.Resolve(e.evaluator.WorkingDir, at.Filename))
		return toolchain.Setting{Value: value, Place: hclfile.Place(at)}
	}
	u := e.Unit
	project, err := e.evaluator.Project.Tool(settings.Unit{Dir: u.Path, ConfigDir: u.Dir, Plain: u.File == ""})
	if err != nil {
		return toolchain.Request{}, err
	}
	request := toolchain.Request{
		Dir: u.Path, ConfigDir: u.Dir, WorkDir: workDir, Project: project,
		Binary: setting(tool.Binary.Value, tool.Binary.At), Version: setting(tool.Version.Value, tool.Version.At),
	}
	if tool.Constraint.Value != "" {
		request.Constraints = append(request.Constraints, setting(tool.Constraint.Value, tool.Constraint.At))
	}
	if code != nil {
		for _, required := range code.RequiredVersion {
			// The copy in the cache is not where anyone would mend it.
			if own := filepath.Join(u.Path, required.At.Filename); util.IsFile(own) {
				required.At.Filename = own
			}
			request.Constraints = append(request.Constraints, setting(required.Text, required.At))
		}
	}
	return request, nil
}

// PeekToolRequest returns all that the unit says of its tool, its code included.
func (e *Evaluated) PeekToolRequest(ctx context.Context) (toolchain.Request, error) {
	tool, err := e.Ask.Tool()
	if err != nil {
		return toolchain.Request{}, err
	}
	peek, err := e.Peek(ctx)
	if err != nil {
		return toolchain.Request{}, err
	}
	return e.ToolRequest(tool, peek.Code.Dir, peek.Code)
}
