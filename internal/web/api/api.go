// Package api serves the routes under /v1 that the app calls.
package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// maxBody is several times the largest request: a grant with the longest reason and evidence.
const maxBody = 64 << 10

// checkPath is the access check.
const checkPath = "/v1/entitlements"

// route is one method on one path. Its handler writes only successes.
type route struct {
	method, path string
	scope        record.Scope
	handle       func(w http.ResponseWriter, r *http.Request, key apikey.Key) error
}

// Config is what the API works on.
type Config struct {
	Reader    *engine.Reader
	Syncer    *engine.Syncer
	Accounts  *account.Service
	Credits   *credit.Service
	Desk      *support.Desk
	Explainer *explain.Explainer
	Keys      *apikey.Keys
	// Checked, if set, is told of each access check: "" if it was answered or was the caller's mistake, and otherwise why it failed.
	Checked func(ctx context.Context, failure string)
	Now     func() time.Time
	Log     *slog.Logger
}

type server struct{ Config }

// routes lists everything under /v1. A test compares it with docs/openapi.yaml.
func (s *server) routes() []route {
	return []route{
		{http.MethodGet, checkPath, record.ScopeRead, s.entitlements},
		{http.MethodGet, "/v1/entitlements/all", record.ScopeBilling, s.allEntitlements},
		{http.MethodGet, "/v1/account", record.ScopeBilling, s.account},
		{http.MethodGet, "/v1/accounts", record.ScopeBilling, s.accounts},
		{http.MethodGet, "/v1/payments", record.ScopeBilling, s.payments},
		{http.MethodGet, "/v1/payments/{id}/url", record.ScopeBilling, s.paymentURL},
		{http.MethodPost, "/v1/sync", record.ScopeWrite, s.sync},
		{http.MethodPost, "/v1/claims", record.ScopeWrite, s.claim},
		{http.MethodPost, "/v1/links", record.ScopeWrite, s.link},
		{http.MethodPost, "/v1/grants", record.ScopeWrite, s.grant},
		{http.MethodPost, "/v1/grants/{id}/revoke", record.ScopeWrite, s.revoke},
		{http.MethodGet, "/v1/credits", record.ScopeBilling, s.credits},
		{http.MethodPost, "/v1/credits/spend", record.ScopeWrite, s.spend},
		{http.MethodPost, "/v1/credits/release", record.ScopeWrite, s.release},
		{http.MethodPost, "/v1/credits/hold", record.ScopeWrite, s.hold},
		{http.MethodPost, "/v1/credits/settle", record.ScopeWrite, s.settle},
	}
}

// New returns the handler for everything under /v1.
func New(c Config) http.Handler {
	s := &server{c}
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.HandleFunc(rt.path, func(w http.ResponseWriter, r *http.Request) {
			err := s.serve(w, r, rt)
			if err != nil {
				s.fail(r.Context(), w, rt, err)
			}
			if rt.path == checkPath && s.Checked != nil {
				s.Checked(r.Context(), failureOf(err))
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		reply.Error(w, http.StatusNotFound, "not_found", "there is no such route")
	})
	return mux
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, rt route) error {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	key, err := s.Keys.Check(r.Context(), strings.TrimSpace(secret))
	switch {
	case errors.Is(err, apikey.ErrInvalid):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return err
	case err != nil:
		return err
	case r.Method != rt.method:
		w.Header().Set("Allow", rt.method)
		return errMethod
	case !key.Allows(rt.scope):
		return fmt.Errorf("%w: it is %s, and this route needs %s", errScope, key.Scope, rt.scope)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	return rt.handle(w, r, key)
}

// failureOf words the failure of a request that an app made in good faith. It names no account.
func failureOf(err error) string {
	if revoked, is := errors.AsType[apikey.RevokedError](err); is {
		return "the app is using the revoked key " + revoked.Name
	}
	if err == nil || errors.Is(err, context.Canceled) || Classify(err).Status < http.StatusInternalServerError {
		return ""
	}
	return fmt.Sprintf("paidup answered %d", Classify(err).Status)
}

func decode[T any](r *http.Request) (body T, err error) {
	if err = reply.Decode(r.Body, &body); err == nil {
		return body, nil
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, errTooLarge
	}
	return body, input.Error(err.Error())
}

func (s *server) fail(ctx context.Context, w http.ResponseWriter, rt route, err error) {
	f := Classify(err)
	if f.Status >= http.StatusInternalServerError {
		s.Log.ErrorContext(ctx, "a request failed", "route", rt.path, "error", err)
	}
	reply.Error(w, f.Status, f.Code, f.Message)
}
