package engine

import (
	"cmp"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// accountsByID holds loaded accounts. One that is not stored has a blank record; one that was not loaded is nil.
type accountsByID map[entitlement.AccountID]*record.Account

// withoutErased drops from names the accounts that have been erased since the names were given.
func (a accountsByID) withoutErased(names entitlement.Names, given record.Time) entitlement.Names {
	for _, id := range names.Accounts() {
		if a[id].ErasedSince(given) {
			names = names.Without(id)
		}
	}
	return names
}

func (a accountsByID) checkoutWithoutErased(checkout entitlement.Checkout) entitlement.Checkout {
	return *a.withoutErased(entitlement.Names{Checkout: &checkout}, checkout.Created).Checkout
}

// merged is the purchase with the update's facts and link. It may still name erased accounts.
func (s stored) merged(u update) record.Purchase {
	p := s.purchase
	p.Facts, p.Stale = u.facts.After(p.Facts).SeenAt(u.at), p.Stale && !u.fromStripe
	if p.Names.CustomerDeleted {
		p.Names.Customer = cmp.Or(p.Names.Customer, s.customer.Named)
	}
	if u.link != nil {
		p.Link, p.Claimed, p.Erased = u.link.account, u.link.claim, false
	}
	return p
}

// needsFirstCheckout reports whether only the customer's first Checkout could say whose purchase it is.
func (s stored) needsFirstCheckout(u update) bool {
	p := s.merged(u)
	return s.customer.ID != "" && s.catalog.OwnerOf(p.Facts, entitlement.Links{Purchase: p.Link, Customer: s.customer.Link}).Basis == entitlement.Unlinked
}

// newlyNamed lists the accounts whose ids the update would store, unless they have been erased.
func (s stored) newlyNamed(u update) []entitlement.AccountID {
	var ids []entitlement.AccountID
	if names := s.merged(u).Names; !names.Equal(s.purchase.Names) {
		ids = names.Accounts()
	}
	return append(ids, entitlement.Names{Checkout: u.firstCheckout}.Accounts()...)
}

// ownersAffected lists the purchase's old and new owners, or none if the update changes nothing.
func (s stored) ownersAffected(u update) []entitlement.AccountID {
	after, _ := s.assign(u)
	if !differs(s.purchase, after) && len(s.paymentChanges(u)) == 0 && !s.readRaisesProblem(u) {
		return nil
	}
	owners := []entitlement.AccountID{s.purchase.Owner.Account, after.Owner.Account}
	return slices.DeleteFunc(owners, func(id entitlement.AccountID) bool { return id == "" })
}

// assign works out whose purchase it is, and what its customer's record learns from it.
func (s stored) assign(u update) (record.Purchase, record.Customer) {
	p, customer := s.merged(u), s.customer
	// The owner is chosen from these, erased names included, so that an erased
	// account's purchase does not fall to whoever is named next.
	asRead := p.Facts
	if !p.Names.Equal(s.purchase.Names) {
		p.Names = s.accounts.withoutErased(p.Names, p.Created)
	}
	if customer.ID != "" {
		customer = customer.WithPurchase(p.ID)
		if u.fromStripe && !p.Names.CustomerDeleted {
			customer.Named = p.Names.Customer
		}
		if p.Names.Checkout != nil {
			customer = withCheckout(customer, *p.Names.Checkout, u.cause)
		}
		if u.firstCheckout != nil {
			customer = withCheckout(customer, s.accounts.checkoutWithoutErased(*u.firstCheckout), u.cause)
			customer.Searched = true
		}
	}
	p.Owner = entitlement.Owner{}
	if !p.Erased {
		p.Owner = s.catalog.OwnerOf(asRead, customer.Links(p.Link))
	}
	return p, customer
}

// ownerIsErased reports whether a changed purchase would go to an account erased
// since it was bought. A link is a person's decision, and may give it to one.
func (s stored) ownerIsErased(after record.Purchase) bool {
	byLink := after.Owner.Basis == entitlement.ByPurchaseLink || after.Owner.Basis == entitlement.ByCustomerLink
	return !after.Erased && !byLink && differs(s.purchase, after) && s.accounts[after.Owner.Account].ErasedSince(after.Created)
}

// withCheckout keeps the earlier of the customer's first Checkout and another.
// If that changes the account which purchases may have gone to, a move is pending.
func withCheckout(customer record.Customer, checkout entitlement.Checkout, cause record.Cause) record.Customer {
	first := customer.First.Earlier(checkout)
	// A quiet cause must not silence the notifications of a move that is already pending.
	renamed := first.Account != customer.First.Account || first.Reference != customer.First.Reference
	if renamed && customer.Searched && (customer.PendingMove == nil || !cause.Quiet) {
		customer.PendingMove = &cause
	}
	customer.First = first
	return customer
}
