package stripefake_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// play does one thing at random to an account. It may well be refused.
func (a account) play(r *rand.Rand) {
	id := func(prefix string, among int) string { return fmt.Sprintf("%s_%06d", prefix, 1+r.IntN(among)) }
	sub, customer, invoice, charge, intent, session := id("sub", 3), id("cus", 3), id("in", 9), id("ch", 6), id("pi", 9), id("cs_test", 4)
	items := []stripefake.Item{{Price: []string{"basic", "pro", "yearly", "usage", "lifetime"}[r.IntN(5)], Quantity: 1 + r.Int64N(3)}}
	outcome, proration, coin := stripefake.Outcome(max(0, r.IntN(12)-4)), stripefake.Proration(r.IntN(3)), r.IntN(2) == 0
	post := func(path, form string) func() {
		values, _ := url.ParseQuery(form)
		return func() { a.call(http.MethodPost, path, values) }
	}
	change := func() {
		a.Change(sub, stripefake.Change{Items: items, Proration: proration, Payment: outcome, IfPaid: coin, ReplaceItems: r.IntN(3) == 0})
	}
	verbs := []func(){
		change, change, change, change,
		func() { a.Advance(time.Duration(r.Int64N(int64(20 * day)))); a.RunDue() },
		func() {
			a.CheckOut(stripefake.Checkout{Items: items, Payment: outcome, LeaveOpen: coin, MakeInvoice: true, PercentOff: 10})
		},
		func() {
			a.Subscribe(stripefake.Subscription{Items: items, TrialDays: 5 * r.IntN(2), Card: stripefake.Card(r.IntN(4))})
		},
		func() { a.PayCheckout(session, outcome) },
		func() { a.SetPayments(sub, outcome) },
		func() { a.Attempt(invoice, outcome) },
		func() { a.InvoicePending(sub, outcome) },
		func() { a.AddInvoiceItems(sub, stripefake.Line{Amount: 700}) },
		func() { a.CreditNote(invoice, 100, stripefake.CreditTo(r.IntN(3))) },
		func() { a.PayPart(invoice, 100) },
		func() { a.Void(invoice) },
		func() { a.SettleDebit(intent, coin) },
		func() { a.Capture(intent) },
		func() { a.Refund(charge, 100) },
		func() { a.SetRefundStatus(id("re", 2), "failed") },
		func() { a.Dispute(charge) },
		func() { a.SaveCard(sub) },
		func() { a.SetMetadata([]string{session, intent, invoice}[r.IntN(3)], "k", sub) },
		func() { a.CancelAtPeriodEnd(sub) },
		func() { a.CancelWith(id("sub", 9), stripefake.Cancellation{Prorate: true, InvoiceNow: coin}) },
		func() { a.DeleteCustomer(id("cus", 9)) },
		post("customers/"+customer, "name=Ann&address[city]=Oslo&invoice_settings[default_payment_method]=pm_card_chargeCustomerFail"),
		post("subscriptions/"+sub, "description=Team&cancellation_details[feedback]=unused&trial_settings[end_behavior][missing_payment_method]=cancel"),
		post("billing_portal/sessions", "customer="+customer),
		post("products", "name=Gold&images[0]=x&default_price_data[currency]=eur&default_price_data[unit_amount]=900"),
	}
	_ = stripefake.Try(verbs[r.IntN(len(verbs))])
}

func (a account) everything() string {
	var all strings.Builder
	for _, path := range []string{
		"subscriptions?status=all&expand[]=data.customer", "invoices?", "charges?expand[]=data.refunds", "payment_intents?", "disputes?", "credit_notes?",
		"checkout/sessions?expand[]=data.line_items", "products?", "prices?", "billing_portal/configurations?", "payment_methods?customer=cus_000001",
		"invoices?status=open", "invoices?customer=cus_000001", "invoices?subscription=sub_000001", "customers?",
	} {
		all.WriteString(a.in(stripefake.NewestVersion).get(path+"&limit=100").raw + "\n")
	}
	for _, e := range a.TakeEvents() {
		all.Write(append(e.Body, '\n'))
	}
	return all.String() + a.Now().String()
}

// An account that is saved and restored after every step ends as one that never stopped.
func TestARestoredAccountCarriesOn(t *testing.T) {
	config := stripefake.Config{Billing: true, Now: func() time.Time { return start }}
	for seed := range uint64(12) {
		records := map[string][]byte{}
		restore := func() account {
			s := stripefake.New(config)
			if err := s.Restore(records); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			return account{Stripe: s, t: t}
		}
		steady, restarted := stock(t, stripefake.New(config)), stock(t, restore().Stripe)
		steady.SetSubscribedTypes(stripefake.SubscribedTypes())
		steadily, fitfully := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 0))
		for range 120 {
			maps.Copy(records, restarted.TakeChanges())
			maps.DeleteFunc(records, func(_ string, record []byte) bool { return record == nil })
			restarted = restore()
			steady.play(steadily)
			restarted.play(fitfully)
		}
		want, got := strings.Split(steady.everything(), `,"`), strings.Split(restarted.everything(), `,"`)
		for i := range min(len(want), len(got)) {
			if want[i] != got[i] {
				t.Fatalf("seed %d: after %q the restored account has %s, want %s", seed, want[max(0, i-8):i], got[i], want[i])
			}
		}
		same(t, len(got), len(want))
	}
}
