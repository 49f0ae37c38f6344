package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const pack = "price_Pack"

// withCredits gives the sample catalogue's pro 1,000 tokens a month, and adds a pack of 500 that lasts 90 days.
func withCredits(w *apptest.World) {
	w.Shop.AddPrice(stripefake.Price{ID: pack, Product: "prod_Pack", ProductName: "Pack", Amount: 1000})
	c := sample.Catalog()
	c.Plans["pro"].Features["tokens"] = entitlement.Allowance{Credits: 1000, Every: "month"}
	c.Plans["pack"] = entitlement.Plan{Match: []string{"prod_Pack"}, Features: entitlement.Features{"tokens": {Credits: 500, Expires: 90 * apptest.Day}}}
	_, err := w.Rollout.Push(context.Background(), c, rollout.Options{By: apptest.Tester})
	w.Must(err)
}

func spend(w *apptest.World, account entitlement.AccountID, amount int64, note string) {
	_, err := w.Credits.Spend(context.Background(), engine.Spend{Account: account, Key: note, Feature: "tokens", Amount: amount, Note: note})
	w.Must(err)
}

// tangledCustomer has upgraded, added seats and dropped them, bought a pack, been given credits and spent some.
func tangledCustomer(w *apptest.World, account string) {
	withCredits(w)
	w.Shop.AdvanceTo(w.Shop.Now().AddDate(0, 0, -50))
	defer w.Shop.AdvanceTo(apptest.Start)
	bought := w.Buy(account, sample.Basic)
	again := func(items ...stripefake.Item) stripefake.Bought {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Customer: bought.Customer, Items: items, ClientReferenceID: account})
	}
	w.Advance(12 * apptest.Day)
	w.Shop.Upgrade(bought.Subscription, stripefake.One(sample.Pro), stripefake.Succeeds)
	w.Flush()
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(bought.Subscription))
	w.Shop.Pay(w.Shop.Renew(bought.Subscription))
	w.Flush()
	w.Advance(3 * apptest.Day)
	seats := again(stripefake.Item{Price: sample.Seat, Quantity: 5})
	w.Advance(6 * apptest.Day)
	spend(w, entitlement.AccountID(account), 940, "A long report")
	again(stripefake.One(pack)...)
	w.Advance(7 * apptest.Day)
	spend(w, entitlement.AccountID(account), 120, "Translations")
	w.Shop.CancelAtPeriodEnd(seats.Subscription)
	w.Flush()
	r := support.GrantRequest{Account: entitlement.AccountID(account), Features: catalog.Forms{"tokens": "{credits: 200}"}, Forever: true, Reason: "An export failed"}
	_, err := w.Desk.Grant(context.Background(), r, "support", "")
	w.Must(err)
}

func withCreditsSignedIn(t *testing.T) *site {
	s := signedIn(t)
	withCredits(s.World)
	return s
}

func (s *site) lastCharge(subscription string) string {
	invoices := s.Shop.SubscriptionState(subscription).Invoices
	return invoices[len(invoices)-1].Charges[0].ID
}

func TestARefundedUpgradeSaysWhenTheyAreNextChargedAndHowMuch(t *testing.T) {
	s := withCreditsSignedIn(t)
	sub := s.Buy("ann", sample.Basic).Subscription
	s.Advance(time.Hour)
	s.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Succeeds)
	s.Shop.Refund(s.lastCharge(sub), 0)
	s.Flush()
	s.search("ann").expect(ok, "It renews on 1 Feb 2027, when Stripe charges them 29.00 USD. It then gives pro until 4 Mar 2027, and brings 1,000 tokens.")

	s.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.Method == http.MethodPost {
			return &stripefake.Fault{Status: http.StatusForbidden}
		}
		return nil
	})
	s.search("ann").expect(ok, "It renews on 1 Feb 2027, when Stripe charges them.").lacks("Stripe could not be read")
	if n := s.Out.Last(metric.StripeRefused); n > 0 {
		t.Errorf("a key that may not preview an invoice counts as refused: %v", n)
	}
}

func TestCancelingOneOfTwoSubscriptionsLeadsWithTheOther(t *testing.T) {
	for _, canceled := range []string{sample.Pro, sample.Seat, sample.Basic} {
		s := signedIn(t)
		s.Buy("ann", sample.Basic)
		s.Shop.Cancel(s.Buy("ann", canceled).Subscription)
		s.Flush()
		answer, _, _ := strings.Cut(s.search("ann").expect(ok, cause("has_access")).body, "<details>")
		page{site: s, body: answer, status: ok}.expect(ok, "ann has access until 4 Feb 2027, on basic", "charges them 9.00 USD").lacks("has ended", "buy again")
	}
}

func TestGivingCredits(t *testing.T) {
	s := withCreditsSignedIn(t)
	s.Buy("ann", sample.Pro)
	form := s.search("ann").lacks(`value="pro" selected`, `value="7d"`)
	for _, amount := range []string{"0", "-5", "1,5", "2.5", "200}, sso: {add: 1", "ten"} {
		form.submit("give-credits", "feature", "tokens", "amount", amount, "reason", "Sorry").expect(http.StatusBadRequest, "whole number above 0")
	}
	asked := form.submit("give-credits", "feature", "tokens", "amount", "200", "reason", "Sorry")
	spend(s.World, "ann", 1, "meanwhile")
	given := asked.confirm("Grant 200 tokens to ann?", "the balance of tokens goes from 1,000 to 1,200").expect(ok, "Granted 200 tokens for good", "1,199 tokens left")

	given.submit("revoke", "reason", "Mistake").confirm("the balance of tokens goes from 1,199 to 999")
	s.search("ann").submit("give-credits", "feature", "tokens", "amount", "1,000", "expires", "2027-01-20", "reason", "Sorry").
		confirm("from 999 to 1,999").expect(ok, "1,000 expire on 20 Jan 2027")
	s.search("ann").submit("grant", "features", "credits=200", "when", "7d", "reason", "Sorry").expect(ok, `id="confirm"`, "No plan has a feature named credits", "Give credits")
}

func TestALinkAndASyncSayWhatHappensToCredits(t *testing.T) {
	s := withCreditsSignedIn(t)
	s.Buy("ann", sample.Pro)
	s.Buy("bob", sample.Basic)
	bought := s.Buy("ann", pack)
	s.search("bob").submit("link", "stripe_id", bought.Session).expect(ok, `id="confirm"`, "goes from 1,500 to 1,000", "goes from 0 to 500")
	s.Shop.Refund(bought.Charge, 500)
	s.Lose()
	s.search("ann").submit("sync").confirm("the balance of tokens goes from 1,500 to 1,250").expect(ok, "1,250 tokens left")
}

func TestARepairOfAPlanThatTheAccountAlsoHasIsNoLoss(t *testing.T) {
	s := deployed(t)
	s.Buy("ann", sample.ProYearly)
	s.Shop.Mute(true)
	s.Shop.Cancel("sub_000001")
	s.get("/console/reconcile").submit("compare")
	s.after(time.Minute)
	s.get("/console/reconcile").expect(ok, ">ann</a>", "has the same plans and credits as before").lacks("loses pro")
}

func TestTheOverviewSaysWhatIsWaitingAndForHowLong(t *testing.T) {
	s := deployed(t)
	s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "bob"})
	s.Deliver(s.Shop.TakeEvents()...)
	s.Shop.Advance(3 * time.Minute)
	s.get("/console").expect(ok, checked("events", health.Warning), "1 event waiting, the oldest (checkout.session.completed) for 3 minutes").lacks("All is well").
		follow("Open Events").expect(ok, "checkout.session.completed")
	s.Drain()
	s.get("/console").expect(ok, "All is well").follow("Open Stripe").expect(ok, "checkout.session.completed")

	stripeAnswers(s.World, http.StatusServiceUnavailable)
	s.Buy("cy", sample.Pass)
	s.Shop.Intercept(nil)
	s.get("/console").expect(ok, checked("events", health.Warning), "being retried").lacks("All is well")

	s.Out.AppAnswers(http.StatusBadGateway)
	s.after(time.Minute)
	s.after(time.Minute)
	s.get("/console").expect(ok, "waiting, and some are being sent again").follow("Open Notifications").expect(ok, "entitlements.changed", ">bob</a>", "502")
}

func TestTheOverviewSaysWhenAccessChecksFail(t *testing.T) {
	s := deployed(t)
	check := func(key string, want int) {
		t.Helper()
		if status, body := s.Call(http.MethodGet, "/v1/entitlements?account=ann", key, ""); status != want {
			t.Fatalf("the check gave %d: %s", status, body)
		}
	}
	// The console is on another instance than the checks.
	s.config.Health = &health.Checker{
		Store: s.Store, Now: s.Now, Stripe: s.Stripe, Ledger: s.Ledger, Letters: s.DeadLetters, Outbox: s.Outbox, Reader: s.Reader, Findings: s.Findings, Local: s.Health.Local,
	}
	check("nonsense", http.StatusUnauthorized)
	s.get("/console").expect(ok, "All is well")

	s.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
	check(s.APIKey, http.StatusServiceUnavailable)
	check(s.APIKey, http.StatusServiceUnavailable)
	s.AWS.Break(nil)
	s.Advance(time.Minute)
	check(s.APIKey, ok)
	s.get("/console").expect(ok, checked("access checks", health.Problem), "At least 2 access checks failed, the last 1 minute ago")
	s.after(2 * time.Hour)
	s.get("/console").expect(ok, "All is well")

	revoked := s.newKey("shop", record.ScopeRead)
	_, err := s.Keys.Revoke(t.Context(), "shop", apptest.Tester)
	s.Must(err)
	check(revoked, http.StatusUnauthorized)
	s.get("/console").expect(ok, checked("access checks", health.Problem), "the revoked key shop")
}

func TestTheAPIRefusesThreeMAsAmbiguous(t *testing.T) {
	w := apptest.New(t)
	for length, want := range map[string]int{"3m": http.StatusBadRequest, "12M": http.StatusBadRequest, "3min": http.StatusCreated} {
		status, body := w.Call(http.MethodPost, "/v1/grants", w.APIKey, fmt.Sprintf(`{"account": "ann", "plan": "pro", "for": %q, "reason": "x"}`, length), "Idempotency-Key", length)
		if status/100 != want/100 || length == "3m" && !strings.Contains(body, "For 3 months write 90d") {
			t.Errorf("%q gave %d: %s", length, status, body)
		}
	}
}

func TestADoubleClickSaysWhatTheFirstClickDid(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Basic)
	payForNoPlan(s.World, "bob")
	twice := func(send func() page, texts ...string) {
		t.Helper()
		send().expect(ok, texts...)
		send().expect(ok, texts...)
	}
	form := s.search("ann")
	twice(func() page { return form.submit("grant", aWeekOfPro...) }, "Granted pro")
	s.expectGrants("ann", 1)
	asked := s.search("ann").submit("revoke", "reason", "Mistake")
	twice(func() page { return asked.confirm() }, "Revoked the grant")
	list := s.get("/console/findings")
	twice(func() page { return list.submit("dismiss-finding", "reason", "A mug") }, "Dismissed the finding")

	// The second click can come while the first is under way.
	form = s.search("ann")
	var both sync.WaitGroup
	for range 2 {
		same := form
		same.site = &site{World: s.World, t: t, config: s.config, header: s.header.Clone()}
		both.Go(func() {
			if p := same.submit("grant", aWeekOfPro...); !strings.Contains(p.body, "Granted pro") {
				t.Errorf("one of two clicks gave %d:\n%s", p.status, p.body)
			}
		})
	}
	both.Wait()
	s.expectGrants("ann", 2)
}

func TestAFormsAddressLeadsBackToItsPage(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Basic)
	s.get(s.search("ann").submit("grant", "when", "soon").url).expect(ok, cause("has_access"))
	s.get("/console/dismiss-finding?status=dismissed").expect(ok, "No finding matches")
	for _, route := range []string{"search", "sign-in", "sign-out", "filter"} {
		s.get("/console/"+route).expect(ok, "Who paid and has no access?")
	}
}

func TestARevokedKeysSignInSaysSo(t *testing.T) {
	s := newSite(t, apptest.New(t))
	secret := s.newKey("ann", record.ScopeOperator)
	_, err := s.Keys.Revoke(t.Context(), "ann", apptest.Tester)
	s.Must(err)
	s.send(http.MethodPost, "/console/sign-in", url.Values{"key": {secret}}).expect(http.StatusUnauthorized, "The key ann was revoked on 1 Jan 2027")
}

func TestSearchAndFiltersTakeIdsAsTheyArePasted(t *testing.T) {
	s := signedIn(t)
	s.Buy("bob", sample.Unmapped)
	bought := s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann", Email: "ann@example.com"})
	s.Flush()
	s.search("ann").submit("grant", aWeekOfPro...)
	sub := bought.Subscription
	for _, typed := range []string{
		`"ann"`, "[ann]", "“" + sub + "”", "(" + bought.Customer + ").", "`" + bought.Charge + "`", s.Shop.SubscriptionState(sub).ItemIDs[0],
		"https://dashboard.stripe.com/acct_1A/test/subscriptions/" + sub + "?tab=logs#top", "dashboard.stripe.com/payments/" + bought.PaymentIntent,
		"#INV-" + strings.TrimPrefix(bought.Invoice, "in_"), "Ann@Example.com",
	} {
		s.search(typed).expect(ok, `id="account">ann<`, cause("has_access"))
		s.get("/console/audit").submit("filter", "account", typed).expect(ok, `value="ann"`, "<b>grant</b>")
	}
	s.get("/console/findings").submit("filter", "account", "Bob").expect(ok, sample.Unmapped)
	s.search("user-12345").expect(ok, "Not found")
}

func TestCreditsAreNamedAndDated(t *testing.T) {
	s := signedIn(t)
	tangledCustomer(s.World, "dana")
	for i := range 60 {
		spend(s.World, "dana", 1, fmt.Sprint("job ", i))
	}
	s.search("dana").expect(ok, "on pro. Upgraded from basic", "200 tokens for good", "tokens expire on 21 Mar 2027", "The order of pack", "The subscription of pro", "The grant of 200 tokens", "Credits: 21 Dec 2026").
		lacks("Pass:", "A long report").follow("Older spends").expect(ok, "A long report", "job 0").lacks("job 59")
	s.search("dana").submit("grant", "features", "tokens={credits: 70, expires: 10d}", "lasts", "forever", "reason", "A trial").confirm().
		expect(ok, "Granted 70 tokens until 11 Jan 2027", "70 tokens expire on 11 Jan 2027").lacks("70 tokens for good", "extra features for")
}

func TestADismissedFindingCanBeReopened(t *testing.T) {
	s := signedIn(t)
	payForNoPlan(s.World, "ann")
	s.get("/console/findings").submit("dismiss-finding", "reason", "A mug").expect(ok, "No finding is open")
	s.get("/console/findings?status=dismissed").submit("reopen-finding").expect(ok, "Reopened the finding")
	s.get("/console/findings").expect(ok, "Urgent")
	s.get("/console/audit").expect(ok, "<b>finding.reopen</b>")
}

func TestAGrantWhosePaymentWentBackSaysSo(t *testing.T) {
	s := signedIn(t)
	charge := s.Buy("ann", sample.Pass).Charge
	s.search("ann").submit("grant", append(aWeekOfPro, "payment", charge)...)
	s.Shop.Refund(charge, 0)
	s.Flush()
	s.search("ann").expect(ok, "its payment went back", "It has since been refunded", "Revoke the grant")
}

func TestCompareNowNeverStaysWaitingInDev(t *testing.T) {
	s := signedIn(t)
	s.Settings.URL = onThisMachine
	s.Buy("ann", sample.Pro)
	stripeAnswers(s.World, http.StatusUnauthorized)
	s.get("/console/reconcile").submit("compare")
	s.Shop.Intercept(nil)
	// This resumes the run that stopped, and so starts no new one.
	s.get("/console/reconcile").submit("compare").expect(ok, "Compared with Stripe", "Compare now").lacks("about to start")
}

func TestALostDisputeOnASwitchToYearlyIsNotCalledPaid(t *testing.T) {
	s := withCreditsSignedIn(t)
	sub := s.Buy("ann", sample.Pro).Subscription
	s.Advance(10 * apptest.Day)
	s.Shop.Upgrade(sub, stripefake.One(sample.ProYearly), stripefake.Succeeds)
	s.Shop.SetDisputeStatus(s.Shop.Dispute(s.lastCharge(sub)), "lost")
	s.Flush()
	s.signIn("later", record.ScopeOperator)
	s.search("ann").expect(ok, "A dispute of the payment was lost", "Has access, for now").lacks("period is paid", "paid up", "More on", "More tokens arrive")
	if refill := s.Access("ann").Features["tokens"].RefillsAt; refill != nil && refill.Before(s.Shop.PeriodEnd(sub)) {
		t.Errorf("a refill is promised for %s", refill)
	}
}
