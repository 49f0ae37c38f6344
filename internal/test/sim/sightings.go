package sim

import (
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Four rules go by what paidup saw and when, which the faults decide: those for a pending update's invoice,
// an added item, a migrated item and a failed order. The oracle is told which of Stripe's states were read, and draws its own conclusions.

// sighting is what paidup has read of an invoice, since it last began to store it.
type sighting struct {
	// whilePending is set if it was read unpaid while the subscription had a pending update.
	whilePending bool
	// voidAtFirst is set if it was void when first read. The subscription then had these items, and that latest invoice.
	voidAtFirst bool
	held        []heldItem
	latest      string
}

func (w *world) noteSightings(p *record.Purchase) {
	if o := w.orders[p.ID]; o != nil {
		if p.Order.Payment.State != entitlement.Failed {
			o.seenFailed = time.Time{}
		} else if o.seenFailed.IsZero() {
			o.seenFailed = p.Synced.UTC()
		}
	}
	b, sub := w.books[p.ID], p.Subscription
	if b == nil {
		return
	}
	b.noteItems(sub.Items)
	before := b.sightings
	b.sightings = map[string]sighting{}
	for _, invoice := range sub.Invoices {
		s, seen := before[invoice.ID]
		if !seen && invoice.State == entitlement.Void {
			s.voidAtFirst, s.latest = true, sub.Invoices[len(sub.Invoices)-1].ID
			for _, it := range sub.Items {
				s.held = append(s.held, heldItem{stripefake.Item{Price: it.Price, Quantity: it.Quantity}, it.ID})
			}
		}
		s.whilePending = s.whilePending || sub.PendingUpdate && invoice.ID == sub.Invoices[len(sub.Invoices)-1].ID
		b.sightings[invoice.ID] = s
	}
	// In a calm story paidup reads after every step, so the book has these from the start.
	if b.migrated && b.given == nil {
		for _, l := range sub.Migrated {
			b.given = append(b.given, stripefake.LineState{SubscriptionItem: l.ItemID, Price: l.Price, Quantity: l.Quantity, PeriodStart: l.From.UTC(), PeriodEnd: l.Until.UTC()})
		}
	}
}

func (b *book) noteItems(items []entitlement.SubscriptionItem) {
	beside, kept := map[string]bool{}, 0
	for _, it := range items {
		if _, seen := b.beside[it.ID]; seen {
			kept++
		}
	}
	for _, it := range items {
		was, seen := b.beside[it.ID]
		beside[it.ID] = was || !seen && kept > 0 && kept == len(b.beside)
	}
	b.beside = beside
}

// notePayments remembers a payment that ends a failed order's notice, even if it is later refunded or linked away.
func (w *world) notePayments(account *record.Account) {
	for _, source := range account.Sources {
		at := source.LastPaid
		if source.Kind == entitlement.KindOrder {
			at = source.Start
		}
		w.audit.lastPaid[string(account.ID)] = latest(w.audit.lastPaid[string(account.ID)], at.UTC())
	}
}
