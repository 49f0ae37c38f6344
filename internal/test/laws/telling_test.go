package laws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

// This file has what the suites about previews, forecasts and advice share: a customer with several purchases, grants and credits.

// tellingYAML gives each plan a feature of its own name. A second unit of basic or big raises no limit, so two of them is paying twice.
const tellingYAML = `
account_key: account_id
credits_from: always
free: {projects: 1, tokens: {credits: 20, every: month}}
plans:
  basic: {match: [prod_basic], features: {basic: true, projects: 10, tokens: {credits: 1000, every: month}}}
  big: {match: [prod_big], features: {big: true, projects: 100, tokens: {credits: 10000}}}
  extra: {match: [prod_extra], features: {extra: quantity}}
  pack: {match: [prod_pack], features: {tokens: {credits: 500, expires: 45d}}}
  pass: {match: [prod_pass], duration: 30d, features: {pass: true, projects: 50}}
  life: {match: [prod_life], features: {life: true, projects: 20}}
  legacy: {features: {legacy: true}}
`

const packPrice, passPrice, lifePrice, strayPrice = "price_pack", "price_pass", "price_life", "price_stray"

var (
	buyOnce = &verb{4, func(w *world, d *dice) string {
		price := roll(d, packPrice, passPrice, lifePrice, packPrice)
		w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(price)})
		return "buys " + price
	}}

	// subscribeAgain makes a subscription that the books do not follow, beside any that they do.
	subscribeAgain = &verb{2, func(w *world, d *dice) string {
		items := stripefake.One(priceID(roll(d, basic, big), roll(d, stripefake.Month, stripefake.Month, stripefake.Year)))
		if d.oneIn(4) {
			items = append(items, stripefake.Item{Price: priceID(extra, stripefake.Month), Quantity: 2})
		}
		return fmt.Sprintf("also subscribes to %v, as %s", items, w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: items}).Subscription)
	}}

	useTokens = &verb{4, func(w *world, d *dice) string {
		body := fmt.Sprintf(`{"account": %q, "feature": "tokens", "amount": %d, "partial": true}`, w.owner, roll(d, 100, 900, 20000))
		w.request("POST", "/v1/credits/spend", body, new(struct{}), "Idempotency-Key", w.uniqueKey())
		return "spends: " + body
	}}

	giveByHand = &verb{3, func(w *world, d *dice) string {
		r := w.drawGrant(d)
		_, err := w.app.Desk.Grant(ctx, r, operator.Operator, w.uniqueKey())
		w.must(err)
		return fmt.Sprintf("is granted %s%v for %s from %q", r.Plan, r.Features, r.For, r.From)
	}}

	everyday = slices.Concat(changes, []*verb{
		subscribe, wait, moveTrial, invoiceWhatWaits, changeCard, payLate, giveUp, refund, chargeBack, cancel, scheduleEnd, markUnpaid, pause, resume, pauseCollection,
		buyOnce, subscribeAgain, useTokens, giveByHand,
	})
)

// stocked makes each verb first add the prices that only these stories have. Any step may be the first, once a story is shrunk.
func stocked(verbs ...[]*verb) (all []*verb) {
	for _, v := range slices.Concat(verbs...) {
		all = append(all, &verb{v.weight, func(w *world, d *dice) string {
			for _, name := range []string{"pack", "pass", "life", "stray"} {
				if _, sold := w.shop.Price("price_" + name); !sold {
					w.shop.AddPrice(stripefake.Price{ID: "price_" + name, Product: "prod_" + name, Amount: 3000})
				}
			}
			return v.do(w, d)
		}})
	}
	return all
}

// uniqueKey is the same in a story and in its twin, so that their grants have the same ids.
func (w *world) uniqueKey() string { return strconv.Itoa(len(w.steps)) }

func (w *world) drawGrant(d *dice) support.GrantRequest {
	r := support.GrantRequest{Account: entitlement.AccountID(w.owner), Plan: roll(d, basic, "", "legacy", extra), For: roll(d, "20d", "90d"), Reason: "the story says so"}
	if r.Plan == "" {
		r.Features = catalog.Forms{"tokens": "{credits: 200}"}
	}
	if d.oneIn(4) {
		r.From = w.now().Add(10 * day).Format(time.RFC3339)
	}
	return r
}

// unheard makes a verb whose events are all lost.
func unheard(v *verb) *verb {
	return &verb{2, func(w *world, d *dice) string {
		told := v.do(w, d)
		if told != "" {
			w.shop.TakeEvents()
			told += ", and its events are lost"
		}
		return told
	}}
}

func (w *world) explained(id string) explain.Explanation {
	x, err := w.app.Explainer.Explain(ctx, id)
	w.must(err)
	return x
}

func (w *world) allSubscriptions() (all []stripefake.SubscriptionState) {
	for _, id := range w.shop.CustomerState(w.customer).Subscriptions {
		all = append(all, w.shop.SubscriptionState(id))
	}
	return all
}

func (w *world) setAllPayments(outcome stripefake.Outcome) {
	for _, sub := range w.allSubscriptions() {
		w.shop.SetPayments(sub.ID, outcome)
	}
}

// settle has an unpaid invoice paid now.
func (w *world) settle(in stripefake.InvoiceState) {
	if in.IntentStatus == "processing" {
		w.shop.SettleDebit(in.PaymentIntent, true)
	} else {
		w.shop.Pay(in.ID)
	}
}

// givenBy is what the billing page says that a purchase gives now.
func (w *world) givenBy(purchase string) (gifts []explain.Gift) {
	var page struct {
		Purchases []struct {
			ID    string
			Gives []struct {
				Plan     string
				Quantity int64
				Until    time.Time
			}
		}
	}
	w.get("/v1/account?account="+w.owner, &page)
	for _, p := range page.Purchases {
		for _, g := range p.Gives {
			if p.ID == purchase {
				gifts = append(gifts, explain.Gift{Plan: g.Plan, Quantity: g.Quantity, Until: endOf(g.Until)})
			}
		}
	}
	return gifts
}

func endOf(until time.Time) record.Time {
	if until.IsZero() {
		return entitlement.Forever
	}
	return entitlement.At(until)
}

func namesIn[V any](sets ...map[string]V) (names []string) {
	for _, set := range sets {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	slices.SortFunc(names, cmp.Compare)
	return slices.Compact(names)
}

// twinFor plays the story again for a check that changes it. What the check finds counts for the story.
func (w *world) twinFor(check func(twin *world)) {
	twin := w.twin()
	twin.tried, twin.breaches = w.tried, w.breaches
	check(twin)
}
