//go:build contract

package stripeapi_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// everyShape plays the stand-in's rarer stories and an app's own writes, and reads back all
// that they made, whether or not the client would. It leaves out a prevented dispute, whose
// status is newer than the spec.
func everyShape(t *testing.T) []exchange {
	shop := sample.Shop(time.Now)
	trial := shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Basic), TrialDays: 7, Card: stripefake.CardPending})
	shop.SaveCard(trial.Customer)
	shop.CreditBalance(trial.Customer, 100)
	shop.FailFinalization(shop.Renew(trial.Subscription))

	sub := shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), Email: "ann@example.com"})
	shop.CreditNote(sub.Invoice, 100, stripefake.ToCard)
	shop.CreditNote(sub.Invoice, 100, stripefake.OutsideStripe)
	shop.Upgrade(sub.Subscription, stripefake.One(sample.ProYearly), stripefake.Succeeds)
	shop.UpgradeIfPaid(sub.Subscription, []stripefake.Item{{Price: sample.ProYearly, Quantity: 2}}, stripefake.Declines)
	shop.Pause(sub.Subscription)
	shop.Subscribe(stripefake.Subscription{Items: stripefake.One(shop.AddPrice(stripefake.Price{Interval: stripefake.Month, Metered: true}))})

	tiered := shop.AddPrice(stripefake.Price{Interval: stripefake.Month, Tiers: []stripefake.Tier{{UpTo: 2, Flat: 900}, {Unit: 300}}})
	team := shop.Subscribe(stripefake.Subscription{Items: []stripefake.Item{{Price: tiered, Quantity: 5}}, PercentOff: 20})
	shop.CancelWith(team.Subscription, stripefake.Cancellation{Prorate: true, InvoiceNow: true})

	shop.PayPart(shop.Bill(stripefake.Invoice{DaysUntilDue: 30, Lines: []stripefake.Line{{Amount: 500}}}).Invoice, 200)
	shop.Capture(shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), MakeInvoice: true, Payment: stripefake.Authorizes}).PaymentIntent)
	shop.ReleaseHold(shop.TakePayment(stripefake.Payment{Amount: 500, Outcome: stripefake.Authorizes}).PaymentIntent)

	rec := &recorder{shop: shop, callers: map[string]bool{}}
	call := func(method, path, form string) {
		r := must(http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1/v1/"+path, strings.NewReader(form)))
		r.Header = http.Header{
			"Authorization": {"Bearer " + shop.Key()}, "Stripe-Version": {stripefake.APIVersion}, "Content-Type": {"application/x-www-form-urlencoded"},
		}
		res, err := rec.RoundTrip(r)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		var list struct {
			Data []json.RawMessage
			More bool `json:"has_more"`
		}
		must(list, json.NewDecoder(res.Body).Decode(&list))
		if res.StatusCode != http.StatusOK || list.More || method == http.MethodGet && len(list.Data) == 0 {
			t.Fatalf("%s %s: %d, with %d objects and has_more %t", method, path, res.StatusCode, len(list.Data), list.More)
		}
	}
	call(http.MethodPost, "customers", "name=Bob&metadata[account_id]=bob")
	call(http.MethodPost, "checkout/sessions", "mode=payment&success_url=https://app.example/done&line_items[0][quantity]=1&line_items[0][price]="+sample.Pass)
	call(http.MethodPost, "billing_portal/sessions", "return_url=https://app.example/&customer="+sub.Customer)
	for _, path := range []string{
		"subscriptions?status=all&expand[]=data.pending_setup_intent&expand[]=data.default_payment_method",
		"customers?expand[]=data.invoice_settings.default_payment_method",
		"customers/search?query=email:'ANN@example.com'",
		"invoices?expand[]=data.charge", "charges?expand[]=data.refunds", "payment_intents?expand[]=data.invoice",
		"checkout/sessions?expand[]=data.line_items", "credit_notes?expand[]=data.refund", "events?type=*", "prices?expand[]=data.tiers",
	} {
		call(http.MethodGet, path+"&limit=100", "")
	}
	return rec.exchanges
}
