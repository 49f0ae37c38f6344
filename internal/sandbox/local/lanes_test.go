package local

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

func TestAQueueLocksAGroupAndKeepsItsDelays(t *testing.T) {
	now := time.Unix(0, 0)
	q := newQueue[string](func() time.Time { return now }, 5*time.Second)
	receive := func(want ...string) []message[string] {
		t.Helper()
		var got []string
		batch := q.receive(t.Context(), 0)
		for _, m := range batch {
			got = append(got, m.body)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("received %q; want %q", got, want)
		}
		return batch
	}
	q.send("a1", "a")
	receive()
	now = now.Add(5 * time.Second)
	first := receive("a1")[0]

	q.send("a2", "a")
	q.send("b1", "b")
	q.hide(first.receipt(), time.Minute)
	q.hurry()
	q.delete(receive("b1")[0].receipt())

	now = now.Add(time.Minute)
	again := receive("a1", "a2")
	q.delete(first.receipt())
	if again[0].receives != 2 || q.depth() != 2 {
		t.Errorf("a1 was received %d times and %d messages are left; want 2 of each, since an old receipt deletes nothing", again[0].receives, q.depth())
	}
}

// transport lets a test play the app with no deadline on a delivery, so that a hang lasts until the test ends it.
type transport func(body string)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	f(string(body))
	return httptest.NewRecorder().Result(), err
}

func TestANotificationThatHangsHoldsUpNoOther(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	heard := make(chan string, 2)
	in, err := New(ctx, Options{NotifyURL: "http://127.0.0.1/", Ports: func(p *app.Ports) {
		p.NotifyTransport = transport(func(body string) {
			if heard <- body; strings.Contains(body, `"hangs"`) {
				<-ctx.Done()
			}
		})
	}})
	if err != nil {
		t.Fatal(err)
	}
	go in.Run(ctx)
	for _, account := range []entitlement.AccountID{"hangs", "answers"} {
		n := record.NewNotification(record.ToApp, record.EntitlementsChanged, string(account), record.NotificationData{Account: account}, entitlement.At(time.Now()))
		if err := in.Store.Commit(ctx, record.Set(n)); err != nil {
			t.Fatal(err)
		}
		select {
		case body := <-heard:
			if !strings.Contains(body, `"`+string(account)+`"`) {
				t.Fatalf("heard %s; want news of %s", body, account)
			}
		case <-ctx.Done():
			t.Fatalf("the app never heard of %s", account)
		}
	}
}
