package sandbox

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// addSamples gives the sandbox its sample customers, on the plans of its catalogue.
func (s *Sandbox) addSamples(ctx context.Context) error {
	prices, err := s.prices(ctx)
	if err != nil {
		return err
	}
	offer := prices.sampleOffer()
	for _, p := range sample.Prices() {
		// A seeded sandbox lists none of the shop's prices, but one of the samples buys a price that no plan matches.
		p.Inline, p.LookupKey = true, ""
		prices.add(p)
	}
	err = offer.Customers(ctx, s.Shop, s.Desk, func() error {
		defer s.ApplyQueued(ctx)
		return s.deliver(ctx)
	})
	if err != nil {
		return err
	}
	if err := s.Reconciler.Chores(ctx); err != nil {
		return err
	}
	// The samples' past is not news to the app, and to this outbox every channel is off.
	_, err = (&notify.Outbox{Store: s.Store}).DiscardSwitchedOff(ctx)
	return err
}

// sampleOffer chooses what the sample customers buy: the shop's own prices where
// the catalogue matches them, and otherwise its smallest and its largest plan.
func (l priceList) sampleOffer() sample.Offer {
	offer, plans := sample.ShopOffer, l.forSale()
	if len(plans) == 0 {
		offer.Plan = ""
		return offer
	}
	narrow := func(keep func(plan string) bool) []string {
		if kept := slices.DeleteFunc(slices.Clone(plans), func(plan string) bool { return !keep(plan) }); len(kept) > 0 {
			return kept
		}
		return plans
	}
	choose := func(id *string, plan string, interval Interval) {
		if own, _ := l.shop.Price(*id); l.planOf(own) == "" {
			*id = l.add(l.samplePrice(plan, interval))
		}
	}
	recurring := narrow(func(plan string) bool { return l.usualInterval(plan) != Once })
	passes := narrow(func(plan string) bool { return l.Plans[plan].Duration > 0 })
	lasting := narrow(func(plan string) bool { return l.Plans[plan].Duration == 0 && l.usualInterval(plan) == Once })
	choose(&offer.Basic, recurring[0], Month)
	choose(&offer.Pro, recurring[len(recurring)-1], Month)
	choose(&offer.Pass, passes[0], Once)
	choose(&offer.Lifetime, lasting[len(lasting)-1], Once)
	pro, _ := l.shop.Price(offer.Pro)
	offer.Plan = l.planOf(pro)
	return offer
}

// samplePrice makes up a price that a plan matches. It takes none of the catalogue's
// price ids, whose intervals are for the app to settle: a lookup key matches as well.
func (l priceList) samplePrice(plan string, interval Interval) stripefake.Price {
	p, matches := l.madeUp(plan, "price_sample_"+slug(plan)+"_"+string(interval), interval), l.Plans[plan].Match
	p.Archived, p.Currency = true, "" // It is on no pricing page, and a sample can change from one to another.
	if i := slices.IndexFunc(matches, isProduct); i >= 0 {
		p.Product = matches[i]
	} else {
		p.LookupKey, p.Inline = matches[0], true
	}
	return p
}
