package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support"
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
		return support.InputError("that is too long to be an account id, an email address or a Stripe id")
	}
	v.redirect("account", place{Query: query})
	return nil
}

func (v *visit) sync(ctx context.Context) (string, error) {
	results, err := v.Desk.Sync(ctx, cmp.Or(v.field("purchase"), v.place.Query), v.actor())
	changed := 0
	for _, result := range results {
		if result.Changed {
			changed++
		}
	}
	return fmt.Sprintf("Read %s from Stripe; %d changed.", prose.Count(len(results), "purchase"), changed), err
}

// link leads on to the account that was linked to.
func (v *visit) link(ctx context.Context) (string, error) {
	typed, err := v.idField(ctx, "account")
	if err != nil {
		return "", err
	}
	stripeID, account := v.field("stripe_id"), cmp.Or(entitlement.AccountID(typed), v.place.Account)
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

func (v *visit) grant(ctx context.Context) (string, error) {
	request := support.GrantRequest{
		Account: v.place.Account, Plan: v.field("plan"), Reason: v.field("reason"),
		Payment: v.field("payment"), Evidence: v.field("evidence"), Notified: v.field("notified") != "",
	}
	switch lasts, when := v.field("lasts"), v.field("when"); {
	case lasts == "forever":
		request.Forever = true
	case when == "":
		return "", support.InputError("give a length of time, such as 7d, or a date")
	case lasts == "until":
		request.Until = when
	default:
		request.For, request.AfterCurrent = when, lasts == "after"
	}
	// Each showing of the form has its own "once", so sending it twice makes one grant.
	grant, err := v.Desk.Grant(ctx, request, v.session.operator, v.field("once"))
	if errors.Is(err, support.ErrKeyReused) {
		v.r.PostForm.Del("once")
		return "", refusal{http.StatusConflict, "This form has already made a grant, which is listed on this page. Send it again to make another."}
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Granted %s %s.", grant.Plan, prose.Until(grant.Until)), nil
}

func (v *visit) revoke(ctx context.Context) (string, error) {
	grant, err := v.Desk.Revoke(ctx, v.field("grant"), v.actor())
	if err != nil {
		return "", err
	}
	return "Revoked the grant of " + grant.Plan + ".", nil
}

func (v *visit) replay(ctx context.Context) (string, error) {
	event := v.field("event")
	return "Queued " + event + " again. Reload in a few seconds to see how it went.", v.Ledger.Replay(ctx, event, v.actor())
}
