package console

import (
	"context"
	"errors"
	"html/template"
	"net/url"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Panel adds controls to the account page. Only paidup dev has one, for its sandbox.
type Panel interface {
	// Render returns the controls for an account. Each form must post to action, with token as its field "token".
	Render(ctx context.Context, account entitlement.AccountID, action, token string) (template.HTML, error)
	// Submit carries out one of those forms, and says what it did.
	Submit(ctx context.Context, account entitlement.AccountID, form url.Values) (notice string, err error)
}

// panelRefusal is a Panel's error that is the visitor's to mend.
type panelRefusal interface {
	error
	HTTPStatus() int
}

func (v *visit) renderPanel(account entitlement.AccountID) (template.HTML, error) {
	if v.Panel == nil {
		return "", nil
	}
	return v.Panel.Render(v.r.Context(), account, v.url("panel", place{Query: v.place.Query, Account: account}), v.session.freshToken())
}

func (v *visit) submitPanel(ctx context.Context) error {
	if v.Panel == nil {
		return errNoPage
	}
	return v.act(ctx, func(v *visit, ctx context.Context) (string, error) {
		notice, err := v.Panel.Submit(ctx, v.place.Account, v.r.PostForm)
		if refused, ok := errors.AsType[panelRefusal](err); ok {
			return "", refusal{refused.HTTPStatus(), refused.Error()}
		}
		return notice, err
	}, "account", v.accountPage)
}
