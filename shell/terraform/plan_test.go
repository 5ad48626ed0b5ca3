package terraform

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"tg/util/shape"
)

// trees is a value, and the three JSON texts in which a plan gives it.
type trees struct {
	value                     cty.Value
	known, unknown, sensitive string
}

func randomTrees(random *rand.Rand, depth int) trees {
	var t trees
	switch kind := random.IntN(4 + 3*min(depth, 1)); kind {
	case 0:
		t = trees{cty.DynamicVal, "null", "true", "false"}
	case 1:
		t = trees{shape.Null(), "null", "false", "false"}
	case 2:
		digits := fmt.Sprintf("9007199254740993%d.5", random.IntN(10))
		t = trees{cty.MustParseNumberVal(digits), digits, "false", "false"}
	case 3:
		t = trees{cty.True, "true", "false", "false"}
	case 4:
		var items []cty.Value
		var known, unknown, sensitive []string
		for range random.IntN(4) {
			item := randomTrees(random, depth-1)
			items, known, unknown, sensitive = append(items, item.value), append(known, item.known), append(unknown, item.unknown), append(sensitive, item.sensitive)
		}
		t = trees{cty.TupleVal(items), joined("[%s]", known), joined("[%s]", unknown), joined("[%s]", sensitive)}
	default:
		entries := map[string]cty.Value{}
		var known, unknown, sensitive []string
		for i := range random.IntN(4) {
			entry, key := randomTrees(random, depth-1), fmt.Sprintf(`"k%d":`, i)
			entries[fmt.Sprint("k", i)] = entry.value
			for list, text := range map[*[]string]string{&unknown: entry.unknown, &sensitive: entry.sensitive} {
				if text != "false" {
					*list = append(*list, key+text)
				}
			}
			if entry.unknown != "true" {
				known = append(known, key+entry.known)
			}
		}
		t = trees{cty.ObjectVal(entries), joined("{%s}", known), joined("{%s}", unknown), joined("{%s}", sensitive)}
	}
	if random.IntN(8) == 0 {
		plain, _ := t.value.UnmarkDeep()
		t.value, t.sensitive = plain.Mark(Sensitive), "true"
	}
	return t
}

func joined(format string, parts []string) string {
	return fmt.Sprintf(format, strings.Join(parts, ","))
}

func TestMergeRebuildsAnyValue(t *testing.T) {
	for seed := range uint64(2000) {
		want := randomTrees(rand.New(rand.NewPCG(seed, 0)), 3)
		got, err := mergeJSON([]byte(want.known), []byte(want.unknown), []byte(want.sensitive))
		if err != nil || !got.RawEquals(want.value) {
			t.Fatalf("seed %d: got %#v (%v), want %#v", seed, got, err, want.value)
		}
		plain, _ := got.UnmarkDeep()
		packed, err := PackValue(got)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if back, err := UnpackValue(packed); err != nil || !back.RawEquals(plain) {
			t.Fatalf("seed %d: %#v came back as %#v (%v)", seed, plain, back, err)
		}
	}
}

func TestParsePlanOutputs(t *testing.T) {
	plan, err := ParsePlan([]byte(`{"format_version": "1.2",
		"planned_values": {"outputs": {"set": {"type": ["set", "string"], "value": ["a"]}, "part": {}}},
		"prior_state": {"values": {"outputs": {"untargeted": {"type": "number", "value": 1}, "gone": {"type": "string", "value": "x"}}}},
		"output_changes": {
			"set": {"before": null, "after": ["a"], "after_sensitive": true},
			"part": {"before": null, "after": {}, "after_unknown": {"id": true}},
			"gone": {"before": "x", "after": null},
			"null": {"before": null, "after": null}}}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]Output{
		"set":        {shape.Null(), cty.SetVal([]cty.Value{cty.StringVal("a")}), true},
		"part":       {shape.Null(), cty.ObjectVal(map[string]cty.Value{"id": cty.DynamicVal}), false},
		"gone":       {cty.StringVal("x"), shape.Null(), false},
		"untargeted": {cty.NumberIntVal(1), cty.NumberIntVal(1), false},
	}
	if !maps.EqualFunc(plan.Outputs, want, func(a, b Output) bool {
		return a.Before.RawEquals(b.Before) && a.After.RawEquals(b.After) && a.Sensitive == b.Sensitive
	}) {
		t.Errorf("got %#v", plan.Outputs)
	}
}

func TestParseErrors(t *testing.T) {
	want := []Diagnostic{{"Lookup failed", "No such\nthing.", "data.x.y", "a b.tf", 9}}
	for _, text := range []string{
		"╷\n│ Warning: Old\n│ \n│   on w.tf line 1:\n╵\n╷\n│ \x1b[31mError: \x1b[0mLookup failed\n│ \n│   with data.x.y,\n│   on a b.tf line 9, in data \"x\" \"y\":\n" +
			"│    9: code\n│     │ var.v is \"secret\"\n│ \n│ No such\n│ thing.\n╵\nafterwards\n",
		"\nError: Lookup failed\n\n  with data.x.y,\n  on a b.tf line 9:\n   9: code\n\nNo such\nthing.\n",
		`{"@level":"error","diagnostic":{"severity":"error","summary":"Lookup failed","detail":"No such\nthing.","address":"data.x.y","range":{"filename":"a b.tf","start":{"line":9}}}}`,
	} {
		if got := ParseErrors(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestOutputWatcher(t *testing.T) {
	want := map[string]Action{"id": Update, "tags": Create, "old": Delete}
	for _, text := range []string{
		"  + early = 1\nChanges to Outputs:\n  \x1b[33m~\x1b[0m id   = \"a\" -> \"b\"\n  + tags = {\n      + inner = 1\n    }\n  - old  = 1 -> null\n",
		`{"@level":"info","outputs":{"id":{"action":"update"},"tags":{"action":"create"},"old":{"action":"delete"},"same":{"action":"noop"}}}`,
	} {
		var watcher OutputWatcher
		for line := range strings.SplitSeq(text, "\n") {
			watcher.Line([]byte(line))
		}
		if !maps.Equal(watcher.Changed, want) {
			t.Errorf("%q: got %v", text, watcher.Changed)
		}
	}
}

func TestHeldLock(t *testing.T) {
	const head = "Error: Error acquiring the state lock\n\nError message: "
	for text, want := range map[string]*Lock{
		head + "ConditionalCheckFailedException\nLock Info:\n  ID:        7f\n  Path:      b/k\n  Operation: OperationTypeApply\n  Who:       ann@ci\n" +
			"  Created:   2026-01-02 03:04:05 +0000 UTC\n  Info:      \n\nTerraform acquires a state lock": {"7f", "ann@ci", "OperationTypeApply", "2026-01-02 03:04:05 +0000 UTC"},
		head + "2 problems:\n\n- resource temporarily\nunavailable\n- open .lock.info: no such file\n": {},
		head + "AccessDenied\n":                 nil,
		"Error: Other\n\nLock Info:\n  ID: 1\n": nil,
	} {
		got, held := ParseErrors(text)[0].HeldLock()
		if held != (want != nil) || held && got != *want {
			t.Errorf("%q: got %+v, %v", text, got, held)
		}
	}
}
