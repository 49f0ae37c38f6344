// Package sandboxtest runs paidup's sandbox for a Go test, so that the test can buy,
// decline, refund and move time with no Stripe account and no waiting.
//
//	box := sandboxtest.Start(t, sandboxtest.Config{Catalog: "catalog.yaml"})
//	app := newApp(box.Client)
//	bought := box.Buy(sandboxtest.Buy{Account: "ann", Plan: "pro"})
//	box.Pay(bought.Purchase, sandboxtest.Decline)
//	box.Advance("1mo")
//
// It needs the paidup command. Each verb returns once its result shows in the API
// and the notifications have been tried, and ends the test if it is refused.
package sandboxtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/client"
)

// startTimeout is many times what a loaded machine needs.
const startTimeout = time.Minute

// Config says how to start a sandbox. Every field is optional.
type Config struct {
	// Catalog is the path of the catalogue file. Without one the sandbox has the sample catalogue.
	Catalog string
	// NotifyURL is where the app takes notifications.
	NotifyURL string
	// Command is the paidup executable. It defaults to the one on the PATH.
	Command string
}

// Sandbox is a running paidup dev with no customers. Call its methods from the test's own goroutine.
type Sandbox struct {
	// URL and APIKey are for the app's paidup client.
	URL    string `json:"url"`
	APIKey string `json:"api_key"`
	// NotifySecret signs the notifications.
	NotifySecret string `json:"notify_secret"`
	// StripeURL and StripeKey are for the app's Stripe SDK.
	StripeURL string `json:"stripe_url"`
	StripeKey string `json:"sandbox_key"`
	// Client is a client for URL and APIKey.
	Client *client.Client `json:"-"`

	t testing.TB
}

// Start runs a sandbox on a free loopback port until the test ends. If the test fails, the sandbox's log is added to it.
func Start(t testing.TB, config Config) *Sandbox {
	t.Helper()
	// The process outlives t.Context, so that the test's own cleanups can still use it.
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, cmp.Or(config.Command, "paidup"),
		"dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--catalog", config.Catalog, "--notify-url", config.NotifyURL)
	// With these set, paidup dev would read the real Stripe.
	cmd.Env = append(os.Environ(), "STRIPE_API_KEY=", "STRIPE_WEBHOOK_SECRET=")
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		t.Fatalf("sandboxtest: start paidup dev: %v\nInstall paidup, or set Config.Command.", err)
	}
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // It has been killed, and keeps nothing.
		if t.Failed() && log.Len() > 0 {
			t.Logf("paidup dev logged:\n%s", &log)
		}
	})

	var ready struct {
		Sandbox
		Error *client.Error
	}
	defer time.AfterFunc(startTimeout, stop).Stop()
	if err := json.NewDecoder(stdout).Decode(&ready); err != nil {
		t.Fatalf("sandboxtest: paidup dev did not become ready: %v", err)
	} else if ready.Error != nil {
		t.Fatalf("sandboxtest: paidup dev: %s", ready.Error.Message)
	}
	box := &ready.Sandbox
	if box.Client, err = client.New(client.Config{URL: box.URL, APIKey: box.APIKey, ReadTimeout: startTimeout}); err != nil {
		t.Fatalf("sandboxtest: %v", err)
	}
	box.t = t
	return box
}
