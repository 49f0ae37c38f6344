package sim

import (
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// timeline holds every value that each aspect of a purchase has had at Stripe.
// What is committed must only ever move forward along it.
type timeline struct {
	// moment counts the changes seen, and changes holds the stand-in's own count for each purchase.
	moment  int
	changes map[string]int
	values  map[aspect][]version
	// floors holds the earliest moment that each stored copy of an aspect can be from.
	floors map[storedAspect]int
}

// aspect is a part of a purchase, a payment or a customer that one call to Stripe reads whole.
type aspect struct{ id, name string }

type storedAspect struct {
	aspect
	place string
}

type version struct {
	since int
	value string
}

func newTimeline() timeline {
	return timeline{changes: map[string]int{}, values: map[aspect][]version{}, floors: map[storedAspect]int{}}
}

// observe takes in whatever has happened at Stripe, by a verb or by the clock.
func (w *world) observe() {
	for _, event := range w.shop.TakeEvents() {
		w.dispatch(event)
	}
	t := &w.timeline
	for i := 0; i < len(w.purchases); i++ { // billExtras can add one.
		id := w.purchases[i]
		changes := w.shop.Changes(id)
		if changes == t.changes[id] {
			continue
		}
		t.moment, t.changes[id] = t.moment+1, changes
		var customer string
		if w.books[id] != nil {
			sub := w.shop.SubscriptionState(id)
			customer = sub.Customer
			w.billExtras(sub)
			t.note(id, "terms", terms(sub.Status, sub.PeriodEnd.Unix(), max(sub.CancelAt.Unix(), 0), sub.Items, sub.Metadata[accountKey]))
			for _, invoice := range sub.Invoices {
				t.notePayment(invoice.ID, invoice.Status == "paid", invoice.PaymentState)
			}
		} else {
			payment := w.orderPayment(id)
			customer = w.orders[id].customer
			t.notePayment(id, payment.Status == "paid", payment.PaymentState)
		}
		if customer != "" {
			if c := w.shop.CustomerState(customer); !c.Deleted {
				t.note(customer, "name", c.Metadata[accountKey])
			}
		}
	}
}

func terms(status string, periodEnd, cancelAt int64, items []stripefake.Item, account string) string {
	return fmt.Sprintf("%s to %d, ending %d, %v for %q", status, periodEnd, cancelAt, items, account)
}

func (t *timeline) note(id, name, value string) {
	a := aspect{id, name}
	if past := t.values[a]; len(past) == 0 || past[len(past)-1].value != value {
		t.values[a] = append(past, version{t.moment, value})
	}
}

func (t *timeline) notePayment(id string, paid bool, payment stripefake.PaymentState) {
	money, disputes := fmt.Sprint("paid: ", paid), ""
	for _, refund := range paidCharge(payment).Refunds {
		money += " " + refund.ID + " " + refund.Status
	}
	for _, dispute := range paidCharge(payment).Disputes {
		disputes += " " + dispute.ID + " " + dispute.Status
	}
	t.note(id, "money", money)
	t.note(id, "disputes", disputes)
}

// paymentAspects words a stored payment as notePayment words Stripe's.
func paymentAspects(payment entitlement.Payment) (money, disputes string) {
	money = fmt.Sprint("paid: ", payment.State == entitlement.Paid)
	for _, refund := range payment.Refunds {
		money += " " + refund.ID + " " + refund.Status
	}
	for _, dispute := range payment.Disputes {
		disputes += " " + dispute.ID + " " + dispute.Status
	}
	return money, disputes
}

// advance demands that a committed value was Stripe's at or after the moment of
// the one that it replaces. It was read no earlier than readSince.
func (w *world) advance(place, id, name, value string, readSince int) {
	key := storedAspect{aspect{id, name}, place}
	floor, past := max(w.timeline.floors[key], readSince), w.timeline.values[key.aspect]
	for i, v := range past {
		if v.value == value && (i == len(past)-1 || past[i+1].since > floor) {
			w.timeline.floors[key] = max(floor, v.since)
			return
		}
	}
	w.fail(Fresh, "the %s took %q for the %s of %s, over a copy from moment %d; Stripe had %v", place, value, name, id, floor, past)
}

func (w *world) advancePayment(place string, payment entitlement.Payment, readSince int) {
	money, disputes := paymentAspects(payment)
	w.advance(place, payment.ID, "money", money, readSince)
	w.advance(place, payment.ID, "disputes", disputes, readSince)
}

func (w *world) advancePurchase(p *record.Purchase, readSince int) {
	place := "purchase " + p.ID
	if sub := p.Subscription; sub != nil {
		var items []stripefake.Item
		for _, item := range sub.Items {
			items = append(items, stripefake.Item{Price: item.Price, Quantity: item.Quantity})
		}
		w.advance(place, p.ID, "terms", terms(string(sub.Status), int64(sub.PeriodEnd), int64(sub.CancelAt), items, string(p.Names.Subscription)), readSince)
	}
	if p.Customer != "" && !p.Names.CustomerDeleted {
		w.advance(place, p.Customer, "name", string(p.Names.Customer), readSince)
	}
	for _, payment := range p.Payments() {
		w.advancePayment(place, payment, readSince)
	}
}
