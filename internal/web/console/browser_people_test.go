//go:build browser

package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// signInAs uses a new key on the sign-in page that is showing.
func (b *browser) signInAs(name string) {
	b.t.Helper()
	_, secret, err := b.Keys.Create(b.t.Context(), name, record.ScopeOperator, apptest.Tester)
	b.Must(err)
	b.load(chromedp.SetValue(css("#key"), secret), chromedp.Click(css(".gate button")))
}

func (b *browser) count(selector string) int {
	return run(b, chromedp.Evaluate[int](fmt.Sprintf(`document.querySelectorAll(%q).length`, selector)))
}

func (b *browser) grant(reason string) {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](`document.querySelector("#grant").open = true`))
	run(b, chromedp.Steps(chromedp.SetValue(css("#grant [name=plan]"), "basic"), chromedp.SetValue(css("#grant [name=when]"), "7d"), chromedp.SetValue(css("#grant-reason"), reason)))
	b.click("#grant button")
}

// follow clicks a link to the address on another site's page, as in a ticket.
func (b *browser) follow(address string) {
	b.t.Helper()
	run(b, chromedp.Navigate("data:text/html,"+url.PathEscape(`<a href="`+html.EscapeString(address)+`">the customer</a>`)))
	b.click("a")
}

// back waits for the page by asking it, since one restored from the browser's cache fires no load event.
func (b *browser) back() {
	b.t.Helper()
	run(b, chromedp.Evaluate[bool](`window.leaving = true, addEventListener("pagehide", () => window.leaving = false), history.back(), true`))
	for arrived := false; !arrived; {
		b.Must(b.ctx.Err())
		// It fails while one page is giving way to the other.
		arrived, _ = chromedp.Run(b.ctx, chromedp.Evaluate[bool](`!window.leaving && document.readyState === "complete"`))
	}
}

func TestBrowserTwoOperators(t *testing.T) {
	ann := newBrowser(t)
	ann.click("#sign-out button")
	ann.signInAs("ann")
	ann.search("canceled@example.com")
	address := run(ann, chromedp.Location())

	bob := launch(t, ann.World, ann.url)
	bob.follow(address)
	bob.signInAs("bob")
	bob.sees("body", "canceled", "Access has ended", "key:bob")
	bob.follow(address)
	bob.sees("#diagnosis", "Access has ended")

	ann.grant("An outage")
	bob.grant("The same outage")
	bob.sees("#confirm", "already has a grant of basic", "key:ann")
	bob.click("#no")
	if n, typed := bob.count("#grants article"), run(bob, chromedp.Value(css("#grant-reason"))); n != 1 || typed != "The same outage" {
		t.Errorf("there are %d grants, and the form holds %q", n, typed)
	}

	_, err := bob.Keys.Revoke(t.Context(), "bob", apptest.Tester)
	bob.Must(err)
	bob.grant("Typed as the key was revoked")
	bob.sees("main", "The key bob was revoked")
	bob.signInAs("bob-again")
	bob.sees("main", "Send it again", "Typed as the key was revoked")
}

func TestBrowserBack(t *testing.T) {
	b := newBrowser(t)
	b.search("canceled")
	b.grant("An outage")
	b.sees("[role=status]", "Granted basic")
	b.search("trial")
	b.back()
	if b.count("[role=status]") != 0 {
		t.Fatal("the banner came back")
	}
	b.sees("#account", "canceled")
	b.back()
	b.Advance(time.Minute)
	b.grant("An outage")
	b.sees("#confirm", "already has a grant")
}

func TestBrowserStripeOutage(t *testing.T) {
	b := newBrowser(t)
	b.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusUnauthorized} })
	b.search("stranger@example.com")
	b.sees("main", "Stripe could not be read", "No account found for", "The cause cannot be told yet")
	b.search("paying")
	b.sees("main", "Stripe could not be read", "Has access", "not compared")

	// On a phone the form is a long way down, and its error must be in sight.
	run(b, chromedp.EmulateViewport(320, 560))
	run(b, chromedp.Evaluate[string](`document.querySelector("#grant [name=payment]").value = "ch_000001"`))
	b.grant("Paid, they say")
	b.sees("#grant [role=alert]", "Stripe")
	run(b, chromedp.Poll[bool](`(box => box.top >= 0 && box.bottom <= innerHeight)(document.querySelector("[role=alert]").getBoundingClientRect())`))

	b.Shop.Intercept(nil)
	b.click("#grant button")
	b.sees("#grants", "Paid, they say")
}
