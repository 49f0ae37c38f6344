package sandbox_test

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

// otherProcess is wired as a command that has loaded dev's env file.
func (b box) otherProcess() *app.App {
	ports := app.AWS(b.Settings, config.EmulatorAWS(b.Settings.AWSEndpoint), slog.New(slog.DiscardHandler), metric.Discard)
	ports.Now = b.Now
	return app.New(b.Settings, ports)
}

// What was cached before a reset was cached in the future, and must not look fresh until then.
func TestAnotherProcessesChangesShowAfterTheClockGoesBack(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.advance("1y")
	b.expect("ann", "")
	b.request(http.MethodPost, b.url+"/sandbox/clock", "paidup_aaaaaaaaaaaa_AAAAAAAAAAAAAAAAAAAAAAAAAA", "").is(t, 401, "")
	b.do("reset", "")

	other := b.otherProcess()
	_, err := other.Rollout.Push(t.Context(), sample.Catalog(), rollout.Options{By: local.Operator})
	must(t, err)
	_, b.APIKey, err = other.Keys.Create(t.Context(), "second", record.ScopeWrite, local.Operator)
	must(t, err)
	b.request(http.MethodGet, b.url+"/v1/entitlements?account=ann", b.APIKey, "").is(t, 200, `"projects"`)
}

func TestTheSandboxProcessesWhatAnotherProcessQueues(t *testing.T) {
	t.Parallel()
	b := newBox(t, func(o *sandbox.Options) { o.Empty = false })
	failed := b.access("failed-event")
	events, err := b.Ledger.List(t.Context(), ledger.Filter{Status: record.Failed, Limit: 1})
	must(t, err)
	must(t, b.otherProcess().Ledger.Replay(t.Context(), events[0].ID, local.Operator))
	go b.Run(t.Context())
	for deadline := time.Now().Add(time.Minute); b.access("failed-event") == failed; must(t, app.Sleep(t.Context(), 10*time.Millisecond)) {
		if time.Now().After(deadline) {
			t.Fatal("the replayed event was not applied")
		}
	}
}
