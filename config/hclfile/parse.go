// Package hclfile parses HCL within stated limits, and shows its diagnostics.
package hclfile

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"tg/config/disk"
	"tg/util/hcllimit"
)

// Read reads and parses a file. The error is an *Error if the text is at fault.
func Read(files *disk.Files, path string) (*hcl.File, error) {
	text, err := files.Text(path)
	if err != nil {
		return nil, err
	}
	file, diags := Parse(path, text)
	return file, NewError(diags)
}

// Parse parses text as JSON if name ends in ".json", and as native syntax otherwise.
func Parse(name string, text []byte) (*hcl.File, hcl.Diagnostics) {
	if diags := hcllimit.Check(name, text); diags != nil {
		return nil, diags
	}
	if strings.HasSuffix(name, ".json") {
		return hcljson.Parse(text, name)
	}
	return hclsyntax.ParseConfig(text, name, hcl.InitialPos)
}

// Constant returns the value of text, if that is an expression without references or calls.
func Constant(text string) (cty.Value, bool) {
	if hcllimit.Check("", []byte(text)) != nil {
		return cty.NilVal, false
	}
	expr, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return cty.NilVal, false
	}
	value, diags := expr.Value(nil)
	return value, !diags.HasErrors()
}

// Attributes reads a file of attributes alone, such as a .tfvars file.
func Attributes(path string) (hcl.Attributes, error) { return AttributesVia(nil, path) }

// AttributesVia is Attributes for a caller whose result may be cached.
func AttributesVia(files *disk.Files, path string) (hcl.Attributes, error) {
	file, err := Read(files, path)
	if err != nil {
		return nil, err
	}
	return attributesOf(file)
}

// ParseAttributes is Attributes for a text that is in no file yet.
func ParseAttributes(name string, text []byte) (hcl.Attributes, error) {
	file, diags := Parse(name, text)
	if diags.HasErrors() {
		return nil, NewError(diags)
	}
	return attributesOf(file)
}

func attributesOf(file *hcl.File) (hcl.Attributes, error) {
	attrs, diags := file.Body.JustAttributes()
	return attrs, NewError(diags)
}

// Start returns the place of a file as a whole.
func Start(path string) hcl.Range {
	return hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}
}

// Errorf makes an error diagnostic: a short summary, and a detail in whole sentences.
func Errorf(at hcl.Range, summary, format string, args ...any) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at}
}
