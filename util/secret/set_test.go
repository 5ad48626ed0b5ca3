package secret

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"
)

func sensitive(text string) cty.Value { return cty.StringVal(text).Mark(Sensitive) }

func TestHide(t *testing.T) {
	login := cty.ObjectVal(map[string]cty.Value{
		"env": cty.StringVal("prod"), "user": cty.StringVal("admin"), "port": cty.NumberIntVal(5432),
		"password": cty.StringVal("tiger"), "host": cty.StringVal("db7"), "other": cty.StringVal("hunter2"),
	}).Mark(Sensitive)
	for name, c := range map[string]struct {
		value      cty.Value
		text, want string
	}{
		"inside a text":         {sensitive("tiger"), "db://tiger@host", "db://*@host"},
		"not marked":            {cty.StringVal("tiger"), "tiger", "tiger"},
		"another mark":          {cty.StringVal("tiger").Mark("traced"), "tiger", "tiger"},
		"too short":             {sensitive("abc"), "abcd", "abcd"},
		"a number":              {cty.NumberIntVal(20481).Mark(Sensitive), "pin 20481", "pin *"},
		"jsonencode":            {sensitive("a&b\n\"c"), `{"p":"a\u0026b\n\"c"}`, `{"p":"*"}`},
		"JSON in JSON":          {sensitive("a&b\nc"), `"{\"p\":\"a\\u0026b\\nc\"}"`, `"{\"p\":\"*\"}"`},
		"quoted":                {sensitive("a&b\tc"), `"a&b\tc"`, `"*"`},
		"urlencode":             {sensitive("a&b c"), "?p=a%26b+c", "?p=*"},
		"base64encode":          {sensitive("swordfish"), "Basic c3dvcmRmaXNo", "Basic *"},
		"trimmed":               {sensitive("swordfish\r\n"), "a swordfish b", "a * b"},
		"one of its lines":      {sensitive("first line\r\nsecond line"), "[db]   second line", "[db]   *"},
		"jsondecode":            {sensitive(`{"db":{"password":"tiger"},"env":"production"}`), "tiger production", "* production"},
		"the words of a login":  {login, "prod-admin:5432 tiger hunter2", "prod-admin:5432 * *"},
		"a word taken out":      {cty.TupleVal([]cty.Value{login, sensitive("admin")}), "admin-role", "admin-role"},
		"a word as a password":  {cty.TupleVal([]cty.Value{login, cty.ObjectVal(map[string]cty.Value{"pw": sensitive("admin")})}), "admin-role", "*-role"},
		"secrets that overlap":  {cty.TupleVal([]cty.Value{sensitive("abc-def"), sensitive("def-ghi")}), "abc-def-ghi!", "*!"},
		"one starts the other":  {cty.TupleVal([]cty.Value{sensitive("abc-"), sensitive("abc-def-ghi")}), "abc-def-ghi abc-d", "* *d"},
		"neither known nor set": {cty.TupleVal([]cty.Value{cty.DynamicVal, cty.NullVal(cty.String)}).Mark(Sensitive), "null", "null"},
	} {
		var run Collector
		(&Collector{Parent: &run}).Add(c.value)
		if got := strings.ReplaceAll(run.Hide(c.text), Hidden, "*"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestIn(t *testing.T) {
	set := Set{}
	set.Add(cty.TupleVal([]cty.Value{sensitive("ab"), sensitive("first line\nsecond line"), cty.TupleVal([]cty.Value{cty.StringVal("prod")}).Mark(Sensitive)}))
	for text, want := range map[string]bool{
		"ab": true, "abc": false, "prod": true, "prod-1": false, "": false, "second line": false, "key: |\n  first line\n  second line\n": true,
	} {
		if got := set.In(text); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestIndexFindsWhatAPlainSearchFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[01]{4,40}`), 1, 6).Draw(t, "secrets")
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[01]{0,9}`))).Draw(t, "parts"), "")
		set, want := Set{}, false
		for _, secret := range secrets {
			set.Add(sensitive(secret))
			want = want || strings.Contains(text, secret)
		}
		if set.In(text) != want {
			t.Fatalf("In gives %t", !want)
		}
		for _, secret := range secrets {
			if shown := set.Hide(text); strings.Contains(shown, secret) {
				t.Fatalf("%s is left in %s", secret, shown)
			}
		}
	})
}

// BenchmarkHide adds n secrets that start alike, and hides them in n texts. The time for each should not grow with n.
func BenchmarkHide(b *testing.B) {
	for _, n := range []int{2000, 20000, 80000} {
		values, texts := make([]cty.Value, n), make([]string, n)
		for i := range n {
			token := fmt.Sprintf("token-%x", sha256.Sum256(fmt.Append(nil, i)))
			values[i], texts[i] = sensitive(token), "https://user:"+token+"@example.test/token-0"
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				set := Set{}
				set.Add(cty.TupleVal(values))
				for _, text := range texts {
					set.Hide(text)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/secret")
		})
	}
}

func TestAWrappedPhraseIsHiddenOnBothLines(t *testing.T) {
	var c Collector
	c.Add(sensitive("correct horse battery staple"))
	if got := c.Hide("│ not correct horse\n│ battery staple."); got != "│ not (sensitive)\n│ (sensitive)." {
		t.Errorf("got %q", got)
	}
}

func TestAnAddressKeepsItsShortWords(t *testing.T) {
	s := Set{}
	s.Add(sensitive("none"))
	s.Add(sensitive("open-sesame"))
	if got := s.HideInAddress(`module.m["none"].x.y["open-sesame"]`); got != `module.m["none"].x.y["(sensitive)"]` {
		t.Errorf("got %s", got)
	}
}
