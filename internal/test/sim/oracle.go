package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The oracle is a second statement of docs/access-rules.md, over what was asked for, billed and paid.
// It takes the catalogue's types from entitlement, and none of its code.

var forever = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// verdict is what one purchase should give.
type verdict struct {
	holdings []holding
	notice   string
	// disputed is set if it has the notice dispute_open as well.
	disputed bool
}

// holding is a quantity of a plan for a stretch of time.
type holding struct {
	plan        string
	quantity    int64
	from, until time.Time
	// paidAt is set for an order with no service period, which is a pass if its plan has a duration.
	paidAt time.Time
}

func (h holding) String() string {
	return fmt.Sprintf("%d %s to %s", h.quantity, h.plan, h.until.Format(time.DateTime))
}

func (v verdict) String() string { return fmt.Sprint(v.holdings, v.notice) }

// planOf gives the plan that a price or a product matches, or "".
func planOf(c entitlement.Catalog, price string) string {
	for name, plan := range c.Plans {
		if slices.Contains(plan.Match, price) || slices.Contains(plan.Match, prices[price].Product) {
			return name
		}
	}
	return ""
}

func paidCharge(payment stripefake.PaymentState) stripefake.ChargeState {
	for _, charge := range payment.Charges {
		if charge.Captured {
			return charge
		}
	}
	return stripefake.ChargeState{}
}

func refundCounts(r stripefake.RefundState) bool {
	return r.Status == "succeeded" || r.Status == "pending"
}

func refundedOf(charge stripefake.ChargeState) (sum int64) {
	for _, refund := range charge.Refunds {
		if refundCounts(refund) {
			sum += refund.Amount
		}
	}
	return sum
}

func paidAt(payment stripefake.InvoiceState) time.Time {
	return cmp.Or(paidCharge(payment.PaymentState).Created, payment.PaidAt)
}

func disputeOpen(d stripefake.DisputeState) bool {
	return d.Status == "needs_response" || d.Status == "under_review"
}

// takenBack reports whether a refund or a dispute ends what a payment bought.
func takenBack(payment stripefake.PaymentState, policy entitlement.Policy) bool {
	charge := paidCharge(payment)
	var effects []entitlement.Effect
	for _, dispute := range charge.Disputes {
		if dispute.Status == "lost" {
			effects = append(effects, policy.LostDispute)
		} else if disputeOpen(dispute) {
			effects = append(effects, policy.OpenDispute)
		}
	}
	if refunded := refundedOf(charge); refunded > 0 && refunded == charge.Amount {
		effects = append(effects, policy.FullRefund)
	} else if refunded > 0 {
		effects = append(effects, policy.PartialRefund)
	}
	return slices.Contains(effects, entitlement.Revoke)
}

func hasOpenDispute(payment stripefake.InvoiceState) bool {
	return slices.ContainsFunc(paidCharge(payment.PaymentState).Disputes, disputeOpen)
}

// judgeOrder says what an order gives. The notice of a failure may have ended since.
func judgeOrder(o *order, payment stripefake.InvoiceState, c entitlement.Catalog) (v verdict) {
	holdings := o.holdings(paidAt(payment), c)
	switch {
	case o.kind != byCheckout && (c.Policy.OtherPayments == entitlement.Ignore || len(holdings) == 0):
	case payment.Status == "paid":
		// A dispute of a subscription's invoice is the subscription's.
		if v.disputed = hasOpenDispute(payment) && o.kind != byExtras; !takenBack(payment.PaymentState, c.Policy) {
			v.holdings = holdings
		}
	case o.kind == byExtras, givenUp(payment), payment.Status == "open" && payment.AttemptCount == 0:
	case slices.Contains([]string{"processing", "requires_capture", "requires_action"}, payment.IntentStatus):
		v.notice = "payment_pending"
	default:
		v.notice = "payment_failed"
	}
	return v
}

// holdings is what the order gives once it is paid.
func (o *order) holdings(paidAt time.Time, c entitlement.Catalog) []holding {
	var holdings []holding
	for _, s := range o.sales {
		h := holding{plan: planOf(c, s.Price), quantity: s.Quantity, from: s.from, until: s.until}
		if s.until.IsZero() {
			h.until, h.paidAt = forever, paidAt
		}
		if h.plan == "" || o.kind != byCheckout && c.Policy.OtherPayments != entitlement.Apply {
			continue
		}
		// Two lines for the same thing in one order are a quantity of two.
		if i := slices.IndexFunc(holdings, func(old holding) bool { old.quantity = h.quantity; return old == h }); i >= 0 {
			holdings[i].quantity += h.quantity
		} else {
			holdings = append(holdings, h)
		}
	}
	if len(holdings) == 0 && o.plan != "" {
		return []holding{{plan: o.plan, quantity: 1, until: forever, paidAt: paidAt}}
	}
	return holdings
}

// stackPasses gives each of an account's passes its span, after the one before it
// of the same plan. Quantity multiplies a pass's time unless it multiplies a limit.
func stackPasses(purchases []verdict, c entitlement.Catalog) {
	var passes []*holding
	for _, v := range purchases {
		for i, h := range v.holdings {
			if !h.paidAt.IsZero() && c.Plans[h.plan].Duration > 0 {
				passes = append(passes, &v.holdings[i])
			}
		}
	}
	slices.SortStableFunc(passes, func(a, b *holding) int { return a.paidAt.Compare(b.paidAt) })
	ends := map[string]time.Time{}
	for _, h := range passes {
		length := c.Plans[h.plan].Duration
		if h.plan != "class" {
			length *= time.Duration(h.quantity)
		}
		h.from = latest(h.paidAt, ends[h.plan])
		h.until = h.from.Add(length)
		ends[h.plan] = h.until
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// unlimited stands for the limit of a feature that is simply on. It is above any that a story reaches.
const unlimited = 1 << 30

// limitAt gives how much of a feature an account's purchases give at t, where zero is none.
func limitAt(purchases []verdict, c entitlement.Catalog, feature string, t time.Time) int64 {
	var fixed, units, added int64
	give := func(allowance entitlement.Allowance, quantity int64) {
		switch allowance {
		case entitlement.Unlimited:
			fixed = unlimited
		case entitlement.PerUnit:
			units += quantity
		default:
			fixed, added = max(fixed, int64(allowance.Base)), added+allowance.Add*quantity
		}
	}
	give(c.Free[feature], 1)
	for _, v := range purchases {
		for _, h := range v.holdings {
			if !t.Before(h.from) && t.Before(h.until) {
				give(c.Plans[h.plan].Features[feature], h.quantity)
			}
		}
	}
	return min(max(fixed, units)+added, unlimited)
}
