package bench

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	stormReply = 300 * time.Millisecond
	// stormWindow is how long a rate is measured for.
	stormWindow = 10 * time.Second
)

// queueRenewals stores n subscriptions, and queues for each the start of a new period, or else its payment.
func (l *live) queueRenewals(ctx context.Context, n int, paid bool) error {
	const month = 32 * entitlement.Day
	l.shop.Mute(true)
	l.shop.Advance(-month)
	subscribers := l.checkOut(n, sample.Pro)
	l.shop.Advance(month)
	var drafts []string
	renew := func() {
		for _, s := range subscribers {
			drafts = append(drafts, l.shop.Renew(s.Subscription))
		}
	}
	if paid {
		renew()
	}
	if err := l.load(ctx); err != nil {
		return err
	}
	l.shop.Mute(false)
	for _, draft := range drafts {
		l.shop.Pay(draft)
	}
	if !paid {
		renew()
	}
	err := l.postAll(ctx, l.shop.TakeEvents())
	time.Sleep(local.TemplateLimits().RoutineDelay)
	return err
}

// callLog holds when each endpoint was called.
type callLog struct {
	mu sync.Mutex
	at map[string][]time.Time
}

// watch logs the reads of renewals, which are all but those of Checkouts, and answers every call with fault, or else after stormReply.
func watch(shop *stripefake.Stripe, fault *stripefake.Fault) *callLog {
	log := &callLog{at: map[string][]time.Time{}}
	shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if endpoint := strings.Split(r.URL.Path, "/")[2]; endpoint != "checkout" {
			log.mu.Lock()
			log.at[endpoint] = append(log.at[endpoint], time.Now())
			log.mu.Unlock()
		}
		if fault == nil {
			time.Sleep(stormReply)
		}
		return fault
	})
	return log
}

// rates gives the calls a second over the window that began then, and the most that one endpoint had in any second of it.
func (c *callLog) rates(began time.Time) (perSecond float64, peak int) {
	time.Sleep(time.Until(began.Add(stormWindow)))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, times := range c.at {
		for i, at := range times {
			if at.After(began) && at.Sub(began) < stormWindow {
				perSecond += 1 / stormWindow.Seconds()
				end, _ := slices.BinarySearchFunc(times, at.Add(time.Second), time.Time.Compare)
				peak = max(peak, end-i)
			}
		}
	}
	return perSecond, peak
}

// storm has buyers arrive behind a backlog of renewals, and measures how fast that is read.
func storm(ctx context.Context, r *rig) error {
	for _, c := range []struct {
		name               string
		renewals           int
		paid               bool
		reads, concurrency int
	}{{"payments", 5000, true, liveReads, 2}, {"new periods", 400, false, liveReads, 2}, {"payments", 1000, true, 80, 4}} {
		limits := local.TemplateLimits()
		limits.ReadsPerSecond, limits.Routine = c.reads, c.concurrency
		err := runLive(ctx, limits, "", func(ctx context.Context, l *live) error {
			if err := l.queueRenewals(ctx, c.renewals, c.paid); err != nil {
				return err
			}
			buyers, log := l.checkOut(10, sample.Pro), watch(l.shop, nil)
			go l.Poll(ctx)
			time.Sleep(time.Second)
			began := time.Now()
			lags, err := l.arrive(ctx, buyers, 1)
			if err != nil {
				return err
			}
			perSecond, peak := log.rates(began)
			r.printf("%d %s, StripeReadsPerSecond %d: %.1f reads a second, at most %d in a second to one endpoint; buyers wait %s at the median and %s at most",
				c.renewals, c.name, c.reads, perSecond, peak, percentile(lags, 50), percentile(lags, 100))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hangs measures how long the others wait while Stripe hangs for one buyer in twenty, at 25 a second.
func hangs(ctx context.Context, r *rig) error {
	return runLive(ctx, local.TemplateLimits(), "", func(ctx context.Context, l *live) error {
		buyers, hung := l.checkOut(200*r.scale, sample.Lifetime), map[string]bool{}
		for n := 0; n < len(buyers); n += 20 {
			buyers[n].untimed, hung["/v1/checkout/sessions/"+buyers[n].Session] = true, true
		}
		l.shop.Intercept(func(call *http.Request) *stripefake.Fault {
			if time.Sleep(signUpReply); hung[call.URL.Path] {
				<-call.Context().Done()
			}
			return nil
		})
		go l.Poll(ctx)
		lags, err := l.arrive(ctx, buyers, 25)
		if err == nil {
			r.printf("Stripe hangs for %d of %d buyers: the others wait %s at the median and %s at p99", len(hung), len(buyers), percentile(lags, 50), percentile(lags, 99))
		}
		return err
	})
}

// bulk has buyers arrive just behind a change of every subscription's price, and then of its metadata. All of the change is queued first.
func bulk(ctx context.Context, r *rig) error {
	const subscribers = 5000
	for _, change := range []struct {
		name string
		make func(shop *stripefake.Stripe, subscription string)
	}{
		{"price", func(shop *stripefake.Stripe, id string) { shop.ChangeItems(id, stripefake.One(sample.Basic)) }},
		{"metadata", func(shop *stripefake.Stripe, id string) { shop.SetMetadata(id, "cohort", "1") }},
	} {
		err := runLive(ctx, local.TemplateLimits(), "", func(ctx context.Context, l *live) error {
			l.shop.Mute(true)
			all := l.checkOut(subscribers, sample.Pro)
			if err := l.load(ctx); err != nil {
				return err
			}
			l.shop.Mute(false)
			for _, s := range all {
				change.make(l.shop, s.Subscription)
			}
			if err := l.postAll(ctx, l.shop.TakeEvents()); err != nil {
				return err
			}
			buyers := l.checkOut(20, sample.Pro)
			answerIn(l.shop, signUpReply)
			go l.Poll(ctx)
			lags, err := l.arrive(ctx, buyers, 10)
			if err == nil {
				r.printf("behind a change of %s on %d subscriptions, buyers wait %s at the median and %s at most", change.name, subscribers, percentile(lags, 50), percentile(lags, 100))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// refusals measures how often Stripe is called while it answers 429.
func refusals(ctx context.Context, r *rig) error {
	return runLive(ctx, local.TemplateLimits(), "", func(ctx context.Context, l *live) error {
		if err := l.queueRenewals(ctx, 400, true); err != nil {
			return err
		}
		log, began := watch(l.shop, &stripefake.Fault{Status: http.StatusTooManyRequests}), time.Now()
		go l.Poll(ctx)
		perSecond, _ := log.rates(began)
		r.printf("Stripe answers 429 to a backlog of renewals: %.1f calls a second", perSecond)
		return nil
	})
}
