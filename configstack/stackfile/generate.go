// Package stackfile turns stack files into folders of units, and removes those again. It never removes state.
package stackfile

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"tg/config"
	"tg/config/hclfile"
	"tg/configstack/unit"
	"tg/remote/source"
	"tg/shell/terraform"
	"tg/util"
)

// maxDepth is how deep stacks may nest.
const maxDepth = 16

// A Generator generates stack files, one at a time.
type Generator struct {
	Units   *unit.Runner
	Command terraform.Command
	// NoValidate accepts a source without a unit's file or a stack file.
	NoValidate bool
	// Made holds each folder that has been generated, with the names of its files.
	Made map[string][]string
}

// Evaluate starts an evaluation of the stack file in dir.
func Evaluate(ctx context.Context, units *unit.Runner, dir string, command terraform.Command) *unit.Target {
	return units.Target(ctx, config.FolderUnit(dir, ""), command, nil)
}

// Stack generates the stack file in dir, and the stacks that it nests.
func (g *Generator) Stack(ctx context.Context, dir string) error {
	if g.Made == nil {
		g.Made = map[string][]string{}
	}
	return g.stack(ctx, dir, 1)
}

func (g *Generator) stack(ctx context.Context, dir string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("stacks may nest %d levels deep, and %s is deeper. Look for a stack that is its own source.", maxDepth, dir)
	}
	target := Evaluate(ctx, g.Units, dir, g.Command)
	components, err := target.Components()
	if err != nil {
		return err
	}
	folders, err := g.prepareAll(ctx, dir, target, components)
	if err != nil {
		return err
	}
	err = errors.Join(util.Map(folders, folder.write)...)
	g.Units.Loader.FilesChanged()
	if err != nil {
		return err
	}
	for i, component := range components {
		g.Made[component.Dir] = folders[i].names()
		if component.IsStack && util.IsFile(filepath.Join(component.Dir, config.StackFileName)) {
			if err := g.stack(ctx, component.Dir, depth+1); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

// prepareAll fetches and checks every component of the stack file in dir, and writes nothing.
func (g *Generator) prepareAll(ctx context.Context, dir string, target *unit.Target, components []config.Component) ([]folder, error) {
	type prepared struct {
		folder folder
		err    error
	}
	env := sync.OnceValues(func() (util.Env, error) { return target.Env(ctx) }) // A target serves one goroutine at a time.
	results := util.Map(components, func(component config.Component) prepared {
		f, err := g.prepare(ctx, dir, env, component)
		if err != nil {
			err = hclfile.ErrorAt(component.Source.At, "Cannot generate "+component.Name, "%s", err)
		}
		return prepared{f, err}
	})
	folders, errs := make([]folder, len(results)), make([]error, len(results))
	for i, result := range results {
		folders[i], errs[i] = result.folder, result.err
	}
	return folders, errors.Join(errs...)
}

// Source returns where a component of the stack file in dir comes from, after --source-map.
func Source(units *unit.Runner, dir string, component config.Component) (raw string, address source.Address, err error) {
	if raw, err = (source.Overrides{Map: units.Overrides.Map}).Apply("", component.Source.Value); err == nil {
		address, err = source.Parse(raw, dir)
	}
	return raw, address, err
}

func (g *Generator) prepare(ctx context.Context, dir string, credentials func() (util.Env, error), component config.Component) (folder, error) {
	raw, address, err := Source(g.Units, dir, component)
	if err != nil {
		return folder{}, err
	}
	root, local := address.LocalRoot()
	if !local {
		env, err := credentials()
		if err != nil {
			return folder{}, err
		}
		if root, err = g.Units.Sources.Fetch(ctx, address, source.FetchOptions{Env: env}); err != nil {
			return folder{}, err
		}
	}
	from := origin{raw: raw, address: address, dir: filepath.Join(root, address.Subdir())}
	if !util.IsDir(from.dir) {
		return folder{}, fmt.Errorf("There is no folder %s.", address)
	}
	f, err := newFolder(component, from)
	if err != nil {
		return folder{}, err
	}
	wanted := []string{config.FileName, config.JSONFileName}
	if component.IsStack {
		wanted = []string{config.StackFileName}
	}
	if component.Validate && !g.NoValidate && !slices.ContainsFunc(wanted, f.has) {
		return folder{}, fmt.Errorf("The source %s holds no %s. If that is meant, set no_validation = true.", address, wanted[0])
	}
	return f, nil
}
