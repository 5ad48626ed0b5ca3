package inputs

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"tg/config"
	"tg/util/shape"
)

// Contradicts returns a variable that gets another value than the expected one from
// somewhere that the configuration cannot see: env_vars, a var-file or a -var.
func (v Values) Contradicts(expected map[string]cty.Value) (name string, found bool) {
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		if got := v[name]; got.From.Kind >= FromEnvVars && got.Value.IsWhollyKnown() && !sameValue(expected[name], got.Value) {
			return name, true
		}
	}
	return "", false
}

// sameValue reports whether a variable that holds value would hold it too if it were given the other.
func sameValue(value, given cty.Value) bool {
	value, _ = value.UnmarkDeep()
	if converted, err := convert.Convert(given, value.Type()); err == nil {
		given = converted
	}
	if value.Type().IsObjectType() && shape.IsMapping(value) && shape.IsMapping(given) { // The rest may be the defaults of optional attributes.
		entries := shape.Entries(value)
		for key, entry := range shape.Entries(given) {
			if !sameValue(shape.EntryAt(entries, key), entry) {
				return false
			}
		}
		return true
	}
	return sameText(value, given)
}

// sameText compares two values as a command line would spell them.
func sameText(a, b cty.Value) bool {
	first, _ := config.JSON(a)
	second, _ := config.JSON(b)
	return strings.Trim(string(first), `"`) == strings.Trim(string(second), `"`)
}
