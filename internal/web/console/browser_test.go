//go:build browser

package console_test

import (
	"context"
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/console"
)

// To remake docs/console.png, run this and copy DIR/console.png there:
//
//	go test -tags browser ./internal/web/console -run TestBrowserLayout -screenshots DIR
var screenshots = flag.String("screenshots", "", "the directory to save a picture of each page in")

type css = chromedp.CSS

// browser is Chromium, signed in to a console with the sample customers.
type browser struct {
	*apptest.World
	t   *testing.T
	ctx context.Context
	url string
}

func newBrowser(t *testing.T) *browser {
	w := apptest.New(t)
	addCustomers(t, w)
	return browserOn(t, w)
}

func browserOn(t *testing.T, w *apptest.World) *browser {
	config := configOf(w)
	config.Loopback = console.NewLoopback("support")
	server := httptest.NewServer(console.New(config))
	t.Cleanup(server.Close)

	b := launch(t, w, server.URL)
	b.load(chromedp.Navigate(server.URL + config.Loopback.SignInPath()))
	return b
}

// launch starts a Chromium with no cookies.
func launch(t *testing.T, w *apptest.World, url string, options ...chromedp.ExecAllocatorOption) *browser {
	path, err := exec.LookPath("chromium")
	w.Must(err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(slices.Concat(chromedp.DefaultExecAllocatorOptions[:], options),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &browser{w, t, ctx, url}
	messages := chromedp.Console(ctx)
	b.load(chromedp.Navigate(url + console.Path))
	// A violation of the content security policy is reported on the browser's console.
	t.Cleanup(func() {
		const last = "the test is over"
		run(b, chromedp.Evaluate[bool](`console.log("`+last+`"), true`))
		for m, err := range messages {
			if w.Must(err); m.Text == last {
				return
			}
			if m.Source == "security" || m.IsException() {
				t.Errorf("the browser reported: %s", m)
			}
		}
	})
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	b.Must(err)
	return result
}

// load does steps that lead to a new page, and waits for it.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, steps...)
	b.Must(err)
}

func (b *browser) click(selector css) { b.t.Helper(); b.load(chromedp.Click(selector)) }

func (b *browser) search(query string) {
	b.t.Helper()
	b.load(chromedp.SetValue(css("#q"), query), chromedp.Click(css("#search")))
}

func (b *browser) sees(selector css, texts ...string) {
	b.t.Helper()
	got := run(b, chromedp.Text(selector))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.t.Fatalf("%s does not show %q, but:\n%s", selector, text, got)
		}
	}
}

func TestBrowserTicket(t *testing.T) {
	const (
		account = `"><img src=x class=planted>&amp;`
		reason  = `</textarea><script class=planted>alert(1)</script>`
	)
	b := newBrowser(t)
	b.search("unlinked@example.com")
	b.sees("#diagnosis", "The payment is linked to no account")
	if location := run(b, chromedp.Location()); strings.Contains(location, "example.com") {
		t.Errorf("the address is in %s", location)
	}
	run(b, chromedp.Steps(chromedp.SendKeys(css("#diagnosis [name=account]"), account), chromedp.SendKeys(css("#diagnosis [name=reason]"), reason)))
	b.click("#diagnosis button")
	b.sees("#confirm", "never seen the account "+account)
	b.click("#yes")
	b.sees("#diagnosis", "Has access")
	b.sees("#features", "export", "until 1 Feb 2027")
	b.Expect(account, "export", "2027-02-01 09:00")

	staysText := func(selector css, texts ...string) {
		t.Helper()
		b.sees(selector, texts...)
		if n := run(b, chromedp.Evaluate[int](`document.querySelectorAll(".planted").length`)); n != 0 {
			t.Errorf("markup became %d elements beside %s", n, selector)
		}
	}
	staysText("#account", account)
	run(b, chromedp.Steps(chromedp.Click(css("#grant summary")), chromedp.SendKeys(css("#grant-reason"), reason),
		chromedp.SetValue(css("#grant [name=plan]"), "pro"), chromedp.SetValue(css("#grant [name=when]"), "soon")))
	b.click("#grant button")
	staysText("[role=alert]", "not a duration")
	run(b, chromedp.SetValue(css("#grant [name=when]"), "60d"))
	b.click("#grant button")
	staysText("#grants", reason, "pro until 2 Mar 2027")

	b.click(`nav [href$=audit]`)
	staysText("#audit tbody", "link", "grant", account, reason, "support")
	b.click("#audit a")
	staysText("#account", account)
}

// findClipped lists what overflows the page or a card, and dates on the timeline that overlap or stick out.
const findClipped = `(() => {
	const cut = [...document.querySelectorAll("html, .card, nav")].filter(e => e.scrollWidth > e.clientWidth);
	let edge = document.querySelector("#timeline")?.getBoundingClientRect();
	for (const date of document.querySelectorAll(".ticks text")) {
		const box = date.getBoundingClientRect();
		if (box.width === 0) continue;
		if (box.left < edge.left || box.right > edge.right) cut.push(date);
		edge = {left: box.right, right: edge.right};
	}
	return cut.map(e => e.tagName + " " + e.textContent.trim().slice(0, 30)).join("; ");
})()`

func TestBrowserLayout(t *testing.T) {
	b := newBrowser(t)
	look := func(page string) {
		backgrounds := map[string]bool{}
		for _, view := range []struct {
			name, scheme string
			width, text  int64
		}{
			{"phone", "light", 320, 16}, {"phone-large", "light", 320, 24}, {"tablet", "light", 700, 16}, {"laptop", "light", 840, 16},
			{"large", "light", 1200, 32}, {"dark", "dark", 1200, 16}, {"light", "light", 1200, 16},
		} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
			})
			b.Must(err)
			run(b, chromedp.EmulateViewport(view.width, 700))
			_, err = chromedp.Call(b.ctx, cdppage.SetFontSizes, cdppage.SetFontSizesParams{FontSizes: &cdppage.FontSizes{Standard: view.text}})
			b.Must(err)
			if size := run(b, chromedp.Evaluate[float64](`parseFloat(getComputedStyle(document.body).fontSize)`)); size != float64(view.text)*7/8 {
				t.Errorf("%s has text of %v px in the %s view", page, size, view.name)
			}
			if cut := run(b, chromedp.Evaluate[string](findClipped)); cut != "" {
				t.Errorf("%s in the %s view cuts off: %s", page, view.name, cut)
			}
			backgrounds[run(b, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`))] = true
			if *screenshots != "" {
				b.Must(os.WriteFile(filepath.Join(*screenshots, page+"-"+view.name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
			}
		}
		if len(backgrounds) != 2 {
			t.Errorf("%s has the backgrounds %v; want a light one and a dark one", page, backgrounds)
		}
	}
	look("overview")
	tangledCustomer(b.World, "dana")
	for _, query := range []string{"dana", "lost-event", "past-due", "passes", "granted", "refunded", "Paying", "failed-event", "unlinked@example.com"} {
		b.search(query)
		if look(query); query == "dana" && *screenshots != "" {
			run(b, chromedp.EmulateViewport(1200, 1270))
			b.Must(os.WriteFile(filepath.Join(*screenshots, "console.png"), run(b, chromedp.CaptureScreenshot()), 0o600))
		}
	}
	run(b, chromedp.SetValue(css("#diagnosis [name=account]"), "ACCOUNT"))
	b.click("#diagnosis button")
	look("confirm")
	for _, page := range []string{"events", "findings", "reconcile", "audit"} {
		b.click(css("nav [href$=" + page + "]"))
		look(page)
	}
	b.load(chromedp.Navigate(b.url + "/console/notifications"))
	look("notifications")
	b.click("#sign-out button")
	look("sign-in")
}
