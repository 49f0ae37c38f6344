package client

import (
	"log/slog"
	"net/http"
)

// Gate makes middleware that lets a request through only if its account has a feature.
type Gate struct {
	// Client and Account are required.
	Client *Client
	// Account names the account that a request is signed in to. Empty is nobody, and is answered 401.
	Account func(*http.Request) string
	// Denied answers an account that lacks the feature. The default is a plain 403.
	Denied http.Handler
	// Failed answers when paidup could not be asked, and no earlier answer gives the feature. The default logs the error with slog and answers 503.
	Failed func(http.ResponseWriter, *http.Request, error)
}

// Require wraps next, which is called only for an account that has the feature.
func (g Gate) Require(feature string, next http.Handler) http.Handler {
	if g.Client == nil || g.Account == nil {
		panic("paidup: a Gate needs its Client and Account")
	}
	if g.Denied == nil {
		g.Denied = http.HandlerFunc(denied)
	}
	if g.Failed == nil {
		g.Failed = failed
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		account := g.Account(r)
		if account == "" {
			http.Error(w, "Sign in first.", http.StatusUnauthorized)
			return
		}
		switch has, err := g.Client.Has(r.Context(), account, feature); {
		case err != nil:
			g.Failed(w, r, err)
		case has:
			next.ServeHTTP(w, r)
		default:
			g.Denied.ServeHTTP(w, r)
		}
	})
}

func denied(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "Your plan does not include this.", http.StatusForbidden)
}

func failed(w http.ResponseWriter, r *http.Request, err error) {
	slog.ErrorContext(r.Context(), "access could not be checked", "error", err)
	http.Error(w, "Your plan could not be checked. Try again in a moment.", http.StatusServiceUnavailable)
}
