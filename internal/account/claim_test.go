package account_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const asTyped = "Ann.Lee@Example.com"

func buyAs(w *apptest.World, email, reference string, prices ...string) stripefake.Bought {
	checkout := stripefake.Checkout{Email: email, ClientReferenceID: reference}
	for _, price := range prices {
		checkout.Items = append(checkout.Items, stripefake.One(price)...)
	}
	return w.Shop.CheckOut(checkout)
}

// bury puts a page of newer Checkouts in Stripe, which paidup is not told of.
func bury(w *apptest.World) {
	for range 100 {
		w.Shop.CheckOut(stripefake.Checkout{Setup: true})
	}
	w.Lose()
}

func expectClaim(t *testing.T, w *apptest.World, c account.Claim, want ...string) {
	t.Helper()
	got, err := w.Accounts.Claim(t.Context(), c, "key:web")
	slices.Sort(got)
	if slices.Sort(want); err != nil || !slices.Equal(got, want) {
		t.Errorf("%+v claimed %v, %v; want %v", c, got, err, want)
	}
}

func TestAnAddressIsFoundInAnyLetterCase(t *testing.T) {
	for name, then := range map[string]func(w *apptest.World){
		"before any webhook": func(*apptest.World) {},
		"while search lags":  func(w *apptest.World) { w.Flush(); bury(w) },
	} {
		t.Run(name, func(t *testing.T) {
			w := apptest.New(t)
			w.Shop.SetSearchLag(time.Hour)
			sub, guest := buyAs(w, asTyped, "", sample.Pro), buyAs(w, asTyped, "", sample.Lifetime)
			buyAs(w, asTyped, "bob", sample.Lifetime)
			buyAs(w, "x"+asTyped, "", sample.Lifetime)
			then(w)
			expectClaim(t, w, account.Claim{Account: "ann", Email: " ANN.lee@example.COM "}, sub.Subscription, guest.Session)
			expectClaim(t, w, account.Claim{Account: "ann", Email: asTyped})
			expectClaim(t, w, account.Claim{Account: "cat", Email: asTyped})
			w.Flush()
			w.Expect("ann", "export", "never")
			w.Expect("bob", "export", "never")
			audit, err := w.Desk.Audit(t.Context(), support.AuditFilter{Account: "ann"})
			if err != nil || len(audit) != 2 || audit[0].Action != record.ActionClaim || strings.Contains(audit[0].Reason, "@") {
				t.Errorf("the audit list has %+v, %v; want two claims, with no address", audit, err)
			}
		})
	}
}

func TestPurchasesStoredWithNoPayerAreFound(t *testing.T) {
	w := apptest.New(t)
	sub, guest := buyAs(w, asTyped, "", sample.Pro), buyAs(w, asTyped, "", sample.Lifetime)
	w.Flush()
	w.Must(w.Store.Commit(t.Context(), record.Delete(record.NewPaidBy(sub.Subscription)), record.Delete(record.NewPaidBy(guest.Session))))
	bury(w)
	claim := account.Claim{Account: "ann", Email: strings.ToLower(asTyped)}
	expectClaim(t, w, claim, sub.Subscription)
}

func TestALookalikeAddressIsNotTheSame(t *testing.T) {
	if entitlement.PayerOf("\u212Aim@example.com") == entitlement.PayerOf("kim@example.com") {
		t.Error("the Kelvin sign passes for a K")
	}
	if entitlement.PayerOf("ÉMILE@example.com") != entitlement.PayerOf("émile@example.com") {
		t.Error("the case of É matters")
	}
}

func TestRenewalsAndOneTimeLinesFollowAClaim(t *testing.T) {
	w := apptest.New(t)
	bought := buyAs(w, asTyped, "", sample.Basic, sample.Pass)
	w.Flush()
	expectClaim(t, w, account.Claim{Account: "ann", CheckoutSession: bought.Session}, bought.Subscription, bought.Invoice)
	w.Expect("ann", "export", "2027-01-31 09:00")
	w.Shop.AddInvoiceItems(bought.Subscription, stripefake.Line{Price: sample.Lifetime, Quantity: 1})
	renew(w, bought.Subscription, stripefake.Succeeds)
	w.Expect("ann", "export", "never")
	if got := describe(t, w, "ann")[bought.Subscription]; got != "active basic renews 03-01 access 03-04" {
		t.Errorf("after its renewal the subscription is %q", got)
	}
}

func TestAClaimTakesFromNoAccount(t *testing.T) {
	w := apptest.New(t)
	erased, unseen, named := buyAs(w, asTyped, "bob", sample.Lifetime), buyAs(w, asTyped, "bob", sample.Pro), buyAs(w, asTyped, "", sample.Pro)
	w.Deliver(slices.DeleteFunc(w.Shop.TakeEvents(), func(e stripefake.Event) bool { return strings.Contains(string(e.Body), unseen.Customer) })...)
	w.Drain()
	w.Must(w.Desk.Erase(t.Context(), "bob", "tester"))
	w.Shop.SetMetadata(named.Subscription, "account_id", "cat") // Its event has yet to come.
	for _, session := range []string{erased.Session, unseen.Session, named.Session} {
		if _, err := w.Accounts.Claim(t.Context(), account.Claim{Account: "ann", CheckoutSession: session}, "key:web"); !errors.Is(err, engine.ErrAlreadyClaimed) {
			t.Errorf("claiming %s gave %v", session, err)
		}
	}
	expectClaim(t, w, account.Claim{Account: "ann", Email: asTyped})
	w.Expect("ann", "export", "none")
	if paidBy, err := record.Fetch(t.Context(), w.Store, record.NewPaidBy(erased.Session)); err != nil || paidBy.Exists() {
		t.Errorf("the erased account's payer is still stored: %+v, %v", paidBy, err)
	}
}

func TestOfSeveralClaimsAtOnceOneWins(t *testing.T) {
	w := apptest.New(t)
	bought := buyAs(w, asTyped, "", sample.Pro, sample.Lifetime)
	failures := make([]error, 4)
	var group sync.WaitGroup
	for i := range failures {
		group.Go(func() {
			_, failures[i] = w.Accounts.Claim(t.Context(), account.Claim{Account: entitlement.AccountID(fmt.Sprint("user", i)), CheckoutSession: bought.Session}, "key:web")
		})
	}
	group.Wait()
	won := 0
	for i, err := range failures {
		want := "none"
		if err == nil {
			won, want = won+1, "never"
		} else if !errors.Is(err, engine.ErrAlreadyClaimed) {
			t.Error(err)
		}
		w.Expect(fmt.Sprint("user", i), "export", want)
	}
	if won != 1 {
		t.Errorf("%d claims won", won)
	}
}
