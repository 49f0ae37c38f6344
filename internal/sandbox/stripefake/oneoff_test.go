package stripefake_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

var note = map[string]string{"plan": "team"}

func TestOneOffInvoices(t *testing.T) {
	a := newAccount(t)
	year := start.AddDate(1, 0, 0)
	b := a.Bill(stripefake.Invoice{DaysUntilDue: 30, Metadata: note, Lines: []stripefake.Line{
		{Product: "prod_pro", Amount: 300, Quantity: 40, From: start, Until: year}, {Price: "lifetime"}, {Amount: 7},
	}})
	a.get("invoices/"+b.Invoice).has("status", "open", "subscription", "null", "billing_reason", "manual", "collection_method", "send_invoice",
		"due_date", start.Add(30*day), "metadata.plan", "team", "total", 22007, "hosted_invoice_url", "https://invoice.stripe.example/i/"+b.Invoice,
		"lines.data.0.price.product", "prod_pro", "lines.data.0.period.end", year, "lines.data.1.period.end", start,
		"lines.data.2.type", "invoiceitem", "lines.data.2.price.active", false)
	a.get("prices").has("data.#", 5)
	charge := a.Pay(b.Invoice)
	a.get("charges?expand[]=data.invoice&customer="+b.Customer).has("data.0.invoice.status", "paid", "data.0.receipt_url", "https://pay.stripe.example/receipts/"+charge)
	for outcome, status := range map[stripefake.Outcome]string{stripefake.Succeeds: "paid", stripefake.Declines: "open", stripefake.Processing: "open"} {
		a.get("invoices/"+a.Bill(stripefake.Invoice{Lines: []stripefake.Line{{Amount: 500}}, Payment: outcome}).Invoice).has("status", status)
	}
	a.get("invoices?collection_method=send_invoice").has("data.#", 1)
}

func TestAnInvoiceItemWaitsForTheRenewal(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.AddInvoiceItems(sub, stripefake.Line{Price: "lifetime"})
	a.get("invoices/"+a.Renew(sub)).has("total", 11000, "lines.data.0.subscription_item", "absent", "lines.data.0.proration", false)
}

func TestACheckoutsInvoiceSharesItsPayment(t *testing.T) {
	a := newAccount(t)
	b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("lifetime"), MakeInvoice: true, IntentMetadata: note, Payment: stripefake.Processing})
	same(t, b.Invoice, "")
	a.SettleDebit(b.PaymentIntent, true)
	a.get("checkout/sessions/"+b.Session+"?expand[]=invoice&expand[]=payment_intent").has("invoice.status", "paid", "invoice.amount_paid", 10000,
		"invoice.charge", b.Charge, "invoice.customer", b.Customer, "payment_intent.invoice", "in_000001", "payment_intent.metadata.plan", "team")
	same(t, len(a.Charges()), 1)
}

func TestManualCapture(t *testing.T) {
	a := newAccount(t)
	b, released := a.order(stripefake.Authorizes), a.order(stripefake.Authorizes)
	read := func(b stripefake.Bought) document {
		return a.get("checkout/sessions/" + b.Session + "?expand[]=payment_intent.latest_charge")
	}
	read(b).has("status", "complete", "payment_status", "unpaid", "payment_intent.status", "requires_capture",
		"payment_intent.latest_charge.paid", true, "payment_intent.latest_charge.captured", false)
	a.SetSubscribedTypes([]string{"charge.captured", "payment_intent.succeeded", "checkout.session.completed"})
	a.TakeEvents()
	a.Capture(b.PaymentIntent)
	a.took("charge.captured", "payment_intent.succeeded")
	read(b).has("payment_status", "paid", "payment_intent.capture_method", "manual", "payment_intent.latest_charge.amount_captured", 10000)
	a.ReleaseHold(released.PaymentIntent)
	read(released).has("payment_intent.status", "canceled", "payment_intent.latest_charge.refunded", true, "payment_intent.latest_charge.captured", false)
}

func TestABarePaymentIntent(t *testing.T) {
	a := newAccount(t)
	b := a.TakePayment(stripefake.Payment{Amount: 500, Email: "ada@example.com", Metadata: note, Outcome: stripefake.Declines})
	a.RetryPayment(b.PaymentIntent, stripefake.Processing)
	a.SettleDebit(b.PaymentIntent, true)
	a.get("payment_intents?expand[]=data.latest_charge").has("data.0.status", "succeeded", "data.0.invoice", "null",
		"data.0.latest_charge.metadata.plan", "team", "data.0.latest_charge.billing_details.email", "ada@example.com")
	a.get("checkout/sessions?payment_intent="+b.PaymentIntent).has("data.#", 0)
}

func TestCreditNotes(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("basic")
	a.CreditNote(b.Invoice, 100, stripefake.ToCard)
	a.CreditNote(b.Invoice, 200, stripefake.OutsideStripe)
	a.CreditNote(b.Invoice, 300, stripefake.ToBalance)
	a.get("invoices/"+b.Invoice+"?expand[]=charge&expand[]=customer").has("status", "paid", "post_payment_credit_notes_amount", 600,
		"charge.amount_refunded", 100, "customer.balance", -300)
	a.get("credit_notes?invoice="+b.Invoice).has("data.#", 3, "data.1.out_of_band_amount", 200, "data.2.refund", "re_000001")

	renewal := a.Renew(b.Subscription)
	a.Decline(renewal)
	a.CreditNote(renewal, 0, stripefake.ToBalance)
	a.get("invoices/"+renewal+"?expand[]=subscription").has("status", "paid", "pre_payment_credit_notes_amount", 700, "amount_paid", 0, "subscription.status", "active")
}

func TestTheCustomersBalance(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("pro")
	a.get("invoices/"+a.Upgrade(b.Subscription, seats(1), stripefake.Succeeds)).has("total", -2000, "ending_balance", -2000)
	a.CreditBalance(b.Customer, 500)
	for _, left := range []int{-1500, -500} {
		renewal := a.Renew(b.Subscription)
		same(t, a.Decline(renewal), "")
		a.get("invoices/"+renewal).has("status", "paid", "total", 1000, "amount_due", 0, "ending_balance", left)
	}
	renewal := a.Renew(b.Subscription)
	a.Decline(renewal)
	a.get("invoices/"+renewal).has("status", "open", "amount_due", 500)
	a.Void(renewal)
	same(t, a.CustomerState(b.Customer).Credit, 500)
}

func TestAnInvoicePaidInParts(t *testing.T) {
	a := newAccount(t)
	b := a.Subscribe(stripefake.Subscription{Items: seats(1), DaysUntilDue: 30})
	first := a.PayPart(b.Invoice, 400)
	read := func() document { return a.get("invoices/" + b.Invoice + "?expand[]=charge") }
	read().has("status", "open", "amount_paid", 400, "amount_remaining", 600)
	a.Pay(b.Invoice)
	read().has("status", "paid", "amount_paid", 1000, "charge.amount", 600)
	a.ShowPayment(b.Invoice, "")
	read().has("amount_paid", 1000, "charge", "null", "payment_intent", "null")
	a.get("charges/"+first).has("invoice", b.Invoice)
}

func TestAPreventedDispute(t *testing.T) {
	a := newAccount(t)
	b := a.order(stripefake.Succeeds)
	a.TakeEvents()
	dispute := a.PreventDispute(b.Charge, true)
	a.took("charge.refunded", "charge.dispute.created", "charge.dispute.closed")
	a.get("disputes/"+dispute+"?expand[]=charge").has("status", "prevented", "charge.refunded", true)
}

func TestARenewalThatCannotBeFinalized(t *testing.T) {
	a := newAccount(t)
	renewal := a.Renew(a.subscribe("basic").Subscription)
	a.FailFinalization(renewal)
	a.get("invoices/"+renewal).has("status", "draft", "auto_advance", true, "last_finalization_error.code", "customer_tax_location_invalid")
	a.Finalize(renewal)
	a.get("invoices/"+renewal).has("last_finalization_error", "null")
}

func TestCustomerSearch(t *testing.T) {
	a := newAccount(t)
	older, newer := a.AddCustomer(stripefake.Customer{Email: "O'Neil@example.com", Metadata: note}), a.AddCustomer(stripefake.Customer{Email: "o'neil@EXAMPLE.com"})
	search := func(query string) string { return "customers/search?limit=1&query=" + url.QueryEscape(query) }
	a.get(search(`email:"o'neil@example.com"`)).has("object", "search_result", "data.0.id", newer, "next_page", newer)
	a.get(search(`email:'o\'neil@example.com'`)+"&page="+newer).has("data.0.id", older, "has_more", false, "next_page", "null")
	a.get(search(`metadata['plan']:'team'`)).has("data.0.id", older)
	a.get(search(`email~"neil" AND -metadata["plan"]:null`)).has("data.0.id", older, "has_more", false)
	a.get(search(`name:"x" OR metadata["plan"]:"team"`)).has("data.0.id", older)
	a.refuses(search(`created>5`), http.StatusBadRequest)
	a.refuses(search(`name:"a" OR name:"b" AND name:"c"`), http.StatusBadRequest)
	a.SetSearchLag(time.Hour)
	a.get(search(`email:"o'neil@example.com"`)).has("data.#", 0)
}

func TestAFailureHasACodeAndARequestID(t *testing.T) {
	a := newAccount(t)
	a.Intercept(func(*http.Request) *stripefake.Fault {
		return &stripefake.Fault{Status: http.StatusBadRequest, Code: "parameter_unknown", Param: "expand"}
	})
	w := httptest.NewRecorder()
	a.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/customers", nil))
	same(t, w.Header().Get("Request-Id"), "req_000001")
	decode(t, w.Body.Bytes()).has("error.code", "parameter_unknown", "error.param", "expand")
}
