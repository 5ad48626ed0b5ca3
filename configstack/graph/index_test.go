package graph

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tg/config"
	"tg/util"
)

func TestResolve(t *testing.T) {
	top := util.ResolveLinks(t.TempDir())
	for _, file := range []string{"repo/.git/HEAD", "repo/app/terragrunt.hcl", "repo/net/terragrunt.hcl", "repo/net/other.hcl", "repo/plain/main.tf", "repo/empty/README"} {
		if err := util.WriteOutput(filepath.Join(top, file), nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("net", filepath.Join(top, "repo/vpc")), os.Symlink("repo", filepath.Join(top, "link"))); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		root, path string
		// same and sure are what the states of a unit and its twin are said to be.
		same, sure bool
		want       string
	}{
		{"repo", "repo/net", false, false, "repo/net/terragrunt.hcl"},
		{"repo", "repo/net/other.hcl", false, false, "repo/net/other.hcl"},
		{"repo", "repo/plain", false, false, "repo/plain"},
		{"repo", "repo/empty", false, false, "The folder repo/empty holds neither a terragrunt.hcl nor Terraform code."},
		{"repo", "repo/nett", false, false, `There is no folder repo/nett. Did you mean "net"?`},
		{"repo", "repo/vpc", true, true, "repo/net/terragrunt.hcl"},
		{"repo", "repo/vpc", true, false, "repo/vpc/terragrunt.hcl"},
		{"repo", "repo/vpc", false, true, "repo/vpc/terragrunt.hcl"},
		// The checkout itself is reached through a link.
		{"link", "repo/net", false, false, "link/net/terragrunt.hcl"},
		{"link/app", "link/net", true, true, "link/net/terragrunt.hcl"},
		{"link/app", "link/vpc", true, true, "link/net/terragrunt.hcl"},
		{"link/app", "repo/net", true, true, "link/net/terragrunt.hcl"},
	} {
		index := NewIndex(IndexOptions{
			Root:         filepath.Join(top, test.root),
			Environments: func(string, []fs.DirEntry) []config.Unit { return nil },
			SameState:    func(_, _ config.Unit) (bool, bool) { return test.same, test.sure },
			Removed:      func(string) (config.Unit, bool) { return config.Unit{}, false },
		})
		u, err := index.Resolve(filepath.Join(top, test.path))
		got := cmp.Or(u.File, u.Path)
		if err != nil {
			got = err.Error()
		}
		if got = strings.ReplaceAll(got, top+"/", ""); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
