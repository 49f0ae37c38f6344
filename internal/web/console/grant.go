package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/engine"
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
	return v.makeGrant(ctx, request)
}

// giveCredits is a grant of one lot, which lasts for good unless the form gives it an end.
func (v *visit) giveCredits(ctx context.Context) (string, error) {
	typed := strings.NewReplacer(",", "", " ", "").Replace(v.field("amount"))
	if amount, err := strconv.ParseInt(typed, 10, 64); err != nil || amount < 1 || !groupedNumber.MatchString(v.field("amount")) {
		return "", input.Errorf("the amount must be a whole number above 0, not %q", v.field("amount"))
	}
	expires := v.field("expires")
	return v.makeGrant(ctx, support.GrantRequest{
		Account: v.place.Account, Features: catalog.Forms{v.field("feature"): catalog.Form("{credits: " + typed + "}")},
		Until: expires, Forever: expires == "", Reason: v.field("reason"),
	})
}

// groupedNumber takes 1000, 1,000 and 1 000. It refuses 1,5, which may be meant as a fraction.
var groupedNumber = regexp.MustCompile(`^(\d+|\d{1,3}([, ]\d{3})+)$`)

func (v *visit) makeGrant(ctx context.Context, request support.GrantRequest) (string, error) {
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
	if grant.Payment != "" { // A doubt about its features has been answered.
		v.place.Warning = strings.Join(v.Desk.GrantWarnings(ctx, grant), " ")
	}
	return fmt.Sprintf("Granted %s %s.", grant.Gives(), term(grant)), nil
}

// term writes "until 4 Feb 2027", with the start if that was not when it was made.
func term(g *record.Grant) string {
	if g.Start() > g.Created {
		return "from " + prose.Day(g.Start()) + " " + prose.Until(g.End())
	}
	return prose.Until(g.End())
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
	default:
		r.For, r.AfterCurrent = when, lasts == "after"
	}
	return r, err
}

// confirmGrant asks about a doubtful account or feature, about credits, and about a plan that the account has been granted already.
// It returns how many grants the account has ever had.
func (v *visit) confirmGrant(ctx context.Context, r support.GrantRequest) (earlier int, err error) {
	var grant *record.Grant
	q := question{Button: "Yes, grant it"}
	if q.outcomes, err = v.Desk.Rehearse(ctx, func(d *support.Desk) (err error) {
		grant, err = d.Grant(ctx, r, v.session.operator, "")
		return err
	}); err != nil {
		return 0, err
	}
	q.Title = fmt.Sprintf("Grant %s to %s?", grant.Gives(), r.Account)
	if q.Points, err = v.Desk.Doubts(ctx, r.Account); err != nil {
		return 0, err
	}
	unknown, err := v.Desk.UnknownFeatures(ctx, slices.Sorted(maps.Keys(r.Features)))
	if err != nil {
		return 0, err
	}
	if len(unknown) > 0 {
		q.Points = append(append(q.Points, unknown...), "To add to a balance, go back and use Give credits.")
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
		if g.Plan == r.Plan && (r.Plan != "" || maps.Equal(g.Features, grant.Features)) && g.Revoked == 0 && g.Until > entitlement.At(v.Now()) {
			q.Button = "Yes, make another grant"
			q.Points = append(q.Points, fmt.Sprintf("It already has a grant of %s %s, made by %s on %s: %s", g.Gives(), term(g), g.Operator, moment(g.Created), g.Reason))
		}
	}
	if len(q.Points) == 0 && !slices.ContainsFunc(q.outcomes, movesCredits) {
		return len(grants), nil
	}
	return len(grants), v.confirm(q)
}

func movesCredits(o engine.Outcome) bool {
	return slices.ContainsFunc(o.Difference().Features, func(f entitlement.FeatureDifference) bool {
		return f.Was.Balance != f.Is.Balance || f.Was.Unlimited != f.Is.Unlimited
	})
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
		outcomes, err := v.Desk.Rehearse(ctx, func(d *support.Desk) error {
			_, err := d.Revoke(ctx, grant.ID, by)
			return err
		})
		q := question{Title: "Revoke the grant of " + grant.Gives() + "?", Button: "Yes, revoke it", outcomes: outcomes}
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
