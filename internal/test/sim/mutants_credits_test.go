//go:build mutants

package sim

// creditMutants break guarantee 11.
var creditMutants = []mutant{
	{
		"11 spend again after a lost reply", "engine/spend.go",
		"record.NewReceipt(id, key)", "record.NewReceipt(id, key+w.clock().String())", SpentOnce,
	},
	{
		"11 spend from a balance that has moved on", "engine/spend.go",
		"record.Put(account)", "record.Set(account)", Balance,
	},
	{
		"11 spend more than the balance", "engine/spend.go",
		"balance.Left < s.Amount", "balance.Left == 0", Covered,
	},
	{
		"11 release more than was spent", "engine/release.go",
		"spend.Released += entry.Amount", "", Covered,
	},
	{
		"11 settle a hold twice", "engine/hold.go",
		"case hold.Settled:", "case false:", Covered,
	},
	{
		"11 forget a hold when another is made", "engine/hold.go",
		"append(t.account.Holds, entitlement.Hold{", "append(t.account.Holds[:0:0], entitlement.Hold{", Balance,
	},
	{
		"11 leave a refunded lot", "entitlement/lot.go",
		"s.Ledger.Refunded > 0 &&", "false &&", Balance,
	},
	{
		"11 leave the spending behind when a lot moves", "engine/plan_account.go",
		"*cmp.Or(r.previous, &own.Ledger)", "*cmp.Or(&own.Ledger)", Balance,
	},
	{
		"11 leave a used-up pack in the archive when a push enlarges it", "engine/ended.go",
		"account.Archived == 0 {\n\t\treturn nil\n\t}\n\tif account.Catalog < catalog.Version {\n\t\treturn r.reopenAll(ctx, account)", "account.Archived == 0 || account.Catalog < catalog.Version {\n\t\treturn nil", Balance,
	},
}
