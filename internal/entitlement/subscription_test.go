package entitlement

import (
	"slices"
	"testing"
)

// row is a subscription and what it should give. An empty until is no access.
type row struct {
	name   string
	sub    Subscription
	rule   Rule
	until  string
	notice NoticeKind
}

func checkRows(t *testing.T, edit func(*Policy), rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			d, items := Decide(r.sub.read(), policyWith(edit))
			var until Time
			var notices []NoticeKind
			if r.until != "" {
				until = on(r.until)
			}
			if r.notice != "" {
				notices = []NoticeKind{r.notice}
			}
			if d.Rule != r.rule || d.Until != until || !slices.Equal(d.Notices, notices) {
				t.Errorf("got %s until %s %v, want %s until %s %v", d.Rule, d.Until, d.Notices, r.rule, until, notices)
			}
			if (len(items) > 0) != (until != 0) || d.Reason() == "" {
				t.Errorf("items %v, reason %q", items, d.Reason())
			}
		})
	}
}

const (
	failed  = NoticePaymentFailed
	pending = NoticePaymentPending
)

func TestEveryStatus(t *testing.T) {
	paid := january(Paid)
	checkRows(t, nil, []row{
		{"trial", subscribed(Trialing, paid).trialEnd("01-15"), RuleTrial, "01-18", ""},
		{"first debit failed", subscribed(Active, january(Void)), RuleFirstFailed, "", failed},
		{"first attempt failed", subscribed(Active, january(Failed)), RuleFirstFailed, "", failed},
		{"first debit failed, second processing", subscribed(Active, january(Void), february(Processing)), RuleFirstFailed, "", failed},
		{"first debit failed, then paused", subscribed(Active, january(Void)).pausedCollection(), RuleFirstFailed, "", failed},
		{"first debit failed, second paid", subscribed(Active, january(Void), february(Paid)), RulePaid, "03-04", ""},
		{"paid", subscribed(Active, paid), RulePaid, "02-04", ""},
		{"first debit processing", subscribed(Active, january(Processing)), RuleDebitPending, "01-15", pending},
		{"renewal debit processing", subscribed(Active, paid, february(Processing)), RuleDebitPending, "02-15", pending},
		{"renewal is a draft", subscribed(Active, paid, february(Draft)), RuleRenewing, "02-04", ""},
		{"renewal not attempted", subscribed(Active, paid, february(Open)), RuleRenewing, "02-04", ""},
		{"renewal not made yet", subscribed(Active, paid).in("02-01", "03-01"), RuleRenewing, "02-04", ""},
		{"first invoice is a draft", subscribed(Active, january(Draft)), RuleRenewing, "01-04", ""},
		{"no invoice until a later billing anchor", subscribed(Active).in("01-01", "02-01"), RuleNothingBilled, "02-04", ""},
		{"a paid change before a later billing anchor", subscribed(Active, change(Paid, basic, pro)).in("01-01", "02-01"), RuleNothingBilled, "02-04", ""},
		{"a fee added after usage was paid", subscribed(Active, usageBill(Paid, "02-01")).in("02-01", "03-01"), RuleNothingBilled, "03-04", ""},
		{"a fee added with usage unpaid", subscribed(Active, usageBill(Open, "02-01")).in("02-01", "03-01"), RuleRenewing, "02-04", ""},
		{"a month paid, and a year begun with no invoice", subscribed(Active, paid).in("01-15", "2027-01-15"), RulePaid, "02-04", ""},
		{"declined", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-08", failed},
		{"retried by debit", subscribed(PastDue, paid, february(Processing)), RulePastDue, "02-08", failed},
		{"declined twice running", subscribed(PastDue, paid, february(Failed), march(Failed)), RulePastDue, "02-08", failed},
		{"declined, then paid", subscribed(Active, paid, february(Paid)), RulePaid, "03-04", ""},
		{"past due, never paid", subscribed(PastDue, january(Failed)), RulePastDue, "", failed},
		{"past due, never paid, a renewal void", subscribed(PastDue, january(Void), february(Void), march(Failed)), RulePastDue, "", failed},
		{"incomplete", subscribed(Incomplete, january(NeedsAction)), RuleIncomplete, "", NoticePaymentRequired},
		{"unpaid", subscribed(Unpaid, paid, february(Failed)), RuleUnpaid, "", failed},
		{"expired", subscribed(IncompleteExpired, january(Void)), RuleExpired, "", ""},
		{"paused", subscribed(Paused, paid), RulePaused, "", ""},
		{"canceled", subscribed(Canceled, paid), RuleCanceled, "", ""},
		{"unknown", subscribed("frozen", paid), RuleUnknownStatus, "", ""},
	})
}

func TestInvoicedSubscriptions(t *testing.T) {
	paid, open := january(Paid).due("01-20"), february(Open).due("02-20")
	checkRows(t, nil, []row{
		{"first open", subscribed(Active, january(Open).due("01-20")).invoiced(), RuleInvoiceOpen, "01-27", ""},
		{"first void", subscribed(Active, january(Void)).invoiced(), RuleRenewing, "01-04", ""},
		{"paid", subscribed(Active, paid).invoiced(), RulePaid, "02-04", ""},
		{"open", subscribed(Active, paid, open).invoiced(), RuleInvoiceOpen, "02-27", ""},
		{"being paid by debit", subscribed(Active, paid, february(Processing).due("02-20")).invoiced(), RuleDebitPending, "02-15", pending},
		{"overdue", subscribed(PastDue, paid, open).invoiced(), RulePastDue, "02-27", failed},
		{"a later invoice buys no time", subscribed(PastDue, paid, open, march(Open).due("03-20")).invoiced(), RulePastDue, "02-27", failed},
		{"an overdue change leaves paid time", subscribed(PastDue, paid, change(Open, basic, pro).due("01-10")).invoiced(), RulePastDue, "02-08", failed},
	})
}

func TestWaivedPeriods(t *testing.T) {
	paid := january(Paid)
	paused := subscribed(Active, paid, february(Draft)).pausedCollection()
	void, writtenOff := subscribed(Active, paid, february(Void)), subscribed(Active, paid, february(WrittenOff))
	thenDraft := subscribed(Active, paid, february(Void), march(Draft))
	thenDeclined := subscribed(PastDue, paid, february(WrittenOff), march(Failed))
	thenChanged := subscribed(PastDue, paid, february(Void), bill(PlanChange, Failed, "02-20", "2027-02-20"))
	checkRows(t, nil, []row{
		{"keep/collection paused", paused, RuleWaived, "03-04", ""},
		{"keep/void", void, RuleWaived, "03-04", ""},
		{"keep/written off", writtenOff, RuleWaived, "03-04", ""},
		{"keep/no gap at the next renewal", thenDraft, RuleRenewing, "03-04", ""},
		{"keep/held as a draft, then resumed", subscribed(Active, paid, february(Draft), march(Draft)), RuleRenewing, "03-04", ""},
		{"keep/grace follows it", thenDeclined, RulePastDue, "03-08", failed},
		{"keep/cut short by a failed change", thenChanged, RulePastDue, "02-27", failed},
		{"keep/given up on", subscribed(PastDue, paid, february(WrittenOff)), RulePastDue, "02-08", failed},
	})
	checkRows(t, func(p *Policy) { p.WaivedPeriod = Revoke }, []row{
		{"revoke/collection paused", paused, RuleWaivedRevoked, "02-01", ""},
		{"revoke/paused in a paid period", subscribed(Active, paid).pausedCollection(), RuleWaivedRevoked, "02-01", ""},
		{"revoke/void", void, RuleWaivedRevoked, "02-01", ""},
		{"revoke/written off", writtenOff, RuleWaivedRevoked, "02-01", ""},
		{"revoke/next renewal", thenDraft, RuleRenewing, "02-04", ""},
		{"revoke/declined", thenDeclined, RulePastDue, "02-08", failed},
		{"revoke/failed change", thenChanged, RulePastDue, "02-08", failed},
	})
}

func TestBillingInArrears(t *testing.T) {
	metered := func(status Status, invoices ...Invoice) Subscription {
		return subscribed(status, invoices...).of(usage).in("03-01", "04-01")
	}
	writtenOff := metered(Active, usageBill(Paid, "01-01"), usageBill(WrittenOff, "02-01"), usageBill(WrittenOff, "03-01"))
	checkRows(t, nil, []row{
		{"nothing billed", metered(Active), RuleArrears, "04-04", ""},
		{"draft", metered(Active, usageBill(Draft, "03-01")), RuleArrears, "04-04", ""},
		{"declined", metered(PastDue, usageBill(Paid, "02-01"), usageBill(Failed, "03-01")), RulePastDue, "03-08", failed},
		{"declined twice", metered(PastDue, usageBill(Paid, "01-01"), usageBill(Failed, "02-01"), usageBill(Failed, "03-01")), RulePastDue, "02-08", failed},
		{"written off, keep", writtenOff, RuleWaived, "04-04", ""},
	})
	checkRows(t, func(p *Policy) { p.WaivedPeriod = Revoke }, []row{
		{"written off, revoke", writtenOff, RuleWaivedRevoked, "02-01", ""},
	})
}

func TestAYearlyFeeWithMonthlyUsage(t *testing.T) {
	mixed := func(status Status, last PaymentState) Subscription {
		year := bill(FirstInvoice, Paid, "01-01", "2027-01-01")
		return subscribed(status, year, usageBill(Paid, "02-01"), usageBill(last, "03-01")).of(basic, usage).in("03-01", "04-01")
	}
	checkRows(t, func(p *Policy) { p.Canceled = KeepPaidTime }, []row{
		{"usage paid", mixed(Active, Paid), RulePaid, "04-04", ""},
		{"usage is a draft", mixed(Active, Draft), RulePaid, "04-04", ""},
		{"usage declined", mixed(PastDue, Failed), RulePastDue, "03-08", failed},
		{"canceled with a last usage bill", mixed(Canceled, Draft), RulePaidTimeKept, "2027-01-01", ""},
	})
}

func TestDurationSettings(t *testing.T) {
	paid := january(Paid)
	checkRows(t, func(p *Policy) { p.RenewalLeeway, p.PastDueGrace, p.PendingPayment = Day, 20*Day, 5*Day }, []row{
		{"leeway", subscribed(Active, paid), RulePaid, "02-02", ""},
		{"leeway after a trial", subscribed(Trialing).trialEnd("01-15"), RuleTrial, "01-16", ""},
		{"grace", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-21", failed},
		{"grace after a due date", subscribed(Active, january(Open).due("01-10")).invoiced(), RuleInvoiceOpen, "01-30", ""},
		{"pending", subscribed(Active, january(Processing)), RuleDebitPending, "01-06", pending},
	})
	checkRows(t, func(p *Policy) { p.RenewalLeeway, p.PastDueGrace, p.PendingPayment = 0, 0, 0 }, []row{
		{"no leeway", subscribed(Active, paid), RulePaid, "02-01", ""},
		{"no grace", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-01", failed},
		{"no time to clear", subscribed(Active, january(Processing)), RuleDebitPending, "01-01", pending},
	})
}

func TestKeepingPaidTime(t *testing.T) {
	paid := january(Paid)
	checkRows(t, func(p *Policy) { p.Canceled = KeepPaidTime }, []row{
		{"paid", subscribed(Canceled, paid), RulePaidTimeKept, "02-01", ""},
		{"after a failed upgrade", subscribed(Canceled, paid, change(Void, basic, pro)), RulePaidTimeKept, "02-01", ""},
		{"at a scheduled end", subscribed(Canceled, paid).ending("01-20"), RulePaidTimeKept, "01-20", ""},
		{"for not paying", subscribed(Canceled, paid, february(WrittenOff)), RuleCanceled, "", ""},
		{"never paid", subscribed(Canceled, january(Void)), RuleCanceled, "", ""},
		{"refunded", subscribed(Canceled, paid.refunded(10000, "succeeded")), RuleRefunded, "", ""},
	})
}

func TestScheduledEnds(t *testing.T) {
	paid := january(Paid)
	declinedYear := subscribed(PastDue, bill(FirstInvoice, Paid, "2025-01-01", "01-01"), bill(Renewal, Failed, "01-01", "2027-01-01"))
	checkRows(t, nil, []row{
		{"at period end", subscribed(Active, paid).ending("02-01"), RulePaid, "02-01", ""},
		{"within the period", subscribed(Active, paid).ending("01-20"), RulePaid, "01-20", ""},
		{"periods away", subscribed(Active, paid).ending("06-01"), RulePaid, "02-04", ""},
		{"at trial end", subscribed(Trialing).trialEnd("01-15").ending("01-15"), RuleTrial, "01-15", ""},
		{"within grace", declinedYear.ending("01-03"), RulePastDue, "01-03", failed},
		{"at the end of an unpaid year", declinedYear.ending("2027-01-01"), RulePastDue, "01-08", failed},
		{"with no access", subscribed(Paused, paid).ending("02-01"), RulePaused, "", ""},
	})
	d, _ := Decide(subscribed(Active, paid).ending("01-20").read(), DefaultPolicy())
	same(t, d, Decision{Rule: RulePaid, Until: on("01-20"), PaidUntil: on("01-20"), Scheduled: true})
}

func TestARefundTakesOnlyItsOwnPeriod(t *testing.T) {
	refunded := january(Paid).refunded(10000, "succeeded")
	checkRows(t, nil, []row{
		{"no leeway", subscribed(Active, refunded, february(Draft)), RuleRefunded, "", ""},
		{"no grace", subscribed(PastDue, refunded, february(Failed)), RuleRefunded, "", failed},
		{"no leeway from the period before", subscribed(Active, january(Paid), february(Paid).refunded(10000, "pending")), RuleRefunded, "", ""},
		{"not restored by a pause", subscribed(Active, refunded).pausedCollection(), RuleRefunded, "", ""},
		{"not restored by an upgrade", subscribed(Active, refunded, change(Paid, basic, pro)), RuleRefunded, "", ""},
		{"not restored by an invoice", subscribed(PastDue, refunded, change(Open, basic, pro).due("01-10")).invoiced(), RuleRefunded, "", failed},
		{"the next period processing", subscribed(Active, refunded, february(Processing)), RuleDebitPending, "02-15", pending},
		{"the next period paid", subscribed(Active, refunded, february(Paid)), RulePaid, "03-04", ""},
	})
}

func TestPlanChanges(t *testing.T) {
	paid, declined := january(Paid), change(Failed, basic, pro)
	yearly := func(state PaymentState) Invoice { return bill(PlanChange, state, "01-15", "2027-01-15").of(pro) }
	retried := change(Processing, basic, pro)
	retried.Attempts = 2
	for _, c := range []struct {
		name    string
		sub     Subscription
		items   []Item
		until   string
		oldPlan bool
	}{
		{"paid", subscribed(Active, paid, change(Paid, basic, pro)).of(pro), []Item{pro}, "02-04", false},
		{"not yet tried", subscribed(Active, paid, change(Draft, basic, pro)).of(pro), []Item{pro}, "02-04", false},
		{"first debit", subscribed(Active, paid, change(Processing, basic, pro)).of(pro), []Item{pro}, "02-04", false},
		{"declined", subscribed(PastDue, paid, declined).of(pro), []Item{basic}, "02-08", true},
		{"needs action", subscribed(PastDue, paid, change(NeedsAction, basic, pro)).of(pro), []Item{basic}, "02-08", true},
		{"debit retried", subscribed(PastDue, paid, retried).of(pro), []Item{basic}, "02-08", true},
		{"void", subscribed(Active, paid, change(Void, basic, pro)).of(pro), []Item{basic}, "02-04", true},
		{"written off", subscribed(Active, paid, change(WrittenOff, basic, pro)).of(pro), []Item{basic}, "02-04", true},
		{"refunded", subscribed(Active, paid, change(Paid, basic, pro).refunded(10000, "succeeded")).of(pro), []Item{basic}, "02-04", true},
		{"dispute lost", subscribed(Active, paid, change(Paid, basic, pro).disputed("lost")).of(pro), []Item{basic}, "02-04", true},
		{"next renewal a draft", subscribed(Active, paid, declined, february(Draft).of(pro)).of(pro), []Item{basic}, "02-04", true},
		{"next renewal paid", subscribed(Active, paid, declined, february(Paid).of(pro)).of(pro), []Item{pro}, "03-04", false},
		{"changed back", subscribed(Active, paid, declined, change(Paid, pro, basic)), []Item{basic}, "02-04", false},
		{"an add-on paid after it", subscribed(Active, paid, declined, change(Paid, Item{}, seats(2))).of(pro, seats(2)), []Item{basic, seats(2)}, "02-04", true},
		{"metered items stay", subscribed(PastDue, paid, declined).of(pro, usage), []Item{basic, usage}, "02-08", true},
		{"to yearly, paid", subscribed(Active, paid, yearly(Paid)).of(pro), []Item{pro}, "2027-01-18", false},
		{"to yearly, declined", subscribed(PastDue, paid, yearly(Failed)).of(pro), []Item{basic}, "02-08", true},
		{"to yearly, void", subscribed(Active, paid, yearly(Void)).of(pro), []Item{basic}, "02-04", true},
		{"to yearly, refunded", subscribed(Active, paid, yearly(Paid).refunded(10000, "succeeded")).of(pro), []Item{basic}, "02-04", true},
		{
			"8 seats paid, 20 declined",
			subscribed(PastDue, paid.of(seats(5)), change(Paid, seats(5), seats(8)), change(Failed, seats(8), seats(20))).of(seats(20)),
			[]Item{seats(8)}, "02-08", true,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, items := Decide(c.sub.read(), DefaultPolicy())
			same(t, items, c.items)
			same(t, d.Until.String(), on(c.until).String())
			same(t, d.OldPlan, c.oldPlan)
		})
	}
}

func TestAnUnknownStatusChangesNothing(t *testing.T) {
	before := subscribed(Active, january(Paid)).read()
	frozen := subscribed("frozen", january(Paid), february(Paid)).of(pro).read()
	kept := frozen.After(frozen.After(before))
	same(t, kept.State(), "frozen")
	same(t, SourceOf(kept, ByMetadata, shop()), Source{
		ID: "sub_1", Kind: KindSubscription, Decision: Decision{Rule: RulePaid, PaidUntil: on("02-01"), Until: on("02-04")},
		Holdings: []Holding{{"basic", 1}}, Problems: []Problem{{UnknownStatus, "sub_1"}},
	})
	same(t, SourceOf(frozen.After(Facts{}), ByMetadata, shop()), Source{
		ID: "sub_1", Kind: KindSubscription, Decision: Decision{Rule: RuleUnknownStatus}, Problems: []Problem{{UnknownStatus, "sub_1"}},
	})
	same(t, SourceOf(before.After(kept), ByMetadata, shop()).Problems, nil)
}
