package util

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadText(t *testing.T) {
	for name, c := range map[string]struct{ data, want, refusal string }{
		"empty":                    {},
		"one byte":                 {data: "a", want: "a"},
		"line ends stay":           {data: "a\r\nb\nc\rd\r\n", want: "a\r\nb\nc\rd\r\n"},
		"one line that ends in CR": {data: "1.5.7\r", want: "1.5.7\r"},
		"a mark":                   {data: "\xef\xbb\xbfé\r\n", want: "é\r\n"},
		"only a mark":              {data: "\xef\xbb\xbf"},
		"invalid UTF-8 stays":      {data: "\xef\xbb\xbfa\xe9", want: "a\xe9"},
		"UTF-16LE":                 {data: "\xff\xfe\xe9\x00\r\x00\n\x00", want: "é\r\n"},
		"UTF-16BE":                 {data: "\xfe\xff\x00\xe9\x00\n", want: "é\n"},
		"UTF-16 that is cut off":   {data: "\xff\xfea\x00b", want: "a\ufffd"},
		"UTF-16 that grows":        {data: "\xff\xfe" + strings.Repeat("\xac\x20", 5000), want: strings.Repeat("€", 5000)},
		"UTF-16 without a mark":    {data: "a\x00\n\x00", refusal: "save it as UTF-8"},
		"UTF-32":                   {data: "\xff\xfe\x00\x00a\x00\x00\x00", refusal: "save it as UTF-8"},
		"CR alone":                 {data: "# comment\ra = 1\r", refusal: "CR alone"},
		"CR alone, and a last LF":  {data: "# comment\ra = 1\n", refusal: "CR alone"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			if err := os.WriteFile(path, []byte(c.data), 0o644); err != nil {
				t.Fatal(err)
			}
			got, err := ReadText(path)
			if string(got) != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %q, %v; want %q, %q", got, err, c.want, c.refusal)
			}
		})
	}
}
