// Package console serves the support pages under /console. They are rendered on
// the server from embedded files, run no script and load nothing from elsewhere.
package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/web/api"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

// Path is where the console is served. Mount it there and at Path + "/".
const Path = "/console"

// maxForm is above the largest form: a grant whose reason and evidence are four-byte characters, percent-encoded twice by the sign-in page.
const maxForm = 128 << 10

// securityHeaders go on every reply. The referrer policy is not no-referrer,
// which would blank the Origin header that older browsers are checked by.
var securityHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
}

// Config is what the console works on.
type Config struct {
	Store      record.Store
	Reader     *engine.Reader
	Ledger     *ledger.Ledger
	Now        func() time.Time
	Desk       *support.Desk
	Explainer  *explain.Explainer
	Findings   *findings.Findings
	Keys       *apikey.Keys
	Health     *health.Checker
	Reconciler *reconcile.Reconciler
	Stack      string
	Mode       config.Mode
	Log        *slog.Logger
	// Loopback is set when the console is served over plain HTTP to this machine alone.
	Loopback *Loopback
	// Panel is optional.
	Panel Panel
}

type server struct {
	Config
	origins http.CrossOriginProtection
	mux     http.ServeMux
}

// visit is one request from someone who has signed in.
type visit struct {
	*server
	w       http.ResponseWriter
	r       *http.Request
	session session
	// addresses seals the places in URLs.
	addresses sealer
	place     place
}

// handler answers a visit. If it returns an error it has written nothing.
type handler func(*visit, context.Context) error

const signOutRoute = "POST " + Path + "/sign-out"

// routes holds everything that needs a session.
var routes = map[string]handler{
	"GET " + Path:                       (*visit).overview,
	"GET " + Path + "/{$}":              (*visit).overview,
	"GET " + Path + "/account":          (*visit).account,
	"GET " + Path + "/events":           (*visit).events,
	"GET " + Path + "/findings":         (*visit).findings,
	"GET " + Path + "/reconcile":        (*visit).reconcile,
	"GET " + Path + "/audit":            (*visit).audit,
	"GET " + Path + "/spends":           (*visit).spends,
	"GET " + Path + "/notifications":    (*visit).notifications,
	"POST " + Path + "/search":          (*visit).search,
	"POST " + Path + "/sync":            action((*visit).sync),
	"POST " + Path + "/link":            action((*visit).link),
	"POST " + Path + "/grant":           action((*visit).grant),
	"POST " + Path + "/give-credits":    action((*visit).giveCredits),
	"POST " + Path + "/revoke":          action((*visit).revoke),
	"POST " + Path + "/replay":          eventAction((*visit).replay),
	"POST " + Path + "/dismiss-events":  eventAction((*visit).dismissEvents),
	"POST " + Path + "/redrive":         eventAction((*visit).redrive),
	"POST " + Path + "/dismiss-finding": findingAction((*visit).dismissFinding),
	"POST " + Path + "/reopen-finding":  findingAction((*visit).reopenFinding),
	"POST " + Path + "/sync-finding":    findingAction((*visit).syncFinding),
	"POST " + Path + "/compare":         (*visit).compareAction,
	"POST " + Path + "/filter":          (*visit).filter,
	"POST " + Path + "/panel":           (*visit).submitPanel,
	"GET " + Path + "/resume":           (*visit).resume,
	signOutRoute:                        (*visit).signOut,
	"/":                                 func(*visit, context.Context) error { return errNoPage },
}

// New returns the handler for everything under Path.
func New(c Config) http.Handler {
	s := &server{Config: c}
	for pattern, h := range routes {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, h) })
		if address, isForm := strings.CutPrefix(pattern, "POST "); isForm {
			s.mux.HandleFunc("GET "+address, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, (*visit).backToForm) })
		}
	}
	s.mux.Handle("GET "+Path+"/sign-in", http.RedirectHandler(Path, http.StatusSeeOther))
	s.mux.HandleFunc("GET "+Path+"/assets/{name}", serveAsset)
	s.mux.HandleFunc("GET "+Path+"/enter", s.enter)
	s.mux.HandleFunc("POST "+Path+"/sign-in", s.signIn)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range securityHeaders {
		w.Header().Set(name, value)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	switch {
	case s.Loopback != nil && !IsLoopback(r.Host):
		// A site can point its own name at 127.0.0.1, and would then be of the same origin as these pages.
		http.Error(w, "This console answers only to localhost and 127.0.0.1.", http.StatusMisdirectedRequest)
	case s.origins.Check(r) != nil:
		http.Error(w, "This request came from another site, so nothing was done.", http.StatusForbidden)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, h handler) {
	v := &visit{server: s, w: w, r: r}
	err := v.admit()
	if err == nil {
		err = h(v, r.Context())
	}
	switch {
	case errors.Is(err, errSignedOut):
		s.signInPage(w, r, http.StatusUnauthorized, "", interruptedBy(r))
	case errors.As(err, new(apikey.RevokedError)):
		s.signInPage(w, r, http.StatusUnauthorized, s.classify(r, err).Message, interruptedBy(r))
	case errors.Is(err, errStaleForm):
		v.mustShow(v.offerAgain(draftOf(r), attempt{Message: errStaleForm.message, status: errStaleForm.status}))
	case err != nil:
		v.failurePage(s.classify(r, err))
	}
}

// admit finds the visit's session and place, and checks a form's token.
func (v *visit) admit() (err error) {
	if v.session, err = v.sessionOf(v.r); err != nil {
		return err
	}
	if v.addresses, err = v.loadAddressKey(v.r.Context()); err != nil {
		return err
	}
	if v.r.Method == http.MethodPost {
		if err := v.r.ParseForm(); err != nil {
			return refusal{http.StatusBadRequest, "The form could not be read: " + err.Error()}
		}
		if token, _, _ := strings.Cut(v.r.PostForm.Get(fieldToken), "."); !sameSecret(token, v.session.formToken()) {
			return errStaleForm
		}
	}
	v.place, err = v.placeAt(v.r.URL.Query().Get("at"))
	v.place.Notice, v.place.Warning = v.takeNotice()
	return err
}

// refusal is an error of the console's own, in words for the page.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var (
	errNoPage     = refusal{http.StatusNotFound, "There is no such page."}
	errBrokenLink = refusal{http.StatusNotFound, "This link has been cut short, or is for another installation of paidup. Search for the customer again."}
	errStaleForm  = refusal{http.StatusForbidden, "This form belongs to another sign-in, so nothing was done."}
)

// classify says what may be shown of an error, and logs one that is not the visitor's doing.
func (s *server) classify(r *http.Request, err error) api.Failure {
	if own, ok := errors.AsType[refusal](err); ok {
		return api.Failure{Status: own.status, Message: own.message}
	}
	if revoked, ok := errors.AsType[apikey.RevokedError](err); ok {
		message := fmt.Sprintf("The key %s was revoked on %s. Ask for a new operator key.", revoked.Name, prose.Day(revoked.At))
		return api.Failure{Status: http.StatusUnauthorized, Message: message}
	}
	f := api.Classify(err)
	if f.Status >= http.StatusInternalServerError {
		s.Log.ErrorContext(r.Context(), "a console request failed", "route", r.Pattern, "error", err)
	}
	return f
}
