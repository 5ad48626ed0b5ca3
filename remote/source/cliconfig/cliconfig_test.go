package cliconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tg/util"
)

func load(t *testing.T, name, text string, tofu bool, vars ...string) (Config, error) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(util.NewEnv(append(vars, "HOME="+home, "BASE=/base")), tofu)
}

func TestLoad(t *testing.T) {
	const native = `plugin_cache_dir = "$BASE/plugins"
credentials "A.example.com" { token = "a" }
credentials "my-b.example.com" { token = "b" }
provider_installation {
  dev_overrides { "x/y" = "/dev" }
  filesystem_mirror {
    path    = "/mirror"
    include = ["x/*"]
  }
  direct {}
}
`
	for _, text := range []string{native, "\xef\xbb\xbf" + strings.ReplaceAll(native, "\n", "\r\n")} {
		c, err := load(t, ".terraformrc", text, true, "TF_TOKEN_my__b_example_com=env")
		got := fmt.Sprintln(c.PluginCacheDir, c.Methods, c.Token("a.example.com:443"), c.Token("my-b.example.com"), c.Token("example.com") == "", err)
		if want := "/base/plugins [{dev_overrides   [] []} {filesystem_mirror  /mirror [x/*] []} {direct   [] []}] a env true <nil>\n"; got != want {
			t.Errorf("got %swant %s", got, want)
		}
	}
	for tofu, want := range map[bool]string{true: "/base/plugins", false: ""} {
		if c, err := load(t, ".tofurc", native, tofu); err != nil || c.PluginCacheDir != want {
			t.Errorf(".tofurc with tofu=%v: %q, %v", tofu, c.PluginCacheDir, err)
		}
	}
	c, err := load(t, ".terraformrc", `{"provider_installation":[{"network_mirror":[{"url":"https://m/"}]}]}`, false)
	if err != nil || len(c.Methods) != 1 || c.Methods[0].Kind != "network_mirror" || c.Methods[0].URL != "https://m/" {
		t.Errorf("JSON: %+v, %v", c.Methods, err)
	}
	for _, text := range []string{`credentials "a" { token = SECRET }`, `provider_installation = 1`} {
		if _, err := load(t, ".terraformrc", text, false); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWithoutAHomeTheCurrentFolderIsNotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{".terraformrc", ".tofurc"} {
		if err := os.WriteFile(name, []byte(`plugin_cache_dir = "/here"`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, tofu := range []bool{false, true} {
		if c, err := Load(util.Env{}, tofu); err != nil || c.PluginCacheDir != "" {
			t.Errorf("tofu=%v: %q, %v", tofu, c.PluginCacheDir, err)
		}
	}
}

// Whatever the file holds, a token stays out of the error, and a file that is refused gives none.
func FuzzLoad(f *testing.F) {
	f.Add(`credentials "a.example.com" { token = "SECRET" }` + "\nprovider_installation {\n direct {}\n}")
	f.Add(`{"provider_installation":{"network_mirror":{"url":"https://a.example.com/"}}}`)
	f.Add(`credentials "a.example.com" { token = SECRET }`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := load(t, ".terraformrc", text, false)
		if err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gives %v", text, err)
		}
		if token := config.Token("a.example.com"); err != nil && token != "" {
			t.Errorf("%q is refused, but gives the token %q", text, token)
		}
	})
}
