package reconcile

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// comparison is one worker's turn at a run.
type comparison struct {
	*Reconciler
	run          *record.Run
	callsCounted int64
	accountKey   string
	ignoreOthers bool
	catalog      entitlement.Catalog
	// pagesRead counts the list pages of the present step, and lightSteps the steps in a row that needed few other calls.
	pagesRead, lightSteps int
	// seen holds a hash of each listed purchase, and of each listed Checkout's charge:
	// all of them in a dry run, and otherwise once loadSeen has read them back.
	seen map[uint64]bool
	// oldPacks holds those that this worker has counted in the run.
	oldPacks map[engine.OldPack]bool
	// mu guards the report while a page's items are in hand.
	mu sync.Mutex
}

// progress is what one page adds to a run. It takes effect only once the whole page is done.
type progress struct {
	next          string
	listed        []string
	checked       record.Checked
	settledOrders int
}

var phases = []record.Phase{
	record.PhaseCheckouts, record.PhaseSubscriptions, record.PhaseCharges,
	record.PhaseRefunds, record.PhaseDisputes, record.PhaseUnlisted, record.PhaseDone,
}

// step compares one page, or a few of a long list, and saves the cursor. Doing a page twice is harmless.
func (c *comparison) step(ctx context.Context) error {
	catalog, err := c.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	c.catalog = catalog.Catalog
	c.accountKey, c.ignoreOthers = catalog.AccountKey, catalog.Policy.OtherPayments == entitlement.Ignore
	p, callsBefore := progress{checked: c.run.Checked}, c.Stripe.Calls()
	c.pagesRead = 1
	switch c.run.Phase {
	case record.PhaseCheckouts:
		err = c.checkouts(ctx, &p)
	case record.PhaseSubscriptions:
		err = c.subscriptions(ctx, &p)
	case record.PhaseCharges:
		err = c.charges(ctx, &p)
	case record.PhaseRefunds:
		err = c.reversals(ctx, billing.KindRefund, &p, &p.checked.Refunds)
	case record.PhaseDisputes:
		err = c.reversals(ctx, billing.KindDispute, &p, &p.checked.Disputes)
	default:
		err = c.unlisted(ctx, &p)
	}
	if err != nil {
		return err
	}

	if c.lightSteps++; p.next == "" || c.Stripe.Calls()-callsBefore > int64(c.pagesRead*(1+lightCalls)) {
		c.lightSteps = 0
	}

	before, extra := *c.run, c.remember(p.listed)
	c.run.Next.SettledOrders += p.settledOrders
	if c.run.Cursor, c.run.Checked = p.next, p.checked; p.next == "" {
		c.run.Phase = phases[slices.Index(phases, c.run.Phase)+1]
	}
	if err = c.save(ctx, c.now().Add(leaseLength), extra...); err != nil {
		c.run.Cursor, c.run.Checked, c.run.Phase, c.run.Pages, c.run.Next = before.Cursor, before.Checked, before.Phase, before.Pages, before.Next
	}
	return err
}

func hashOf(key record.Key) uint64 {
	h := fnv.New64a()
	h.Write([]byte(key.Partition))
	return h.Sum64()
}

// remember notes that a page showed these purchases.
func (c *comparison) remember(ids []string) []record.Write {
	if len(ids) == 0 {
		return nil
	}
	page := record.NewSeen(c.run.ID, c.run.Pages)
	page.At = c.now()
	for _, id := range ids {
		page.Hashes = append(page.Hashes, hashOf(record.NewPurchase(id).Key))
	}
	if c.run.DryRun {
		c.see(page)
		return nil
	}
	c.run.Pages++
	return []record.Write{record.Set(page)}
}

// loadSeen reads back what the pages of Checkouts and subscriptions showed, unless that has been done.
func (c *comparison) loadSeen(ctx context.Context) error {
	if c.seen != nil {
		return nil
	}
	pages := make([]*record.Seen, c.run.Pages)
	for i := range pages {
		pages[i] = record.NewSeen(c.run.ID, i)
	}
	if err := record.GetAll(ctx, c.Store, pages); err != nil {
		return err
	}
	c.see(&record.Seen{})
	for _, page := range pages {
		c.see(page)
	}
	return nil
}

func (c *comparison) see(page *record.Seen) {
	if c.seen == nil {
		c.seen = map[uint64]bool{}
	}
	for _, hash := range page.Hashes {
		c.seen[hash] = true
	}
}

func (c *comparison) checkouts(ctx context.Context, p *progress) error {
	created := func(listed billing.ListedSession) record.Time { return listed.Created }
	items, next, err := readWide(ctx, c, created, func(w billing.Window) (billing.Page[billing.ListedSession], error) {
		return c.Stripe.Checkouts(ctx, w, c.accountKey)
	})
	if err != nil {
		return err
	}
	purchases := make([]*record.Purchase, len(items))
	for i, session := range items {
		purchases[i] = record.NewPurchase(cmp.Or(session.Subscription, session.ID))
		if session.Order != nil {
			p.listed = append(append(p.listed, session.ID), session.Order.Facts.Order.Payment.Charges()...)
			p.checked.Orders++
		}
	}
	p.next, p.checked.Checkouts = next, p.checked.Checkouts+len(items)
	return c.each(ctx, purchases, func(i int, ours *record.Purchase) error {
		session := items[i]
		switch {
		case session.Order != nil:
			if err := c.noteDisputed(ctx, session.Order.Facts); err != nil {
				return err
			}
			return c.purchase(ctx, ours, *session.Order)
		case ours.Exists():
			named := ours.Facts
			named.Names.Checkout = &session.Checkout
			if named, err := c.Reader.Preview(ctx, ours, named); err != nil || named.Names.Equal(ours.Names) {
				return err
			}
			return c.repair(ctx, ours, engine.Request{Checkout: session.ID})
		case c.run.DryRun:
			return nil
		}
		return c.Writer.NoteCheckout(ctx, session.Session, c.cause())
	})
}

// noteDisputed saves the disputes phase from asking Stripe whose charge it was.
func (c *comparison) noteDisputed(ctx context.Context, order entitlement.Facts) error {
	if !order.Order.Payment.Disputed || c.run.DryRun {
		return nil
	}
	owner := record.NewChargeOwner(order.Order.Payment.Charge)
	owner.Purchase = order.ID
	return c.Store.Commit(ctx, record.Set(owner))
}

func (c *comparison) subscriptions(ctx context.Context, p *progress) error {
	created := func(listed billing.Listed) record.Time { return listed.Facts.Created }
	items, next, err := readWide(ctx, c, created, func(w billing.Window) (billing.Page[billing.Listed], error) {
		return c.Stripe.Subscriptions(ctx, w, c.accountKey)
	})
	if err != nil {
		return err
	}
	for _, listed := range items {
		p.listed = append(p.listed, listed.Facts.ID)
	}
	p.next, p.checked.Subscriptions = next, p.checked.Subscriptions+len(items)
	return c.each(ctx, record.NewPurchases(p.listed), func(i int, ours *record.Purchase) error {
		if c.run.History && !c.run.DryRun {
			return c.repair(ctx, ours, engine.Request{AllInvoices: true, Customer: items[i].Facts.Customer})
		}
		return c.purchase(ctx, ours, items[i])
	})
}
