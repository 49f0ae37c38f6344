package stripeapi

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// endpointBurst is how many seconds of an endpoint's allowance may be spent at once: what is earned
// during a usual reply. With more, some second of a backlog would pass Stripe's limit.
const endpointBurst = 0.3

// pace holds one client to an allowance of calls, in all and for each endpoint.
type pace struct {
	total       *rate.Limiter
	perEndpoint float64

	mu        sync.Mutex
	endpoints map[string]*rate.Limiter
}

func newPace(total, perEndpoint float64) *pace {
	return &pace{total: limiter(total, int(total)+1), perEndpoint: perEndpoint, endpoints: map[string]*rate.Limiter{}}
}

// limiter has no limit for a rate of zero.
func limiter(perSecond float64, burst int) *rate.Limiter {
	if perSecond <= 0 {
		return rate.NewLimiter(rate.Inf, 0)
	}
	return rate.NewLimiter(rate.Limit(perSecond), burst)
}

func (p *pace) of(endpoint string) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.endpoints[endpoint] == nil {
		p.endpoints[endpoint] = limiter(p.perEndpoint, max(int(p.perEndpoint*endpointBurst), 1))
	}
	return p.endpoints[endpoint]
}

func (p *pace) wait(ctx context.Context, endpoint string) error {
	if err := p.of(endpoint).Wait(ctx); err != nil {
		return err
	}
	return p.total.Wait(ctx)
}

// isBusier reports whether more of one endpoint's allowance is spent than of another's.
func (p *pace) isBusier(endpoint, other string) bool { return owed(p.of(endpoint)) > owed(p.of(other)) }

// owed is how long a limiter takes to earn back what has been spent.
func owed(l *rate.Limiter) time.Duration {
	if l.Limit() == rate.Inf {
		return 0
	}
	return time.Duration((float64(l.Burst()) - l.Tokens()) / float64(l.Limit()) * float64(time.Second))
}

// Owed is how long the client must now make no call for its allowance to be whole again. A function
// that waits this out before it returns keeps to the allowance whichever instance is invoked next.
func (c *Client) Owed() time.Duration {
	p := c.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	longest := owed(p.total)
	for _, l := range p.endpoints {
		longest = max(longest, owed(l))
	}
	return longest
}
