//go:build mutants

package sim

// paymentMutants break what a payment buys. Those named "believe" bring back what the first release's rules took for granted.
var paymentMutants = []mutant{
	{
		"believe that a proration buys nothing", "stripeapi/invoice.go",
		"i.Lines = append(i.Lines, line)", "if !raw.Proration { i.Lines = append(i.Lines, line) }", Access,
	},
	{
		"believe that an invoice opens every period", "entitlement/subscription.go",
		"case b.present(onItsWay, failed, revoked):", "case b.present(onItsWay, failed, revoked), !b.present(paid, waived) && !b.inArrears():", Access,
	},
	{
		"believe that one invoice covers every item", "entitlement/invoice.go",
		" || slices.ContainsFunc(s.Items, s.mayBePaidEarlier)", "", Access,
	},
	{
		"believe that the current items were paid for", "entitlement/subscription.go",
		"items, standing := b.lastPaid(),", "items, standing := b.Items,", Access,
	},
	{
		"believe that a trial earns grace", "entitlement/subscription.go",
		"term{extra: b.policy.RenewalLeeway}", "term{extra: b.policy.PastDueGrace}", Access,
	},
	{
		"believe that a held draft is on its way", "entitlement/books.go",
		"(invoice.Held || b.CollectionPaused)", "b.CollectionPaused", Access,
	},
	{
		"believe that quantity multiplies both limit and time", "entitlement/order.go",
		"holding.QuantityOnce = o.QuantityOnce &&", "holding.QuantityOnce = false &&", Access,
	},
	{
		"read only the first page of an invoice's lines", "stripeapi/invoice.go",
		"if raw.Lines.HasMore {", "if false {", Access,
	},
	{
		"apply other payments under report", "entitlement/order.go",
		"c.Policy.OtherPayments == Apply", "c.Policy.OtherPayments != Ignore", Access,
	},
	{
		"give a service period for good", "stripeapi/invoice.go",
		"case recurring || period.End > period.Start:", "case recurring:", Access,
	},
	{
		"pass over a subscription's one-time lines", "stripeapi/invoice.go",
		"i.OneTime = len(i.oneTime) > 0 &&", "i.OneTime = false &&", Owner,
	},
	{
		"take a Checkout's invoice for another order", "stripeapi/locate.go",
		"target.Purchase, target.Other = session, false", "if kind != billing.KindInvoice { target.Purchase, target.Other = session, false }", Once,
	},
	{
		"report nothing of an order that gives nothing", "entitlement/order.go",
		"if o.Payment.Amount == 0 {", "if true {", Explained,
	},
	{
		"report nothing of paid time that gives nothing", "entitlement/problem.go",
		"c); end != 0", "c); end < 0", Explained,
	},
	{
		"report nothing of an active subscription that gives nothing", "entitlement/problem.go",
		"&& runningOut && !explained", "&& runningOut && !explained && false", Explained,
	},
	{
		"compare no charge outside a subscription", "reconcile/charges.go",
		"return charge.State != entitlement.Failed &&", "return false &&", Explained,
	},
}
