//go:build contract

package stripeapi_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// everyShape plays the stand-in's rarer stories and an app's own writes, and reads back all
// that they made in an API version, whether or not the client would. It leaves out a prevented dispute, whose
// status is newer than the spec.
func everyShape(t *testing.T, version string) []exchange {
	shop := stripefake.New(stripefake.Config{Now: time.Now, TestClocks: true, ForwardVersion: version})
	for _, price := range sample.Prices() {
		shop.AddPrice(price)
	}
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

	shop.Dispute(shop.Charge("", 900))
	shop.PayPart(shop.Bill(stripefake.Invoice{DaysUntilDue: 30, Lines: []stripefake.Line{{Amount: 500}}}).Invoice, 200)
	shop.Capture(shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), MakeInvoice: true, Payment: stripefake.Authorizes}).PaymentIntent)
	shop.ReleaseHold(shop.TakePayment(stripefake.Payment{Amount: 500, Outcome: stripefake.Authorizes}).PaymentIntent)

	var exchanges []exchange
	call := func(method, path, form string) (id string) {
		r := httptest.NewRequestWithContext(t.Context(), method, "/v1/"+path, strings.NewReader(form))
		r.Header = http.Header{"Authorization": {"Bearer " + shop.Key()}, "Stripe-Version": {version}, "Content-Type": {"application/x-www-form-urlencoded"}}
		res := httptest.NewRecorder()
		shop.ServeHTTP(res, r)
		var reply struct {
			ID   string
			Data []json.RawMessage
			More bool `json:"has_more"`
		}
		must(reply, json.Unmarshal(res.Body.Bytes(), &reply))
		if res.Code != http.StatusOK || reply.More || method == http.MethodGet && len(reply.Data) == 0 {
			t.Fatalf("%s %s: %d %.300s", method, path, res.Code, res.Body)
		}
		exchanges = append(exchanges, exchange{method, r.URL.RequestURI(), r.Header, []byte(form), res.Body.Bytes()})
		return reply.ID
	}
	post := func(path string, form ...string) string { return call(http.MethodPost, path, strings.Join(form, "&")) }
	post("test_helpers/test_clocks", "frozen_time="+strconv.FormatInt(time.Now().Unix(), 10))
	bob := post("customers", "name=Bob&metadata[account_id]=bob&address[city]=Oslo")
	post("customers/"+bob, "invoice_settings[default_payment_method]=pm_card_visa")
	gold := post("products", "name=Gold&images[0]=https://app.example/g.png&default_price_data[currency]=eur&default_price_data[unit_amount]=900")
	weekly := post("prices", "product="+gold, "currency=eur&unit_amount=300&recurring[interval]=week&recurring[interval_count]=2&lookup_key=gold")
	post("prices/"+weekly, "nickname=Fortnightly")
	post("products/"+gold, "default_price="+weekly)
	own := post("subscriptions", "customer="+bob, "items[0][price]="+weekly, "trial_period_days=3")
	post("invoices/create_preview", "subscription="+own)
	post("subscriptions/"+own, "trial_end=now&cancel_at_period_end=true&cancellation_details[feedback]=unused")
	call(http.MethodDelete, "subscriptions/"+own+"?prorate=true&invoice_now=true", "")
	post("checkout/sessions", "mode=payment&success_url=https://app.example/done&line_items[0][quantity]=1&line_items[0][price]="+sample.Pass)
	post("billing_portal/sessions", "return_url=https://app.example/&customer="+sub.Customer)
	const update = "features[subscription_update]"
	post("billing_portal/configurations", "business_profile[headline]=Hi", update+"[enabled]=true", update+"[default_allowed_updates][0]=price",
		update+"[products][0][product]="+gold, update+"[products][0][prices][0]="+weekly)

	versioned := []string{"invoices?expand[]=data.charge", "payment_intents?expand[]=data.invoice", "credit_notes?expand[]=data.refund"}
	if version != stripefake.APIVersion {
		versioned = []string{
			"invoices?expand[]=data.payments&expand[]=data.confirmation_secret&expand[]=data.parent.subscription_details.subscription",
			"invoices/" + sub.Invoice + "/lines?expand[]=data.pricing.price_details.price", "invoice_payments?expand[]=data.payment.payment_intent", "credit_notes?",
		}
	}
	for _, path := range slices.Concat(versioned, []string{
		"subscriptions?status=all&expand[]=data.pending_setup_intent&expand[]=data.default_payment_method",
		"customers?expand[]=data.invoice_settings.default_payment_method", "customers/search?query=email:'ANN@example.com'",
		"customers/" + bob + "/balance_transactions?", "balance_transactions?", "charges?expand[]=data.refunds", "disputes?",
		"checkout/sessions?expand[]=data.line_items", "prices?expand[]=data.tiers", "products?expand[]=data.default_price", "billing_portal/configurations?",
	}) {
		call(http.MethodGet, strings.Replace(path+"&limit=100", "?&", "?", 1), "")
	}
	for _, e := range shop.TakeForwarded() {
		exchanges = append(exchanges, exchange{target: e.Type, reply: e.Body})
	}
	return exchanges
}
