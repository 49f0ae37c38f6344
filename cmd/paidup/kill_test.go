package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const killedCatalog = `
plans:
  pro: {match: [price_pro], features: {export: true, tokens: {credits: 1000000}}}
`

// running is a paidup dev on a data folder.
type running struct {
	*exec.Cmd
	URL       string
	Key       string `json:"api_key"`
	StripeURL string `json:"stripe_url"`
	StripeKey string `json:"sandbox_key"`
}

func startOn(t *testing.T, dir string) running {
	t.Helper()
	dev := running{Cmd: exec.CommandContext(t.Context(), "paidup", "dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--catalog", dir+"/catalog.yaml", "--data", dir)}
	dev.Env, dev.Stderr = []string{"AWS_EC2_METADATA_DISABLED=true"}, os.Stderr
	stdout, err := dev.StdoutPipe()
	if err = cmp.Or(err, dev.Start()); err == nil {
		err = json.NewDecoder(stdout).Decode(&dev)
	}
	if err != nil || dev.URL == "" {
		t.Fatalf("paidup dev did not start: %v", err)
	}
	return dev
}

// answer has the fields of all the answers that the test reads.
type answer struct {
	ID, Purchase, Name string
	Now                time.Time
	Balance            int64
	Features           map[string]struct{ Balance int64 }
}

// call reports whether it was answered. Any answer but 200 fails the test.
func (dev running) call(t *testing.T, url, body string) (a answer, answered bool) {
	method, key := http.MethodGet, dev.Key
	if body != "" {
		method = http.MethodPost
	}
	req, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if strings.HasPrefix(url, dev.StripeURL+"/") {
		key = dev.StripeKey
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	req.Header.Set("Authorization", "Bearer "+key)
	req.Header.Set("Idempotency-Key", fmt.Sprint(rand.Int64()))
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return a, false
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err == nil && (res.StatusCode != http.StatusOK || json.Unmarshal(text, &a) != nil) {
		t.Errorf("%s: %d %s", url, res.StatusCode, text)
		return a, false
	}
	return a, err == nil
}

// promised is what has been answered so far.
type promised struct {
	subscribers, subscriptions, customers []string
	balance                               int64
	now                                   time.Time
}

// work calls from four clients at once, until the process has gone.
func (dev running) work(t *testing.T, p *promised) *sync.WaitGroup {
	var clients sync.WaitGroup
	repeat := func(url string, body func(name string) string, note func(name string, a answer)) {
		clients.Go(func() {
			for {
				name := fmt.Sprint("n", rand.Int64())
				a, answered := dev.call(t, url, body(name))
				if !answered {
					return
				}
				note(name, a)
			}
		})
	}
	repeat(dev.URL+"/sandbox/buy", func(name string) string { return `{"plan": "pro", "interval": "year", "account": "` + name + `"}` },
		func(name string, a answer) {
			p.subscribers, p.subscriptions = append(p.subscribers, name), append(p.subscriptions, a.Purchase)
		})
	repeat(dev.URL+"/sandbox/advance", func(string) string { return `{"by": "1h"}` }, func(_ string, a answer) { p.now = a.Now })
	repeat(dev.URL+"/v1/credits/spend", func(string) string { return `{"account": "ann", "feature": "tokens", "amount": 1}` },
		func(_ string, a answer) { p.balance = a.Balance })
	repeat(dev.StripeURL+"/v1/customers", func(string) string { return "name=kept" }, func(_ string, a answer) { p.customers = append(p.customers, a.ID) })
	return &clients
}

// check fails the test unless all that was promised since an earlier moment holds.
func (dev running) check(t *testing.T, p, earlier promised) {
	t.Helper()
	for i := len(earlier.subscribers); i < len(p.subscribers); i++ {
		dev.call(t, dev.StripeURL+"/v1/subscriptions/"+p.subscriptions[i], "")
		if a, _ := dev.call(t, dev.URL+"/v1/entitlements?account="+p.subscribers[i], ""); len(a.Features) == 0 {
			t.Errorf("%s has lost its plan", p.subscriptions[i])
		}
	}
	for _, id := range p.customers[len(earlier.customers):] {
		if a, _ := dev.call(t, dev.StripeURL+"/v1/customers/"+id, ""); a.Name != "kept" {
			t.Errorf("%s is lost", id)
		}
	}
	if a, _ := dev.call(t, dev.URL+"/v1/entitlements?account=ann", ""); a.Features["tokens"].Balance > p.balance || a.Features["tokens"].Balance == 0 {
		t.Errorf("the balance is %d, after a spend left %d", a.Features["tokens"].Balance, p.balance)
	}
	if a, _ := dev.call(t, dev.URL+"/sandbox/clock", "{}"); a.Now.Before(p.now) {
		t.Errorf("the clock has gone back from %s to %s", p.now, a.Now)
	}
}

// KILLS says how many times.
func TestDevLosesNothingThatItAnsweredWhenKilled(t *testing.T) {
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("KILLS"), "8"))
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/catalog.yaml", []byte(killedCatalog), 0o600); err != nil {
		t.Fatal(err)
	}
	dev := startOn(t, dir)
	bought, _ := dev.call(t, dev.URL+"/sandbox/buy", `{"account": "ann", "plan": "pro", "interval": "year"}`)
	p, key := promised{balance: 1000000, now: bought.Now}, dev.Key
	for range kills {
		earlier := p
		clients := dev.work(t, &p)
		time.Sleep(rand.N(100 * time.Millisecond))
		_ = dev.Process.Kill()
		_ = dev.Wait() // It says only that it was killed.
		clients.Wait()
		if dev = startOn(t, dir); dev.Key != key {
			t.Fatal("the API key has changed")
		}
		dev.check(t, p, earlier)
	}
	dev.check(t, p, promised{})
	_ = dev.Process.Kill()
	_ = dev.Wait()
	if ids := slices.Sorted(slices.Values(slices.Concat(p.customers, p.subscriptions))); len(slices.Compact(ids)) != len(p.customers)+len(p.subscriptions) {
		t.Error("an id was given out twice")
	}
	t.Logf("%d kills, after %d purchases, %d customers and %d spends", kills, len(p.subscribers), len(p.customers), 1000000-p.balance)
}
