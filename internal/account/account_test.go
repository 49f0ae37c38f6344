package account_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var anns = map[string]string{"account_id": "ann"}

func renew(w *apptest.World, subscription string, outcome stripefake.Outcome) (invoice string) {
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(subscription))
	invoice = w.Shop.Renew(subscription)
	w.Shop.Attempt(invoice, outcome)
	w.Flush()
	return invoice
}

// describe gives each of an account's purchases in a line, by id.
func describe(t *testing.T, w *apptest.World, id entitlement.AccountID) map[string]string {
	t.Helper()
	overview, err := w.Accounts.Overview(t.Context(), id)
	w.Must(err)
	lines := map[string]string{}
	for _, p := range overview.Purchases {
		words := []string{string(p.State)}
		for _, plan := range p.Plans {
			words = append(words, plan.Plan)
		}
		for i, date := range []*time.Time{p.RenewsAt, p.EndsAt, p.TrialEndsAt, p.AccessUntil} {
			if date != nil {
				words = append(words, []string{"renews", "ends", "trial", "access"}[i], date.Format("01-02"))
			}
		}
		if !p.HasAccess {
			words = append(words, "(no access)")
		}
		lines[p.ID] = strings.Join(words, " ")
	}
	return lines
}

func TestASubscriptionsStateAndDates(t *testing.T) {
	type story struct {
		terms stripefake.Subscription
		then  func(w *apptest.World, b stripefake.Bought)
		want  string
	}
	cancelLater := func(w *apptest.World, b stripefake.Bought) { w.Shop.CancelAtPeriodEnd(b.Subscription) }
	for name, s := range map[string]story{
		"paid":            {want: "active pro renews 02-01 access 02-04"},
		"trial":           {terms: stripefake.Subscription{TrialDays: 14}, want: "trialing pro renews 01-15 trial 01-15 access 01-18"},
		"canceling":       {then: cancelLater, want: "canceling pro ends 02-01 access 02-01"},
		"canceling trial": {stripefake.Subscription{TrialDays: 14}, cancelLater, "canceling pro ends 01-15 trial 01-15 access 01-15"},
		"canceling after a renewal": {want: "canceling pro renews 02-01 ends 03-02 access 02-04", then: func(w *apptest.World, b stripefake.Bought) {
			w.Shop.CancelAt(b.Subscription, apptest.Start.Add(60*apptest.Day))
		}},
		"canceled":       {then: func(w *apptest.World, b stripefake.Bought) { w.Shop.Cancel(b.Subscription) }, want: "ended pro ends 01-01 (no access)"},
		"first declined": {terms: stripefake.Subscription{Payment: stripefake.Declines}, want: "payment_failed pro (no access)"},
		"debit":          {terms: stripefake.Subscription{Payment: stripefake.Processing}, want: "payment_pending pro renews 02-01 access 01-15"},
		"renewal declined": {want: "payment_failed pro renews 03-01 access 02-08", then: func(w *apptest.World, b stripefake.Bought) {
			renew(w, b.Subscription, stripefake.Declines)
		}},
		"emailed": {terms: stripefake.Subscription{DaysUntilDue: 10}, want: "active pro renews 02-01 access 01-18"},
		"overdue": {stripefake.Subscription{DaysUntilDue: 10}, func(w *apptest.World, _ stripefake.Bought) { w.Shop.Advance(11 * apptest.Day) }, "overdue pro renews 02-01 access 01-18"},
		"paused":  {then: func(w *apptest.World, b stripefake.Bought) { w.Shop.Pause(b.Subscription) }, want: "paused pro (no access)"},
		"refunded": {want: "refunded pro renews 02-01 (no access)", then: func(w *apptest.World, b stripefake.Bought) {
			w.Shop.Refund(b.Charge, 2900)
		}},
		"disputed": {then: func(w *apptest.World, b stripefake.Bought) { w.Shop.Dispute(b.Charge) }, want: "disputed pro renews 02-01 access 02-04"},
	} {
		t.Run(name, func(t *testing.T) {
			w := apptest.New(t)
			s.terms.Customer, s.terms.Items, s.terms.Metadata = w.Shop.AddCustomer(stripefake.Customer{}), stripefake.One(sample.Pro), anns
			bought := w.Shop.Subscribe(s.terms)
			if w.Flush(); s.then != nil {
				s.then(w, bought)
				w.Flush()
			}
			if got := describe(t, w, "ann")[bought.Subscription]; got != s.want {
				t.Errorf("got %q; want %q", got, s.want)
			}
		})
	}
}

func TestAnOrdersStateAndDates(t *testing.T) {
	w := apptest.New(t)
	ended := w.Buy("ann", sample.Pass)
	w.Advance(31 * apptest.Day)
	pass, refunded, forGood := w.Buy("ann", sample.Pass), w.Buy("ann", sample.Lifetime), w.Buy("ann", sample.Lifetime)
	w.Shop.Refund(refunded.Charge, 10000)
	clearing := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: stripefake.Processing})
	w.Flush()
	if diff := cmp.Diff(map[string]string{
		ended.Session:    "ended pass ends 01-31 (no access)",
		pass.Session:     "active pass ends 03-03 access 03-03",
		refunded.Session: "refunded lifetime (no access)",
		forGood.Session:  "active lifetime",
		clearing.Session: "payment_pending lifetime (no access)",
	}, describe(t, w, "ann")); diff != "" {
		t.Error(diff)
	}
}

func TestPaymentsListEachInvoiceOnce(t *testing.T) {
	w := apptest.New(t)
	bought := buyAs(w, "", "ann", sample.Pro, sample.Lifetime)
	w.Shop.CreditNote(bought.Invoice, 300, stripefake.ToBalance)
	w.Shop.Refund(bought.Charge, 100)
	w.Advance(time.Hour)
	emailed := w.Shop.Subscribe(stripefake.Subscription{Customer: w.Shop.AddCustomer(stripefake.Customer{}), Items: stripefake.One(sample.Basic), Metadata: anns, DaysUntilDue: 10})
	declined := renew(w, bought.Subscription, stripefake.Declines)

	page, err := w.Accounts.Payments(t.Context(), "ann", "")
	w.Must(err)
	var got []string
	for _, p := range page.Payments {
		got = append(got, fmt.Sprint(p.ID, " ", p.Purchase, " ", p.State, " ", p.Refunded, p.CreditNotes, p.Payable))
	}
	if diff := cmp.Diff([]string{
		declined + " " + bought.Subscription + " failed 0 0 true",
		emailed.Invoice + " " + emailed.Subscription + " open 0 0 true",
		bought.Invoice + " " + bought.Subscription + " partly_refunded 100 300 false",
	}, got); diff != "" {
		t.Error(diff)
	}
	if url, err := w.Accounts.PaymentURL(t.Context(), "ann", declined); err != nil || !strings.HasSuffix(url, declined) {
		t.Errorf("the page to pay is %q, %v", url, err)
	}
}

func TestPagesHoldEverythingOnce(t *testing.T) {
	w := apptest.New(t)
	var bought, granted []string
	for i := range account.PageSize + 3 {
		bought, granted = append(bought, buyAs(w, "", "ann", sample.Lifetime).Session), append(granted, fmt.Sprint("user", i))
		_, err := w.Desk.Grant(t.Context(), support.GrantRequest{Account: entitlement.AccountID(granted[i]), Plan: "pro", Forever: true, Reason: "r"}, "tester", "")
		w.Must(err)
	}
	w.Flush()
	expectPages := func(want []string, read func(cursor string) ([]string, *string)) {
		t.Helper()
		first, next := read("")
		if len(first) != account.PageSize || next == nil {
			t.Fatalf("the first page has %d, and next is %v", len(first), next)
		}
		rest, last := read(*next)
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(append(first, rest...)))); diff != "" || last != nil {
			t.Errorf("next is %v after %s", last, diff)
		}
	}
	expectPages(bought, func(cursor string) (ids []string, next *string) {
		page, err := w.Accounts.Payments(t.Context(), "ann", cursor)
		w.Must(err)
		for _, p := range page.Payments {
			ids = append(ids, p.ID)
		}
		return ids, page.Next
	})
	expectPages(granted, func(cursor string) (ids []string, next *string) {
		page, err := w.Accounts.Page(t.Context(), account.Filter{Plan: "pro"}, cursor)
		w.Must(err)
		for _, row := range page.Accounts {
			ids = append(ids, string(row.Account))
		}
		return ids, page.Next
	})
}

func TestTheFirstPageOfPaymentsDoesNotReadOldOrders(t *testing.T) {
	w := apptest.New(t)
	var newestFirst []string
	for range 2*account.PageSize + 1 {
		w.Shop.Advance(31 * apptest.Day)
		newestFirst = slices.Insert(newestFirst, 0, buyAs(w, "", "ann", sample.Pass).Session)
		w.Flush()
	}
	var got []string
	var calls [][]string
	for cursor := new(""); cursor != nil; {
		w.AWS.Take()
		page, err := w.Accounts.Payments(t.Context(), "ann", *cursor)
		w.Must(err)
		for _, p := range page.Payments {
			got = append(got, p.ID)
		}
		cursor, calls = page.Next, append(calls, w.AWS.Take())
	}
	if diff := cmp.Diff(newestFirst, got); diff != "" {
		t.Error(diff)
	}
	if len(calls[0]) >= len(calls[2]) {
		t.Errorf("the first page made the calls %v, and the last %v", calls[0], calls[2])
	}
}

func TestAPageOfPaymentsTakesNoMoreCallsForALongHistory(t *testing.T) {
	w := apptest.New(t)
	subscription := w.Buy("ann", sample.Pro).Subscription
	callsWith := func(payments int) []string {
		for n := range payments {
			entry := record.NewPayment(subscription, fmt.Sprint("in_old", n))
			entry.Payment = entitlement.Payment{ID: fmt.Sprint("in_old", n), State: entitlement.Paid, Created: record.Time(n + 1)}
			w.Must(w.Store.Commit(t.Context(), record.Set(entry)))
		}
		w.AWS.Take()
		page, err := w.Accounts.Payments(t.Context(), "ann", "")
		w.Must(err)
		if got, want := page.Payments[1].ID, fmt.Sprint("in_old", payments-1); got != want {
			t.Errorf("the newest of the old payments is %s, not %s", got, want)
		}
		return w.AWS.Take()
	}
	if diff := cmp.Diff(callsWith(110), callsWith(300)); diff != "" {
		t.Error(diff)
	}
}

func TestTheExportHoldsEachAccountOnce(t *testing.T) {
	// With this many features, a page ends within a batch and long before a thousand accounts.
	catalog := sample.Catalog()
	for i := range 80 {
		catalog.Free[fmt.Sprint("feature", i)] = entitlement.Unlimited
	}
	w := apptest.New(t, func(o *local.Options) { o.Catalog = &catalog })
	var want, got []entitlement.AccountID
	for i := range 2 * account.PageSize {
		want = append(want, entitlement.AccountID(fmt.Sprint("user", i)))
		_, err := w.Desk.Grant(t.Context(), support.GrantRequest{Account: want[i], Plan: "pro", Forever: true, Reason: "r"}, "tester", "")
		w.Must(err)
	}
	pages := 0
	for next := new(""); next != nil; pages++ {
		page, err := w.Accounts.ExportPage(t.Context(), *next)
		w.Must(err)
		for _, answer := range page.Entitlements {
			got = append(got, answer.Account)
		}
		next = page.Next
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || pages != 2 {
		t.Errorf("%d pages: %s", pages, diff)
	}
}

func TestAnAccountIsListedByWhatItIsOnOrWasLastOn(t *testing.T) {
	w := apptest.New(t)
	for _, id := range []string{"stayed", "left"} {
		w.Shop.Cancel(w.Buy(id, sample.Pro).Subscription)
	}
	w.Advance(time.Hour)
	w.Shop.Cancel(w.Buy("left", sample.Basic).Subscription)
	w.Shop.CheckOut(stripefake.Checkout{ClientReferenceID: "stayed", Items: []stripefake.Item{{Price: sample.Basic, Quantity: 1}, {Price: sample.Seat, Quantity: 4}}})
	w.Flush()
	for filter, want := range map[account.Filter]string{
		{}:                     "left basic 1 ended false, stayed basic 1 active true, stayed seats 4 active true",
		{State: account.Ended}: "left basic 1 ended false",
		{Plan: "seats"}:        "stayed seats 4 active true",
	} {
		var got []string
		for listed, err := range w.Accounts.List(t.Context(), filter) {
			w.Must(err)
			for _, r := range listed.Rows {
				got = append(got, fmt.Sprintf("%s %s %d %s %t", r.Account, *r.Plan, r.Quantity, r.State, r.HasAccess))
			}
		}
		if slices.Sort(got); strings.Join(got, ", ") != want {
			t.Errorf("%+v lists %q; want %q", filter, got, want)
		}
	}
}
