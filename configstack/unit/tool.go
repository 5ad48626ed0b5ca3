package unit

import (
	"cmp"
	"context"

	"tg/config/tfcode"
	"tg/configstack/workdir"
	"tg/remote"
	"tg/shell/toolchain"
)

// usualTool returns the tool that the unit's settings choose. code may be nil.
func (r *Runner) usualTool(ctx context.Context, req Request, place workdir.Place, code *tfcode.Module) (toolchain.Choice, error) {
	request, err := req.Unit.ToolRequest(req.Config.Tool, place.Dir, code)
	if err != nil {
		return toolchain.Choice{}, err
	}
	return r.Tools.Resolve(ctx, request)
}

// chooseTool prefers the usual choice where that is the saved plan's release, as it may be a wrapper.
func (r *Runner) chooseTool(ctx context.Context, req Request, place workdir.Place, code *tfcode.Module) (toolchain.Choice, error) {
	usual, usualErr := r.usualTool(ctx, req, place, code)
	if req.SavedTool == nil {
		return usual, usualErr
	}
	tool, version, err := req.SavedTool(place.Dir)
	if err != nil || version == "" {
		return usual, cmp.Or(err, usualErr)
	}
	if usualErr == nil && usual.Tool == tool {
		if have, err := usual.Version(ctx); err == nil && have == version {
			return usual, nil
		}
	}
	req.Streams.Log.Infof("using %s %s, which made the saved plan", tool, version)
	return r.Tools.Exact(ctx, tool, version, place.Dir)
}

// noteToolSwitch says so if another version last wrote the state. It looks only
// at a local one: fetching a state for this would slow every plan.
func (s *Session) noteToolSwitch(ctx context.Context) {
	at := s.Locate()
	file, local := at.Location.File()
	if !local || len(at.Doubts.OfSettings()) > 0 {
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
