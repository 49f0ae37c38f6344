package entitlement

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that every run tries the same cases. Pass
// -rapid.seed and -rapid.checks to try others.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func drawPolicy(t *rapid.T) Policy {
	days := func(label string) time.Duration { return time.Duration(rapid.IntRange(0, 20).Draw(t, label)) * Day }
	effect := func(label string) Effect { return pick(t, label, Keep, Revoke) }
	return Policy{
		RenewalLeeway: days("leeway"), PastDueGrace: days("grace"), PendingPayment: days("pending"),
		Canceled: pick(t, "canceled", KeepPaidTime, Revoke), WaivedPeriod: effect("waived"),
		FullRefund: effect("full"), PartialRefund: effect("partial"), OpenDispute: effect("open"), LostDispute: effect("lost"),
	}
}

// history is a subscription with all its invoices. good says, for each period,
// whether it was paid for with money that the policy lets stand.
type history struct {
	Subscription
	periods []Invoice
	good    []bool
}

func drawPayment(t *rapid.T, invoice Invoice, policy Policy) (_ Invoice, good bool) {
	invoice.State = pick(t, "state", Paid, Paid, Paid, Draft, Open, Processing, NeedsAction, Failed, Void, WrittenOff)
	if invoice.State != Paid {
		return invoice, false
	}
	switch pick(t, "afterwards", "", "", "", "full", "partial", "open", "lost") {
	case "full":
		return invoice.refunded(10000, "succeeded"), policy.FullRefund == Keep
	case "partial":
		return invoice.refunded(1, "pending"), policy.PartialRefund == Keep
	case "open":
		return invoice.disputed("under_review"), policy.OpenDispute == Keep
	case "lost":
		return invoice.disputed("lost"), policy.LostDispute == Keep
	}
	return invoice, true
}

func drawHistory(t *rapid.T, policy Policy) history {
	var h history
	held := seats(1)
	for i := range rapid.IntRange(1, 5).Draw(t, "periods") {
		invoice := bill(Renewal, "", fmt.Sprintf("%02d-01", i+1), fmt.Sprintf("%02d-01", i+2)).of(held).due(fmt.Sprintf("%02d-15", i+1))
		if i == 0 {
			invoice.Reason = FirstInvoice
		}
		invoice, good := drawPayment(t, invoice, policy)
		h.periods, h.good, h.Invoices = append(h.periods, invoice), append(h.good, good), append(h.Invoices, invoice)
		if pick(t, "upgrade", false, false, true) {
			upgrade, _ := drawPayment(t, change("", held, seats(held.Quantity+1)), policy)
			held, h.Invoices = upgrade.Lines[0], append(h.Invoices, upgrade)
		}
	}
	status := pick(t, "status", Active, Active, Active, PastDue, PastDue, Canceled, Unpaid, Paused, Incomplete, IncompleteExpired)
	h.Subscription = subscribed(status, h.Invoices...).of(held)
	h.SendInvoice, h.CollectionPaused = pick(t, "invoiced", false, true), pick(t, "paused", false, false, true)
	h.CancelAt = pick(t, "cancel at", 0, 0, h.PeriodEnd, h.PeriodStart.Add(2*Day))
	return h
}

// allowed is the latest end of access that any one period could justify.
func (h history) allowed(policy Policy) Time {
	extra := map[Status]time.Duration{Active: policy.RenewalLeeway, PastDue: policy.PastDueGrace}[h.Status]
	if h.Status != Active && h.Status != PastDue && (h.Status != Canceled || policy.Canceled == Revoke) {
		return 0
	}
	if h.SendInvoice && h.Status == Active && slices.ContainsFunc(h.Invoices, Invoice.Outstanding) {
		extra = max(extra, policy.PastDueGrace)
	}
	var latest Time
	for i, period := range h.periods {
		last := i == len(h.periods)-1
		current := last && h.Status == Active
		letGo := i > 0 && (period.State == Void || period.State == WrittenOff)
		waived := current && (letGo || h.CollectionPaused) || !last && (letGo || i > 0 && period.State == Draft)
		switch {
		case last && period.State == Paid && !h.good[i]:
			return 0
		case h.good[i], waived && policy.WaivedPeriod == Keep:
			latest = max(latest, period.PeriodEnd.Add(extra))
		case current && period.State == Processing:
			latest = max(latest, period.PeriodStart.Add(policy.PendingPayment))
		case current:
			latest = max(latest, period.PeriodStart.Add(policy.RenewalLeeway))
		}
		if h.SendInvoice && period.Outstanding() && h.Status != Canceled {
			latest = max(latest, period.Due.Add(policy.PastDueGrace))
		}
	}
	if h.CancelAt != 0 {
		return min(latest, h.CancelAt)
	}
	return latest
}

func TestNoUnpaidPeriodGivesAccessBeyondThePolicy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := drawPolicy(t)
		h := drawHistory(t, policy)
		if d, _ := Decide(h.read(), policy); d.Until > h.allowed(policy) {
			t.Fatalf("%s gives access until %s; the policy allows %s", d.Rule, d.Until, h.allowed(policy))
		}
	})
}

func TestAPaidPeriodIsNeverCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := drawPolicy(t)
		h := drawHistory(t, policy)
		h.Status, h.CancelAt = pick(t, "running", Active, PastDue), 0
		if d, items := Decide(h.read(), policy); h.good[len(h.good)-1] && (d.Until < h.PeriodEnd || len(items) != 1) {
			t.Fatalf("%s gives %v until %s, in a period paid until %s", d.Rule, items, d.Until, h.PeriodEnd)
		}
	})
}

func TestInvoicesThatAreNotAskedForChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := shop()
		c.Policy = drawPolicy(t)
		h := drawHistory(t, c.Policy)
		short := accessOf(c, h.read()).At(h.PeriodStart, nil)
		whole := accessOf(c, Facts{ID: "sub_1", Kind: KindSubscription, Subscription: &h.Subscription}).At(h.PeriodStart, nil)
		if !reflect.DeepEqual(short, whole) {
			t.Fatalf("the invoices asked for give %+v, and all of them give %+v", short, whole)
		}
	})
}

func drawPurchases(t *rapid.T) (Catalog, []Facts) {
	c := shop()
	c.Policy = drawPolicy(t)
	var purchases []Facts
	for i := range rapid.IntRange(0, 6).Draw(t, "purchases") {
		f := ordered(fmt.Sprint("cs_", i), pick(t, "date", "01-01", "01-10", "03-01"), pick(t, "item", passes(1), passes(2), pro, seats(3), usage))
		if pick(t, "subscription", false, false, true) {
			f = drawHistory(t, c.Policy).read()
			f.ID = fmt.Sprint("sub_", i)
		}
		purchases = append(purchases, f)
	}
	return c, purchases
}

func TestTheOrderOfPurchasesDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		a, b := accessOf(c, purchases...), accessOf(c, rapid.Permutation(purchases).Draw(t, "order")...)
		if !reflect.DeepEqual(a, b) || !a.Same(b) || !reflect.DeepEqual(a.At(on("03-01"), c.Free), b.At(on("03-01"), c.Free)) {
			t.Fatalf("%+v\ndiffers from\n%+v", a, b)
		}
	})
}

// stored is a value after a trip through JSON, as the records keep it.
func stored[T any](t *rapid.T, value T) (back T) {
	data, err := json.Marshal(value)
	if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	return back
}

func TestApplyingTwiceEqualsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		grant := GrantSource("gr_1", pick(t, "granted", "pro", "gone"), on("01-01"), on("04-01"), false)
		once := Combine(append(accessOf(c, purchases...).Sources, grant), c)
		for i, f := range purchases {
			purchases[i] = stored(t, f.After(stored(t, f)))
		}
		again := Combine(append(accessOf(c, purchases...).Sources, grant), c)
		if twice := Combine(stored(t, again).Sources, c); !reflect.DeepEqual(once, twice) {
			t.Fatalf("once %+v\ntwice %+v", once, twice)
		}
	})
}

func TestLimitsChangeOnlyAtTurns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		a, from := accessOf(c, purchases...), on("01-01")
		for _, turn := range append(a.Turns(from), Forever) {
			if first, last := a.At(from, c.Free), a.At(turn-1, c.Free); !first.SameLimits(last) {
				t.Fatalf("%+v at %s, and %+v just before %s", first, from, last, turn)
			}
			from = turn
		}
	})
}
