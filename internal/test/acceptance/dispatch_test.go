package acceptance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

type senderFunc func(context.Context, *record.Notification) error

func (f senderFunc) Send(ctx context.Context, n *record.Notification) error { return f(ctx, n) }

func TestTheQueueAndTheReconcilerTakeTurnsAtANotification(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	w.Buy("ann", sample.Pro)
	w.Chores()
	equal(t, "sent by the reconciler while it is the queue's", len(w.Out.Notifications()), 0)
	w.DrainNotifications()
	equal(t, "sent by the queue", len(w.Out.Notifications()), 1)

	w.Buy("bob", sample.Pro)
	w.Advance(75 * time.Second)
	w.DrainNotifications()
	equal(t, "sent once the queue is late", len(w.Out.Notifications()), 1)
	w.Chores()
	equal(t, "sent by the reconciler", len(w.Out.Notifications()), 2)

	w.Out.AppAnswers(http.StatusBadGateway)
	w.Buy("cat", sample.Pro)
	w.DrainNotifications()
	w.Out.AppAnswers(http.StatusOK)
	w.Advance(5 * time.Second)
	w.Chores()
	equal(t, "sent after the queue's attempt failed", len(w.Out.Notifications()), 3)
}

// addNotifications puts n of the app's notifications in the outbox.
func addNotifications(t *testing.T, w *apptest.World, n int) {
	for i := range n {
		data := record.NotificationData{Account: accountID(fmt.Sprint(i))}
		w.Must(w.Store.Commit(t.Context(), record.Set(record.NewNotification(record.ToApp, record.EntitlementsChanged, fmt.Sprint(i), data, record.Time(w.Shop.Now().Unix())))))
	}
}

func TestOneNotificationThatHangsHoldsUpNoOthers(t *testing.T) {
	t.Parallel()
	const count = 250
	w := apptest.New(t)
	addNotifications(t, w, count)
	var begun atomic.Int64
	othersBegun := make(chan struct{})
	w.Outbox.Senders[record.ToApp] = senderFunc(func(ctx context.Context, _ *record.Notification) error {
		switch begun.Add(1) {
		case count:
			close(othersBegun)
		case 1:
			select {
			case <-othersBegun:
			case <-ctx.Done():
				t.Error("the rest waited for the one that hangs")
			}
		}
		return nil
	})
	w.Must(w.Outbox.Deliver(t.Context()))
	equal(t, "attempts", begun.Load(), count)
}

func TestEmailsGoOutWhileTheAppHangs(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	addNotifications(t, w, 2*w.Outbox.Workers)
	w.Shop.Decline(renew(w, w.Buy("ann", sample.Pro).Subscription))
	w.Flush()
	emailed := make(chan struct{})
	w.Outbox.Senders[record.ToCustomer] = senderFunc(func(context.Context, *record.Notification) error {
		close(emailed)
		return nil
	})
	w.Outbox.Senders[record.ToApp] = senderFunc(func(ctx context.Context, _ *record.Notification) error {
		select {
		case <-emailed:
		case <-ctx.Done():
			t.Error("the email waited for the app")
		}
		return nil
	})
	w.Must(w.Outbox.Deliver(t.Context()))
}

func TestAConnectionIsReusedThoughTheAppsReplyHasABody(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("thanks ", 5000)) }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	w := apptest.New(t, func(o *local.Options) { o.NotifyURL = server.URL })
	sender := w.Outbox.Senders[record.ToApp].(*notify.App)
	sender.Transport = server.Client().Transport
	for range 5 {
		w.Must(sender.Send(t.Context(), &record.Notification{ID: "msg_1"}))
	}
	equal(t, "connections", connections.Load(), 1)
}
