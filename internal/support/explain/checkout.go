package explain

import (
	"context"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/lookup"
)

// CheckoutCause is the cause that Explain would give for a Checkout that has just been synced. It makes no call to Stripe.
func (e *Explainer) CheckoutCause(ctx context.Context, checkout engine.Checkout) (Cause, error) {
	p := checkout.Purchase
	switch {
	case checkout.Status == engine.CheckoutActive:
		return HasAccess, nil
	case p == nil:
		return NeverPaid, nil
	}
	q, err := e.begin(ctx)
	if err != nil {
		return "", err
	}
	q.trail, q.Entitlements.Account = &lookup.Trail{Account: p.Owner.Account, Named: p.ID}, p.Owner.Account
	view := Purchase{ID: p.ID, Owner: p.Owner, Ours: &p.Facts, Plans: q.plansOf(p.Facts)}
	if err := q.addDecision(ctx, &view); err != nil {
		return "", err
	}
	q.Purchases = append(q.Purchases, view)
	return q.diagnose()[0].Cause, nil
}
