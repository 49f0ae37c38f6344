// Package account tells an app what its billing pages show: an account's purchases, grants
// and payments, and who is on what. It also gives an account the purchases that are nobody's.
package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/lookup"
	"github.com/paidup-dev/paidup/internal/record"
)

// MaxListed bounds the purchases, and the grants, in one overview, which must fit Lambda's 6 MB reply.
const MaxListed = 2000

// Stripe is what this package asks of Stripe.
type Stripe interface {
	PaymentURL(ctx context.Context, p entitlement.Payment) (string, error)
}

// Service holds what the use cases need.
type Service struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Syncer *engine.Syncer
	Finder *lookup.Finder
	Stripe Stripe
}

// Overview is all that a billing page shows but the payments.
type Overview struct {
	Account      entitlement.AccountID `json:"account"`
	Entitlements entitlement.Answer    `json:"entitlements"`
	// Customers is in the order of Purchases, so the first is the one to open Stripe's portal for.
	Customers []string `json:"customers"`
	// Purchases and Grants have those that are not over first, and are otherwise newest first.
	Purchases     []Purchase `json:"purchases"`
	Grants        []Grant    `json:"grants"`
	MorePurchases int        `json:"more_purchases,omitempty"`
	MoreGrants    int        `json:"more_grants,omitempty"`
}

// Overview describes an account from the table alone. An unknown account has empty lists.
func (s *Service) Overview(ctx context.Context, id entitlement.AccountID) (Overview, error) {
	access, err := s.sourcesOf(ctx, id)
	if err != nil {
		return Overview{}, err
	}
	catalog, err := s.Reader.Catalog(ctx)
	if err != nil {
		return Overview{}, fmt.Errorf("load the catalogue: %w", err)
	}
	now := s.Now()
	described, err := s.describe(ctx, []entitlement.Access{access}, catalog.Catalog, entitlement.At(now))
	if err != nil {
		return Overview{}, err
	}
	o := Overview{Account: id, Customers: []string{}}
	o.Purchases, o.MorePurchases = firstOf(described[0].purchases)
	o.Grants, o.MoreGrants = firstOf(described[0].grants)
	for _, p := range o.Purchases {
		if p.Customer != nil && !slices.Contains(o.Customers, *p.Customer) {
			o.Customers = append(o.Customers, *p.Customer)
		}
	}
	o.Entitlements, err = s.Reader.Answer(ctx, id, now)
	return o, err
}

// firstOf returns up to MaxListed items, never as nil, and counts the rest.
func firstOf[T any](items []T) (first []T, more int) {
	n := min(len(items), MaxListed)
	return append([]T{}, items[:n]...), len(items) - n
}

// sourcesOf reads all of an account's sources, ended ones too.
func (s *Service) sourcesOf(ctx context.Context, id entitlement.AccountID) (entitlement.Access, error) {
	if err := input.CheckAccount(id); err != nil {
		return entitlement.Access{}, err
	}
	account, err := record.Fetch(ctx, s.Store, record.NewAccount(id))
	if err != nil {
		return entitlement.Access{}, fmt.Errorf("load the account: %w", err)
	}
	return s.Reader.AllSources(ctx, account)
}

// holdings is one account's purchases and grants, in an Overview's order.
type holdings struct {
	purchases []Purchase
	grants    []Grant
}

// describe reads the purchases and grants of several accounts, which share the calls to the table.
func (s *Service) describe(ctx context.Context, accounts []entitlement.Access, catalog entitlement.Catalog, now record.Time) ([]holdings, error) {
	type place struct {
		account int
		source  *entitlement.Source
		usedUp  bool
	}
	places, spans := map[string]place{}, map[string][]entitlement.Span{}
	var purchases, grants []record.Key
	for i, access := range accounts {
		usedUp := access.UsedUp()
		for j, source := range access.Sources {
			if places[source.ID] = (place{i, &access.Sources[j], usedUp[source.ID]}); source.IsGrant() {
				grants = append(grants, record.NewGrant(source.ID).Key)
			} else {
				purchases = append(purchases, record.NewPurchase(source.ID).Key)
			}
		}
		for _, span := range access.Spans() {
			spans[span.Source] = append(spans[span.Source], span)
		}
	}

	all := make([]holdings, len(accounts))
	for p, err := range record.Each[record.Purchase](ctx, s.Store, entriesOf(purchases)) {
		if err != nil {
			return nil, fmt.Errorf("load the purchases: %w", err)
		}
		at := places[p.ID]
		view := purchaseOf(p, *at.source, spans[p.ID], catalog, now)
		if at.usedUp {
			view.runOut()
		}
		// A setup fee is a line on its subscription's invoice, and no purchase to the customer.
		if len(view.Plans) > 0 || at.source.Origin != entitlement.FromSubscription {
			all[at.account].purchases = append(all[at.account].purchases, view)
		}
	}
	for g, err := range record.Each[record.Grant](ctx, s.Store, entriesOf(grants)) {
		if err != nil {
			return nil, fmt.Errorf("load the grants: %w", err)
		}
		at := places[g.ID]
		view := grantOf(g, spans[g.ID], now)
		view.hasAccess = !at.usedUp && slices.ContainsFunc(spans[g.ID], func(span entitlement.Span) bool { return span.From <= now && now < span.Until })
		all[at.account].grants = append(all[at.account].grants, view)
	}
	for _, h := range all {
		slices.SortStableFunc(h.purchases, func(a, b Purchase) int { return cmp.Or(falseFirst(a.over(), b.over()), b.Created.Compare(a.Created)) })
		slices.SortStableFunc(h.grants, func(a, b Grant) int {
			return cmp.Or(falseFirst(a.State == Ended, b.State == Ended), b.From.Compare(a.From))
		})
	}
	return all, nil
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// entriesOf lets record.Each read records whose keys are known, holding a hundred at a time.
func entriesOf(keys []record.Key) func(func(record.Entry, error) bool) {
	return func(yield func(record.Entry, error) bool) {
		for _, key := range keys {
			if !yield(record.Entry{Key: key}, nil) {
				return
			}
		}
	}
}

// orNil is for text that JSON shows as null when there is none.
func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
