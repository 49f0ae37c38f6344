package sample

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
)

// Offer is what the sample customers buy.
type Offer struct {
	// Basic and Pro are monthly prices, and Pass and Lifetime are one-time prices.
	Basic, Pro, Pass, Lifetime string
	// Plan is what the account "granted" is given. If it is empty there is no such account.
	Plan string
}

// ShopOffer holds the shop's own prices.
var ShopOffer = Offer{Basic: Basic, Pro: Pro, Pass: Pass, Lifetime: Lifetime, Plan: "pro"}

// Customers is ShopOffer.Customers.
func Customers(ctx context.Context, shop *stripefake.Stripe, desk *support.Desk, apply func() error) error {
	return ShopOffer.Customers(ctx, shop, desk, apply)
}

// Customers gives the shop a customer in each state that support meets, under
// an account id that names the state; each has the email address id@example.com.
//
// It winds the shop's clock back and lives through the months up to now, so the
// desk must run on that clock, and nothing else may be at work meanwhile. apply
// delivers the shop's new events and returns when they have been processed.
func (o Offer) Customers(ctx context.Context, shop *stripefake.Stripe, desk *support.Desk, apply func() error) error {
	p := &past{Offer: o, shop: shop, now: shop.Now(), acts: map[time.Duration][]func() error{}}
	p.subscribers()
	p.buyers()
	p.tickets(apply)
	p.acts[-3*entitlement.Day] = append(p.acts[-3*entitlement.Day], func() error {
		if o.Plan == "" {
			return nil
		}
		request := support.GrantRequest{Account: "granted", Plan: o.Plan, For: "30d", Reason: "Paid by bank transfer, outside Stripe.", Notified: true}
		_, err := desk.Grant(ctx, request, "paidup dev", "")
		return err
	})

	var offset time.Duration
	defer func() { shop.Advance(-offset) }()
	for _, next := range slices.Sorted(maps.Keys(p.acts)) {
		shop.Advance(next - offset)
		offset = next
		for _, act := range p.acts[next] {
			if err := act(); err != nil {
				return err
			}
		}
		if err := apply(); err != nil {
			return err
		}
	}
	return nil
}

// past is what has happened in the shop, by its distance from now.
type past struct {
	Offer
	shop *stripefake.Stripe
	now  time.Time
	acts map[time.Duration][]func() error
}

func (p *past) daysAgo(days int) time.Time { return p.now.AddDate(0, 0, -days) }

func (p *past) at(t time.Time, act func()) {
	offset := t.Sub(p.now)
	p.acts[offset] = append(p.acts[offset], func() error { act(); return nil })
}

// buy checks out at t. What it returns is filled in when that time comes.
func (p *past) buy(t time.Time, account, price string, c stripefake.Checkout) *stripefake.Bought {
	c.Items, c.ClientReferenceID, c.Email = stripefake.One(price), account, cmp.Or(c.Email, account+"@example.com")
	bought := new(stripefake.Bought)
	p.at(t, func() { *bought = p.shop.CheckOut(c) })
	return bought
}

// monthly subscribes so that the last of the renewals was about that many days ago.
func (p *past) monthly(account, price string, days int, renewals ...stripefake.Outcome) *stripefake.Bought {
	last := p.daysAgo(days)
	// Every month has a 28th, so each renewal falls on the same day.
	last = last.AddDate(0, 0, min(0, 28-last.Day()))
	start := last.AddDate(0, -len(renewals), 0)
	bought := p.buy(start, account, price, stripefake.Checkout{})
	for i, outcome := range renewals {
		p.at(start.AddDate(0, i+1, 0), func() {
			p.shop.SetPayments(bought.Subscription, outcome)
			p.shop.Attempt(p.shop.Renew(bought.Subscription), outcome)
		})
	}
	return bought
}

func (p *past) subscribers() {
	const paid = stripefake.Succeeds
	p.monthly("paying", p.Pro, 12, paid, paid, paid)
	p.monthly("past-due", p.Pro, 2, paid, stripefake.Declines)
	p.buy(p.daysAgo(5), "trial", p.Pro, stripefake.Checkout{TrialDays: 14})
	canceled := p.monthly("canceled", p.Basic, 12, paid)
	p.at(p.daysAgo(5), func() { p.shop.Cancel(canceled.Subscription) })
	refunded := p.monthly("refunded", p.Pro, 12)
	p.at(p.daysAgo(5), func() { p.shop.Refund(refunded.Charge, 0) })
}

func (p *past) buyers() {
	p.buy(p.daysAgo(20), "passes", p.Pass, stripefake.Checkout{})
	p.buy(p.daysAgo(5), "passes", p.Pass, stripefake.Checkout{})
	p.buy(p.daysAgo(1), "pending-debit", p.Lifetime, stripefake.Checkout{Payment: stripefake.Processing})
	disputed := p.buy(p.daysAgo(20), "disputed", p.Lifetime, stripefake.Checkout{})
	var dispute string
	p.at(p.daysAgo(5), func() { dispute = p.shop.Dispute(disputed.Charge) })
	p.at(p.daysAgo(1), func() { p.shop.SetDisputeStatus(dispute, "lost") })
}

// tickets are those who have paid and have no access.
func (p *past) tickets(apply func() error) {
	p.buy(p.daysAgo(3), "", p.Pro, stripefake.Checkout{Email: "unlinked@example.com"})
	p.buy(p.daysAgo(1), "unmapped-price", Unmapped, stripefake.Checkout{})

	// An upgrade was paid for, and no event says so. A lost renewal would not do: the chores mend that.
	lost := p.monthly("lost-event", p.Basic, 12, stripefake.Succeeds, stripefake.Succeeds)
	p.at(p.daysAgo(1), func() {
		p.shop.Mute(true)
		defer p.shop.Mute(false)
		p.shop.Upgrade(lost.Subscription, stripefake.One(p.Pro), stripefake.Succeeds)
	})

	// Stripe rejects the reads that this purchase's event asks for, which is not retried.
	p.acts[-time.Hour] = append(p.acts[-time.Hour], func() error {
		p.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(p.Pass), ClientReferenceID: "failed-event", Email: "failed-event@example.com"})
		p.shop.Intercept(func(r *http.Request) *stripefake.Fault {
			if strings.HasPrefix(r.URL.Path, "/v1/checkout/sessions/") {
				return &stripefake.Fault{Status: http.StatusBadRequest}
			}
			return nil
		})
		defer p.shop.Intercept(nil)
		return apply()
	})
}
