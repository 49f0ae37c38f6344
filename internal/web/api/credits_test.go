package api_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const (
	spendRoute   = "POST /v1/credits/spend"
	releaseRoute = "POST /v1/credits/release"
	holdRoute    = "POST /v1/credits/hold"
	settleRoute  = "POST /v1/credits/settle"
	aHold        = `{"account":"ann","feature":"tokens","amount":60,"for":"90s"}`
	statement    = "GET /v1/credits?account=ann&feature=tokens"
	aSpend       = `{"account":"ann","feature":"tokens","amount":60,"note":"a job"}`
	keyHeader    = "Idempotency-Key"
)

// giveCredits adds 100 free tokens a month to the catalogue in force.
func giveCredits(c *caller) {
	current, err := c.Reader.Catalog(c.t.Context())
	c.Must(err)
	catalog := current.Catalog
	catalog.Free = entitlement.Features{"projects": entitlement.Limit(1), "tokens": {Credits: 100, Every: entitlement.Monthly}}
	catalog.Notify = entitlement.OptionalTopics()
	_, err = c.Rollout.Push(c.t.Context(), catalog, rollout.Options{By: apptest.Tester})
	c.Must(err)
}

func exhaustCredits(c *caller) {
	giveCredits(c)
	c.expect(200, `"balance":0`, spendRoute, strings.Replace(aSpend, "60", "100", 1), keyHeader, "all")
}

func credits(c *caller) {
	giveCredits(c)
	first := c.expect(200, `"balance":40`, spendRoute, aSpend, keyHeader, "a")
	c.expect(200, first, spendRoute, strings.Replace(aSpend, "60", "60.0", 1), keyHeader, "a")
	c.expect(409, "idempotency_key_reused", spendRoute, strings.Replace(aSpend, "60", "6", 1), keyHeader, "a")
	c.expect(402, "the balance is 40, and the amount is 60", spendRoute, aSpend, keyHeader, "b")
	c.expect(200, `"tokens":{"balance":40,"refills_at":"2027-02-01T00:00:00Z","until":null,"sources":["free"]}`, check, "")

	c.expect(400, "Idempotency-Key header is required", spendRoute, aSpend)
	c.expect(400, "at most 255 bytes", spendRoute, aSpend, keyHeader, strings.Repeat("k", 256))
	for _, amount := range []string{"0", "-1", "1.5", `"6"`, "null", "9007199254740992", "1e400", "1e999999999999", "true"} {
		c.expect(400, "amount must be a whole number from 1 to", spendRoute, strings.Replace(aSpend, "60", amount, 1), keyHeader, "c")
		c.expect(400, "amount must be a whole number from 1 to", releaseRoute, `{"account":"ann","spend":"sp_1","amount":`+amount+"}", keyHeader, "c")
	}
	c.expect(400, "a switch or a limit", spendRoute, strings.Replace(aSpend, "tokens", "export", 1), keyHeader, "c")
	c.expect(400, "does not have it", spendRoute, strings.Replace(aSpend, "tokens", "Tokens", 1), keyHeader, "c")
	c.expect(400, "the limit is 200", spendRoute, strings.Replace(aSpend, "a job", strings.Repeat("é", 201), 1), keyHeader, "c")

	var spent struct{ ID string }
	c.Must(json.Unmarshal([]byte(first), &spent))
	release := func(account string, amount int) string {
		return fmt.Sprintf(`{"account":%q,"spend":%q,"amount":%d}`, account, spent.ID, amount)
	}
	c.expect(200, `{"balance":50}`, releaseRoute, release("ann", 10), keyHeader, "d")
	c.expect(409, "over_release", releaseRoute, release("ann", 51), keyHeader, "e")
	c.expect(409, "idempotency_key_reused", releaseRoute, release("ann", 10), keyHeader, "a")
	c.expect(200, `"balance":40`, spendRoute, strings.Replace(aSpend, "ann", "bob", 1), keyHeader, "a")
	c.expect(404, "no such spend", releaseRoute, release("bob", 10), keyHeader, "e")
	c.expect(404, "no such spend", releaseRoute, writes[releaseRoute], keyHeader, "e")
	c.expect(200, `{"balance":100}`, releaseRoute, fmt.Sprintf(`{"account":"ann","spend":%q}`, spent.ID), keyHeader, "e")

	c.expect(200, `"note":"a job","released":60`, statement, "")
	for i := range 48 {
		c.expect(200, `"id"`, spendRoute, strings.Replace(aSpend, "60", "1", 1), keyHeader, fmt.Sprint("more", i))
	}
	var page struct{ Next string }
	c.Must(json.Unmarshal([]byte(c.expect(200, `"balance":52`, statement, "")), &page))
	c.expect(200, `"history":[{"id":"`+spent.ID, statement+"&cursor="+page.Next, "")
	c.expect(400, "cursor must be", statement+"&cursor=x", "")
	c.expect(400, "feature is required", "GET /v1/credits?account=ann", "")
	holds(c)
}

func holds(c *caller) {
	const statement = "GET /v1/credits?account=cat&feature=tokens"
	aHold := strings.Replace(aHold, "ann", "cat", 1)
	first := c.expect(200, `"taken":60,"balance":40,"expires_at":"2027-01-01T09:01:30Z"`, holdRoute, aHold, keyHeader, "a")
	c.expect(200, first, holdRoute, aHold, keyHeader, "a")
	c.expect(409, "idempotency_key_reused", holdRoute, strings.Replace(aHold, "90s", "9s", 1), keyHeader, "a")
	c.expect(402, "the balance is 40", holdRoute, aHold, keyHeader, "b")
	c.expect(200, `"balance":40,"held":60,"owed":0`, statement, "")
	for length, cause := range map[string]string{`""`: "how long", `"soon"`: "not a duration", `"0"`: "from 1s to 1d", `"25h"`: "from 1s to 1d", "90": "for"} {
		c.expect(400, cause, holdRoute, strings.Replace(aHold, `"90s"`, length, 1), keyHeader, "b")
	}
	c.expect(400, "ahead must be a whole number from 0", holdRoute, strings.Replace(aHold, "{", `{"ahead":-1,`, 1), keyHeader, "b")

	var held struct{ ID string }
	c.Must(json.Unmarshal([]byte(first), &held))
	settle := func(account, amount string) string {
		return fmt.Sprintf(`{"account":%q,"hold":%q,"amount":%s}`, account, held.ID, amount)
	}
	for _, amount := range []string{"-1", "null", "0.5"} {
		c.expect(400, "amount must be a whole number from 0", settleRoute, settle("cat", amount), keyHeader, "b")
	}
	c.expect(404, "no such hold", settleRoute, settle("dan", "1"), keyHeader, "b")
	for range 2 {
		c.expect(200, `"taken":25,"balance":75`, settleRoute, settle("cat", "25"), keyHeader, "b")
	}
	c.expect(409, "already_settled", settleRoute, settle("cat", "25"), keyHeader, "c")

	account, err := record.Fetch(c.t.Context(), c.Store, record.NewAccount("cat"))
	c.Must(err)
	account.Holds = slices.Repeat(entitlement.Holds{{Until: entitlement.Forever}}, entitlement.MaxHolds)
	c.Must(c.Store.Commit(c.t.Context(), record.Put(account)))
	c.expect(422, "1000 open at once", holdRoute, aHold, keyHeader, "c")
}
