package main

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// These stories ask what Stripe's docs do not say. paidup is written to be right whatever the answer.

const returnURL = "https://example.com/"

func switchToYearly(p *play) {
	s := p.subscribe(p.monthly(2000))
	anchor := p.now
	s.renew()
	month := s.renew().number("current_period_start")
	s.halfway()
	r := s.change(atOnce, "price", p.price("unit_amount", 20000, "recurring[interval]", "year"))
	p.believe("In flexible mode the anchor stays, and the invoice has only prorations", r, "billing_cycle_anchor", anchor,
		"latest_invoice.lines.data.#", 2, "latest_invoice.lines.data.0.proration", true, "latest_invoice.lines.data.1.proration", true)
	starts := map[int64]string{anchor: "on the anchor", month: "where the month did", p.now: "at the change"}
	p.say(found, "After a switch in the third month, the period starts %s", cmp.Or(starts[r.number("current_period_start")], "at "+r.at("current_period_start")))
}

// longestOverdue is how long Stripe can be set to wait after an emailed invoice is due.
const longestOverdue = 90 * day

func overdue(p *play) {
	s := p.subscribe(p.price("unit_amount", 20000, "recurring[interval]", "year"), "collection_method", "send_invoice", "days_until_due", 1)
	p.believe("It is active before any payment", s.read(), "status", "active", "latest_invoice.amount_paid", 0)
	p.advanceTo(p.now + 2*day)
	p.believe("It is past due once its invoice is", s.read(), "status", "past_due")
	p.advanceTo(p.now + longestOverdue + day)
	r := s.read()
	if r.at("status") != "canceled" {
		p.setAside("this account's settings leave it %s; have them cancel a subscription whose emailed invoice is past due", r.at("status"))
	}
	p.say(found, "The reason for its cancellation is %s", r.at("cancellation_details.reason"))
}

func (p *play) pay(amount int64, card string) reply {
	return p.post("payment_intents", "amount", amount, "currency", "usd", "customer", p.customer, "payment_method", p.attach(card),
		"confirm", true, "automatic_payment_methods[enabled]", true, "automatic_payment_methods[allow_redirects]", "never")
}

func severalPayments(p *play) {
	s := p.subscribe(p.monthly(3000), "collection_method", "send_invoice", "days_until_due", 30)
	p.advanceTo(p.now + 2*hour)
	invoice, names := "invoices/"+s.read().at("latest_invoice.id"), map[string]string{"null": "null"}
	for i, name := range []string{"the first payment's", "the last payment's"} {
		part := p.pay(int64(1000*(i+1)), goodCard)
		p.post(invoice+"/attach_payment", "payment_intent", part.id())
		names[part.id()], names[part.at("latest_charge")] = name, name
	}
	if _, err := p.call(p.ctx, stripefake.APIVersion, http.MethodGet, invoice); err != nil {
		p.say(broke, "It can be read in paidup's API version: %v", err)
		return
	}
	r := p.await(invoice, "open")
	p.believe("It reads as paid in full", r, "status", "paid", "amount_paid", 3000)
	p.say(found, "Its charge is %s, and its payment_intent is %s", cmp.Or(names[r.at("charge")], "another"), cmp.Or(names[r.at("payment_intent")], "another"))
}

func failedRefund(p *play) {
	charge := p.pay(1000, refundFailCard).at("latest_charge")
	p.await("refunds/"+p.post("refunds", "charge", charge).id(), "succeeded", "pending")
	r := p.get("charges/"+charge, "expand[]", "refunds")
	p.believe("The charge's list of refunds shows the failure", r, "refunds.data.0.status", "failed")
	p.say(found, "Its amount_refunded is then %s of 1000, and refunded is %s", r.at("amount_refunded"), r.at("refunded"))
}

func portalChange(p *play) {
	p.needPerson()
	small, large := p.monthly(2000), p.monthly(6000)
	s := p.subscribe(small)
	const update = "features[subscription_update]"
	config := p.post("billing_portal/configurations", "features[payment_method_update][enabled]", true, update+"[enabled]", true,
		update+"[default_allowed_updates][0]", "price", update+"[products][0][product]", p.product, update+"[products][0][prices][0]", large)
	if config.at("is_default") != "true" { // An account's default cannot be switched off.
		p.later(http.MethodPost, "billing_portal/configurations/"+config.id(), "active", false)
	}
	session := p.post("billing_portal/sessions", "customer", p.customer, "configuration", config.id(), "return_url", returnURL)
	p.person(p.ctx, task{session.id(), session.at("url"), "Change the subscription to the price of $60"})
	switch r := s.read(); {
	case r.at("items.data.0.price.id") != large:
		p.setAside("the subscription was not changed")
	case r.at("items.data.0.id") == s.item:
		p.say(found, "The portal keeps the item's id")
	default:
		p.say(found, "The portal replaces the item")
	}
}

func (p *play) session(mode, price string, managed bool, fields ...any) (reply, error) {
	return p.try("checkout/sessions", append(fields, "mode", mode, "customer", p.customer, "success_url", returnURL,
		"line_items[0][price]", price, "line_items[0][quantity]", 1, "managed_payments[enabled]", managed)...)
}

// eventLooks is how many pauses an event is given to appear.
const eventLooks = 15

func manualCapture(p *play) {
	p.needPerson()
	session := p.checkOut(p.expireLater(must(p.session("payment", p.price("unit_amount", 2000), false, "payment_intent_data[capture_method]", "manual"))))
	p.believe("Until the capture, the Checkout is complete and unpaid", session, "payment_status", "unpaid")
	p.post("payment_intents/" + session.at("payment_intent") + "/capture")
	must(reply{}, app.Sleep(p.ctx, eventLooks*p.pause))
	var types []string
	events := p.get("events", "type", "checkout.session.*", "limit", 100)
	for _, event := range events.each("data") {
		if events.at(event+".data.object.id") == session.id() {
			types = append(types, events.at(event+".type"))
		}
	}
	p.say(found, "After the capture, the Checkout's events are: %s", strings.Join(types, ", "))
}

func managedPayments(p *play) {
	session, err := p.session("subscription", p.monthly(2000), true)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusBadRequest {
		p.setAside("this account makes no such Checkout: %s", refused.message)
	}
	p.expireLater(must(session, err))
	readable := func(what, path string, fields ...any) {
		if _, err := p.call(p.ctx, stripefake.APIVersion, http.MethodGet, path, fields...); err != nil {
			p.say(found, "Under %s, %s CANNOT be read, so paidup cannot serve it: %v", stripefake.APIVersion, what, err)
		} else {
			p.say(found, "Under %s, %s can be read", stripefake.APIVersion, what)
		}
	}
	readable("an open Checkout", "checkout/sessions/"+session.id(), "expand[]", "line_items")
	p.needPerson()
	sub := p.checkOut(session).at("subscription")
	readable("its subscription", "subscriptions/"+sub, "expand[]", "customer", "expand[]", "latest_invoice.charge.refunds", "expand[]", "latest_invoice.payment_intent")
	readable("the list of its invoices", "invoices", "subscription", sub)
	readable("a list of Checkouts that has it", "checkout/sessions", "customer", p.customer)
}
