//go:build unix

package test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A browser is a Chromium that can reach no host. A step that fails ends the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1400, 900),
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, step); err != nil {
		b.Fatal(err)
	}
}

// press types keys. KeyEvent would type a character even after the page has taken its key, which a keyboard does not.
func (b browser) press(keys string) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{*down, *up} {
			if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// click scrolls to the element that a selector finds, and clicks at its middle once it has been drawn there.
func (b browser) click(selector string) {
	b.Helper()
	script := fmt.Sprintf(`(async element => {
		element.scrollIntoView({ block: "center" });
		await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", selector, err)
	}
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// value returns the value of a JavaScript expression as a string.
func (b browser) value(script string) string {
	b.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return got
}

func (b browser) expect(script, want string) {
	b.Helper()
	if got := b.value(script); got != want {
		b.Fatalf("%s is %q, want %q", script, got, want)
	}
}

// until waits for a JavaScript expression to be true.
func (b browser) until(script string) {
	b.Helper()
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](script)); err != nil {
		b.Fatalf("%s: %v", script, err)
	}
}

// seen returns a script for the elements that match a selector, and that are neither hidden nor in a closed section.
func seen(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(n => !n.closest("[hidden], details:not([open]) > :not(summary)"))`, selector)
}

// texts returns a script for the texts of the elements that are seen, with "|" between them.
func texts(selector string) string {
	return seen(selector) + `.map(n => n.textContent.trim()).join("|")`
}
