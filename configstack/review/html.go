package review

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // For the page's files.
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// A page is what page.html shows.
type page struct {
	*Summary
	Totals Counts
	Groups [][]pageUnit
	// Filters are the statuses and actions that occur.
	Filters []pageFilter
	Policy  string
	Style   template.CSS
	Script  template.JS
}

type pageFilter struct {
	Word  string
	Units int
}

// A pageUnit is a unit as the page shows it. Links and CSS selectors
// use its ID, because a path could need escaping.
type pageUnit struct {
	Unit
	ID     string
	Counts Counts
	// Kinds lists the unit's status and actions for the page's filters.
	// Action is the most serious of those actions.
	Action, Kinds string
	NeedIDs       string
	Causes        []pageCause
}

// A pageCause is an upstream change, with the input that it reaches, if any.
type pageCause struct {
	Input string
	Upstream
}

// pageActions returns the actions, the most serious first.
func pageActions() []string {
	return []string{"destroy", "replace", "change", "add", "other", "unchanged"}
}

func actionsOf(unit Unit) (actions []string) {
	if unit.Quiet() {
		return []string{"unchanged"}
	}
	c := Count(unit)
	if len(unit.Changes) == 0 {
		c.Other = len(unit.Outputs)
	}
	for i, n := range []int{c.Destroy, c.Replace, c.Change, c.Add, c.Other} {
		if n > 0 {
			actions = append(actions, pageActions()[i])
		}
	}
	return actions
}

func causesOf(unit Unit) (causes []pageCause) {
	for _, input := range unit.Inputs {
		for _, upstream := range input.Upstream {
			causes = append(causes, pageCause{input.Name, upstream})
		}
	}
	for _, upstream := range unit.Upstream {
		if !slices.ContainsFunc(causes, func(cause pageCause) bool { return cause.Upstream == upstream }) {
			causes = append(causes, pageCause{Upstream: upstream})
		}
	}
	return causes
}

// renderHTML makes one page that loads nothing, and that can be read without its script.
func renderHTML(summary *Summary) ([]byte, error) {
	p := page{
		Summary: summary, Totals: Count(summary.Units...), Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; style-src %s; script-src %s", sourceHash(pageStyle), sourceHash(pageScript)),
	}
	ids, occurs := map[string]string{}, map[string]int{}
	for i, unit := range summary.Units {
		ids[unit.Path] = fmt.Sprint("u", i)
	}
	for i, unit := range summary.Units {
		kinds := append(actionsOf(unit), string(unit.Status))
		for _, kind := range kinds {
			occurs[kind]++
		}
		var needs []string
		for _, need := range unit.Needs {
			if id := ids[need]; id != "" {
				needs = append(needs, id)
			}
		}
		if i == 0 || unit.Group != summary.Units[i-1].Group {
			p.Groups = append(p.Groups, nil)
		}
		p.Groups[len(p.Groups)-1] = append(p.Groups[len(p.Groups)-1], pageUnit{
			Unit: unit, ID: ids[unit.Path], Counts: Count(unit), Action: kinds[0], Kinds: strings.Join(kinds, " "),
			NeedIDs: strings.Join(needs, " "), Causes: causesOf(unit),
		})
	}
	for _, status := range statuses() {
		p.Filters = append(p.Filters, pageFilter{string(status), occurs[string(status)]})
	}
	for _, action := range pageActions() {
		p.Filters = append(p.Filters, pageFilter{action, occurs[action]})
	}
	p.Filters = slices.DeleteFunc(p.Filters, func(filter pageFilter) bool { return filter.Units == 0 })

	parsed, err := template.New("page").Funcs(template.FuncMap{"id": func(path string) string { return ids[path] }}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = parsed.Execute(&text, p)
	return text.Bytes(), err
}

// sourceHash returns the hash by which a Content-Security-Policy allows an inline
// script or style. Browsers normalize line ends before they hash.
func sourceHash(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
