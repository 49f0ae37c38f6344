package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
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
	if !strings.HasSuffix(cookie, "; Path=/; HttpOnly; Secure; SameSite=Lax") || strings.Contains(cookie, "paidup_") {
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
	if !strings.HasSuffix(p.setCookie, "; Path=/console; HttpOnly; SameSite=Lax") {
		t.Errorf("the cookie is %q", p.setCookie)
	}
	cookie := s.header.Get("Cookie")
	p.submit("sign-out")
	s.header.Set("Cookie", cookie)
	s.get("/console").expect(http.StatusUnauthorized, signInText)
	s.get(s.config.Loopback.SignInPath()).expect(http.StatusOK, "user/support")

	s.header.Set("Host", "localhost.example.com:8080")
	s.get("/console").expect(http.StatusMisdirectedRequest)
}

func TestAnAddressOpensForAColleagueAfterSigningIn(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann@example.com", sample.Pro)
	link := s.search("ann@example.com").url
	if again := s.search("ann@example.com").url; again != link || strings.Contains(link, "example") {
		t.Errorf("the page was at %s, and then at %s", link, again)
	}
	other := newSite(t, s.World)
	other.get(link).expect(http.StatusUnauthorized, signInText).lacks("ann@").
		submit("sign-in", "key", "mistyped").expect(http.StatusUnauthorized).
		submit("sign-in", "key", other.newKey("other", record.ScopeOperator)).expect(ok, "key:other", "ann@example.com", cause("has_access"))
	other.get(link[:len(link)-4]).expect(http.StatusNotFound, "cut short")
	signedIn(t).get(link).expect(http.StatusNotFound, "another installation")
}

func TestSigningInNeverLeadsOutOfTheConsole(t *testing.T) {
	s := newSite(t, apptest.New(t))
	key, form := s.newKey("desk", record.ScopeOperator), s.get("/console")
	for next, want := range map[string]string{
		"https://example.com/": "/console", "//example.com/console/x": "/console", "/console/../v1/grants": "/console",
		"https://example.com/console/audit": "/console/audit",
	} {
		if got := form.submit("sign-in", "key", key, "next", next).url; got != want {
			t.Errorf("%s led to %s", next, got)
		}
	}
}

func TestAFormOutlivesItsSession(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Lifetime)
	form := s.search("ann")
	typed := []string{"plan", "seats", "when", "7d", "reason", "A long story"}
	s.Advance(12 * time.Hour)
	kept := form.submit("grant", typed...).expect(http.StatusUnauthorized, "Your session has ended, so nothing was done").
		submit("sign-in", "key", s.newKey("later", record.ScopeOperator)).expect(ok, "Send it again", "A long story", ">ann<")
	form.submit("grant", typed...).expect(http.StatusForbidden, "nothing was done", "Send it again", "A long story")
	s.Expect("ann", "seats", "none")
	kept.submit("grant").expect(ok, "Granted seats", "A long story")
}

func TestANoticeIsShownOnce(t *testing.T) {
	s := signedIn(t)
	s.Buy("ann", sample.Lifetime)
	done := s.search("ann").submit("sync").expect(ok, "0 changed")
	s.get(done.url).expect(ok).lacks("0 changed")
}
