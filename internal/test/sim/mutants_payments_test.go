//go:build mutants

package sim

// paymentMutants break what a payment buys. Each one named "believe" is a plausible shortcut in the rules.
var paymentMutants = []mutant{
	{
		"believe that a proration buys nothing", "stripeapi/invoice.go",
		"i.addLine(line, !raw.Proration)", "if !raw.Proration { i.addLine(line, true) }", Access,
	},
	{
		"believe that an invoice opens every period", "entitlement/subscription.go",
		"max(base, f.PeriodEnd))", "base)", Access,
	},
	{
		"believe that one invoice covers every item", "entitlement/invoice.go",
		"return own && e.renews() &&", "return own || e.renews() &&", Access,
	},
	{
		"believe that the current items were paid for", "entitlement/subscription.go",
		"if item = paid.Item; len", "if len", Access,
	},
	{
		"believe that a trial earns grace", "entitlement/subscription.go",
		" && (t.Paid == nil || !t.Paid.Trial)", "", Access,
	},
	{
		"believe that a held draft is on its way", "entitlement/fold.go",
		"(b.Held || f.CollectionPaused)", "f.CollectionPaused", Access,
	},
	{
		"believe that credit for unpaid time is money", "entitlement/fold.go",
		"2*min(sum, b.debits-(b.met-sum)) > b.debits", "sum < 0", Access,
	},
	{
		"believe that active means paid", "entitlement/subscription.go",
		" && !f.waitsFor(Declined, Withdrawn, Revoked)", "", Access,
	},
	{
		"believe that a new item id is a new item", "entitlement/timeline.go",
		"timelines = s.join(timelines)", "", Access,
	},
	{
		"believe that every cancellation was asked for", "entitlement/subscription.go",
		" || f.CanceledByStripe {", " {", Access,
	},
	{
		"read one tier of a tiered line", "stripeapi/invoice.go",
		"last.Quantity += line.Quantity", "", Access,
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
		"c); withheld != nil", "c); len(withheld) < 0", Explained,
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
