package client

import (
	"sync"
	"time"
)

// maxCached bounds the cache to some megabytes, and holds 1,000 new accounts a second for the default time.
const maxCached = 10_000

type cache struct {
	ttl time.Duration
	now func() time.Time

	mu      sync.Mutex
	entries map[string]entry
	// forgets counts invalidations. An answer asked for before one may be from before the change, and is not kept.
	forgets uint64
	off     bool
}

type entry struct {
	answer  *Entitlements
	expires time.Time
}

// moment is when a question was asked.
type moment struct {
	time    time.Time
	forgets uint64
}

// get returns the account's answer if it is still good, and the moment to give to put if not.
func (c *cache) get(account string) (*Entitlements, moment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := moment{c.now(), c.forgets}
	if e := c.entries[account]; now.time.Before(e.expires) {
		return e.answer, now
	}
	delete(c.entries, account)
	return nil, now
}

func (c *cache) put(answer *Entitlements, asked moment) {
	expires := asked.time.Add(c.ttl)
	for _, f := range answer.Features {
		for _, change := range []time.Time{f.Until, f.RefillsAt} {
			if !change.IsZero() && change.Before(expires) {
				expires = change
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.off || asked.forgets != c.forgets || !expires.After(asked.time) {
		return
	}
	// A map's order is random, and so is the entry that makes room.
	for account := range c.entries {
		if len(c.entries) < maxCached {
			break
		}
		delete(c.entries, account)
	}
	c.entries[answer.Account] = entry{answer, expires}
}

func (c *cache) forget(account string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgets++
	delete(c.entries, account)
}

func (c *cache) forgetAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgets++
	clear(c.entries)
}

func (c *cache) switchOff() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.off = true
	clear(c.entries)
}
