package hcllimit

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestLimits(t *testing.T) {
	nest := func(open, middle, end string) func(int) string {
		return func(n int) string { return strings.Repeat(open, n) + middle + strings.Repeat(end, n) }
	}
	for name, c := range map[string]struct {
		write func(n int) string
		limit int
	}{
		"brackets":     {nest("[", "1", "]"), MaxNesting},
		"templates":    {nest(`"${`, "1", `}"`), MaxNesting},
		"directives":   {func(n int) string { return `"` + nest("%{if true}", "x", "%{endif}")(n) + `"` }, MaxNesting - 1},
		"negations":    {nest("!", "true", ""), MaxOperators},
		"sums":         {nest("1 + ", "1", ""), MaxOperators},
		"conditionals": {nest("false ? 0 : ", "1", ""), MaxOperators},
	} {
		t.Run(name, func(t *testing.T) {
			if Check("f", []byte("a = "+c.write(c.limit+1))) == nil {
				t.Error("one past the limit is taken")
			}
			text := []byte(c.write(c.limit))
			if diags := Check("f", text); diags != nil {
				t.Fatalf("the limit itself is refused: %v", diags)
			}
			expr, diags := hclsyntax.ParseExpression(text, "f", hcl.InitialPos)
			if !diags.HasErrors() {
				_, diags = expr.Value(nil)
			}
			if diags.HasErrors() {
				t.Error(diags)
			}
		})
	}
	if diags := Check("f", []byte("a = ["+strings.Repeat("-1, [2], ", 3*MaxOperators)+"]")); diags != nil {
		t.Errorf("a long, flat list is refused: %v", diags)
	}
}

// No complete attribute before it can hide nesting that is too deep.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{`a = "%{if true}${[1]}%{endif}"`, "a = <<E\n)]}\nE", "a = !-1 ? 2 : 3 # ]"} {
		f.Add(seed)
	}
	deep := "\nz = " + strings.Repeat("[", MaxNesting+1)
	f.Fuzz(func(t *testing.T, text string) {
		refused := Check("f", []byte(text+deep)) != nil
		if Check("f", []byte(text)) != nil {
			return
		}
		if _, diags := hclsyntax.ParseConfig([]byte(text+"\n"), "f", hcl.InitialPos); !diags.HasErrors() && !refused {
			t.Errorf("%q hides the nesting after it", text)
		}
	})
}
