package api_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	overview = "GET /v1/account?account=ann"
	payments = "GET /v1/payments?account=ann"
	accounts = "GET /v1/accounts"
)

func pageOf(payment, account string) string {
	return "GET /v1/payments/" + payment + "/url?account=" + account
}

// billingReads gives a well-formed request for each route that needs the billing scope.
var billingReads = []string{overview, payments, accounts, pageOf("in_1", "ann")}

func billingPages(c *caller) {
	c.expect(200, `"customers":[],"purchases":[],"grants":[]`, overview, "")
	c.expect(200, `{"payments":[],"next":null}`, payments, "")
	c.expect(200, `{"accounts":[],"next":null}`, accounts, "")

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
