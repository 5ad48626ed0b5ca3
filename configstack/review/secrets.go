package review

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
	"tg/util/shape"
)

// Secrets are texts to hide wherever they turn up. Terraform loses the mark when a
// secret passes through a plain variable, or when a provider copies it to another attribute.
type Secrets map[string]bool

// Add records the strings and numbers in the sensitive parts of a value.
func (s Secrets) Add(value cty.Value) {
	if value.ContainsMarked() {
		s.add(value, false)
	}
}

func (s Secrets) add(value cty.Value, marked bool) {
	value, marks := value.Unmark()
	marked = marked || len(marks) > 0
	for _, part := range partsOf(value) {
		s.add(part, marked)
	}
	if text := plainText(value); marked && text != "" {
		s[text] = true
	}
}

func partsOf(value cty.Value) []cty.Value {
	return slices.AppendSeq(shape.Items(value), maps.Values(shape.Entries(value)))
}

func plainText(value cty.Value) string {
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		return value.AsString()
	case value.Type() == cty.Number:
		return value.AsBigFloat().Text('f', -1)
	}
	return ""
}

// shortSecret is the minimum length of a secret that is searched for inside
// other texts. A shorter one would match too many by chance.
const shortSecret = 4

func (s Secrets) inText(text string) bool {
	for secret := range s {
		if secret == text || len(secret) >= shortSecret && strings.Contains(text, secret) {
			return true
		}
	}
	return false
}

// inValue reports whether a value holds a secret or a mark.
func (s Secrets) inValue(value cty.Value) bool {
	return value.IsMarked() || s.inText(plainText(value)) || slices.ContainsFunc(partsOf(value), s.inValue)
}

// Hide replaces the secrets in a text.
func (s Secrets) Hide(text string) string {
	for _, secret := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		if len(secret) >= shortSecret {
			text = strings.ReplaceAll(text, secret, hiddenText)
		}
	}
	return text
}

// addPlan records all that a plan marks as sensitive.
func (s Secrets) addPlan(plan *terraform.Plan) {
	for _, change := range plan.Changes {
		s.Add(change.Before)
		s.Add(change.After)
	}
	for _, output := range plan.Outputs {
		s.add(output.Before, output.Sensitive)
		s.add(output.After, output.Sensitive)
	}
}
