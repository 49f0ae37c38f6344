package sandbox_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

// object holds the fields of Stripe's objects that these tests read.
type object struct {
	ID, URL, Customer, Subscription string
	InvoiceURL                      string `json:"hosted_invoice_url"`
	ReceiptURL                      string `json:"receipt_url"`
	Data                            []object
}

func (b box) stripe(method, path, form string, headers ...string) response {
	b.t.Helper()
	return b.request(method, b.Settings.StripeURL+"/v1/"+path, b.Shop.Key(), form, headers...)
}

// object makes a call that must succeed. With a form it is a POST.
func (b box) object(path, form string, headers ...string) (o object) {
	b.t.Helper()
	method := http.MethodGet
	if form != "" {
		method = http.MethodPost
	}
	r := b.stripe(method, path, form, headers...)
	if r.status != http.StatusOK {
		b.t.Fatalf("%s: %d %s", path, r.status, r.body)
	}
	must(b.t, json.Unmarshal([]byte(r.body), &o))
	return o
}

func (b box) visit(url string) response { b.t.Helper(); return b.request(http.MethodGet, url, "", "") }

func (b box) submit(url, form string) response {
	b.t.Helper()
	return b.request(http.MethodPost, url, "", form)
}

// The forms are as the stripe package for Node encodes them.
const (
	back    = "&success_url=http%3A%2F%2Fapp.test%2Fdone%3Fid%3D%7BCHECKOUT_SESSION_ID%7D&cancel_url=http%3A%2F%2Fapp.test%2Fplans"
	starter = "mode=subscription&line_items[0][price]=price_1Starter&line_items[0][quantity]=1" + back
)

func TestAnAppsOwnCodeSellsThroughCheckoutAndThePortal(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	customer := b.object("customers", "email=ann%40example.com&metadata[account_id]=ann").ID
	session := b.object("checkout/sessions", starter+"&allow_promotion_codes=true&customer="+customer)
	b.visit(session.URL).is(t, 200, "$20.00 a month")
	b.submit(session.URL, "pay=decline").is(t, 402, "Your card was declined")
	b.expect("ann", "payment_required")
	equal(t, "where paying leads", b.submit(session.URL, "pay=card").location, "http://app.test/done?id="+session.ID)
	b.expect("ann", "projects=3 until 2027-02-04")
	equal(t, "where a second click leads", b.submit(session.URL, "pay=card").location, "http://app.test/done?id="+session.ID)
	b.submit(session.URL, "pay=debit").is(t, 409, "is complete")
	b.visit(b.object("charges?limit=1", "").Data[0].ReceiptURL).is(t, 200, "Paid on 1 January 2027")

	portal := b.object("billing_portal/sessions", "return_url=http%3A%2F%2Fapp.test%2F&customer="+customer).URL
	b.submit(portal, "action=change&plan=team&interval=month&quantity=2").is(t, 303, "")
	b.submit(portal, "pay=decline").is(t, 303, "")
	b.advance("1mo1w")
	b.expect("ann", "payment_failed")
	b.visit(portal).is(t, 200, "$80.00 is unpaid")
	b.submit(b.object("invoices?status=open", "").Data[0].InvoiceURL, "pay=card").is(t, 303, "")
	b.submit(portal, "action=cancel").is(t, 303, "")
	b.visit(portal).is(t, 200, "Ends on 1 March 2027")
	b.expect("ann", "export until 2027-03-01, projects=300 until 2027-03-01, seats=2 until 2027-03-01")
	b.submit(portal, "action=resume").is(t, 303, "")
	b.advance("1mo")
	b.expect("ann", "export until 2027-04-04, projects=300 until 2027-04-04, seats=2 until 2027-04-04")

	other := b.do("buy", `{"account": "bob", "plan": "starter"}`).Purchase
	b.submit(portal, "action=cancel&purchase="+other).is(t, 404, "no such subscription")
	b.submit(portal, "action=change&quantity=many").is(t, 400, "quantity must be")
	b.do("reset", "")
	b.visit(portal).is(t, 404, "after a reset")
}

func TestPricesThatAnAppNames(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.do("price", `{"id": "price_Seats", "product": "prod_T3am", "interval": "month", "amount": 700}`)
	annual := b.object("prices?lookup_keys[0]=growth_annual", "").Data[0].ID
	for account, c := range map[string]struct{ item, mode, want string }{
		"lookup":   {"[price]=" + annual, "subscription", "export until 2028-01-04"},
		"once":     {"[price]=price_1Starter", "payment", "projects=3"},
		"declared": {"[price]=price_Seats", "subscription&subscription_data[trial_period_days]=3", "export until 2027-01-07"},
		"inline":   {"[price_data][product]=prod_T3am&line_items[0][price_data][unit_amount]=5&line_items[0][price_data][currency]=usd", "payment", "export, projects=300, seats=1"},
	} {
		session := b.object("checkout/sessions", "client_reference_id="+account+"&mode="+c.mode+"&line_items[0][quantity]=1&line_items[0]"+c.item+back)
		b.submit(session.URL, "pay=card").is(t, 303, "")
		if got := b.access(account); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s has %q; want %q", account, got, c.want)
		}
	}
}

func TestWritesThatTheSandboxRefuses(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.object("checkout/sessions", starter)
	for _, c := range []struct {
		path, form string
		status     int
		want       string
	}{
		{"coupons", "percent_off=5", 404, `"The sandbox does not have POST /v1/coupons.`},
		{"payment_links", "", 404, `"type":"invalid_request_error"`},
		{"checkout/sessions", starter + "&discounts[0][coupon]=x", 400, "does not have the parameter discounts"},
		{"checkout/sessions", strings.Replace(starter, "price_1Starter", "price_Other", 1), 400, "paidup sandbox price"},
		{"checkout/sessions", strings.Replace(starter, "subscription", "payment", 1), 400, "needs the mode subscription"},
		{"checkout/sessions", strings.Replace(starter, "[quantity]=1", "[quantity]=-1", 1), 400, "from 1 to"},
		{"checkout/sessions", strings.Replace(starter, "success_url=http", "success_url=javascript", 1), 400, "url_invalid"},
		{"checkout/sessions", starter + "&customer=cus_x", 400, "No such customer"},
		{"checkout/sessions", "mode=payment" + back, 400, "Missing required param: line_items"},
		{"billing_portal/sessions", "", 400, "Missing required param: customer"},
	} {
		b.stripe(http.MethodPost, c.path, c.form).is(t, c.status, c.want)
	}
	b.request(http.MethodPost, b.Settings.StripeURL+"/v1/customers", "sk_test_other", "").is(t, 401, "Invalid API Key")
}

func TestARepeatedWriteIsMadeOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	first := b.object("customers", "name=Ann", "Idempotency-Key", "k")
	equal(t, "the customer of a repeat", b.object("customers", "name=Ann", "Idempotency-Key", "k").ID, first.ID)
	b.stripe(http.MethodPost, "customers", "name=Bob", "Idempotency-Key", "k").is(t, 400, "idempotency_error")
}

func TestAPageShowsAnAppsTextAsText(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	const data = "&line_items[0][price_data]"
	session := b.object("checkout/sessions", "mode=payment&customer_email=<i>ann</i>&line_items[0][quantity]=1"+
		data+"[unit_amount]=5"+data+"[currency]=usd"+data+"[product_data][name]=<i>pack</i>"+back)
	for _, page := range []response{b.visit(session.URL), b.submit(session.URL, "pay=<i>card</i>")} {
		if !strings.Contains(page.body, "&lt;i&gt;pack") || strings.Contains(page.body, "<i>") {
			t.Errorf("the page is:\n%s", page.body)
		}
	}
}
