package acceptance

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// Stripe prorates the period between a trial's end and a later billing anchor.
func TestARenewalBilledAsAProrationPaysForItsPeriod(t *testing.T) {
	t.Parallel()
	w, c := censored(t, `"proration":true`)
	bought := w.Shop.Subscribe(stripefake.Subscription{
		Items: stripefake.One(sample.Pro), TrialDays: 7, Metadata: map[string]string{"account_id": "ann"},
	})
	w.Flush()
	c.pattern.Store(regexp.MustCompile(`"proration":\s*false`))
	w.Shop.Pay(renew(w, bought.Subscription))
	w.Flush()
	w.Expect("ann", "export", "2027-02-11 09:00")
	next := renew(w, bought.Subscription)
	w.Expect("ann", "export", "2027-02-11 09:00")
	w.Shop.Decline(next)
	w.Flush()
	w.Expect("ann", "export", "2027-02-15 09:00")
}

// A backdated subscription's first invoice has a line for each period that has passed.
func TestLinesForElapsedPeriodsDoNotShortenPaidTime(t *testing.T) {
	t.Parallel()
	december := fmt.Sprintf(`{"id":"il_december","type":"subscription","amount":500,"quantity":1,
		"period":{"start":%d,"end":%d},"price":{"id":%q,"product":"prod_Seat"}}`,
		apptest.Start.AddDate(0, -1, 0).Unix(), apptest.Start.Unix(), sample.Seat)
	w, c := censored(t, "${0}"+december+",")
	c.pattern.Store(regexp.MustCompile(`"lines":[^\[]*\[`))
	bought := w.Buy("ann", sample.Seat)
	w.Expect("ann", "seats", t1Leeway)
	w.Shop.Upgrade(bought.Subscription, []stripefake.Item{{Price: sample.Seat, Quantity: 5}}, stripefake.Declines)
	w.Flush()
	w.Expect("ann", "seats", t1Grace)
	equal(t, "the seats last paid for", w.Access("ann").Features["seats"].Limit, 1)
}

// With a later billing anchor and no proration, the first invoice is empty or holds one-time charges only.
func TestAFirstInvoiceThatBillsNoPeriodLeavesNothingToPay(t *testing.T) {
	t.Parallel()
	w, c := censored(t, `"type":"invoiceitem"`)
	c.pattern.Store(regexp.MustCompile(`"type":\s*"subscription"`))
	w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", t1Leeway)
}

func TestAddingAFeeToAUsagePlanGivesTheRestOfThePeriod(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.AddPrice(stripefake.Price{ID: "price_Usage", Product: "prod_Basic", Amount: 1, Interval: stripefake.Month, Metered: true})
	bought := w.Buy("ann", "price_Usage")
	w.Advance(10 * apptest.Day)
	w.Shop.Upgrade(bought.Subscription, append(stripefake.One("price_Usage"), stripefake.One(sample.Pro)...), stripefake.Succeeds)
	w.Flush()
	w.Expect("ann", "export", t1Leeway)
}

// The facts kept under an unknown status hold an older copy of an invoice that is also read afresh.
func TestAnUnknownStatusDoesNotRewindThePaymentHistory(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	february := renew(w, bought.Subscription)
	w.Shop.Decline(february)
	w.Flush()
	w.Shop.Pay(february)
	w.Shop.Pay(w.Shop.Renew(bought.Subscription))
	w.Shop.SetStatus(bought.Subscription, "frozen")
	for range 2 {
		w.Advance(time.Minute)
		_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: bought.Subscription})
		w.Must(err)
		payment, err := record.Fetch(t.Context(), w.Store, record.NewPayment(bought.Subscription, february))
		w.Must(err)
		equal(t, "February's payment", payment.Standing(), "paid")
	}
}
