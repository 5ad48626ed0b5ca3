package unit

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"tg/config"
	"tg/config/hclfile"
	"tg/config/settings"
	"tg/config/tfcode"
	"tg/remote"
	"tg/shell/toolchain"
	"tg/util"
)

// ToolRequest returns what the unit says of its tool. code may be nil.
func (t *Target) ToolRequest(tool config.Tool, workDir string, code *tfcode.Module) (toolchain.Request, error) {
	setting := func(value string, at hcl.Range) toolchain.Setting {
		at.Filename = util.Rel(t.runner.WorkingDir, util.Resolve(t.runner.WorkingDir, at.Filename))
		return toolchain.Setting{Value: value, Place: hclfile.Place(at)}
	}
	u := t.Unit()
	project, err := t.runner.Project.Tool(settings.Unit{Dir: u.Path, ConfigDir: u.Dir, Plain: u.File == ""})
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

// usualTool returns the tool that the unit's settings choose. code may be nil.
func (s *Session) usualTool(ctx context.Context, code *tfcode.Module) (toolchain.Choice, error) {
	request, err := s.ToolRequest(s.Config.Tool, s.Folder.Dir, code)
	if err != nil {
		return toolchain.Choice{}, err
	}
	return s.runner.Tools.Resolve(ctx, request)
}

// resolveTool prefers the usual choice where that is the saved plan's release, as it may be a wrapper.
func (s *Session) resolveTool(ctx context.Context) (toolchain.Choice, error) {
	usual, usualErr := s.usualTool(ctx, s.Code)
	if s.SavedTool == nil {
		return usual, usualErr
	}
	tool, version, err := s.SavedTool(s.Folder.Dir)
	if err != nil || version == "" {
		return usual, cmp.Or(err, usualErr)
	}
	if usualErr == nil && usual.Tool == tool {
		if have, err := usual.Version(ctx); err == nil && have == version {
			return usual, nil
		}
	}
	s.Streams.Log.Infof("using %s %s, which made the saved plan", tool, version)
	return s.runner.Tools.Exact(ctx, tool, version, s.Folder.Dir)
}

func (s *Session) chooseTool(ctx context.Context) (err error) {
	if s.Tool, err = s.resolveTool(ctx); err != nil {
		return err
	}
	s.Streams.Log.Debugf("using %s (%s)", s.Tool.Path, s.Tool.Source)
	if s.Code.HasTofuFiles && s.Tool.Tool != toolchain.Tofu {
		if s.Code, err = s.runner.Code.Read(s.Folder.Dir, false); err != nil {
			return err
		}
	}
	s.current = s.Code
	return s.declareBackend()
}

// earlyTool is the choice before the code, with its required_version, is at hand.
func (s *Session) earlyTool(ctx context.Context) (toolchain.Choice, error) {
	if s.Tool.Path != "" {
		return s.Tool, nil
	}
	return s.usualTool(ctx, nil)
}

// noteToolSwitch says so if another version last wrote the state. It looks only
// at a local one: fetching a state for this would slow every plan.
func (s *Session) noteToolSwitch(ctx context.Context) {
	location, certain := s.Location()
	file, local := location.File()
	if !certain || !local {
		return
	}
	version, err := remote.LocalStateWriter(file)
	if err != nil {
		return // Terraform reports a state that it cannot read.
	}
	if notice, err := s.Tool.SwitchNotice(ctx, version); err == nil && notice != "" {
		s.Streams.Log.Warn(notice)
	}
}
