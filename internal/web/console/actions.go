package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// maxSearch is in bytes. It is above the longest id or address, and keeps the URL that follows a search within the gateway's limit.
const maxSearch = 1024

// attempt is a form that failed, to be shown again as it was typed. The zero attempt is none.
type attempt struct {
	// Form is the route that it was posted to, such as "grant".
	Form    string
	Message string
	status  int
	values  url.Values
}

// Typed returns what was in a field if this attempt was of that form, and otherwise the usual value.
func (a attempt) Typed(form, field, usual string) string {
	if a.Form == form && a.values.Has(field) {
		return a.values.Get(field)
	}
	return usual
}

// action makes a handler of work that changes something. Success redirects, so
// that a reload repeats nothing. Failure shows the form's page again.
func action(work func(*visit, context.Context) (notice string, err error)) handler {
	return func(v *visit, ctx context.Context) error {
		notice, err := work(v, ctx)
		route, page := "account", v.accountPage
		if v.place.Query == "" {
			route, page = "events", v.eventsPage
		}
		if err == nil {
			v.redirect(route, place{Query: v.place.Query, Notice: notice})
			return nil
		}
		f := v.classify(v.r, err)
		return page(ctx, attempt{Form: path.Base(v.r.URL.Path), Message: f.Message, status: f.Status, values: v.r.PostForm})
	}
}

func (v *visit) redirect(route string, p place) {
	http.Redirect(v.w, v.r, v.session.url(route, p), http.StatusSeeOther)
}

// field reads a form's field without the space that pasting leaves around it, and with the line breaks that were typed.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(strings.TrimSpace(v.r.PostForm.Get(name)), "\r\n", "\n")
}

// idField is field for what may be an account id, whose space is kept if an account is spelt with it.
func (v *visit) idField(ctx context.Context, name string) (string, error) {
	typed, trimmed := v.r.PostForm.Get(name), v.field(name)
	if typed == trimmed {
		return typed, nil
	}
	account, err := record.Fetch(ctx, v.Store, record.NewAccount(entitlement.AccountID(typed)))
	if account.Exists() {
		return typed, err
	}
	return trimmed, err
}

func (v *visit) actor() record.Actor {
	return record.Actor{Operator: v.session.operator, Reason: v.field("reason")}
}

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
