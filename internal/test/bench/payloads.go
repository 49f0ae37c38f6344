package bench

import (
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// payload is one way in which Stripe tells of a sign-up. Unless it says otherwise, that is a
// Checkout whose client_reference_id alone names the account, and its events come all at once.
type payload struct {
	name string
	// buy, if set, takes the Checkout's place.
	buy func(shop *stripefake.Stripe, account string) stripefake.Bought
	// then, if set, follows the purchase. It returns any events that the stand-in does not make itself.
	then func(shop *stripefake.Stripe, bought stripefake.Bought) []stripefake.Event
	thin bool
	// gap, if set, is the time between events, which then come in the order that they were made.
	gap time.Duration
}

var payloads = []payload{
	{name: "a Checkout"},
	{name: "with a name and an email", then: func(_ *stripefake.Stripe, b stripefake.Bought) []stripefake.Event {
		return []stripefake.Event{updated("customer", b.Customer, "name", `{"name":null,"email":null}`)}
	}},
	{name: "with tax and an address", then: func(_ *stripefake.Stripe, b stripefake.Bought) []stripefake.Event {
		return []stripefake.Event{
			updated("customer", b.Customer, "address", `{"address":null,"shipping":null,"tax_exempt":"none"}`),
			updated("subscription", b.Subscription, "method", `{"default_payment_method":null}`),
		}
	}},
	{name: "with a default payment method", then: func(shop *stripefake.Stripe, b stripefake.Bought) []stripefake.Event {
		shop.SaveCard(b.Customer)
		return nil
	}},
	{name: "with the customer's metadata set", then: func(shop *stripefake.Stripe, b stripefake.Bought) []stripefake.Event {
		shop.SetMetadata(b.Customer, "crm_id", "1")
		return nil
	}},
	{name: "with the customer's account_id set", then: func(shop *stripefake.Stripe, b stripefake.Bought) []stripefake.Event {
		shop.SetMetadata(b.Customer, sample.Catalog().AccountKey, "another")
		return nil
	}},
	{name: "events a second apart", gap: time.Second},
	{name: "without Checkout", buy: func(shop *stripefake.Stripe, account string) stripefake.Bought {
		metadata := map[string]string{sample.Catalog().AccountKey: account}
		return shop.Subscribe(stripefake.Subscription{Customer: shop.AddCustomer(stripefake.Customer{}), Items: stripefake.One(sample.Pro), Metadata: metadata})
	}},
	{name: "without Checkout, by its customer", buy: func(shop *stripefake.Stripe, account string) stripefake.Bought {
		customer := shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{sample.Catalog().AccountKey: account}})
		return shop.Subscribe(stripefake.Subscription{Customer: customer, Items: stripefake.One(sample.Pro)})
	}},
	{name: "thin events", thin: true},
}

// updated is a change that the stand-in does not make. As in Stripe's events, previous holds only the fields that changed.
func updated(kind, id, label, previous string) stripefake.Event {
	eventType := map[string]string{"customer": "customer.updated", "subscription": "customer.subscription.updated"}[kind]
	const body = `{"id":%q,"type":%q,"data":{"object":{"id":%q,"object":%q,"status":"active"},"previous_attributes":%s}}`
	eventID := "evt_" + label + "_" + id
	return stripefake.Event{ID: eventID, Type: eventType, Body: fmt.Appendf(nil, body, eventID, eventType, id, kind, previous)}
}

// sequenceAdvanced is the event that Stripe sends when it numbers a customer's invoice.
func sequenceAdvanced(customer string) stripefake.Event {
	return updated("customer", customer, "sequence", `{"next_invoice_sequence":2}`)
}

// signUps makes n purchases, and keeps their events.
func (l *live) signUps(n int, p payload) []signUp {
	all := make([]signUp, n)
	for i := range all {
		l.bought++
		s := signUp{account: entitlement.AccountID(accountID(l.bought)), gap: p.gap}
		if p.buy != nil {
			s.Bought = p.buy(l.shop, string(s.account))
		} else {
			s.Bought = l.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: string(s.account)})
		}
		var more []stripefake.Event
		if p.then != nil {
			more = p.then(l.shop, s.Bought)
		}
		s.events = append(append(l.shop.TakeEvents(), more...), sequenceAdvanced(s.Customer))
		for j := 0; p.thin && j < len(s.events); j++ {
			s.events[j] = s.events[j].Thin()
		}
		all[i] = s
	}
	return all
}
