package api

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// parameters reads a query. An unknown parameter is refused: a misspelt filter would otherwise select everything.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, input.Error("the query's values must be percent-encoded")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case !slices.Contains(known, name):
			return nil, input.Error(fmt.Sprintf("unknown parameter %q; this route takes: %s", name, strings.Join(known, ", ")))
		case len(query[name]) > 1:
			return nil, input.Error("the query must have one " + name + " at most")
		}
	}
	return query, nil
}

func (s *server) account(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "account")
	if err != nil {
		return err
	}
	overview, err := s.Accounts.Overview(r.Context(), entitlement.AccountID(query.Get("account")))
	if err == nil {
		reply.JSON(w, http.StatusOK, overview)
	}
	return err
}

func (s *server) accounts(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "plan", "state", "cursor")
	if err != nil {
		return err
	}
	page, err := s.Accounts.Page(r.Context(), account.Filter{Plan: query.Get("plan"), State: account.State(query.Get("state"))}, query.Get("cursor"))
	if err == nil {
		reply.JSON(w, http.StatusOK, page)
	}
	return err
}

func (s *server) allEntitlements(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "cursor")
	if err != nil {
		return err
	}
	page, err := s.Accounts.ExportPage(r.Context(), query.Get("cursor"))
	if err == nil {
		reply.JSON(w, http.StatusOK, page)
	}
	return err
}

func (s *server) payments(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "account", "cursor")
	if err != nil {
		return err
	}
	page, err := s.Accounts.Payments(r.Context(), entitlement.AccountID(query.Get("account")), query.Get("cursor"))
	if err == nil {
		reply.JSON(w, http.StatusOK, page)
	}
	return err
}

type urlReply struct {
	URL string `json:"url"`
}

func (s *server) paymentURL(w http.ResponseWriter, r *http.Request, _ apikey.Key) error {
	query, err := parameters(r, "account")
	if err != nil {
		return err
	}
	address, err := s.Accounts.PaymentURL(r.Context(), entitlement.AccountID(query.Get("account")), r.PathValue("id"))
	if err == nil {
		reply.JSON(w, http.StatusOK, urlReply{address})
	}
	return err
}

type claimReply struct {
	Claimed      []string           `json:"claimed"`
	Entitlements entitlement.Answer `json:"entitlements"`
}

func (s *server) claim(w http.ResponseWriter, r *http.Request, key apikey.Key) error {
	req, err := decode[account.Claim](r)
	if err != nil {
		return err
	}
	claimed, err := s.Accounts.Claim(r.Context(), req, key.Operator())
	if err != nil {
		return err
	}
	answer, err := s.Reader.Answer(r.Context(), req.Account, s.Now())
	if err == nil {
		reply.JSON(w, http.StatusOK, claimReply{append([]string{}, claimed...), answer})
	}
	return err
}
