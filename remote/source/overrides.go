package source

import (
	"fmt"
	"strings"

	getter "github.com/hashicorp/go-getter"
)

// Overrides are the command line's replacements for configured sources.
type Overrides struct {
	// Source is the value of --source.
	Source string
	// OnlyUnit is the path of the one unit that the command is for, or "" if it is for many.
	// Source replaces that unit's whole source. For every other unit it is a root,
	// below which the unit keeps the subdirectory of its own source.
	OnlyUnit string
	// Map is --source-map, which is ignored beside Source. Of two mappings for one root the last wins.
	Map []Mapping
}

// A Mapping replaces the root From, as it is written before "//" and "?", with To.
type Mapping struct{ From, To string }

// ParseMapping reads FROM=TO. TO may have a query of its own.
func ParseMapping(text string) (Mapping, error) {
	from, to, _ := strings.Cut(text, "=")
	m := Mapping{From: strings.TrimSpace(from), To: strings.TrimSpace(to)}
	if m.From == "" || m.To == "" {
		return Mapping{}, fmt.Errorf("--source-map %q: write it as FROM=TO", redactAddress(text))
	}
	if strings.Contains(m.From, "?") {
		return Mapping{}, fmt.Errorf(`--source-map %q: FROM cannot have a query; end it before "//" and "?"`, redactAddress(text))
	}
	return m, nil
}

// Apply returns the source to use in place of raw, for the unit at unitPath. raw is ""
// for a unit that has no source.
func (o Overrides) Apply(unitPath, raw string) (string, error) {
	if o.Source != "" && o.OnlyUnit != "" {
		if unitPath == o.OnlyUnit {
			return o.Source, nil
		}
		// With --source DIR//app, a dependency whose source ends in //vpc uses DIR//vpc.
		o.Source, _ = getter.SourceDirSubdir(o.Source)
	}
	if raw == "" {
		return "", nil
	}
	location, _, _ := strings.Cut(raw, "?")
	root, subdir := getter.SourceDirSubdir(location)
	to := o.Source
	for _, m := range o.Map {
		if o.Source == "" && m.From == root {
			to = m.To
		}
	}
	if to == "" {
		return raw, nil
	}
	if subdir == "" {
		subdir = repositoryName(root)
		if subdir == "" {
			return "", fmt.Errorf(`cannot tell which folder of %q stands for the source %q: add "//SUBDIR" to that source`, redactAddress(to), redactAddress(raw))
		}
	}
	to, query, hasQuery := strings.Cut(to, "?")
	to = strings.TrimRight(to, "/") + "//" + subdir
	if hasQuery {
		to += "?" + query
	}
	return to, nil
}

// repositoryName returns the last part of a root, up to its first dot.
func repositoryName(root string) string {
	root = strings.TrimRight(root, "/")
	name, _, _ := strings.Cut(root[strings.LastIndexAny(root, "/:")+1:], ".")
	return name
}
