package toolchain

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"tg/shell"
	"tg/util"
)

// A machine is a repository, a PATH, a store and a release server, all of one test.
type machine struct {
	t          *testing.T
	home, repo string
	env        util.Env
	server     *releaseServer
	log        bytes.Buffer
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{t: t, home: t.TempDir(), server: newReleaseServer(t)}
	m.repo = filepath.Join(m.home, "repo")
	m.env = util.NewEnv([]string{
		"CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true",
		"HOME=" + m.home, "PATH=" + m.home + "/bin", "TG_TOOLCHAIN_DIR=" + m.home + "/store",
		"TG_TERRAFORM_MIRROR=" + m.server.URL, "TG_TOFU_MIRROR=" + m.server.URL + "/tofu",
		"TG_TERRAFORM_SIGNING_KEY=../key.asc", "TG_TOFU_SIGNING_KEY=../key.asc",
	})
	m.write(".git/HEAD", "")
	m.write("../key.asc", m.server.publicKey())
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write takes a path from the repository's root.
func (m *machine) write(name, content string) {
	m.t.Helper()
	name = filepath.Join(m.repo, name)
	must(m.t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(m.t, os.WriteFile(name, []byte(content), 0o700))
}

// script answers for a release such as "tofu 1.11.5", and notes that it was started.
func script(name string) string {
	tool, version, _ := strings.Cut(name, " ")
	return fmt.Sprintf("#!/bin/sh\necho >> \"$HOME/starts\"\necho \"%s v%s\"\n", Tool(tool).Title(), version)
}

func (m *machine) starts() int {
	data, _ := os.ReadFile(filepath.Join(m.home, "starts"))
	return len(data)
}

func (m *machine) onPath(names ...string) {
	for _, name := range names {
		m.write("../bin/"+strings.Fields(name)[0], script(name))
	}
}

func (m *machine) store(names ...string) {
	for _, name := range names {
		tool, version, _ := strings.Cut(name, " ")
		m.write(filepath.Join("../store", tool, version, tool), script(name))
	}
}

// run stands for one start of tg.
func (m *machine) run(opts Options) *Resolver {
	log := logrus.New()
	if opts.Log == nil {
		log.SetOutput(&m.log)
		opts.Log = log
	}
	opts.Runner, opts.Env, opts.WorkingDir = &shell.Runner{}, m.env, m.repo
	r := New(opts)
	r.web.Pause = time.Millisecond
	return r
}

func (m *machine) unit(path string) Request { return Request{Dir: filepath.Join(m.repo, path)} }

// outcome prints a choice as "tool version source", or an error.
func (m *machine) outcome(c Choice, err error) string {
	var version string
	if err == nil {
		version, err = c.Version(m.t.Context())
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprintf("%s %s %s", c.Tool, version, c.Source)
}

// expect compares exactly, unless want is "error: " and parts of a message between "|".
func expect(t *testing.T, got, want string) {
	t.Helper()
	parts, wantErr := strings.CutPrefix(want, "error: ")
	ok := got == want || wantErr && strings.HasPrefix(got, "error: ")
	for part := range strings.SplitSeq(parts, "|") {
		ok = ok && strings.Contains(got, part)
	}
	if !ok {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
