package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/console"
)

const signInText = "Sign in to the support console"

func TestEveryRouteNeedsASessionAndEveryFormAToken(t *testing.T) {
	operator := signedIn(t)
	missing := newSite(t, operator.World)
	for _, route := range console.Routes() {
		method, path, found := strings.Cut(strings.TrimSuffix(route, "{$}"), " ")
		if !found {
			method, path = http.MethodGet, "/console/elsewhere"
		}
		for _, cookie := range []string{"", "__Host-paidup=", "__Host-paidup=made-up"} {
			missing.header.Set("Cookie", cookie)
			p := missing.send(method, path, nil).expect(http.StatusUnauthorized, signInText)
			if policy := p.headers["Content-Security-Policy"]; !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || p.headers["Cache-Control"] != "no-store" {
				t.Errorf("%s has the headers %v", route, p.headers)
			}
		}
		if method == http.MethodPost {
			operator.send(method, path, nil).expect(http.StatusForbidden, "nothing was done")
		}
	}
	missing.get("/console/enter?token=").expect(http.StatusUnauthorized)
	missing.get("/console/assets/console.css").expect(http.StatusOK, "prefers-color-scheme")
	operator.get("/console/elsewhere").expect(http.StatusNotFound)
}

func TestOnlyAnOperatorKeySignsIn(t *testing.T) {
	s := newSite(t, apptest.New(t))
	s.get("/console").submit("sign-in", "key", "wrong").expect(http.StatusUnauthorized, "wrong or revoked")
	s.signIn("reader", record.ScopeRead).expect(http.StatusForbidden, "That is a read key")
	s.signIn("writer", record.ScopeWrite).expect(http.StatusForbidden, "That is a write key")
	s.get("/console").expect(http.StatusUnauthorized)
	cookie := s.signIn("desk", record.ScopeOperator).expect(http.StatusOK).setCookie
	if !strings.HasSuffix(cookie, "; Path=/; HttpOnly; Secure; SameSite=Strict") || strings.Contains(cookie, "paidup_") {
		t.Errorf("the cookie is %q", cookie)
	}
}

func TestASessionEnds(t *testing.T) {
	for name, end := range map[string]func(*site){
		"with its key": func(s *site) { _, err := s.Keys.Revoke(s.t.Context(), "desk", apptest.Tester); s.Must(err) },
		"with time":    func(s *site) { s.Advance(12 * time.Hour) },
		"on sign-out":  func(s *site) { s.get("/console").submit("sign-out") },
	} {
		t.Run(name, func(t *testing.T) {
			s := signedIn(t)
			cookie := s.header.Get("Cookie")
			end(s)
			s.header.Set("Cookie", cookie)
			s.get("/console").expect(http.StatusUnauthorized, signInText)
		})
	}
}

func TestAPostFromAnotherSiteDoesNothing(t *testing.T) {
	s := signedIn(t)
	form := s.search("ann")
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example.com"}} {
		s.header.Set(header[0], header[1])
		form.submit("grant", "plan", "pro", "when", "7d", "reason", "why").expect(http.StatusForbidden, "another site")
		s.signIn(strings.NewReplacer(":", "", "/", "").Replace(header[1]), record.ScopeOperator).expect(http.StatusForbidden, "another site")
		s.header.Del(header[0])
	}
	s.Expect("ann", "export", "none")
}

func TestLoopback(t *testing.T) {
	s := newSite(t, apptest.New(t))
	s.config.Loopback = console.NewLoopback("arn:aws:iam::123456789012:user/support")
	s.get(s.config.Loopback.SignInPath()).expect(http.StatusMisdirectedRequest)
	s.header.Set("Host", "127.0.0.1:8080")
	s.get(console.NewLoopback("another process").SignInPath()).expect(http.StatusUnauthorized, signInText)
	p := s.get(s.config.Loopback.SignInPath()).expect(http.StatusOK, "user/support")
	if !strings.HasSuffix(p.setCookie, "; Path=/console; HttpOnly; SameSite=Strict") {
		t.Errorf("the cookie is %q", p.setCookie)
	}
	s.header.Set("Host", "localhost.example.com:8080")
	s.get("/console").expect(http.StatusMisdirectedRequest)
}
