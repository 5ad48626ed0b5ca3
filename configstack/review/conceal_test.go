package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/shell/terraform"
)

// concealed returns the record of an encrypted unit's plan, as another machine would read it.
func concealed(t *testing.T, plan *terraform.Plan, options ...string) *Record {
	t.Helper()
	record, secrets, dir := &Record{ID: "1", Options: options, Unit: Unit{Path: "app", Status: Previewed}}, Secrets{}, Dir(t.TempDir())
	record.SetPlan(plan, secrets)
	record.Conceal(secrets, func(name string) bool { return name == "password" })
	if err := dir.Save(record); err != nil {
		t.Fatal(err)
	}
	loaded, err := dir.Load("app")
	if err != nil {
		t.Fatal(err)
	}
	if loaded.ChangeTo("") != record.ChangeTo("") {
		t.Error("storing the record changes what a reader's plan is based on")
	}
	return loaded
}

func TestConcealedRecordHoldsAnApplyAsAPlainOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		s := randomSample(random, 3)
		review := planOf(terraform.Create, s.reviewed.Mark(terraform.Sensitive))
		plain, _ := stored(t, review)
		record := concealed(t, review)
		for _, value := range []cty.Value{s.actual, s.tampered} {
			later := planOf(terraform.Create, value.Mark(terraform.Sensitive))
			if got, want := unreviewed(t, record, later), unreviewed(t, plain, later); !slices.Equal(got, want) {
				t.Fatalf("reviewed %#v, planned %#v: got %q, want %q", s.reviewed, value, got, want)
			}
		}
	}
}

func TestConcealedRecordHoldsNoSecret(t *testing.T) {
	planWith := func(password string) *terraform.Plan {
		text := cty.StringVal(password)
		marked := object(password, text).Mark(terraform.Sensitive)
		return &terraform.Plan{
			Changes: []terraform.Change{{
				Address: `x.y["` + password + `"]`, Action: terraform.Update,
				Before: object("input", cty.StringVal("swordfish-0")), After: cty.ObjectVal(map[string]cty.Value{"input": marked, "copy": text}),
			}},
			Invocations: []terraform.Invocation{{Address: "action.x.y", Config: object("token", text)}},
			Outputs:     map[string]terraform.Output{"o": {Before: cty.StringVal("swordfish-0"), After: text, Sensitive: true}},
		}
	}
	record := concealed(t, planWith("swordfish-1"), "-var", "password=swordfish-2", "-var=size=1", "-var=copy=swordfish-1")
	change, output := record.Changes[0], record.Outputs["o"]
	all := fmt.Sprintf("%v %#v", *record, []cty.Value{change.Before.Get(), change.After.Get(), record.Invocations[0].Config.Get(), output.Before.Get(), output.After.Get()})
	if strings.Contains(all, "swordfish") {
		t.Errorf("a secret is in %s", all)
	}
	if got := unreviewed(t, record, planWith("swordfish-1")); got != nil {
		t.Errorf("the reviewed plan is refused: %q", got)
	}
	if got := unreviewed(t, record, planWith("swordfish-3")); len(got) != 3 {
		t.Errorf("want the change, the action and the output refused, got %q", got)
	}
	if !record.OutputWas("o", cty.StringVal("swordfish-0")) || record.OutputWas("o", cty.StringVal("swordfish-1")) {
		t.Error("the output's old value is not told from its new one")
	}
	options, missing := record.OptionsGiven(terraform.Parse("apply", "-var=password=swordfish-2", "-var=copy=other"))
	if !slices.Equal(options[:2], []string{"-var=password=swordfish-2", "-var=size=1"}) || !slices.Equal(missing, []string{"copy"}) {
		t.Errorf("got the options %q, and %q missing", options, missing)
	}
}
