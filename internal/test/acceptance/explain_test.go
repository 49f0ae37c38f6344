package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// answers checks the first diagnosis, and that it and the notes say each of the texts.
func answers(t *testing.T, w *apptest.World, id string, cause explain.Cause, texts ...string) explain.Explanation {
	t.Helper()
	x := explained(t, w, id)
	d := x.Diagnoses[0]
	said := []string{d.Summary, d.Next, d.Takes, d.Command}
	for _, note := range x.Notes {
		said = append(said, note.Text)
	}
	equal(t, "the cause, from "+id, d.Cause, cause)
	for _, text := range texts {
		contains(t, "what is said of "+id, strings.Join(said, " "), text)
	}
	return x
}

// told is an account's history in words, oldest first, and its stints.
func told(x explain.Explanation) (story, stints []string) {
	for _, entry := range x.Story {
		story = append([]string{strings.TrimSpace(entry.What + " " + entry.Access)}, story...)
	}
	for _, s := range x.Stints {
		stints = append(stints, fmt.Sprintf("%s %s %s to %s", s.Plan, s.Kind, s.From.UTC().Format("2 Jan"), s.Until.UTC().Format("2 Jan")))
	}
	return story, stints
}

func TestExplainOnePayerWithTwoAccounts(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Email: "Jane.Doe@Example.com", Metadata: map[string]string{"account_id": "b"}})
	buy := func(account string) string {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: account}).Subscription
	}
	buy("a")
	second := buy("b")
	w.Advance(5 * day)
	w.Shop.Cancel(second)
	w.Flush()
	x := answers(t, w, "b", explain.Expired, "Access to pro ended on 6 Jan 2027", "also paid for the account a, which has pro until 4 Feb 2027")
	equal(t, "the diagnoses", len(x.Diagnoses), 1)
	for _, typed := range []string{
		"jane.doe@example.com", "Jane Doe <Jane.Doe@Example.com>", `"Doe, Jane" <jane.doe@example.com>,`, "mailto:jane.doe@example.com", "MAILTO:jane.doe%40example.com?subject=Help",
	} {
		answers(t, w, typed, explain.HasAccess, "a has access", "also paid for the account b, which has no paid access now")
	}
}

func TestExplainAMoveFromEachSide(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Advance(5 * day)
	w.Must(w.Desk.Link(t.Context(), bought.Subscription, "newco", record.Actor{Operator: "boss", Reason: "The firm was sold"}))
	for _, id := range []string{"newco", bought.Subscription, bought.Customer, bought.Charge} {
		answers(t, w, id, explain.HasAccess, "linked by boss on 6 Jan 2027: The firm was sold.", "Stripe names the account ann")
	}
	story, stints := told(answers(t, w, "ann", explain.LinkedElsewhere, "The firm was sold", "The account newco loses pro until 4 Feb 2027"))
	equal(t, "what ann is told last", story[len(story)-1], "The subscription was moved to another account. Access to pro ended.")
	equal(t, "ann's stints", stints, []string{"pro paid 1 Jan to 6 Jan"})
}

func TestExplainLeadsWithTheLatestLoss(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	order := w.Buy("ann", sample.Lifetime)
	w.Shop.Decline(renew(w, w.Buy("ann", sample.Pro).Subscription))
	w.Shop.Dispute(order.Charge)
	w.Flush()
	w.Advance(8 * day)
	answers(t, w, "ann", explain.Expired, "Access to pro ended on 8 Feb 2027. The renewal of 1 Feb 2027 failed.", "Stripe will retry",
		"they have lifetime for good", "A dispute of the payment of", "If it is lost")
	w.Advance(100 * day)
	answers(t, w, "ann", explain.HasAccess, "for good")
}

func TestExplainADismissedEvent(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "ann"})
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
	w.Flush()
	w.Shop.Intercept(nil)
	failed, err := w.Ledger.List(t.Context(), ledger.Filter{Status: record.Failed})
	w.Must(err)
	for _, event := range failed {
		w.Must(w.Ledger.Dismiss(t.Context(), event.ID, record.Actor{Operator: "boss", Reason: "noise"}))
	}
	answers(t, w, "ann", explain.EventDismissed, "was dismissed on 1 Jan 2027", "they have pass until 31 Jan 2027", "paidup sync cs_")
}

func TestExplainWhatIsNotFound(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("paying-user", sample.Pro).Subscription
	for typed, near := range map[string][]string{
		"Paying-User": {"paying-user"}, "paying_user": {"paying-user"}, "payign-user": {"paying-user"},
		"https://example.com/subscriptions/" + sub: {sub}, "sub_nope": nil, "nobody@example.com": nil, "<@>": nil,
	} {
		x := explained(t, w, typed)
		equal(t, typed+" is found", x.Found, false)
		equal(t, "what is near "+typed, x.Near, near)
	}
}

func upgradedThenRefunded(w *apptest.World) {
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(10 * day)
	w.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Succeeds)
	w.Flush()
	pass := w.Buy("ann", sample.Pass)
	w.Buy("ann", sample.Unmapped)
	w.Advance(5 * day)
	w.Shop.Refund(pass.Charge, 0)
	w.Flush()
}

func TestExplainTellsThePastAsItWas(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	upgradedThenRefunded(w)
	story, stints := told(explained(t, w, "ann"))
	equal(t, "the story", story, []string{
		"Subscribed to basic. Gives basic until 4 Feb 2027.",
		"Upgraded from basic to pro. Paid 13.55 USD. Gives pro until 4 Feb 2027.",
		"Bought pass. Gives pass until 10 Feb 2027.",
		"Subscribed. Gives no access.",
		"The payment of 15.00 USD was refunded. Access to pass ended.",
	})
	equal(t, "the stints", stints, []string{"pass pass 11 Jan to 16 Jan", "basic paid 1 Jan to 11 Jan", "pro paid 11 Jan to 1 Feb", "pro grace 1 Feb to 4 Feb"})
}

func TestExplainItemsWithDifferentEnds(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	items := []stripefake.Item{{Price: sample.ProYearly, Quantity: 1}, {Price: sample.Seat, Quantity: 3}}
	sub := w.Shop.Subscribe(stripefake.Subscription{Items: items, Metadata: map[string]string{"account_id": "ann"}}).Subscription
	w.Flush()
	w.Shop.Decline(renew(w, sub))
	w.Flush()
	answers(t, w, "ann", explain.HasAccess, "3 × seats until 8 Feb 2027", "Unless it is paid, access to seats ends on 8 Feb 2027")
	w.Advance(8 * day)
	answers(t, w, "ann", explain.Expired, "Access to seats ended on 8 Feb 2027, and the rest of the subscription runs on", "they have pro until")
}

func TestExplainOrdersOutsideCheckout(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	named := func(account string) map[string]string { return map[string]string{"account_id": account} }
	bill := func(account string, line stripefake.Line) stripefake.Bought {
		defer w.Flush()
		return w.Shop.Bill(stripefake.Invoice{Metadata: named(account), Lines: []stripefake.Line{line}})
	}
	bill("later", stripefake.Line{Product: "prod_Pro", Amount: 5000, From: apptest.Start.AddDate(0, 1, 0), Until: apptest.Start.AddDate(0, 3, 0)})
	answers(t, w, "later", explain.NotBegun, "Paid for pro from 1 Feb 2027 until 1 Apr 2027")

	w.Shop.CreditNote(bill("credited", stripefake.Line{Price: sample.Lifetime}).Invoice, 500, stripefake.ToBalance)
	w.Flush()
	answers(t, w, "credited", explain.HasAccess, "The invoice was paid on 1 Jan 2027", "A credit note gave back 5.00 USD", "access stays")

	bare := w.Shop.TakePayment(stripefake.Payment{Amount: 700, Metadata: named("bare")})
	w.Flush()
	answers(t, w, bare.PaymentIntent, explain.EventNeverCame, "takes no event for a payment of this kind")
	_, err := w.Desk.Sync(t.Context(), bare.PaymentIntent, apptest.Tester)
	w.Must(err)
	answers(t, w, "bare", explain.PaidWithoutAccess, "under paidup_plan", "paidup sync "+bare.PaymentIntent)

	push(t, w, reportOthers)
	answers(t, w, "credited", explain.PaidWithoutAccess, "set other_payments to apply", "paidup catalog push FILE")
	push(t, w, "policy: {other_payments: ignore}\n")
	answers(t, w, "credited", explain.PaidWithoutAccess, "ignores such payments", "import --history")
}

func TestExplainASetupFeeIsNoLoss(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Shop.AddInvoiceItems(sub, stripefake.Line{Amount: 900})
	invoice := renew(w, sub)
	w.Shop.Pay(invoice)
	w.Flush()
	equal(t, "the diagnoses", len(answers(t, w, invoice, explain.HasAccess, "It renews on 1 Mar 2027").Diagnoses), 1)
}

func TestExplainSubscriptionsThatGiveNothing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	late, stuck := w.Buy("late", sample.Pro).Subscription, w.Buy("stuck", sample.Pro).Subscription
	invoice := renew(w, late)
	w.Shop.Decline(invoice)
	w.Shop.FailFinalization(renew(w, stuck))
	w.Shop.Cancel(late)
	w.Flush()
	w.Advance(3*day - time.Hour)
	w.Shop.Pay(invoice)
	w.Flush()
	w.Chores()
	answers(t, w, "late", explain.PaidWithoutAccess, "paid after the subscription had been canceled", "Grant pro until 1 Mar 2027", "refund "+invoice)
	w.Advance(2 * time.Hour)
	answers(t, w, "stuck", explain.ActiveWithoutAccess, "Stripe calls this subscription active", "ended on 4 Feb 2027", "still a draft")
}

func TestExplainStopsLeadingWithADismissedFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Pro)
	mug := w.Shop.TakePayment(stripefake.Payment{Amount: 900, Metadata: map[string]string{"account_id": "ann"}}).PaymentIntent
	_, err := w.Desk.Sync(t.Context(), mug, apptest.Tester)
	w.Must(err)
	answers(t, w, "ann", explain.PaidWithoutAccess)
	_, err = w.Findings.Dismiss(t.Context(), mug, "", record.Actor{Operator: "boss", Reason: "A mug"})
	w.Must(err)
	answers(t, w, "ann", explain.HasAccess)
	answers(t, w, mug, explain.PaidWithoutAccess, "Its finding has been dismissed")
}

func TestARefundedUpgradeIsNotToldAsADowngrade(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(10 * day)
	w.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Succeeds)
	w.Flush()
	w.Shop.Refund(w.Shop.SubscriptionState(sub).Invoices[1].Charges[0].ID, 0)
	w.Flush()
	story, _ := told(explained(t, w, "ann"))
	contains(t, "the last of the story", story[len(story)-1], "Fell back to basic. The payment of 13.55 USD was refunded.")
}
