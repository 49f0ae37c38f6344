package main

import "crypto/rand"

var stories = []story{
	{"A renewal", renewal},
	{"A declined upgrade, and then a smaller one", declinedUpgrade},
	{"A pending update", pendingUpdate},
	{"Two changes before an invoice", twoChanges},
	{"Classic mode", classicMode},
	{"A switch to yearly", switchToYearly},
	{"Trials", trials},
	{"Tiers", tiers},
	{"A lookup key moves", lookupKey},
	{"A migrated subscription", migrated},
	{"An amount too small to charge", tooSmall},
	{"A cancellation with proration", proratedCancellation},
	{"An end with prorations waiting", endWithProrations},
	{"Stripe gives up", givingUp},
	{"Paused collection", pausedCollection},
	{"An overdue emailed invoice", overdue},
	{"An invoice with several payments", severalPayments},
	{"A refund that fails", failedRefund},
	{"A change in the portal", portalChange},
	{"A manual capture", manualCapture},
	{"Managed Payments", managedPayments},
}

const (
	atOnce        = "always_invoice"
	withTheNext   = "create_prorations"
	never         = "none"
	creditedItems = ".proration_details.credited_items"
)

func renewal(p *play) {
	s := p.subscribe(p.monthly(2000))
	end := s.periodEnd()
	p.advanceTo(end + 60)
	r := s.read()
	p.believe("The period moves on, and the status stays active, while the invoice is a draft", r, "current_period_start", end, "status", "active", "latest_invoice.status", "draft")
	p.believe("A draft has no ending balance", r, "latest_invoice.ending_balance", "null")
	p.believe("The time that is bought is on the line, which names its item", r, "latest_invoice.period_end", end,
		line(r, 2000)+".period.end", r.at("current_period_end"), line(r, 2000)+".subscription_item", s.item)
	p.advanceTo(end + 2*hour)
	p.believe("It is paid within two hours", s.read(), "latest_invoice.status", "paid", "latest_invoice.billing_reason", "subscription_cycle")
}

func declinedUpgrade(p *play) {
	s := p.subscribe(p.monthly(2000))
	p.useCard(decliningCard)
	s.halfway()
	declined := s.change(atOnce, "quantity", 10)
	p.believe("An upgrade applies though its payment fails", declined, "items.data.0.quantity", 10, "latest_invoice.status", "open", "status", "past_due")
	r := s.change(atOnce, "quantity", 9)
	p.believe("Time that was never paid for is credited, and the credit names its line", r,
		line(r, -10000)+creditedItems+".invoice_line_items.0", declined.at(line(declined, 10000)+".id"))
	p.believe("The invoice is paid with nothing, and its negative total goes to the balance", r, "latest_invoice.status", "paid",
		"latest_invoice.total", -1000, "latest_invoice.amount_due", 0, "latest_invoice.ending_balance", -1000, "customer.balance", -1000)
	p.believe("That makes the subscription active again", r, "status", "active")
	r = s.change(atOnce, "quantity", 20)
	p.believe("The balance pays part of the next invoice", r, "latest_invoice.starting_balance", -1000, "latest_invoice.amount_due", 10000, "customer.balance", 0)
	p.post("invoices/" + r.at("latest_invoice.id") + "/void")
	p.believe("Voiding that invoice gives the balance back", s.read(), "customer.balance", -1000)
}

func pendingUpdate(p *play) {
	small, large := p.monthly(2000), p.monthly(6000)
	s := p.subscribe(small)
	p.useCard(decliningCard)
	r := s.change(atOnce, "price", large, "payment_behavior", "pending_if_incomplete")
	p.believe("Until it is paid, the items and the status stay as they were", r, "items.data.0.price.id", small, "status", "active", "pending_update.subscription_items.0.price.id", large)
	p.post("invoices/"+r.at("latest_invoice.id")+"/pay", "payment_method", p.attach(goodCard))
	p.believe("Paying applies it, and the item keeps its id", s.read(), "items.data.0.price.id", large, "items.data.0.id", s.item, "pending_update", "null")
}

func twoChanges(p *play) {
	s := p.subscribe(p.monthly(2000))
	first := s.read().at("latest_invoice.id")
	s.halfway()
	s.change(withTheNext, "quantity", 3)
	p.believe("By default a change makes no invoice", s.change(withTheNext, "quantity", 2), "latest_invoice.id", first)
	r := s.renew()
	p.believe("A credit for an invoiced line names it", r, line(r, -1000)+creditedItems+".invoice", first)
	p.believe("A credit for a debit that was still pending names nothing", r, line(r, -3000)+".proration", true, line(r, -3000)+creditedItems, "null")
	p.believe("A proration cannot be discounted", r, line(r, 3000)+".discountable", false)
}

func classicMode(p *play) {
	s := p.subscribe(p.monthly(2000), "billing_mode[type]", "classic")
	s.change(never, "price", p.monthly(6000))
	s.halfway()
	r := s.change(atOnce, "quantity", 2)
	p.believe("A price that was never billed is credited", r, line(r, -3000)+".proration", true)
	r = s.change(withTheNext, "price", p.price("unit_amount", 50000, "recurring[interval]", "year"))
	p.believe("A change of interval moves the anchor, and is invoiced at once", r, "billing_cycle_anchor", p.now, line(r, 50000)+".period.start", p.now)
}

func trials(p *play) {
	s := p.subscribe(p.monthly(2000), "trial_period_days", 14)
	p.advanceTo(p.now + 3*day)
	p.believe("Ending a trial early bills a whole period from then", s.update("trial_end", "now"), "status", "active", "trial_end", p.now,
		"current_period_start", p.now, "latest_invoice.amount_paid", 2000, "latest_invoice.billing_reason", "subscription_update")
	p.advanceTo(p.now + 2*day)
	end := s.periodEnd() + 7*day
	r := s.update("trial_end", end, "proration_behavior", never)
	p.believe("A trial_end on a paying subscription starts a trial, and moves the anchor", r, "status", "trialing", "trial_start", p.now, "current_period_end", end, "billing_cycle_anchor", end)
	p.believe("It makes an invoice for nothing", r, "latest_invoice.total", 0, line(r, 0)+".period.end", end)
}

func tiers(p *play) {
	s := p.subscribe(p.price("recurring[interval]", "month", "billing_scheme", "tiered", "tiers_mode", "graduated", "tiers[0][up_to]", 10,
		"tiers[0][unit_amount]", 100, "tiers[0][flat_amount]", 5000, "tiers[1][up_to]", "inf", "tiers[1][unit_amount]", 300), "items[0][quantity]", 12)
	r := s.read()
	p.believe("Each tier has a line with its own units, and a flat amount one with none", r,
		line(r, 1000)+".quantity", 10, line(r, 600)+".quantity", 2, line(r, 5000)+".quantity", 0, line(r, 600)+".subscription_item", s.item)
	s.halfway()
	r = s.change(atOnce, "quantity", 14)
	p.believe("A proration is one line for the whole quantity", r, line(r, -3300)+".quantity", 12, line(r, 3600)+".quantity", 14)
}

func lookupKey(p *play) {
	key := "stripecheck_" + rand.Text()
	s := p.subscribe(p.monthly(2000, "lookup_key", key))
	p.monthly(3000, "lookup_key", key, "transfer_lookup_key", true)
	p.believe("An old subscriber's price then shows no key", s.read(), "items.data.0.price.lookup_key", "null")
}

func migrated(p *play) {
	anchor := p.now + 10*day
	s := p.subscribe(p.monthly(2000), "billing_cycle_anchor", anchor, "proration_behavior", never)
	p.believe("With a future anchor and no proration, it is active and has no invoice", s.read(), "status", "active", "latest_invoice", "null", "current_period_end", anchor)
	p.believe("Its first invoice is a renewal", s.renew(), "latest_invoice.billing_reason", "subscription_cycle", "latest_invoice.amount_paid", 2000)
}

func tooSmall(p *play) {
	s := p.subscribe(p.monthly(40))
	p.believe("It is paid with no charge, and left on the balance", s.read(), "latest_invoice.status", "paid", "latest_invoice.charge", "null", "latest_invoice.ending_balance", 40)
	p.believe("The next invoice collects it", s.renew(), "latest_invoice.amount_paid", 80)
}

func proratedCancellation(p *play) {
	s := p.subscribe(p.monthly(2000))
	s.halfway()
	r := s.cancel("prorate", true, "invoice_now", true)
	p.believe("The reason is that it was requested", r, "cancellation_details.reason", "cancellation_requested", "ended_at", p.now)
	p.advanceTo(p.now + 2*hour)
	p.believe("The unused time goes to the balance, by a last invoice", s.read(), "latest_invoice.total", -1000, "customer.balance", -1000)
	p.believe("That invoice's reason is an update", r, "latest_invoice.billing_reason", "subscription_update")
}

func endWithProrations(p *play) {
	s := p.subscribe(p.monthly(2000))
	s.halfway()
	s.change(withTheNext, "quantity", 3)
	p.believe("An end that is scheduled has its reason already", s.update("cancel_at_period_end", true), "status", "active", "cancellation_details.reason", "cancellation_requested")
	p.believe("The prorations are collected when it comes", s.renew(), "status", "canceled", "latest_invoice.amount_paid", 2000, "latest_invoice.lines.data.#", 2)
}

// longestRetries is how long Stripe can be set to go on trying an invoice.
const longestRetries = 62 * day

func givingUp(p *play) {
	s := p.subscribe(p.monthly(2000))
	p.useCard(decliningCard)
	declined := s.renew()
	p.believe("A declined renewal makes it past due", declined, "status", "past_due", "latest_invoice.status", "open")
	p.advanceTo(p.now + longestRetries)
	r := s.read()
	if r.at("status") != "canceled" {
		p.setAside("this account's settings leave it %s; have them cancel a subscription when all retries fail", r.at("status"))
	}
	p.believe("The reason is that a payment failed", r, "cancellation_details.reason", "payment_failed")
	invoice := "invoices/" + declined.at("latest_invoice.id")
	p.post(invoice+"/pay", "payment_method", p.attach(goodCard))
	p.believe("The invoice can still be paid, which does not bring it back", p.get(invoice, "expand[]", "subscription"), "status", "paid", "subscription.status", "canceled")
}

func pausedCollection(p *play) {
	s := p.subscribe(p.monthly(2000))
	s.update("pause_collection[behavior]", "keep_as_draft")
	p.believe("The status stays active, and the renewal a draft", s.renew(), "status", "active", "latest_invoice.status", "draft")
	s.update("pause_collection", "")
	p.advanceTo(p.now + day)
	p.believe("It stays a draft after collection resumes", s.read(), "latest_invoice.status", "draft", "latest_invoice.auto_advance", false)
}
