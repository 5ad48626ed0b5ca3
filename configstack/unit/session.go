package unit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/config/hclfile"
	"tg/config/tfcode"
	"tg/configstack/workdir"
	"tg/shell"
	"tg/shell/toolchain"
	"tg/util"
)

// heldLocksVar tells a tg that a hook starts which working folders its parent
// has locked. It would wait for them for ever.
const heldLocksVar = "TG_HELD_LOCKS"

// ErrPreventDestroy is the refusal to destroy a protected unit.
var ErrPreventDestroy = errors.New("this unit has prevent_destroy = true; set it to false to destroy the unit")

// A Session is a unit whose working folder is ready and locked. Close it.
type Session struct {
	*Target
	Config  *config.Config
	Streams shell.Streams
	Folder  Folder
	// Code is the root module, generated files included.
	Code *tfcode.Module
	Tool toolchain.Choice

	files *workdir.Folder
	// current is nil once a program has run, which may have changed the code.
	current *tfcode.Module
	// inputs holds the TF_VAR_ variables. It is nil until the code has been read.
	inputs map[string]string
	// nested says that the lock is a parent process's, and so are the files of its run.
	nested  bool
	cleanup []func()
}

// Open brings the working folder up to date for cfg, which t has evaluated. It runs no Terraform.
func (t *Target) Open(ctx context.Context, cfg *config.Config, streams shell.Streams) (_ *Session, err error) {
	if cfg.PreventDestroy && t.Command.Destroys() {
		return nil, ErrPreventDestroy
	}
	if constraint := cfg.Tool.TerragruntConstraint; constraint.Value != "" {
		if err := toolchain.CheckTerragruntConstraint(constraint.Value); err != nil {
			return nil, hclfile.ErrorAt(constraint.At, "Unmet terragrunt_version_constraint", "%s", err)
		}
	}
	if cfg.Engine != nil && t.runner.Engines {
		return nil, hclfile.ErrorAt(*cfg.Engine, "tg has no engines", "tg runs Terraform or OpenTofu on this machine. To do that for this unit, use --no-engine.")
	}
	s := &Session{Target: t, Config: cfg, Streams: streams}
	if s.Folder, err = t.Folder(); err != nil {
		return nil, err
	}
	t.host.adoptRole(cfg.Role)
	s.Streams.Log.Debugf("the working folder is %s", s.Folder.Dir)
	for _, step := range []func(context.Context) error{s.afterReadConfig, s.lock, s.sweepScratch, s.fill, s.writeCode, s.guardStateVariables, s.chooseTool, s.passInputs} {
		if err := step(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close removes the files that exist only during a run, and unlocks the folder.
func (s *Session) Close() {
	for _, undo := range slices.Backward(s.cleanup) {
		undo()
	}
	s.cleanup = nil
}

func (s *Session) lockPath() string { return cmp.Or(s.Folder.sharedRoot, s.Folder.Root) + ".lock" }

func (s *Session) lock(ctx context.Context) error {
	if s.nested = slices.Contains(filepath.SplitList(s.runner.Env.Get(heldLocksVar)), util.HashName(s.lockPath())); s.nested {
		return nil
	}
	unlock, err := util.Lock(ctx, s.lockPath(), func() {
		s.Streams.Log.Info("waiting for the lock: another run is using this unit's working folder")
	})
	if err != nil {
		return fmt.Errorf("%w\nIf the checkout is read-only, use --download-dir.", err)
	}
	s.cleanup = append(s.cleanup, unlock)
	return nil
}

func (s *Session) heldLocks() string {
	return strings.Join(append(filepath.SplitList(s.runner.Env.Get(heldLocksVar)), util.HashName(s.lockPath())), string(filepath.ListSeparator))
}

// removeOnClose is for a file that must not outlive the run.
func (s *Session) removeOnClose(path string) {
	if s.nested {
		return
	}
	s.cleanup = append(s.cleanup, func() {
		if err := util.RemoveIfExists(path); err != nil {
			s.Streams.Log.Warn(err)
		}
	})
}

// CurrentCode returns the root module as the tool would load it now: with the
// backend block that tg added, and what hooks and init wrote.
func (s *Session) CurrentCode() (code *tfcode.Module, err error) {
	if s.current == nil {
		s.current, err = s.runner.Code.Read(s.Folder.Dir, s.Tool.Tool == toolchain.Tofu)
	}
	return s.current, err
}
