package client_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var february = apptest.Start.AddDate(0, 1, 0)

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAccount(t *testing.T) {
	const account = "team/a&b"
	r := newRig(t, 0)
	bought := r.Buy(account, sample.Pro)
	grant := must(r.client.Grant(t.Context(), client.GrantRequest{Account: account, Plan: "basic", Forever: true, Reason: "a friend"}))
	same(t, &client.Account{
		Account: account, Entitlements: *r.ask(account), Customers: []string{bought.Customer},
		Purchases: []client.Purchase{{
			ID: bought.Subscription, Kind: client.KindSubscription, Customer: bought.Customer, Created: apptest.Start, State: client.StateActive,
			Plans:    []client.PurchasedPlan{{Plan: "pro", Price: sample.Pro, Quantity: 1, Interval: "month", UnitAmount: 2900, Currency: "usd"}},
			Gives:    []client.GivenPlan{{Plan: "pro", Quantity: 1, Until: february.Add(3 * apptest.Day)}},
			RenewsAt: february, HasAccess: true, AccessUntil: february.Add(3 * apptest.Day),
		}},
		Grants: []client.AccountGrant{{ID: grant.ID, Plan: "basic", Quantity: 1, State: client.StateActive, From: apptest.Start}},
	}, must(r.client.Account(t.Context(), account)))
}

func TestPayments(t *testing.T) {
	r := newRig(t, 0)
	first := r.Buy("ann", sample.Lifetime)
	r.Shop.Refund(first.Charge, 500)
	for range 100 {
		r.Shop.Advance(time.Minute)
		r.Buy("ann", sample.Pass)
	}
	next := must(r.client.Payments(t.Context(), "ann", "")).Next
	same(t, &client.PaymentPage{Payments: []client.Payment{{
		ID: first.Session, Purchase: first.Session, Created: apptest.Start,
		Amount: 10000, Currency: "usd", State: client.PaymentStatePartlyRefunded, Refunded: 500,
	}}}, must(r.client.Payments(t.Context(), "ann", next)))

	if link := must(r.client.PaymentURL(t.Context(), "ann", first.Session)); !strings.Contains(link, first.Charge) {
		t.Errorf("%q is not the receipt of %s", link, first.Charge)
	}
	_, err := r.client.PaymentURL(t.Context(), "bob", first.Session)
	r.refused(err, http.StatusNotFound, "not_found")
}

func TestAccountsAreFiltered(t *testing.T) {
	r := newRig(t, 0)
	bought := r.Buy("ann", sample.Pro)
	r.Buy("bob", sample.Lifetime)
	var rows []client.AccountRow
	for row, err := range r.client.Accounts(t.Context(), client.AccountFilter{Plan: "pro", State: client.StateActive}) {
		rows = append(rows, must(row, err))
	}
	same(t, []client.AccountRow{{
		Account: "ann", Plan: "pro", Quantity: 1, State: client.StateActive, RenewsAt: february,
		Customer: bought.Customer, Source: bought.Subscription, Kind: client.KindSubscription, HasAccess: true,
	}}, rows)
}

func TestAccountsGoOnPastAnEmptyPageAndEndAtAnError(t *testing.T) {
	r := newRig(t, 0)
	r.server = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, map[string]string{
			"":  `{"accounts": [], "next": "2"}`,
			"2": `{"accounts": [{"account": "ann"}], "next": "3"}`,
			"3": `{`,
		}[req.URL.Query().Get("cursor")])
	})
	var seen []string
	for row, err := range r.client.Accounts(t.Context(), client.AccountFilter{}) {
		seen = append(seen, fmt.Sprintf("%s, failed: %t", row.Account, err != nil))
	}
	same(t, []string{"ann, failed: false", ", failed: true"}, seen)

	r.requests.Store(0)
	for range r.client.Accounts(t.Context(), client.AccountFilter{}) {
		break
	}
	same(t, 2, r.requests.Load())
}
