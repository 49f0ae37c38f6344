package account

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// State is where a purchase or a grant stands, as a customer would be told.
type State string

// The states. Scheduled is a grant that has yet to start.
const (
	Trialing       State = "trialing"
	Active         State = "active"
	Canceling      State = "canceling"
	PaymentPending State = "payment_pending"
	PaymentFailed  State = "payment_failed"
	Overdue        State = "overdue"
	Paused         State = "paused"
	Ended          State = "ended"
	Refunded       State = "refunded"
	Disputed       State = "disputed"
	Scheduled      State = "scheduled"
)

var states = []State{Trialing, Active, Canceling, PaymentPending, PaymentFailed, Overdue, Paused, Ended, Refunded, Disputed, Scheduled}

// Purchase is a subscription or an order, as its customer may see it.
type Purchase struct {
	ID       string           `json:"id"`
	Kind     entitlement.Kind `json:"kind"`
	Customer *string          `json:"customer"`
	Created  time.Time        `json:"created"`
	State    State            `json:"state"`
	// Plans is what was bought, whether or not it gives access now. A price that matches no plan is left out.
	Plans []Plan `json:"plans"`
	// RenewsAt, EndsAt and TrialEndsAt have no leeway or grace in them.
	RenewsAt    *time.Time `json:"renews_at"`
	EndsAt      *time.Time `json:"ends_at"`
	TrialEndsAt *time.Time `json:"trial_ends_at"`
	// AccessUntil is nil both for access that never ends and for none. HasAccess tells them apart.
	AccessUntil *time.Time `json:"access_until"`
	HasAccess   bool       `json:"has_access"`
	// Gives is what it gives now, which is not Plans while a change is unpaid.
	Gives []Given `json:"gives"`
	// Owed is nil unless it has a payable invoice.
	Owed *Owed `json:"owed"`

	// unlinked is set while nothing names its account.
	unlinked bool
}

// Plan is one item of a purchase.
type Plan struct {
	Plan string `json:"plan"`
	// Price is nil for a plan that the order's metadata names.
	Price    *string `json:"price"`
	Quantity int64   `json:"quantity"`
	// Interval is nil for a one-time price, and may be for a stale subscription.
	Interval      *string `json:"interval"`
	IntervalCount int64   `json:"interval_count,omitempty"`
	// UnitAmount is a subscription item's list price, before discounts and tax. It and Currency are nil where there is no one such amount.
	UnitAmount *int64  `json:"unit_amount"`
	Currency   *string `json:"currency"`
}

// Given is a plan that a purchase gives now. Until has leeway and grace in it, and is nil for good.
type Given struct {
	Plan     string     `json:"plan"`
	Quantity int64      `json:"quantity"`
	Until    *time.Time `json:"until"`
}

// Owed adds up a purchase's payable invoices. Payment is the oldest of them.
type Owed struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
	Payment  string `json:"payment"`
}

// payable reports whether to offer an invoice for payment: its page would take the money, and that would give something.
func payable(purchase entitlement.Facts, p entitlement.Payment, policy entitlement.Policy, now record.Time) bool {
	return billing.KindOf(p.ID) == billing.KindInvoice && p.Outstanding() && p.State != entitlement.Processing && purchase.GivesIfPaid(p.ID, policy, now)
}

func owedFor(purchase entitlement.Facts, policy entitlement.Policy, now record.Time) (owed *Owed) {
	for _, p := range purchase.Payments() {
		if payable(purchase, p, policy, now) {
			owed = cmp.Or(owed, &Owed{Currency: p.Currency, Payment: p.ID})
			owed.Amount += p.Amount
		}
	}
	return owed
}

// over reports whether the purchase is history: it gives nothing, and nothing more is to be paid.
func (p Purchase) over() bool {
	unpaidOrder := p.Kind == entitlement.KindOrder && p.State == PaymentFailed
	return !p.HasAccess && p.RenewsAt == nil && (p.State == Ended || p.State == Refunded || p.State == Disputed || unpaidOrder)
}

// purchaseOf describes a purchase from its facts, the decision stored for it, and the spans in which it gives a plan.
func purchaseOf(stored *record.Purchase, source entitlement.Source, spans []entitlement.Span, catalog entitlement.Catalog, now record.Time) Purchase {
	p := Purchase{
		ID: stored.ID, Kind: stored.Kind, Customer: orNil(stored.Customer), Created: stored.Created.UTC(),
		Plans: plansOf(stored.Facts, source, catalog), unlinked: stored.IsNobodys(),
		Gives: []Given{}, Owed: owedFor(stored.Facts, catalog.Policy, now),
	}
	var until record.Time
	for _, span := range spans {
		if until = max(until, span.Until); span.From <= now && now < span.Until {
			p.HasAccess, p.Gives = true, append(p.Gives, Given{span.Plan, span.Quantity, span.Until.OrNil()})
		}
	}
	if until > now {
		p.AccessUntil = until.OrNil()
	}
	switch stored.Kind {
	case entitlement.KindSubscription:
		p.addSubscription(*stored.Subscription, source, now)
	case entitlement.KindOrder:
		end := cmp.Or(until, source.Until, entitlement.Forever)
		p.State, p.EndsAt = orderState(*stored.Order, source, end <= now), end.OrNil()
	case entitlement.KindGrant:
	}
	return p
}

// runOut is for a pack whose credits are all spent or refunded.
func (p *Purchase) runOut() {
	p.HasAccess, p.Gives, p.AccessUntil, p.EndsAt = false, []Given{}, nil, nil
	if p.State == Active {
		p.State = Ended
	}
}

func plansOf(f entitlement.Facts, source entitlement.Source, catalog entitlement.Catalog) []Plan {
	plans := []Plan{}
	for i, item := range f.Items() {
		if name, ok := catalog.Match(item); ok && item.Quantity > 0 {
			plan := Plan{Plan: name, Price: orNil(item.Price), Quantity: item.Quantity, Interval: orNil(item.Unit), IntervalCount: item.Count}
			if f.Kind == entitlement.KindSubscription && f.Subscription.Items[i].Currency != "" {
				plan.UnitAmount, plan.Currency = &f.Subscription.Items[i].UnitAmount, &f.Subscription.Items[i].Currency
			}
			plans = append(plans, plan)
		}
	}
	if f.Kind != entitlement.KindOrder || slices.ContainsFunc(plans, func(p Plan) bool { return p.Plan == f.Order.Plan }) {
		return plans
	}
	for _, held := range source.Holdings {
		if held.Plan == f.Order.Plan {
			return []Plan{{Plan: held.Plan, Quantity: held.Quantity}}
		}
	}
	if _, named := catalog.Plan(f.Order.Plan); named && len(plans) == 0 {
		return []Plan{{Plan: f.Order.Plan, Quantity: 1}}
	}
	return plans
}

func (p *Purchase) addSubscription(sub entitlement.Subscription, source entitlement.Source, now record.Time) {
	p.State, p.EndsAt = subscriptionState(sub, source, now), sub.CancelAt.OrNil()
	if sub.Status.Ended() {
		p.EndsAt = cmp.Or(source.Until, sub.EndedAt, sub.CancelAt).OrNil()
		return
	}
	p.RenewsAt = sub.RenewsAt().OrNil()
	if sub.Status == entitlement.Trialing {
		p.TrialEndsAt = sub.TrialEnd.OrNil()
	}
}

// subscriptionState picks the first that holds of: money has gone back, it is over,
// a payment needs attention, it is set to end, and it is running.
func subscriptionState(sub entitlement.Subscription, source entitlement.Source, now record.Time) State {
	gives := source.Until > now
	failed := slices.Contains(source.Notices, entitlement.NoticePaymentFailed)
	switch reversed, is := reversal(source); {
	case is && !gives:
		return reversed
	case slices.Contains(source.Notices, entitlement.NoticeDisputeOpen):
		return Disputed
	case sub.Status.Ended() && gives:
		return Canceling
	case sub.Status.Ended(), sub.CancelAt != 0 && sub.CancelAt <= now:
		return Ended
	case sub.Status == entitlement.Paused:
		return Paused
	case failed && source.Awaits.State == entitlement.Processing:
		return PaymentPending
	case source.Awaits.Overdue(now), failed && sub.SendInvoice:
		return Overdue
	case failed, sub.Status == entitlement.Incomplete && source.Awaits.State == entitlement.Failed:
		return PaymentFailed
	case slices.Contains(source.Notices, entitlement.NoticePaymentRequired), slices.Contains(source.Notices, entitlement.NoticePaymentPending), !sub.Status.Known():
		return PaymentPending
	case sub.CancelAt != 0:
		return Canceling
	case sub.CollectionPaused:
		return Paused
	case sub.Status == entitlement.Trialing:
		return Trialing
	}
	return Active
}

// reversal is the state of a purchase whose payment the policy has taken back.
func reversal(source entitlement.Source) (State, bool) {
	switch source.Lacks() {
	case entitlement.LackByRefund:
		return Refunded, true
	case entitlement.LackByDispute:
		return Disputed, true
	default:
		return "", false
	}
}

func orderState(order entitlement.Order, source entitlement.Source, ranOut bool) State {
	if state, is := reversal(source); is {
		return state
	}
	switch state := order.State(); {
	case order.Payment.State == entitlement.Void, order.Payment.State == entitlement.WrittenOff:
		return Ended
	case state == entitlement.OrderFailed:
		return PaymentFailed
	case state == entitlement.OrderPending:
		return PaymentPending
	case state == entitlement.OrderDisputed:
		return Disputed
	case state == entitlement.OrderRefunded:
		return Refunded
	case ranOut:
		return Ended
	}
	return Active
}
