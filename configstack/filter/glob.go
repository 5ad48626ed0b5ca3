package filter

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"tg/util"
)

// A glob is a pattern with Terragrunt's rules, in which "**" matches any text wherever it
// stands. Unlike in doublestar, neither "a/**" nor "**/a" matches "a".
type glob struct {
	*regexp.Regexp
	// absolute and upward are set if a path's pattern starts with "/" or with "..".
	absolute, upward bool
}

func compile(pattern string) (glob, error) {
	var expr strings.Builder
	braces := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case strings.HasPrefix(pattern[i:], "**"):
			expr.WriteString(".*")
			i++
		case c == '*':
			expr.WriteString("[^/]*")
		case c == '?':
			expr.WriteString("[^/]")
		case c == '{':
			expr.WriteString("(?:")
			braces++
		case c == ',' && braces > 0:
			expr.WriteString("|")
		case c == '}' && braces > 0:
			expr.WriteString(")")
			braces--
		case c == '[' && strings.IndexByte(pattern[i:], ']') > 1:
			class, _, _ := strings.Cut(pattern[i+1:], "]")
			i += len(class) + 1
			if rest, negated := strings.CutPrefix(class, "!"); negated {
				class = "^" + rest
			}
			expr.WriteString("[" + strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(class) + "]")
		case c == '\\' && i+1 < len(pattern):
			i++
			fallthrough
		default:
			expr.WriteString(regexp.QuoteMeta(pattern[i : i+1]))
		}
	}
	compiled, err := regexp.Compile("(?s)^(?:" + expr.String() + ")$")
	if err != nil {
		return glob{}, fmt.Errorf("%q is not a valid glob", pattern)
	}
	return glob{Regexp: compiled}, nil
}

func compilePath(pattern string) (glob, error) {
	pattern = path.Clean(filepath.ToSlash(pattern))
	g, err := compile(pattern)
	g.absolute, g.upward = filepath.IsAbs(pattern), isUpward(pattern)
	return g, err
}

func isUpward(name string) bool { return name == ".." || strings.HasPrefix(name, "../") }

// matchPath reports whether an absolute path matches the pattern, which is
// relative to base. A wildcard never matches a path outside base.
func (g glob) matchPath(base, path string) bool {
	if g.absolute {
		return g.MatchString(filepath.ToSlash(path))
	}
	name := util.Rel(base, path)
	return isUpward(name) == g.upward && g.MatchString(name)
}

// matchFile is matchPath, except that "**/a.hcl" matches that file in
// any directory, including base and those above it.
func (g glob) matchFile(base, path string) bool {
	return g.matchPath(base, path) || g.MatchString(filepath.ToSlash(path))
}

// MatchPath reports whether the unit at an absolute path matches a filter's glob of paths, which is relative to base.
func MatchPath(pattern, base, path string) (bool, error) {
	g, err := compilePath(pattern)
	return err == nil && g.matchPath(base, path), err
}
