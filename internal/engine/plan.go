package engine

import (
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// stored is what the table held when a purchase's commit was planned.
type stored struct {
	purchase record.Purchase
	// customer has no id for a guest, and is then never written.
	customer record.Customer
	catalog  *record.Catalog

	// loadRest fills the rest.

	// accounts holds those that newlyNamed and ownersAffected list.
	accounts accountsByID
	// payments holds, by id, the history's entry for each that paymentsToRecord lists.
	payments map[string]*record.Payment
	// others holds the purchases of an affected owner that is on an older catalogue.
	others purchasesByID
}

// update is what is to be applied to a stored purchase.
type update struct {
	facts entitlement.Facts
	// older holds invoices that were read and are too old to be among the facts.
	older []entitlement.Invoice
	// fromStripe is false when the facts are the stored ones, applied again under new links.
	fromStripe bool
	// at is when it is applied.
	at record.Time
	// firstCheckout is set if the customer's Checkouts were searched, and empty if none names an account.
	firstCheckout *entitlement.Checkout
	link          *purchaseLink
	cause         record.Cause
	// extra is committed with the rest.
	extra []record.Write
}

// planner holds what every plan depends on besides the records.
type planner struct {
	now record.Time
	// channels lists where notifications go. With none, none are written.
	channels []record.Channel
}

// purchasePlan is the whole effect of an update.
type purchasePlan struct {
	// purchase and customer are as the commit leaves them.
	purchase *record.Purchase
	customer *record.Customer
	// changed reports whether the facts, the payment history or the owner differ from before.
	changed bool
	// createsAccount reports whether the owner had no record before.
	createsAccount bool

	writes []record.Write
	// payments has a group for each changed payment, oldest first: its entry and its notifications.
	payments [][]record.Write
}

// planPurchase works out the writes for an update: the purchase, its payments, its
// customer, the accounts that it leaves and joins, their history and their notifications.
func (pl planner) planPurchase(s stored, u update) (purchasePlan, error) {
	before := s.purchase
	after, customer := s.assign(u)
	if len(customer.Purchases) > record.MaxCustomerPurchases {
		return purchasePlan{}, fmt.Errorf("%s is %w: a Stripe customer can have at most %d purchases", after.ID, ErrLimit, record.MaxCustomerPurchases)
	}
	if s.ownerIsErased(after) {
		after.Owner, after.Erased = entitlement.Owner{}, true
	}
	if u.fromStripe {
		after.Synced = pl.now
	}

	plan := purchasePlan{purchase: &after, customer: &customer, payments: pl.paymentWrites(after, s.paymentChanges(u), u.cause)}
	plan.changed = len(plan.payments) > 0 || differs(before, after) || s.readRaisesProblem(u)
	// The purchase is written even when nothing changed. Otherwise a change from
	// X to Y and back would let a worker that stalled holding Y commit it.
	plan.writes = append([]record.Write{record.Put(&after)}, u.extra...)
	if u.link != nil && u.link.audit != nil {
		plan.writes = append(plan.writes, record.Set(u.link.audit))
	}
	plan.writes = append(plan.writes, pl.cancelingWrites(s, u, after)...)
	if !before.Exists() {
		plan.writes = append(plan.writes, payerWrites(after, u.facts.Names.Payer)...)
	}
	switch {
	case customer.ID == "":
	case !record.Same(customer, s.customer):
		plan.writes = append(plan.writes, record.Put(&customer))
	case ownershipDiffers(before, after):
		// syncCustomer and FinishMove write the customer, and then pass over each purchase
		// whose names and owner look right. Neither may change behind their backs.
		plan.writes = append(plan.writes, record.Check(&customer))
	}
	if !plan.changed {
		for _, id := range s.ownerOfLateRead(u) {
			if s.accounts[id].Catalog > s.catalog.Version {
				return purchasePlan{}, record.ErrConflict
			}
			plan.writes = append(plan.writes, record.Put(s.accounts[id]))
		}
		return plan, nil
	}
	// What was spent follows the purchase, and waits in its record while it has no owner.
	previous := entitlement.Source{Ledger: before.Ledger}
	if owner := s.accounts[before.Owner.Account]; owner != nil {
		previous, _ = owner.Tallied(pl.now).Source(before.ID)
	}
	if after.Ledger = (entitlement.Ledger{}); after.Owner.Account == "" {
		after.Ledger = previous.Ledger
	}
	for _, r := range revisionsFor(before, after, s.catalog.Catalog, describe(before, after, len(plan.payments) > 0), u.cause) {
		account := *s.accounts[r.account]
		if after.Stale && r.source != nil && previous.ID != "" {
			r.source = new(carriedOver(previous, *r.source))
		}
		r.refresh, r.change = s.refreshes(u), changeOf(before, after, len(plan.payments) > 0)
		if changes := s.paymentChanges(u); len(changes) > 0 {
			r.payment = &changes[len(changes)-1].entry.Payment
		}
		r.previous, r.facts, r.older, r.stale = &previous.Ledger, after.Facts, u.older, after.Stale
		writes, err := pl.planAccount(account, s.others, s.catalog, r)
		if err != nil {
			return purchasePlan{}, err
		}
		plan.writes = append(plan.writes, writes...)
		plan.createsAccount = plan.createsAccount || account.ID == ""
	}
	return plan, nil
}

// transactions returns the commits to make, in order. There is one, unless a long
// payment history does not fit: its oldest part then goes first, on condition that the purchase is unchanged.
func (p purchasePlan) transactions() [][]record.Write {
	var all [][]record.Write
	payments := p.payments
	for len(payments) > 0 && len(p.writes)+len(slices.Concat(payments...)) > record.MaxWrites {
		early := []record.Write{record.Check(p.purchase)}
		for len(payments) > 0 && len(early)+len(payments[0]) <= record.MaxWrites {
			early, payments = append(early, payments[0]...), payments[1:]
		}
		all = append(all, early)
	}
	return append(all, slices.Concat(p.writes, slices.Concat(payments...)))
}

// differs reports whether a purchase's facts or owner have changed.
func differs(before, after record.Purchase) bool {
	return before.Owner != after.Owner || before.Stale != after.Stale || !before.Equal(after.Facts)
}

// readRaisesProblem reports whether reading the same facts again, so much later, is itself a finding.
func (s stored) readRaisesProblem(u update) bool {
	p := s.purchase
	sourceAt := func(read record.Time) entitlement.Source {
		return entitlement.SourceOf(p.Facts, p.Owner.Basis, read, s.catalog.Catalog)
	}
	return u.fromStripe && p.Kind == entitlement.KindSubscription && !sourceAt(p.Synced).Equal(sourceAt(u.at))
}

// ownerOfLateRead lists the owner, if the time of this read could be a finding under some catalogue.
// Its record is then written though nothing changed, or a push under way would decide by the read before.
func (s stored) ownerOfLateRead(u update) []entitlement.AccountID {
	p := s.purchase
	if !u.fromStripe || p.Kind != entitlement.KindSubscription || p.Owner.Account == "" || !p.ReadLate(u.at, s.catalog.Policy) {
		return nil
	}
	return []entitlement.AccountID{p.Owner.Account}
}

// ownershipDiffers reports whether a purchase's owner, or the accounts that it names, have changed.
func ownershipDiffers(before, after record.Purchase) bool {
	return before.Owner != after.Owner || !before.Names.Equal(after.Names)
}

// revisionsFor takes a purchase out of the account that it was in, and puts it into the one that it is in.
func revisionsFor(before, after record.Purchase, catalog entitlement.Catalog, what string, cause record.Cause) []revision {
	var revisions []revision
	from, to := before.Owner.Account, after.Owner.Account
	if from != "" && from != to {
		revisions = append(revisions, revision{account: from, sourceID: after.ID, what: "moved to another account", kind: record.MovedOut, cause: cause})
	}
	if to != "" {
		source := entitlement.SourceOf(after.Facts, after.Owner.Basis, after.Synced, catalog)
		kind := record.Updated
		if !before.Exists() {
			kind = record.Added
		} else if from != to {
			kind = record.MovedIn
		}
		revisions = append(revisions, revision{account: to, sourceID: after.ID, source: &source, read: after.Synced, what: what, kind: kind, cause: cause})
	}
	return revisions
}

// describe says in a few words what happened to a purchase, for the history.
func describe(before, after record.Purchase, paymentsChanged bool) string {
	was, is := before.Payments(), after.Payments()
	switch {
	case !before.Exists():
		return "first seen, " + after.State()
	case before.Owner.Account != after.Owner.Account:
		return "moved to this account"
	case before.State() != after.State():
		return before.State() + ", now " + after.State()
	case before.Stale && !after.Stale && before.Shows(after.Facts):
		return "read again after an upgrade of paidup"
	case len(is) > 0 && (len(was) == 0 || !was[len(was)-1].Equal(is[len(is)-1])):
		return "payment " + is[len(is)-1].ID + " is " + is[len(is)-1].Standing()
	case ownershipDiffers(before, after):
		return "how it names its account changed"
	case !differs(before, after) && !paymentsChanged:
		return "read again, with its access running out"
	case !differs(before, after):
		return "an earlier payment changed"
	}
	return "its terms changed"
}
