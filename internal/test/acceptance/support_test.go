package acceptance

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func explained(t *testing.T, w *apptest.World, id string) explain.Explanation {
	t.Helper()
	x, err := w.Explainer.Explain(t.Context(), id)
	w.Must(err)
	return x
}

func TestEachDiagnosis(t *testing.T) {
	t.Parallel()
	const email, exception = "ann@example.com", "paidup grant --for 7d --reason REASON ann PLAN"
	type bought = stripefake.Bought
	buy := func(w *apptest.World, account, price string, payment stripefake.Outcome) bought {
		return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account, Email: email, Payment: payment})
	}
	paid := func(w *apptest.World, account, price string) bought {
		defer w.Flush()
		return buy(w, account, price, stripefake.Succeeds)
	}
	for name, tc := range map[string]struct {
		cause   explain.Cause
		arrange func(*apptest.World) bought
		// SUB, CUS and EVT in command stand for the ids.
		command, says string
		// By other ids, there is no such account, or nothing is wrong.
		onlyByEmail, onlyByAccount bool
	}{
		"has access": {cause: explain.HasAccess, says: "until 4 Feb 2027", arrange: func(w *apptest.World) bought { return paid(w, "ann", sample.Pro) }},
		"no purchase": {cause: explain.NeverPaid, command: "paidup explain EMAIL", says: "No purchase was found", arrange: func(w *apptest.World) bought {
			w.Buy("someone else", sample.Pro)
			return bought{}
		}},
		"never paid": {cause: explain.NeverPaid, command: exception, says: "payment failed", arrange: func(w *apptest.World) bought {
			b := buy(w, "ann", sample.Pass, stripefake.Processing)
			w.Shop.SettleDebit(b.PaymentIntent, false)
			w.Flush()
			return b
		}},
		"payment pending": {cause: explain.PaymentPending, command: exception, says: "not cleared", arrange: func(w *apptest.World) bought {
			defer w.Flush()
			return buy(w, "ann", sample.Pass, stripefake.Processing)
		}},
		"event failed": {cause: explain.EventFailed, command: "paidup events replay EVT", says: "rejected by Stripe", arrange: func(w *apptest.World) bought {
			b := buy(w, "ann", sample.Pro, stripefake.Succeeds)
			w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 400} })
			defer w.Shop.Intercept(nil)
			w.Flush()
			return b
		}},
		"event queued": {cause: explain.EventPending, command: "paidup sync SUB", says: "waiting in the queue", arrange: func(w *apptest.World) bought {
			defer func() { w.Deliver(w.Shop.TakeEvents()...) }()
			return buy(w, "ann", sample.Pro, stripefake.Succeeds)
		}},
		"event never came": {cause: explain.EventNeverCame, command: "paidup sync SUB", says: "Subscribed to pro", arrange: func(w *apptest.World) bought {
			return buy(w, "ann", sample.Pro, stripefake.Succeeds)
		}},
		"unlinked": {cause: explain.Unlinked, command: "paidup link CUS ACCOUNT", says: "held under cus_", onlyByEmail: true, arrange: func(w *apptest.World) bought {
			return paid(w, "", sample.Pro)
		}},
		"linked elsewhere": {cause: explain.LinkedElsewhere, command: "paidup link SUB ann", says: "in the account bob", onlyByAccount: true, arrange: func(w *apptest.World) bought {
			b := paid(w, "ann", sample.Pro)
			link(t, w, b.Subscription, "bob")
			return b
		}},
		"unmapped": {cause: explain.PriceNotInCatalog, command: "paidup catalog push FILE", says: sample.Unmapped, arrange: func(w *apptest.World) bought {
			return paid(w, "ann", sample.Unmapped)
		}},
		"refunded": {cause: explain.Refunded, command: exception, says: "refunded in full", arrange: func(w *apptest.World) bought {
			defer w.Flush()
			b := paid(w, "ann", sample.Pro)
			w.Shop.Refund(b.Charge, 0)
			return b
		}},
		"disputed": {cause: explain.Disputed, command: exception, says: "was lost", arrange: func(w *apptest.World) bought {
			defer w.Flush()
			b := paid(w, "ann", sample.Lifetime)
			w.Shop.SetDisputeStatus(w.Shop.Dispute(b.Charge), "lost")
			return b
		}},
		"grace ran out": {cause: explain.Expired, command: exception, says: "ended on 8 Feb 2027", arrange: func(w *apptest.World) bought {
			b := paid(w, "ann", sample.Pro)
			w.Shop.Decline(renew(w, b.Subscription))
			w.Flush()
			w.Advance(8 * day)
			return b
		}},
		"pass ran out": {cause: explain.Expired, command: exception, says: "ended on 31 Jan 2027", arrange: func(w *apptest.World) bought {
			defer w.Advance(31 * day)
			return paid(w, "ann", sample.Pass)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			b := tc.arrange(w)
			ids := []string{email, b.Customer, b.Subscription, b.Session, b.Invoice, b.Charge, b.PaymentIntent}
			if events, err := w.Ledger.List(t.Context(), ledger.Filter{Limit: 1}); err == nil && len(events) > 0 && b.Session != "" {
				ids = append(ids, events[0].ID)
			}
			if tc.onlyByAccount {
				ids = nil
			}
			if !tc.onlyByEmail {
				ids = append(ids, "ann")
			}
			before := dump(t, w)
			for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id == "" }) {
				d := explained(t, w, id).Diagnoses[0]
				equal(t, "the cause, from "+id, d.Cause, tc.cause)
				equal(t, "the command, from "+id, d.Command, strings.NewReplacer("SUB", b.Subscription, "CUS", b.Customer, "EVT", d.Event).Replace(tc.command))
				contains(t, "the summary, from "+id, d.Summary, tc.says)
			}
			equal(t, "the table afterwards", dump(t, w), before)
		})
	}
}

func TestExplainWhileStripeIsDown(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 503} })
	for id, cause := range map[string]explain.Cause{"ann": explain.HasAccess, bought.Customer: explain.HasAccess, "ann@example.com": explain.Unknown} {
		x := explained(t, w, id)
		equal(t, "the cause, from "+id, x.Diagnoses[0].Cause, cause)
		contains(t, "the error, from "+id, x.StripeError, "answered 503")
		equal(t, "the address is in the error", strings.Contains(x.StripeError, "example.com"), false)
	}
}

func TestASuggestedCommandKeepsAnAccountAsText(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	const account = `-x'; rm $(y)`
	w.Shop.Refund(w.Buy(account, sample.Pass).Charge, 0)
	w.Flush()
	equal(t, "the command", explained(t, w, account).Diagnoses[0].Command, `paidup grant --for 7d --reason REASON -- '-x'"'"'; rm $(y)' PLAN`)
}

func grant(t *testing.T, w *apptest.World, r support.GrantRequest) (*record.Grant, error) {
	t.Helper()
	r.Account, r.Plan, r.Reason = cmp.Or(r.Account, "ann"), cmp.Or(r.Plan, "pro"), cmp.Or(r.Reason, "goodwill")
	return w.Desk.Grant(t.Context(), r, "tester", "")
}

func TestCase30AGrantSurvives(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	g, err := grant(t, w, support.GrantRequest{For: "10d"})
	w.Must(err)
	equal(t, "differences", compare(t, w, daily).DifferenceCount, 0)
	w.Shop.Cancel(w.Buy("ann", sample.Basic).Subscription)
	w.Flush()
	push(t, w, teamPlan)
	w.Expect("ann", "export", "2027-01-11 09:00")
	equal(t, "projects at its end", w.AccessAt("ann", g.Until.UTC()).Features["projects"].Limit, 1)

	for range 2 {
		_, err = w.Desk.Revoke(t.Context(), g.ID, record.Actor{Operator: "boss", Reason: "a mistake"})
		w.Must(err)
	}
	w.Expect("ann", "export", "none")
	var entries []string
	for _, e := range export(t, w, "ann").Audit {
		entries = append(entries, fmt.Sprint(e.Action, " by ", e.Operator, ": ", e.Reason))
	}
	slices.Sort(entries)
	equal(t, "the audit list", entries, []string{"grant by tester: goodwill", "revoke by boss: a mistake"})
}

func TestWhenAGrantEnds(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Pro)
	w.Buy("bob", sample.Lifetime)
	for want, r := range map[string]support.GrantRequest{
		"2027-02-11T09:00:00Z":    {For: "10d", AfterCurrent: true},
		"2027-01-11T09:00:00Z":    {For: "10d", AfterCurrent: true, Account: "bob"},
		"2027-03-01T23:59:59Z":    {Until: "1 mar 2027"},
		"2027-03-01T08:00:00Z":    {Until: "2027-03-01T09:00:00+01:00"},
		"9999-12-31T23:59:59Z":    {Forever: true},
		"put the year first":      {Until: "01/03/2027"},
		"in the past":             {Until: "2026-12-31"},
		"exactly one of":          {For: "1d", Forever: true},
		"has that plan for good":  {For: "1d", AfterCurrent: true, Account: "bob", Plan: "lifetime"},
		"a reason is required":    {For: "1d", Reason: " "},
		`no plan "gold"; it has:`: {For: "1d", Plan: "gold"},
	} {
		if g, err := grant(t, w, r); err != nil {
			contains(t, "the error", err.Error(), want)
		} else {
			equal(t, "the end", g.Until.String(), want)
		}
	}
}

func TestAGrantsPaymentMustBePaid(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	paid, refunded := w.Buy("", sample.Pro), w.Buy("", sample.Pass)
	w.Shop.Refund(refunded.Charge, 0)
	debit := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), Payment: stripefake.Processing})
	open := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), LeaveOpen: true})
	for _, id := range []string{
		refunded.Charge, refunded.Session, refunded.PaymentIntent, debit.Invoice, debit.PaymentIntent, debit.Session, open.Session, "in_none", paid.Customer,
	} {
		_, err := grant(t, w, support.GrantRequest{For: "1d", Payment: id})
		equal(t, id+" is refused", errors.Is(err, support.ErrNotPaid), true)
	}
	w.Expect("ann", "export", "none")
	for _, id := range []string{paid.Invoice, paid.Charge, paid.PaymentIntent, paid.Session, w.Shop.Charge(paid.Customer, 100)} {
		g, err := grant(t, w, support.GrantRequest{For: "1d", Payment: id})
		w.Must(err)
		equal(t, "the status of "+id, g.PaymentStatus, "paid")
	}
}

func TestErasureIsForGood(t *testing.T) {
	t.Parallel()
	const ann, story = "ann-7f3a", "her mother is ill"
	w := apptest.New(t)
	w.Chores()
	w.Out.AppAnswers(http.StatusBadGateway)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": ann}})
	checkOut := func(price, reference string) stripefake.Bought {
		return w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(price), ClientReferenceID: reference})
	}
	own, givenAway, others := checkOut(sample.Pro, ann), checkOut(sample.Lifetime, ann), checkOut(sample.Seat, "cy")
	checkOut(sample.Unmapped, "")
	w.Flush()
	link(t, w, givenAway.Session, "bob")
	link(t, w, w.Buy("", sample.Basic).Customer, ann)
	_, err := grant(t, w, support.GrantRequest{Account: ann, For: "9d", Reason: story, Evidence: story})
	w.Must(err)
	_, err = grant(t, w, support.GrantRequest{Account: "bob", For: "9d", Reason: "a friend of " + ann + ", " + story})
	w.Must(err)
	unseen(w, ann, sample.Pass)
	unseen(w, ann, sample.ProYearly)
	w.Chores()

	plan, err := w.Desk.PlanErasure(t.Context(), ann)
	w.Must(err)
	equal(t, "purchases, grants and those still billing", []int{plan.Purchases, plan.Grants, len(plan.StillBilling)}, []int{3, 1, 3})
	w.Advance(time.Minute)
	w.Must(w.Desk.Erase(t.Context(), ann, "tester"))
	w.Must(w.Desk.BlankNotes(t.Context(), plan.Mentions))
	gone := func(when string) {
		t.Helper()
		for key, item := range dump(t, w) {
			if strings.Contains(item, ann) || strings.Contains(item, story) {
				t.Errorf("%s, %s still holds it: %s", when, key, item)
			}
		}
		equal(t, "features "+when, w.Access(ann).Features.Names(), []string{"projects"})
		equal(t, "findings "+when, findings(t, w), nil)
		w.Expect("bob", "export", "never")
		equal(t, "Cy's sources", w.Access("cy").Features["seats"].Sources, []string{others.Subscription})
	}
	gone("after erasing")

	events, err := w.Ledger.List(t.Context(), ledger.Filter{Status: record.Done})
	w.Must(err)
	for _, event := range events {
		w.Must(w.Ledger.Replay(t.Context(), event.ID, apptest.Tester))
	}
	w.Drain()
	gone("after replaying")
	compare(t, w, daily)
	gone("after reconciling")
	equal(t, "differences after that", compare(t, w, dryRun).DifferenceCount, 0)
	w.Shop.Pay(renew(w, own.Subscription))
	w.Shop.SetMetadata(customer, "note", "x")
	w.Flush()
	_, err = w.Desk.Sync(t.Context(), customer, apptest.Tester)
	w.Must(err)
	gone("after a renewal and a sync")
	equal(t, "the diagnosis", explained(t, w, own.Subscription).Diagnoses[0].Cause, explain.Erased)

	back := w.Buy(ann, sample.Pass)
	equal(t, "sources once she buys again", w.Access(ann).Features["export"].Sources, []string{back.Session})
}

func TestNoPersonIsStoredOrLogged(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann", Email: "ann@example.org"})
	w.Shop.Decline(renew(w, bought.Subscription))
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault {
		return &stripefake.Fault{Status: 502, Body: "for ann@example.org"}
	})
	w.Flush()
	explained(t, w, "ann@example.org")
	held := fmt.Sprint(dump(t, w))
	w.Shop.Intercept(nil)
	w.Advance(time.Minute)
	w.Chores()
	equal(t, "emails sent", len(w.Out.Mails()), 1)
	held += fmt.Sprint(dump(t, w), w.Out.Log())
	contains(t, "the log", held, "an event was not applied")
	for _, private := range []string{"example.org", w.Shop.Key(), sample.WebhookSecret, w.APIKey, "v1="} {
		equal(t, private+" is held", strings.Contains(held, private), false)
	}
}
