package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The oracle is a second statement of the access rules, over the story's books.
// It takes the catalogue's types from entitlement, and none of its code.

var forever = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// verdict is what one purchase should give, under one reading of the rules.
type verdict struct {
	holdings []holding
	notice   string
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
	var refunded int64
	for _, refund := range charge.Refunds {
		if refundCounts(refund) {
			refunded += refund.Amount
		}
	}
	if refunded > 0 && refunded == charge.Amount {
		effects = append(effects, policy.FullRefund)
	} else if refunded > 0 {
		effects = append(effects, policy.PartialRefund)
	}
	return slices.Contains(effects, entitlement.Revoke)
}

// judgeOrder says what an order gives. The rules leave no choice about that, but do not name every notice.
func judgeOrder(o *order, payment stripefake.InvoiceState, c entitlement.Catalog) []verdict {
	switch {
	case o.kind != byCheckout && c.Policy.OtherPayments == entitlement.Ignore:
		return []verdict{{}}
	case payment.Status == "paid" && takenBack(payment.PaymentState, c.Policy):
		return []verdict{{}}
	case payment.Status == "paid":
		return []verdict{{holdings: o.holdings(cmp.Or(paidCharge(payment.PaymentState).Created, payment.PaidAt), c)}}
	}
	unpaid := []verdict{{notice: "payment_failed"}}
	if payment.IntentStatus == "processing" || payment.IntentStatus == "requires_capture" || payment.Status == "draft" ||
		payment.Status == "open" && payment.AttemptCount == 0 {
		unpaid[0].notice = "payment_pending"
	}
	if o.kind != byCheckout {
		unpaid = append(unpaid, verdict{})
	}
	// No event that paidup takes says that a bare PaymentIntent's debit has failed.
	if payment.IntentStatus == "requires_action" || o.kind == byIntent {
		unpaid = append(unpaid, verdict{notice: "payment_pending"})
	}
	return unpaid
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
func stackPasses(purchases [][]verdict, c entitlement.Catalog) {
	var passes []*holding
	for _, verdicts := range purchases {
		for i, h := range verdicts[0].holdings {
			if !h.paidAt.IsZero() && c.Plans[h.plan].Duration > 0 {
				passes = append(passes, &verdicts[0].holdings[i])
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

// amount is how much there is of one feature, by the form in which it was given.
type amount struct{ fixed, units, added int64 }

// unlimited stands for the limit of a feature that is simply on. It is above any that a story reaches.
const unlimited = 1 << 30

func (a amount) plus(b amount) amount {
	return amount{max(a.fixed, b.fixed), a.units + b.units, a.added + b.added}
}

func (a amount) limit() int64 { return min(max(a.fixed, a.units)+a.added, unlimited) }

func amountOf(allowance entitlement.Allowance, quantity int64) amount {
	switch allowance {
	case entitlement.Unlimited:
		return amount{fixed: unlimited}
	case entitlement.PerUnit:
		return amount{units: quantity}
	}
	return amount{fixed: int64(allowance.Base), added: allowance.Add * quantity}
}

// boundsAt gives the least and the most of a feature that an account's purchases may give at t, where zero is none.
func boundsAt(purchases [][]verdict, c entitlement.Catalog, feature string, t time.Time) (least, most int64) {
	low := amountOf(c.Free[feature], 1)
	high := low
	for _, verdicts := range purchases {
		var lowest, highest amount
		for i, v := range verdicts {
			var a amount
			for _, h := range v.holdings {
				if !t.Before(h.from) && t.Before(h.until) {
					a = a.plus(amountOf(c.Plans[h.plan].Features[feature], h.quantity))
				}
			}
			if i == 0 {
				lowest = a
			}
			lowest = amount{min(lowest.fixed, a.fixed), min(lowest.units, a.units), min(lowest.added, a.added)}
			highest = amount{max(highest.fixed, a.fixed), max(highest.units, a.units), max(highest.added, a.added)}
		}
		low, high = low.plus(lowest), high.plus(highest)
	}
	return low.limit(), high.limit()
}
