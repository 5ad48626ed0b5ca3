package stackfile

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	getter "github.com/hashicorp/go-getter"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"tg/config/hclfile"
	"tg/remote/source"
	"tg/util"
)

const anchorAttribute = "update_source_with_cas"

// An origin is the source of one block, and the folder that holds its files.
type origin struct {
	raw     string
	address source.Address
	dir     string
}

// anchorSources returns a file's text for a copy in dir, in which each relative
// source with update_source_with_cas still means what it meant. It is nil if there is none.
func (o origin) anchorSources(name, dir string) ([]byte, error) {
	text, err := util.ReadText(name)
	if err != nil || !bytes.Contains(text, []byte(anchorAttribute)) {
		return nil, err
	}
	if _, diags := hclfile.Parse(name, text); diags.HasErrors() { // Unlike hclwrite, it refuses what would overflow the stack.
		return nil, hclfile.NewError(diags)
	}
	file, diags := hclwrite.ParseConfig(text, name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, hclfile.NewError(diags)
	}
	for _, block := range file.Body().Blocks() {
		if on, _ := constant(block.Body(), anchorAttribute); !on.RawEquals(cty.True) {
			continue
		}
		written, ok := constant(block.Body(), "source")
		if !ok || written.IsNull() || written.Type() != cty.String {
			return nil, fmt.Errorf("In %s of %s, a %s block with %s needs a source that is a plain string.", filepath.Base(name), o.address, block.Type(), anchorAttribute)
		}
		if relative := written.AsString(); strings.HasPrefix(relative, ".") {
			anchored, err := o.anchor(relative, dir)
			if err != nil {
				return nil, err
			}
			block.Body().SetAttributeValue("source", cty.StringVal(anchored))
		}
	}
	return file.Bytes(), nil
}

func constant(body *hclwrite.Body, name string) (cty.Value, bool) {
	if attr := body.GetAttribute(name); attr != nil {
		if value, ok := hclfile.Constant(string(attr.Expr().BuildTokens(nil).Bytes())); ok {
			return value, true
		}
	}
	return cty.False, false
}

// anchor rewrites a source that is relative to the origin, for a file in dir.
func (o origin) anchor(relative, dir string) (string, error) {
	if _, local := o.address.LocalRoot(); local {
		root, subdir, split := strings.Cut(relative, "//")
		anchored := util.Rel(dir, filepath.Join(o.dir, root))
		if !strings.HasPrefix(anchored, "..") {
			anchored = "./" + anchored
		}
		if split {
			anchored += "//" + subdir
		}
		return anchored, nil
	}
	subdir := path.Join(o.address.Subdir(), relative)
	if !filepath.IsLocal(subdir) {
		return "", fmt.Errorf("The source %q leads out of %s, where it is written.", relative, o.address)
	}
	root, _ := getter.SourceDirSubdir(o.raw)
	root, query, hasQuery := strings.Cut(root, "?")
	root += "//" + subdir
	if hasQuery {
		root += "?" + query
	}
	return root, nil
}
