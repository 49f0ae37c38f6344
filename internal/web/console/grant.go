package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// grant leads on to the account that was granted to.
func (v *visit) grant(ctx context.Context) (string, error) {
	request, err := v.grantRequest(ctx)
	if err != nil {
		return "", err
	}
	earlier, err := v.confirmGrant(ctx, request)
	if err != nil {
		return "", err
	}
	// Two people who pass the question at the same moment have seen the same grants, and so share a key.
	grant, err := v.Desk.GrantOnce(ctx, request, v.session.operator, fmt.Sprintf("%q %q %d", request.Account, request.Plan, earlier))
	if errors.Is(err, support.ErrKeyReused) || err == nil && grant.Operator != v.session.operator {
		return "", refusal{http.StatusConflict, "Someone granted this plan at the same moment, so yours was not made. Theirs is listed on this page."}
	}
	if err != nil {
		return "", err
	}
	v.place.Query = string(grant.Account)
	v.place.Warning = strings.Join(v.Desk.GrantWarnings(ctx, grant), " ")
	return fmt.Sprintf("Granted %s %s.", grant.Gives(), term(grant)), nil
}

// term writes "until 4 Feb 2027", with the start if that was not when it was made.
func term(g *record.Grant) string {
	if g.Start() > g.Created {
		return "from " + prose.Day(g.Start()) + " " + prose.Until(g.Until)
	}
	return prose.Until(g.Until)
}

func (v *visit) grantRequest(ctx context.Context) (support.GrantRequest, error) {
	account, err := v.accountField(ctx)
	if err != nil {
		return support.GrantRequest{}, err
	}
	r := support.GrantRequest{
		Account: account, Plan: v.field("plan"), From: v.field("starts"), Reason: v.field("reason"),
		Payment: v.field("payment"), Evidence: v.field("evidence"), Notified: v.field("notified") != "",
	}
	if text := v.field("quantity"); text != "" {
		quantity, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return r, input.Error(fmt.Sprintf("the quantity must be a whole number, not %q", text))
		}
		r.Quantity = &quantity
	}
	if text := v.field("features"); text != "" {
		if r.Features, err = catalog.ParseAssignments(strings.Split(text, "\n")); err != nil {
			return r, input.Error(err.Error())
		}
	}
	switch lasts, when := v.field("lasts"), v.field("when"); {
	case lasts == "forever":
		r.Forever = true
	case when == "":
		err = input.Error("give a length of time, such as 7d, or a date")
	case lasts == "until":
		r.Until = when
	case support.MinutesMixup(when) != "":
		err = input.Error(support.MinutesMixup(when))
	default:
		r.For, r.AfterCurrent = when, lasts == "after"
	}
	return r, err
}

// confirmGrant asks about a doubtful account, and about a plan that it has been granted already.
// It returns how many grants the account has ever had.
func (v *visit) confirmGrant(ctx context.Context, r support.GrantRequest) (earlier int, err error) {
	q := question{Title: fmt.Sprintf("Grant %s to %s?", cmp.Or(r.Plan, record.OwnFeatures), r.Account), Button: "Yes, grant it"}
	if q.Points, err = v.Desk.Doubts(ctx, r.Account); err != nil {
		return 0, err
	}
	account, err := record.Fetch(ctx, v.Store, record.NewAccount(r.Account))
	if err != nil {
		return 0, err
	}
	grants, err := v.Desk.Finder.GrantsOf(ctx, account)
	if err != nil {
		return 0, err
	}
	for _, g := range grants {
		if g.Plan == r.Plan && g.Revoked == 0 && g.Until > entitlement.At(v.Now()) {
			q.Button = "Yes, make another grant"
			q.Points = append(q.Points, fmt.Sprintf("It already has a grant of %s %s, made by %s on %s: %s", g.Gives(), term(g), g.Operator, moment(g.Created), g.Reason))
		}
	}
	return len(grants), v.confirm(q)
}

func (v *visit) revoke(ctx context.Context) (string, error) {
	by := v.actor()
	grant, err := record.Fetch(ctx, v.Store, record.NewGrant(v.field("grant")))
	if err != nil {
		return "", err
	}
	if grant.Revoked != 0 {
		return "", alreadyRevoked(grant, by)
	}
	if grant.Exists() && by.Reason != "" {
		loss, err := v.Explainer.RevokeTakes(ctx, grant)
		q := question{Title: "Revoke the grant of " + grant.Gives() + "?", Points: []string{cmp.Or(loss, "It gives nothing now.")}, Button: "Yes, revoke it"}
		if err = cmp.Or(err, v.confirm(q)); err != nil {
			return "", err
		}
	}
	if grant, err = v.Desk.Revoke(ctx, grant.ID, by); err != nil {
		return "", err
	}
	if grant.RevokedBy != by.Operator || grant.RevokeReason != by.Reason {
		return "", alreadyRevoked(grant, by)
	}
	return "Revoked the grant of " + grant.Gives() + ".", nil
}

func alreadyRevoked(grant *record.Grant, by record.Actor) error {
	return refusal{http.StatusConflict, fmt.Sprintf("This grant was already revoked, by %s on %s. Nothing was done, and your reason was not recorded: %s",
		grant.RevokedBy, moment(grant.Revoked), by.Reason)}
}
