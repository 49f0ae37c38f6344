package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// This file is a second statement of the access rules, over the stand-in's whole
// state. It takes the catalogue's types from entitlement, and none of its code.

var forever = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// verdict is what one purchase should give. The zero until is no access.
type verdict struct {
	until  time.Time
	items  []stripefake.Item
	notice string
	// paidAt is set for an order.
	paidAt time.Time
}

func paidCharge(payment stripefake.PaymentState) stripefake.ChargeState {
	for _, charge := range payment.Charges {
		if charge.Status == "succeeded" {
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

func judgeOrder(order stripefake.OrderState, policy entitlement.Policy) verdict {
	switch {
	case order.IntentStatus == "processing":
		return verdict{notice: "payment_pending"}
	case order.PaymentStatus == "unpaid":
		return verdict{notice: "payment_failed"}
	case takenBack(order.PaymentState, policy):
		return verdict{}
	}
	return verdict{until: forever, items: order.Items, paidAt: cmp.Or(paidCharge(order.PaymentState).Created, order.Created)}
}

// servicePeriod gives the end of the period that an invoice opens, and the items that it bills for it.
func servicePeriod(invoice stripefake.InvoiceState) (end time.Time, items []stripefake.Item) {
	for _, line := range invoice.Lines {
		if !line.Proration {
			end, items = line.PeriodEnd, append(items, stripefake.Item{Price: line.Price, Quantity: line.Quantity})
		}
	}
	return end, items
}

func givenUp(invoice stripefake.InvoiceState) bool {
	return invoice.Status == "void" || invoice.Status == "uncollectible"
}

func waived(invoice stripefake.InvoiceState) bool {
	return invoice.BillingReason == "subscription_cycle" && givenUp(invoice)
}

// account is what a subscription's invoices add up to.
type account struct {
	// current opened the present period.
	current stripefake.InvoiceState
	// paidThrough is zero if nothing was paid, or if the last payment was taken back.
	paidThrough       time.Time
	everPaid, revoked bool
	items             []stripefake.Item
}

func addUp(sub stripefake.SubscriptionState, policy entitlement.Policy) account {
	a := account{items: sub.Items}
	var lastPaid []stripefake.Item
	for _, invoice := range sub.Invoices {
		end, items := servicePeriod(invoice)
		paid, revoked := invoice.Status == "paid", takenBack(invoice.PaymentState, policy)
		if end.IsZero() { // A change of plan.
			firstDebit := invoice.IntentStatus == "processing" && invoice.AttemptCount == 1
			if revoked || !paid && !firstDebit {
				a.items = lastPaid
			}
			continue
		}
		a.current = invoice
		switch {
		case paid && revoked:
			a.paidThrough, a.revoked = time.Time{}, true
		case paid:
			a.paidThrough, a.revoked = end, false
		// Giving up on the last period to begin is no gift of it.
		case waived(invoice) && policy.WaivedPeriod == entitlement.Keep && end.Before(sub.PeriodEnd):
			a.paidThrough, a.revoked = end, false
		}
		if paid {
			a.everPaid, a.items, lastPaid = true, sub.Items, items
		}
	}
	return a
}

func judgeSubscription(sub stripefake.SubscriptionState, policy entitlement.Policy) verdict {
	a := addUp(sub, policy)
	v := verdict{items: a.items}
	until := func(t time.Time, extra time.Duration) {
		if !t.IsZero() {
			v.until = t.Add(extra)
		}
	}
	neverPaid := !a.everPaid && sub.Invoices[0].Status == "void"
	switch sub.Status {
	case "trialing":
		until(sub.TrialEnd, policy.RenewalLeeway)
	case "active":
		current, forgiven := a.current, waived(a.current) || sub.PauseBehavior != ""
		switch {
		case neverPaid:
			v.notice = "payment_failed"
		case current.Status == "paid" && a.revoked:
		case forgiven && policy.WaivedPeriod == entitlement.Keep:
			until(sub.PeriodEnd, policy.RenewalLeeway)
		case forgiven:
			until(a.paidThrough, 0)
		case current.IntentStatus == "processing":
			until(sub.PeriodStart, policy.PendingPayment)
			v.notice = "payment_pending"
		case current.Status == "open" && sub.DaysUntilDue > 0:
			until(current.DueDate, policy.PastDueGrace)
		case !a.revoked:
			until(cmp.Or(a.paidThrough, sub.PeriodStart), policy.RenewalLeeway)
		}
	case "past_due":
		if v.notice = "payment_failed"; !neverPaid {
			until(a.paidThrough, policy.PastDueGrace)
		}
	case "incomplete":
		v.notice = "payment_required"
	case "unpaid":
		v.notice = "payment_failed"
	case "canceled":
		if policy.Canceled == entitlement.KeepPaidTime {
			until(a.paidThrough, 0)
		}
	}
	if !sub.CancelAt.IsZero() && sub.CancelAt.Before(v.until) {
		v.until = sub.CancelAt
	}
	return v
}

// holding is a quantity of a plan for a stretch of time.
type holding struct {
	plan        entitlement.Plan
	quantity    int64
	from, until time.Time
}

// holdingsOf lays out one account's purchases, given oldest first. The simulator's catalogues match by price alone.
func holdingsOf(verdicts []verdict, catalog entitlement.Catalog) []holding {
	var holdings []holding
	passesEnd := map[string]time.Time{}
	for _, v := range slices.SortedStableFunc(slices.Values(verdicts), func(a, b verdict) int { return a.paidAt.Compare(b.paidAt) }) {
		for _, item := range v.items {
			for name, plan := range catalog.Plans {
				if !slices.Contains(plan.Match, item.Price) {
					continue
				}
				h := holding{plan: plan, quantity: item.Quantity, until: v.until}
				if plan.Duration > 0 {
					h.from = slices.MaxFunc([]time.Time{v.paidAt, passesEnd[name]}, time.Time.Compare)
					h.until = h.from.Add(plan.Duration * time.Duration(item.Quantity))
					passesEnd[name] = h.until
				}
				holdings = append(holdings, h)
			}
		}
	}
	return holdings
}

// limitsAt gives each feature's limit, which is zero for one that is simply on.
// No feature in the simulator's catalogues is both fixed and counted.
func limitsAt(holdings []holding, t time.Time) map[string]int64 {
	limits := map[string]int64{}
	for _, h := range holdings {
		if t.Before(h.from) || !t.Before(h.until) {
			continue
		}
		for name, allowance := range h.plan.Features {
			if allowance == entitlement.PerUnit {
				limits[name] += h.quantity
			} else {
				limits[name] = max(limits[name], int64(allowance.Base))
			}
		}
	}
	return limits
}

// rightfulOwners lists whose a purchase may be. There is one answer, unless it
// rests on a deleted customer's metadata: then it is whichever was last seen.
func (w *world) rightfulOwners(id string) []string {
	named := func(session string) string {
		if session == "" {
			return ""
		}
		if s := w.shop.OrderState(session); s.Status == "complete" {
			return cmp.Or(s.Metadata[accountKey], s.ClientReferenceID)
		}
		return ""
	}
	var own, customerID string
	if isSubscription(id) {
		sub := w.shop.SubscriptionState(id)
		own, customerID = cmp.Or(sub.Metadata[accountKey], named(sub.Session)), sub.Customer
	} else {
		own, customerID = named(id), w.shop.OrderState(id).Customer
	}
	if owner := cmp.Or(w.linkOf(id), own, w.linkOf(customerID)); owner != "" || customerID == "" {
		return []string{cmp.Or(owner, id)}
	}
	customer, first := w.shop.CustomerState(customerID), ""
	for _, session := range customer.Sessions {
		first = cmp.Or(first, named(session))
	}
	owners := []string{cmp.Or(customer.Metadata[accountKey], first, customerID)}
	if customer.Deleted {
		for _, was := range w.timeline.values[aspect{customerID, "name"}] {
			owners = append(owners, was.value)
		}
	}
	return owners
}
