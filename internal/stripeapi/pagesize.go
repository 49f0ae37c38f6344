package stripeapi

import (
	"errors"
	"net"
	"sync"

	"github.com/paidup-dev/paidup/internal/billing"
)

const (
	// shrinkBy gets from a full page to a single object in three timeouts, which is as often as a run tries again.
	shrinkBy = 4
	// growAfter is how many pages must arrive in time before a larger one is risked.
	growAfter = 50
)

// pageSizes remembers, by path, the lists whose full pages Stripe has been too slow to give.
type pageSizes struct {
	mu      sync.Mutex
	reduced map[string]reducedPage
}

type reducedPage struct{ size, arrived int }

func (p *pageSizes) of(path string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r, ok := p.reduced[path]; ok {
		return r.size
	}
	return pageSize
}

// learn takes the outcome of asking for a page of that size.
func (p *pageSizes) learn(path string, size int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reduced == nil {
		p.reduced = map[string]reducedPage{}
	}
	r, isReduced := p.reduced[path]
	// The caller's own deadline is a timeout too, but is not ErrUnavailable.
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() && errors.Is(err, billing.ErrUnavailable) {
		p.reduced[path] = reducedPage{size: max(size/shrinkBy, 1)}
	} else if err == nil && isReduced {
		if r.arrived++; r.arrived == growAfter {
			r = reducedPage{size: min(2*r.size, pageSize)}
		}
		p.reduced[path] = r
	}
}
