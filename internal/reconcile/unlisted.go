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
	if c.seen == nil {
		pages := make([]*record.Seen, c.run.Pages)
		for i := range pages {
			pages[i] = record.NewSeen(c.run.ID, i)
		}
		if err := record.GetAll(ctx, store, pages); err != nil {
			return err
		}
		c.see(&record.Seen{})
		for _, page := range pages {
			c.see(page)
		}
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
	live := slices.DeleteFunc(unseen, func(p *record.Purchase) bool {
		return !p.Exists() || p.Synced > c.run.Started || p.Kind == entitlement.KindSubscription && p.Subscription.Status.Ended()
	})
	p.checked.Unlisted += len(live)
	return c.readByID(ctx, live)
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
