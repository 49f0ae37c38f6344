package conformance_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paidup-dev/paidup/client"
)

// goDriver runs commands on the Go client.
type goDriver struct {
	now    atomic.Int64
	client atomic.Pointer[client.Client]
	meters sync.Map
}

func (d *goDriver) Now() time.Time {
	if now := d.now.Load(); now != 0 {
		return time.UnixMilli(now)
	}
	return time.Now()
}

func driveGo() {
	var d goDriver
	var printing sync.Mutex
	input := json.NewDecoder(os.Stdin)
	for c := (command{}); input.Decode(&c) == nil; c = (command{}) {
		d.now.Store(c.Now)
		go func(c command) {
			result, err := d.run(context.Background(), c.Call, c.With)
			o := outcome{ID: c.ID, Result: result}
			if e, ok := errors.AsType[*client.Error](err); ok {
				o.Error = object{"kind": "api", "status": e.Status, "code": e.Code, "message": e.Error()}
			} else if err != nil {
				o.Error = object{"kind": "other", "message": err.Error()}
			}
			printing.Lock()
			defer printing.Unlock()
			must(0, json.NewEncoder(os.Stdout).Encode(o))
		}(c)
	}
}

// arguments has those that no request of the client's carries in JSON.
type arguments struct {
	URL, Account, Feature, Cursor, Plan, Grant, Payment, For, Meter, Note, Secret, Body, Method string

	APIKey         string   `json:"api_key"`
	IdempotencyKey string   `json:"idempotency_key"`
	CacheTTL       *float64 `json:"cache_ttl"`
	StaleFor       *float64 `json:"stale_for"`
	CacheSize      int      `json:"cache_size"`
	ReadTimeout    float64  `json:"read_timeout"`

	Interval, Seconds, Rate float64
	Amount                  int64
	Accounts, Rounds        int
	Headers                 map[string]string
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// setting spells 0, which is off, as the Go client does.
func setting(seconds *float64) time.Duration {
	if seconds == nil {
		return 0
	}
	return cmp.Or(duration(*seconds), -1)
}

func collect[T any](list iter.Seq2[T, error]) (items []T, _ error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (d *goDriver) run(ctx context.Context, call string, with object) (any, error) {
	c, a := d.client.Load(), convert[arguments](with)
	span, _ := time.ParseDuration(a.For)
	kept, _ := d.meters.Load(a.Meter)
	meter, _ := kept.(*client.Meter)
	switch call {
	case "configure":
		c, err := client.New(client.Config{
			URL: a.URL, APIKey: a.APIKey, CacheTTL: setting(a.CacheTTL), StaleFor: setting(a.StaleFor), CacheSize: a.CacheSize, ReadTimeout: duration(a.ReadTimeout), Clock: d,
		})
		d.client.Store(c)
		return nil, err
	case "has":
		return c.Has(ctx, a.Account, a.Feature)
	case "entitlements":
		return c.Entitlements(ctx, a.Account)
	case "forget":
		c.Forget(a.Account)
		return nil, nil
	case "all_entitlements":
		return collect(c.AllEntitlements(ctx))
	case "accounts":
		return collect(c.Accounts(ctx, client.AccountFilter{Plan: a.Plan}))
	case "account":
		return c.Account(ctx, a.Account)
	case "payments":
		return c.Payments(ctx, a.Account, a.Cursor)
	case "payment_url":
		return c.PaymentURL(ctx, a.Account, a.Payment)
	case "credits":
		return c.Credits(ctx, a.Account, a.Feature, a.Cursor)
	case "sync":
		return c.Sync(ctx, convert[client.SyncRequest](with))
	case "claim":
		return c.Claim(ctx, convert[client.ClaimRequest](with))
	case "link":
		return c.LinkAndReport(ctx, convert[client.LinkRequest](with))
	case "grant":
		r := convert[client.GrantRequest](with)
		r.For, r.IdempotencyKey = span, a.IdempotencyKey
		return c.Grant(ctx, r)
	case "revoke":
		r := convert[client.RevokeRequest](with)
		r.GrantID = a.Grant
		return c.Revoke(ctx, r)
	case "spend":
		r := convert[client.SpendRequest](with)
		r.IdempotencyKey = a.IdempotencyKey
		return c.Spend(ctx, r)
	case "release":
		r := convert[client.ReleaseRequest](with)
		r.IdempotencyKey = a.IdempotencyKey
		return c.Release(ctx, r)
	case "hold":
		r := convert[client.HoldRequest](with)
		r.For, r.IdempotencyKey = span, a.IdempotencyKey
		return c.Hold(ctx, r)
	case "settle":
		r := convert[client.SettleRequest](with)
		r.IdempotencyKey = a.IdempotencyKey
		return c.Settle(ctx, r)
	case "meter":
		meter, err := c.Meter(client.MeterConfig{Account: a.Account, Feature: a.Feature, Interval: duration(a.Interval), Note: a.Note})
		d.meters.Store(a.Meter, meter)
		return nil, err
	case "take":
		return nil, meter.Take(ctx, a.Amount)
	case "close":
		return nil, meter.Close(ctx)
	case "pump":
		return pump(ctx, meter, a)
	case "time_checks":
		return timeChecks(ctx, c, a)
	case "gate":
		w, gate := httptest.NewRecorder(), client.Gate{Client: c, Account: func(*http.Request) string { return a.Account }}
		gate.Require(a.Feature, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return w.Code, nil
	case "notify":
		return notify(ctx, c, a)
	}
	panic("there is no call " + call)
}

func notify(ctx context.Context, c *client.Client, a arguments) (*client.Notification, error) {
	verifier, err := client.NewVerifier(a.Secret)
	if err != nil {
		return nil, err
	}
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(a.Body))
	for name, value := range a.Headers {
		r.Header.Set(name, value)
	}
	n, err := verifier.Verify(r)
	if err == nil {
		c.Forget(n.Data.Account)
	}
	return n, err
}

// pump takes an amount again and again, at a rate or else as fast as it can, until the time is up or the credits are. It returns how often.
func pump(ctx context.Context, meter *client.Meter, a arguments) (taken int64, _ error) {
	for began := time.Now(); time.Since(began).Seconds() < a.Seconds; {
		if a.Rate > 0 && float64(taken) > a.Rate*time.Since(began).Seconds() {
			time.Sleep(5 * time.Millisecond)
			continue
		}
		for range 100 {
			err := meter.Take(ctx, a.Amount)
			if e, ok := errors.AsType[*client.Error](err); ok && e.Code == "insufficient_credits" {
				return taken, nil
			} else if err != nil {
				return taken, err
			}
			taken++
		}
	}
	return taken, nil
}

// timeChecks returns the nanoseconds that a check of the accounts user_0 and on takes, in each round.
func timeChecks(ctx context.Context, c *client.Client, a arguments) (rounds []float64, err error) {
	accounts := make([]string, a.Accounts)
	for i := range accounts {
		accounts[i] = "user_" + strconv.Itoa(i)
	}
	for range a.Rounds {
		began := time.Now()
		for _, account := range accounts {
			if a.Method == "has" {
				_, err = c.Has(ctx, account, a.Feature)
			} else {
				_, err = c.Entitlements(ctx, account)
			}
			if err != nil {
				return nil, err
			}
		}
		rounds = append(rounds, float64(time.Since(began))/float64(a.Accounts))
	}
	return rounds, nil
}
