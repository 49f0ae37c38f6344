// Package credit spends, holds, releases and lists an account's credits. The lots are worked
// out in entitlement and written by engine; this checks requests and makes them take turns.
package credit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

// Limits on a request.
const (
	// MaxAmount is the largest whole number that JavaScript reads exactly from JSON.
	MaxAmount = entitlement.MaxLimit
	// MaxNote is in characters, and keeps a typical entry within one write unit.
	MaxNote = 200
	// MaxKey is in bytes, as Stripe's own limit is.
	MaxKey = 255
	// MaxHold is the longest that credits can be set aside, and so the longest that a crashed job keeps them from the customer.
	MaxHold = entitlement.Day
)

const (
	// firstSpread is the longest wait after losing a race for the account. A try takes two calls, about 20 ms.
	// With waits of a few tries' length the account is seldom idle, even when only a few losers are left.
	firstSpread = 100 * time.Millisecond
	// quickTries see a crowd of fifty through. After them the spread doubles every
	// triesPerDoubling, so that a larger crowd does not use up the table's capacity for one item.
	quickTries       = 16
	triesPerDoubling = 4
	// maxTries keeps the waits, 14 seconds at the very most, within the API function's time limit.
	maxTries = 32
)

// Service holds what credits need. It is safe for concurrent use.
type Service struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Writer *engine.Writer
	Wait   func(ctx context.Context, d time.Duration) error
	// Jitter picks a duration below its argument at random.
	Jitter func(time.Duration) time.Duration

	// turns queues one process's requests for an account, which would otherwise only race each other.
	turns [64]sync.Mutex
}

// Spend takes credits once for each key, however often it is asked.
func (s *Service) Spend(ctx context.Context, r engine.Spend) (*record.Receipt, error) {
	if err := checkSpend(r); err != nil {
		return nil, err
	}
	return s.withRetry(ctx, r.Account, func() (*record.Receipt, error) { return s.Writer.TrySpend(ctx, r) })
}

// Hold sets credits aside once for each key, however often it is asked.
func (s *Service) Hold(ctx context.Context, r engine.Hold) (*record.Receipt, error) {
	err := cmp.Or(checkSpend(r.Spend), CheckAmount("ahead", r.Ahead, 0))
	if err == nil && (r.For < time.Second || r.For > MaxHold) {
		err = input.Error("for must be from 1s to 1d")
	}
	if err != nil {
		return nil, err
	}
	return s.withRetry(ctx, r.Account, func() (*record.Receipt, error) { return s.Writer.TryHold(ctx, r) })
}

// Settle ends a hold and spends what was used, once for each key, however often it is asked.
func (s *Service) Settle(ctx context.Context, r engine.Settle) (*record.Receipt, error) {
	err := cmp.Or(input.CheckAccount(r.Account), checkKey(r.Key), CheckAmount("amount", r.Amount, 0))
	if err == nil && r.Hold == "" {
		err = input.Error("hold is required: the id that the hold was answered with")
	}
	if err != nil {
		return nil, err
	}
	return s.withRetry(ctx, r.Account, func() (*record.Receipt, error) { return s.Writer.TrySettle(ctx, r) })
}

// Release gives credits back once for each key, however often it is asked.
func (s *Service) Release(ctx context.Context, r engine.Release) (*record.Receipt, error) {
	err := cmp.Or(input.CheckAccount(r.Account), checkKey(r.Key))
	if err == nil && r.Spend == "" {
		err = input.Error("spend is required: the id that the spend was answered with")
	}
	if err != nil {
		return nil, err
	}
	return s.withRetry(ctx, r.Account, func() (*record.Receipt, error) { return s.Writer.TryRelease(ctx, r) })
}

func (s *Service) withRetry(ctx context.Context, id entitlement.AccountID, try func() (*record.Receipt, error)) (*record.Receipt, error) {
	turn := &s.turns[int(crc32.ChecksumIEEE([]byte(id)))%len(s.turns)]
	inTurn := func() (*record.Receipt, error) {
		turn.Lock()
		defer turn.Unlock()
		return try()
	}
	for n := 1; ; n++ {
		receipt, err := inTurn()
		if !errors.Is(err, record.ErrConflict) || n == maxTries {
			return receipt, err
		}
		spread := firstSpread << (max(n-quickTries+triesPerDoubling-1, 0) / triesPerDoubling)
		if err := s.Wait(ctx, s.Jitter(spread)); err != nil {
			return nil, fmt.Errorf("wait for the account: %w", err)
		}
	}
}

func checkSpend(r engine.Spend) error {
	err := cmp.Or(input.CheckAccount(r.Account), checkKey(r.Key), checkFeature(r.Feature), CheckAmount("amount", r.Amount, 1))
	if n := utf8.RuneCountInString(r.Note); err == nil && n > MaxNote {
		return input.Errorf("note has %d characters; the limit is %d", n, MaxNote)
	}
	return err
}

// CheckAmount returns an input.Error, which names the field, unless n is from least to MaxAmount.
func CheckAmount(field string, n, least int64) error {
	if n < least || n > MaxAmount {
		return input.Errorf("%s must be a whole number from %d to %d", field, least, int64(MaxAmount))
	}
	return nil
}

func checkKey(key string) error {
	if key == "" || len(key) > MaxKey {
		return input.Error(fmt.Sprintf("the Idempotency-Key header is required, of at most %d bytes: send the same one when you retry", MaxKey))
	}
	return nil
}

func checkFeature(feature string) error {
	if feature == "" {
		return input.Error("feature is required: the name of one that the catalogue gives as credits")
	}
	return nil
}
