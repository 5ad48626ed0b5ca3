package terraform

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"

	"tg/util/secret"
	"tg/util/shape"
)

// Sensitive marks what Terraform would not print.
const Sensitive = secret.Sensitive

// mergeJSON joins the three trees in which a JSON plan gives one value: what is
// known, where it is unknown, and where it is sensitive. Any may be empty. The
// result is made of tuples and objects, and its nulls and unknowns have no type.
func mergeJSON(known, unknown, sensitive []byte) (cty.Value, error) {
	unknowns, errUnknown := readJSON(unknown, readFlags)
	sensitives, errSensitive := readJSON(sensitive, readFlags)
	if len(known) == 0 {
		known = []byte("null")
	}
	value, err := readJSON(known, func(decoder *jsontext.Decoder) (cty.Value, error) { return readValue(decoder, unknowns, sensitives) })
	return value, errors.Join(errUnknown, errSensitive, err)
}

// decoders saves a decoder's buffers for the next value, of which a plan has six for each change.
var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// readJSON runs read on a text. It returns the zero value for an empty one.
func readJSON[T any](text []byte, read func(*jsontext.Decoder) (T, error)) (result T, err error) {
	if len(text) == 0 {
		return result, nil
	}
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return read(decoder)
}

// flags is a tree such as "after_unknown", without the branches in which nothing is true.
type flags struct {
	set bool
	// parts is keyed by an object's keys, or by an array's indexes in decimal.
	parts map[string]flags
}

func readFlags(decoder *jsontext.Decoder) (tree flags, err error) {
	token, err := decoder.ReadToken()
	kind := token.Kind()
	if err != nil || kind != '{' && kind != '[' {
		return flags{set: kind == 't'}, err
	}
	err = readParts(decoder, kind, func(key string) error {
		part, err := readFlags(decoder)
		if part.set || part.parts != nil {
			if tree.parts == nil {
				tree.parts = map[string]flags{}
			}
			tree.parts[key] = part
		}
		return err
	})
	return tree, err
}

// readParts calls read at each part of the object or array that has just been opened, and then closes it.
func readParts(decoder *jsontext.Decoder, opened jsontext.Kind, read func(key string) error) error {
	for i := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; i++ {
		key := strconv.Itoa(i)
		if opened == '{' {
			name, err := decoder.ReadToken()
			if err != nil {
				return err
			}
			key = name.String()
		}
		if err := read(key); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

// readValue builds a value in one pass. cty's own JSON decoder reads each level's text again, and allocates many times as much.
func readValue(decoder *jsontext.Decoder, unknown, sensitive flags) (cty.Value, error) {
	if sensitive.set {
		value, err := readValue(decoder, unknown, flags{})
		return value.Mark(Sensitive), err
	}
	if unknown.set {
		return cty.DynamicVal, decoder.SkipValue()
	}
	token, err := decoder.ReadToken()
	switch token.Kind() {
	case '"':
		return cty.StringVal(token.String()), nil
	case 't', 'f':
		return cty.BoolVal(token.Bool()), nil
	case '0':
		return numberOf(token.String())
	case '[':
		var items []cty.Value
		err := readParts(decoder, '[', func(key string) error {
			item, err := readValue(decoder, unknown.parts[key], sensitive.parts[key])
			items = append(items, item)
			return err
		})
		return cty.TupleVal(items), err
	case '{':
		return readObject(decoder, unknown, sensitive)
	}
	return shape.Null(), err
}

func readObject(decoder *jsontext.Decoder, unknown, sensitive flags) (cty.Value, error) {
	entries := map[string]cty.Value{}
	for key, part := range unknown.parts { // A JSON plan leaves an unknown attribute out of the known tree.
		if part.set && sensitive.parts[key].set {
			entries[key] = cty.DynamicVal.Mark(Sensitive)
		} else if part.set {
			entries[key] = cty.DynamicVal
		}
	}
	err := readParts(decoder, '{', func(key string) (err error) {
		entries[key], err = readValue(decoder, unknown.parts[key], sensitive.parts[key])
		return err
	})
	return cty.ObjectVal(entries), err
}

// numberOf takes a short cut for whole numbers, for which cty would set aside 512 bits each.
func numberOf(text string) (cty.Value, error) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return cty.NumberIntVal(whole), nil
	}
	number, err := cty.ParseNumberVal(text)
	if err != nil {
		return shape.Null(), err
	}
	return number, nil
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
