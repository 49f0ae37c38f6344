package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	hour = 60 * 60 // seconds
	day  = 24 * hour
	// longestAdvance stays within the two billing intervals that Stripe lets a test clock move at once.
	longestAdvance = 28 * day
	// maxLooks bounds a wait for Stripe, to about three minutes.
	maxLooks = 180
	// label names what a story makes, for anyone who finds it in the Dashboard.
	label = "paidup stripecheck"
)

// Stripe's test payment methods.
const (
	goodCard       = "pm_card_visa"
	decliningCard  = "pm_card_chargeCustomerFail"
	refundFailCard = "pm_card_refundFail"
)

type story struct {
	name string
	play func(*play)
}

// play is one story being played. It has a test clock, a customer on that clock and a product.
// It writes in the newest API version, as an app does, and reads in paidup's.
type play struct {
	account
	*report
	ctx context.Context

	clock, customer, product string
	now                      int64
	// undo holds what removes each thing that the story has made, oldest first.
	undo []func(context.Context) error
}

// stopped ends a story, by a panic that through recovers.
type stopped struct {
	verdict
	why string
}

func (p *play) setAside(format string, args ...any) {
	panic(stopped{notTried, fmt.Sprintf(format, args...)})
}

func must(answer reply, err error) reply {
	if err != nil {
		panic(stopped{failed, err.Error()})
	}
	return answer
}

// through plays a story, and then removes what it made, however it ended.
func (p *play) through(s story) {
	defer func() {
		cause := recover()
		for _, undo := range slices.Backward(p.undo) {
			if err := undo(context.WithoutCancel(p.ctx)); err != nil {
				p.say(failed, "left behind, to remove in the Dashboard: %v", err)
			}
		}
		if stop, ok := cause.(stopped); ok {
			p.say(stop.verdict, "%s", stop.why)
		} else if cause != nil {
			panic(cause)
		}
	}()
	p.now = time.Now().Unix()
	p.clock = p.post("test_helpers/test_clocks", "frozen_time", p.now, "name", label).id()
	p.later(http.MethodDelete, "test_helpers/test_clocks/"+p.clock) // Its customer, and their subscriptions, go with it.
	p.customer = p.post("customers", "test_clock", p.clock, "name", label, "email", "stripecheck@example.com").id()
	p.useCard(goodCard)
	// The tax code, for software as a service, is one that Managed Payments takes.
	p.product = p.post("products", "name", label, "tax_code", "txcd_10103001").id()
	p.later(http.MethodPost, "products/"+p.product, "active", false) // One that has had a price cannot be deleted.
	s.play(p)
}

// later makes a call when the story ends.
func (p *play) later(method, path string, fields ...any) {
	p.undo = append(p.undo, func(ctx context.Context) error {
		_, err := p.call(ctx, stripefake.NewestVersion, method, path, fields...)
		return err
	})
}

func (p *play) try(path string, fields ...any) (reply, error) {
	return p.call(p.ctx, stripefake.NewestVersion, http.MethodPost, path, fields...)
}

func (p *play) post(path string, fields ...any) reply { return must(p.try(path, fields...)) }

func (p *play) get(path string, fields ...any) reply {
	return must(p.call(p.ctx, stripefake.APIVersion, http.MethodGet, path, fields...))
}

// believe reports whether a reply has the values that a belief needs. fields are paths and values by turns.
func (p *play) believe(belief string, r reply, fields ...any) {
	var wrong []string
	for i := 0; i < len(fields); i += 2 {
		if path, want := fmt.Sprint(fields[i]), fmt.Sprint(fields[i+1]); r.at(path) != want {
			wrong = append(wrong, fmt.Sprintf("%s is %s, not %s", path, r.at(path), want))
		}
	}
	if wrong == nil {
		p.say(held, "%s", belief)
	} else {
		p.say(broke, "%s: %s", belief, strings.Join(wrong, "; "))
	}
}

// await reads an object until its status is no longer one of those given.
func (p *play) await(path string, passing ...string) reply {
	for range maxLooks {
		if r := p.get(path); !slices.Contains(passing, r.at("status")) {
			return r
		}
		must(reply{}, app.Sleep(p.ctx, p.pause))
	}
	panic(stopped{failed, fmt.Sprintf("%s is still %s", path, strings.Join(passing, " or "))})
}

func (p *play) advanceTo(end int64) {
	for path := "test_helpers/test_clocks/" + p.clock; p.now < end; {
		p.now = min(end, p.now+longestAdvance)
		p.post(path+"/advance", "frozen_time", p.now)
		if status := p.await(path, "advancing").at("status"); status != "ready" {
			panic(stopped{failed, "the test clock is " + status})
		}
	}
}

func (p *play) attach(card string) string {
	return p.post("payment_methods/"+card+"/attach", "customer", p.customer).id()
}

func (p *play) useCard(card string) {
	p.post("customers/"+p.customer, "invoice_settings[default_payment_method]", p.attach(card))
}

func (p *play) price(fields ...any) string {
	id := p.post("prices", append(fields, "product", p.product, "currency", "usd")...).id()
	p.later(http.MethodPost, "prices/"+id, "active", false, "lookup_key", "")
	return id
}

func (p *play) monthly(amount int64, fields ...any) string {
	return p.price(append(fields, "unit_amount", amount, "recurring[interval]", "month")...)
}

// subscription is one with a single item.
type subscription struct {
	*play
	id, item string
}

// subscribe subscribes to a price, in flexible mode unless the fields name another.
func (p *play) subscribe(price string, fields ...any) subscription {
	if !slices.Contains(fields, "billing_mode[type]") {
		fields = append(fields, "billing_mode[type]", "flexible")
	}
	made := p.post("subscriptions", append(fields, "customer", p.customer, "items[0][price]", price)...)
	return subscription{p, made.id(), made.at("items.data.0.id")}
}

// read returns the subscription with its customer and its latest invoice.
func (s subscription) read() reply {
	return s.get("subscriptions/"+s.id, "expand[]", "latest_invoice", "expand[]", "customer")
}

func (s subscription) update(fields ...any) reply {
	s.post("subscriptions/"+s.id, fields...)
	return s.read()
}

// change updates the item's price or quantity.
func (s subscription) change(proration, field string, value any, more ...any) reply {
	return s.update(append(more, "items[0][id]", s.item, "items[0]["+field+"]", value, "proration_behavior", proration)...)
}

func (s subscription) cancel(fields ...any) reply {
	must(s.call(s.ctx, stripefake.NewestVersion, http.MethodDelete, "subscriptions/"+s.id, fields...))
	return s.read()
}

func (s subscription) periodEnd() int64 { return s.read().number("current_period_end") }

// renew moves the clock past the period's end, and past the hour for which the invoice is a draft.
func (s subscription) renew() reply {
	s.advanceTo(s.periodEnd() + 2*hour)
	return s.read()
}

// halfway moves the clock to the middle of the period, where a proration is half the price.
func (s subscription) halfway() {
	r := s.read()
	s.advanceTo((r.number("current_period_start") + r.number("current_period_end")) / 2)
}

// line returns the path of the latest invoice's first line with an amount. Nothing promises their order.
func line(sub reply, amount int64) string {
	for _, path := range sub.each("latest_invoice.lines.data") {
		if sub.number(path+".amount") == amount {
			return path
		}
	}
	return fmt.Sprint("the_line_for_", amount)
}

// needPerson sets a story aside unless somebody can use a browser.
func (p *play) needPerson() {
	if p.person == nil {
		p.setAside("it needs -browser")
	}
}

// expireLater expires a Checkout Session that is still open when the story ends.
func (p *play) expireLater(session reply) reply {
	path := "checkout/sessions/" + session.id()
	p.undo = append(p.undo, func(ctx context.Context) error {
		now, err := p.call(ctx, stripefake.NewestVersion, http.MethodGet, path)
		if now.at("status") == "open" {
			_, err = p.call(ctx, stripefake.NewestVersion, http.MethodPost, path+"/expire")
		}
		return err
	})
	return session
}

// checkOut has the person pay in a session, and returns it once it is complete.
func (p *play) checkOut(session reply) reply {
	p.person(p.ctx, task{session.id(), session.at("url"), "Pay with the card 4242 4242 4242 4242"})
	paid := must(p.call(p.ctx, stripefake.NewestVersion, http.MethodGet, "checkout/sessions/"+session.id()))
	if paid.at("status") != "complete" {
		p.setAside("the Checkout was not completed")
	}
	return paid
}
