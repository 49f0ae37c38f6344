package cli_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/cli"
	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// newcomer is someone with a stack that has no secrets yet, and one customer in Stripe.
type newcomer struct {
	*apptest.World
	t   *testing.T
	env map[string]string
}

func newNewcomer(t *testing.T) *newcomer {
	w := apptest.New(t, func(o *local.Options) { o.StripeKey, o.WebhookSecret, o.Catalog = "", "", nil })
	w.Shop.AdvanceTo(time.Now())
	w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	_, err := w.Keys.Revoke(t.Context(), "dev", apptest.Tester)
	w.Must(err)
	// Only doctor dials the URL, and its test replaces this one.
	w.Settings.URL = "https://paidup.example"
	n := &newcomer{w, t, map[string]string{}}
	for _, line := range w.Settings.Env() {
		name, value, _ := strings.Cut(line, "=")
		n.env[name] = value
	}
	return n
}

// types runs a command line, whose two streams must between them hold each text, and returns its stdout.
func (n *newcomer) types(line, stdin string, exit int, texts ...string) []byte {
	n.t.Helper()
	var stdout, stderr bytes.Buffer
	p := cli.Process{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return n.env[name] }}
	got := cli.Run(n.t.Context(), p, strings.Fields(line))
	output := stdout.String() + stderr.String()
	if got != exit || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		n.t.Errorf("paidup %s exited %d; want %d and %q in:\n%s", line, got, exit, texts, output)
	}
	if strings.Contains(output, "_standin") {
		n.t.Errorf("paidup %s printed one of Stripe's secrets:\n%s", line, output)
	}
	return stdout.Bytes()
}

func TestSetupWithoutATerminal(t *testing.T) {
	n := newNewcomer(t)
	n.types("setup "+n.Shop.Key(), "", 2, "takes no argument")
	n.types("setup --own-endpoint --recreate-endpoint", "", 2, "recreate-endpoint")
	n.types("setup", "", 2, "no Stripe key", "STRIPE_API_KEY")
	n.types("setup", "pk_test_1\n", 2, "publishable")
	n.types("setup", n.Shop.Key()+"\r\n", 0, "made we_", "PAIDUP_API_KEY=paidup_", "catalog init", "is itself an import")
	n.types("check ann prod_Pro", "", 1)
	n.types("setup --yes --show-notification-secret", "", 0, "PAIDUP_NOTIFY_SECRET=whsec_", "The import finished")
	n.types("check ann prod_Pro", "", 0)
}

func TestSetupWithYourOwnEndpoint(t *testing.T) {
	n := newNewcomer(t)
	n.types("setup --own-endpoint", n.Shop.Key(), 2, append(ledger.EventTypes(), "https://paidup.example/webhooks/stripe", "STRIPE_WEBHOOK_SECRET")...)
	n.env["STRIPE_WEBHOOK_SECRET"] = sample.WebhookSecret
	n.types("setup --own-endpoint --no-import", "", 0, "Using STRIPE_WEBHOOK_SECRET")
	n.Flush()
	n.types("check ann prod_Pro", "", 0)
}

func TestSetupAsJSONKeepsTheKeyIfTheImportFails(t *testing.T) {
	n := newNewcomer(t)
	n.env["STRIPE_API_KEY"] = n.Shop.Key()
	n.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.URL.Query().Has("expand[]") {
			return &stripefake.Fault{Status: http.StatusForbidden}
		}
		return nil
	})
	var out struct {
		APIKey string `json:"api_key"`
	}
	n.Must(json.Unmarshal(n.types("setup --json --yes", "", 1, `"import_error"`), &out))
	_, err := n.Keys.Check(t.Context(), out.APIKey)
	n.Must(err)
	n.Shop.Intercept(nil)
	n.Must(json.Unmarshal(n.types("setup --json --yes", "", 0, `"imported": true`), &out))
}

func TestDoctorOnALocalInstance(t *testing.T) {
	n := newNewcomer(t)
	server := httptest.NewServer(n.Routes())
	defer server.Close()
	n.env["PAIDUP_URL"] = server.URL
	n.types("doctor", "", 1, "To mend: run paidup setup", "3 problems, 1 warning.")
	n.types("setup", n.Shop.Key()+"\n"+sample.WebhookSecret, 0)
	n.types("doctor", "", 0, "reached the ledger", "cannot reach a local address", "has no alarms", "0 problems")
	var report doctor.Report
	if n.Must(json.Unmarshal(n.types("doctor --json", "", 0, `"not_checked"`), &report)); !report.Healthy {
		t.Errorf("got %+v", report)
	}
}
