package terraform

import (
	"archive/zip"
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/protobuf/encoding/protowire"
)

// ParseFlags may reorder a command line, but must not lose or invent an argument.
func FuzzParseFlags(f *testing.F) {
	for _, seed := range []string{"-var a=1 -out=p x", "x -- -y", "-var", "- --target a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		flags, operands := ParseFlags(args)
		got := Command{Name: "plan", Flags: flags, Operands: operands}.Args()[1:]
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(args))) {
			t.Errorf("%q became %q", args, got)
		}
	})
}

// What Terraform prints means the same with CRLF line ends.
func FuzzPrinted(f *testing.F) {
	f.Add("╷\n│ Error: Bad\n│ \n│   with a.b,\n│   on main.tf line 3, in x:\n│ Why.\n╵\nWarning: w\n")
	f.Add(`{"@level":"error","diagnostic":{"severity":"error","summary":"s","detail":"a\nb"}}` + "\n")
	f.Add("Changes to Outputs:\n  + a = 1\n  ~ b = {\n      - c = 2\n")
	f.Add(`{"@level":"info","outputs":{"a":{"action":"create"},"b":{"action":"noop"}}}` + "\n")
	changed := func(text string) map[string]Action {
		var watcher OutputWatcher
		for line := range strings.SplitSeq(text, "\n") {
			watcher.Line([]byte(line))
		}
		return watcher.Changed
	}
	f.Fuzz(func(t *testing.T, text string) {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		if a, b := ParseErrors(text), ParseErrors(crlf); !slices.Equal(a, b) {
			t.Errorf("%q has the errors %+v, and with CRLF %+v", text, a, b)
		}
		if a, b := changed(text), changed(crlf); !maps.Equal(a, b) {
			t.Errorf("%q changes %v, and with CRLF %v", text, a, b)
		}
	})
}

// Whatever is read from a plan file can be stored in a review.
func FuzzTypedOutputs(f *testing.F) {
	field := func(number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
	}
	planFile := func(t testing.TB, plan []byte) []byte {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: "tfplan"})
		if err == nil {
			_, err = entry.Write(plan)
		}
		if err != nil || archive.Close() != nil {
			t.Fatal("the archive cannot be written")
		}
		return file.Bytes()
	}
	want := cty.ListVal([]cty.Value{cty.UnknownVal(cty.String), cty.StringVal("a")})
	packed, _ := PackValue(want)
	seed := field(planOutputs, append(field(outputName, []byte("o")), field(outputChange, field(changeValues, field(valueBytes, packed)))...))
	if got := typedOutputs(planFile(f, seed))["o"]; !want.RawEquals(got) {
		f.Fatalf("the seed holds %#v", got)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, plan []byte) {
		for name, value := range typedOutputs(planFile(t, plan)) {
			if _, err := PackValue(value); err != nil {
				t.Errorf("the output %q: %v", name, err)
			}
		}
	})
}
