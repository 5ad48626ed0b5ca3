package review

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
	"tg/util/shape"
)

const (
	hiddenText  = "(sensitive)"
	unknownText = "(known after apply)"
	// maxValueText is how many characters of one value a summary keeps.
	maxValueText = 400
)

// A Difference is one attribute that changes, as text that is safe to show.
type Difference struct {
	Path string `json:"path"`
	// Before or After is "" where there is no value.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Forces bool   `json:"forces_replacement,omitempty"`
}

func (d Difference) String() string {
	text := d.Path + ": " + d.Before + " -> " + d.After
	if d.Before == "" {
		text = d.Path + " = " + d.After
	} else if d.After == "" {
		text += "null"
	}
	if d.Forces {
		text += "  # forces replacement"
	}
	return text
}

// describe returns a change as a summary shows it.
func describe(change terraform.Change, secrets Secrets) Change {
	described := Change{Address: change.Address, Action: change.Headline(), From: change.From}
	if change.Deposed != "" {
		described.Note = "deposed object " + change.Deposed
	}
	if !slices.Contains([]terraform.Action{terraform.Create, terraform.Update, terraform.Replace}, change.Action) {
		return described
	}
	before, beforeMarks := change.Before.Unmark()
	after, afterMarks := change.After.Unmark()
	eachEntry(before, after, func(name string, before, after cty.Value) {
		for _, difference := range secrets.differences(name, before.WithMarks(beforeMarks), after.WithMarks(afterMarks)) {
			difference.Forces = slices.Contains(change.Forcing, name)
			described.Attributes = append(described.Attributes, difference)
		}
	})
	return described
}

// eachEntry visits the keys of either mapping, in order.
func eachEntry(a, b cty.Value, visit func(key string, a, b cty.Value)) {
	first, second := shape.Entries(a), shape.Entries(b)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		visit(key, shape.EntryAt(first, key), shape.EntryAt(second, key))
	}
}

func (s Secrets) differences(path string, before, after cty.Value) (found []Difference) {
	plainBefore, _ := before.UnmarkDeep()
	plainAfter, _ := after.UnmarkDeep()
	switch {
	case terraform.Alike(plainBefore, plainAfter):
		return nil
	case before.IsMarked() || after.IsMarked():
	case shape.IsMapping(after) && (shape.IsMapping(before) || before.IsNull()):
		eachEntry(before, after, func(key string, before, after cty.Value) {
			found = append(found, s.differences(path+step(s.Hide(key)), before, after)...)
		})
	case shape.IsSequence(before) && shape.IsSequence(after) && before.LengthInt() == after.LengthInt():
		old := shape.Items(before)
		for i, item := range shape.Items(after) {
			found = append(found, s.differences(fmt.Sprintf("%s[%d]", path, i), old[i], item)...)
		}
	}
	if len(found) > 0 {
		return found
	}
	hide := s.inValue(before) || s.inValue(after) // If either side is a secret, the other one probably is too.
	return []Difference{{Path: path, Before: s.show(plainBefore, hide), After: s.show(plainAfter, hide)}}
}

func step(key string) string {
	if hclsyntax.ValidIdentifier(key) {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}

func (s Secrets) show(value cty.Value, hide bool) string {
	if value.IsNull() {
		return ""
	}
	if hide && value.IsKnown() {
		return hiddenText
	}
	text := []rune(s.Hide(s.valueText(value)))
	if len(text) > maxValueText {
		return string(text[:maxValueText]) + "... (cut)"
	}
	return string(text)
}

func (s Secrets) valueText(value cty.Value) string {
	var parts []string
	switch {
	case !value.IsKnown():
		return unknownText
	case value.IsNull():
		return "null"
	case value.Type() == cty.String:
		return strconv.Quote(value.AsString())
	case value.Type() == cty.Bool:
		return strconv.FormatBool(value.True())
	case shape.IsSequence(value):
		for _, item := range shape.Items(value) {
			parts = append(parts, s.valueText(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case shape.IsMapping(value):
		eachEntry(value, value, func(key string, entry, _ cty.Value) {
			// The key is hidden before it is quoted, because escaping could keep a secret from being recognized.
			parts = append(parts, strconv.Quote(s.Hide(key))+" = "+s.valueText(entry))
		})
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return plainText(value)
}
