package laws

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	onlyWhatGivesIsPayable law = "paying what is payable gives something"
	everyChargeIsForetold  law = "law 7, the next charge is foretold"
)

func foretold(kind explain.StepKind) law { return law("law 7, a step that " + kind + " comes true") }

// TestWhatHappensNext takes each date and amount in explain's forecast, moves the clock there, and sees it come true.
func TestWhatHappensNext(t *testing.T) {
	s := suite{
		catalog: mustParse(tellingYAML), opening: subscribe, maxSteps: 12, verbs: stocked(everyday),
		watch: func(w *world) { w.atEnd = append(w.atEnd, w.checkPayable, w.checkSteps) },
	}
	s.run(t)
}

// checkPayable pays all that the billing page offers.
func (w *world) checkPayable() {
	var page struct {
		Payments []struct {
			ID, Purchase string
			Payable      bool
		}
	}
	w.get("/v1/payments?account="+w.owner, &page)
	offered := map[string][]string{}
	for _, p := range slices.Backward(page.Payments) {
		if p.Payable {
			offered[p.Purchase] = append(offered[p.Purchase], p.ID)
		}
	}
	for _, purchase := range namesIn(offered) {
		w.twinFor(func(w *world) {
			before := w.givenBy(purchase)
			for _, invoice := range offered[purchase] {
				w.shop.Pay(invoice)
				w.deliver()
			}
			after := w.givenBy(purchase)
			w.demand(onlyWhatGivesIsPayable, len(after) > 0 && !slices.Equal(before, after), "paying %v takes %s from %v to %v", offered[purchase], purchase, before, after)
		})
	}
}

type lot struct {
	Source  string
	Left    int64
	Arrived time.Time `json:"arrived_at"`
}

// tokensIn adds up what is left in those of the account's lots that pick selects, and reports whether there are any.
func (w *world) tokensIn(pick func(lot) bool) (left int64, found bool) {
	var statement struct{ Lots []lot }
	w.get("/v1/credits?feature=tokens&account="+w.owner, &statement)
	for _, l := range statement.Lots {
		if pick(l) {
			left, found = left+l.Left, true
		}
	}
	return left, found
}

func (w *world) checkSteps() {
	steps := w.explained(w.owner).Forecast
	var coming []forecast
	for _, s := range steps {
		w.tell("explain says: %s", s.Text)
		dated := s.Kind == explain.Owed || strings.Contains(s.Text, prose.Day(s.At))
		w.demand(foretold(s.Kind), dated && (s.Amount == 0 || strings.Contains(s.Text, billing.Money(s.Amount, s.Currency))), "the words are not those of %+v", s)
	}
	for _, s := range steps {
		switch s.Kind {
		case explain.Lapses:
			w.twinFor(func(twin *world) { twin.checkLapse(s) })
		case explain.Owed:
			w.checkOwed(s)
		default:
			coming = append(coming, w.expectations(s)...)
		}
	}
	for _, sub := range w.allSubscriptions() {
		bills := sub.Status == "active" || sub.Status == "trialing" || sub.Status == "past_due"
		if bills && sub.PauseBehavior == "" && sub.CancelAt.IsZero() {
			told := slices.ContainsFunc(steps, func(s explain.Step) bool { return s.Kind == explain.Renews && s.Source == sub.ID && s.Currency != "" })
			w.demand(everyChargeIsForetold, told, "%s is %s, and no charge is foretold", sub.ID, sub.Status)
		}
	}
	w.setAllPayments(stripefake.Succeeds)
	w.letComeTrue(coming)
}

// checkOwed pays what a subscription is said to owe.
func (w *world) checkOwed(s explain.Step) {
	own := func(l lot) bool { return l.Source == s.Source }
	before, _ := w.tokensIn(own)
	var paid int64
	for _, in := range w.shop.SubscriptionState(s.Source).Invoices {
		if slices.Contains(s.Invoices, in.ID) {
			paid += in.AmountDue
			w.settle(in)
		}
	}
	w.tell("pays %v", s.Invoices)
	w.deliver()
	after, _ := w.tokensIn(own)
	gives := w.givenBy(s.Source)
	w.demand(foretold(s.Kind), paid == s.Amount && slices.Equal(gives, s.Gives) && max(after-before, 0) == s.Credits["tokens"],
		"that cost %d, and gives %v and %d tokens; the forecast was %+v", paid, gives, after-before, s)
}

// checkLapse lets every payment fail. A debit that fails, an invoice that the balance pays, or Stripe giving up
// under settings that paidup cannot see, is something else happening.
func (w *world) checkLapse(s explain.Step) {
	asked, before := w.now(), w.shop.SubscriptionState(s.Source)
	if slices.ContainsFunc(before.Invoices, func(in stripefake.InvoiceState) bool { return in.IntentStatus == "processing" }) {
		return
	}
	w.setAllPayments(stripefake.Declines)
	for _, at := range []time.Time{s.At.UTC().Add(-time.Second), s.At.UTC()} {
		w.passTo(latest(at, w.now()))
		w.deliver()
		sub := w.shop.SubscriptionState(s.Source)
		if slices.ContainsFunc(sub.Invoices, func(in stripefake.InvoiceState) bool { return in.PaidAt.After(asked) }) || sub.CancelReason == stripefake.PaymentFailed {
			return
		}
		gives := w.givenBy(s.Source)
		for _, gift := range s.Gives {
			has := slices.ContainsFunc(gives, func(g explain.Gift) bool { return g.Plan == gift.Plan })
			w.demand(foretold(s.Kind), has == at.Before(s.At.UTC()), "with nothing paid, %s gives %v; the forecast was %q", s.Source, gives, s.Text)
		}
	}
}

func (w *world) expectations(s explain.Step) []forecast {
	at, kind := s.At.UTC(), foretold(s.Kind)
	gives := func(want bool) func() {
		return func() {
			for _, gift := range s.Gives {
				_, has := w.access().Features[gift.Plan]
				from := has && slices.Contains(w.access().Features[gift.Plan].Sources, s.Source)
				// A source that has yet to begin is named while another leads up to it.
				w.demand(kind, from == want || s.Kind == explain.Begins && from, "%s gives %s: %t; the forecast was %q", s.Source, gift.Plan, from, s.Text)
			}
		}
	}
	switch s.Kind {
	case explain.Begins:
		return []forecast{{at.Add(-time.Second), gives(false)}, {at, gives(true)}}
	case explain.Ends:
		return []forecast{{at.Add(-time.Second), gives(true)}, {at, gives(false)}}
	case explain.Refills:
		return []forecast{{at, func() {
			_, found := w.tokensIn(func(l lot) bool { return l.Arrived.Equal(at) })
			w.demand(kind, found, "no lot has arrived; the forecast was %q", s.Text)
		}}}
	case explain.Expires:
		var before int64
		single := func(l lot) bool {
			return !strings.HasPrefix(l.Source, "sub_") && l.Source != "free" && l.Arrived.Before(at)
		}
		return []forecast{{at.Add(-time.Second), func() { before, _ = w.tokensIn(single) }}, {at, func() {
			after, _ := w.tokensIn(single)
			w.demand(kind, before-after == s.Credits["tokens"], "%d tokens have gone; the forecast was %q", before-after, s.Text)
		}}}
	default:
		return []forecast{{at, func() { w.checkRenewal(s) }}}
	}
}

func (w *world) checkRenewal(s explain.Step) {
	at, invoices := s.At.UTC(), w.shop.SubscriptionState(s.Source).Invoices
	i := slices.IndexFunc(invoices, func(in stripefake.InvoiceState) bool {
		return in.BillingReason == "subscription_cycle" && in.Created.Equal(at)
	})
	if w.demand(foretold(s.Kind), i >= 0, "there is no renewal; the forecast was %q", s.Text); i < 0 {
		return
	}
	w.demand(foretold(s.Kind), s.Estimate || invoices[i].AmountDue == s.Amount, "%d is due; the forecast was %q", invoices[i].AmountDue, s.Text)
	tokens, _ := w.tokensIn(func(l lot) bool { return l.Source == s.Source && l.Arrived.Equal(at) })
	gives := w.givenBy(s.Source)
	brought := map[string]int64{"tokens": tokens}
	maps.DeleteFunc(brought, func(_ string, n int64) bool { return n == 0 })
	w.demand(foretold(s.Kind), slices.Equal(gives, s.Gives) && (s.Estimate || maps.Equal(brought, s.Credits)), "it gives %v and %d tokens; the forecast was %+v", gives, tokens, s)
}
