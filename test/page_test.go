//go:build unix

package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tg/configstack/review"
	"tg/shell/terraform"
)

var boxNames = texts(".node .name")

const focusedName = `document.activeElement.querySelector(".name").textContent`

// largeSummary has 64 units with long names that differ at either end, and one with 120 changes.
func largeSummary() *review.Summary {
	name := func(i int) string {
		return fmt.Sprintf("region-%d/platform/shared-services/networking/app-%d", i/8, i%8)
	}
	update := func(address, after string) review.Change {
		size := review.Difference{Path: "size", Before: `"db.small"`, After: after}
		return review.Change{Address: address, Action: terraform.Update, Attributes: []review.Difference{size}}
	}
	gone := review.Change{Address: "aws_db.old", Action: terraform.Delete, Attributes: []review.Difference{{Path: "name", Before: `"orders"`}}}
	big := review.Unit{Path: "big", Group: 1, Status: review.Exact}
	for i := range 119 {
		big.Changes = append(big.Changes, update(fmt.Sprintf("aws_db.each[%d]", i), fmt.Sprintf(`"db.size%dx"`, i)))
	}
	big.Changes = append(big.Changes, gone)
	summary := &review.Summary{Units: []review.Unit{big}, Limits: []string{"billing was not planned."}}
	for i := range 64 {
		unit := review.Unit{Path: name(i), Group: 2 + i/16, Status: review.Previewed, Needs: []string{"big"}}
		unit.Changes = []review.Change{update("aws_db.main", `"db.large"`)}
		if i >= 16 {
			unit.Needs = []string{name(i - 16), name(i % 5)}
		}
		if i == 40 {
			unit.Changes = append(unit.Changes, gone)
		}
		summary.Units = append(summary.Units, unit)
	}
	return summary
}

// show writes a summary as a page, and opens it at the fragment.
func (b browser) show(summary *review.Summary, fragment string) {
	b.Helper()
	file := filepath.Join(b.TempDir(), "review.html")
	if err := summary.WriteFile(file); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + file + fragment))
}

func TestReviewPageOfALargePlan(t *testing.T) {
	t.Parallel()
	shared := openBrowser(t)
	// The browser lives as long as the test in which it is first used.
	shared.do(chromedp.Navigate("about:blank"))
	for name, check := range map[string]func(browser){
		"filters": checkPageFilters, "search": checkPageSearch, "printing": checkPagePrinting, "links": checkPageLinks,
		"graph": checkPageGraph, "phone": checkPageOnAPhone, "dark mode": checkPageDarkMode, "all fields": checkPageShowsAllFields,
	} {
		t.Run(name, func(t *testing.T) {
			b := browser{t, shared.ctx}
			b.do(chromedp.EmulateViewport(1400, 900))
			b.show(largeSummary(), "")
			check(b)
		})
	}
}

func checkPageFilters(b browser) {
	b.expect(texts("#tools [aria-pressed]"), "exact: 1 unit|previewed: 64 units|destroy: 2 units|change: 65 units")
	b.click(`button[value="destroy"]`)
	b.expect(texts(".entry .name"), "aws_db.old|aws_db.old")
	b.click(`button[value="exact"]`)
	b.expect(boxNames, "big")
	b.expect(texts(".match .line"), `"orders"`)
	b.expect(texts("#found, .left-out"), "Showing 1 of 65 units, and 1 of 185 resource instances.|The search and filters hide 119 of this unit's 120 entries.")
	b.click(`button[value="change"]`)
	b.expect(seen(".entry")+".length", "120")
	b.expect(seen(".entry .name")+"[0].textContent", "aws_db.old")
	b.click("#clear")
	b.expect(seen(".node")+".length", "65")
	b.expect(seen(".entry")+".length", "0")
	b.click("#open")
	b.expect(seen(".entry")+".length", "185")
}

func checkPageSearch(b browser) {
	b.press("/DB.size77x")
	b.expect(texts(".entry .name"), "aws_db.each[77]")
	b.expect(texts("mark"), "db.|size77x")
	b.expect(texts(".line em"), "small|size77x")
	b.press(kb.Escape + "large")
	b.expect(seen("mark")+".length", "64")
	b.press(" region-7/")
	b.expect(seen(".entry")+".length", "8")
	b.press(kb.Escape + "[5]")
	b.expect(texts(".entry .name"), "aws_db.each[5]")
	b.press(kb.Escape)
	b.expect(`document.querySelectorAll("mark").length`, "0")
}

func checkPagePrinting(b browser) {
	b.value(`addEventListener("beforeprint", () => window.printed = ` + seen(".entry") + `.length)`)
	if _, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{}); err != nil {
		b.Fatal(err)
	}
	b.expect("window.printed", "185")
	b.expect(seen(".entry")+".length", "0")
}

func checkPageLinks(b browser) {
	const path = "region-6/platform/shared-services/networking/app-3"
	b.press("/region-6 app-3" + kb.Enter)
	b.expect("location.hash", "#unit/"+path)
	later := largeSummary()
	later.Units = append([]review.Unit{{Path: "added", Group: 1, Status: review.Exact}}, later.Units...)
	b.show(later, "#unit/"+path)
	b.expect(texts(".node[aria-current] .name"), path)
	b.expect(texts(".unit[open] > summary .name"), path)
	b.show(later, "#unit/gone")
	b.expect(texts("#found"), "The unit that the link names is not in this plan.")
}

// crossedBoxes walks along each edge, and names the boxes that it enters.
const crossedBoxes = `(() => {
	const origin = document.querySelector("#edges").getBoundingClientRect(), crossed = new Set();
	const boxes = [...document.querySelectorAll(".node")].map(n => [n.hash, n.getBoundingClientRect()]);
	for (const edge of document.querySelector("#all").getAttribute("d").split(/(?=M)/)) {
		const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
		path.setAttribute("d", edge);
		for (let at = path.getTotalLength(); at > 0; at -= 12) {
			const point = path.getPointAtLength(at), x = point.x + origin.x, y = point.y + origin.y;
			for (const [name, box] of boxes) if (x > box.left + 1 && x < box.right - 1 && y > box.top + 1 && y < box.bottom - 1) crossed.add(name);
		}
	}
	return [...crossed];
})()`

func checkPageGraph(b browser) {
	b.expect(`document.querySelector("#all").getAttribute("d").split("M").length - 1`, "112")
	b.expect(crossedBoxes, "")
	b.expect(seen(".node, .node .name")+".filter(n => n.scrollWidth > n.clientWidth || n.scrollHeight > n.clientHeight + 1).length", "0")
	b.expect(seen(".node .facts")+"[0].textContent.trim()", "exact 1 to destroy 119 to change")
}

func checkPageOnAPhone(b browser) {
	const box = `.node[href$="region-3/platform/shared-services/networking/app-2"]`
	const boxIsOnScreen = `(top => top >= 0 && top < innerHeight)(document.querySelector('` + box + `').getBoundingClientRect().top)`
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.show(largeSummary(), "#unit/big")
	b.click(box)
	b.expect(boxIsOnScreen, "false")
	b.expect(seen("a, button, input, summary")+".filter(n => n.offsetParent && Math.min(n.offsetWidth, n.offsetHeight) < 44).map(n => n.outerHTML)", "")
	b.expect("document.documentElement.scrollWidth", "390")
	b.value("history.back()")
	b.until(boxIsOnScreen)
	b.value("history.forward()")
	b.until("!" + boxIsOnScreen)
	b.click(`.unit[id$="region-3/platform/shared-services/networking/app-2"] .back`)
	b.expect(boxIsOnScreen, "true")
	b.expect(crossedBoxes, "")
}

func checkPageDarkMode(b browser) {
	for _, c := range []struct{ scheme, background string }{{"dark", "rgb(17, 21, 26)"}, {"light", "rgb(255, 255, 255)"}} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: c.scheme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			b.Fatal(err)
		}
		b.expect(`getComputedStyle(document.body).backgroundColor`, c.background)
	}
}

// checkPageShowsAllFields puts markup into each text of a summary, and expects to read it as it was written.
func checkPageShowsAllFields(b browser) {
	var written []string
	text := func() string {
		written = append(written, fmt.Sprintf(`<img src="%d">&amp;`, len(written)))
		return written[len(written)-1]
	}
	values := func() []review.Difference {
		return []review.Difference{{Path: text(), Before: text(), After: text(), Note: text()}, {Path: text(), Lines: []review.Line{{Edit: review.LineAdded, Text: text()}}}}
	}
	failed := review.Unit{Path: text(), Status: review.Failed, Reason: text(), Failure: &review.Failure{
		Problems: []review.Problem{{Summary: text(), Detail: text(), Address: text(), Place: text()}}, Advice: text(),
	}}
	skipped, deferred := review.Unit{Path: "skipped", Status: review.Skipped, Behind: []string{failed.Path}}, review.Unit{Path: "later", Status: review.Deferred}
	busy := review.Unit{
		Path: text(), Status: review.Previewed, NotApplied: text(), RemovedSince: text(), Needs: []string{text()},
		Changes: []review.Change{{
			Address: text(), Action: terraform.Import, Updates: true, From: text(), ImportID: text(), Reason: text(), Note: text(), Attributes: values(), Unchanged: values(),
		}},
		Drift:       []review.Change{{Address: text(), Action: terraform.Update, Attributes: values()}},
		Invocations: []review.Invocation{{Address: text(), Trigger: text(), Attributes: values()}},
		Outputs:     []review.OutputChange{{Name: text(), Change: review.Changed, Values: values()}},
		Inputs:      []review.Input{{Name: text(), Upstream: []review.Upstream{{Unit: text(), Output: text(), Change: review.New}}}},
	}
	b.show(&review.Summary{Units: []review.Unit{failed, skipped, deferred, busy}, Limits: []string{text()}}, "")
	shown := b.value(texts(".text, .hint, .caveats"))
	for _, want := range append(written, deferred.Outlook(), review.Deferred.Meaning(), review.Skipped.Meaning(), review.CountsMeaning) {
		if !strings.Contains(shown, want) {
			b.Errorf("the page does not show %s", want)
		}
	}
	b.expect("document.images.length", "0")
	b.expect(texts(".entry .badge"), "change|import|move|invoke|drift|output")
	b.click(".behind a")
	b.expect(focusedName, failed.Path)
}
