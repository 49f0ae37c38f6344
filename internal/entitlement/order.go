package entitlement

import (
	"cmp"
	"slices"
)

// PlanKey is the metadata key with which a merchant names the plan of an order, a subscription or a price that matches none.
const PlanKey = "paidup_plan"

// Origin is the Stripe object that an order is.
type Origin string

// The origins. All but the first are what Policy.OtherPayments governs.
const (
	FromCheckout Origin = ""
	FromInvoice  Origin = "invoice"
	// FromSubscription is the one-time lines of a subscription's invoice. Its payment is also the subscription's.
	FromSubscription  Origin = "subscription_invoice"
	FromPaymentIntent Origin = "payment_intent"
	// FromCharge is a charge made without a PaymentIntent.
	FromCharge Origin = "charge"
)

// Order is a purchase that is paid for once.
type Order struct {
	Origin Origin `json:"origin,omitempty"`
	// Subscription is set if the origin is FromSubscription.
	Subscription string `json:"subscription,omitempty"`
	// Items is empty for a PaymentIntent or a charge, which has no price.
	Items   []Line  `json:"items"`
	Payment Payment `json:"payment"`
	// Plan is what the metadata holds under PlanKey.
	Plan string `json:"plan,omitempty"`
	// QuantityOnce keeps a quantity from lengthening a pass whose limit it also raises. It is
	// set when an order of more than one unit is first stored, and no later reading changes it.
	QuantityOnce bool `json:"quantity_once,omitempty"`
	// Failed is when a payment that cannot be tried again was first seen to have failed.
	Failed Time `json:"failed,omitempty"`
}

// follow completes a fresh reading with what was settled when the order was first stored, or first seen to fail.
func (o *Order) follow(before *Order) {
	o.QuantityOnce = len(o.Items) > 1 || slices.ContainsFunc(o.Items, func(l Line) bool { return l.Quantity > 1 })
	if before == nil {
		return
	}
	if o.QuantityOnce = before.QuantityOnce; o.Payment.State == Failed {
		o.Failed = before.Failed
	}
}

// Unannounced reports whether paidup takes no event for the order's payment, which only a comparison then finds.
func (o Order) Unannounced() bool {
	return o.Origin == FromCharge || o.Origin == FromPaymentIntent && o.Plan == ""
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
	case p.State == Failed, p.State == Void, p.State == WrittenOff:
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

func decideOrder(o Order, policy Policy) verdict {
	switch rule, taken := o.Payment.revokedBy(policy); {
	case o.Origin != FromCheckout && policy.OtherPayments == Ignore:
		return nothing(RuleOrderIgnored)
	case o.Payment.State == Open:
		return nothing(RuleOrderInvoiced)
	case o.Payment.State == Void, o.Payment.State == WrittenOff:
		return nothing(RuleOrderWithdrawn)
	case o.Payment.State == Failed:
		return verdict{Decision: Decision{Rule: RuleOrderFailed, Failed: o.Failed}}.with(NoticePaymentFailed)
	case o.Payment.State != Paid:
		return nothing(RuleOrderPending, NoticePaymentPending)
	case taken:
		return nothing(rule)
	}
	return verdict{Decision: Decision{Rule: RuleOrderPaid, Start: o.Payment.PaidAt(), Until: endOf(o.Items)}}
}

// endOf is when the last of the lines' service periods ends. A line with none does not end.
func endOf(lines []Line) (end Time) {
	for _, line := range lines {
		end = max(end, cmp.Or(line.Until, Forever))
	}
	return cmp.Or(end, Forever)
}

// addOrder fills in what an order gives: the plans that its items match, or else the one that it names.
func (s *Source) addOrder(o Order, c Catalog) {
	s.Origin = o.Origin
	matched, unmatched := c.sort(o.Items)
	if o.Origin == FromSubscription {
		unmatched = nil // A setup fee and its like are not meant to give anything.
	}
	_, named := c.Plan(o.Plan)
	switch {
	case len(matched) > 0 && (o.Origin == FromCheckout || c.Policy.OtherPayments == Apply):
	case named:
		matched, unmatched = []Holding{o.namedHolding()}, nil
	case o.Origin != FromCheckout:
		s.giveNothing(o, matched, unmatched, c)
		return
	}
	if s.Rule == RuleOrderIgnored || o.Origin == FromSubscription {
		s.Notices = nil
	}
	if s.Until == 0 {
		return
	}
	for _, holding := range matched {
		plan, _ := c.Plan(holding.Plan)
		holding.QuantityOnce = o.QuantityOnce && plan.Duration > 0 && plan.Features.countsUnits()
		s.hold(holding)
	}
	s.raiseUnmapped(unmatched)
}

// namedHolding is the plan in the order's metadata. An order of one line lends it that line's quantity and period.
func (o Order) namedHolding() Holding {
	if len(o.Items) != 1 {
		return Holding{Plan: o.Plan, Quantity: 1}
	}
	line := o.Items[0]
	return Holding{Plan: o.Plan, Quantity: line.Quantity, From: line.From, Until: line.Until}
}

// giveNothing is for a payment outside Checkout that no plan applies to. If it stands, a finding says so.
func (s *Source) giveNothing(o Order, matched []Holding, unmatched []Line, c Catalog) {
	end := s.Until
	if s.Notices = nil; end == 0 {
		return
	}
	s.Decision = Decision{Rule: RuleOrderUnmatched}
	if len(matched) > 0 {
		s.Rule = RuleOrderReported
	}
	if o.Payment.Amount == 0 {
		return
	}
	priceless := len(o.Items) == 0 || slices.ContainsFunc(unmatched, func(l Line) bool { return l.Price == "" })
	if priceless || o.Plan != "" || c.givesAny(matched) {
		s.raise(Problem{Kind: PaidWithoutAccess, Subject: s.ID, Until: end})
	} else {
		s.raiseUnmapped(unmatched)
	}
}
