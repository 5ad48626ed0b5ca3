package workdir

import (
	"errors"
	"path"
	"path/filepath"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/config"
	"tg/configstack/inputs"
	"tg/util"
)

func TestChoose(t *testing.T) {
	const aState = `{"version": 4, "outputs": {"a": {"value": 1, "type": "number"}}}`
	for name, test := range map[string]struct {
		files    map[string]string
		source   string
		download string
		// want is Dir from the unit's folder, with "*" for a hash.
		want string
	}{
		"own code":              {want: ".terragrunt-cache/*/*"},
		"a source's subfolder":  {source: "../modules//vpc", want: ".terragrunt-cache/*/*/vpc"},
		"a download_dir":        {download: "../cache", want: "../cache/*/*"},
		"state in the folder":   {files: map[string]string{"terraform.tfstate": aState}, want: "."},
		"an empty state":        {files: map[string]string{"terraform.tfstate": ""}, want: ".terragrunt-cache/*/*"},
		"a module above":        {files: map[string]string{"main.tf": `module "m" { source = "../m" }`}, want: "."},
		"a hidden var-file":     {files: map[string]string{".secret.auto.tfvars": ""}, want: "."},
		"a var-file of tg's":    {files: map[string]string{inputs.NullFile: "{}"}, want: ".terragrunt-cache/*/*"},
		"an init in the folder": {files: map[string]string{".terraform/environment": "default"}, want: "."},
	} {
		dir := filepath.Join(t.TempDir(), "unit")
		u := config.FolderUnit(dir, filepath.Join(dir, config.FileName))
		err := util.WriteOutput(u.File, nil)
		for name, text := range test.files {
			err = errors.Join(err, util.WriteOutput(filepath.Join(dir, name), []byte(text)))
		}
		if err != nil {
			t.Fatal(err)
		}
		place, err := Choose(Choice{
			Unit: u, Home: u, Source: config.Setting{Value: test.source}, DownloadDir: test.download,
			Hints: func() config.PathHints { return config.PathHints{} },
		}, config.NewLoader(config.LoaderOptions{}).Code())
		got := util.Rel(dir, place.Dir)
		if matches, _ := path.Match(test.want, got); err != nil || !matches || place.InPlace != (test.want == ".") {
			t.Errorf("%s: Terraform runs in %s (%v), want %s", name, got, err, test.want)
		}
	}
}

func TestEachSetOfStateVariablesHasItsOwnCache(t *testing.T) {
	seen := map[string]bool{}
	for _, vars := range []map[string]cty.Value{nil, {"env": cty.StringVal("dev")}, {"env": cty.StringVal("prod")}, {"region": cty.StringVal("dev")}} {
		key, err := cacheKey("/unit", vars)
		if err != nil || seen[key] {
			t.Errorf("%#v has the key %q again (%v)", vars, key, err)
		}
		seen[key] = true
	}
}
