package api

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/view"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

func (s *server) entitlements(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query["account"]) > 1 {
		return input.Error("the query must have one account, percent-encoded")
	}
	account, at := entitlement.AccountID(query.Get("account")), s.Now()
	if err := input.CheckAccount(account); err != nil {
		return err
	}
	if text := query.Get("at"); text != "" {
		// An offset's plus sign arrives as a space if it was not encoded.
		if at, err = time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")); err != nil {
			return input.Error("at must be an RFC 3339 time, such as 2027-01-31T09:00:00Z")
		}
	}
	answer, err := s.Reader.Answer(r.Context(), account, at)
	if err == nil {
		reply.JSON(w, http.StatusOK, answer)
	}
	return err
}

type syncRequest struct {
	CheckoutSession string                `json:"checkout_session"`
	Account         entitlement.AccountID `json:"account"`
}

type syncReply struct {
	Status       engine.CheckoutStatus `json:"status"`
	Reason       explain.Cause         `json:"reason"`
	Entitlements entitlement.Answer    `json:"entitlements"`
}

func (s *server) sync(w http.ResponseWriter, r *http.Request, key apikey.Key) error {
	req, err := decode[syncRequest](r)
	if err = cmp.Or(err, input.CheckAccount(req.Account)); err != nil {
		return err
	}
	if billing.KindOf(req.CheckoutSession) != billing.KindCheckout {
		return input.Error("checkout_session must be a Checkout Session's id (cs_…)")
	}
	cause := record.Cause{Kind: record.BySuccessPage, Ref: key.Operator()}
	checkout, err := s.Syncer.SyncCheckout(r.Context(), req.CheckoutSession, req.Account, cause)
	if err != nil {
		return err
	}
	out := syncReply{Status: checkout.Status}
	if out.Reason, err = s.Explainer.CheckoutCause(r.Context(), checkout); err != nil {
		return err
	}
	if out.Entitlements, err = s.Reader.Answer(r.Context(), req.Account, s.Now()); err == nil {
		reply.JSON(w, http.StatusOK, out)
	}
	return err
}

type linkRequest struct {
	Account  entitlement.AccountID `json:"account"`
	StripeID string                `json:"stripe_id"`
	Reason   string                `json:"reason"`
}

type linkReply struct {
	Account  entitlement.AccountID `json:"account"`
	StripeID string                `json:"stripe_id"`
	support.Linked
	Entitlements entitlement.Answer `json:"entitlements"`
}

func (s *server) link(w http.ResponseWriter, r *http.Request, key apikey.Key) error {
	req, err := decode[linkRequest](r)
	if err != nil {
		return err
	}
	linked, err := s.Desk.LinkAndReport(r.Context(), req.StripeID, req.Account, record.Actor{Operator: key.Operator(), Reason: req.Reason})
	if err != nil {
		return err
	}
	answer, err := s.Reader.Answer(r.Context(), req.Account, s.Now())
	if err == nil {
		reply.JSON(w, http.StatusOK, linkReply{req.Account, req.StripeID, linked, answer})
	}
	return err
}

func (s *server) grant(w http.ResponseWriter, r *http.Request, key apikey.Key) error {
	req, err := decode[support.GrantRequest](r)
	if err != nil {
		return err
	}
	grant, err := s.Desk.Grant(r.Context(), req, key.Operator(), r.Header.Get("Idempotency-Key"))
	if err == nil {
		made := view.OfGrant(grant)
		made.Warnings = s.Desk.GrantWarnings(r.Context(), grant)
		reply.JSON(w, http.StatusCreated, made)
	}
	return err
}

type revokeRequest struct {
	Reason string `json:"reason"`
}

func (s *server) revoke(w http.ResponseWriter, r *http.Request, key apikey.Key) error {
	req, err := decode[revokeRequest](r)
	if err != nil {
		return err
	}
	grant, err := s.Desk.Revoke(r.Context(), r.PathValue("id"), record.Actor{Operator: key.Operator(), Reason: req.Reason})
	if err == nil {
		reply.JSON(w, http.StatusOK, view.OfGrant(grant))
	}
	return err
}
