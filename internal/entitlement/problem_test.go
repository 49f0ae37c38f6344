package entitlement

import (
	"testing"
	"time"
)

// problemsOf lists, as "kind until", what a subscription read at a time has then.
func problemsOf(s Subscription, read Time, edit func(*Policy)) (found []string) {
	c := shop()
	c.Policy = policyWith(edit)
	for _, p := range Combine([]Source{SourceOf(s.read(), ByMetadata, read, c)}, c).Problems(read) {
		found = append(found, string(p.Kind)+" "+p.Until.String()[:10])
	}
	return found
}

func TestActiveWithoutAccess(t *testing.T) {
	paid, raised := january(Paid), []string{"active_without_access 9999-12-31"}
	stuck, recheck := subscribed(Active, paid, february(Draft)), on("02-04").Add(-RecheckLead)
	same(t, problemsOf(stuck, recheck-1, nil), nil)
	same(t, problemsOf(stuck, recheck, nil), raised)
	same(t, problemsOf(subscribed(Active, paid), recheck, nil), raised)
	same(t, problemsOf(subscribed(Active, paid, february(Processing)), on("02-16"), nil), raised)

	unmapped := Item{Price: "price_other", Product: "prod_other", Quantity: 1, Interval: monthly}
	noLeeway := func(p *Policy) { p.RenewalLeeway = 0 }
	same(t, problemsOf(subscribed(Active, paid), on("02-01").Add(-RecheckLead), noLeeway), nil)
	same(t, problemsOf(stuck, on("02-01").Add(time.Hour), noLeeway), nil)
	for name, explained := range map[string]Subscription{
		"refunded":          subscribed(Active, paid.refunded(10000, "succeeded")),
		"a refunded change": subscribed(Active, paid, change(Paid, basic, pro).disputed("lost")).of(pro),
		"never paid":        subscribed(Active, january(Void)),
		"set to cancel":     stuck.ending("02-02"),
		"a zero quantity":   stuck.of(seats(0)),
		"past due":          subscribed(PastDue, paid, february(Failed)),
	} {
		t.Run(name, func(t *testing.T) { same(t, problemsOf(explained, on("02-20"), nil), nil) })
	}
	same(t, problemsOf(subscribed(Active, paid, february(Void)), on("02-20"), func(p *Policy) { p.WaivedPeriod = Revoke }), nil)
	same(t, problemsOf(subscribed(Active, paid.of(unmapped), february(Draft).of(unmapped)).of(unmapped), recheck, nil), []string{"unmapped_price 2026-02-04"})
}

func TestPaidWithoutAccess(t *testing.T) {
	canceled := func(charged string) Subscription {
		renewal := february(Paid)
		renewal.Charged = on(charged)
		s := subscribed(Canceled, january(Paid), renewal)
		s.EndedAt = on("02-20")
		return s
	}
	same(t, problemsOf(canceled("02-22"), on("02-23"), nil), []string{"paid_without_access 2026-03-01"})
	same(t, problemsOf(canceled("02-22"), on("03-01"), nil), nil)
	same(t, problemsOf(canceled("02-22"), on("02-23"), func(p *Policy) { p.Canceled = KeepPaidTime }), nil)
	same(t, problemsOf(canceled("02-01"), on("02-23"), nil), nil)

	scheduled := canceled("02-22").ending("02-20")
	same(t, problemsOf(scheduled, on("02-23"), func(p *Policy) { p.Canceled = KeepPaidTime }), []string{"paid_without_access 2026-03-01"})

	paused := subscribed(Paused, january(Paid))
	same(t, problemsOf(paused, on("01-20"), nil), []string{"paid_without_access 2026-02-01"})

	downgraded := subscribed(Paused, january(Paid).of(pro), change(Paid, pro, basic).byCredit())
	same(t, problemsOf(downgraded, on("01-20"), nil), []string{"paid_without_access 2026-02-01"})

	mostlyCredit := change(Paid, basic, pro)
	mostlyCredit.Credits[0].Amount, mostlyCredit.Amount = -5001, 4999
	fallen := subscribed(Active, january(Paid).refunded(10000, "succeeded"), mostlyCredit).of(pro)
	same(t, problemsOf(fallen, on("01-20"), nil), []string{"paid_without_access 2026-02-01"})
}

func TestCreditForUnpaidTimeInTheBalanceIsAFinding(t *testing.T) {
	downgraded := func(state PaymentState) Subscription {
		return subscribed(Active, january(Paid).of(pro), february(state).of(pro),
			prorated(Paid, line(pro, on("02-03"), on("03-01")), line(basic, on("02-03"), on("03-01"))).byCredit())
	}
	same(t, problemsOf(downgraded(Failed), on("02-03"), nil), []string{"unpaid_invoice_credited 9999-12-31"})
	same(t, problemsOf(downgraded(Processing), on("02-03"), nil), nil)
	same(t, problemsOf(downgraded(Paid), on("02-03"), nil), nil)
}

func TestAYearPaidAfterItWasReplacedIsAFinding(t *testing.T) {
	replaced := func(charged string) Subscription {
		year := bill(FirstInvoice, Paid, "01-01", "2027-01-01").of(proYear)
		year.Charged = on(charged)
		return subscribed(Active, year, february(WrittenOff).of(pro)).of(pro)
	}
	same(t, problemsOf(replaced("02-10"), on("02-10"), nil), []string{"paid_without_access 2027-01-01"})
	same(t, problemsOf(replaced("01-01"), on("02-10"), nil), nil)
}

func TestARefundOfOneOfSeveralPaymentsKeepsAccess(t *testing.T) {
	split := january(Paid)
	split.Split = true
	strict := func(p *Policy) { p.PartialRefund = Revoke }
	for _, invoice := range []Invoice{split.refunded(4000, "succeeded"), split.disputed("lost")} {
		same(t, problemsOf(subscribed(Active, invoice), on("01-20"), strict), []string{"unclear_payment 2026-02-04"})
	}
	checkRows(t, nil, []row{{"all of them", subscribed(Active, split.refunded(4000, "succeeded").refunded(6000, "succeeded")), RuleRefunded, "", ""}})
}

func TestPayingTwice(t *testing.T) {
	sub := func(id string, items ...Item) Facts {
		f := subscribed(Active, january(Paid).of(items...)).of(items...).read()
		f.ID = id
		return f
	}
	spare := func(at string, purchases ...Facts) (ids []string) {
		for _, p := range accessOf(shop(), purchases...).Problems(on(at)) {
			same(t, p.Kind, PayingTwice)
			ids = append(ids, p.Subject)
		}
		return ids
	}
	same(t, spare("01-20", sub("sub_1", pro), sub("sub_2", pro)), []string{"sub_2"})
	same(t, spare("02-04", sub("sub_1", pro), sub("sub_2", pro)), nil)
	same(t, spare("01-20", sub("sub_1", pro), sub("sub_2", pro, seats(1))), []string{"sub_1"})
	same(t, spare("01-20", sub("sub_1", pro), ordered("cs_1", "01-01", pro)), []string{"sub_1"})
	same(t, spare("01-20", sub("sub_1", pro), sub("sub_2", basic)), []string{"sub_2"})
	same(t, spare("01-20", sub("sub_1", basic), sub("sub_2", pro)), []string{"sub_1"})
	same(t, spare("01-20", sub("sub_1", pro), ordered("cs_1", "01-01", basic)), nil)
	same(t, spare("01-20", sub("sub_1", seats(1)), sub("sub_2", seats(1))), nil)
	same(t, spare("01-20", sub("sub_1", passes(1)), ordered("cs_1", "01-01", passes(1))), nil)
	same(t, spare("01-20", ordered("cs_1", "01-01", pro), ordered("cs_2", "01-01", pro)), []string{"cs_2"})
}
