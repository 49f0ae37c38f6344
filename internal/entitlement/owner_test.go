package entitlement

import (
	"strings"
	"testing"
)

func TestOwnerPrecedence(t *testing.T) {
	checkout := &Checkout{Account: "session"}
	f := Facts{ID: "cs_1", Customer: "cus_1", Names: Names{Subscription: "subscription", Checkout: checkout, Customer: "customer"}}
	links := Links{Purchase: "purchase link", Customer: "customer link", FirstCheckout: Checkout{Account: "first"}}
	for _, step := range []struct {
		remove func()
		want   Owner
	}{
		{func() {}, Owner{"purchase link", ByPurchaseLink}},
		{func() { links.Purchase = "" }, Owner{"subscription", ByMetadata}},
		{func() { f.Names.Subscription = "" }, Owner{"session", ByMetadata}},
		{func() { *checkout = Checkout{Account: "reference", ByReference: true} }, Owner{"reference", ByReference}},
		{func() { *checkout = Checkout{} }, Owner{"customer link", ByCustomerLink}},
		{func() { links.Customer, f.Names.Checkout = "", nil }, Owner{"customer", ByCustomerMetadata}},
		{func() { f.Names.Customer = "" }, Owner{"first", ByFirstCheckout}},
		{func() { links.FirstCheckout = Checkout{} }, Owner{"cus_1", Unlinked}},
		{func() { f.Customer = "" }, Owner{"cs_1", Unlinked}},
	} {
		step.remove()
		same(t, Catalog{}.OwnerOf(f, links), step.want)
	}
}

func TestTheEarliestCheckoutThatNamesAnAccountDecides(t *testing.T) {
	first := Checkout{ID: "cs_b", Created: 20, Account: "first"}
	for _, other := range []Checkout{
		{},
		{ID: "cs_a", Created: 10},
		{ID: "cs_a", Created: 30, Account: "later"},
		{ID: "cs_c", Created: 20, Account: "same second"},
	} {
		same(t, first.Earlier(other), first)
		same(t, other.Earlier(first), first)
	}
	edited := Checkout{ID: "cs_b", Created: 20, Account: "edited"}
	same(t, first.Earlier(edited), edited)
}

func TestAfterKeepsWhatStripeNoLongerSays(t *testing.T) {
	before := Facts{Names: Names{Customer: "team", Checkout: &Checkout{ID: "cs_1", Account: "buyer"}}}
	same(t, Facts{Names: Names{CustomerDeleted: true}}.After(before).Names,
		Names{Customer: "team", CustomerDeleted: true, Checkout: &Checkout{ID: "cs_1", Account: "buyer"}})
	same(t, Facts{Names: Names{Checkout: &Checkout{}}}.After(before).Names, Names{Checkout: &Checkout{}})
}

func TestWithoutRemovesOneAccount(t *testing.T) {
	names := Names{Subscription: "a", Customer: "b", Checkout: &Checkout{ID: "cs_1", Account: "a", ByReference: true}}
	same(t, names.Without("a"), Names{Customer: "b", Checkout: &Checkout{ID: "cs_1"}})
	same(t, names.Without("b").Accounts(), []AccountID{"a", "a"})
}

func TestAccountIDs(t *testing.T) {
	for id, valid := range map[string]bool{"": false, "\xff": false, "a/b c": true, strings.Repeat("é", 200): true, strings.Repeat("a", 201): false} {
		if err := AccountID(id).Check(); (err == nil) != valid {
			t.Errorf("%q: %v", id, err)
		}
	}
}
