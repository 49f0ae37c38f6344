package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	check     = "GET /v1/entitlements?account=ann"
	syncRoute = "POST /v1/sync"
	link      = "POST /v1/links"
	claim     = "POST /v1/claims"
	grant     = "POST /v1/grants"
	aGrant    = `{"account":"ann","plan":"pro","for":"30d","reason":"outage"}`
)

// writes gives a well-formed body for each route that needs the write scope.
var writes = map[string]string{
	syncRoute:                     `{"account":"ann","checkout_session":"cs_1"}`,
	link:                          `{"account":"ann","stripe_id":"cus_1"}`,
	claim:                         `{"account":"ann","checkout_session":"cs_1"}`,
	grant:                         aGrant,
	"POST /v1/grants/gr_1/revoke": `{"reason":"over"}`,
	holdRoute:                     aHold,
	settleRoute:                   `{"account":"ann","hold":"hd_1","amount":1}`,
	spendRoute:                    aSpend,
	releaseRoute:                  `{"account":"ann","spend":"sp_1"}`,
}

func keys(c *caller) {
	_, reader, err := c.Keys.Create(c.t.Context(), "reader", record.ScopeRead, apptest.Tester)
	c.Must(err)
	for _, c.key = range []string{"", "guess", reader[:len(reader)-8] + "AAAAAAAA"} {
		for _, line := range append([]string{check}, billingReads...) {
			c.expect(401, "unauthorized", line, "")
		}
		for line, body := range writes {
			c.expect(401, "unauthorized", line, body)
		}
	}
	_, biller, err := c.Keys.Create(c.t.Context(), "biller", record.ScopeBilling, apptest.Tester)
	c.Must(err)
	for _, c.key = range []string{reader, biller} {
		for line, body := range writes {
			c.expect(403, "needs write", line, body)
		}
	}
	c.expect(200, `"version":0`, check, "")
	c.expect(200, `"purchases"`, overview, "")
	c.key = reader
	for _, line := range billingReads {
		c.expect(403, "scope does not allow that: it is read, and this route needs billing", line, "")
	}
	c.expect(200, `"version":0`, check, "")
	_, err = c.Keys.Revoke(c.t.Context(), "reader", apptest.Tester)
	c.Must(err)
	c.Advance(time.Minute)
	c.expect(401, "revoked", check, "")
}

func entitlements(c *caller) {
	c.expect(200, `"features":{"projects":{"limit":1,"until":null,"sources":["free"]}}`, check, "")
	c.Shop.Dispute(c.Buy("ann", sample.Pro).Charge)
	c.Flush()
	c.expect(200, `"export":{"until":"2027-02-04T09:00:00Z"`, check, "")
	c.expect(200, `"dispute_open"`, check, "")
	c.expect(200, `"features":{"projects":{"limit":1,`, check+"&at=2027-02-04T09:00:00Z", "")
	c.expect(400, "RFC 3339", check+"&at=tomorrow", "")
	c.expect(400, "one account", check+"&account=bob", "")
	c.expect(400, "the limit is 200", check+strings.Repeat("n", 198), "")
	c.expect(400, "is empty", "GET /v1/entitlements", "")
}

func syncing(c *caller) {
	body := func(checkout stripefake.Checkout) string {
		checkout.Items = stripefake.One(sample.Pro)
		return fmt.Sprintf(`{"account":"ann","checkout_session":%q}`, c.Shop.CheckOut(checkout).Session)
	}
	c.expect(200, `"pending"`, syncRoute, body(stripefake.Checkout{ClientReferenceID: "ann", LeaveOpen: true}))
	c.expect(200, `"active"`, syncRoute, body(stripefake.Checkout{ClientReferenceID: "ann"}))
	again := func(b stripefake.Bought) string {
		return fmt.Sprintf(`{"account":"ann","checkout_session":%q}`, b.Session)
	}
	pass, following, refunded := c.Buy("ann", sample.Pass), c.Buy("ann", sample.Pass), c.Buy("ann", sample.Lifetime)
	c.expect(200, `"status":"active","reason":"has_access"`, syncRoute, again(following))
	c.Shop.Refund(refunded.Charge, 10000)
	c.expect(200, `"status":"failed","reason":"refunded"`, syncRoute, again(refunded))
	c.expect(200, `"status":"pending","reason":"price_not_in_catalog"`, syncRoute, again(c.Buy("ann", sample.Unmapped)))
	unmappedOrder := c.Buy("ann", c.Shop.AddPrice(stripefake.Price{Product: "prod_Mug", Amount: 900}))
	c.expect(200, `"status":"pending","reason":"price_not_in_catalog"`, syncRoute, again(unmappedOrder))
	debit := c.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: stripefake.Processing})
	c.expect(200, `"status":"pending","reason":"payment_pending"`, syncRoute, again(debit))
	c.Advance(31 * apptest.Day)
	c.expect(200, `"status":"failed","reason":"expired"`, syncRoute, again(pass))
	c.expect(403, "not_your_purchase", syncRoute, body(stripefake.Checkout{ClientReferenceID: "bob"}))
	c.expect(422, "bought nothing", syncRoute, body(stripefake.Checkout{ClientReferenceID: "ann", Setup: true}))
	c.expect(404, "not found in Stripe", syncRoute, writes[syncRoute])
	c.expect(400, "checkout_session must be", syncRoute, `{"account":"ann","checkout_session":"{CHECKOUT_SESSION_ID}"}`)
	c.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 500} })
	c.expect(503, "stripe_unavailable", syncRoute, writes[syncRoute])
}

func links(c *caller) {
	body := func(id string) string { return fmt.Sprintf(`{"account":"ann","stripe_id":%q,"reason":"asked"}`, id) }
	c.expect(200, `"export"`, link, body(c.Buy("", sample.Pro).Customer))
	bobs := c.Buy("bob", sample.Pro)
	c.expect(200, `"taken_from":[],"not_moved":["`+bobs.Subscription+`"]`, link, body(bobs.Customer))
	c.expect(200, `"taken_from":["bob"],"not_moved":[]`, link, body(bobs.Session))
	c.expect(200, `"taken_from":[],"not_moved":[]`, link, body(bobs.Subscription))
	c.expect(200, `"taken_from":[],"not_moved":[]`, link, body(c.Buy("", sample.Lifetime).Session))
	c.expect(200, `"taken_from":["ann"]`, link, strings.Replace(body(bobs.Customer), "ann", "cat", 1))
	c.expect(404, "not found in Stripe", link, writes[link])
	c.expect(400, "can be linked", link, body("in_1"))
	c.expect(422, "bought nothing", link, body(c.Shop.CheckOut(stripefake.Checkout{Setup: true}).Session))
}

func grants(c *caller) {
	first := c.expect(201, `"until":"2027-01-31T09:00:00Z"`, grant, aGrant, "Idempotency-Key", "k")
	c.Advance(time.Hour)
	c.expect(201, first, grant, aGrant, "Idempotency-Key", "k")
	c.expect(409, "different grant", grant, strings.Replace(aGrant, "30d", "60d", 1), "Idempotency-Key", "k")
	var made struct{ ID string }
	c.Must(json.Unmarshal([]byte(first), &made))
	c.expect(200, `"sources":["`+made.ID+`"]`, check, "")

	revoke := grant + "/" + made.ID + "/revoke"
	c.expect(400, "a reason is required", revoke, `{}`)
	revoked := c.expect(200, `"revoked_by":"key:dev"`, revoke, `{"reason":"over"}`)
	c.expect(200, revoked, revoke, `{"reason":"again"}`)
	c.Expect("ann", "export", "none")
	c.expect(404, "no such grant", grant+"/gr_1/revoke", `{"reason":"over"}`)
	if one, another := c.expect(201, "gr_", grant, aGrant), c.expect(201, "gr_", grant, aGrant); one == another {
		c.t.Error("two requests without an idempotency key made one grant")
	}

	const onPayment = `{"account":"ann","plan":"pro","forever":true,"reason":"r","evidence":"e","notified":true,"payment":%q}`
	c.expect(201, `"until":null`, grant, fmt.Sprintf(onPayment, c.Shop.Charge("", 500)))
	c.expect(422, "payment_not_paid", grant, fmt.Sprintf(onPayment, "ch_1"))
	c.expect(400, "has no plan", grant, strings.Replace(aGrant, "pro", "gold", 1))
	c.expect(400, "exactly one of", grant, `{"account":"ann","plan":"pro","reason":"r"}`)
	c.expect(400, `\"for\" must be a string, not a number`, grant, `{"for":30}`)
}

func badBodies(c *caller) {
	for line, good := range writes {
		for body, cause := range map[string]string{
			"": "one JSON object", "a=b": "one JSON object", "[]": "one JSON object",
			`{"who":"ann"}`: `unknown field \"who\"`, good + good: "more than one value",
		} {
			c.expect(400, cause, line, body)
		}
		c.expect(413, "64 KiB", line, strings.Repeat(" ", 64<<10)+good)
	}
}

func outage(c *caller) {
	c.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
	for _, line := range append([]string{check}, billingReads...) {
		c.expect(503, `"unavailable"`, line, "")
	}
	for line, body := range writes {
		c.expect(503, `"unavailable"`, line, body, "Idempotency-Key", "k")
	}
}

func stripeEvents(c *caller) {
	post := func(status int, text, body, secret string) {
		c.expect(status, text, "POST "+webhook.Path, body, "Stripe-Signature", webhook.Sign([]byte(body), c.Now(), secret))
	}
	c.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro)})
	event := string(c.Shop.TakeEvents()[0].Body)
	post(200, "queued", event, sample.WebhookSecret)
	c.Drain()
	post(200, "duplicate", event, sample.WebhookSecret)
	post(200, "ignored", `{"id":"evt_other","type":"ping"}`, sample.WebhookSecret)
	post(400, "bad_signature", event, "whsec_other")
	post(400, "bad_event", "{}", sample.WebhookSecret)
	post(413, "2 MiB", strings.Repeat(" ", webhook.MaxBody+1), sample.WebhookSecret)
	c.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
	post(503, "send", event, sample.WebhookSecret)
}

func notifications(c *caller) {
	catalog := sample.Catalog()
	catalog.Notify = entitlement.OptionalTopics()
	_, err := c.Rollout.Push(c.t.Context(), catalog, rollout.Options{By: apptest.Tester})
	c.Must(err)
	c.Shop.CancelAtPeriodEnd(c.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "cat", TrialDays: 2}).Subscription)
	order := c.Buy("ann", sample.Lifetime)
	c.Shop.Refund(order.Charge, 500)
	c.Shop.SetDisputeStatus(c.Shop.Dispute(order.Charge), "won")
	for _, outcome := range []stripefake.Outcome{stripefake.Declines, stripefake.NeedsAction} {
		c.Shop.Upgrade(c.Buy("bob", sample.Basic).Subscription, stripefake.One(sample.Pro), outcome)
	}
	c.Flush()
	exhaustCredits(c)
	c.Chores()
	schema := c.spec.doc.Components.Schemas["Notification"].Value
	sent := map[string]bool{}
	for _, n := range c.Out.Notifications() {
		var body any
		c.Must(json.Unmarshal(n.Body, &body))
		c.Must(schema.VisitJSON(body))
		sent[string(n.Type)] = true
	}
	for _, shape := range schema.OneOf {
		for _, topic := range shape.Value.Properties["type"].Value.Enum {
			if !sent[topic.(string)] {
				c.t.Errorf("%s is documented, and was never sent", topic)
			}
		}
	}
}

func TestOtherMethodsAndPaths(t *testing.T) {
	w := apptest.New(t)
	for target, want := range map[string]int{"/v1/grants": 405, "/v1/nothing": 404} {
		if status, body := w.Call(http.MethodGet, target, w.APIKey, ""); status != want || !strings.HasPrefix(body, `{"error":{"code":`) {
			t.Errorf("%s: got %d %s; want %d", target, status, body, want)
		}
	}
}
