//go:build browser

package console_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestBrowserOutage(t *testing.T) {
	b := browserOn(t, apptest.New(t))
	b.Settings.URL = onThisMachine
	colour := func() string {
		b.click(`nav [href="/console"]`)
		return run(b, chromedp.Evaluate[string](`getComputedStyle(document.querySelector("#health h2")).color`))
	}
	const green, red = "rgb(10, 112, 80)", "rgb(179, 38, 30)"
	if got := colour(); got != green {
		t.Errorf("before the outage the overview is %s, want %s", got, green)
	}

	stripeAnswers(b.World, http.StatusUnauthorized)
	for _, account := range []string{"ann", "bob", "cy"} {
		b.Buy(account, sample.Pro)
	}
	b.Advance(3 * time.Hour)
	if got := colour(); got != red {
		t.Errorf("in the outage the overview is %s, want %s", got, red)
	}
	b.sees("#health", "Something is wrong", "Stripe refuses paidup's key", "waiting, the oldest")
	b.fitsEveryWidth("outage")

	b.Shop.Intercept(nil)
	b.Advance(5 * time.Minute) // The longest wait between retries.
	b.Chores()
	if got := colour(); got != green {
		t.Errorf("after the outage the overview is %s, want %s", got, green)
	}
}

// fitsEveryWidth fails if anything on the page is cut off.
func (b *browser) fitsEveryWidth(page string) {
	b.t.Helper()
	for _, width := range []int64{320, 700, 1200} {
		run(b, chromedp.EmulateViewport(width, 700))
		if run(b, chromedp.Evaluate[bool](`[...document.querySelectorAll("html, .card")].some(e => e.scrollWidth > e.clientWidth)`)) {
			b.t.Errorf("%s is too wide for %d px", page, width)
		}
		if *screenshots != "" {
			b.Must(os.WriteFile(filepath.Join(*screenshots, page+"-"+strconv.FormatInt(width, 10)+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}

func TestBrowserLists(t *testing.T) {
	b := newBrowser(t)
	b.Settings.URL = onThisMachine
	payForNoPlan(b.World, "ann")
	failed := failEvents(b.World, "bob", "cy")

	b.click(`nav [href$=events]`)
	b.fitsEveryWidth("events")
	run(b, chromedp.Click(css(`[name=event][value=`+failed[0]+`]`)))
	b.load(chromedp.SendKeys(css(".bulk [name=reason]"), "test data\r"))
	b.sees("[role=status]", "Dismissed 1 event")
	b.click(css(`[name=only][value=` + failed[1] + `]`))
	b.sees("[role=status]", "Queued "+failed[1])

	b.click(`nav [href$=findings]`)
	run(b, chromedp.Steps(chromedp.Click(css(".finding:first-of-type summary")), chromedp.SendKeys(css(".finding:first-of-type [name=reason]"), "a donation")))
	b.fitsEveryWidth("findings")
	b.click(".finding:first-of-type .danger")
	b.sees("[role=status]", "Dismissed the finding")

	b.click(`nav [href$=reconcile]`)
	b.click("#compare button")
	b.sees("#run", "lost-event", "gains")
	b.fitsEveryWidth("reconcile")

	b.click(`nav [href$=audit]`)
	b.sees("#audit", "a donation", "test data")
	b.fitsEveryWidth("audit")
}
