package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A version manager's file means the same with CRLF line ends.
func FuzzVersionFiles(f *testing.F) {
	f.Add("# why\n1.5.7\n", uint8(0))
	f.Add("latest:^1.1\n", uint8(1))
	f.Add("nodejs 22\nterraform 1.5.7 1.4.0 # why\nopentofu\ntofu 1.11.5", uint8(2))
	dir := f.TempDir()
	names := []string{".terraform-version", ".opentofu-version", ".tool-versions"}
	f.Fuzz(func(t *testing.T, text string, kind uint8) {
		path := filepath.Join(dir, names[int(kind)%len(names)])
		read := func(text string) ([]versionPin, error) {
			must(t, os.WriteFile(path, []byte(text), 0o600))
			return New(Options{WorkingDir: dir}).readPins(path)
		}
		pins, err := read(text)
		if err != nil {
			return
		}
		for _, pin := range pins {
			if pin.Value == "" || !pin.tool.valid() {
				t.Errorf("%q pins %+v", text, pin)
			}
		}
		if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") { // In UTF-16 a line end has two bytes.
			return
		}
		if again, err := read(strings.ReplaceAll(text, "\n", "\r\n")); err != nil || !slices.Equal(pins, again) {
			t.Errorf("%q pins %v, and with CRLF %v, %v", text, pins, again, err)
		}
	})
}
