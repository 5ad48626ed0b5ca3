package inputs

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"tg/config/hclfile"
	"tg/config/tfcode"
)

// Terraform parses the TF_VAR_ of a complex type as HCL, so HCL must read back what was meant.
func TestEncodedInputsReadBack(t *testing.T) {
	complexType := tfcode.Variable{Type: hcl.StaticExpr(cty.NilVal, hcl.Range{})}
	text := rapid.StringOf(rapid.SampledFrom([]rune("$%{}\\\"\n\t\b\f<é~u0\x00")))
	rapid.Check(t, func(t *rapid.T) {
		value := cty.ObjectVal(map[string]cty.Value{
			text.Draw(t, "key"): cty.TupleVal([]cty.Value{cty.StringVal(text.Draw(t, "text")), cty.NumberIntVal(rapid.Int64().Draw(t, "number"))}),
		})
		encoded, err := Encode(value, complexType, true)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := hclfile.Constant(encoded); !ok || !got.RawEquals(value) {
			t.Fatalf("%#v was written as %s, and read as %#v", value, encoded, got)
		}
	})
}

func TestJSONTextIsEscapedOnce(t *testing.T) {
	complexType := tfcode.Variable{Type: hcl.StaticExpr(cty.NilVal, hcl.Range{})}
	for text, want := range map[string]string{
		`["${aws:username}"]`:  "${aws:username}",
		`["$${aws:username}"]`: "${aws:username}",
		`["%%{x}"]`:            "%{x}",
		`["$${a} ${b}"]`:       "$${a} ${b}", // As HCL it would fail, so it is plain JSON.
	} {
		encoded, err := Encode(cty.StringVal(text), complexType, true)
		if got, ok := hclfile.Constant(encoded); err != nil || !ok || !got.RawEquals(cty.TupleVal([]cty.Value{cty.StringVal(want)})) {
			t.Errorf("%s arrives as %#v (%v), want %q", text, got, err, want)
		}
	}
}
