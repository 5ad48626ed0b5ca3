package source

import (
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"tg/util"
)

func FuzzRedact(f *testing.F) {
	f.Add("me", "a/b@c", "token")
	f.Add("", "1", "a&b=c d")
	f.Fuzz(func(t *testing.T, user, password, token string) {
		if strings.Contains(user+password+token, "SECRET") {
			return
		}
		u := url.URL{
			Scheme: "https", User: url.UserPassword(user, password+"SECRET"), Host: "example.com", Path: "/m.zip",
			RawQuery: url.Values{"token": {token + "SECRET"}}.Encode(),
		}
		for _, shown := range []string{Redact("fetching " + u.String() + " failed"), redactAddress(u.String())} {
			if strings.Contains(shown, "SECRET") || !strings.Contains(shown, "example.com/m.zip") {
				t.Errorf("%s is shown as %s", &u, shown)
			}
		}
	})
}

// A mapping replaces the source that it names, and keeps the subdirectory.
func FuzzParseMapping(f *testing.F) {
	for _, seed := range []string{"git::https://example.com/m.git=../m", " a = b?ref=c ", "a?b=c", "="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ParseMapping(text)
		if err != nil {
			return
		}
		if again, err := ParseMapping(m.From + "=" + m.To); err != nil || again != m {
			t.Errorf("%q gives %q, and then %q, %v", text, m, again, err)
		}
		got, err := Overrides{Map: []Mapping{m}}.Apply(unitDir, m.From+"//vpc")
		if err == nil && !strings.Contains(got, "vpc") {
			t.Errorf("%q turns %s//vpc into %q", text, m.From, got)
		}
	})
}

func FuzzBucketAddresses(f *testing.F) {
	for _, seed := range []string{
		"https://s3-eu-west-1.amazonaws.com/b/k", "https://b.s3.dualstack.eu-west-2.amazonaws.com/k", "s3://b/k?region=r",
		"https://www.googleapis.com/storage/v1/b/k/l#7", "https://www.googleapis.com/storage/v1//",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := url.Parse(raw)
		if err != nil {
			return
		}
		if p, err := parseS3(u, util.Env{}); err == nil && (p.bucket == "" || p.region == "" || !strings.HasSuffix(u.Path, p.key)) {
			t.Errorf("%q is %+v in S3", raw, p)
		}
		if p, err := parseGCS(u); err == nil && (p.bucket == "" || !strings.HasSuffix(u.Path, "/"+p.bucket+"/"+p.key)) {
			t.Errorf("%q is %+v in Cloud Storage", raw, p)
		}
	})
}

func FuzzMetaLocation(f *testing.F) {
	f.Add(`git::https://example.com/m.git//a?ref="b"&depth=1`, "</head><body>")
	f.Fuzz(func(t *testing.T, location, rest string) {
		if !utf8.ValidString(location) || strings.ContainsAny(location, "\r\x00") { // HTML does not keep these.
			return
		}
		page := `<html><meta name="terraform-get" content="` + html.EscapeString(location) + `">` + rest
		if got, err := metaLocation(strings.NewReader(page)); got != location || err != nil {
			t.Errorf("%q gives %q, %v", page, got, err)
		}
	})
}
