package cli_test

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/cli"
)

func TestDevsConsoleHasTheSandboxPanel(t *testing.T) {
	printed, stdout := io.Pipe()
	go func() {
		defer stdout.Close()
		process := cli.Process{Stdout: stdout, Stderr: io.Discard, Getenv: func(string) string { return "" }}
		cli.Run(t.Context(), process, []string{"dev", "--empty", "--json", "--listen", "127.0.0.1:0"})
	}()
	var dev struct{ URL, Console string }
	if err := json.NewDecoder(printed).Decode(&dev); err != nil {
		t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil)
	var page string
	visit := func(method, address string, form url.Values, status int, want string) {
		t.Helper()
		req, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		res, err := (&http.Client{Jar: jar}).Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		body, _ := io.ReadAll(res.Body)
		if page = string(body); res.StatusCode != status || !strings.Contains(page, want) || strings.Contains(page, "<i>ann") {
			t.Fatalf("%v gave %d; want %d with %q:\n%s", form, res.StatusCode, status, want, page)
		}
	}
	find := func(pattern string) string {
		return html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(page)[1])
	}

	visit(http.MethodGet, dev.Console, nil, 200, "Search")
	token := find(`name="token" value="([\w.]+)"`)
	visit(http.MethodPost, dev.URL+"/console/search", url.Values{"token": {token}, "q": {"<i>ann"}}, 200, `id="sandbox-clock"`)
	action := dev.URL + find(`action="(/console/panel[^"]*)"`)
	play := func(do string, status int, want string) {
		t.Helper()
		visit(http.MethodPost, action, url.Values{"token": {find(`name="token" value="([\w.]+)"`)}, "do": {do}, "plan": {"pro"}, "purchase": {"sub_000001"}}, status, want)
	}
	play("buy", 200, "pro · active · sub_000001")
	for range 5 {
		visit(http.MethodPost, action, url.Values{"token": {find(`name="token" value="([\w.]+)"`)}, "do": {"buy"}, "plan": {"pass"}}, 200, "pro · active · sub_000001")
		play("advance 1h", 200, "pro · active · sub_000001")
	}
	play("pay decline", 200, "Played pay decline sub_000001")
	play("advance 1mo", 200, "pro · past_due")
	play("advance soon", 400, "such as 1y")
	play("cancel now", 200, "pro · canceled")
	play("cancel now", 409, "has ended")
	visit(http.MethodPost, action, url.Values{"do": {"cancel now"}, "purchase": {"sub_000001"}}, 403, "")
}
