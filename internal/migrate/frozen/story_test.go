package frozen

import (
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// installation is what a story does besides using Stripe. None of it changes Stripe, so a replay leaves it out.
type installation interface {
	// settle applies Stripe's new events and does the chores.
	settle()
	push(catalog string)
	// post calls the API, and returns the id in its reply.
	post(path, body string) string
	// operate does, once each, all that leaves another kind of record.
	operate()
}

type story struct {
	installation
	shop   *stripefake.Stripe
	format int
	// subs holds each account's subscription, and renewing lists those that are paid for on the first of each month.
	subs     map[string]stripefake.Bought
	renewing []string
}

const (
	licence = "price_Licence"
	big     = "price_Big"
	small   = "price_Small"
	rolling = "price_Rolling"
	pack    = "price_Pack"
)

const plans = `
plans:
  basic: {match: [prod_Basic], features: {projects: 10}}
  pro: {match: [prod_Pro], features: {export: true, projects: 50}}
  seats: {match: [prod_Seat], features: {seats: quantity}}
  pass: {match: [price_Pass30], duration: 30d, features: {export: true}}
  lifetime: {match: [price_Lifetime], features: {export: true, projects: 20}}
  licence: {match: [price_Licence], duration: 365d, features: {seats: quantity}}
`

const creditPlans = plans + `
  small: {match: [price_Small], features: {tokens: {credits: 1000, every: month}}}
  big: {match: [price_Big], features: {tokens: {credits: 10000, every: month}}}
  rolling: {match: [price_Rolling], features: {tokens: {credits: 1000, every: month, expires: 90d}}}
  pack: {match: [price_Pack], features: {tokens: {credits: 500, expires: 365d}}}
free: {projects: 1, tokens: {credits: 20, every: month}}
notify: [payment.succeeded, trial.ending]
`

// accounts lists those that a format's story has.
func accounts(format int) []string {
	all := []string{
		"paying", "upgraded", "past-due", "declined-change", "yearly", "trial", "canceling", "canceled", "given-up", "refunded", "disputed",
		"passes", "licensed", "linked", "unmapped", "erased", "granted", "revoked", "invoiced", "debit", "bounced",
	}
	if format >= 2 {
		all = append(all, "rollover", "more", "less", "debtor", "packs", "free", "credit-trial", "credit-grant", "credit-late", "claimer", "extras")
	}
	return all
}

// play runs from 1 January to 5 March.
func play(shop *stripefake.Stripe, in installation, format int) {
	s := &story{installation: in, shop: shop, format: format, subs: map[string]stripefake.Bought{}}
	shop.AddPrice(stripefake.Price{ID: licence, Product: "prod_000007", Amount: 1000})
	shop.AddPrice(stripefake.Price{ID: pack, Product: "prod_000008", Amount: 1000})
	shop.AddPrice(stripefake.Price{ID: small, Product: "prod_000009", Amount: 2000, Interval: stripefake.Month})
	shop.AddPrice(stripefake.Price{ID: big, Product: "prod_000010", Amount: 20000, Interval: stripefake.Month})
	shop.AddPrice(stripefake.Price{ID: rolling, Product: "prod_000011", Amount: 2000, Interval: stripefake.Month})
	s.push(plans + "free: {projects: 1}\n")
	s.settle()
	if format >= 2 {
		s.push(creditPlans + "policy: {other_payments: apply}\n")
		s.push(creditPlans)
	}
	s.january()
	s.renew(time.February)
	s.february()
	s.renew(time.March, "past-due", "credit-late")
	s.march()
	s.operate()
}

func (s *story) on(month time.Month, day int) {
	s.settle()
	s.shop.AdvanceTo(apptest.Start.AddDate(0, int(month)-1, day-1))
	s.settle()
}

func (s *story) buy(account, price string, quantity int64) stripefake.Bought {
	defer s.settle()
	return s.shop.CheckOut(stripefake.Checkout{Items: []stripefake.Item{{Price: price, Quantity: quantity}}, ClientReferenceID: account})
}

func (s *story) subscribe(price string, accounts ...string) {
	for _, account := range accounts {
		s.subs[account], s.renewing = s.buy(account, price, 1), append(s.renewing, account)
	}
}

func (s *story) change(account, price string, proration stripefake.Proration, payment stripefake.Outcome) {
	s.shop.Change(s.subs[account].Subscription, stripefake.Change{Items: stripefake.One(price), Proration: proration, Payment: payment})
	s.settle()
}

func (s *story) spend(account, amount string) string {
	return s.post("/v1/credits/spend", `{"account":"`+account+`","feature":"tokens","note":"a job","amount":`+amount+`}`)
}

func (s *story) grant(account, terms string) string {
	return s.post("/v1/grants", `{"account":"`+account+`","reason":"goodwill",`+terms+`}`)
}

func (s *story) renew(month time.Month, declined ...string) {
	s.on(month, 1)
	outcomes := map[string]stripefake.Outcome{}
	for _, account := range declined {
		outcomes[account] = stripefake.Declines
	}
	for _, account := range s.renewing {
		s.shop.Attempt(s.shop.Renew(s.subs[account].Subscription), outcomes[account])
		s.settle()
	}
}

func (s *story) january() {
	s.subscribe(sample.Pro, "paying", "past-due", "canceling")
	s.subs["given-up"], s.renewing = s.buy("", sample.Pro, 1), append(s.renewing, "given-up")
	s.subscribe(sample.Basic, "upgraded", "declined-change")
	s.subscribe(sample.Unmapped, "unmapped")
	s.subs["yearly"], s.subs["canceled"] = s.buy("yearly", sample.ProYearly, 1), s.buy("canceled", sample.Pro, 1)
	s.shop.Refund(s.subs["paying"].Charge, 100)
	s.shop.Refund(s.buy("refunded", sample.Lifetime, 1).Charge, 0)
	s.buy("licensed", licence, 10)
	s.buy("erased", sample.Lifetime, 1)
	s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), Email: "Guest@example.com"})
	s.subs["linked"] = s.buy("", sample.ProYearly, 1)
	for _, account := range []string{"linked", "given-up"} {
		s.post("/v1/links", `{"account":"`+account+`","stripe_id":"`+s.subs[account].Customer+`"}`)
	}
	s.buy("passes", sample.Pass, 1)
	for range 6 {
		s.grant("passes", `"plan":"basic","for":"2d"`)
	}
	s.post("/v1/grants/"+s.grant("revoked", `"plan":"pro","forever":true`)+"/revoke", `{"reason":"a mistake"}`)
	s.subs["granted"] = s.shop.TakePayment(stripefake.Payment{Amount: 4900})
	s.grant("granted", `"plan":"pro","forever":true,"evidence":"ticket 1","notified":true,"payment":"`+s.subs["granted"].PaymentIntent+`"`)
	if s.format >= 2 {
		s.subscribe(rolling, "rollover")
		s.subscribe(small, "more", "credit-late")
		s.subscribe(big, "less", "debtor")
		s.spend("rollover", "300")
		for range 3 {
			s.buy("packs", pack, 1)
		}
		s.spend("packs", "700")
		s.grant("extras", `"features":{"projects":500},"quantity":2,"from":"2027-04-01","for":"30d"`)
	}
	s.on(time.January, 11)
	s.change("upgraded", sample.Pro, stripefake.AlwaysInvoice, stripefake.Succeeds)
	s.shop.Cancel(s.subs["canceled"].Subscription)
}

func (s *story) february() {
	s.buy("passes", sample.Pass, 2)
	if s.format >= 2 {
		s.spend("rollover", "900")
		s.spend("debtor", "10000")
		s.spend("credit-late", "250")
		s.post("/v1/credits/release", `{"account":"packs","amount":50,"spend":"`+s.spend("packs", "150")+`"}`)
		s.shop.Refund(s.buy("packs", pack, 2).Charge, 0)
		s.grant("credit-grant", `"plan":"small","for":"90d"`)
	}
	s.on(time.February, 27)
	s.shop.Dispute(s.buy("disputed", sample.Pass, 1).Charge)
	s.shop.Bill(stripefake.Invoice{Lines: []stripefake.Line{{Price: sample.Lifetime}}, Metadata: map[string]string{"account_id": "invoiced"}})
	bounced := s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "bounced", Payment: stripefake.Processing})
	s.shop.SettleDebit(bounced.PaymentIntent, false)
	s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "trial", TrialDays: 14})
	if s.format >= 2 {
		s.change("debtor", small, stripefake.NoProration, stripefake.Succeeds)
		s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(small), ClientReferenceID: "credit-trial", TrialDays: 14})
	}
}

func (s *story) march() {
	s.on(time.March, 2)
	s.shop.CancelAtPeriodEnd(s.subs["canceling"].Subscription)
	s.change("declined-change", sample.Pro, stripefake.AlwaysInvoice, stripefake.Declines)
	s.change("given-up", sample.ProYearly, stripefake.AlwaysInvoice, stripefake.Declines)
	s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Basic), ClientReferenceID: "debit", Payment: stripefake.Processing})
	if s.format >= 2 {
		s.spend("more", "400")
		s.spend("less", "500")
		s.spend("rollover", "100")
		s.spend("free", "5")
		s.spend("credit-trial", "600")
		s.spend("credit-grant", "10")
		s.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), Email: "claimer@example.com"})
	}
	s.on(time.March, 4)
	s.shop.CancelWith(s.subs["given-up"].Subscription, stripefake.Cancellation{Reason: stripefake.PaymentFailed})
	if s.format >= 2 {
		s.change("more", big, stripefake.AlwaysInvoice, stripefake.Succeeds)
		s.change("less", small, stripefake.AlwaysInvoice, stripefake.Succeeds)
		s.spend("more", "2000")
		s.post("/v1/claims", `{"account":"claimer","email":"claimer@example.com"}`)
	}
	s.on(time.March, 5)
}
