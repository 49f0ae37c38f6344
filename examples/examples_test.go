//go:build examples

// Package examples_test runs each example app against a paidup dev process.
package examples_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// awaitText returns a file's content once it has the text.
func awaitText(t *testing.T, path, text string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), text) {
			return string(content)
		}
	}
	t.Fatalf("%s never had %q", path, text)
	return ""
}

// start runs a program until the test ends, with none of the caller's keys in its environment.
func start(t *testing.T, env []string, args ...string) (process *exec.Cmd, stdout string) {
	out := must(os.Create(filepath.Join(t.TempDir(), "stdout")))
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "AWS_EC2_METADATA_DISABLED=true"}, env...)
	cmd.Stdout, cmd.Stderr = out, t.Output()
	must(cmd, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), out.Close() })
	return cmd, out.Name()
}

func send(t *testing.T, method, url string, header http.Header, body string) (int, string) {
	r := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	r.Header = header
	res, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	return res.StatusCode, string(must(io.ReadAll(res.Body)))
}

func TestExamples(t *testing.T) {
	paidup := filepath.Join(t.TempDir(), "paidup")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", paidup, "../cmd/paidup").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for interpreter, script := range map[string]string{"node": "node/server.mjs", "python3": "python/server.py"} {
		t.Run(interpreter, func(t *testing.T) { tryApp(t, paidup, interpreter, script) })
	}
}

// paidSession finds a sample customer's subscription to the pro plan on the stand-in.
func paidSession(t *testing.T, stripeURL string) (session, account string) {
	_, body := send(t, http.MethodGet, stripeURL+"/v1/checkout/sessions?limit=100&status=complete&expand[]=data.subscription&expand[]=data.line_items",
		http.Header{"Authorization": {"Bearer " + sample.Shop(time.Now).Key()}}, "")
	var list struct {
		Data []struct {
			ID           string
			Account      string `json:"client_reference_id"`
			Subscription struct{ Status string }
			Items        json.RawMessage `json:"line_items"`
		}
	}
	must(body, json.Unmarshal([]byte(body), &list))
	for _, s := range list.Data {
		if s.Account != "" && s.Subscription.Status == "active" && strings.Contains(string(s.Items), sample.Pro) {
			session, account = s.ID, s.Account // The oldest is last.
		}
	}
	return session, account
}

func tryApp(t *testing.T, paidup, interpreter, script string) {
	free := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	app, envFile := "http://127.0.0.1:"+port, filepath.Join(t.TempDir(), "env")
	dev, _ := start(t, nil, paidup, "dev", "--listen", "127.0.0.1:0", "--env-file", envFile, "--notify-url", app+"/notifications")
	lines, env := strings.Fields(awaitText(t, envFile, "PAIDUP_API_KEY")), map[string]string{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, "=")
		env[name] = value
	}
	must(port, free.Close())
	_, stdout := start(t, append(lines, "PORT="+port), interpreter, script)
	awaitText(t, stdout, "Listening")

	expect := func(account, path string, status int, text string) {
		t.Helper()
		if got, body := send(t, http.MethodGet, app+path, http.Header{"X-Account": {account}}, ""); got != status || !strings.Contains(body, text) {
			t.Errorf("%q at %s got %d %s; want %d %q", account, path, got, body, status, text)
		}
	}
	const newcomer = "new&comer+1"
	session, buyer := paidSession(t, env["PAIDUP_STRIPE_URL"])
	expect("", "/export", 401, "Sign in")
	expect(buyer, "/export", 200, "your export")
	expect(newcomer, "/export", 403, "does not include")
	expect(buyer, "/success?session_id="+session, 200, "is active")
	expect(newcomer, "/success?session_id="+session, 404, "no such purchase")
	expect(buyer, "/success", 404, "no such purchase")

	api := must(client.New(client.Config{URL: env["PAIDUP_URL"], APIKey: env["PAIDUP_API_KEY"]}))
	must(api.Grant(t.Context(), client.GrantRequest{Account: newcomer, Plan: "pro", For: time.Hour, Reason: "trying the example"}))
	awaitText(t, stdout, `entitlements.changed "`+newcomer+`"`)
	expect(newcomer, "/export", 200, "your export")

	const body = `{"type":"payment.failed","data":{"account":"ann"}}`
	signer := must(standardwebhooks.NewWebhook(env["PAIDUP_NOTIFY_SECRET"]))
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
		if status, _ := send(t, http.MethodPost, app+"/notifications", header, cmp.Or(c.sent, body)); status != c.status {
			t.Errorf("%+v got %d", c, status)
		}
	}

	must(dev, dev.Process.Kill())
	must(dev.Process.Wait())
	expect(buyer, "/export", 503, "could not be checked")
	expect(buyer, "/success?session_id="+session, 503, "could not be checked")
}
