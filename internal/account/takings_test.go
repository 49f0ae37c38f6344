package account_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestEveryPaymentIsListedWithThePlansThatItPaidFor(t *testing.T) {
	for _, imported := range []bool{false, true} {
		w := apptest.New(t)
		next := map[bool]func(){false: w.Flush, true: w.Lose}[imported]
		ann := w.Shop.CheckOut(stripefake.Checkout{Items: append(stripefake.One(sample.Basic), stripefake.One(sample.Pass)...), ClientReferenceID: "ann"})
		next()
		w.Shop.Advance(apptest.Day)
		w.Shop.Refund(w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "bob"}).Charge, 2500)
		for _, price := range []string{sample.Pro, sample.Unmapped} {
			w.Shop.Change(ann.Subscription, stripefake.Change{Items: stripefake.One(price), Proration: stripefake.NoProration})
			w.Shop.AdvanceTo(w.Shop.PeriodEnd(ann.Subscription))
			w.Shop.Pay(w.Shop.Renew(ann.Subscription))
			next()
		}
		_, err := w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Import, History: imported})
		w.Must(err)

		list := func(since, until entitlement.Time) (rows []string) {
			payments, err := w.Accounts.AllPayments(t.Context(), since, until, func(int) {})
			w.Must(err)
			for _, p := range payments {
				rows = append(rows, fmt.Sprintf("%s %s %#v %d-%d %s", p.Created.Format("Jan 2"), *p.Account, p.Plans, p.Amount, p.Refunded, p.State))
			}
			return rows
		}
		want := []string{
			`Jan 1 ann []string{"basic", "pass"} 2400-0 paid`, `Jan 2 bob []string{"lifetime"} 10000-2500 partly_refunded`,
			`Feb 1 ann []string{"pro"} 2900-0 paid`, `Mar 1 ann []string{} 9900-0 paid`,
		}
		start := entitlement.At(apptest.Start)
		if diff := cmp.Diff(want, list(0, entitlement.Forever)) + cmp.Diff(want[1:3], list(start+1, start.Add(31*apptest.Day))); diff != "" {
			t.Errorf("imported is %t:\n%s", imported, diff)
		}
	}
}
