package account

import (
	"cmp"
	"slices"
	"time"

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
	}
	var until record.Time
	for _, span := range spans {
		until, p.HasAccess = max(until, span.Until), p.HasAccess || span.From <= now && now < span.Until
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
	p.HasAccess, p.AccessUntil, p.EndsAt = false, nil, nil
	if p.State == Active {
		p.State = Ended
	}
}

func plansOf(f entitlement.Facts, source entitlement.Source, catalog entitlement.Catalog) []Plan {
	plans := []Plan{}
	for _, item := range f.Items() {
		if name, ok := catalog.Match(item); ok && item.Quantity > 0 {
			plans = append(plans, Plan{name, orNil(item.Price), item.Quantity, orNil(item.Unit), item.Count})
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
	billing := sub.Status == entitlement.Trialing || sub.Status == entitlement.Active || sub.Status == entitlement.PastDue
	if billing && !sub.CollectionPaused && sub.PeriodEnd < cmp.Or(sub.CancelAt, entitlement.Forever) {
		p.RenewsAt = sub.PeriodEnd.OrNil()
	}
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
