package stripefake

import "time"

// testClock keeps its objects out of unfiltered lists. It has no time of its own: with
// Config.TestClocks, making or advancing one moves the whole account's clock.
type testClock struct{ header }

// testClockLife is how long Stripe keeps a test clock.
const testClockLife = 30 * day

func (s *Stripe) newClock() *testClock {
	c := &testClock{}
	s.register(c, s.nextID("clock"))
	return c
}

// frozenTime reads the time that a clock is to show. It is at least earliest, and within five years from now.
func (s *Stripe) frozenTime(p params, earliest int64) int64 {
	p.only("frozen_time", "name")
	p.require("frozen_time")
	return p.integer("frozen_time", earliest, s.now+5*365*day)
}

func (s *Stripe) setClock(at int64) {
	s.offset.Store(int64(time.Unix(at, 0).Sub(s.config.Now())))
	s.endScheduled(at)
}

func (s *Stripe) createClock(p params) *testClock {
	s.setClock(s.frozenTime(p, 1))
	return s.newClock()
}

func (s *Stripe) advanceClock(_ *testClock, p params) {
	end := s.frozenTime(p, s.now+1)
	for next, run := s.nextTask(); run != nil && next.due.created < end; next, run = s.nextTask() {
		s.setClock(max(s.now, next.due.created))
		s.runDue()
	}
	s.setClock(end)
	s.runDue()
}

// deleteClock deletes a test clock's customers with it.
func (s *Stripe) deleteClock(clock *testClock, p params) {
	p.only()
	for _, c := range s.customers.all() {
		if c.testClock == clock {
			s.deleteCustomer(c)
		}
	}
	s.forget(clock)
}

func (c *testClock) wire(s *Stripe, _ expansion) any {
	return struct {
		ID           string `json:"id"`
		Object       kind   `json:"object"`
		Created      int64  `json:"created"`
		DeletesAfter int64  `json:"deletes_after"`
		FrozenTime   int64  `json:"frozen_time"`
		Livemode     bool   `json:"livemode"`
		Status       string `json:"status"`
	}{c.id, kindTestClock, c.created, c.created + testClockLife, s.now, s.config.Live, "ready"}
}
