//go:build deployed

package deploytest

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/console"
)

// visitor uses a console as a browser without scripts would.
type visitor struct {
	t      *testing.T
	origin string
	cookie *http.Cookie
}

func (v *visitor) visit(method, target string, form url.Values, wantStatus int) (http.Header, string) {
	v.t.Helper()
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if v.cookie != nil {
		header.Set("Cookie", v.cookie.Name+"="+v.cookie.Value)
	}
	status, replied, page := exchange(v.t, method, v.origin+target, header, form.Encode())
	expect(v.t, method+" "+target, status, wantStatus)
	return replied, page
}

func (v *visitor) signIn(method, target string, form url.Values) {
	v.t.Helper()
	replied, _ := v.visit(method, target, form, http.StatusSeeOther)
	var err error
	v.cookie, err = http.ParseSetCookie(replied.Get("Set-Cookie"))
	must(v.t, err)
}

var formToken = regexp.MustCompile(`name="token" value="([^"]+)"`)

// submit reads the first page, and posts a form with the token that it finds there.
func (v *visitor) submit(action string, form url.Values) (next string) {
	v.t.Helper()
	_, page := v.visit(http.MethodGet, console.Path, nil, http.StatusOK)
	token := formToken.FindStringSubmatch(page)
	if token == nil {
		v.t.Fatalf("no form token in %s", page)
	}
	form.Set("token", token[1])
	replied, _ := v.visit(http.MethodPost, console.Path+action, form, http.StatusSeeOther)
	return replied.Get("Location")
}

// replay has the visitor replay an event, which must then be applied, and be on the record under that operator.
func (b *business) replay(v *visitor, event, operator string) {
	v.submit("/replay", url.Values{"event": {event}})
	b.flush()
	replayed, err := b.admin.Ledger.Event(b.t.Context(), event)
	must(b.t, err)
	expect(b.t, "the replayed event", replayed.Status, record.Done)
	audit, err := record.Collect[record.Audit](b.t.Context(), b.admin.Store, b.admin.Store.List(b.t.Context(), record.Range{List: record.AuditTrail}), 0)
	must(b.t, err)
	var by []string
	for _, entry := range audit {
		if entry.Action == record.ActionReplay {
			by = append(by, entry.Operator)
		}
	}
	expect(b.t, "who replayed it", by, []string{operator})
}

// useConsole goes through the gateway's events to the api binary, under its role.
func (b *business) useConsole() {
	v := &visitor{t: b.t, origin: b.gateway}
	v.signIn(http.MethodPost, console.Path+"/sign-in", url.Values{"key": {b.newKey(record.ScopeOperator)}})
	expect(b.t, "the cookie is Secure, HttpOnly and SameSite", []bool{v.cookie.Secure, v.cookie.HttpOnly, v.cookie.SameSite != 0}, []bool{true, true, true})
	// Each page must find all that it reads allowed by the role.
	for _, page := range []string{"/events", "/findings", "/reconcile", "/audit"} {
		v.visit(http.MethodGet, console.Path+page, nil, http.StatusOK)
	}
	_, overview := v.visit(http.MethodGet, console.Path, nil, http.StatusOK)
	expect(b.t, "the overview could not make a check", strings.Contains(overview, "could not be checked"), false)
	expect(b.t, "the overview shows the dead letter", strings.Contains(overview, `data-check="dead letters" data-status="problem"`), true)
	v.visit(http.MethodGet, v.submit("/search", url.Values{"q": {"ann"}}), nil, http.StatusOK)

	dead, err := b.admin.Ledger.Peek(b.t.Context(), b.admin.DeadLetters)
	must(b.t, err)
	expect(b.t, "dead letters to choose from", len(dead), 2)
	b.replay(v, dead[0].ID, "key:operator")
	left, err := b.admin.Ledger.Peek(b.t.Context(), b.admin.DeadLetters)
	must(b.t, err)
	expect(b.t, "dead letters left", len(left), 1)
	expect(b.t, "the replayed event still has a dead letter", slices.ContainsFunc(left, func(e *record.Event) bool { return e.ID == dead[0].ID }), false)
}
