package sim

import (
	"cmp"
	"maps"
	"slices"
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
	b.noteItems(sub)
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

func (b *book) noteItems(sub *entitlement.Subscription) {
	var held, came, mentioned []string
	for _, it := range sub.Items {
		if held = append(held, it.ID); !slices.Contains(b.lastSeen, it.ID) {
			came = append(came, it.ID)
		}
	}
	went := slices.DeleteFunc(slices.Clone(b.lastSeen), func(id string) bool { return slices.Contains(held, id) })
	if b.origins == nil {
		b.origins, came = map[string]string{}, nil
	}
	for _, id := range came {
		if len(went) == 0 {
			b.origins[id] = id
		} else if len(went) == 1 && len(came) == 1 {
			b.origins[id] = cmp.Or(b.origins[went[0]], went[0])
		}
	}
	for _, invoice := range sub.Invoices {
		for _, l := range slices.Concat(invoice.Lines, invoice.Credits) {
			mentioned = append(mentioned, l.ItemID)
		}
	}
	if sub.PeriodStart != b.lastPeriod {
		maps.DeleteFunc(b.origins, func(id, _ string) bool { return !slices.Contains(held, id) && !slices.Contains(mentioned, id) })
	}
	b.lastSeen, b.lastPeriod = held, sub.PeriodStart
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
