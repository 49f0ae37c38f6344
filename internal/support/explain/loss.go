package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// LinkTakes says who would lose what by a link, a sentence for each account. What is held for an unlinked payer is nobody's loss.
func (e *Explainer) LinkTakes(ctx context.Context, stripeID string, to entitlement.AccountID) ([]string, error) {
	q, err := e.begin(ctx)
	if err != nil {
		return nil, err
	}
	moved, err := e.movedBy(ctx, stripeID, to)
	if err != nil {
		return nil, fmt.Errorf("find what linking %s would move: %w", stripeID, err)
	}
	var losses []string
	for _, from := range slices.Sorted(maps.Keys(moved)) {
		if _, err := q.accessOf(ctx, from); err != nil {
			return nil, err
		}
		if loss := q.lossWithout(from, moved[from]...); loss != "" {
			losses = append(losses, loss)
		}
	}
	return losses, nil
}

// movedBy lists, by their present account, the stored purchases that a link would move.
func (e *Explainer) movedBy(ctx context.Context, stripeID string, to entitlement.AccountID) (map[entitlement.AccountID][]string, error) {
	ids, links := []string{stripeID}, entitlement.Links{Purchase: to}
	switch billing.KindOf(stripeID) {
	case billing.KindCustomer:
		customer, err := record.Fetch(ctx, e.Store, record.NewCustomer(stripeID))
		if err != nil {
			return nil, err
		}
		ids, links = customer.Purchases, entitlement.Links{Customer: to}
	case billing.KindCheckout: // It may stand for a subscription.
		t, err := e.Finder.PaidBy(ctx, stripeID)
		if err != nil || t.StripeErr != nil {
			return nil, cmp.Or(err, t.StripeErr)
		}
		ids = t.Purchases
	default:
	}
	purchases, moved := record.NewPurchases(ids), map[entitlement.AccountID][]string{}
	catalog, err := e.Reader.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	err = record.GetAll(ctx, e.Store, purchases)
	for _, p := range purchases {
		links := links
		links.Purchase = cmp.Or(links.Purchase, p.Link)
		if from := p.Owner; from.Account != "" && from.Account != to && from.Basis != entitlement.Unlinked && catalog.OwnerOf(p.Facts, links).Account == to {
			moved[from.Account] = append(moved[from.Account], p.ID)
		}
	}
	return moved, err
}

// RevokeTakes says what an account would lose with a grant. It is empty if the grant gives nothing.
func (e *Explainer) RevokeTakes(ctx context.Context, grant *record.Grant) (string, error) {
	q, err := e.begin(ctx)
	if err != nil {
		return "", err
	}
	_, err = q.accessOf(ctx, grant.Account)
	return q.lossWithout(grant.Account, grant.ID), err
}

// replacing is the access of an account that has been read, with some sources taken out and others put in.
func (q *inquiry) replacing(account entitlement.AccountID, out []string, in ...entitlement.Source) entitlement.Access {
	kept := slices.DeleteFunc(slices.Clone(q.accounts[account].Sources), func(s entitlement.Source) bool { return slices.Contains(out, s.ID) })
	return entitlement.Combine(append(kept, in...), q.catalog)
}

// lossWithout words what an account that has been read would lose with some of its sources.
func (q *inquiry) lossWithout(account entitlement.AccountID, sources ...string) string {
	lost := slices.DeleteFunc(q.liveIn(account), func(h record.Held) bool { return !slices.Contains(sources, h.Source) })
	if len(lost) == 0 {
		return ""
	}
	return q.loss(account, lost, q.replacing(account, sources))
}

func (q *inquiry) loss(account entitlement.AccountID, lost []record.Held, after entitlement.Access) string {
	effect := "Its features stay as they are for now."
	if short := q.shortfallOf(account, after); len(short) > 0 {
		effect = "At once, " + list(short) + "."
	}
	return fmt.Sprintf("The account %s loses %s. %s", account, withTerms(lost, q.At), effect)
}

func (q *inquiry) shortfallOf(account entitlement.AccountID, after entitlement.Access) []string {
	return shortfall(q.accounts[account].At(q.At, q.catalog.Free), after.At(q.At, q.catalog.Free))
}

// unread words how a purchase differs in Stripe, what reading it would give, and what that would take.
func (q *inquiry) unread(p Purchase) (news, outcome, takes string) {
	owner := p.Owner.Account
	after, kind := q.replacing(owner, []string{p.ID}, p.next), record.Updated
	if p.Ours == nil {
		kind = record.Added
	} else if !p.Erased && p.nextOwner.Account != owner {
		after, kind = q.replacing(owner, []string{p.ID}), record.MovedOut
	}
	c := change{before: p.Source.Decision, noun: p.Noun(), Change: record.Change{At: q.At, Source: p.ID, Decision: p.next.Decision}}
	c.Effect = record.EffectOf(q.accounts[owner], after, p.ID, q.At).About(kind, changedPayment(p))
	had, has := c.own()

	news = q.happened(c)
	if step := q.planChange(had, has); step != "" && c.Payment != nil {
		news = fmt.Sprintf("%s on %s.", step, prose.Day(c.Payment.Created))
	}
	switch {
	case kind == record.MovedOut:
		news, outcome = fmt.Sprintf("It now names the account %s.", p.nextOwner.Account), "Reading it from Stripe moves it there."
	case len(has) > 0 && !p.Erased:
		outcome = "Once it is read from Stripe, they have " + withTerms(has, q.At) + "."
	default:
		outcome = "Once it is read from Stripe, it gives no access."
	}
	if len(q.shortfallOf(owner, after)) > 0 {
		takes = q.loss(owner, had, after)
	}
	return news, outcome, takes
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
