package sandbox

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// portalPage is the billing portal: a customer's subscriptions, each with what can be done to it.
type portalPage struct{ *Sandbox }

type portalSubscription struct {
	stripefake.SubscriptionState
	Rows     []row
	Plan     string
	Interval Interval
	// Owed is what its open invoices come to.
	Owed int64
}

func (p portalPage) show(ctx context.Context, id string) (string, any, error) {
	session := p.Shop.PortalState(id)
	prices, err := p.prices(ctx)
	if err != nil {
		return "", nil, err
	}
	var subscriptions []portalSubscription
	for _, id := range slices.Backward(p.Shop.CustomerState(session.Customer).Subscriptions) {
		sub := portalSubscription{SubscriptionState: p.Shop.SubscriptionState(id)}
		price, _ := p.Shop.Price(sub.Items[0].Price)
		sub.Rows, sub.Plan, sub.Interval = p.rows(sub.Items), prices.planOf(price), intervalOf(price)
		for _, invoice := range sub.Invoices {
			if invoice.Status == "open" {
				sub.Owed += invoice.AmountDue
			}
		}
		subscriptions = append(subscriptions, sub)
	}
	return "portal", struct {
		stripefake.PortalState
		Subscriptions []portalSubscription
		Plans         []string
	}{session, subscriptions, slices.DeleteFunc(prices.forSale(), func(plan string) bool { return prices.usualInterval(plan) == Once })}, nil
}

// submit acts on the form's purchase, or without one on the customer's latest subscription.
func (p portalPage) submit(ctx context.Context, id string, form url.Values) (string, error) {
	owned, purchase := p.Shop.CustomerState(p.Shop.PortalState(id).Customer).Subscriptions, form.Get("purchase")
	if purchase == "" && len(owned) > 0 {
		purchase = owned[len(owned)-1]
	}
	if !slices.Contains(owned, purchase) {
		return "", notFound("This customer has no such subscription.")
	}
	var verb Verb
	switch action := form.Get("action"); action {
	case "cancel":
		// This is how Stripe's portal cancels in flexible billing mode: with cancel_at alone.
		verb = verbFunc(func() error { p.Shop.CancelAt(purchase, p.Shop.PeriodEnd(purchase)); return nil })
	case "resume":
		verb = verbFunc(func() error { p.Shop.Uncancel(purchase); return nil })
	case "change":
		verb = Change{Purchase: purchase, Plan: form.Get("plan"), Interval: Interval(form.Get("interval")), Quantity: optionalNumber(form.Get("quantity"))}
	case "", "pay":
		if _, err := Method(form.Get("pay")).outcome(); err != nil {
			return "", badInput("%v; or send action=cancel, resume or change", err)
		}
		verb = Pay{Purchase: purchase, Pay: Method(form.Get("pay"))}
	default:
		return "", oneOf("action", action, "cancel", "resume", "change", "pay")
	}
	_, err := p.Do(ctx, verb)
	return "", err
}

// optionalNumber reads a form's field. What is not a number gives one that every verb refuses.
func optionalNumber(text string) *int64 {
	if text == "" {
		return nil
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return &n
}
