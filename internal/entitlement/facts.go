package entitlement

import (
	"cmp"
	"slices"
)

// Facts is what Stripe says about one purchase, reduced to what the rules need.
// It holds no policy, so access can be worked out again without asking Stripe.
// Kind says which of Subscription and Order is set. It is empty for no facts.
type Facts struct {
	// ID is the subscription's id, or the Checkout Session's for an order.
	ID           string        `json:"id"`
	Kind         Kind          `json:"kind,omitempty" since:"2" implied:"subscription,order"`
	Customer     string        `json:"customer,omitempty"`
	Created      Time          `json:"created"`
	Subscription *Subscription `json:"subscription,omitempty"`
	Order        *Order        `json:"order,omitempty"`
	Names        Names         `json:"names,omitzero"`
	// UnknownStatus is Stripe's status when the rules do not know it. Subscription
	// then holds the last state that they did know.
	UnknownStatus Status `json:"unknown_status,omitempty"`
}

// After returns f, a fresh reading, completed with what Stripe can no longer
// say or was not asked: a deleted customer's metadata, the subscription's
// Checkout, and the last state with a known status.
func (f Facts) After(before Facts) Facts {
	if f.Names.CustomerDeleted {
		f.Names.Customer = before.Names.Customer
	}
	if f.Names.Checkout == nil {
		f.Names.Checkout = before.Names.Checkout
	}
	if f.Kind == KindSubscription && !f.Subscription.Status.Known() {
		f.UnknownStatus = f.Subscription.Status
		if before.Kind == KindSubscription {
			f.Subscription = before.Subscription
		}
	}
	return f
}

// Payments lists the payments and attempts that f holds, oldest first.
func (f Facts) Payments() []Payment {
	var payments []Payment
	switch f.Kind {
	case KindOrder:
		payments = append(payments, f.Order.Payment)
	case KindSubscription:
		for _, invoice := range f.Subscription.Invoices {
			payments = append(payments, invoice.Payment)
		}
	case KindGrant:
	}
	return payments
}

// Items lists what the purchase is for.
func (f Facts) Items() []Item {
	switch f.Kind {
	case KindOrder:
		return f.Order.Items
	case KindSubscription:
		return f.Subscription.Items
	case KindGrant:
	}
	return nil
}

// State names the purchase's place in its lifecycle: a subscription's status,
// or an order's state.
func (f Facts) State() string {
	switch f.Kind {
	case KindSubscription:
		return string(cmp.Or(f.UnknownStatus, f.Subscription.Status))
	case KindOrder:
		return string(f.Order.State())
	case KindGrant:
	}
	return ""
}

// Item is a quantity of one price.
type Item struct {
	Price     string `json:"price"`
	Product   string `json:"product,omitempty"`
	LookupKey string `json:"lookup_key,omitempty"`
	// Quantity is 1 for a metered item.
	Quantity int64 `json:"quantity"`
	Metered  bool  `json:"metered,omitempty"`
}

// Status is a subscription's status in Stripe.
type Status string

// The statuses that the rules know.
const (
	Trialing          Status = "trialing"
	Active            Status = "active"
	PastDue           Status = "past_due"
	Incomplete        Status = "incomplete"
	IncompleteExpired Status = "incomplete_expired"
	Unpaid            Status = "unpaid"
	Paused            Status = "paused"
	Canceled          Status = "canceled"
)

// Known reports whether the rules have a row for s.
func (s Status) Known() bool {
	switch s {
	case Trialing, Active, PastDue, Incomplete, IncompleteExpired, Unpaid, Paused, Canceled:
		return true
	}
	return false
}

// Ended reports whether a subscription in this status will never bill again.
func (s Status) Ended() bool { return s == Canceled || s == IncompleteExpired }

// Subscription is the state of one Stripe subscription.
type Subscription struct {
	Status      Status `json:"status"`
	PeriodStart Time   `json:"start"`
	PeriodEnd   Time   `json:"end"`
	TrialEnd    Time   `json:"trial_end,omitempty"`
	// CancelAt is the scheduled end, however it was asked for.
	CancelAt         Time   `json:"cancel_at,omitempty"`
	SendInvoice      bool   `json:"send_invoice,omitempty"`
	CollectionPaused bool   `json:"collection_paused,omitempty"`
	Items            []Item `json:"items"`
	// Invoices runs, oldest first, up to the latest. It reaches back as far as
	// it takes for NeedsOlderInvoices to be false.
	Invoices []Invoice `json:"invoices,omitempty"`
}

// NeedsOlderInvoices reports whether the rules must see further back than the
// oldest invoice that s holds, under any policy.
func (s Subscription) NeedsOlderInvoices() bool {
	if len(s.Invoices) == 0 {
		return false
	}
	oldest := s.Invoices[0]
	// A bill for usage alone says nothing of the items that are paid in advance.
	usageOnly := !oldest.Opens() && !s.inArrears()
	if oldest.Settles() && !usageOnly || oldest.Reason == FirstInvoice {
		return false
	}
	switch s.Status {
	case Trialing, Active, PastDue:
		return true
	case Canceled:
		// Paid time can remain only if the last period to begin was paid for.
		return oldest.Reason != Renewal || usageOnly
	default:
		return false
	}
}

// inArrears reports whether there is nothing to pay in advance.
func (s Subscription) inArrears() bool {
	return len(s.Items) > 0 && !slices.ContainsFunc(s.Items, func(i Item) bool { return !i.Metered })
}

// InvoiceReason says why Stripe made an invoice.
type InvoiceReason string

// The reasons that the rules tell apart.
const (
	FirstInvoice InvoiceReason = "first"
	Renewal      InvoiceReason = "renewal"
	PlanChange   InvoiceReason = "change"
	OtherInvoice InvoiceReason = "other"
)

// Invoice is one of a subscription's invoices.
type Invoice struct {
	Payment
	Reason InvoiceReason `json:"reason"`
	Due    Time          `json:"due,omitempty"`
	// Lines is the subscription's items for an invoice that opens a period, and
	// the items added for a plan change within one.
	Lines []Item `json:"lines,omitempty"`
	// Credited lists the prices that a plan change took away.
	Credited []string `json:"credited,omitempty"`
}

// Opens reports whether the invoice bills a service period in advance.
func (i Invoice) Opens() bool { return i.PeriodEnd != 0 }

// Settles reports whether no older invoice for the same items can bear on
// access, under any policy.
func (i Invoice) Settles() bool {
	if i.State != Paid {
		return false
	}
	if i.Reason == PlanChange {
		return i.Opens() && len(i.Refunds) == 0 && !i.Disputed
	}
	return i.Reason != OtherInvoice
}

// Order is the state of a completed payment-mode Checkout Session.
type Order struct {
	Items   []Item  `json:"items"`
	Payment Payment `json:"payment"`
}

// OrderState is an order's place in its lifecycle.
type OrderState string

// The states of an order. None is final.
const (
	OrderPending        OrderState = "pending"
	OrderFailed         OrderState = "failed"
	OrderPaid           OrderState = "paid"
	OrderPartlyRefunded OrderState = "partly_refunded"
	OrderRefunded       OrderState = "refunded"
	OrderDisputed       OrderState = "disputed"
)

// State places the order in its lifecycle.
func (o Order) State() OrderState {
	p := o.Payment
	switch {
	case p.State == Failed:
		return OrderFailed
	case p.State != Paid:
		return OrderPending
	case p.HasDispute(DisputeLost), p.HasDispute(DisputeOpen):
		return OrderDisputed
	case p.FullyRefunded():
		return OrderRefunded
	case p.Refunded() > 0:
		return OrderPartlyRefunded
	}
	return OrderPaid
}
