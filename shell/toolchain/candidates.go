package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
)

// A candidate is a release and its program. The path is empty until it is installed.
type candidate struct {
	release
	path string
}

func (d *decision) take(c candidate) {
	d.choice.Tool, d.choice.version, d.choice.Path = c.tool, c.version, c.path
}

// takeUnasked chooses the program at path without running "-version",
// provided that its file name says which tool it is.
func (d *decision) takeUnasked(ctx context.Context, path string) {
	tool := d.inspect(path).tool
	if tool == "" {
		// A wrapper may not support -version. The error is ignored until a caller needs the version.
		found, _ := d.identify(ctx, path)
		tool = cmp.Or(found.tool, Terraform)
	}
	d.take(candidate{release{tool: tool}, path})
	d.choice.ask = func(ctx context.Context) (release, error) { return d.identify(ctx, path) }
}

func (d *decision) identify(ctx context.Context, path string) (release, error) {
	return d.releaseOf(ctx, path, cmp.Or(d.req.WorkDir, d.req.Dir))
}

// takeInstalled takes the newest version that fits, from tg's store or from PATH.
func (d *decision) takeInstalled(ctx context.Context, tool Tool, needs requirements) (bool, error) {
	stored, err := d.stored.Do(tool, func() ([]candidate, error) { return d.listStore(tool) })
	if err != nil {
		return false, err
	}
	var best candidate
	if i := slices.IndexFunc(stored, func(c candidate) bool { return needs.allow(c.version) }); i >= 0 {
		best = stored[i]
	}
	settled := best.path != "" && needs.exact() != nil
	if path := d.onPath(tool); path != "" && !settled {
		switch found, err := d.identify(ctx, path); {
		case ctx.Err() != nil:
			return false, context.Cause(ctx)
		case err != nil:
			// A version manager's shim fails in a directory for which the manager has no version.
			d.opts.Log.Debugf("Not counting %s as installed: %v", path, err)
		case found.tool == tool && needs.allow(found.version) && (best.path == "" || found.version.GreaterThan(best.version)):
			best = candidate{found, path}
		}
	}
	if best.path != "" {
		d.take(best)
	}
	return best.path != "", nil
}

// takeDownload takes the newest release that fits, which is yet to be installed.
func (d *decision) takeDownload(ctx context.Context, tool Tool, needs requirements) error {
	if d.opts.NoAutoInstall && !d.installing {
		return fmt.Errorf(`no installed %s meets %s, and --no-auto-install forbids a download; "tg toolchain install" installs one`, tool.Title(), needs)
	}
	v := needs.exact()
	if v == nil {
		var err error
		if v, err = d.newestReleased(ctx, tool, needs); err != nil {
			return err
		}
	}
	d.take(candidate{release: release{tool, v}})
	return nil
}

func (d *decision) newestReleased(ctx context.Context, tool Tool, needs requirements) (*version.Version, error) {
	released, err := d.index(ctx, indexRequest{tool: tool})
	if err != nil && len(needs) > 0 {
		return nil, fmt.Errorf("no installed %s meets %s: %w", tool.Title(), needs, err)
	} else if err != nil {
		return nil, err
	}
	return newestThatFits(tool, released, needs)
}

// newestThatFits takes the releases in the order of index.
func newestThatFits(tool Tool, released []*version.Version, needs requirements) (*version.Version, error) {
	if i := slices.IndexFunc(released, needs.allow); i >= 0 {
		return released[i], nil
	}
	return nil, fmt.Errorf("no release of %s meets %s; the latest is %s", tool.Title(), needs, released[0])
}
