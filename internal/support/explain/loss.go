package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// rehearse finds what reading a purchase that differs from Stripe would store, and what that would change.
func (q *inquiry) rehearse(ctx context.Context, view *Purchase) error {
	outcomes, err := q.Reader.Suppose(ctx, engine.Supposed{At: q.At, Facts: *view.Stripe})
	if errors.Is(err, engine.ErrLimit) {
		return nil // Reading it would be refused, and so change nothing.
	} else if err != nil {
		return fmt.Errorf("rehearse the read of %s: %w", view.ID, err)
	}
	view.ifRead = outcomes[0]
	return nil
}

// readLinks finds what a link to the account that was asked about would take from each purchase's present owner.
func (q *inquiry) readLinks(ctx context.Context) error {
	for i, p := range q.Purchases {
		if q.trail.Account == "" || q.owns(p) || p.Ours == nil || p.Ends <= q.At || q.isAnothers(p) {
			continue
		}
		outcomes, err := q.Reader.SupposeLink(ctx, p.ID, q.trail.Account)
		if err != nil && !errors.Is(err, engine.ErrLimit) {
			return fmt.Errorf("rehearse a link of %s: %w", p.ID, err)
		}
		q.Purchases[i].ifLinked = prose.Sentences(support.Losses(outcomes)...)
	}
	return nil
}

// unread words how a purchase differs in Stripe, what reading it would give, and what that would take.
func (q *inquiry) unread(p Purchase) (news, outcome, takes string) {
	owner, kind := p.Owner.Account, record.Updated
	if p.Ours == nil {
		kind = record.Added
	} else if !p.Erased && p.nextOwner.Account != owner {
		kind = record.MovedOut
	}
	c := change{before: p.Source.Decision, noun: p.Noun(), Change: record.Change{At: q.At, Source: p.ID, Decision: p.next.Decision}}
	for _, o := range p.ifRead {
		if o.Account == owner {
			c.Effect = record.EffectOf(o.Before, o.After, p.ID, q.At)
		}
	}
	c.Effect = c.About(kind, changedPayment(p))
	had, has := c.own()

	news = q.happened(c)
	if step := q.planChange(had, has); step != "" && c.Payment != nil {
		news = fmt.Sprintf("%s on %s.", step, prose.Day(c.Payment.Created))
	}
	switch {
	case kind == record.MovedOut:
		news, outcome = fmt.Sprintf("It now names the account %s.", p.nextOwner.Account), "Reading it from Stripe moves it there."
	case len(has) > 0:
		outcome = "Once it is read from Stripe, they have " + withTerms(has, q.At) + "."
	default:
		outcome = "Once it is read from Stripe, it gives no access."
	}
	return news, outcome, prose.Sentences(support.Losses(p.ifRead)...)
}

// changedPayment is the newest payment that Stripe has and we do not, as it stands.
func changedPayment(p Purchase) *entitlement.Payment {
	var ours []entitlement.Payment
	if p.Ours != nil {
		ours = p.Ours.Payments()
	}
	for _, payment := range slices.Backward(p.Stripe.Payments()) {
		if !slices.ContainsFunc(ours, func(o entitlement.Payment) bool { return o.ID == payment.ID && o.Standing() == payment.Standing() }) {
			return &payment
		}
	}
	return nil
}
