package migrate

// toFormat3 goes with the rules that follow each subscription item's lines.
var toFormat3 = step{
	subscription: {dropUnused, markStale, ledgerOfOwnerless},
	order:        {markFailedStale, ledgerOfOwnerless},
	account:      {ledgersOfAccount},
	archived:     {ledgerOfArchived},
	schedule:     {predateWalks},
	change:       {func(entry object) { delete(entry.child("cause"), "upgrade") }},
	run:          {func(run object) { delete(run, "upgrade") }},
	catalog:      {keepOtherPayments},
}

// dropUnused removes what was kept only for the build before.
func dropUnused(purchase object) {
	sub := purchase.child("subscription")
	delete(sub, "itemized")
	for _, invoice := range sub.children("invoices") {
		delete(invoice, "credited")
	}
}

// markStale has the walk read the subscription again, since earlier formats lack facts that the rules now use.
func markStale(purchase object) { purchase["stale"] = true }

// markFailedStale does the same for an order whose payment failed, so that its notice gets an end.
func markFailedStale(purchase object) {
	if purchase.child("order").child("payment").text("state") == "failed" {
		markStale(purchase)
	}
}

// keepOtherPayments spells out what was the default.
func keepOtherPayments(c object) {
	if policy := c.child("policy"); policy != nil {
		policy.fill("other_payments", "report")
	}
}

// predateWalks marks a table from before there was a walk. The walk works out which of its steps that table needs.
func predateWalks(schedule object) { schedule["first_format"] = 1 }
