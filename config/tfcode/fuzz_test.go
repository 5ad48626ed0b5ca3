package tfcode

import (
	"testing"

	"tg/config/hclfile"
)

// Reading a file's facts never panics, and a file that does not parse is called broken.
func FuzzParseFile(f *testing.F) {
	f.Add(sampleModule, false)
	f.Add("terraform {\n  required_providers {\n    a = { source = \"x/b\" }\n  }\n  backend \"s3\" { key = \"../k\" }\n}\nmodule \"m\" { source = var.s }", false)
	f.Add(`{"terraform": {"cloud": {}, "required_version": "1"}, "variable": {"v": {"sensitive": "true", "default": null}}, "output": {"o": {}}}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name := map[bool]string{false: "main.tf", true: "main.tf.json"}[isJSON]
		module := parseFile(name, []byte(text))
		if _, diags := hclfile.Parse(name, []byte(text)); diags.HasErrors() && !module.Broken {
			t.Errorf("the file is not called broken, despite %v", diags)
		}
	})
}
