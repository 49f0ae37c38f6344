package entitlement

import (
	"slices"
	"testing"
)

func TestOrders(t *testing.T) {
	for _, c := range []struct {
		payment Payment
		state   string
		want    Decision
	}{
		{Payment{State: Paid, Amount: 10000, Created: on("01-05")}, "paid", Decision{Rule: RuleOrderPaid, Start: on("01-05"), Until: Forever}},
		{Payment{State: Paid, Created: on("01-05")}, "paid", Decision{Rule: RuleOrderPaid, Start: on("01-05"), Until: Forever}},
		{Payment{State: Processing, Amount: 10000}, "pending", Decision{Rule: RuleOrderPending, Notices: []NoticeKind{pending}}},
		{Payment{State: Failed, Amount: 10000}, "failed", Decision{Rule: RuleOrderFailed, Notices: []NoticeKind{owing}}},
	} {
		f := Facts{Kind: KindOrder, Order: &Order{Items: []Line{{Item: pro}}, Payment: c.payment}}
		s := SourceOf(f, ByMetadata, 0, shop())
		same(t, s.Decision, c.want)
		same(t, f.State(), c.state)
		same(t, len(s.Holdings) == 1, c.state == "paid")
	}
}

// Each payment is tried as an order and as a subscription's period, under the
// defaults, a policy that keeps all it can and one that revokes all it can.
func TestRefundsAndDisputes(t *testing.T) {
	all := func(e Effect) Policy {
		return policyWith(func(p *Policy) { p.FullRefund, p.PartialRefund, p.OpenDispute, p.LostDispute = e, e, e, e })
	}
	const kept Rule = ""
	paid := january(Paid)
	part := paid.refunded(3000, "succeeded")
	for _, c := range []struct {
		name              string
		invoice           Invoice
		state             OrderState
		byDefault, strict Rule
		notice            bool
	}{
		{"in full", paid.refunded(10000, "succeeded"), OrderRefunded, RuleRefunded, RuleRefunded, false},
		{"in part", part, OrderPartlyRefunded, kept, RulePartlyRefunded, false},
		{"the rest pending", part.refunded(7000, "pending"), OrderRefunded, RuleRefunded, RuleRefunded, false},
		{"the rest failed", part.refunded(7000, "failed"), OrderPartlyRefunded, kept, RulePartlyRefunded, false},
		{"refund canceled", paid.refunded(10000, "canceled"), OrderPaid, kept, kept, false},
		{"refund awaits the buyer", paid.refunded(10000, "requires_action"), OrderPaid, kept, kept, false},
		{"inquiry", paid.disputed("warning_needs_response"), OrderPaid, kept, kept, false},
		{"inquiry closed", paid.disputed("warning_closed"), OrderPaid, kept, kept, false},
		{"prevented", paid.disputed("prevented"), OrderPaid, kept, kept, false},
		{"prevented by a refund", paid.disputed("prevented").refunded(10000, "succeeded"), OrderRefunded, RuleRefunded, RuleRefunded, false},
		{"every dispute won", paid.disputed("won").disputed("won"), OrderPaid, kept, kept, false},
		{"open", paid.disputed("needs_response"), OrderDisputed, kept, RuleDisputeOpen, true},
		{"unknown dispute status", paid.disputed("novel"), OrderDisputed, kept, RuleDisputeOpen, true},
		{"one won, one lost", paid.disputed("won").disputed("lost"), OrderDisputed, RuleDisputeLost, RuleDisputeLost, false},
		{"won, and refunded", paid.disputed("won").refunded(10000, "succeeded"), OrderRefunded, RuleRefunded, RuleRefunded, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			order := Facts{Kind: KindOrder, Order: &Order{Payment: c.invoice.Payment}}
			same(t, order.Order.State(), c.state)
			for policy, revokedBy := range map[Policy]Rule{DefaultPolicy(): c.byDefault, all(Revoke): c.strict, all(Keep): kept} {
				wantOrder := Decision{Rule: RuleOrderPaid, Start: on("01-01"), Until: Forever}
				wantPeriod := Decision{Rule: RulePaid, PaidUntil: on("02-01"), Until: on("02-04")}
				if revokedBy != kept {
					wantOrder, wantPeriod = Decision{Rule: revokedBy}, Decision{Rule: revokedBy}
				}
				if c.notice {
					wantOrder.Notices, wantPeriod.Notices = []NoticeKind{NoticeDisputeOpen}, []NoticeKind{NoticeDisputeOpen}
				}
				wantPeriod.LastPaid = on("01-01")
				got := Decide(order, policy)
				same(t, got, wantOrder)
				got = Decide(subscribed(Active, c.invoice).read(), policy)
				same(t, got, wantPeriod)
			}
		})
	}
}

func TestEachSettingRevokesOnlyItsOwnCase(t *testing.T) {
	paid := january(Paid)
	cases := []Invoice{paid.refunded(10000, "succeeded"), paid.refunded(1, "succeeded"), paid.disputed("under_review"), paid.disputed("lost")}
	for strict := range cases {
		effects := slices.Repeat([]Effect{Keep}, len(cases))
		effects[strict] = Revoke
		policy := Policy{FullRefund: effects[0], PartialRefund: effects[1], OpenDispute: effects[2], LostDispute: effects[3]}
		for i, invoice := range cases {
			if d := Decide(Facts{Kind: KindOrder, Order: &Order{Payment: invoice.Payment}}, policy); (d.Until == 0) != (i == strict) {
				t.Errorf("case %d under %+v: %s", i, policy, d.Rule)
			}
		}
	}
}
