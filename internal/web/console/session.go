package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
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
type session struct{ operator, secret string }

// derive makes a key for one purpose that only this session has.
func (s session) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// formToken is in every form, and cannot be known to another site.
func (s session) formToken() string { return hex.EncodeToString(s.derive("form")) }

func sameSecret(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// signInRecord is a session begun with an operator key. It is in the table so
// that every instance knows it, and so that the cookie need not hold the key.
type signInRecord struct {
	record.Meta `json:"-"`
	KeyID       string      `json:"key"`
	Expires     record.Time `json:"expires"`
}

func newSignInRecord(secret string) *signInRecord {
	return &signInRecord{Meta: record.Meta{Key: record.Key{Partition: "session#" + record.Digest(secret), Sort: "session"}}}
}

// Place lets the table drop the record once the session is over.
func (r *signInRecord) Place() record.Place { return record.Place{Expires: r.Expires} }

// cookie is the session cookie for a request's host. Browsers share cookies
// between ports, so on loopback its name keeps two consoles apart.
func (s *server) cookie(r *http.Request, secret string) *http.Cookie {
	c := &http.Cookie{Name: "__Host-paidup", Value: secret, Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteStrictMode}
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
	if s.Loopback.accepts(cookie.Value) {
		return session{s.Loopback.operator, cookie.Value}, nil
	}
	signIn, err := record.Fetch(r.Context(), s.Keys.Store, newSignInRecord(cookie.Value))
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
	if !key.Exists() || key.Revoked != 0 {
		return session{}, errSignedOut
	}
	return session{apikey.Key{Name: key.Name}.Operator(), cookie.Value}, nil
}

// enter signs in by the link that the process printed.
func (s *server) enter(w http.ResponseWriter, r *http.Request) {
	token := r.URL.Query().Get("token")
	if !s.Loopback.accepts(token) {
		s.signInPage(w, r, http.StatusUnauthorized, "That link does not sign in here. Each one works only until the command that printed it ends.")
		return
	}
	s.begin(w, r, token)
}

// signIn signs in by an operator key.
func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	secret, err := s.newSession(r.Context(), strings.TrimSpace(r.PostFormValue("key")))
	if err != nil {
		f := s.classify(r, err)
		s.signInPage(w, r, f.Status, f.Message)
		return
	}
	s.begin(w, r, secret)
}

func (s *server) newSession(ctx context.Context, keySecret string) (secret string, err error) {
	key, err := s.Keys.Check(ctx, keySecret)
	if err != nil {
		return "", err
	}
	if !key.Allows(record.ScopeOperator) {
		return "", refusal{http.StatusForbidden, "That is a " + string(key.Scope) + " key. The console takes an operator key."}
	}
	secret = rand.Text()
	signIn := newSignInRecord(secret)
	signIn.KeyID, signIn.Expires = key.ID, entitlement.At(s.Now().Add(sessionLifetime))
	return secret, s.Keys.Store.Commit(ctx, record.Set(signIn))
}

func (s *server) begin(w http.ResponseWriter, r *http.Request, secret string) {
	http.SetCookie(w, s.cookie(r, secret))
	http.Redirect(w, r, Path, http.StatusSeeOther)
}

func (v *visit) signOut(ctx context.Context) error {
	if !v.Loopback.accepts(v.session.secret) {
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
