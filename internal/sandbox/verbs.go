package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Verb is something that can be done in a sandbox: a Buy, an Advance and so on.
type Verb interface {
	// play does it, with s.mu held. It notes in result the purchase that it was about, if any.
	play(ctx context.Context, s *Sandbox, result *Result) error
}

// Do plays a verb, and returns once its events have been applied and the
// notifications tried. Misuse is a *Refusal.
func (s *Sandbox) Do(ctx context.Context, verb Verb) (result Result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Shop.RunDue()
	if misuse := stripefake.Try(func() { err = verb.play(ctx, s, &result) }); misuse != nil {
		return result, impossible("%v", misuse)
	} else if err != nil {
		return result, err
	}
	if err := s.settle(ctx); err != nil {
		return result, err
	}
	result.Now = s.Now()
	if result.Purchase != "" {
		result.Entitlements, err = s.entitlementsOf(ctx, result.Purchase)
	}
	return result, err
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

func (a Advance) play(ctx context.Context, s *Sandbox, _ *Result) error {
	end, err := later(s.Now(), a.By)
	if err != nil {
		return err
	}
	return s.advanceTo(ctx, end)
}

func (w Webhooks) play(_ context.Context, s *Sandbox, _ *Result) error {
	err := oneOf("mode", w.Mode, webhookModes...)
	if err == nil {
		s.webhooks = w.Mode
	}
	return err
}

var stripeID = regexp.MustCompile(`^[\w.-]{1,200}$`)

func (p Price) play(_ context.Context, s *Sandbox, _ *Result) error {
	price := stripefake.Price{
		ID: p.ID, Product: cmp.Or(p.Product, "prod_sandbox_"+p.ID), LookupKey: p.LookupKey, Amount: p.Amount, Interval: p.Interval.recurring(),
	}
	known, exists := s.Shop.Price(p.ID)
	same := known.Product == price.Product && known.LookupKey == price.LookupKey && known.Amount == price.Amount && known.Interval == price.Interval
	switch err := oneOf("interval", p.Interval, intervals...); {
	case err != nil:
		return err
	case !stripeID.MatchString(p.ID) || !stripeID.MatchString(cmp.Or(p.Product, p.ID)):
		return badInput("id and product must be Stripe ids, such as price_123 and prod_123")
	case p.Amount < 0 || p.Amount > maxAmount:
		return badInput("amount must be from 0 to %d cents", maxAmount)
	case exists && !same:
		return impossible("price %s already has the product %s, the interval %s and the amount %d. Declare a price before it is first used",
			p.ID, known.Product, intervalOf(known), known.Amount)
	case !exists:
		s.Shop.AddPrice(price)
	}
	if !slices.ContainsFunc(s.declared, func(d stripefake.Price) bool { return d.ID == p.ID }) {
		s.declared = append(s.declared, price)
	}
	return nil
}

func (Reset) play(ctx context.Context, s *Sandbox, _ *Result) error {
	if err := s.Purge(ctx); err != nil {
		return fmt.Errorf("empty the queues: %w", err)
	}
	s.Shop.Reset()
	s.Table.Clear(record.AllAPIKeys().Partition, record.NewCatalogHead().Key.Partition, record.NewEmailTemplate().Key.Partition)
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
