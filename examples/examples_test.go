//go:build examples

// Package examples_test runs the Python example against paidup dev, which must be on the PATH.
// PAIDUP_PYTHON can name a Python that has httpx, FastAPI and uvicorn. The Node example has tests of its own.
package examples_test

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/client/sandboxtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// app is the running example.
type app struct {
	t           *testing.T
	url, stdout string
	// deployment is the sandbox without the header that turns a client's cache off.
	deployment *httptest.Server
}

// start runs a sandbox and the example until the test ends. The example has none of the caller's keys, and env overrides the sandbox's.
func start(t *testing.T, env ...string) (*app, *sandboxtest.Sandbox) {
	free := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	a := &app{t: t, url: "http://127.0.0.1:" + port, stdout: filepath.Join(t.TempDir(), "stdout")}
	box := sandboxtest.Start(t, sandboxtest.Config{NotifyURL: a.url + "/notifications"})
	must(port, free.Close())

	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(box.URL)))
	proxy.ModifyResponse = func(r *http.Response) error { r.Header.Del("Paidup-Sandbox-Time"); return nil }
	a.deployment = httptest.NewServer(proxy)
	t.Cleanup(a.deployment.Close)

	out := must(os.Create(a.stdout))
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PAIDUP_PYTHON"), "python3"), "-m", "uvicorn", "--app-dir", "python", "--host", "127.0.0.1", "--port", port, "server:app")
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "PYTHONPATH=../clients/python/src", "PYTHONDONTWRITEBYTECODE=1",
		"PAIDUP_URL=" + a.deployment.URL, "PAIDUP_API_KEY=" + box.APIKey, "PAIDUP_NOTIFY_SECRET=" + box.NotifySecret,
	}, env...)
	cmd.Stdout, cmd.Stderr = out, out
	must(cmd, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), out.Close() })
	a.awaitOutput("Uvicorn running")
	return a, box
}

func (a *app) awaitOutput(text string) {
	a.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if strings.Contains(string(must(os.ReadFile(a.stdout))), text) {
			return
		}
	}
	a.t.Fatalf("the app never printed %q:\n%s", text, must(os.ReadFile(a.stdout)))
}

func (a *app) send(method, path string, header http.Header, body string) (int, string) {
	r := must(http.NewRequestWithContext(a.t.Context(), method, a.url+path, strings.NewReader(body)))
	r.Header = header
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		a.t.Fatal(err)
	}
	defer res.Body.Close()
	return res.StatusCode, string(must(io.ReadAll(res.Body)))
}

func (a *app) expect(account, path string, status int, text string) {
	a.t.Helper()
	if got, body := a.send(http.MethodGet, path, http.Header{"X-Account": {account}}, ""); got != status || !strings.Contains(body, text) {
		a.t.Errorf("%q at %s got %d %s; want %d %q", account, path, got, body, status, text)
	}
}

func TestTheGate(t *testing.T) {
	const account = "new&comer+1"
	app, box := start(t)
	app.expect("", "/export", 401, "Sign in")
	app.expect(account, "/export", 403, "does not include")
	bought := box.Buy(sandboxtest.Buy{Account: account, Plan: "pro"})
	app.awaitOutput(`entitlements.changed "` + account + `"`)
	app.expect(account, "/export", 200, "your export")

	// A verb returns once the app has answered its notification, and from then on no request may pass.
	box.Refund(bought.Purchase)
	app.expect(account, "/export", 403, "does not include")

	box.Buy(sandboxtest.Buy{Account: "ann", Plan: "pro"})
	app.expect("ann", "/export", 200, "your export")
	app.deployment.Close()
	app.expect("ann", "/export", 200, "your export")
	app.expect("bob", "/export", 503, "could not be checked")
}

func TestTheSuccessPageSaysOnlyWhatIsSo(t *testing.T) {
	app, box := start(t)
	bought := box.Buy(sandboxtest.Buy{Account: "ann", Plan: "pass", Pay: sandboxtest.Debit})
	page := "/success?session_id=" + bought.CheckoutSession
	app.expect("ann", page, 200, "still being processed")
	box.Advance("5d")
	app.expect("ann", page, 200, "ready to use")
	app.expect("bob", page, 404, "no such purchase")
	app.expect("ann", "/success", 404, "no such purchase")
	declined := box.Buy(sandboxtest.Buy{Account: "bob", Plan: "pro", Pay: sandboxtest.Decline})
	app.expect("bob", "/success?session_id="+declined.CheckoutSession, 200, "has not been paid for")
	box.Advance("2mo")
	app.expect("ann", page, 200, "gives no access")
}

func TestNotificationsAreVerified(t *testing.T) {
	const body = `{"type":"payment.failed","data":{"account":"ann"}}`
	app, box := start(t)
	signer := must(standardwebhooks.NewWebhook(box.NotifySecret))
	for _, c := range []struct {
		age    time.Duration
		sent   string
		status int
	}{{0, "", 200}, {time.Hour, "", 400}, {0, body + " ", 400}} {
		at := time.Now().Add(-c.age)
		header := http.Header{
			"Webhook-Id": {"msg_1"}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)},
			"Webhook-Signature": {"v1,other " + must(signer.Sign("msg_1", at, []byte(body)))},
		}
		if status, _ := app.send(http.MethodPost, "/notifications", header, cmp.Or(c.sent, body)); status != c.status {
			t.Errorf("%+v got %d", c, status)
		}
	}
}

func TestAWrongKeyIsNotALackOfAccess(t *testing.T) {
	app, _ := start(t, "PAIDUP_API_KEY=wrong")
	app.expect("ann", "/export", 503, "could not be checked")
	app.expect("ann", "/success?session_id=cs_1", 503, "could not be checked")
}
