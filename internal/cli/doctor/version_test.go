package doctor_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestARefusalForTheAPIVersionIsNamed(t *testing.T) {
	for want, refuses := range map[string]func(*http.Request) bool{
		"the purchases of evt_": func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/cs_") },
		"its newest purchases":  func(r *http.Request) bool { return r.URL.Path == "/v1/subscriptions" && r.FormValue("status") != "" },
		"one of its lists":      func(r *http.Request) bool { return r.URL.Path == "/v1/refunds" },
	} {
		p := healthy(t)
		p.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
			return map[bool]*stripefake.Fault{true: stripefake.UnsupportedVersion()}[refuses(r)]
		})
		p.Buy("user_2", sample.Lifetime)
		if report := p.examine(); !slices.ContainsFunc(report.Checks, func(c doctor.Check) bool {
			return c.Status == doctor.Problem && strings.Contains(c.Detail, want) && strings.Contains(c.Detail, "Managed Payments") && strings.Contains(c.Mend, "managed_payments[enabled]=false")
		}) {
			t.Errorf("no problem names %q: %+v", want, report)
		}
	}
}
