package sandbox_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox"
)

var start = time.Date(2027, time.January, 1, 9, 0, 0, 0, time.UTC)

// ownCatalog has none of the sample shop's ids, and each way of matching.
const ownCatalog = `
plans:
  starter: {match: [price_1Starter], features: {projects: 3}}
  growth: {match: [growth_monthly, growth_annual], features: {projects: 30, export: true}}
  team: {match: [prod_T3am], features: {projects: 300, export: true, seats: quantity}}
  day-pass: {match: [price_1Pass], duration: 2d, features: {export: true}}
`

// box is a sandbox on ownCatalog whose clock moves only when told to, served as paidup dev serves it.
type box struct {
	*sandbox.Sandbox
	t   *testing.T
	url string
}

func newBox(t *testing.T, adjust ...func(*sandbox.Options)) box {
	t.Helper()
	own, err := catalog.Parse("catalog.yaml", []byte(ownCatalog))
	must(t, err)
	o := sandbox.Options{Now: func() time.Time { return start }, Empty: true}
	o.Catalog = &own
	for _, fn := range adjust {
		fn(&o)
	}
	s, err := sandbox.New(t.Context(), o)
	must(t, err)
	server := httptest.NewServer(s.Handler(s.Routes()))
	t.Cleanup(server.Close)
	return box{s, t, server.URL}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type response struct {
	status   int
	body     string
	location string
}

// request follows no redirect. A body that is not JSON is sent as a form.
func (b box) request(method, url, key, body string, headers ...string) response {
	b.t.Helper()
	req, err := http.NewRequestWithContext(b.t.Context(), method, url, strings.NewReader(body))
	must(b.t, err)
	req.Header.Set("Authorization", "Bearer "+key)
	if !strings.HasPrefix(body, "{") {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	must(b.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	must(b.t, err)
	return response{res.StatusCode, string(text), res.Header.Get("Location")}
}

func (r response) is(t *testing.T, status int, text string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, text) {
		t.Errorf("got %d %s\nwant %d with %q", r.status, r.body, status, text)
	}
}

func (b box) do(verb, format string, args ...any) (result sandbox.Result) {
	b.t.Helper()
	r := b.request(http.MethodPost, b.url+sandbox.Path+verb, b.APIKey, fmt.Sprintf(format, args...))
	if r.status != http.StatusOK {
		b.t.Fatalf("%s: %d %s", verb, r.status, r.body)
	}
	must(b.t, json.Unmarshal([]byte(r.body), &result))
	return result
}

func (b box) advance(by string) { b.t.Helper(); b.do("advance", `{"by": %q}`, by) }

// access asks the API, and sums its answer up as "projects=30 until 02-04, payment_failed".
func (b box) access(account string) string {
	b.t.Helper()
	var answer entitlement.Answer
	must(b.t, json.Unmarshal([]byte(b.request(http.MethodGet, b.url+"/v1/entitlements?account="+account, b.APIKey, "").body), &answer))
	var parts []string
	for _, name := range answer.Features.Names() {
		f := answer.Features[name]
		if f.Limit != 0 {
			name += fmt.Sprint("=", f.Limit)
		}
		if f.Until != nil {
			name += f.Until.Format(" until 2006-01-02")
		}
		parts = append(parts, name)
	}
	for _, notice := range answer.Notices {
		parts = append(parts, string(notice.Kind))
	}
	return strings.Join(parts, ", ")
}

func (b box) expect(account, want string) {
	b.t.Helper()
	equal(b.t, account+" on "+b.Now().Format(time.DateOnly), b.access(account), want)
}
