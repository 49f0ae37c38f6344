package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Verb is something that can be done in a sandbox: a Buy, an Advance and so on.
type Verb interface {
	// play does it, with both locks held. It notes in result any purchase that it was about, or any time that the clock is to move to.
	play(ctx context.Context, s *Sandbox, result *Result) error
}

// Do plays a verb, and returns once its events have been applied and the
// notifications tried. Misuse is a *Refusal.
func (s *Sandbox) Do(ctx context.Context, verb Verb) (result Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.play(ctx, verb, &result); err != nil {
		return result, err
	}
	// Every verb ends by settling, and an advance on the way too.
	if err := cmp.Or(s.advanceTo(ctx, result.Now), s.flush(ctx)); err != nil {
		return result, err
	}
	result.Now = s.Now()
	if result.Purchase != "" {
		result.Entitlements, err = s.entitlementsOf(ctx, result.Purchase)
	}
	return result, err
}

func (s *Sandbox) play(ctx context.Context, verb Verb, result *Result) (err error) {
	s.state.Lock()
	defer s.state.Unlock()
	s.learned = true
	s.Shop.RunDue()
	if misuse := stripefake.Try(func() { err = verb.play(ctx, s, result) }); misuse != nil {
		return impossible("%v", misuse)
	}
	return err
}

// entitlementsOf answers for a purchase's account, which is its Checkout's until paidup has heard of it.
func (s *Sandbox) entitlementsOf(ctx context.Context, id string) (*entitlement.Answer, error) {
	stored, err := record.Fetch(ctx, s.Store, record.NewPurchase(id))
	if err != nil {
		return nil, err
	}
	account := stored.Owner.Account
	if !stored.Exists() {
		p, err := s.purchase(id)
		if err != nil {
			return nil, err
		}
		account = p.reference()
	}
	if account == "" {
		return nil, nil
	}
	answer, err := s.Reader.Answer(ctx, account, s.Now())
	return &answer, err
}

func (s *Sandbox) prices(ctx context.Context) (priceList, error) {
	current, err := s.Reader.Catalog(ctx)
	if err != nil {
		return priceList{}, fmt.Errorf("read the catalogue: %w", err)
	}
	return priceList{current.Catalog, s.Shop}, nil
}

func (a Advance) play(_ context.Context, s *Sandbox, result *Result) (err error) {
	result.Now, err = later(s.Now(), a.By)
	return err
}

func (w Webhooks) play(_ context.Context, s *Sandbox, _ *Result) error {
	err := oneOf("mode", w.Mode, webhookModes...)
	if err == nil {
		s.memory.Webhooks = w.Mode
	}
	return err
}

var stripeID = regexp.MustCompile(`^[\w.-]{1,200}$`)

func (p Price) play(_ context.Context, s *Sandbox, _ *Result) error {
	switch err := oneOf("interval", p.Interval, intervals...); {
	case err != nil:
		return err
	case !stripeID.MatchString(p.ID) || !stripeID.MatchString(cmp.Or(p.Product, p.ID)):
		return badInput("id and product must be Stripe ids, such as price_123 and prod_123")
	case p.Amount < 0 || p.Amount > maxAmount:
		return badInput("amount must be from 0 to %d cents", maxAmount)
	}
	price := catalog.SeedPrice{ID: p.ID, LookupKey: p.LookupKey, Amount: p.Amount, Interval: string(p.Interval.recurring())}
	if known, exists := s.Shop.Price(p.ID); exists && known.LookupKey != p.LookupKey {
		return impossible("price %s already has the lookup key %q. Declare a price before it is first used", p.ID, known.LookupKey)
	}
	return s.declare(catalog.Seed{{ID: cmp.Or(p.Product, "prod_sandbox_"+p.ID), Prices: []catalog.SeedPrice{price}}})
}

func (Reset) play(ctx context.Context, s *Sandbox, _ *Result) error {
	if err := s.Purge(ctx); err != nil {
		return fmt.Errorf("empty the queues: %w", err)
	}
	s.Shop.Reset()
	s.Table.Clear(record.AllAPIKeys().Partition, record.NewCatalogHead().Key.Partition, record.NewEmailTemplate().Key.Partition)
	defer s.Shop.TakeForwarded() // The declared prices are not news to the app.
	return s.start(ctx)
}

func (Reconcile) play(ctx context.Context, s *Sandbox, _ *Result) error {
	_, err := s.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
	if busy, ok := errors.AsType[*reconcile.BusyError](err); ok {
		return impossible("%v", busy)
	}
	return err
}

func (Clock) play(context.Context, *Sandbox, *Result) error { return nil }
