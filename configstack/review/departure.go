package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// describe words the departures of the object at address. secret names the attributes whose
// values stay hidden. With allowable it leaves out those that --allow-change exempts.
func (c checker) describe(address string, found []departure, secret []string, allowable bool) (problems []string) {
	for _, d := range found {
		attribute := d.path[:strings.IndexAny(d.path+".", ".[")]
		if allowable && c.record.allowsChange(address, attribute) {
			continue
		}
		path, reviewed, actual := d.path, hiddenText, hiddenText
		if slices.Contains(secret, attribute) || attribute == "" && len(secret) > 0 {
			path = attribute // The keys below it may be secret too.
		} else if !c.secrets.inValue(d.reviewed) && !c.secrets.inValue(d.actual) {
			reviewed, actual = aroundDifference(valueText(d.reviewed, c.secrets.Hide), valueText(d.actual, c.secrets.Hide))
		}
		text := fmt.Sprintf("%s %s %s, and the review showed %s", cmp.Or(c.secrets.Hide(path), "it"), d.what, actual, reviewed)
		if d.what == otherObject {
			text = fmt.Sprintf("it is not the object that was reviewed: %s is %s, and was %s", cmp.Or(c.secrets.Hide(path), "it"), actual, reviewed)
		}
		problems = append(problems, text)
	}
	return slices.Compact(problems)
}

// otherObject is the departure.what of an attribute that identifies an object.
const otherObject = "identifies"

// aroundDifference shortens two long texts to the place where they first differ.
func aroundDifference(a, b string) (string, string) {
	const lead, most = 40, 200
	first, second := []rune(a), []rune(b)
	start := 0
	for start < min(len(first), len(second)) && first[start] == second[start] {
		start++
	}
	start = max(0, start-lead)
	if max(len(first), len(second)) <= most {
		return a, b
	}
	excerpt := func(text []rune) string {
		end := min(len(text), start+most)
		return strings.Repeat("...", min(start, 1)) + string(text[start:end]) + strings.Repeat("...", min(len(text)-end, 1))
	}
	return excerpt(first), excerpt(second)
}
