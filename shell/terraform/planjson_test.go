package terraform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// planWith returns a plan with one resource, whose JSON object has these members.
func planWith(members string) []byte {
	return []byte(`{"format_version": "1.2", "checks": "not read", "resource_changes": [{"address": "x.y", ` + members + `}]}`)
}

// resourceCases maps the members of a resource change to how the test prints it.
func resourceCases() map[string]string {
	return map[string]string{
		`"change": {"actions": ["no-op"]}`:                                                                           "",
		`"mode": "ephemeral", "change": {"actions": ["open"]}`:                                                       "",
		`"change": {"actions": ["create"]}`:                                                                          "create []",
		`"change": {"actions": ["forget"]}`:                                                                          "forget []",
		`"change": {"actions": ["forget", "create"]}`:                                                                "replace []",
		`"change": {"actions": ["from-the-future"]}`:                                                                 "from-the-future []",
		`"change": {"actions": ["no-op"], "importing": {}}`:                                                          "import []",
		`"change": {"actions": ["update"], "importing": {"identity": {"id": 1}}}`:                                    "import []",
		`"previous_address": "x.z", "change": {"actions": ["no-op"]}`:                                                "move x.z []",
		`"deposed": "0a", "change": {"actions": ["delete"]}`:                                                         "delete 0a []",
		`"action_reason": "replace_because_tainted", "change": {"actions": ["delete", "create"]}`:                    "replace tainted []",
		`"change": {"actions": ["create", "delete"], "replace_paths": [["a", 0], ["a", 1], ["b", {"in": "a set"}]]}`: "replace [/a/0 /a/1 /b]",
	}
}

func pathTexts(paths []cty.Path) (texts []string) {
	for _, path := range paths {
		text := ""
		for _, step := range path {
			key, _ := convert.Convert(step.(cty.IndexStep).Key, cty.String)
			text += "/" + key.AsString()
		}
		texts = append(texts, text)
	}
	return texts
}

func TestParsePlanChanges(t *testing.T) {
	for members, want := range resourceCases() {
		plan, err := ParsePlan(planWith(members), nil)
		if err != nil {
			t.Fatalf("%s: %v", members, err)
		}
		got := ""
		for _, c := range plan.Changes {
			got += fmt.Sprintln(c.Headline(), c.From, c.Deposed, map[bool]string{true: "tainted"}[c.Tainted], pathTexts(c.Forcing))
		}
		if strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestParsePlanKeepsNumbersExact(t *testing.T) {
	const digits = "9007199254740993.25"
	plan, err := ParsePlan([]byte(strings.ReplaceAll(`{"format_version": "1.0",
		"resource_changes": [{"address": "x.y", "change": {"actions": ["update"], "before":  N , "after": N}}],
		"planned_values": {"outputs": {"planned": {"type": "number", "value": N}}},
		"output_changes": {"planned": {"after": N}},
		"prior_state": {"values": {"outputs": {"prior": {"type": "number", "value": N}}}}}`, "N", digits)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range []cty.Value{plan.Changes[0].Before, plan.Changes[0].After, plan.Outputs["planned"].After, plan.Outputs["prior"].After} {
		if !got.RawEquals(cty.MustParseNumberVal(digits)) {
			t.Errorf("value %d is %#v", i, got)
		}
	}
}

func TestParsePlanAllocatesLittleForEachValue(t *testing.T) {
	const rules = 1000
	text := planWith(`"change": {"actions": ["create"], "after": {"rules": [` + strings.Repeat(`{"port": 443, "cidr": ["10.0.0.0/8"]},`, rules) + `null]}}`)
	allocations := testing.AllocsPerRun(1, func() {
		if _, err := ParsePlan(text, nil); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 40*rules {
		t.Errorf("%.0f allocations for %d rules", allocations, rules)
	}
}

// badPlans maps texts to a part of their error.
func badPlans() map[string]string {
	return map[string]string{
		``:                          "did not print a plan",
		`{}`:                        `the format ""`,
		`{"format_version": "0.2"}`: `the format "0.2"`,
		`{"format_version": "2.0"}`: `the format "2.0"`,
		`{"format_version": "1.2", "resource_changes": [null]}`:                   "no action",
		string(planWith(`"change": {}`)):                                          "no action",
		string(planWith(`"change": {"after": [1,`)):                               "did not print a plan",
		`{"planned_values": {"outputs": {"a": {"type": ["object", {}, ["b"]]}}}}`: "did not print a plan",
	}
}

func TestParsePlanRefuses(t *testing.T) {
	for text, want := range badPlans() {
		if _, err := ParsePlan([]byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParsePlan(f *testing.F) {
	for members := range resourceCases() {
		f.Add(planWith(members))
	}
	for text := range badPlans() {
		f.Add([]byte(text))
	}
	f.Add(planWith(`"change": {"actions": ["create"], "after": {"a": [1, null]}, "after_unknown": {"a": [false, true]}, "after_sensitive": {"a": true}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		plan, err := ParsePlan(text, nil)
		if err != nil {
			return
		}
		for _, change := range plan.Changes {
			if _, err := PackValue(change.After); err != nil {
				t.Errorf("a review could not store %s: %v", change.Address, err)
			}
		}
	})
}

// BenchmarkParsePlan reads a plan of 5,000 resources, of which none or all change.
func BenchmarkParsePlan(b *testing.B) {
	values := `{"id": "i-0123456789", "size": 12, "tags": {"a": "b", "c": "d"}, "rules": [` + strings.Repeat(`{"port": 443, "cidr": ["10.0.0.0/8"]},`, 10) + `null]}`
	const head = `"address": "x.y", "mode": "managed", "type": "aws_instance", "name": "y", "provider_name": "registry.terraform.io/hashicorp/aws"`
	many := func(item string) string { return "[" + strings.Repeat(item+",", 4999) + item + "]" }
	state := `{"root_module": {"resources": ` + many(`{`+head+`, "values": `+values+`}`) + `}}`
	for _, action := range []string{"no-op", "update"} {
		changes := many(fmt.Sprintf(`{%s, "change": {"actions": [%q], "before": %s, "after": %[3]s, "after_unknown": {}, "before_sensitive": {}, "after_sensitive": {}}}`, head, action, values))
		text := fmt.Appendf(nil, `{"format_version": "1.2", "planned_values": %s, "prior_state": {"values": %[1]s}, "resource_changes": %s}`, state, changes)
		b.Run(action, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ParsePlan(text, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
