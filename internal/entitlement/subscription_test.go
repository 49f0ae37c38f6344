package entitlement

import (
	"cmp"
	"maps"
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
			d, items := decide(t, r.sub, policyWith(edit))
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
	owing   = NoticePaymentFailed
	pending = NoticePaymentPending
)

func TestEveryStatus(t *testing.T) {
	paid := january(Paid)
	checkRows(t, nil, []row{
		{"trial", subscribed(Trialing, paid).trialEnd("01-15"), RuleTrial, "01-18", ""},
		{"first debit failed", subscribed(Active, january(Void)), RuleFirstFailed, "", owing},
		{"first attempt failed", subscribed(Active, january(Failed)), RuleFirstFailed, "", owing},
		{"first debit failed, second processing", subscribed(Active, january(Void), february(Processing)), RuleFirstFailed, "", owing},
		{"first debit failed, then paused", subscribed(Active, january(Void)).pausedCollection(), RuleFirstFailed, "", owing},
		{"first debit failed, second paid", subscribed(Active, january(Void), february(Paid)), RulePaid, "03-04", ""},
		{"paid", subscribed(Active, paid), RulePaid, "02-04", ""},
		{"first debit processing", subscribed(Active, january(Processing)), RuleDebitPending, "01-15", pending},
		{"renewal debit processing", subscribed(Active, paid, february(Processing)), RuleDebitPending, "02-15", pending},
		{"renewal is a draft", subscribed(Active, paid, february(Draft)), RuleRenewing, "02-04", ""},
		{"renewal not attempted", subscribed(Active, paid, february(Open)), RuleRenewing, "02-04", ""},
		{"a period begun with no invoice", subscribed(Active, paid).in("02-01", "03-01"), RuleNothingBilled, "03-04", ""},
		{"first invoice is a draft", subscribed(Active, january(Draft)), RuleRenewing, "01-04", ""},
		{"no invoice until a later billing anchor", subscribed(Active).in("01-01", "02-01"), RuleNothingBilled, "02-04", ""},
		{"a paid change before a later billing anchor", subscribed(Active, change(Paid, basic, pro)).of(pro).in("01-01", "02-01"), RulePaid, "02-04", ""},
		{"a fee added after usage was paid", subscribed(Active, usageBill(Paid, "02-01")).of(basic, usage).in("02-01", "03-01"), RuleNothingBilled, "03-04", ""},
		{"a fee added with usage still a draft", subscribed(Active, usageBill(Draft, "02-01")).of(basic, usage).in("02-01", "03-01"), RuleNothingBilled, "03-04", ""},
		{"a month paid, and a year begun with no invoice", subscribed(Active, paid).in("01-15", "2027-01-15"), RulePaid, "2027-01-18", ""},
		{"declined", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-08", owing},
		{"retried by debit", subscribed(PastDue, paid, february(Processing).tried(2)), RulePastDue, "02-08", owing},
		{"declined twice running", subscribed(PastDue, paid, february(Failed), march(Failed)), RulePastDue, "02-08", owing},
		{"declined, then paid", subscribed(Active, paid, february(Paid)), RulePaid, "03-04", ""},
		{"past due, never paid", subscribed(PastDue, january(Failed)), RuleFirstFailed, "", owing},
		{"past due, never paid, a renewal void", subscribed(PastDue, january(Void), february(Void), march(Failed)), RuleFirstFailed, "", owing},
		{"incomplete", subscribed(Incomplete, january(NeedsAction)), RuleIncomplete, "", NoticePaymentRequired},
		{"unpaid", subscribed(Unpaid, paid, february(Failed)), RuleUnpaid, "", owing},
		{"unpaid, after a declined change", subscribed(Unpaid, paid, change(Failed, basic, pro)).of(pro), RuleUnpaid, "02-01", owing},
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
		{"first void", subscribed(Active, january(Void)).invoiced(), RuleWaived, "02-04", ""},
		{"paid", subscribed(Active, paid).invoiced(), RulePaid, "02-04", ""},
		{"open", subscribed(Active, paid, open).invoiced(), RuleInvoiceOpen, "02-27", ""},
		{"being paid by debit", subscribed(Active, paid, february(Processing).due("02-20")).invoiced(), RuleDebitPending, "02-27", pending},
		{"being paid by a debit that outlasts it", subscribed(Active, paid, february(Processing).due("02-02")).invoiced(), RuleDebitPending, "02-15", pending},
		{"a debit bounced before it is due", subscribed(Active, january(Failed).due("01-20")).invoiced(), RuleInvoiceOpen, "01-27", ""},
		{"first overdue", subscribed(PastDue, january(Open).due("01-20")).invoiced(), RulePastDue, "01-27", owing},
		{"overdue", subscribed(PastDue, paid, open).invoiced(), RulePastDue, "02-27", owing},
		{"a later invoice buys no time", subscribed(PastDue, paid, open, march(Open).due("03-20")).invoiced(), RulePastDue, "02-27", owing},
		{"an overdue change leaves paid time", subscribed(PastDue, paid, change(Open, basic, pro).due("01-10")).of(pro).invoiced(), RulePastDue, "02-08", owing},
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
		{"keep/held as a draft, then resumed", subscribed(Active, paid, february(Draft).held(), march(Draft)), RuleRenewing, "03-04", ""},
		{"keep/resumed within the held period", subscribed(Active, paid, february(Draft).held()), RuleWaived, "03-04", ""},
		{"keep/two drafts that are stuck", subscribed(Active, paid, february(Draft), march(Draft)), RuleRenewing, "02-04", ""},
		{"keep/grace follows it", thenDeclined, RulePastDue, "03-08", owing},
		{"keep/outlasts a failed change", thenChanged, RulePastDue, "03-08", owing},
		{"keep/given up on", subscribed(PastDue, paid, february(WrittenOff)), RulePastDue, "02-08", owing},
	})
	checkRows(t, func(p *Policy) { p.WaivedPeriod = Revoke }, []row{
		{"revoke/collection paused", paused, RuleWaivedRevoked, "02-01", ""},
		{"revoke/paused in a paid period", subscribed(Active, paid).pausedCollection(), RuleWaivedRevoked, "02-01", ""},
		{"revoke/void", void, RuleWaivedRevoked, "02-01", ""},
		{"revoke/written off", writtenOff, RuleWaivedRevoked, "02-01", ""},
		{"revoke/next renewal", thenDraft, RuleRenewing, "02-04", ""},
		{"revoke/declined", thenDeclined, RulePastDue, "02-08", owing},
		{"revoke/failed change", thenChanged, RulePastDue, "02-08", owing},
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
		{"declined", metered(PastDue, usageBill(Paid, "02-01"), usageBill(Failed, "03-01")), RulePastDue, "03-08", owing},
		{"declined twice", metered(PastDue, usageBill(Paid, "01-01"), usageBill(Failed, "02-01"), usageBill(Failed, "03-01")), RulePastDue, "02-08", owing},
		{"written off, keep", writtenOff, RuleWaived, "04-04", ""},
	})
	checkRows(t, func(p *Policy) { p.WaivedPeriod = Revoke }, []row{
		{"written off, revoke", writtenOff, RuleWaivedRevoked, "02-01", ""},
	})
}

func TestAYearlyFeeWithMonthlyUsage(t *testing.T) {
	mixed := func(status Status, last PaymentState) Subscription {
		year := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(proYear)
		return subscribed(status, year, usageBill(Paid, "02-01"), usageBill(last, "03-01")).of(proYear, usage).in("03-01", "04-01")
	}
	checkRows(t, func(p *Policy) { p.Canceled = KeepPaidTime }, []row{
		{"usage paid", mixed(Active, Paid), RulePaid, "2027-01-04", ""},
		{"usage is a draft", mixed(Active, Draft), RulePaid, "2027-01-04", ""},
		{"usage declined", mixed(PastDue, Failed), RulePastDue, "2027-01-04", owing},
		{"canceled with a last usage bill", mixed(Canceled, Draft), RulePaidTimeKept, "2027-01-01", ""},
	})
	same(t, ends(t, mixed(Active, Draft)), until{proYear: on("2027-01-04"), usage: on("04-04")})
	same(t, ends(t, mixed(PastDue, Failed)), until{proYear: on("2027-01-04"), usage: on("03-08")})
	same(t, ends(t, mixed(Unpaid, Paid)), until{proYear: on("2027-01-01"), usage: on("2027-01-01")})
}

func TestDurationSettings(t *testing.T) {
	paid := january(Paid)
	checkRows(t, func(p *Policy) { p.RenewalLeeway, p.PastDueGrace, p.PendingPayment = Day, 20*Day, 5*Day }, []row{
		{"leeway", subscribed(Active, paid), RulePaid, "02-02", ""},
		{"leeway after a trial", subscribed(Trialing).trialEnd("01-15"), RuleTrial, "01-16", ""},
		{"grace", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-21", owing},
		{"grace after a due date", subscribed(Active, january(Open).due("01-10")).invoiced(), RuleInvoiceOpen, "01-30", ""},
		{"pending", subscribed(Active, january(Processing)), RuleDebitPending, "01-06", pending},
	})
	checkRows(t, func(p *Policy) { p.RenewalLeeway, p.PastDueGrace, p.PendingPayment = 0, 0, 0 }, []row{
		{"no leeway", subscribed(Active, paid), RulePaid, "02-01", ""},
		{"no grace", subscribed(PastDue, paid, february(Failed)), RulePastDue, "02-01", owing},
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
		{"within grace", declinedYear.ending("01-03"), RulePastDue, "01-03", owing},
		{"at the end of an unpaid year", declinedYear.ending("2027-01-01"), RulePastDue, "01-08", owing},
		{"with no access", subscribed(Paused, paid).ending("02-01"), RulePaused, "", ""},
	})
	d, _ := decide(t, subscribed(Active, paid).ending("01-20"), DefaultPolicy())
	same(t, d, Decision{Rule: RulePaid, Until: on("01-20"), PaidUntil: on("01-20"), Canceling: true, Scheduled: true})
}

func TestARefundTakesOnlyItsOwnPeriod(t *testing.T) {
	refunded := january(Paid).refunded(10000, "succeeded")
	checkRows(t, nil, []row{
		{"no leeway", subscribed(Active, refunded, february(Draft)), RuleRefunded, "", ""},
		{"no grace", subscribed(PastDue, refunded, february(Failed)), RuleRefunded, "", owing},
		{"no leeway from the period before", subscribed(Active, january(Paid), february(Paid).refunded(10000, "pending")), RuleRefunded, "", ""},
		{"not restored by a pause", subscribed(Active, refunded).pausedCollection(), RuleRefunded, "", ""},
		{"not restored by its own credit", subscribed(Active, refunded, change(Paid, basic, pro).byCredit()).of(pro), RuleRefunded, "", ""},
		{"an upgrade paid with new money", subscribed(Active, refunded, change(Paid, basic, pro)).of(pro), RulePaid, "02-04", ""},
		{"forgotten after a pause", subscribed(Active, refunded, bill(Renewal, Draft, "06-01", "07-01")), RuleRenewing, "06-04", ""},
		{"not restored by an invoice", subscribed(PastDue, refunded, change(Open, basic, pro).due("01-10")).of(pro).invoiced(), RuleRefunded, "", owing},
		{"the next period processing", subscribed(Active, refunded, february(Processing)), RuleRefunded, "", pending},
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
		{"first debit", subscribed(Active, paid, change(Processing, basic, pro)).of(pro), []Item{pro}, "02-15", false},
		{"declined", subscribed(PastDue, paid, declined).of(pro), []Item{basic}, "02-08", true},
		{"needs action", subscribed(PastDue, paid, change(NeedsAction, basic, pro)).of(pro), []Item{basic}, "02-08", true},
		{"debit retried", subscribed(PastDue, paid, retried).of(pro), []Item{basic}, "02-08", true},
		{"void", subscribed(Active, paid, change(Void, basic, pro)).of(pro), []Item{basic}, "02-04", true},
		{"written off", subscribed(Active, paid, change(WrittenOff, basic, pro)).of(pro), []Item{basic}, "02-04", true},
		{"refunded", subscribed(Active, paid, change(Paid, basic, pro).refunded(10000, "succeeded")).of(pro), []Item{basic}, "02-04", true},
		{"dispute lost", subscribed(Active, paid, change(Paid, basic, pro).disputed("lost")).of(pro), []Item{basic}, "02-04", true},
		{"next renewal a draft", subscribed(Active, paid, declined, february(Draft).of(pro)).of(pro), []Item{basic}, "02-08", true},
		{"next renewal declined", subscribed(PastDue, paid, declined, february(Failed).of(pro)).of(pro), []Item{basic}, "02-08", true},
		{"next renewal paid", subscribed(Active, paid, declined, february(Paid).of(pro)).of(pro), []Item{pro}, "03-04", false},
		{"changed back", subscribed(Active, paid, declined, change(Paid, pro, basic).byCredit()), []Item{basic}, "02-08", false},
		{"an add-on paid after it", subscribed(Active, paid, declined, change(Paid, Item{}, seats(2))).of(pro, seats(2)), []Item{basic, seats(2)}, "02-08", true},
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
			d, items := decide(t, c.sub, DefaultPolicy())
			same(t, slices.SortedFunc(maps.Keys(items), func(a, b Item) int { return cmp.Compare(a.Price, b.Price) }), c.items)
			same(t, d.Until.String(), on(c.until).String())
			same(t, d.OldPlan, c.oldPlan)
		})
	}
}

type until = map[Item]Time

// ends gives the end of each item that the subscription gives, under the default policy.
func ends(t *testing.T, s Subscription) until {
	t.Helper()
	_, items := decide(t, s, DefaultPolicy())
	return items
}

func TestLinesPayForTheirOwnItemsAndTime(t *testing.T) {
	paid, lost := january(Paid), january(Paid).disputed("lost")
	toYearly := prorated(Paid, line(basic, on("01-15"), on("02-01")), line(proYear, on("01-15"), on("2027-01-01")))
	switched := func(status Status, invoices ...Invoice) Subscription {
		return subscribed(status, invoices...).of(proYear).in("01-01", "2027-01-01")
	}
	nextYear := func(state PaymentState) Invoice { return bill(Renewal, state, "2027-01-01", "2028-01-01").of(proYear) }
	year := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(proYear)
	addOn := func(state PaymentState) Invoice { return march(state).of(seats(2)) }
	mixed := func(status Status, first, last Invoice) Subscription {
		return subscribed(status, first, february(Paid).of(seats(2)), last).of(proYear, seats(2))
	}
	twoChanges := february(Paid).of(seats(10))
	twoChanges.Lines = append(twoChanges.Lines, line(pro, on("01-10"), on("02-01")), line(seats(10), on("01-20"), on("02-01")))
	twoChanges.Credits = []Line{credit(line(basic, on("01-10"), on("02-01")), 2500), credit(line(pro, on("01-20"), on("02-01")), 2500)}
	trial := bill(FirstInvoice, Paid, "01-01", "01-15")
	trial.Lines[0].Amount = 0

	toMonthly := bill(PlanChange, Paid, "02-15", "03-15")
	toMonthly.Credits = []Line{credit(line(proYear, on("02-15"), on("2027-01-01")), 8000)}
	basicYear := Item{Price: "price_basic_year", Product: "prod_basic", Quantity: 1, Interval: annual}
	carriesChange := addOn(Paid).refunded(10000, "succeeded")
	carriesChange.Lines = append(carriesChange.Lines, line(basicYear, on("02-15"), on("2027-01-01")))
	carriesChange.Credits = toMonthly.Credits
	atOnce := bill(PlanChange, Paid, "01-01", "02-01").of(pro)
	atOnce.ID, atOnce.Credits = "in_at_once", []Line{credit(paid.Lines[0], 10000)}
	secondTry := january(Processing)
	secondTry.Attempts = 2

	voided := prorated(Void, toYearly.Credits[0], toYearly.Lines[0])
	voided.Lines[0].ItemID = "si_never_made"
	thereAndBack := february(Paid).of(seats(2))
	for _, item := range []Item{basicYear, proYear} {
		thereAndBack.Lines = append(thereAndBack.Lines, line(item, on("01-10"), on("2027-01-01")))
		thereAndBack.Credits = append(thereAndBack.Credits, credit(line(item, on("01-10"), on("2027-01-01")), 10000))
	}
	madeAgain := prorated(Paid, line(basic, on("01-20"), on("02-01")), line(basic, on("01-20"), on("02-20")))
	madeAgain.Lines = append(madeAgain.Lines, line(proYear, on("01-20"), on("2027-01-01")))
	madeAgain.Credits = append(madeAgain.Credits, credit(line(proYear, on("01-20"), on("2027-01-01")), 10000))
	swapped := bill(PlanChange, Paid, "01-05", "01-15").of(pro)
	swapped.Lines[0].Amount, swapped.PeriodEnd = 0, 0

	for name, c := range map[string]struct {
		sub  Subscription
		want until
	}{
		"a change in the first second":    {subscribed(Active, lost, atOnce).of(pro), until{}},
		"a month bought with a lost year": {subscribed(Active, year.disputed("lost"), toMonthly), until{}},
		"a new add-on's first draft":      {subscribed(Active, year, addOn(Draft)).of(proYear, seats(2)), until{proYear: on("2027-01-04"), seats(2): on("03-04")}},
		"a refunded add-on with a change": {subscribed(Active, year, carriesChange).of(basicYear, seats(2)), until{proYear: on("2027-01-04")}},
		"a dropped add-on earns no grace": {subscribed(PastDue, year, addOn(Paid), nextYear(Failed)).of(proYear), until{proYear: on("2027-01-08")}},
		"a debit after a declined card":   {subscribed(Active, secondTry), until{basic: on("01-15")}},
		"to yearly by prorations":         {switched(Active, paid, toYearly), until{proYear: on("2027-01-04")}},
		"its renewal is a draft":          {subscribed(Active, paid, toYearly, nextYear(Draft)).of(proYear), until{proYear: on("2027-01-04")}},
		"its renewal is declined":         {subscribed(PastDue, paid, toYearly, nextYear(Failed)).of(proYear), until{proYear: on("2027-01-08")}},
		"the year is charged back":        {switched(Active, paid, toYearly.disputed("lost")), until{basic: on("02-04")}},
		"and earns no grace later":        {subscribed(PastDue, paid, toYearly.disputed("lost"), nextYear(Failed)).of(proYear), until{basic: on("02-08")}},
		"the month is charged back":       {switched(Active, lost, toYearly), until{proYear: on("2027-01-04")}},
		"an add-on is declined":           {mixed(PastDue, year, addOn(Failed)), until{proYear: on("2027-01-04"), seats(2): on("03-08")}},
		"an add-on is refunded":           {mixed(Active, year, addOn(Paid).refunded(10000, "succeeded")), until{proYear: on("2027-01-04")}},
		"the add-on alone stands":         {mixed(Active, year.disputed("lost"), addOn(Paid)), until{seats(2): on("04-04")}},
		"and is on its way":               {mixed(Active, year.disputed("lost"), addOn(Draft)), until{seats(2): on("03-04")}},
		"and is emailed":                  {mixed(Active, year.disputed("lost"), addOn(Open).due("03-20")).invoiced(), until{seats(2): on("03-27")}},
		"an upgrade with no invoice":      {subscribed(PastDue, paid, february(Failed).of(pro)).of(pro), until{basic: on("02-08")}},
		"two changes on one invoice":      {subscribed(PastDue, paid, twoChanges, march(Failed).of(seats(10))).of(seats(10)), until{seats(10): on("03-08")}},
		"an update never applied":         {subscribed(Active, paid.of(seats(5)), change(Void, seats(5), seats(8))).of(seats(10)), until{seats(10): on("02-04")}},
		"one that is made after all":      {switched(Active, paid, voided, february(Paid)).in("02-01", "2027-01-01"), until{proYear: on("2027-01-04")}},
		"one made, undone and changed":    {subscribed(Active, paid, voided, madeAgain).of(pro).in("01-20", "02-20"), until{pro: on("02-23")}},
		"changes that cancel out":         {subscribed(PastDue, year, thereAndBack, addOn(Failed)).of(proYear, seats(2)), until{proYear: on("2027-01-04"), seats(2): on("03-08")}},
		"a revoked year, swapped away":    {mixed(Active, year.disputed("lost"), addOn(Paid)).of(pro, seats(2)), until{seats(2): on("04-04")}},
		"a trial earns no grace":          {subscribed(PastDue, trial, bill(Renewal, Failed, "01-15", "02-15")).trialEnd("01-15"), until{basic: on("01-18")}},
		"a plan swapped in a trial":       {subscribed(PastDue, trial, swapped, bill(Renewal, Failed, "01-15", "02-15").of(pro)).of(pro).trialEnd("01-15"), until{pro: on("01-18")}},
		"a trial that is cut short":       {subscribed(PastDue, trial, bill(PlanChange, Failed, "01-05", "02-05")).trialEnd("01-05"), until{basic: on("01-08")}},
		"resumed, and then declined":      {subscribed(PastDue, paid, bill(Renewal, Failed, "06-01", "07-01")), until{basic: on("06-08")}},
		"an add-on on a revoked plan":     {subscribed(Active, lost, change(Paid, Item{}, seats(2))).of(basic, seats(2)), until{seats(2): on("02-04")}},
	} {
		t.Run(name, func(t *testing.T) { same(t, ends(t, c.sub), c.want) })
	}
}

// Only what was seen while the update was pending tells it from an applied change whose invoice was voided.
func TestAPendingUpdateStaysUnappliedWhenTheSameChangeIsMadeLater(t *testing.T) {
	paid := january(Paid).of(seats(5))
	waiting := subscribed(Active, paid, change(Failed, seats(5), seats(10))).of(seats(5))
	waiting.PendingUpdate = true
	pendingUpdate := waiting.read()
	later := subscribed(Active, paid, change(Void, seats(5), seats(10))).of(seats(10)).read()
	unseen := SourceOf(later, ByMetadata, 0, shop())
	same(t, unseen.Holdings[0].Quantity, 5)
	same(t, unseen.Problems[0].Kind, UnclearChange)
	same(t, SourceOf(later.After(pendingUpdate), ByMetadata, 0, shop()).Holdings[0].Quantity, 10)
}

func TestAnUnfinishedTrial(t *testing.T) {
	trial := subscribed(Trialing).trialEnd("01-15")
	trial.SetupUnfinished = true
	checkRows(t, nil, []row{{"keep", trial, RuleTrial, "01-18", ""}})
	checkRows(t, func(p *Policy) { p.UnfinishedTrial = Revoke }, []row{{"revoke", trial, RuleTrialUnfinished, "", NoticePaymentRequired}})
}

func TestAnUnknownStatusChangesNothing(t *testing.T) {
	before := subscribed(Active, january(Paid)).read()
	frozen := subscribed("frozen", january(Paid), february(Paid)).of(pro).read()
	kept := frozen.After(frozen.After(before))
	same(t, kept.State(), "frozen")
	same(t, SourceOf(kept, ByMetadata, 0, shop()), Source{
		ID: "sub_1", Kind: KindSubscription, Decision: Decision{Rule: RulePaid, PaidUntil: on("02-01"), Until: on("02-04"), LastPaid: on("01-01")},
		Holdings: []Holding{{Plan: "basic", Quantity: 1}}, Problems: []Problem{{Kind: UnknownStatus, Subject: "sub_1"}},
	})
	same(t, SourceOf(frozen.After(Facts{}), ByMetadata, 0, shop()), Source{
		ID: "sub_1", Kind: KindSubscription, Decision: Decision{Rule: RuleUnknownStatus, LastPaid: on("02-01")}, Problems: []Problem{{Kind: UnknownStatus, Subject: "sub_1"}},
	})
	same(t, SourceOf(before.After(kept), ByMetadata, 0, shop()).Problems, nil)
}

func TestAProrationThatIsBilledAfterItsCreditGivesNothing(t *testing.T) {
	// The change to a year made no invoice. The change back did, and left the year's own line for the next renewal.
	back := prorated(Paid, line(proYear, on("02-05"), on("2027-01-01")), line(basic, on("02-05"), on("03-01")))
	renewal := march(Paid)
	renewal.Lines = append(renewal.Lines, line(proYear, on("01-02"), on("2027-01-01")))
	checkRows(t, func(p *Policy) { p.Canceled = KeepPaidTime }, []row{
		{"canceled", subscribed(Canceled, january(Paid), back, renewal), RulePaidTimeKept, "04-01", ""},
	})
}

func TestAnUnpaidAddOnBorrowsNoTimeFromAYearThatWasLeft(t *testing.T) {
	year, month := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(proYear), bill(PlanChange, Paid, "01-02", "02-02")
	addOn := Invoice{Payment: Payment{State: Processing, Amount: 10000, Created: on("01-03")}, Reason: PlanChange, Lines: []Line{line(seats(3), on("01-03"), on("02-02"))}}
	same(t, ends(t, subscribed(Active, year, month, addOn).of(basic, seats(3))), until{basic: on("02-05"), seats(3): on("01-17")})
}

func TestAYearBeforeARevokedRenewalDoesNotCoverTheTimeAfterIt(t *testing.T) {
	year := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(pro).disputed("lost")
	revoked, afterAGap := february(Paid).of(pro).disputed("lost"), bill(Renewal, Open, "04-01", "05-01").of(pro)
	for _, read := range [][]Invoice{{revoked, afterAGap}, {year, revoked, afterAGap}} {
		s := subscribed(Active, read...).of(pro)
		same(t, Decide(Facts{Kind: KindSubscription, Subscription: &s}, DefaultPolicy()).Until, on("04-04"))
	}
}

func TestAnUnpaidBillGivesNoUsageAfterAChargeback(t *testing.T) {
	checkRows(t, nil, []row{
		{"past due", subscribed(PastDue, january(Paid).disputed("lost"), usageBill(Failed, "01-10")).of(basic, usage), RuleDisputeLost, "", owing},
	})
}

func TestTheLastOfSeveralChangesInOneSecondStands(t *testing.T) {
	of := func(n int64) Line { return line(seats(n), on("01-15"), on("02-01")) }
	changes := prorated(Paid, Line{}, of(6))
	changes.Lines, changes.Credits = append(changes.Lines, of(4)), []Line{credit(of(4), 10000), credit(of(5), 10000)}
	sub := subscribed(PastDue, january(Paid).of(seats(5)), changes, february(Failed).of(seats(6))).of(seats(6))
	same(t, ends(t, sub), until{seats(6): on("02-08")})
}

func TestALateCreditLeavesTheLineOfALaterChange(t *testing.T) {
	from := func(n int64, date string) Line { return line(seats(n), on(date), on("02-01")) }
	// Three seats became six with no invoice, and then four. The first change is billed last.
	toFour, toSix := prorated(Paid, from(6, "01-12"), from(4, "01-12")), prorated(Paid, from(3, "01-10"), from(6, "01-10"))
	sub := subscribed(Canceled, january(Paid).of(seats(3)), toFour, toSix).of(seats(4))
	_, items := decide(t, sub, policyWith(func(p *Policy) { p.Canceled = KeepPaidTime }))
	same(t, items, until{seats(4): on("02-01")})
}

func TestAnUnpaidOneTimeBillDoesNotShortenUsage(t *testing.T) {
	extras := Invoice{Payment: Payment{State: Failed, Amount: 500, Created: on("01-10"), OneTime: true}, Reason: OtherInvoice}
	same(t, ends(t, subscribed(PastDue, january(Paid), extras).of(basic, usage)), until{basic: on("02-04"), usage: on("02-04")})
}

func TestARemovedAddOnsRenewalDoesNotVouchForThePlan(t *testing.T) {
	year := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(proYear).disputed("lost")
	sub := subscribed(Active, year, march(Paid).of(seats(3))).of(pro)
	for _, label := range labels[1:] {
		same(t, Decide(sub.labelled(label).read(), DefaultPolicy()).Rule, RuleDisputeLost)
	}
}
