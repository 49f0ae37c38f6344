package bench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	compare "github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// liveReads is the default of StripeReadsPerSecond in live mode. The stand-in's key is a test one.
const liveReads = 40

// live is an installation in local mode, on the real clock, with its queues and its table in memory.
type live struct {
	*local.Instance
	shop *stripefake.Stripe
	// committed holds when each account was first given access.
	committed *moments
	bought    int
}

// runLive sets one up around a measurement. Its queues are not polled until Poll.
func runLive(ctx context.Context, limits local.Limits, notifyURL string, measure func(context.Context, *live) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &live{shop: sample.Shop(time.Now), committed: &moments{}}
	limits.ReadsPerSecond = cmp.Or(limits.ReadsPerSecond, liveReads)
	options := local.Options{Catalog: new(sample.Catalog()), NotifyURL: notifyURL, Limits: &limits}
	if err := local.ServeStandIn(ctx, l.shop, sample.WebhookSecret, &options); err != nil {
		return err
	}
	options.Ports = func(p *app.Ports) {
		p.Store = timedStore{p.Store, l.committed}
	}
	var err error
	if l.Instance, err = local.New(ctx, options); err != nil {
		return err
	}
	return measure(ctx, l)
}

// moments holds a time for each account.
type moments struct {
	mu sync.Mutex
	at map[entitlement.AccountID]time.Time
}

// note keeps the account's first time.
func (m *moments) note(id entitlement.AccountID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.at == nil {
		m.at = map[entitlement.AccountID]time.Time{}
	}
	if m.at[id].IsZero() {
		m.at[id] = time.Now()
	}
}

// lagBehind waits until m has each account of from, and gives how much later it has each, in order.
func (m *moments) lagBehind(ctx context.Context, from *moments) (lags []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for err == nil {
		from.mu.Lock()
		m.mu.Lock()
		lags = nil
		for id, began := range from.at {
			if !m.at[id].IsZero() {
				lags = append(lags, m.at[id].Sub(began))
			}
		}
		all := len(lags) == len(from.at)
		m.mu.Unlock()
		from.mu.Unlock()
		if all {
			return slices.Sorted(slices.Values(lags)), nil
		}
		err = app.Sleep(ctx, 100*time.Millisecond)
	}
	return nil, fmt.Errorf("only %d accounts were reached: %w", len(lags), err)
}

func percentile(sorted []time.Duration, p int) time.Duration {
	return sorted[min(len(sorted)*p/100, len(sorted)-1)].Round(time.Millisecond)
}

// timedStore notes when each account is first committed with access.
type timedStore struct {
	record.Store
	committed *moments
}

func (s timedStore) Commit(ctx context.Context, writes ...record.Write) error {
	err := s.Store.Commit(ctx, writes...)
	for _, w := range writes {
		if account, ok := w.Record.(*record.Account); ok && err == nil && account.Paying(entitlement.At(time.Now())) {
			s.committed.note(account.ID)
		}
	}
	return err
}

// answerIn makes the stand-in take that long over each call.
func answerIn(shop *stripefake.Stripe, d time.Duration) {
	shop.Intercept(func(*http.Request) *stripefake.Fault {
		time.Sleep(d)
		return nil
	})
}

// signUp is a completed Checkout whose events have not been sent.
type signUp struct {
	stripefake.Bought
	account entitlement.AccountID
	events  []stripefake.Event
	gap     time.Duration
	// untimed is set for a buyer whose wait is not measured.
	untimed bool
}

func (l *live) checkOut(n int, price string) []signUp {
	all := make([]signUp, n)
	for i := range all {
		l.bought++
		bought := l.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: accountID(l.bought)})
		all[i] = signUp{Bought: bought, account: entitlement.AccountID(accountID(l.bought)), events: l.shop.TakeEvents()}
	}
	return all
}

// post gives an event to the receiver.
func (l *live) post(ctx context.Context, event stripefake.Event) error {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, webhook.Path, bytes.NewReader(event.Body))
	request.Header.Set("Stripe-Signature", stripefake.Sign(event.Body, time.Now(), sample.WebhookSecret))
	response := httptest.NewRecorder()
	if l.Receiver.ServeHTTP(response, request); response.Code != http.StatusOK {
		return fmt.Errorf("%s was answered with %d", event.Type, response.Code)
	}
	return nil
}

func (l *live) postAll(ctx context.Context, events []stripefake.Event) error {
	for _, event := range events {
		if err := l.post(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// load imports the shop, at no pace.
func (l *live) load(ctx context.Context) error {
	ports := l.Ports
	ports.BulkPerSecond = 0
	_, err := app.New(l.Settings, ports).Reconciler.Compare(ctx, compare.Options{Kind: record.Import})
	return err
}
