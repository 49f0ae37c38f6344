//go:build migrating

package migrating

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	day  = 24 * time.Hour
	pack = "price_Pack"
)

var allowances = map[string]int{sample.Basic: 100, sample.Pro: 1000, sample.ProYearly: 1000}

// oldApp is a team's own billing code. It puts nothing in Stripe's metadata, and knows a user by the customer's id.
type oldApp struct {
	shop *stripefake.Stripe
	// sql holds the statements that have yet to be run.
	sql strings.Builder
	// missed holds the events that its webhook was down for.
	missed []stripefake.Event
}

func (a *oldApp) exec(format string, args ...any) { fmt.Fprintf(&a.sql, format+";\n", args...) }

// webhook knows nothing of refunds.
func (a *oldApp) webhook(events []stripefake.Event) {
	type lines struct {
		Data []struct {
			Price    struct{ ID string }
			Quantity int
		}
	}
	for _, event := range events {
		var body struct {
			Data struct {
				Object struct {
					ID, Customer, Status, Mode string
					CancelAt                   int64 `json:"cancel_at"`
					Items, Lines               lines
				}
			}
		}
		if err := json.Unmarshal(event.Body, &body); err != nil {
			panic(err)
		}
		switch o := body.Data.Object; {
		case strings.HasPrefix(event.Type, "customer.subscription."):
			a.exec(`DELETE FROM subscriptions WHERE id = '%s'`, o.ID)
			a.exec(`INSERT INTO subscriptions SELECT '%s', id, '%s', '%s', %d, to_timestamp(nullif(%d, 0)) FROM users WHERE stripe_customer_id = '%s'`,
				o.ID, o.Status, o.Items.Data[0].Price.ID, o.Items.Data[0].Quantity, o.CancelAt, o.Customer)
			if o.Status == "canceled" {
				a.exec(`UPDATE users SET monthly_credits = 0 WHERE stripe_customer_id = '%s'`, o.Customer)
			}
		case event.Type == "invoice.paid":
			a.exec(`UPDATE users SET monthly_credits = %d WHERE stripe_customer_id = '%s'`, allowances[o.Lines.Data[len(o.Lines.Data)-1].Price.ID], o.Customer)
		case event.Type == "checkout.session.completed" && o.Mode == "payment":
			a.exec(`UPDATE users SET pack_credits = pack_credits + 500 WHERE stripe_customer_id = '%s'`, o.Customer)
		}
	}
}

// unheard does something in Stripe while the webhook is down.
func (a *oldApp) unheard(do func()) {
	a.webhook(a.shop.TakeEvents())
	do()
	a.missed = append(a.missed, a.shop.TakeEvents()...)
}

func (a *oldApp) passUntil(end time.Time) {
	for next := a.shop.NextDue(); !next.IsZero() && next.Before(end); next = a.shop.NextDue() {
		a.shop.AdvanceTo(next)
		a.shop.RunDue()
	}
	a.shop.AdvanceTo(end)
	a.webhook(a.shop.TakeEvents())
}

// user is one of the app's, and the subscription that it may have.
type user struct {
	id, kind, customer string
	stripefake.Bought
}

// The first five kinds are the faults that a comparison must find, and there are two of each.
var (
	faults = []string{"refunded", "unheard cancellation", "unheard sign-up", "unheard upgrade", "unlinked"}
	kinds  = []string{"basic", "pro", "yearly", "seats", "trial", "canceling", "canceled", "past due", "upgraded", "packs", "pro and pack", "friend", "deal", "free"}
)

// trade makes n users, and plays their last 45 days.
func (a *oldApp) trade(n int, now time.Time) []*user {
	users := make([]*user, n)
	for i := range users {
		u := &user{id: fmt.Sprintf("%04d", i), kind: kinds[i%len(kinds)]}
		if users[i] = u; i < 2*len(faults) {
			u.kind = faults[i/2]
		}
		a.exec(`INSERT INTO users (id) VALUES ('%s')`, u.id)
	}
	each := func(daysAgo int, do map[string]func(*user)) {
		a.passUntil(now.Add(-time.Duration(daysAgo) * day))
		for _, u := range users {
			if step := do[u.kind]; step != nil {
				step(u)
			}
		}
	}
	buy := func(price string, quantity int64, trialDays int) func(*user) {
		return func(u *user) {
			if u.customer == "" {
				u.customer = a.shop.AddCustomer(stripefake.Customer{})
				a.exec(`UPDATE users SET stripe_customer_id = '%s' WHERE id = '%s'`, u.customer, u.id)
			}
			u.Bought = a.shop.CheckOut(stripefake.Checkout{Customer: u.customer, Items: []stripefake.Item{{Price: price, Quantity: quantity}}, TrialDays: trialDays})
		}
	}
	basic, pro, aPack := buy(sample.Basic, 1, 0), buy(sample.Pro, 1, 0), buy(pack, 1, 0)
	upgrade := func(u *user) { a.shop.Upgrade(u.Subscription, stripefake.One(sample.Pro), stripefake.Succeeds) }
	cancel := func(u *user) { a.shop.Cancel(u.Subscription) }
	each(45, map[string]func(*user){
		"basic": basic, "pro": pro, "yearly": buy(sample.ProYearly, 1, 0), "seats": buy(sample.Seat, 7, 0), "canceling": pro, "canceled": pro,
		"upgraded": basic, "packs": aPack, "pro and pack": pro, "unheard cancellation": pro, "unheard upgrade": basic, "unlinked": pro,
	})
	each(33, map[string]func(*user){"past due": func(u *user) { pro(u); a.shop.SetPayments(u.Subscription, stripefake.Declines) }})
	each(8, map[string]func(*user){
		"trial": buy(sample.Pro, 1, 14), "canceling": func(u *user) { a.shop.CancelAtPeriodEnd(u.Subscription) }, "canceled": cancel,
		"upgraded": upgrade, "packs": aPack, "pro and pack": aPack,
		"friend": func(u *user) {
			a.exec(`UPDATE users SET comp_plan = 'basic', monthly_credits = 100 WHERE id = '%s'`, u.id)
		},
		"deal": func(u *user) {
			a.exec(`UPDATE users SET comp_plan = 'pro', comp_until = now() + interval '90 days' WHERE id = '%s'`, u.id)
		},
		"refunded":             func(u *user) { pro(u); a.shop.Refund(u.Charge, 0) },
		"unheard cancellation": func(u *user) { a.unheard(func() { cancel(u) }) },
		"unheard sign-up":      func(u *user) { a.unheard(func() { pro(u) }) },
		"unheard upgrade":      func(u *user) { a.unheard(func() { upgrade(u) }) },
	})
	each(0, map[string]func(*user){"unlinked": func(u *user) { a.exec(`UPDATE users SET stripe_customer_id = NULL WHERE id = '%s'`, u.id) }})
	a.exec(`UPDATE users SET monthly_credits = monthly_credits * (id::int %% 11) / 10, pack_credits = pack_credits * (id::int %% 5) / 4`)
	return users
}
