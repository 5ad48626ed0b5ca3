package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
	"tg/util/shape"
)

// A ReviewedChange is a change to one object, as the review showed it.
type ReviewedChange struct {
	Address string           `json:"address"`
	Deposed string           `json:"deposed,omitempty"`
	From    string           `json:"from,omitempty"`
	Action  terraform.Action `json:"action"`
	Imports bool             `json:"imports,omitempty"`
	After   Value            `json:"after"`
}

func reviewedChangeOf(change terraform.Change) ReviewedChange {
	return ReviewedChange{change.Address, change.Deposed, change.From, change.Action, change.Imports, valueOf(change.After)}
}

// UnreviewedChanges lists what a plan does that the review did not show. It names
// addresses and attributes, but no values, which may be secret. The list is empty if the plan
// has no other address, no stronger action, and no change to a value that the review knew.
func (r *Record) UnreviewedChanges(plan *terraform.Plan) (unreviewed []string) {
	type object struct{ address, deposed string }
	reviewed := map[object]ReviewedChange{}
	for _, change := range r.Changes {
		reviewed[object{change.Address, change.Deposed}] = change
	}
	for _, change := range plan.Changes {
		if change.Action == terraform.Read { // Reading changes nothing, and its result shows in the changes that use it.
			continue
		}
		problem := "not in the review"
		if shown, ok := reviewed[object{change.Address, change.Deposed}]; ok {
			problem = shown.mismatch(change)
		}
		if problem != "" {
			unreviewed = append(unreviewed, fmt.Sprintf("%s %s: %s", change.Headline(), change.Address, problem))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Outputs)) {
		output := plan.Outputs[name]
		if !terraform.Alike(output.Before, output.After) && !(comparison{}).fits(r.Outputs[name].After.Get(), output.After) {
			unreviewed = append(unreviewed, fmt.Sprintf("output %s: not the value that was reviewed", name))
		}
	}
	return unreviewed
}

// mismatch says how a change goes beyond the reviewed one, or returns "" if it does not.
func (r ReviewedChange) mismatch(change terraform.Change) string {
	switch {
	case change.Imports && !r.Imports:
		return "the review showed no import"
	case change.From != "" && change.From != r.From:
		return "the review showed no move from " + change.From
	case !r.allows(change):
		return "the review showed " + string(terraform.Change{Action: r.Action, Imports: r.Imports}.Headline())
	case change.Action == terraform.Delete || change.Action == terraform.Forget || change.Action == terraform.NoOp && !change.Imports:
		return ""
	}
	after, _ := change.After.UnmarkDeep()
	var differing []string
	eachEntry(r.After.Get(), after, func(name string, reviewed, actual cty.Value) {
		if !(comparison{emptyIsNull: r.Action != change.Action}).fits(reviewed, actual) {
			differing = append(differing, name)
		}
	})
	if len(differing) > 0 {
		return strings.Join(differing, ", ") + " not as reviewed"
	}
	return ""
}

// allows reports whether the action of a change is no stronger than the reviewed one.
func (r ReviewedChange) allows(change terraform.Change) bool {
	switch change.Action {
	case r.Action, terraform.NoOp:
		return true
	case terraform.Create, terraform.Update:
		return r.Action == terraform.Replace
	case terraform.Replace: // A failed attempt at this very creation leaves a tainted object.
		return r.Action == terraform.Create && change.Tainted
	}
	return false
}

type comparison struct {
	// emptyIsNull is for a replacement that has become an update. Many providers
	// plan null for an unset attribute of a new object, and keep "" or [] in an old one.
	emptyIsNull bool
}

// fits reports whether actual is a value that reviewed could have turned out to be.
func (c comparison) fits(reviewed, actual cty.Value) bool {
	switch {
	case !reviewed.IsKnown():
		return true
	case !actual.IsKnown():
		return false
	case reviewed.IsNull():
		return actual.IsNull() || c.emptyIsNull && isEmpty(actual)
	case shape.IsMapping(reviewed) && shape.IsMapping(actual):
		fits := true
		eachEntry(reviewed, actual, func(_ string, reviewed, actual cty.Value) { fits = fits && c.fits(reviewed, actual) })
		return fits
	case shape.IsSequence(reviewed) && shape.IsSequence(actual):
		shown, items := shape.Items(reviewed), shape.Items(actual)
		return slices.EqualFunc(shown, items, c.fits) || !reviewed.IsWhollyKnown() && c.fitsAsSet(shown, items)
	}
	return terraform.Alike(reviewed, actual)
}

// fitsAsSet compares two sequences as sets, because a JSON plan does not tell sets from lists.
// Once its unknown elements are known, a set may have another order and fewer elements.
func (c comparison) fitsAsSet(reviewed, items []cty.Value) bool {
	for _, candidate := range reviewed {
		if !slices.ContainsFunc(items, func(item cty.Value) bool { return c.fits(candidate, item) }) {
			return false
		}
	}
	// Each item must fit a reviewed element of its own. This is bipartite matching: an
	// item may take an element that is already matched, if the other item can move elsewhere.
	matched := map[int]cty.Value{}
	var place func(item cty.Value, tried map[int]bool) bool
	place = func(item cty.Value, tried map[int]bool) bool {
		for i, candidate := range reviewed {
			if tried[i] || !c.fits(candidate, item) {
				continue
			}
			tried[i] = true
			if other, taken := matched[i]; !taken || place(other, tried) {
				matched[i] = item
				return true
			}
		}
		return false
	}
	return !slices.ContainsFunc(items, func(item cty.Value) bool { return !place(item, map[int]bool{}) })
}

func isEmpty(value cty.Value) bool {
	if shape.IsSequence(value) || shape.IsMapping(value) {
		return value.LengthInt() == 0
	}
	return slices.ContainsFunc([]cty.Value{cty.StringVal(""), cty.Zero, cty.False}, value.RawEquals)
}
