package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrAlreadyClaimed means that a purchase is another account's, or was an erased one's.
var ErrAlreadyClaimed = errors.New("that purchase already belongs to another account, or to one that was erased")

// Claim links a purchase that is nobody's to an account, with the one-time lines of its invoices
// if it is a subscription. It returns the ids that it moved: none if they were the account's already.
func (s *Syncer) Claim(ctx context.Context, id string, account entitlement.AccountID, by record.Actor) ([]string, error) {
	p, err := record.Fetch(ctx, s.store, record.NewPurchase(id))
	if err != nil {
		return nil, wrap("load "+id, err)
	}
	// Stripe may name an account by now, in an event that is still on its way.
	if !p.Exists() || p.IsNobodys() {
		result, err := s.SyncPurchase(ctx, Request{Purchase: id, LookAgain: p.Exists(), Cause: by.Cause()})
		if err != nil {
			return nil, err
		}
		p = result.Purchase
	}
	var claimed []string
	audit := record.NewAudit(s.writer.clock(), by, record.ActionClaim, p.ID, account)
	err = record.Retry(func() error {
		current, err := s.reader.loadPurchase(ctx, p.ID, p.Customer)
		switch {
		case err != nil:
			return err
		case current.claimable():
			link := &purchaseLink{account: account, audit: audit, claim: true}
			if _, err = s.writer.commitPurchase(ctx, current, update{facts: current.purchase.Facts, link: link, cause: by.Cause()}); err == nil {
				claimed = []string{p.ID}
			}
			return err
		case current.purchase.Owner.Account != account:
			return ErrAlreadyClaimed
		}
		return nil
	})
	if err != nil || p.Kind != entitlement.KindSubscription {
		return claimed, err
	}
	orders, err := s.writer.followClaim(ctx, p.ID, p.Customer, by.Cause())
	return append(claimed, orders...), err
}

// claimable reports whether the purchase is nobody's, and no move that is under way will make it someone's.
// A commit that changes the owner depends on the purchase's and the customer's revisions, so of two claims one wins.
func (s stored) claimable() bool {
	return s.purchase.IsNobodys() && s.catalog.OwnerOf(s.purchase.Facts, s.customer.Links("")).Basis == entitlement.Unlinked
}

// followClaim gives a claimed subscription's account those of its one-time lines that are nobody's, and lists them.
func (w *Writer) followClaim(ctx context.Context, subscription, customer string, cause record.Cause) (moved []string, err error) {
	sub, err := w.reader.loadPurchase(ctx, subscription, customer)
	if err != nil || !sub.purchase.Claimed {
		return nil, err
	}
	orders := record.NewPurchases(slices.DeleteFunc(sub.customer.Purchases, func(id string) bool { return billing.KindOf(id) != billing.KindInvoice }))
	if err := record.GetAll(ctx, w.store, orders); err != nil {
		return nil, wrap("load the one-time lines of "+subscription, err)
	}
	for _, order := range orders {
		if !order.IsNobodys() || order.Order.Subscription != subscription {
			continue
		}
		err := record.Retry(func() error {
			claimed, err := record.Fetch(ctx, w.store, record.NewPurchase(subscription))
			if err != nil || !claimed.Claimed {
				return wrap("load "+subscription, err)
			}
			current, err := w.reader.loadPurchase(ctx, order.ID, customer)
			if err != nil || !current.claimable() {
				return err
			}
			// The check keeps the order from going to an account that has since lost the subscription, or been erased.
			u := update{facts: current.purchase.Facts, link: &purchaseLink{account: claimed.Link, claim: true}, cause: cause, extra: []record.Write{record.Check(claimed)}}
			if _, err = w.commitPurchase(ctx, current, u); err == nil {
				moved = append(moved, order.ID)
			}
			return err
		})
		if err != nil {
			return moved, err
		}
	}
	return moved, nil
}
