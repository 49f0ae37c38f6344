package api_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const (
	overview = "GET /v1/account?account=ann"
	payments = "GET /v1/payments?account=ann"
	accounts = "GET /v1/accounts"
	export   = "GET /v1/entitlements/all"
)

func pageOf(payment, account string) string {
	return "GET /v1/payments/" + payment + "/url?account=" + account
}

// billingReads gives a well-formed request for each route that needs the billing scope.
var billingReads = []string{statement, overview, payments, accounts, export, pageOf("in_1", "ann")}

func billingPages(c *caller) {
	c.expect(200, `"customers":[],"purchases":[],"grants":[]`, overview, "")
	c.expect(200, `{"payments":[],"next":null}`, payments, "")
	c.expect(200, `{"accounts":[],"next":null}`, accounts, "")
	c.expect(200, `{"entitlements":[],"next":null}`, export, "")

	sub, order := c.Buy("ann", sample.Pro), c.Buy("ann", sample.Lifetime)
	c.Buy("", sample.Unmapped)
	c.expect(201, "gr_", grant, aGrant)
	calls := c.Stripe.Calls()
	if body := c.expect(200, `"renews_at":"2027-02-01T09:00:00Z","ends_at":null`, overview, ""); strings.Contains(body, "outage") || strings.Contains(body, "key:dev") {
		c.t.Errorf("support's notes are shown: %s", body)
	}
	c.expect(200, `"amount":2900,"currency":"usd","state":"paid","refunded":0`, payments, "")
	c.expect(200, `"plan":null`, accounts, "")
	c.expect(200, `{"accounts":[{"account":"ann","plan":"lifetime"`, accounts+"?plan=lifetime&state=active", "")
	c.expect(200, strings.TrimSpace(c.expect(200, "changes_at", "GET /v1/entitlements?account=ann", "")), export, "")
	if made := c.Stripe.Calls() - calls; made != 0 {
		c.t.Errorf("the lists made %d calls to Stripe", made)
	}

	c.expect(200, stripefake.ReceiptPath+sub.Charge, pageOf(sub.Invoice, "ann"), "")
	c.expect(200, stripefake.ReceiptPath+order.Charge, pageOf(order.Session, "ann"), "")
	c.Buy("bob", sample.Pro)
	nobodys := c.expect(404, "no such payment", pageOf("in_1", "bob"), "")
	for _, id := range []string{sub.Invoice, sub.Charge, sub.Subscription, order.Session} {
		c.expect(404, nobodys, pageOf(id, "bob"), "")
	}

	for _, line := range []string{overview, payments, pageOf("in_1", "ann")} {
		c.expect(400, "is empty", strings.TrimSuffix(line, "ann"), "")
		c.expect(400, "one account", line+"&account=bob", "")
		c.expect(400, "percent-encoded", line+"%", "")
	}
	c.expect(400, "cursor must be", payments+"&cursor=2", "")
	c.expect(400, "cursor must be", accounts+"?cursor=bnVsbA", "")
	c.expect(400, "cursor must be", export+"?cursor=2", "")
	c.expect(400, "this route takes: plan, state, cursor", accounts+"?status=active", "")
	c.expect(400, "use one of: trialing, active", accounts+"?state=past_due", "")
	c.expect(400, "the catalogue has: basic", accounts+"?plan=gold", "")
	c.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 500} })
	c.expect(503, "stripe_unavailable", pageOf(sub.Invoice, "ann"), "")
}

func claims(c *caller) {
	body := func(account, field, value string) string {
		return fmt.Sprintf(`{"account":%q,%q:%q}`, account, field, value)
	}
	bought := c.Buy("", sample.Pro)
	c.expect(200, `"claimed":["`+bought.Subscription+`"],"entitlements":{"account":"ann","version":1`, claim, body("ann", "checkout_session", bought.Session))
	c.expect(200, `"claimed":[]`, claim, body("ann", "checkout_session", bought.Session))
	c.expect(409, "already_claimed", claim, body("bob", "checkout_session", bought.Session))
	c.expect(200, `"claimed":[]`, claim, body("bob", "email", `"o'hara"\\@example.com`))
	c.expect(404, "not found in Stripe", claim, writes[claim])
	open := c.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), LeaveOpen: true})
	c.expect(422, "is not complete", claim, body("ann", "checkout_session", open.Session))
	c.expect(400, "exactly one of", claim, `{"account":"ann"}`)
	c.expect(400, "exactly one of", claim, `{"account":"ann","email":"a@b.c","checkout_session":"cs_1"}`)
	c.expect(400, "checkout_session must be", claim, body("ann", "checkout_session", bought.Subscription))
	c.expect(400, "is empty", claim, body("", "email", "a@b.c"))
	for _, address := range []string{bought.Customer, "@example.com", "Ann <a@b.c>", strings.Repeat("a", 320) + "@b.c"} {
		c.expect(400, "email must be one address", claim, body("ann", "email", address))
	}
	c.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 500} })
	c.expect(503, "stripe_unavailable", claim, body("ann", "email", "a@b.c"))
}

func deals(c *caller) {
	deal := func(fields string) string { return `{"account":"ann","for":"30d","reason":"deal",` + fields + `}` }
	const own = `"features":{"projects":500,"rooms":"quantity","seats":{"add":3},"sso":true,"tokens":{"credits":200,"every":"month","expires":"60d"}}`
	c.expect(201, `"quantity":25`, grant, deal(`"plan":"seats","quantity":25`))
	first := c.expect(201, own, grant, deal(own+`,"from":"2027-01-11"`), "Idempotency-Key", "k")
	c.expect(201, first, grant, deal(strings.ReplaceAll(own, ":", ": ")+`,"from":"2027-01-11"`), "Idempotency-Key", "k")
	c.expect(409, "different grant", grant, deal(own+`,"from":"2027-01-12"`), "Idempotency-Key", "k")
	c.expect(200, `"plan":null,"quantity":1,`+own+`,"state":"scheduled","from":"2027-01-11T00:00:00Z","until":"2027-02-10T00:00:00Z"`, overview, "")
	c.expect(200, `"seats":{"limit":25,`, check, "")
	c.Expect("ann", "sso", "none")
	c.Advance(10 * apptest.Day)
	if has := c.Access("ann").Features; has["seats"].Limit != 28 || has["projects"].Limit != 500 || has["rooms"].Limit != 1 || has["tokens"].Balance != 200 {
		c.t.Errorf("once the deal has begun, ann has %+v", has)
	}
	c.Expect("ann", "sso", "2027-02-10 00:00")

	for fields, cause := range map[string]string{
		`"plan":"pro","quantity":0`:                             "quantity must be a whole number from 1",
		`"plan":"pro","quantity":1.5`:                           `quantity\" must be a whole number`,
		`"plan":"pro","from":"1/2/2027"`:                        "from: ",
		`"plan":"pro","from":"2020-01-01"`:                      "in the past",
		`"plan":"pro","from":"2027-06-01","after_current":true`: "give one",
		`"features":{}`:                                         "a plan is required",
		`"features":["sso"]`:                                    "must be an object",
		`"features":{"sso":null}`:                               "must be true, false, a whole number",
		`"features":{"sso":[[1]]}`:                              "must be true, false, a whole number",
		`"features":{"sso":"yes"}`:                              "is not true, false, a whole number",
		`"features":{"sso":false}`:                              "cannot take a feature away",
		`"features":{"projects":-1}`:                            "cannot be negative",
		`"features":{"seats":{"ad":3}}`:                         "did you mean add?",
		`"features":{"projects":{"credits":3}}`:                 "is not credits in the catalogue",
		`"features":{"":true}`:                                  "name is empty",
	} {
		c.expect(400, cause, grant, deal(fields))
	}
	c.expect(400, "before it starts", grant, `{"account":"ann","plan":"pro","from":"2027-06-01","until":"2027-05-01","reason":"r"}`)
}

func citedPayments(c *caller) {
	citing := func(account, payment string) string {
		return fmt.Sprintf(`{"account":%q,"plan":"pro","for":"30d","reason":"r","payment":%q}`, account, payment)
	}
	bought := c.Buy("ann", sample.Basic)
	if body := c.expect(201, "gr_", grant, citing("ann", bought.Invoice)); strings.Contains(body, "warnings") {
		c.t.Errorf("the account's own payment, cited once, has a warning: %s", body)
	}
	c.expect(201, "is also cited by the grant gr_", grant, citing("ann", bought.Charge))
	c.expect(201, "belongs to another account, ann.", grant, citing("bob", bought.Session))
	unseen := c.Shop.Charge(bought.Customer, 500)
	c.expect(201, `"warnings":["The payment `+unseen+` belongs to another account, ann."]`, grant, citing("bob", unseen))
	wired := c.Shop.Subscribe(stripefake.Subscription{Customer: bought.Customer, Items: stripefake.One(sample.Pro), Payment: stripefake.OutOfBand}).Invoice
	c.expect(201, "gr_", grant, citing("ann", wired))
	c.expect(201, "is also cited", grant, citing("ann", wired))
}
