package hclfile

import "testing"

func TestFormatChangesOnlyTheLayout(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"a mark and CRLF":       {"\ufeffa=1 # c\r\nbb   = 2\r\n\r\nb {\r\nc=[\r\n1,\r\n]\r\n}\r\n", "\ufeffa  = 1 # c\r\nbb = 2\r\n\r\nb {\r\n  c = [\r\n    1,\r\n  ]\r\n}\r\n"},
		"a heredoc's line ends": {"a=<<EOT\r\nx\ny\r\nEOT\r\n", "a = <<EOT\r\nx\ny\r\nEOT\r\n"},
		"tidy UTF-16":           {"\xff\xfea\x00 \x00=\x00 \x001\x00", "\xff\xfea\x00 \x00=\x00 \x001\x00"},
		"untidy UTF-16":         {"\xff\xfea\x00=\x001\x00", "a = 1"},
	} {
		if got, err := Format("a.hcl", []byte(c.data)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
