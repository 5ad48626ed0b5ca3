package hclfile

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"tg/util"
)

// Format returns a file's bytes in HCL's canonical layout. Line ends and the byte order
// mark of UTF-8 stay as they are. A UTF-16 file becomes UTF-8 if its layout changes.
func Format(name string, data []byte) ([]byte, error) {
	text := util.DecodeText(data)
	if err := util.CheckText(name, text); err != nil {
		return nil, err
	}
	if _, diags := Parse(name, text); diags.HasErrors() {
		return nil, NewError(diags)
	}
	formatted := hclwrite.Format(text)
	if bytes.Equal(formatted, text) {
		return data, nil
	}
	if mark, isUTF8 := bytes.CutSuffix(data, text); isUTF8 {
		return slices.Concat(mark, formatted), nil
	}
	return formatted, nil
}
