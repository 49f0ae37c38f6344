package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	// defaultInterval keeps a busy meter to two requests in five seconds.
	defaultInterval = 5 * time.Second
	// maxInterval keeps a hold well within paidup's limit of a day.
	maxInterval = time.Hour
	// shortestHold lets a meter work through a brief outage, and frees a killed process's block soon.
	shortestHold = time.Minute
	// refusalLasts keeps an account that has nothing left from sending a request for every Take.
	refusalLasts = time.Second
	// steadyGrowth sizes a block from the last interval's use, so that at an even pace less than half of it goes.
	steadyGrowth = 3
	// quickGrowth sizes a block when the last was too small, and reaches any pace in a few requests.
	quickGrowth = 16
	// maxAmount is paidup's limit on an amount.
	maxAmount = 1<<53 - 1
)

var errClosed = errors.New("paidup: the meter is closed")

// MeterConfig says what a meter charges. Account and Feature are required.
type MeterConfig struct {
	Account, Feature string
	// Interval is how often use is settled, and so how much of it a killed process loses. Zero is 5 seconds, and the most is an hour.
	Interval time.Duration
	// Note is shown in the history.
	Note string
}

// Meter takes many small amounts of one account's credits. It holds a block of them ahead, takes from
// that with no request, and settles on a timer. Meters in any number of processes never pass the
// balance together, and none holds more than an eighth of it ahead. It is safe for concurrent use.
//
// An idle meter holds nothing and runs nothing. Close it before the process ends, and in
// a function that is frozen between requests, before each one returns.
type Meter struct {
	client *Client
	config MeterConfig
	// turn is taken by whoever sends this meter's requests, which would otherwise race each other for the account.
	turn sync.Mutex

	mu sync.Mutex
	// block is what Take draws on, and unsettled lists those that it has finished with.
	block     *block
	unsettled []*block
	// renewal is the request for the next block, and refusal the last one that found too few credits.
	renewal, refusal *renewal
	timer            *time.Timer
	closed           bool
}

// block is one hold, and what has been taken from it.
type block struct {
	hold              string
	size, used, takes int64
	usableUntil       time.Time
	// replaced is set once Take has asked for the block after it.
	replaced bool
}

// renewal asks for a block of at least need. Its error is set before done is closed.
type renewal struct {
	need, ahead int64
	done        chan struct{}
	err         error
	// overdue is when to stop waiting for it, and refusedUntil when to stop believing its refusal.
	overdue, refusedUntil time.Time
}

// Meter returns a meter. It makes no request.
func (c *Client) Meter(config MeterConfig) (*Meter, error) {
	config.Interval = cmp.Or(config.Interval, defaultInterval)
	if config.Account == "" || config.Feature == "" {
		return nil, errors.New("paidup: a meter needs an account and a feature")
	}
	if config.Interval < 0 || config.Interval > maxInterval {
		return nil, errors.New("paidup: a meter's interval must be above zero and at most an hour")
	}
	return &Meter{client: c, config: config}, nil
}

// Take charges an amount. After an error nothing is charged: too few credits is an [Error] with the
// code "insufficient_credits". It waits only when it needs a new block, and then for Config.ReadTimeout at most.
func (m *Meter) Take(ctx context.Context, amount int64) error {
	if amount < 0 || amount > maxAmount {
		return fmt.Errorf("paidup: the amount must be a whole number from 0 to %d", int64(maxAmount))
	}
	for {
		r, err := m.draw(amount)
		if r == nil {
			return err
		}
		select {
		case <-r.done:
		case <-time.After(time.Until(r.overdue)):
			return errors.New("paidup: no credits could be held in time")
		case <-ctx.Done():
			return fmt.Errorf("paidup: %w", ctx.Err())
		}
		// Too few for another caller's amount may be enough for this one.
		if r.err != nil && (!insufficient(r.err) || r.need <= amount) {
			return r.err
		}
	}
}

func insufficient(err error) bool { return answered(err).Code == "insufficient_credits" }

// draw takes an amount from the block, refuses it, or returns the renewal to wait for.
func (m *Meter) draw(amount int64) (*renewal, error) {
	now := m.client.now()
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.block
	switch {
	case m.closed:
		return nil, errClosed
	case amount == 0:
		return nil, nil
	case b != nil && amount <= b.size-b.used && now.Before(b.usableUntil):
		b.used, b.takes = b.used+amount, b.takes+1
		if b.takes > 1 && b.used > b.size/2 && !b.replaced {
			b.replaced = true
			m.renew(1, b.used*quickGrowth)
		}
		return nil, nil
	case m.refusal != nil && amount >= m.refusal.need && now.Before(m.refusal.refusedUntil):
		return nil, m.refusal.err
	case b != nil:
		return m.renew(amount, max(b.used, amount)*quickGrowth), nil
	}
	return m.renew(amount, amount*quickGrowth), nil
}

// renew starts a renewal unless one is under way. The caller holds mu.
func (m *Meter) renew(need, ahead int64) *renewal {
	if m.renewal == nil {
		m.renewal = &renewal{need: need, ahead: min(ahead, maxAmount-need), done: make(chan struct{}), overdue: time.Now().Add(m.client.readTimeout)}
		go m.replace(m.renewal)
	}
	return m.renewal
}

// replace holds the next block before it settles the present one, so that Take need not wait for either.
func (m *Meter) replace(r *renewal) {
	m.inTurn(func() {
		err := m.hold(r)
		// What this meter itself holds may make up the difference.
		if insufficient(err) && m.retire() {
			if err = m.settle(false); err == nil {
				err = m.hold(r)
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if r.err, m.renewal = err, nil; insufficient(err) && !m.client.sandbox.Load() {
			r.refusedUntil, m.refusal = m.client.now().Add(refusalLasts), r
		}
		close(r.done)
	})
}

func (m *Meter) hold(r *renewal) error {
	m.mu.Lock()
	closed := m.closed
	m.mu.Unlock()
	if closed {
		return errClosed
	}
	asked, life := m.client.now(), max(shortestHold, 4*m.config.Interval)
	held, err := m.client.Hold(context.Background(), HoldRequest{
		Account: m.config.Account, Feature: m.config.Feature, Amount: r.need, Ahead: r.ahead, For: life, Note: m.config.Note, IdempotencyKey: rand.Text(),
	})
	if err != nil {
		return err
	}
	if held.ID == "" || held.Taken < r.need {
		return errors.New("paidup: the reply is not a hold; check the URL")
	}
	// The second half of the hold's life is left for settling it.
	next := &block{hold: held.ID, size: held.Taken, usableUntil: asked.Add(life / 2)}
	if held.Unlimited {
		next.size = maxAmount
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.swap(next)
	return nil
}

// swap puts next, which may be nil, in the block's place. The caller holds mu.
func (m *Meter) swap(next *block) {
	if m.block != nil {
		m.unsettled = append(m.unsettled, m.block)
	}
	m.block = next
}

// retire stops drawing on the block, and reports whether anything is left to settle.
func (m *Meter) retire() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.swap(nil)
	return len(m.unsettled) > 0
}

// tick runs an interval after the meter's last request. Only a block in steady use is followed by another.
func (m *Meter) tick() {
	m.mu.Lock()
	if b := m.block; b != nil && b.takes > 1 && m.client.now().Before(b.usableUntil) {
		m.renew(1, b.used*steadyGrowth)
		m.mu.Unlock()
		return
	}
	m.swap(nil)
	m.mu.Unlock()
	m.inTurn(func() {})
}

// inTurn does some work, settles what is finished with, and sets the timer if anything remains.
func (m *Meter) inTurn(work func()) {
	m.turn.Lock()
	defer m.turn.Unlock()
	work()
	if err := m.settle(false); err != nil {
		slog.Warn("paidup: a meter could not settle", "account", m.config.Account, "feature", m.config.Feature, "error", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
	}
	if !m.closed && (m.block != nil || len(m.unsettled) > 0) {
		m.timer = time.AfterFunc(m.config.Interval, m.tick)
	}
}

// settle settles the finished blocks in order, and keeps those that a later try may settle. The caller has the turn.
func (m *Meter) settle(admitted bool) error {
	m.mu.Lock()
	blocks := m.unsettled
	m.mu.Unlock()
	var refused error
	for _, b := range blocks {
		settled, err := m.client.settle(context.Background(), SettleRequest{Account: m.config.Account, Hold: b.hold, Amount: b.used, IdempotencyKey: "settle-" + b.hold}, admitted)
		switch {
		case err != nil && retryable(err):
			return err
		case err != nil:
			refused = err
		case settled.Taken < b.used:
			slog.Warn("paidup: a meter's credits were gone when it settled", "account", m.config.Account, "feature", m.config.Feature, "used", b.used, "taken", settled.Taken)
		}
		m.mu.Lock()
		m.unsettled = m.unsettled[1:]
		m.mu.Unlock()
	}
	return refused
}

// Close settles what was taken and frees the rest. It waits for Config.ReadTimeout
// at most. If no answer has come by then, calling it again settles what remains.
func (m *Meter) Close(ctx context.Context) error {
	m.mu.Lock()
	m.closed = true
	if m.timer != nil {
		m.timer.Stop()
	}
	m.mu.Unlock()
	settled := make(chan error, 1)
	go func() {
		m.turn.Lock()
		defer m.turn.Unlock()
		m.retire()
		// This is the last chance, so it is tried even through an open breaker.
		settled <- m.settle(true)
	}()
	select {
	case err := <-settled:
		return err
	case <-time.After(m.client.readTimeout):
		return errors.New("paidup: the meter could not settle in time")
	case <-ctx.Done():
		return fmt.Errorf("paidup: %w", ctx.Err())
	}
}
