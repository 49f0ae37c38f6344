package client

import (
	"container/list"
	"maps"
	"sync"
	"time"
)

// cache holds each account's last answer, and its request if one is under way. Answers in it are never changed.
type cache struct {
	ttl, staleFor time.Duration
	size          int

	mu    sync.RWMutex
	slots map[string]*slot
	// order lists the accounts that have an answer, the oldest answer first.
	order list.List
}

// slot is one account's place in the cache. Forgetting removes it, so that an answer on its way has nowhere to go.
type slot struct {
	answer            *Entitlements
	asked, freshUntil time.Time
	flight            *flight
	place             *list.Element
}

// flight is a request that concurrent checks share. Its answer or its error is set before done is closed.
type flight struct {
	account string
	slot    *slot
	asked   time.Time
	done    chan struct{}
	answer  *Entitlements
	err     error
}

// fresh returns the account's answer if it can be used without asking.
func (c *cache) fresh(account string, now time.Time) *Entitlements {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.slots[account]; s != nil && now.Before(s.freshUntil) {
		return s.answer
	}
	return nil
}

// stale returns what still holds of the account's last answer, or nil if nothing does.
func (c *cache) stale(account string, now time.Time) *Entitlements {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.slots[account]
	if s == nil || s.answer == nil || c.staleFor < 0 || now.Sub(s.asked) >= c.staleFor {
		return nil
	}
	passed := func(t time.Time) bool { return !t.IsZero() && !now.Before(t) }
	e := *s.answer
	e.Stale, e.Features = true, maps.Clone(e.Features)
	maps.DeleteFunc(e.Features, func(_ string, f Feature) bool {
		return passed(f.Until) || passed(f.ChangesAt) || f.Limit != 0 && passed(e.ChangesAt)
	})
	if len(e.Features) == 0 {
		return nil
	}
	return &e
}

// join returns the account's flight. If there was none it makes one, which the caller must send and land.
func (c *cache) join(account string, now time.Time) (f *flight, made bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[account]
	if s == nil {
		s = &slot{}
		c.slots[account] = s
	}
	if made = s.flight == nil; made {
		s.flight = &flight{account: account, slot: s, asked: now, done: make(chan struct{})}
	}
	return s.flight, made
}

// land keeps a finished flight's answer. Unless it is reusable, the answer is only for an outage.
func (c *cache) land(f *flight, reusable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := f.slot
	if c.slots[f.account] != s {
		return
	}
	current := s.flight == f
	if current {
		s.flight = nil
	}
	switch {
	case f.answer == nil && s.answer == nil && s.flight == nil:
		c.remove(f.account)
	case f.answer != nil && (current || s.answer == nil || f.asked.After(s.asked)):
		s.answer, s.asked, s.freshUntil = f.answer, f.asked, time.Time{}
		if current && reusable {
			s.freshUntil = f.answer.goodUntil(f.asked.Add(c.ttl))
		}
		if s.place == nil {
			s.place = c.order.PushBack(f.account)
		}
		if c.order.MoveToBack(s.place); c.order.Len() > c.size {
			c.remove(c.order.Front().Value.(string))
		}
	}
}

func (c *cache) remove(account string) {
	if s := c.slots[account]; s != nil && s.place != nil {
		c.order.Remove(s.place)
	}
	delete(c.slots, account)
}

// expire makes the account's next check ask again, and keeps its answer for an outage.
func (c *cache) expire(account string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[account]; s != nil {
		s.freshUntil, s.flight = time.Time{}, nil
	}
}

func (c *cache) expireAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.slots {
		s.freshUntil, s.flight = time.Time{}, nil
	}
}

func (c *cache) forget(account string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(account)
}

func (c *cache) forgetAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.slots)
	c.order.Init()
}
