package plan

import (
	"maps"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/config/hclfile"
	"tg/config/tfcode"
	"tg/configstack/inputs"
	"tg/configstack/review"
)

func TestNotYetThere(t *testing.T) {
	parse := func(text string) cty.Value {
		value, ok := hclfile.Constant(text)
		if !ok {
			t.Fatalf("%s is no constant", text)
		}
		return value
	}
	text, unknown := cty.StringVal, cty.UnknownVal(cty.String)
	for _, test := range []struct {
		before, after string
		want          cty.Value
	}{
		{`"a"`, `"a"`, text("a")},
		{`"a"`, `"b"`, unknown},
		{`null`, `"b"`, unknown},
		{`{kept = "a", new = "b"}`, `{kept = "a", new = "c"}`, cty.ObjectVal(map[string]cty.Value{"kept": text("a"), "new": unknown})},
		{`["a"]`, `["b", "a"]`, cty.TupleVal([]cty.Value{unknown, text("a")})},
	} {
		got, _ := notYetThere(review.Upstream{}, parse(test.before), parse(test.after)).UnmarkDeep()
		if !got.RawEquals(test.want) {
			t.Errorf("from %s to %s: got %#v", test.before, test.after, got)
		}
	}
}

func TestOnlyUnknownsThatReachAVariableAreInjected(t *testing.T) {
	code := &tfcode.Module{Variables: map[string]tfcode.Variable{"known": {}, "unknown": {}, "partly": {}, "beaten": {}}}
	given := map[string]cty.Value{
		"known": cty.True, "unknown": cty.DynamicVal, "partly": cty.TupleVal([]cty.Value{cty.DynamicVal}),
		"beaten": cty.DynamicVal, "undeclared": cty.DynamicVal,
	}
	values := inputs.Values{"beaten": {From: inputs.Origin{Kind: inputs.FromAutoFile}}}
	if got := slices.Sorted(maps.Keys(unknownInputs(given, code, values))); !slices.Equal(got, []string{"partly", "unknown"}) {
		t.Errorf("got %q", got)
	}
}

func TestProviderOf(t *testing.T) {
	for address, want := range map[string]string{
		"aws_vpc.main": "aws", "data.aws_ami.x[0]": "aws", `module.a["b.c"].google_sql_user.u["d.e"]`: "google", "": "",
	} {
		if got := providerOf(address); got != want {
			t.Errorf("providerOf(%q) = %q", address, got)
		}
	}
}
