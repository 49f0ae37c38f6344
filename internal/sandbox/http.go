package sandbox

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

const (
	// Path is followed by a verb's name.
	Path = "/sandbox/"
	// TimeHeader holds the sandbox's time on every reply. A client that sees it must not cache the reply.
	TimeHeader = "Paidup-Sandbox-Time"
	// maxBody is many times the largest verb.
	maxBody = 16 << 10
)

// verbs holds a blank body for each verb, by its name.
var verbs = map[string]func() Verb{
	"buy": blank[Buy], "change": blank[Change], "cancel": blank[Cancel], "pay": blank[Pay], "refund": blank[Refund],
	"dispute": blank[Dispute], "advance": blank[Advance], "webhooks": blank[Webhooks], "reset": blank[Reset],
	"price": blank[Price], "reconcile": blank[Reconcile], "clock": blank[Clock],
}

func blank[V any, P interface {
	*V
	Verb
}]() Verb {
	return P(new(V))
}

// Handler serves the verbs in front of the installation's own routes.
func (s *Sandbox) Handler(routes http.Handler) http.Handler {
	routes = s.durable(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(TimeHeader, s.Now().Format(time.RFC3339))
		name, isVerb := strings.CutPrefix(r.URL.Path, Path)
		if !isVerb {
			routes.ServeHTTP(w, r)
			return
		}
		result, err := s.serve(w, r, name)
		if err != nil {
			refusal := s.refusalFor(r, err)
			reply.Error(w, refusal.Status, refusal.Code, refusal.Message)
			return
		}
		w.Header().Set(TimeHeader, result.Now.Format(time.RFC3339))
		reply.JSON(w, http.StatusOK, result)
	})
}

// refusalFor returns the answer to an error, and logs one that is not the caller's fault.
func (s *Sandbox) refusalFor(r *http.Request, err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	s.Log.ErrorContext(r.Context(), "the sandbox failed", "path", r.URL.Path, "error", err)
	return &Refusal{http.StatusInternalServerError, "internal", err.Error()}
}

func (s *Sandbox) serve(w http.ResponseWriter, r *http.Request, name string) (Result, error) {
	if err := s.admit(r); err != nil {
		return Result{}, err
	}
	switch {
	case verbs[name] == nil:
		return Result{}, notFound("the sandbox has no verb %q; it has %s", name, listed(slices.Sorted(maps.Keys(verbs))))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return Result{}, &Refusal{http.StatusMethodNotAllowed, "method_not_allowed", "the sandbox's verbs take POST"}
	case name == "clock":
		// It does not wait for a verb, so an app can ask while it handles that verb's notification.
		return Result{Now: s.Now()}, nil
	}
	verb := verbs[name]()
	if err := decode(http.MaxBytesReader(w, r.Body, maxBody), verb); err != nil {
		return Result{}, err
	}
	return s.Do(r.Context(), verb)
}

// admit lets in a caller on this machine who has a write key.
func (s *Sandbox) admit(r *http.Request) error {
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err != nil || !peer.Addr().IsLoopback() {
		return &Refusal{http.StatusForbidden, "forbidden", "the sandbox answers only on loopback: call it at 127.0.0.1"}
	}
	_, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch key, err := s.Keys.Check(r.Context(), strings.TrimSpace(secret)); {
	case errors.Is(err, apikey.ErrInvalid):
		return &Refusal{http.StatusUnauthorized, "unauthorized", "send the API key that paidup dev printed, as a Bearer token"}
	case err != nil:
		return fmt.Errorf("check the key: %w", err)
	case !key.Allows(record.ScopeWrite):
		return &Refusal{http.StatusForbidden, "forbidden", "the sandbox's verbs need a write key, such as the one that paidup dev printed"}
	}
	return nil
}

// decode fills a verb from a JSON body. No body is an empty object.
func decode(body io.Reader, verb Verb) error {
	err := reply.Decode(body, verb)
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case err == nil, errors.Is(err, io.EOF):
		return nil
	case tooLarge:
		return &Refusal{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is over %d KiB", maxBody>>10)}
	case !errors.Is(err, reply.ErrNotOneObject):
		return badInput("%v", err)
	}
	var fields []string
	for field := range reflect.TypeOf(verb).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, name)
	}
	return badInput("%v. This verb's fields are: %s", err, listed(fields))
}
