package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// update is what is to be applied to a stored purchase.
type update struct {
	facts entitlement.Facts
	older []entitlement.Payment
	// fresh is set when the facts come from Stripe rather than from the record.
	fresh bool
	// search finds the customer's first Checkout that names an account. It is nil if Stripe is not to be asked.
	search      func() (entitlement.Checkout, error)
	searchAgain bool
	link        *purchaseLink
	cause       record.Cause
	// extra is committed with the rest.
	extra []record.Write
}

// apply commits an update: the purchase, its payments, its customer, the
// accounts that it leaves and joins, their history and their notifications.
// It changes the records in s, so after an error they must be read again.
func (e *Engine) apply(ctx context.Context, s stored, u update) (Result, error) {
	p, customer := s.purchase, s.customer
	before, customerBefore := *p, *customer
	p.Facts = u.facts.After(before.Facts)
	if u.fresh {
		p.Synced = e.now()
	}
	if u.link != nil {
		p.Link, p.Erased = u.link.account, false
		u.extra = append(slices.Clone(u.extra), record.Set(u.link.audit))
	}
	accounts := e.newAccounts()
	if err := e.assign(ctx, s, before, u, accounts); err != nil {
		return Result{}, err
	}
	payments, err := e.paymentWrites(ctx, p, before.Facts, u)
	if err != nil {
		return Result{}, err
	}

	// The purchase is written even when nothing changed. Otherwise a change from
	// X to Y and back would let a worker that stalled holding Y commit it.
	writes := append([]record.Write{record.Put(p)}, u.extra...)
	changed := len(payments) > 0 || p.Owner != before.Owner || !reflect.DeepEqual(p.Facts, before.Facts)
	switch {
	case customer.ID == "":
	case !reflect.DeepEqual(*customer, customerBefore):
		writes = append(writes, record.Put(customer))
	case p.Owner != before.Owner || !reflect.DeepEqual(p.Names, before.Names):
		// Nothing else depends on the customer. Whoever changes it goes on to
		// compare just these two in each purchase that it lists.
		writes = append(writes, record.Check(customer))
	}
	if changed {
		revised, err := e.moveSource(ctx, s, before, u, accounts)
		if err != nil {
			return Result{}, err
		}
		writes = append(writes, revised...)
	}
	if err := e.commit(ctx, p, writes, payments); err != nil {
		return Result{}, err
	}

	// What follows is on record as still to do, so the reconciler finishes it if it fails here.
	if accounts.created {
		_ = e.catchUp(ctx, p.Owner.Account, s.catalog.Version)
	}
	if customer.Unsettled != nil && u.fresh {
		_ = e.Settle(ctx, customer.ID)
	}
	return Result{Purchase: p, Changed: changed}, nil
}

// commit writes everything in one transaction. Only a long payment history does
// not fit; its oldest part then goes first, on the same condition.
func (e *Engine) commit(ctx context.Context, p *record.Purchase, writes []record.Write, payments [][]record.Write) error {
	for len(writes)+len(slices.Concat(payments...)) > record.MaxWrites {
		early := []record.Write{record.Check(p)}
		for len(payments) > 0 && len(early)+len(payments[0]) <= record.MaxWrites {
			early, payments = append(early, payments[0]...), payments[1:]
		}
		if err := e.Store.Commit(ctx, early...); err != nil {
			return err
		}
	}
	return e.Store.Commit(ctx, append(writes, slices.Concat(payments...)...)...)
}

// assign works out whose purchase it is, and brings the customer's record up to date.
func (e *Engine) assign(ctx context.Context, s stored, before record.Purchase, u update, accounts *accountSet) error {
	p, customer := s.purchase, s.customer
	if p.Names.CustomerDeleted {
		p.Names.Customer = cmp.Or(p.Names.Customer, customer.Named)
	}
	named := p.Facts
	var err error
	if !reflect.DeepEqual(p.Names, before.Names) {
		if p.Names, err = accounts.forget(ctx, p.Names, p.Created); err != nil {
			return err
		}
	}

	links := entitlement.Links{Purchase: p.Link, Customer: customer.Link}
	if customer.ID != "" {
		if join(customer, p, u); len(customer.Purchases) > record.MaxCustomerPurchases {
			return fmt.Errorf("%s is %w: a Stripe customer can have at most %d purchases", p.ID, ErrLimit, record.MaxCustomerPurchases)
		}
		unnamed := entitlement.OwnerOf(named, links).Basis == entitlement.Unlinked
		if unnamed && u.search != nil && (!customer.Searched || u.searchAgain) {
			first, err := u.search()
			if err == nil {
				first, err = accounts.forgetCheckout(ctx, first)
			}
			if err != nil {
				return err
			}
			meetCheckout(customer, first, u.cause)
			customer.Searched = true
		}
		links.FirstCheckout = customer.First.Account
	}

	// The owner is worked out before erased names are dropped, so that an erased
	// account's purchase does not fall to whoever is named next.
	p.Owner = entitlement.OwnerOf(named, links)
	byLink := p.Owner.Basis == entitlement.ByPurchaseLink || p.Owner.Basis == entitlement.ByCustomerLink
	if !p.Erased && !byLink && (p.Owner != before.Owner || !reflect.DeepEqual(p.Facts, before.Facts)) {
		if p.Erased, err = accounts.erasedSince(ctx, p.Owner.Account, p.Created); err != nil {
			return err
		}
	}
	if p.Erased {
		p.Owner = entitlement.Owner{}
	}
	return nil
}

// join lists the purchase under its customer, and passes on what it has learnt.
func join(customer *record.Customer, p *record.Purchase, u update) {
	if !slices.Contains(customer.Purchases, p.ID) {
		customer.Purchases = append(slices.Clone(customer.Purchases), p.ID)
	}
	if _, noted := customer.Noted[p.ID]; noted {
		customer.Noted = maps.Clone(customer.Noted)
		delete(customer.Noted, p.ID)
	}
	if u.fresh && !p.Names.CustomerDeleted {
		customer.Named = p.Names.Customer
	}
	if p.Names.Checkout != nil {
		meetCheckout(customer, *p.Names.Checkout, u.cause)
	}
}

// meetCheckout keeps the customer's first Checkout, and marks the customer
// unsettled if purchases may have gone by the one before.
func meetCheckout(customer *record.Customer, checkout entitlement.Checkout, cause record.Cause) {
	first := customer.First.Earlier(checkout)
	// A quiet cause does not silence a move that is already owed.
	if first.Account != customer.First.Account && customer.Searched && (customer.Unsettled == nil || !cause.Quiet) {
		customer.Unsettled = &cause
	}
	customer.First = first
}

// moveSource takes the purchase out of the account that it was in and puts it into the one that it is in.
func (e *Engine) moveSource(ctx context.Context, s stored, before record.Purchase, u update, accounts *accountSet) ([]record.Write, error) {
	p := s.purchase
	from, to := before.Owner.Account, p.Owner.Account
	var writes []record.Write
	if from != "" && from != to {
		left, err := accounts.revise(ctx, from, s.catalog, revision{
			id: p.ID, what: "moved to another account", cause: u.cause,
		})
		if err != nil {
			return nil, err
		}
		writes = left
	}
	if to == "" {
		return writes, nil
	}
	joined, err := accounts.revise(ctx, to, s.catalog, revision{
		id: p.ID, source: new(entitlement.SourceOf(p.Facts, p.Owner.Basis, s.catalog.Catalog)),
		what: describe(before, *p), cause: u.cause,
	})
	return append(writes, joined...), err
}

// describe says in a few words what happened to a purchase, for the history.
func describe(before, after record.Purchase) string {
	was, is := before.Payments(), after.Payments()
	switch {
	case !before.Exists():
		return "first seen, " + after.State()
	case before.Owner.Account != after.Owner.Account:
		return "moved to this account"
	case before.State() != after.State():
		return before.State() + ", now " + after.State()
	case len(is) > 0 && (len(was) == 0 || !reflect.DeepEqual(was[len(was)-1], is[len(is)-1])):
		return "payment " + is[len(is)-1].ID + " is " + is[len(is)-1].Standing()
	case before.Owner != after.Owner || !reflect.DeepEqual(before.Names, after.Names):
		return "how it names its account changed"
	case reflect.DeepEqual(before.Facts, after.Facts):
		return "an earlier payment changed"
	}
	return "its terms changed"
}
