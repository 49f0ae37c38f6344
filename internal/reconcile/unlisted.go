package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrOtherAccount ends a run that has found Stripe to know none of our purchases.
var ErrOtherAccount = errors.New("none of our purchases is known to Stripe, so the API key is probably another account's; no access was changed")

// One step walks and reads no more than this, so that its cursor is saved within any invocation.
const (
	maxWalked   = 10000
	maxReadByID = 100
)

// unlisted reads by id one page of the live records that no list showed.
// Absence from a list says nothing, and neither does a 404.
func (c *comparison) unlisted(ctx context.Context, p *progress) error {
	store := c.Store
	if err := c.loadSeen(ctx); err != nil {
		return err
	}
	var unseen []*record.Purchase
	walked := 0
	for entry, err := range store.List(ctx, record.Range{List: record.Purchases, After: c.run.Cursor}) {
		if err != nil {
			return err
		}
		if !c.seen[hashOf(entry.Key)] {
			unseen = append(unseen, &record.Purchase{Meta: record.Meta{Key: entry.Key}})
		}
		if walked++; walked == maxWalked || len(unseen) == maxReadByID {
			p.next = entry.Cursor
			break
		}
	}
	if err := record.GetAll(ctx, store, unseen); err != nil {
		return err
	}
	live := slices.DeleteFunc(unseen, func(ours *record.Purchase) bool {
		if isSettledOrder(ours) {
			if p.settledOrders++; !c.hasItsTurn(ours) {
				return true
			}
		}
		return !ours.Exists() || ours.Synced > c.run.Started || ours.Kind == entitlement.KindSubscription && ours.Subscription.Status.Ended()
	})
	p.checked.Unlisted += len(live)
	if err := c.readByID(ctx, live); err != nil || p.next != "" {
		return err
	}
	return c.clearFailedReads(ctx)
}

// settledPerRun is about how many settled orders a run reads by id.
const settledPerRun = 25

// isSettledOrder reports whether the purchase is an order that no list shows and that awaits no
// payment. Its refunds and disputes are listed, so only the accounts that it names can change unseen.
func isSettledOrder(p *record.Purchase) bool {
	if p.Kind != entitlement.KindOrder || p.Order.Origin == entitlement.FromCheckout {
		return false
	}
	payment := p.Order.Payment
	abandoned := payment.State == entitlement.Failed && billing.KindOf(p.ID) != billing.KindInvoice // A new attempt is a new charge.
	return abandoned || !payment.Outstanding()
}

// hasItsTurn spreads the settled orders over as many days as it takes to read settledPerRun on each.
func (c *comparison) hasItsTurn(p *record.Purchase) bool {
	if c.run.History {
		return true
	} else if c.run.Kind == record.Import {
		return false
	}
	days := uint64(c.run.Previous.SettledOrders/settledPerRun + 1)
	today := uint64(c.run.Started) / uint64(entitlement.Day.Seconds())
	return (hashOf(p.Key)+today)%days == 0
}

func (c *comparison) readByID(ctx context.Context, purchases []*record.Purchase) error {
	unknown := 0
	for _, ours := range purchases {
		err := c.repair(ctx, ours, engine.Request{})
		if errors.Is(err, billing.ErrNotFound) {
			unknown++
		}
		if err := c.reportFailure(ctx, ours.ID, err); err != nil {
			return err
		}
	}
	// Asking after every other purchase would only spend the read allowance.
	if unknown > 0 && unknown == len(purchases) && c.run.Checked.Total() == 0 {
		return ErrOtherAccount
	}
	return nil
}
