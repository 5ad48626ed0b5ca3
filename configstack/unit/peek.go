package unit

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tg/config"
	"tg/config/tfcode"
	"tg/remote"
	"tg/remote/source"
	"tg/shell/toolchain"
	"tg/util"
)

// A Peek is the top of a unit's working folder as it would be, seen without making it or running a hook.
type Peek struct {
	Code *tfcode.Module
	// Files says where each file would be copied from.
	Files map[string]string
}

// Peek fetches a remote source into the store, and changes nothing else.
func (t *Target) Peek(ctx context.Context) (Peek, error) {
	folder, err := t.Folder()
	if err != nil {
		return Peek{}, err
	}
	dirs := []string{t.Unit().Path}
	if folder.Source != nil {
		env, err := t.Env(ctx)
		if err != nil {
			return Peek{}, err
		}
		root, err := t.runner.Sources.Fetch(ctx, *folder.Source, source.FetchOptions{Env: env})
		if err != nil {
			return Peek{}, err
		}
		dirs = []string{filepath.Join(root, folder.Source.Subdir()), t.Unit().Path}
	}
	peek, generated := Peek{Files: map[string]string{}}, map[string][]byte{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A unit need not have a folder.
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), backendBlockStem) {
				peek.Files[entry.Name()] = filepath.Join(dir, entry.Name())
			}
		}
	}
	files, err := t.Generate()
	if err != nil {
		return Peek{}, err
	}
	for _, file := range files {
		name := filepath.Clean(file.Path)
		if _, exists := peek.Files[name]; !file.Disable && filepath.Dir(name) == "." && (!exists || file.IfExists != config.ExistsSkip) {
			delete(peek.Files, name)
			generated[name] = []byte(file.Contents)
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(peek.Files)), maps.Keys(generated))
	names = slices.DeleteFunc(names, func(name string) bool { return !tfcode.IsCode(name) })
	slices.Sort(names)
	peek.Code, err = t.runner.Code.Assemble(folder.Dir, names, true, func(name string) ([]byte, error) {
		if text, ok := generated[name]; ok {
			return text, nil
		}
		return util.ReadText(peek.Files[name])
	})
	return peek, err
}

// PeekToolRequest returns all that the unit says of its tool, its code included.
func (t *Target) PeekToolRequest(ctx context.Context) (toolchain.Request, error) {
	settings, err := t.Tool()
	if err != nil {
		return toolchain.Request{}, err
	}
	peek, err := t.Peek(ctx)
	if err != nil {
		return toolchain.Request{}, err
	}
	return t.ToolRequest(settings, peek.Code.Dir, peek.Code)
}

// AutoVarFiles returns the var-files that Terraform would load by itself.
func (p Peek) AutoVarFiles() []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		if isAutoVarFile(name) && !isOwnVarFile(name) {
			paths = append(paths, p.Files[name])
		}
	}
	return paths
}

// PeekLocation returns where the unit's state is, by its code too, without making its
// working folder. It reports false if tg cannot be sure, or if that would be in an export.
func (t *Target) PeekLocation(ctx context.Context) (remote.Location, bool, error) {
	s := &Session{Target: t, Config: &config.Config{}}
	peek, err := t.Peek(ctx)
	if err != nil {
		return remote.Location{}, false, err
	}
	if s.Config.Terraform, err = t.Terraform(); err != nil {
		return remote.Location{}, false, err
	}
	state, err := t.RemoteState()
	if err != nil {
		return remote.Location{}, false, err
	}
	if state != nil && (state.File == nil || state.File.IfExists != config.ExistsSkip || peek.Code.Backend == nil) {
		s.Config.RemoteState = &config.RemoteState{Backend: state.Backend, Config: state.Config}
	}
	s.Code = peek.Code
	if s.Folder, err = t.Folder(); err != nil {
		return remote.Location{}, false, err
	}
	location, certain := s.Location()
	if t.export != nil && strings.Contains(location.String(), filepath.Base(filepath.Dir(t.export.Top))) {
		certain = false
	}
	return location, certain, nil
}
