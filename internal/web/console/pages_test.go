package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const ok = http.StatusOK

func cause(name string) string { return `data-cause="` + name + `"` }

func TestSampleCustomersAreDiagnosedAndMended(t *testing.T) {
	s := signedIn(t)
	addCustomers(t, s.World)
	if !s.Shop.Now().Equal(apptest.Start) {
		t.Fatalf("the clock was left at %s", s.Shop.Now())
	}
	for query, want := range map[string][]string{
		"paying":               {cause("has_access"), "4 payments", "until 23 Jan 2027, then 1", "It renews on 20 Jan 2027", "Paid: 20 Sep 2026 until 20 Jan 2027", "Leeway or grace: 20 Jan 2027 until 23 Jan 2027"},
		"trial":                {cause("has_access"), "Trial: 27 Dec 2026 until 10 Jan 2027", "The trial ends on 10 Jan 2027, when Stripe charges them 29.00 USD"},
		"past-due":             {cause("has_access"), "The renewal of 28 Dec 2026 failed", "Stripe will retry", "Leeway or grace: 28 Dec 2026 until 4 Jan 2027"},
		"passes":               {cause("has_access"), "Pass: 11 Jan 2027 until 10 Feb 2027", "passes has access until 10 Feb 2027", "Bought pass. Gives pass until 11 Jan 2027."},
		"granted":              {cause("has_access"), "Grant: 29 Dec 2026 until 28 Jan 2027"},
		"canceled":             {cause("expired"), "Paid: 20 Nov 2026 until 27 Dec 2026", "No access (paid): 27 Dec 2026", "Access to basic ended on 27 Dec 2026"},
		"refunded":             {cause("refunded"), "Paid: 20 Dec 2026 until 27 Dec 2026", "Access to pro ended on 27 Dec 2026", "is not canceled"},
		"disputed":             {cause("disputed"), "Paid: 12 Dec 2026 until 31 Dec 2026", "Access to lifetime ended on 31 Dec 2026"},
		"pending-debit":        {cause("payment_pending"), "clears by itself"},
		"unmapped-price":       {cause("price_not_in_catalog"), "Subscribed. Gives no access."},
		"unlinked@example.com": {cause("unlinked")},
		"lost-event":           {cause("event_never_came"), "differs from Stripe", "Upgraded from basic to pro on 31 Dec 2026"},
		"failed-event":         {cause("event_failed")},
		"nobody":               {cause("never_paid"), "Not found"},
	} {
		s.search(query).expect(ok, want...)
	}
	s.search(" trial ").expect(ok, cause("has_access"))
	s.get("/console/findings").expect(ok, sample.Unmapped, "A payer with no account")

	s.search("lost-event").submit("sync").expect(ok, "1 changed", cause("has_access"))
	s.search("unlinked@example.com").submit("link", "account", "found").confirm("never seen the account found").expect(ok, cause("has_access"))
	s.search("nobody").submit("link", "stripe_id", "cus_000001", "account", "trial").expect(ok, "leaves 1 purchase with other accounts: link sub_000001 itself")
	s.get("/console/events").submit("replay").expect(ok, "Queued evt_", "No event has failed")
	s.Drain()
	s.Expect("failed-event", "export", "2027-01-31 08:00")
	s.get("/console/audit").expect(ok, "<b>replay</b>", "<b>link</b>", "key:desk")
}

func TestTheLastReconcileIsShown(t *testing.T) {
	s := signedIn(t)
	s.get("/console/reconcile").expect(ok, "Nothing has been compared")
	for range 2 {
		bought := s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
		s.Lose()
		s.Advance(time.Hour)
		_, err := s.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Reconcile})
		s.Must(err)
		s.get("/console/reconcile").expect(ok, bought.Subscription)
	}
	s.get("/console/reconcile").expect(ok, "<h2>Runs</h2>")
	s.get("/console").expect(ok, "1 difference")
}

func TestAPurchaseLinkedElsewhereComesBackOnceItIsConfirmed(t *testing.T) {
	const account = "a/../b?\n#c"
	s := signedIn(t)
	s.Must(s.Desk.Link(t.Context(), s.Buy(account, sample.Pro).Subscription, "other", apptest.Tester))
	s.search(account).expect(ok, cause("linked_to_another_account")).submit("link").confirm("The account other loses pro").expect(ok, cause("has_access"))
	s.Expect(account, "export", "2027-02-04 09:00")
}

func TestGrantForm(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Basic)
	typed := []string{"plan", "pro", "lasts", "for", "when", "7d", "reason", "Outage <b>", "evidence", "ticket 7", "notified", "yes"}
	kept := []string{`value="pro" selected`, "Outage &lt;b&gt;</textarea>", `value="ticket 7"`, `value="yes" checked`}
	form := s.search("ann").submit("grant", append(typed, "when", "1 month")...).expect(http.StatusBadRequest, append(kept, "is ambiguous", `value="1 month"`)...)

	s.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
	outage := form.submit("grant", typed...).expect(http.StatusServiceUnavailable, "Send it again")
	s.AWS.Break(nil)
	outage.submit("grant").expect(ok, "Granted pro until 8 Jan 2027.", "ticket 7")

	granted := s.search("ann")
	granted.submit("revoke", "reason", " ").expect(http.StatusBadRequest, "A reason is required.").
		submit("revoke", "reason", "Mistake").confirm("The account ann loses pro until 8 Jan 2027. At once, export goes and projects falls from 50 to 10.").expect(ok, "Revoked by key:desk")
	s.Expect("ann", "export", "none")
	granted.submit("revoke", "reason", "Second thoughts").expect(http.StatusConflict, "already revoked, by key:desk", "Second thoughts").lacks("Revoked the grant")

	form.submit("grant", append(typed, "when", "1m")...).expect(http.StatusBadRequest, "For 1 month write 30d")
	s.Expect("ann", "export", "none")
	form.submit("grant", append(typed, "lasts", "until", "when", "2027-03-01")...).expect(ok, "until 1 Mar 2027")
	s.search("ann").submit("grant", typed...).expect(ok, "already has a grant").submit("grant", "edit", "yes").expect(ok, kept...)
}

func TestWithStripeDownWhatIsStoredIsShownAndNoAddressLeaks(t *testing.T) {
	const account = "ann@example.com"
	s := signedIn(t)
	s.Buy(account, sample.Pro)
	s.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Drop: true} })
	p := s.search(account).expect(ok, "Stripe could not be read", cause("has_access"), "not compared")
	p.submit("sync", "purchase", "").expect(http.StatusServiceUnavailable, cause("has_access"))
	if seen := p.url + s.Out.Log(); strings.Contains(seen, "example.com") {
		t.Errorf("the address is in the URL or the log: %s", seen)
	}
}

func TestAGrantWithAQuantityAStartAndItsOwnFeatures(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Basic)
	bobs := s.Buy("bob", sample.Basic)
	typed := []string{"plan", "seats", "quantity", "5", "starts", "2027-01-10", "features", "sso=true\r\n\r\nprojects=500", "when", "30d", "reason", "A deal"}
	form := s.search("ann")
	form.submit("grant", append(typed, "quantity", "five")...).expect(http.StatusBadRequest, "must be a whole number", `value="2027-01-10"`, "projects=500")
	form.submit("grant", append(typed, "payment", bobs.Charge)...).confirm("No plan has a feature named sso").
		expect(ok, "from 10 Jan 2027 until 9 Feb 2027", "not begun", "belongs to another account, bob", "Grant: 10 Jan 2027 until 9 Feb 2027")
	s.Expect("ann", "sso", "none")
	s.Advance(10 * apptest.Day)
	if got := s.Access("ann").Features; got["seats"].Limit != 5 || got["projects"].Limit != 500 {
		t.Errorf("ann has %v", got)
	}
}
