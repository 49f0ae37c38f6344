package apikey

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// CacheLifetime is how long a revoked key can go on working while the table answers.
	CacheLifetime = 30 * time.Second
	// outageLifetime is how long the last read serves while the table does not.
	outageLifetime = 5 * time.Minute
	// missPause is the wait for the next read after one that did not find the key asked for.
	// It bounds what wrong keys cost, and is how long a new key can be refused while they arrive.
	missPause = time.Second
	// readTimeout and failurePause keep a throttled table from holding up most requests.
	readTimeout  = 2 * time.Second
	failurePause = 5 * time.Second
)

// cache holds every key, so that however many wrong ones arrive, a right one needs no read of its own.
type cache struct {
	mu   sync.Mutex
	byID map[string]*record.APIKey
	read time.Time
	// failure is the error of the last attempt to read.
	failure error
	// pausedUntil is the earliest time for the next attempt.
	pausedUntil time.Time
}

// expectNewKey lets a key that this process has made work at once.
func (c *cache) expectNewKey() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pausedUntil = time.Time{}
}

// find returns the key with that id, or ErrInvalid if there is none.
func (k *Keys) find(ctx context.Context, id string) (*record.APIKey, error) {
	c := &k.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	now := k.Now()
	if now.Before(c.read) { // The sandbox's clock has been reset.
		c.read, c.pausedUntil = time.Time{}, time.Time{}
	}
	if wanted := c.byID[id] == nil || now.Sub(c.read) >= CacheLifetime; wanted && !now.Before(c.pausedUntil) {
		k.refresh(ctx, id)
	}
	switch key := c.byID[id]; {
	case key != nil && now.Sub(c.read) < outageLifetime:
		return key, nil
	case c.failure != nil:
		return nil, fmt.Errorf("read the API keys: %w", c.failure)
	}
	return nil, ErrInvalid
}

// refresh reads every key, for a caller that holds the cache's lock and is looking for id.
func (k *Keys) refresh(ctx context.Context, id string) {
	// The result serves other requests too, so one caller hanging up must not fail it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	c, began := &k.cache, k.Now()
	keys, err := k.all(ctx)
	if c.failure = err; err != nil {
		// With nothing to fall back on, the next request may as well try.
		if began.Sub(c.read) < outageLifetime {
			c.pausedUntil = k.Now().Add(failurePause)
		}
		return
	}
	c.byID, c.read = make(map[string]*record.APIKey, len(keys)), began
	for _, key := range keys {
		c.byID[key.ID] = key
	}
	if c.byID[id] == nil {
		c.pausedUntil = k.Now().Add(missPause)
	}
}
