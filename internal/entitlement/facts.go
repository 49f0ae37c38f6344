package entitlement

import (
	"cmp"
	"time"
)

// Facts is what Stripe says about one purchase, reduced to what the rules need.
// It holds no policy, so access can be worked out again without asking Stripe.
// Kind says which of Subscription and Order is set. It is empty for no facts.
type Facts struct {
	// ID is the id of the subscription, or of the Stripe object that the order is.
	ID           string        `json:"id"`
	Kind         Kind          `json:"kind,omitempty"`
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
// Checkout, which changes never took effect, and the last state with a known status.
func (f Facts) After(before Facts) Facts {
	f.Names.Payer = ""
	if f.Names.CustomerDeleted {
		f.Names.Customer = before.Names.Customer
	}
	if f.Names.Checkout == nil {
		f.Names.Checkout = before.Names.Checkout
	}
	switch f.Kind {
	case KindOrder:
		f.Order = f.Order.after(before.Order)
	case KindSubscription:
		sub := *f.Subscription
		sub.Invoices = sub.markUnapplied(before.Subscription)
		if f.Subscription = &sub; !sub.Status.Known() {
			f.UnknownStatus, f.Subscription = sub.Status, cmp.Or(before.Subscription, &sub)
		}
	case KindGrant:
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
func (f Facts) Items() (items []Item) {
	switch f.Kind {
	case KindOrder:
		for _, line := range f.Order.Items {
			items = append(items, line.Item)
		}
	case KindSubscription:
		items = f.Subscription.Items
	case KindGrant:
	}
	return items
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
	Interval
}

// Interval is how often a price recurs. It is zero for a one-time price.
type Interval struct {
	// Unit is day, week, month or year.
	Unit string `json:"interval,omitempty"`
	// Count is how many of them, if it is more than one.
	Count int64 `json:"interval_count,omitempty"`
}

// longest is the most that one interval can last.
func (i Interval) longest() time.Duration {
	days := map[string]int64{"day": 1, "week": 7, "month": 31, "year": 366}[i.Unit]
	return time.Duration(days*max(i.Count, 1)) * Day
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
	// TrialEnd is the end of its trial, even one that is over.
	TrialEnd Time `json:"trial_end,omitempty"`
	// CancelAt is the scheduled end, however it was asked for, and EndedAt is when it did end.
	CancelAt Time `json:"cancel_at,omitempty"`
	EndedAt  Time `json:"ended_at,omitempty"`
	// Anchor is the moment from which its billing periods count.
	Anchor           Time `json:"anchor,omitempty"`
	SendInvoice      bool `json:"send_invoice,omitempty"`
	CollectionPaused bool `json:"collection_paused,omitempty"`
	// SetupUnfinished is set for a trial whose card setup is unfinished, and which has no payment method.
	SetupUnfinished bool   `json:"setup_unfinished,omitempty"`
	Items           []Item `json:"items"`
	// ItemRemoved is set if its latest invoice has a line for an item that has been taken off it, and not just repriced.
	ItemRemoved bool `json:"item_removed,omitempty"`
	// Invoices runs, oldest first, up to the latest. It reaches back as far as
	// it takes for NeedsOlderInvoices to be false.
	Invoices []Invoice `json:"invoices,omitempty"`
}
