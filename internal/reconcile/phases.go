package reconcile

import (
	"cmp"
	"context"
	"errors"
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
	// seen holds a hash of each listed purchase: all of them in a dry run, and otherwise once the last phase has read them back.
	seen map[uint64]bool
	// mu guards the report while a page's items are in hand.
	mu sync.Mutex
}

// progress is what one page adds to a run. It takes effect only once the whole page is done.
type progress struct {
	next    string
	listed  []string
	checked record.Checked
}

var phases = []record.Phase{
	record.PhaseCheckouts, record.PhaseSubscriptions, record.PhaseRefunds, record.PhaseDisputes, record.PhaseUnlisted, record.PhaseDone,
}

// step compares one page and saves the cursor. Doing a page twice is harmless.
func (c *comparison) step(ctx context.Context) error {
	catalog, err := c.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	c.accountKey = catalog.AccountKey
	p := progress{checked: c.run.Checked}
	switch c.run.Phase {
	case record.PhaseCheckouts:
		err = c.checkouts(ctx, &p)
	case record.PhaseSubscriptions:
		err = c.subscriptions(ctx, &p)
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

	before, extra := *c.run, c.remember(p.listed)
	if c.run.Cursor, c.run.Checked = p.next, p.checked; p.next == "" {
		c.run.Phase = phases[slices.Index(phases, c.run.Phase)+1]
	}
	if err = c.save(ctx, c.now().Add(leaseLength), extra...); err != nil {
		c.run.Cursor, c.run.Checked, c.run.Phase, c.run.Pages = before.Cursor, before.Checked, before.Phase, before.Pages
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

func (c *comparison) see(page *record.Seen) {
	if c.seen == nil {
		c.seen = map[uint64]bool{}
	}
	for _, hash := range page.Hashes {
		c.seen[hash] = true
	}
}

func (c *comparison) checkouts(ctx context.Context, p *progress) error {
	page, err := withRetry(ctx, c.Reconciler, func() (billing.Page[billing.ListedSession], error) {
		return c.Stripe.Checkouts(ctx, c.run.Cursor, c.accountKey)
	})
	if err != nil {
		return err
	}
	purchases := make([]*record.Purchase, len(page.Items))
	for i, session := range page.Items {
		purchases[i] = record.NewPurchase(cmp.Or(session.Subscription, session.ID))
		if session.Order != nil {
			p.listed = append(p.listed, session.ID)
		}
	}
	p.next, p.checked.Checkouts, p.checked.Orders = page.Next, p.checked.Checkouts+len(page.Items), p.checked.Orders+len(p.listed)
	return c.each(ctx, purchases, func(i int, ours *record.Purchase) error {
		session := page.Items[i]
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
	page, err := withRetry(ctx, c.Reconciler, func() (billing.Page[billing.Listed], error) {
		return c.Stripe.Subscriptions(ctx, c.run.Cursor, c.accountKey)
	})
	if err != nil {
		return err
	}
	for _, listed := range page.Items {
		p.listed = append(p.listed, listed.Facts.ID)
	}
	p.next, p.checked.Subscriptions = page.Next, p.checked.Subscriptions+len(page.Items)
	return c.each(ctx, record.NewPurchases(p.listed), func(i int, ours *record.Purchase) error {
		if c.run.History && !c.run.DryRun {
			return c.repair(ctx, ours, engine.Request{AllInvoices: true, Customer: page.Items[i].Facts.Customer})
		}
		return c.purchase(ctx, ours, page.Items[i])
	})
}

// reversals compares a page of refunds or disputes with the payment history.
// That is how a change to an old invoice is found, which no other list shows.
func (c *comparison) reversals(ctx context.Context, kind billing.ObjectKind, p *progress, count *int) error {
	page, err := withRetry(ctx, c.Reconciler, func() (billing.Page[billing.Reversal], error) {
		return c.Stripe.Reversals(ctx, kind, c.run.Cursor)
	})
	if err != nil {
		return err
	}
	p.next, *count = page.Next, *count+len(page.Items)
	for _, reversal := range page.Items {
		if err := c.reportFailure(ctx, cmp.Or(reversal.Purchase, reversal.Charge), c.reversal(ctx, kind, reversal)); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) reversal(ctx context.Context, kind billing.ObjectKind, r billing.Reversal) (err error) {
	// An order's refunds came with the order.
	if r.Purchase == "" && kind == billing.KindDispute && r.Charge != "" {
		r.Purchase, err = c.orderOf(ctx, r.Charge)
	}
	if err != nil || r.Purchase == "" {
		return err
	}
	ours, payment := record.NewPurchase(r.Purchase), record.NewPayment(r.Purchase, cmp.Or(r.Invoice, r.Purchase))
	if err := c.Store.Get(ctx, ours, payment); err != nil {
		return err
	}
	switch {
	case slices.Contains(payment.Disputes, entitlement.Dispute{ID: r.ID, Status: r.Status}),
		slices.ContainsFunc(payment.Refunds, func(ours entitlement.Refund) bool { return ours.ID == r.ID && ours.Status == r.Status }):
		return nil
	case c.run.DryRun:
		if ours.Exists() {
			c.differs(record.Difference{Purchase: r.Purchase, Ours: summarize(ours.Facts), Stripe: string(kind) + " " + r.ID + " is " + r.Status})
		}
		return nil
	case c.run.Kind == record.Import && ours.Exists() && !payment.Exists() && r.Payment != nil:
		if err := c.Writer.AdoptPayment(ctx, r.Purchase, *r.Payment); !errors.Is(err, record.ErrConflict) {
			return err
		}
	}
	req := engine.Request{Customer: r.Customer}
	if r.Invoice != "" {
		req.Invoices = []string{r.Invoice}
	}
	result, err := c.sync(ctx, ours, req)
	if result.Changed {
		c.differs(record.Difference{Purchase: r.Purchase, Ours: summarize(ours.Facts), Stripe: string(kind) + " " + r.ID + " is " + r.Status})
	}
	return err
}

// orderOf finds the order that a charge paid for, asking Stripe only the first time.
func (c *comparison) orderOf(ctx context.Context, charge string) (string, error) {
	owner, err := record.Fetch(ctx, c.Store, record.NewChargeOwner(charge))
	if err != nil || owner.Exists() {
		return owner.Purchase, err
	}
	target, err := withRetry(ctx, c.Reconciler, func() (billing.Target, error) { return c.Stripe.Locate(ctx, billing.KindCharge, charge) })
	if owner.Purchase = target.Purchase; err == nil && !c.run.DryRun {
		err = c.Store.Commit(ctx, record.Set(owner))
	}
	return owner.Purchase, err
}
