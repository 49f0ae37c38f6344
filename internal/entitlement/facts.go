package entitlement

import (
	"cmp"
	"maps"
	"slices"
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

// After returns f, a fresh reading, completed with what Stripe can no longer say or was not asked: a deleted customer's
// metadata, the subscription's Checkout, lookup keys that have moved, which changes never took effect,
// the items that it began with and which took whose place, and the last state with a known status.
func (f Facts) After(before Facts) Facts {
	f.Names.Payer = ""
	if f.Names.CustomerDeleted {
		f.Names.Customer = before.Names.Customer
	}
	if f.Names.Checkout == nil {
		f.Names.Checkout = before.Names.Checkout
	}
	f = f.clone()
	keys := map[string]string{}
	for item := range before.allItems {
		keys[item.Price] = cmp.Or(item.LookupKey, keys[item.Price])
	}
	for item := range f.allItems {
		item.LookupKey = cmp.Or(item.LookupKey, keys[item.Price])
	}
	switch sub := f.Subscription; f.Kind {
	case KindOrder:
		f.Order.follow(before.Order)
	case KindSubscription:
		f.nameLines(before)
		earlier := cmp.Or(before.Subscription, &Subscription{})
		sub.markUnapplied(earlier.Invoices)
		sub.noteOrigins(*earlier)
		if sub.Migrated = earlier.Migrated; sub.Migrated == nil {
			sub.Migrated = sub.unbilledFrom(f.Created)
		}
		if !sub.Status.Known() {
			f.UnknownStatus, f.Subscription = sub.Status, cmp.Or(before.Subscription, sub)
		}
	case KindGrant:
	}
	return f
}

// noteOrigins compares the items with those of an earlier reading. An item that neither s nor its invoices have is forgotten
// when the period ends, since its prorations may wait that long for an invoice.
func (s *Subscription) noteOrigins(earlier Subscription) {
	onlyIn := func(a, b []SubscriptionItem) []SubscriptionItem {
		return slices.DeleteFunc(slices.Clone(a), func(item SubscriptionItem) bool {
			return slices.ContainsFunc(b, func(other SubscriptionItem) bool { return other.ID == item.ID })
		})
	}
	origins, added, removed := map[string]string{}, onlyIn(s.Items, earlier.Items), onlyIn(earlier.Items, s.Items)
	if s.PeriodStart == earlier.PeriodStart {
		maps.Copy(origins, earlier.Origins)
	}
	remember := func(id, origin string) {
		if origin != "" {
			origins[id] = origin
		}
	}
	for _, item := range s.Items {
		remember(item.ID, earlier.Origins[item.ID])
	}
	for _, invoice := range s.Invoices {
		for _, l := range slices.Concat(invoice.Lines, invoice.Credits) {
			remember(l.ItemID, earlier.Origins[l.ItemID])
		}
	}
	for _, item := range added {
		if len(earlier.Items) > 0 && len(removed) == 0 {
			remember(item.ID, item.ID)
		} else if len(added) == 1 && len(removed) == 1 {
			remember(item.ID, earlier.origin(removed[0].ID))
		}
	}
	if s.Origins = nil; len(origins) > 0 {
		s.Origins = origins
	}
}

func (s Subscription) origin(item string) string { return cmp.Or(s.Origins[item], item) }

// nameLines gives a subscription's lines the plans named for their prices: now, or when those were last held.
func (f Facts) nameLines(before Facts) {
	names := map[string]string{}
	for item := range before.allItems {
		names[item.Price] = cmp.Or(item.Named, names[item.Price])
	}
	for _, held := range f.Subscription.Items {
		names[held.Price] = held.Named
	}
	for item := range f.allItems {
		item.Named = cmp.Or(item.Named, names[item.Price])
	}
}

// SeenAt returns the facts with an order's failure dated, if it cannot be tried again and this is the first that was seen of it.
func (f Facts) SeenAt(now Time) Facts {
	if o := f.Order; f.Kind == KindOrder && o.Payment.State == Failed && o.Failed == 0 && o.Origin != FromInvoice && o.Origin != FromSubscription {
		f = f.clone()
		f.Order.Failed = min(now, o.Payment.Created.Add(failureNotice))
	}
	return f
}

// clone copies the facts, so that the copy's items and lines can be changed.
func (f Facts) clone() Facts {
	switch f.Kind {
	case KindOrder:
		f.Order = new(*f.Order)
		f.Order.Items = slices.Clone(f.Order.Items)
	case KindSubscription:
		sub := *f.Subscription
		sub.Items, sub.Invoices = slices.Clone(sub.Items), slices.Clone(sub.Invoices)
		for i, invoice := range sub.Invoices {
			sub.Invoices[i].Lines, sub.Invoices[i].Credits = slices.Clone(invoice.Lines), slices.Clone(invoice.Credits)
		}
		f.Subscription = &sub
	case KindGrant:
	}
	return f
}

// allItems yields every item that the facts mention, on their lines too.
func (f Facts) allItems(yield func(*Item) bool) {
	var items []*Item
	addLines := func(lines []Line) {
		for i := range lines {
			items = append(items, &lines[i].Item)
		}
	}
	switch sub := f.Subscription; f.Kind {
	case KindOrder:
		addLines(f.Order.Items)
	case KindSubscription:
		for _, invoice := range sub.Invoices {
			addLines(invoice.Lines)
			addLines(invoice.Credits)
		}
		for i := range sub.Items {
			items = append(items, &sub.Items[i].Item)
		}
	case KindGrant:
	}
	slices.Values(items)(yield)
}

// Payments lists the payments and attempts that f holds, oldest first.
func (f Facts) Payments() []Payment {
	var payments []Payment
	switch f.Kind {
	case KindOrder:
		payments = append(payments, f.Order.Payment)
	case KindSubscription:
		for _, invoice := range f.Subscription.Invoices {
			payments = append(payments, invoice.Itemized())
		}
	case KindGrant:
	}
	return payments
}

// Itemized is the invoice's payment, with the items that its lines bill.
func (i Invoice) Itemized() Payment {
	i.Billed = make([]Item, len(i.Lines))
	for n, line := range i.Lines {
		i.Billed[n] = line.Item
	}
	return i.Payment
}

// Items lists what the purchase is for.
func (f Facts) Items() (items []Item) {
	switch f.Kind {
	case KindOrder:
		for _, line := range f.Order.Items {
			items = append(items, line.Item)
		}
	case KindSubscription:
		for _, held := range f.Subscription.Items {
			items = append(items, held.Item)
		}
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
	// Named is what PlanKey holds in the price's metadata or else, for a subscription's first item, in the subscription's.
	Named string `json:"named,omitempty"`
	// Quantity is 1 for a metered item.
	Quantity int64 `json:"quantity"`
	Metered  bool  `json:"metered,omitempty"`
	Interval
}

// sameAs reports whether both are the same quantity of the same price.
func (i Item) sameAs(other Item) bool { return i.Price == other.Price && i.Quantity == other.Quantity }

// SubscriptionItem is an item that a subscription holds.
type SubscriptionItem struct {
	Item
	ID    string `json:"id,omitempty"`
	Added Time   `json:"added,omitempty"`
	// UnitAmount is the list price of one unit, for billing pages: no rule reads it. Currency is empty if there is no such one amount.
	UnitAmount int64  `json:"unit_amount,omitempty"`
	Currency   string `json:"currency,omitempty"`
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
	var days int64
	switch i.Unit {
	case Daily:
		days = 1
	case Weekly:
		days = 7
	case Monthly:
		days = 31
	case Yearly:
		days = 366
	}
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

// stopped reports whether Stripe is not collecting for a subscription that has begun.
func (s Status) stopped() bool { return s == Canceled || s == Unpaid || s == Paused }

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
	// CanceledByStripe is set if Stripe ended it over a failed or disputed payment.
	CanceledByStripe bool `json:"canceled_by_stripe,omitempty"`
	// Anchor is the moment from which its billing periods count.
	Anchor           Time `json:"anchor,omitempty"`
	SendInvoice      bool `json:"send_invoice,omitempty"`
	CollectionPaused bool `json:"collection_paused,omitempty"`
	// SetupUnfinished is set for a trial whose card setup is unfinished, and which has no payment method.
	SetupUnfinished bool               `json:"setup_unfinished,omitempty"`
	Items           []SubscriptionItem `json:"items"`
	// Migrated is the time that it began with and no invoice billed, as first seen. It counts as paid.
	Migrated []Line `json:"migrated,omitempty"`
	// Origins gives, by item id, the first of the items whose place it was seen to take, or itself if it was seen to take none's.
	Origins map[string]string `json:"origins,omitempty"`
	// PendingUpdate is set while a change waits for its invoice to be paid.
	PendingUpdate bool `json:"pending_update,omitempty"`
	// Invoices runs, oldest first, up to the latest. It reaches back as far as
	// it takes for NeedsOlderInvoices to be false.
	Invoices []Invoice `json:"invoices,omitempty"`
}
