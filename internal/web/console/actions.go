package console

import (
	"cmp"
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// maxSearch is in bytes. It is above the longest id or address, and keeps the URL that follows a search within the gateway's limit.
const maxSearch = 1024

func (v *visit) search(ctx context.Context) error {
	query, err := v.idField(ctx, "q")
	if err != nil {
		return err
	}
	if len(query) > maxSearch {
		return input.Error("that is too long to be an account id, an email address or a Stripe id")
	}
	v.redirect("account", place{Query: query})
	return nil
}

func (v *visit) sync(ctx context.Context) (string, error) {
	purchase := v.field("purchase")
	var results []support.Synced
	read := func(d *support.Desk) (err error) {
		results, err = d.Sync(ctx, cmp.Or(purchase, v.place.Query), v.actor())
		return err
	}
	outcomes, err := v.Desk.Rehearse(ctx, func(d *support.Desk) error {
		if err := read(d); len(results) == 0 {
			return err
		}
		return nil // What one purchase fails with must not hide what the others would take.
	})
	if err != nil {
		return "", err
	}
	if len(support.Losses(outcomes)) > 0 {
		if err := v.confirmSync(ctx, purchase, outcomes); err != nil {
			return "", err
		}
	}
	err = read(v.Desk)
	changed := 0
	for _, result := range results {
		if result.Changed {
			changed++
		}
	}
	return fmt.Sprintf("Read %s from Stripe; %d changed.", prose.Count(len(results), "purchase"), changed), err
}

// confirmSync says what has happened in Stripe, to one purchase or to any if that is empty.
func (v *visit) confirmSync(ctx context.Context, purchase string, outcomes []engine.Outcome) error {
	x, err := v.Explainer.Explain(ctx, v.place.Query)
	if err != nil {
		return err
	}
	q := question{Title: "Stripe's state gives less. Apply it?", Button: "Yes, apply it", outcomes: outcomes}
	for _, d := range x.Diagnoses {
		if d.Takes != "" && d.Mend.Act != advice.Link && cmp.Or(purchase, d.Purchase) == d.Purchase {
			q.Points = append(q.Points, d.Summary)
		}
	}
	return v.confirm(q)
}

// accountField is the account that was typed, or else the one that the form is for.
func (v *visit) accountField(ctx context.Context) (entitlement.AccountID, error) {
	typed, err := v.idField(ctx, "account")
	return cmp.Or(entitlement.AccountID(typed), v.place.Account), err
}

// link leads on to the account that was linked to.
func (v *visit) link(ctx context.Context) (string, error) {
	stripeID := v.field("stripe_id")
	account, err := v.accountField(ctx)
	if err != nil {
		return "", err
	}
	if err := v.confirmLink(ctx, stripeID, account); err != nil {
		return "", err
	}
	if err := v.Desk.Link(ctx, stripeID, account, v.actor()); err != nil {
		return "", err
	}
	unmoved, err := v.Desk.Unmoved(ctx, stripeID, account)
	if err != nil {
		return "", err
	}
	v.place.Query = string(account)
	notice := "Linked " + stripeID + " to this account."
	if len(unmoved) > 0 {
		notice += fmt.Sprintf(" That leaves %s with other accounts: link %s itself to move it.", prose.Count(len(unmoved), "purchase"), unmoved[0].Purchase)
	}
	return notice, nil
}

func (v *visit) confirmLink(ctx context.Context, stripeID string, account entitlement.AccountID) error {
	if err := v.Desk.CheckLink(ctx, stripeID); err != nil {
		return err
	}
	doubts, err := v.Desk.Doubts(ctx, account)
	if err != nil {
		return err
	}
	outcomes, err := v.Desk.Rehearse(ctx, func(d *support.Desk) error { return d.Link(ctx, stripeID, account, v.actor()) })
	if err != nil || len(doubts)+len(support.Losses(outcomes)) == 0 {
		return err
	}
	return v.confirm(question{Title: fmt.Sprintf("Link %s to %s?", stripeID, account), Points: doubts, Button: "Yes, link it", outcomes: outcomes})
}
