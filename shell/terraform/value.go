package terraform

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tg/util/shape"
)

// Mark is the type of the cty marks on a plan's values.
type Mark string

// Sensitive marks what Terraform would not print.
const Sensitive Mark = "sensitive in the plan"

// mergeJSON joins the three trees in which a JSON plan gives one value: what is
// known, where it is unknown, and where it is sensitive. Any may be empty. The
// result is made of tuples and objects, and its nulls and unknowns have no type.
func mergeJSON(known, unknown, sensitive []byte) (cty.Value, error) {
	var trees [3]cty.Value
	for i, text := range [][]byte{known, unknown, sensitive} {
		tree := ctyjson.SimpleJSONValue{Value: shape.Null()}
		if len(text) > 0 {
			if err := tree.UnmarshalJSON(text); err != nil {
				return cty.NilVal, err
			}
		}
		trees[i] = tree.Value
	}
	return mergeTrees(trees[0], trees[1], trees[2]), nil
}

func mergeTrees(known, unknown, sensitive cty.Value) cty.Value {
	switch {
	case sensitive.RawEquals(cty.True):
		return mergeTrees(known, unknown, shape.Null()).Mark(Sensitive)
	case unknown.RawEquals(cty.True):
		return cty.DynamicVal
	case shape.IsSequence(known):
		items, unknowns, sensitives := shape.Items(known), shape.Items(unknown), shape.Items(sensitive)
		for i, item := range items {
			items[i] = mergeTrees(item, shape.ItemAt(unknowns, i), shape.ItemAt(sensitives, i))
		}
		return cty.TupleVal(items)
	case shape.IsMapping(known):
		entries, unknowns, sensitives := shape.Entries(known), shape.Entries(unknown), shape.Entries(sensitive)
		for key, flag := range unknowns {
			if flag.RawEquals(cty.True) { // A JSON plan leaves an unknown attribute out of the known tree.
				entries[key] = shape.Null()
			}
		}
		for key, entry := range entries {
			entries[key] = mergeTrees(entry, shape.EntryAt(unknowns, key), shape.EntryAt(sensitives, key))
		}
		return cty.ObjectVal(entries)
	}
	return known
}

// Alike reports whether a JSON plan would show two unmarked values the same, whatever their types.
func Alike(a, b cty.Value) bool {
	switch {
	case !a.IsKnown() || !b.IsKnown():
		return a.IsKnown() == b.IsKnown()
	case a.IsNull() || b.IsNull():
		return a.IsNull() == b.IsNull()
	case shape.IsSequence(a) && shape.IsSequence(b):
		return slices.EqualFunc(shape.Items(a), shape.Items(b), Alike)
	case shape.IsMapping(a) && shape.IsMapping(b):
		return maps.EqualFunc(shape.Entries(a), shape.Entries(b), Alike)
	}
	return a.RawEquals(b)
}
