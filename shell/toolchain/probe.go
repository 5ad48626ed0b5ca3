package toolchain

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-version"

	"tg/shell"
	"tg/util"
)

// onPath returns "" if the tool is not there.
func (r *Resolver) onPath(tool Tool) string {
	path, _ := r.programs.Do(tool, func() (string, error) { return shell.LookPath(string(tool), "", r.opts.Env) })
	return path
}

// defaultTool returns the tool that Terragrunt runs when nothing is set.
func (r *Resolver) defaultTool() Tool {
	if r.onPath(Tofu) != "" {
		return Tofu
	}
	return Terraform
}

// A programFile is what can be told of a program without starting it.
type programFile struct {
	// tool is empty if the name does not tell.
	tool Tool
	// shim is set if the program may be a version manager's launcher, whose
	// version depends on the directory or on other files.
	shim     bool
	identity fileIdentity
}

// A fileIdentity changes whenever the file is replaced or rewritten.
type fileIdentity struct {
	Path  string `json:"path"`
	Stamp string `json:"stamp"`
}

func (r *Resolver) inspect(path string) programFile {
	file, _ := r.files.Do(path, func() (programFile, error) {
		file := programFile{tool: toolNamed(path), shim: true}
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return file, nil
		}
		info, err := os.Stat(target)
		if err != nil {
			return file, nil
		}
		if tool := toolNamed(target); tool != "" {
			file.tool = tool
		}
		file.identity = fileIdentity{target, util.Stamp(info)}
		file.shim = isShim(target)
		return file, nil
	})
	return file
}

// toolNamed returns the tool that a file name stands for, or "". It recognizes "tofu",
// "terraform.exe" and "terraform_1.5.7", but not "terraform-wrapper".
func toolNamed(path string) Tool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
	if tool := Tool(strings.TrimRight(name, "0123456789._-v")); tool.valid() {
		return tool
	}
	return ""
}

// isShim reports whether a program may be a version manager's launcher. In doubt it says yes, which only
// costs an extra "-version". tfenv and asdf use scripts, mise and aqua link to a program of another
// name, and tenv puts small programs with the tools' names beside itself.
func isShim(target string) bool {
	dir := filepath.Dir(target)
	if toolNamed(target) == "" || filepath.Base(dir) == "shims" || util.Exists(filepath.Join(dir, "tenv"+exeSuffix(target))) {
		return true
	}
	file, err := os.Open(target)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	var start [2]byte
	_, err = io.ReadFull(file, start[:])
	return err != nil || string(start[:]) == "#!"
}

func exeSuffix(path string) string {
	if strings.EqualFold(filepath.Ext(path), ".exe") {
		return ".exe"
	}
	return ""
}

// A question is a program and the folder where it is asked for its version.
type question struct{ path, dir string }

// releaseOf returns what the program at path is when it runs in dir.
func (r *Resolver) releaseOf(ctx context.Context, path, dir string) (release, error) {
	file := r.inspect(path)
	if file.shim {
		for !util.IsDir(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
		q := question{path, dir}
		return r.answers.Do(q, func() (release, error) { return r.askVersion(ctx, q) })
	}
	q := question{file.identity.Path, filepath.Dir(file.identity.Path)}
	return r.answers.Do(q, func() (release, error) {
		if found, ok := r.recall(file.identity); ok {
			return found, nil
		}
		found, err := r.askVersion(ctx, q)
		if err == nil {
			if err := r.remember(file.identity, found); err != nil {
				r.opts.Log.Debugf("Cannot keep the version of %s: %v", path, err)
			}
		}
		return found, err
	})
}

func (r *Resolver) askVersion(ctx context.Context, q question) (release, error) {
	env := r.opts.Env.Without("TF_CLI_ARGS", "TF_CLI_ARGS_version", "TF_LOG", "TF_LOG_PATH").
		With(map[string]string{"CHECKPOINT_DISABLE": "1", "PWD": q.dir})
	out, err := r.opts.Runner.Output(ctx, shell.Command{Program: q.path, Args: []string{"-version"}, Dir: q.dir, Env: env})
	if err != nil {
		return release{}, fmt.Errorf("asking %s for its version: %w", q.path, err)
	}
	// A version manager may print lines of its own first.
	for line := range strings.Lines(string(out)) {
		for _, tool := range []Tool{Terraform, Tofu} {
			if words := strings.Fields(line); len(words) > 1 && words[0] == tool.Title() {
				if v, err := version.NewVersion(words[1]); err == nil {
					return release{tool, v}, nil
				}
			}
		}
	}
	return release{}, fmt.Errorf("%s -version names no version of Terraform or OpenTofu", q.path)
}

// answerFormat is the version of the stored format of a savedAnswer. A file of
// another version is ignored, and the program is asked again.
const answerFormat = 2

// A savedAnswer is a program's version, cached on disk for as long as its
// file is unchanged. A shim's version is never saved.
type savedAnswer struct {
	Format  int          `json:"format"`
	File    fileIdentity `json:"file"`
	Tool    Tool         `json:"tool"`
	Version string       `json:"version"`
}

func (r *Resolver) answerPath(id fileIdentity) (string, error) {
	cache, err := util.UserCacheDir(r.opts.Env)
	return filepath.Join(cache, "program-versions", util.HashName(id.Path)+".json"), err
}

func (r *Resolver) recall(id fileIdentity) (release, bool) {
	path, err := r.answerPath(id)
	if err != nil {
		return release{}, false
	}
	var saved savedAnswer
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Format != answerFormat || saved.File != id {
		return release{}, false
	}
	v, err := version.NewVersion(saved.Version)
	return release{saved.Tool, v}, err == nil && saved.Tool.valid()
}

func (r *Resolver) remember(id fileIdentity, found release) error {
	path, err := r.answerPath(id)
	if err != nil {
		return err
	}
	data, err := json.Marshal(savedAnswer{answerFormat, id, found.tool, found.version.String()})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), util.PrivateDir); err != nil {
		return err
	}
	return util.WriteFile(path, data, util.PrivateFile)
}
