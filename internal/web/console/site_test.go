package console_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/console"
)

func configOf(w *apptest.World) console.Config {
	return console.Config{
		Store: w.Store, Reader: w.Reader, Ledger: w.Ledger, Now: w.Now,
		Desk: w.Desk, Explainer: w.Explainer, Findings: w.Findings, Keys: w.Keys, Health: w.Health, Reconciler: w.Reconciler, Stack: "billing", Mode: w.Settings.Mode, Log: w.Log,
	}
}

func addCustomers(t *testing.T, w *apptest.World) {
	w.Must(sample.Customers(t.Context(), w.Shop, w.Desk, func() error { w.Flush(); return nil }))
	w.Chores()
}

// site is a visitor to the console. Each request enters a new Lambda instance, so nothing can be kept in memory.
type site struct {
	*apptest.World
	t      *testing.T
	config console.Config
	header http.Header
}

func newSite(t *testing.T, w *apptest.World) *site {
	return &site{World: w, t: t, config: configOf(w), header: http.Header{"Host": {"console.example.com"}}}
}

// signedIn is a visitor with the operator key "desk".
func signedIn(t *testing.T) *site {
	s := newSite(t, apptest.New(t))
	s.signIn("desk", record.ScopeOperator).expect(http.StatusOK, "key:desk")
	return s
}

func (s *site) newKey(name string, scope record.Scope) string {
	_, secret, err := s.Keys.Create(s.t.Context(), name, scope, apptest.Tester)
	s.Must(err)
	return secret
}

func (s *site) signIn(name string, scope record.Scope) page {
	return s.send(http.MethodPost, "/console/sign-in", url.Values{"key": {s.newKey(name, scope)}})
}

type page struct {
	*site
	url, body, setCookie string
	status               int
	headers              map[string]string
}

// send makes a request, keeps its cookie and follows its redirect.
func (s *site) send(method, target string, form url.Values) page {
	s.header.Set("Content-Type", "application/x-www-form-urlencoded")
	r, err := lambdaio.HTTP(console.New(s.config))(s.t.Context(), lambdaio.GatewayEvent(method, target, s.header, []byte(form.Encode())))
	s.Must(err)
	p := page{site: s, url: target, body: r.Body, status: r.StatusCode, headers: r.Headers}
	s.keep(r.Cookies)
	if r.StatusCode == http.StatusSeeOther {
		p = s.get(r.Headers["Location"])
	}
	p.setCookie = strings.Join(r.Cookies, "")
	return p
}

// keep stores and drops cookies as a browser does.
func (s *site) keep(setCookies []string) {
	held := (&http.Request{Header: s.header}).Cookies()
	for _, line := range setCookies {
		set, err := http.ParseSetCookie(line)
		s.Must(err)
		if held = slices.DeleteFunc(held, func(c *http.Cookie) bool { return c.Name == set.Name }); set.MaxAge >= 0 {
			held = append(held, set)
		}
	}
	s.header.Del("Cookie")
	for _, cookie := range held {
		(&http.Request{Header: s.header}).AddCookie(cookie)
	}
}

func (s *site) get(target string) page { return s.send(http.MethodGet, target, nil) }

func (s *site) search(query string) page { return s.get("/console").submit("search", "q", query) }

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// submit sends the page's first form for a route, with its hidden fields and the given names and values.
func (p page) submit(route string, typed ...string) page {
	p.t.Helper()
	form := regexp.MustCompile(`(?s)action="(/console/` + route + `[^"]*)"(.*?)</form>`).FindStringSubmatch(p.body)
	if form == nil {
		p.t.Fatalf("there is no %s form in:\n%s", route, p.body)
	}
	values := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(form[2], -1) {
		values.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(typed); i += 2 {
		values.Set(typed[i], typed[i+1])
	}
	return p.send(http.MethodPost, html.UnescapeString(form[1]), values)
}

func (p page) expect(status int, texts ...string) page {
	p.t.Helper()
	for _, text := range append(texts, "") {
		if p.status != status || !strings.Contains(p.body, text) {
			p.t.Fatalf("%s gave %d; want %d and %q in:\n%s", p.url, p.status, status, text, p.body)
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.body, text) {
			p.t.Fatalf("%s has %q in:\n%s", p.url, text, p.body)
		}
	}
	return p
}

// confirm expects a question with those texts, and says yes.
func (p page) confirm(texts ...string) page {
	p.t.Helper()
	return p.expect(http.StatusOK, append(texts, `id="confirm"`)...).submit("(?:link|grant|give-credits|revoke|sync)")
}
