// Package shape takes cty collections apart, whatever their exact type. A mapping
// is a map or an object, and a sequence is a list, a set or a tuple.
package shape

import "github.com/zclconf/go-cty/cty"

// IsMappingType reports whether ty is a map or an object.
func IsMappingType(ty cty.Type) bool { return ty.IsMapType() || ty.IsObjectType() }

// IsSequenceType reports whether ty is a list, a set or a tuple.
func IsSequenceType(ty cty.Type) bool { return ty.IsListType() || ty.IsSetType() || ty.IsTupleType() }

// IsMapping reports whether a value is a mapping that is known and not null.
func IsMapping(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && IsMappingType(value.Type())
}

// IsSequence reports whether a value is a sequence that is known and not null.
func IsSequence(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && IsSequenceType(value.Type())
}

// Items returns the elements of an unmarked sequence, and none for any other value.
func Items(value cty.Value) []cty.Value {
	if !IsSequence(value) {
		return nil
	}
	return value.AsValueSlice()
}

// Entries returns the entries of an unmarked mapping, and none for any other value.
// The map is never nil, and is the caller's to change.
func Entries(value cty.Value) map[string]cty.Value {
	if !IsMapping(value) || value.LengthInt() == 0 {
		return map[string]cty.Value{}
	}
	return value.AsValueMap()
}

// Null returns the null that has no type, which stands for what is absent.
func Null() cty.Value { return cty.NullVal(cty.DynamicPseudoType) }

// EntryAt returns Null for a missing key.
func EntryAt(entries map[string]cty.Value, key string) cty.Value {
	if value, ok := entries[key]; ok {
		return value
	}
	return Null()
}
