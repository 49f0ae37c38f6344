package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

// sessionLifetime outlasts a working day, so that nobody is signed out halfway through a form.
const sessionLifetime = 12 * time.Hour

var errSignedOut = errors.New("not signed in")

// session is who has signed in, and the secret in their cookie.
type session struct {
	operator string
	secret   sealer
}

// formToken is in every form, and cannot be known to another site.
func (s session) formToken() string { return hex.EncodeToString(s.secret.derive("form")) }

// freshToken is formToken, made different for each form that is shown. See once.
func (s session) freshToken() string { return s.formToken() + "." + rand.Text() }

func sameSecret(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// signInRecord is a session begun with an operator key. It is in the table so
// that every instance knows it, and so that the cookie need not hold the key.
type signInRecord struct {
	record.Meta `json:"-"`
	KeyID       string      `json:"key"`
	Expires     record.Time `json:"expires"`
}

func newSignInRecord(secret sealer) *signInRecord {
	return &signInRecord{Meta: record.Meta{Key: record.Key{Partition: "session#" + record.Digest(string(secret)), Sort: "session"}}}
}

// Place lets the table drop the record once the session is over.
func (r *signInRecord) Place() record.Place { return record.Place{Expires: r.Expires} }

// cookie is the session cookie for a request's host. Browsers share cookies
// between ports, so on loopback its name keeps two consoles apart. It is Lax so that a
// link in a ticket opens signed in: no GET acts, and a POST needs its origin and its token.
func (s *server) cookie(r *http.Request, value string) *http.Cookie {
	c := &http.Cookie{Name: "__Host-paidup", Value: value, Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if s.Loopback != nil {
		c.Name, c.Path, c.Secure = "paidup-"+(&url.URL{Host: r.Host}).Port(), Path, false
	}
	return c
}

// sessionOf reads the key's record afresh, so that revoking a key ends its sessions at once.
func (s *server) sessionOf(r *http.Request) (session, error) {
	cookie, err := r.Cookie(s.cookie(r, "").Name)
	if err != nil {
		return session{}, errSignedOut
	}
	secret := sealer(cookie.Value)
	if s.Loopback.has(secret) {
		return session{s.Loopback.operator, secret}, nil
	}
	signIn, err := record.Fetch(r.Context(), s.Keys.Store, newSignInRecord(secret))
	if err != nil {
		return session{}, err
	}
	if signIn.Expires <= entitlement.At(s.Now()) {
		return session{}, errSignedOut
	}
	key, err := record.Fetch(r.Context(), s.Keys.Store, record.NewAPIKey(signIn.KeyID))
	if err != nil {
		return session{}, err
	}
	if !key.Exists() {
		return session{}, errSignedOut
	} else if key.Revoked != 0 {
		return session{}, apikey.RevokedError{Name: key.Name, At: key.Revoked}
	}
	return session{apikey.Key{Name: key.Name}.Operator(), secret}, nil
}

// enter signs in by the link that the process printed.
func (s *server) enter(w http.ResponseWriter, r *http.Request) {
	if !s.Loopback.accepts(r.URL.Query().Get("token")) {
		s.signInPage(w, r, http.StatusUnauthorized, "That link does not sign in here. Each one works only until the command that printed it ends.", interrupted{})
		return
	}
	s.begin(w, r, s.Loopback.begin(), Path)
}

// signIn signs in by an operator key.
func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	secret, err := s.newSession(r.Context(), strings.TrimSpace(r.PostFormValue("key")))
	var next string
	if err == nil {
		next, err = s.returnTo(r.Context(), secret, carriedBy(r))
	}
	if err != nil {
		f := s.classify(r, err)
		s.signInPage(w, r, f.Status, f.Message, carriedBy(r))
		return
	}
	s.begin(w, r, secret, next)
}

func (s *server) newSession(ctx context.Context, keySecret string) (secret sealer, err error) {
	key, err := s.Keys.Check(ctx, keySecret)
	if err != nil {
		return "", err
	}
	if !key.Allows(record.ScopeOperator) {
		return "", refusal{http.StatusForbidden, "That is a " + string(key.Scope) + " key. The console takes an operator key."}
	}
	secret = sealer(rand.Text())
	signIn := newSignInRecord(secret)
	signIn.KeyID, signIn.Expires = key.ID, entitlement.At(s.Now().Add(sessionLifetime))
	return secret, s.Keys.Store.Commit(ctx, record.Set(signIn))
}

func (s *server) begin(w http.ResponseWriter, r *http.Request, secret sealer, next string) {
	http.SetCookie(w, s.cookie(r, string(secret)))
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (v *visit) signOut(ctx context.Context) error {
	if !v.Loopback.end(v.session.secret) {
		if err := v.Keys.Store.Commit(ctx, record.Delete(newSignInRecord(v.session.secret))); err != nil {
			return err
		}
	}
	cookie := v.cookie(v.r, "")
	cookie.MaxAge = -1
	http.SetCookie(v.w, cookie)
	http.Redirect(v.w, v.r, Path, http.StatusSeeOther)
	return nil
}
