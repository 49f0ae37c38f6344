//go:build freeze

package frozen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestFreeze(t *testing.T) {
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	dir := fmt.Sprint("testdata/format", record.Format)
	w.Must(os.Mkdir(dir, 0o755)) // It fails if the format is frozen already.
	play(w.Shop, &live{World: w, t: t}, record.Format)

	var table bytes.Buffer
	for _, r := range scan(t, w) {
		w.Must(json.NewEncoder(&table).Encode(r))
	}
	w.Must(os.WriteFile(dir+"/table.jsonl", table.Bytes(), 0o644))
	text, err := json.Marshal(answers{w.APIKey, ask(t, w, record.Format, accounts(record.Format))})
	w.Must(err)
	w.Must(os.WriteFile(dir+"/answers.json", text, 0o644))
}

// live is this build as a story's installation.
type live struct {
	*apptest.World
	t     *testing.T
	posts int
}

func (l *live) settle() {
	l.Flush()
	l.Chores()
}

func (l *live) push(yaml string) {
	c, err := catalog.Parse("catalog.yaml", []byte(yaml))
	l.Must(err)
	_, err = l.Rollout.Push(l.t.Context(), c, rollout.Options{By: apptest.Tester})
	l.Must(err)
}

func (l *live) post(path, body string) string {
	l.settle()
	l.posts++
	status, text := l.Call(http.MethodPost, path, l.APIKey, body, "Idempotency-Key", fmt.Sprint("key", l.posts))
	var reply struct{ ID string }
	if err := json.Unmarshal([]byte(text), &reply); err != nil || status >= http.StatusMultipleChoices {
		l.t.Fatalf("%s %s was answered with %d: %s", path, body, status, text)
	}
	return reply.ID
}

func (l *live) operate() {
	ctx := l.t.Context()
	l.Must(l.Desk.Erase(ctx, "erased", "tester"))
	l.Must(notify.SetTemplate(ctx, l.Store, "Subject: Your payment\n\n{{.URL}}", apptest.Tester, l.Now()))
	_, err := l.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
	l.Must(err)
	l.operateSinceFormat2()

	// A notification stays undelivered, and an event pending.
	l.Out.AppAnswers(http.StatusBadGateway)
	l.post("/v1/grants", `{"account":"paying","plan":"basic","for":"1d","reason":"an outage"}`)
	l.settle()
	l.Deliver(stripefake.Event{Body: []byte(`{"id":"evt_pending","type":"customer.subscription.updated","data":{"object":{"object":"subscription","id":"sub_000001"}}}`)})
}

func (l *live) operateSinceFormat2() {
	ctx := l.t.Context()
	_, err := l.Findings.Dismiss(ctx, sample.Unmapped, "", record.Actor{Operator: "tester", Reason: "a legacy price"})
	l.Must(err)
	l.Must(l.Reconciler.Request(ctx, apptest.Tester))
	failed := record.NewFailedRead("ch_gone")
	failed.Reason, failed.Run, failed.At = "not found in Stripe", "run_1", record.Time(l.Now().Unix())
	l.Must(l.Store.Commit(ctx, record.Put(failed), record.Put(record.NewOpenRollback(1))))
}
