//go:build mutants

package sim

// mutant is an edit to one production function that breaks a guarantee.
type mutant struct {
	// name starts with the number of the guarantee, if it is one of the ten.
	name, file     string
	before, broken string
	caughtBy       Check
}

var mutants = []mutant{
	{
		"2 answer 200 when the ledger write fails", "inbox/ledger/ledger.go",
		"if err != nil {\n\t\treturn \"\", err\n\t}\n\tif !unfinished {", "if err != nil || !unfinished {", Acknowledged,
	},
	{
		"2 answer 200 when the send fails", "inbox/ledger/ledger.go",
		"return Queued, l.Queue.Send(ctx, t)", "_ = l.Queue.Send(ctx, t)\nreturn Queued, nil", Acknowledged,
	},
	{
		"3 take an event that was seen for a duplicate", "aws/dynamo/table.go",
		`"attribute_not_exists(" + attrExpires`, `"attribute_not_exists(" + attrPartition`, Acknowledged,
	},
	{
		"3 sweep nothing", "inbox/ledger/ledger.go",
		"event.Due > now {", "event.Due > 0 {", Finished,
	},
	{
		"4 commit the same read after losing a race", "engine/sync.go",
		"purchaseRev: s.purchase.Rev", "purchaseRev: 0", Fresh,
	},
	{
		"4 keep the revision when nothing changed", "engine/plan.go",
		"if !plan.changed {", "if !plan.changed {\nplan.writes[0] = record.Check(&after)", Owner,
	},
	{
		"4 excuse a read that disagrees with a customer event", "record/customer.go",
		" && (c.Said == \"\" || c.Said == saw)", "", Owner,
	},
	{
		"4 ignore a customer event during a first read", "engine/sync.go",
		"readEpoch: s.customer.ReadEpoch", "readEpoch: 0", Owner,
	},
	{
		"4 take any stored read for the answer to a payment", "engine/answered.go",
		"return state == entitlement.Paid", "return true", Access,
	},
	{
		"2 finish an event whose old invoice was not read", "engine/answered.go",
		"return reading.Unread[r.invoiceOf[e.Object]] != nil", "return false", History,
	},
	{
		"leave to the queue a notification that it lost", "notify/dispatch.go",
		" || now >= n.Created.Add(passTurn)", "", Notified,
	},
	{
		"5 commit the purchase before the rest", "engine/plan.go",
		"append(all, slices.Concat(p.writes,", "append(all, p.writes[:1], slices.Concat(p.writes[1:],", Atomic,
	},
	{
		"5 write the account whatever its revision", "engine/plan_account.go",
		"record.Put(account)", "record.Set(account)", Atomic,
	},
	{
		"5 write the customer whatever its revision", "engine/plan.go",
		"record.Put(&customer)", "record.Set(&customer)", Owner,
	},
	{
		"6 make a new version for every commit", "engine/plan_account.go",
		"differs := !before.Same(account.Access)", "differs := true", Once,
	},
	{
		"6 forget what a payment has notified", "engine/plan_payments.go",
		"slices.Concat(entry.Notified, keys)", "entry.Notified", Once,
	},
	{
		"leave an interrupted push unfinished", "reconcile/reconciler.go",
		"_, err := r.Rollout.Finish(ctx, func(int) {}); return err", "return nil", Catalog,
	},
	{
		"announce nothing when time runs out", "engine/clock.go",
		"if !account.At(turn-1, catalog.Free).SameLimits(", "if false && account.At(turn-1, catalog.Free).SameLimits(", Notified,
	},
	{
		"notify what an import finds", "reconcile/repair.go",
		"Quiet: c.run.Kind == record.Import", "Quiet: false", Notified,
	},
	{
		"skip the old invoice that an event names", "engine/events.go",
		"req.Invoices = append(req.Invoices, target.Invoice)", "", History,
	},
	{
		"keep access after a lost dispute", "entitlement/payment.go",
		"policy.LostDispute == Revoke &&", "false &&", Access,
	},
	{
		"6 take a new reason for a change of access", "entitlement/access.go",
		"return slices.Equal(a.Notices(0), b.Notices(0)) &&",
		"return slices.EqualFunc(a.Sources, b.Sources, func(x, y Source) bool { return x.Rule == y.Rule }) && slices.Equal(a.Notices(0), b.Notices(0)) &&", Once,
	},
	{
		"5 take a new end for no change of access", "entitlement/access.go",
		" && x.Until == y.Until", "", Atomic,
	},
	{
		"end a grant a day late", "support/grant.go",
		"return start.Add(length), nil", "return start.Add(length + entitlement.Day), nil", Acknowledged,
	},
	{
		"give a grant's plan for a day more than was answered", "entitlement/source.go",
		"Start: start, Until: until}", "Start: start, Until: until.Add(Day)}", Access,
	},
	{
		"link to another account than was asked for", "support/desk.go",
		"Link(ctx, stripeID, account, by)", "Link(ctx, stripeID, min(account, \"bob\"), by)", Owner,
	},
}
