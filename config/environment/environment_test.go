package environment

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tg/config/hclfile"
	"tg/config/tfcode"
	"tg/util"
)

func detect(t *testing.T, files map[string]string) *Folder {
	dir := filepath.Join(t.TempDir(), "live")
	for name, text := range files {
		if err := util.WriteOutput(filepath.Join(dir, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return Detect(nil, dir, func(name string) bool { return name == "locals" })
}

func TestDetect(t *testing.T) {
	const module = "module \"a\" {\n  source = \"../a\"\n}\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  bool
	}{
		"any name":             {map[string]string{"apps.hcl": module}, true},
		"a BOM and CRLF":       {map[string]string{"apps.hcl": "\ufeff" + strings.ReplaceAll(module, "\n", "\r\n")}, true},
		"beside shared code":   {map[string]string{"apps.hcl": module, "terragrunt.hcl": "locals {}"}, true},
		"a syntax error":       {map[string]string{"apps.hcl": module + "}"}, true},
		"a second extension":   {map[string]string{"a.pkr.hcl": module}, false},
		"in a heredoc":         {map[string]string{"terragrunt.hcl": "x = <<EOT\n" + module + "EOT\n"}, false},
		"another language":     {map[string]string{"tool.hcl": module + "pipeline {}\n", "terragrunt.hcl": "locals {}"}, false},
		"no code":              {map[string]string{"tool.hcl": "module \"a\" {\n  enabled = true\n}\n"}, false},
		"beside a whole unit":  {map[string]string{"tool.hcl": module, "terragrunt.hcl": "", "main.tf": ""}, false},
		"ordinary Terraform":   {map[string]string{"main.tf": module}, false},
		"a call in a comment":  {map[string]string{"main.tf": "# terragrunt_module_name()\n" + module}, false},
		"a call in plain code": {map[string]string{"main.tf": backend + module}, true},
	} {
		if got := detect(t, test.files) != nil; got != test.want {
			t.Errorf("%s: an environment is %t, want %t", name, got, test.want)
		}
	}
}

func TestReferences(t *testing.T) {
	for text, want := range map[string]string{
		`module.one.id`:                       "one all id",
		`module["one"]["id"][0]`:              "one all id",
		`module.one[local.name]`:              "one all ",
		`module.many["a"].id`:                 "many key id",
		`module.many[each.key].id`:            "many key id",
		`module.many[*].id`:                   "many all id",
		`[for k in x : module.many[k].id]`:    "many all id",
		`[for module in x : module.id]`:       "",
		`{ module = values(module.many)[0] }`: "many all ",
	} {
		expr, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		got := ""
		for _, ref := range References(expr, func(name string) bool { return name == "many" }) {
			got += fmt.Sprintf("%s %s %s", ref.Module, map[bool]string{true: "all", false: "key"}[ref.Key == nil], ref.Output)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

const backend = "terraform {\n  backend \"s3\" { key = terragrunt_module_name() }\n}\n"

func TestEachPartKeepsWhatItNeeds(t *testing.T) {
	const code = backend + `
terraform {
  required_version = ">= 1.5"
  required_providers {
    amazon     = { source = "hashicorp/aws" }
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
variable "region" { type = string }
data "kubernetes_service" "dns" {}
provider "amazon" { region = var.region }
provider "amazon" { alias = "west" }
provider "kubernetes" { host = module.cluster.host }
module "net" { source = "./net" }
module "cluster" {
  source = "acme/cluster/aws"
  net    = module.net.id
}
module "app" {
  source    = "./net"
  providers = { amazon = amazon.west }
  dns       = data.kubernetes_service.dns.id
}
`
	folder := detect(t, map[string]string{"main.tf": code, "net/main.tf": "resource \"aws_vpc\" \"a\" {}\noutput \"id\" { value = 1 }"})
	program, diags := folder.Split(&tfcode.Reader{})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	texts := []string{">= 1.5", "hashicorp/aws", "hashicorp/kubernetes", "type = string", "var.region", `"west"`, `provider "kubernetes"`, `data "`, "backend"}
	for name, want := range map[string][]string{
		"net":     {">= 1.5", "hashicorp/aws", "type = string", "var.region"},
		"cluster": {">= 1.5", "hashicorp/aws", "hashicorp/kubernetes", "type = string", "var.region"},
		"app":     {">= 1.5", "hashicorp/aws", "hashicorp/kubernetes", `"west"`, `provider "kubernetes"`, `data "`},
	} {
		values := map[string]cty.Value{}
		for _, in := range program.Parts[name].Imports {
			values[in.Variable] = cty.SetValEmpty(cty.String)
		}
		files := program.Parts[name].Code(values)
		for file, text := range files {
			if _, diags := hclfile.Parse(file, []byte(text)); diags.HasErrors() {
				t.Errorf("%s: %s", name, diags)
			}
		}
		got := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(files["main.tf"], text) })
		if !slices.Equal(got, want) || strings.Count(files["main.tf"], "\n") != strings.Count(code, "\n") {
			t.Errorf("%s keeps %q, want %q on the same lines:\n%s", name, got, want, files["main.tf"])
		}
	}
}

func TestUnusedProviders(t *testing.T) {
	const code = backend + `
provider "aws" { region = "eu-west-1" }
provider "aws" { alias = "west" }
provider "random" {}
provider "google" { project = "p" }
module "plain" { source = "./net" }
module "aliased" {
  source    = "./net"
  providers = { aws = aws.west }
}
`
	program, diags := detect(t, map[string]string{"main.tf": code, "net/main.tf": `resource "aws_vpc" "a" {}`}).Split(&tfcode.Reader{})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	for _, name := range []string{"plain", "aliased"} {
		if unused := program.Parts[name].UnusedProviders(); len(unused) != 1 || unused[0].Name != "google" {
			t.Errorf("%s: got %v, want only google", name, unused)
		}
	}
}

func TestWhatCannotBeSplit(t *testing.T) {
	const start = backend + "module \"a\" { source = \"./a\" }\n"
	for code, want := range map[string]string{
		"resource \"x_y\" \"z\" {}\nmodule \"b\" { v = x_y.z.id }":      "main.tf:6: Cannot be split",
		"moved {\n  from = x_y.z\n  to = module.a.x_y.z\n}":             "main.tf:5: Cannot be split",
		"module \"root\" {}\noutput \"o\" { value = 1 }":                "main.tf:5: Cannot be split",
		"output \"o\" { value = module.aa.id }":                         `Did you mean "a"?`,
		"output \"o\" { value = module.a.idd }":                         `Did you mean "id"?`,
		"module \"A\" {}":                                               "main.tf:5: Duplicate name",
		"terraform {\n  cloud {}\n}":                                    "main.tf:6: Cannot be split",
		"output \"o\" { value = module.a.token }":                       "ephemeral",
		"locals { v = x_y.z }\nresource x_y z {}\nmodule b {v=local.v}": "main.tf:5: Cannot be split",
	} {
		folder := detect(t, map[string]string{"main.tf": start + code + "\n", "a/main.tf": "output \"id\" {}\noutput \"token\" { ephemeral = true }"})
		if _, diags := folder.Split(&tfcode.Reader{}); !diags.HasErrors() || !strings.Contains(hclfile.NewError(diags).Error(), want) {
			t.Errorf("%s\ngot %v, want %q", code, hclfile.NewError(diags), want)
		}
	}
}
