package sandbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// purchase is what the stand-in has for a subscription or an order. The other of the two is zero.
type purchase struct {
	id    string
	sub   stripefake.SubscriptionState
	order stripefake.OrderState
}

// purchase finds a purchase by its own id, or a subscription by its Checkout Session's.
func (s *Sandbox) purchase(id string) (p purchase, err error) {
	if id == "" {
		return p, badInput("purchase is missing: give the one that buy answered")
	}
	p.id = id
	if stripefake.Try(func() { p.order = s.Shop.OrderState(id) }) == nil {
		if p.order.Subscription == "" {
			return p, nil
		}
		p = purchase{id: p.order.Subscription}
	}
	if stripefake.Try(func() { p.sub = s.Shop.SubscriptionState(p.id) }) != nil {
		return p, notFound("there is no purchase %q: give the one that buy answered, which is a subscription (sub_…) or an order (cs_…)", id)
	}
	return p, nil
}

// subscription finds a subscription that has not ended.
func (s *Sandbox) subscription(id string) (stripefake.SubscriptionState, error) {
	switch p, err := s.purchase(id); {
	case err != nil:
		return p.sub, err
	case p.sub.ID == "":
		return p.sub, impossible("%s is a one-time order, which can be paid, refunded or disputed, but not changed or canceled", id)
	case !p.sub.EndedAt.IsZero():
		return p.sub, impossible("%s has ended; it can still be refunded or disputed, or the account can buy again", id)
	default:
		return p.sub, nil
	}
}

func (p purchase) reference() entitlement.AccountID {
	return entitlement.AccountID(cmp.Or(p.sub.ClientReferenceID, p.order.ClientReferenceID))
}

// pastPaying reports whether no payment for it can be made any more.
func (p purchase) pastPaying() bool {
	if p.sub.ID == "" {
		return p.order.Status == "expired" || p.order.Status == "complete" && p.order.IntentStatus == "requires_payment_method"
	}
	return !p.sub.EndedAt.IsZero() && !slices.ContainsFunc(p.sub.Invoices, func(i stripefake.InvoiceState) bool { return i.Status == "open" })
}

// payments returns the charges that took money, newest first, or else a refusal.
func (p purchase) payments() ([]stripefake.ChargeState, error) {
	charges := p.order.Charges
	for _, invoice := range p.sub.Invoices {
		charges = append(charges, invoice.Charges...)
	}
	charges = slices.DeleteFunc(charges, func(c stripefake.ChargeState) bool { return !c.Captured })
	if slices.Reverse(charges); len(charges) == 0 {
		return nil, impossible("%s has no successful payment yet; pay for it by card, or advance until its trial ends or its debit clears", p.id)
	}
	return charges, nil
}

func (b Buy) play(ctx context.Context, s *Sandbox, result *Result) error {
	if err := b.Account.Check(); err != nil && (b.Account != "" || b.Email == "") {
		return badInput("%v; give an account, or an email alone for a purchase that is nobody's", err)
	}
	prices, err := s.prices(ctx)
	if err != nil {
		return err
	}
	price, priceErr := prices.find(b.Plan, cmp.Or(b.Interval, prices.usualInterval(b.Plan)))
	outcome, payErr := cmp.Or(b.Pay, Card).outcome()
	quantity, quantityErr := quantityOr(b.Quantity, 1)
	trialDays, trialErr := b.trialDays(intervalOf(price))
	if err := cmp.Or(priceErr, payErr, quantityErr, trialErr); err != nil {
		return err
	}
	checkout := stripefake.Checkout{
		Customer: s.customerFor(b), Email: b.Email, ClientReferenceID: string(b.Account),
		Items: []stripefake.Item{{Price: prices.add(price), Quantity: quantity}}, TrialDays: trialDays, Payment: outcome,
	}
	if b.Account != "" && intervalOf(price) != Once {
		// A Checkout whose payment is declined stays open, and so names nobody.
		checkout.SubscriptionMetadata = map[string]string{prices.AccountKey: string(b.Account)}
	}
	bought := s.Shop.CheckOut(checkout)
	id := cmp.Or(bought.Subscription, bought.Session)
	s.Shop.SetPayments(id, outcome)
	*result = Result{Purchase: id, Customer: bought.Customer, CheckoutSession: bought.Session}
	return nil
}

func (b Buy) trialDays(interval Interval) (int, error) {
	if b.Trial == "" {
		return 0, nil
	}
	switch trial, err := catalog.ParseDuration(b.Trial); {
	case err != nil || trial%entitlement.Day != 0 || trial > maxTrialDays*entitlement.Day:
		return 0, badInput("trial must be a whole number of days or weeks, such as 14d, and at most %dd; not %q", maxTrialDays, b.Trial)
	case trial > 0 && interval == Once:
		return 0, badInput("a one-time order has no trial: leave trial out, or make the interval month or year")
	default:
		return int(trial / entitlement.Day), nil
	}
}

// customerFor gives each account one customer. A buyer with no account is left to Checkout.
func (s *Sandbox) customerFor(b Buy) string {
	account := string(b.Account)
	if account != "" && s.memory.Customers[account] == "" {
		s.memory.Customers[account] = s.Shop.AddCustomer(stripefake.Customer{Email: b.Email})
	}
	return s.memory.Customers[account]
}

func (c Change) play(ctx context.Context, s *Sandbox, result *Result) error {
	sub, err := s.subscription(c.Purchase)
	switch {
	case err != nil:
		return err
	case c == Change{Purchase: c.Purchase, Proration: c.Proration}:
		return badInput("give at least one of plan, quantity, interval, pay and new_anchor")
	case c.Interval == Once:
		return badInput("a subscription's interval is month or year; for a one-time order, buy with the interval once")
	case sub.Status == "incomplete":
		return impossible("the first payment of %s has not been made; pay for it by card first", sub.ID)
	}
	prices, err := s.prices(ctx)
	if err != nil {
		return err
	}
	var priceErr, payErr, quantityErr error
	item, outcome := &sub.Items[0], sub.Payments
	price, _ := s.Shop.Price(item.Price)
	plan := prices.planOf(price)
	if wanted, interval := cmp.Or(c.Plan, plan), cmp.Or(c.Interval, intervalOf(price)); wanted != plan || interval != intervalOf(price) {
		price, priceErr = prices.find(wanted, interval)
	}
	if c.Pay != "" {
		outcome, payErr = c.Pay.outcome()
	}
	item.Quantity, quantityErr = quantityOr(c.Quantity, item.Quantity)
	proration, prorationErr := cmp.Or(c.Proration, AlwaysInvoice).behavior()
	if err := cmp.Or(priceErr, payErr, quantityErr, prorationErr); err != nil {
		return err
	}
	item.Price = prices.add(price)
	s.Shop.Change(sub.ID, stripefake.Change{
		Items: sub.Items, Proration: proration, Payment: outcome, ResetAnchor: c.NewAnchor, EndTrial: c.NewAnchor && sub.Status == "trialing",
	})
	s.Shop.SetPayments(sub.ID, outcome)
	result.Purchase = sub.ID
	return nil
}

func (c Cancel) play(_ context.Context, s *Sandbox, result *Result) error {
	sub, err := s.subscription(c.Purchase)
	switch {
	case err != nil:
	case c.AtPeriodEnd:
		s.Shop.CancelAtPeriodEnd(sub.ID)
	default:
		s.Shop.Cancel(sub.ID)
	}
	result.Purchase = sub.ID
	return err
}

func (pay Pay) play(_ context.Context, s *Sandbox, result *Result) error {
	p, findErr := s.purchase(pay.Purchase)
	outcome, payErr := cmp.Or(pay.Pay, Card).outcome()
	if err := cmp.Or(findErr, payErr); err != nil {
		return err
	}
	if p.pastPaying() {
		return impossible("%s has ended, expired or failed, and has nothing left to pay; buy again", p.id)
	}
	s.Shop.SetPayments(p.id, outcome)
	if outcome != stripefake.Succeeds {
		result.Purchase = p.id
		return nil
	}
	if p.order.Status == "open" {
		result.Purchase = cmp.Or(s.Shop.PayCheckout(p.id, outcome).Subscription, p.id)
		s.Shop.SetPayments(result.Purchase, outcome)
		return nil
	}
	if p.order.IntentStatus == "processing" {
		s.Shop.SettleDebit(p.order.PaymentIntent, true)
	}
	for _, invoice := range p.sub.Invoices {
		if invoice.IntentStatus == "processing" {
			s.Shop.SettleDebit(invoice.PaymentIntent, true)
		} else if invoice.Status == "open" {
			s.Shop.Pay(invoice.ID)
		}
	}
	result.Purchase = p.id
	return nil
}

func (r Refund) play(_ context.Context, s *Sandbox, result *Result) error {
	p, err := s.purchase(r.Purchase)
	if err != nil {
		return err
	}
	payments, err := p.payments()
	if err != nil {
		return err
	}
	latest := payments[0]
	amount := *cmp.Or(r.Amount, &latest.Refundable)
	switch {
	case latest.Refundable == 0:
		return impossible("the latest payment of %s has been refunded in full already", p.id)
	case len(latest.Disputes) > 0 && latest.Disputes[0].Status != string(Won):
		return impossible("the latest payment of %s is disputed, and Stripe refunds it only once the dispute is won", p.id)
	case amount < 1 || amount > latest.Refundable:
		return badInput("amount must be from 1 to %d cents, which is what is left of the latest payment", latest.Refundable)
	}
	s.Shop.Refund(latest.ID, amount)
	result.Purchase = p.id
	return nil
}

// play acts on the dispute that is open, or else on the latest payment.
func (d Dispute) play(_ context.Context, s *Sandbox, result *Result) error {
	p, err := s.purchase(d.Purchase)
	if err = cmp.Or(err, oneOf("outcome", d.Outcome, Open, Won, Lost)); err != nil {
		return err
	}
	payments, err := p.payments()
	if err != nil {
		return err
	}
	open := slices.IndexFunc(payments, func(c stripefake.ChargeState) bool {
		return len(c.Disputes) > 0 && c.Disputes[0].Status == "needs_response"
	})
	charge := payments[max(open, 0)]
	var dispute string
	switch {
	case len(charge.Disputes) == 0:
		dispute = s.Shop.Dispute(charge.ID)
	case d.Outcome == Open:
		return impossible("the payment %s is disputed already; the outcome can be won or lost", charge.ID)
	default:
		dispute = charge.Disputes[0].ID
	}
	if d.Outcome != Open {
		s.Shop.SetDisputeStatus(dispute, string(d.Outcome))
	}
	result.Purchase = p.id
	return nil
}
