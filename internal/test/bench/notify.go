package bench

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
)

// notifications commits notifications, steadily or all at once, and times them to an app that takes 200 ms.
func notifications(ctx context.Context, r *rig) error {
	for _, c := range []struct {
		name                      string
		count, concurrency, hangs int
		gap                       time.Duration
	}{
		{"20 a second", 100, 2, 0, 50 * time.Millisecond},
		{"all at once", 600, 2, 0, 0},
		{"all at once", 600, 3, 0, 0},
		{"all at once, 1% hanging", 600, 2, 100, 0},
		{"all at once, by the reconciler", 600, 0, 0, 0},
	} {
		heard, committed := &moments{}, &moments{}
		var calls atomic.Int64
		url, err := serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
			var payload notify.Payload
			if err := json.NewDecoder(call.Body).Decode(&payload); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			heard.note(payload.Data.Account)
			if time.Sleep(200 * time.Millisecond); c.hangs > 0 && calls.Add(1)%int64(c.hangs) == 1 {
				<-call.Context().Done()
			}
		}))
		if err != nil {
			return err
		}
		limits := local.TemplateLimits()
		limits.Notifications = c.concurrency
		err = runLive(ctx, limits, url, func(ctx context.Context, l *live) error {
			go l.Poll(ctx)
			began := time.Now()
			for n := range c.count {
				data := record.NotificationData{Account: entitlement.AccountID(accountID(n))}
				committed.note(data.Account)
				if err := l.Store.Commit(ctx, record.Set(record.NewNotification(record.ToApp, record.EntitlementsChanged, accountID(n), data, entitlement.At(time.Now())))); err != nil {
					return err
				}
				time.Sleep(c.gap)
			}
			if c.concurrency == 0 {
				l.Outbox.Dispatched, began = false, time.Now()
				if err := l.Outbox.Deliver(ctx); err != nil {
					return err
				}
			}
			lags, err := heard.lagBehind(ctx, committed)
			if err == nil {
				r.printf("%s, NotifierConcurrency %d: %.0f a second, %s at the median", c.name, c.concurrency, float64(c.count)/time.Since(began).Seconds(), percentile(lags, 50))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
