package funcs

import (
	"testing"

	"github.com/zclconf/go-cty/cty"
)

// Whatever spelling of a network is accepted, its own first address lies in it.
func FuzzNetwork(f *testing.F) {
	for _, seed := range []string{"10.0.0.0/8", "010.001.0.7/024", "fd00::/8", "::/0", "10.0.0.0"} {
		f.Add(seed)
	}
	funcs := networkFuncs()
	f.Fuzz(func(t *testing.T, text string) {
		network := cty.StringVal(text)
		first, err := funcs["cidrhost"].Call([]cty.Value{network, cty.Zero})
		if err != nil {
			return
		}
		if inside, err := funcs["cidrcontains"].Call([]cty.Value{network, first}); err != nil || inside.False() {
			t.Errorf("%q does not contain its first address %s: %v", text, first.AsString(), err)
		}
	})
}
