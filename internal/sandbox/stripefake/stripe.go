// Package stripefake is a stateful stand-in for Stripe's API, version 2023-10-16.
//
// Verbs such as [Stripe.CheckOut], [Stripe.Renew] and [Stripe.Refund] play the
// buyer, the bank and the billing engine. Each changes the account and emits
// the events that Stripe would. The HTTP side reads the account as Stripe's API
// does, and events reach nobody until the caller delivers them.
//
// A verb panics on misuse, such as an unknown id or paying a paid invoice, and
// leaves the account as it was. Amounts are US cents.
package stripefake

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// APIVersion is the version of every reply and event.
const APIVersion = "2023-10-16"

const (
	currency = "usd"
	day      = 24 * 60 * 60 // seconds
)

// Config describes a Stripe account.
type Config struct {
	// Now is the base clock. It is required, and must not call the Stripe.
	Now func() time.Time
	// Live selects live mode.
	Live bool
	// BillingMode is that of new subscriptions. It is Flexible if empty, as at Stripe.
	BillingMode BillingMode
	// StaleAmountRefunded keeps a failed refund in its charge's amount_refunded.
	// Stripe does not say whether it does so, so callers must cope with both.
	StaleAmountRefunded bool
}

// Stripe is one account. It is safe for concurrent use and starts no goroutine.
// The same calls at the same times give the same bytes.
type Stripe struct {
	config Config
	offset atomic.Int64 // a time.Duration
	served atomic.Int64 // numbers the Request-Id headers

	mu       sync.Mutex
	now      int64 // the time of the call that holds mu
	sequence int64
	counters map[string]int
	objects  map[string]object
	endings  endings

	products      index[*product]
	prices        index[*price]
	customers     index[*customer]
	byEmail       groups[*customer]
	subscriptions groups[*subscription] // by status, without test-clock objects
	invoices      groups[*invoice]      // by status, without test-clock objects
	sessions      groups[*session]      // by status
	intents       index[*intent]
	charges       index[*charge]
	refunds       index[*refund]
	disputes      index[*dispute]
	creditNotes   index[*creditNote]
	events        groups[*event] // by type
	endpoints     index[*endpoint]

	muted      bool
	subscribed []string
	untaken    []Event
	target     *endpoint
	client     *http.Client
	failed     []Event

	faults faults
}

// New returns an empty account.
func New(config Config) *Stripe {
	if config.Now == nil {
		misuse("Config.Now is required")
	}
	return &Stripe{
		config:        config,
		counters:      map[string]int{},
		objects:       map[string]object{},
		byEmail:       groups[*customer]{},
		subscriptions: groups[*subscription]{},
		invoices:      groups[*invoice]{},
		sessions:      groups[*session]{},
		events:        groups[*event]{},
		subscribed:    subscribedTypes,
		client:        newDeliveryClient(),
	}
}

// SetBillingMode sets the mode of the subscriptions that are made from now on.
func (s *Stripe) SetBillingMode(mode BillingMode) {
	s.lock()
	defer s.mu.Unlock()
	s.config.BillingMode = mode
}

// Key returns the only API key that the account accepts.
func (s *Stripe) Key() string { return "sk_" + s.mode() + "_standin" }

// Now returns the base clock plus the offset, in whole seconds and in UTC.
func (s *Stripe) Now() time.Time {
	return s.config.Now().Add(time.Duration(s.offset.Load())).Truncate(time.Second).UTC()
}

// Advance moves the clock by d, which may be negative. Subscriptions whose
// scheduled end has come are canceled. Nothing renews or expires by itself.
func (s *Stripe) Advance(d time.Duration) {
	s.offset.Add(int64(d))
	s.lock()
	defer s.mu.Unlock()
}

// AdvanceTo is like Advance, but moves the clock to t.
func (s *Stripe) AdvanceTo(t time.Time) {
	s.offset.Store(int64(t.Sub(s.config.Now())))
	s.lock()
	defer s.mu.Unlock()
}

// lock takes mu and brings the account up to the present. Every call does so,
// because the base clock can move without Advance.
func (s *Stripe) lock() {
	s.mu.Lock()
	s.endScheduled(s.Now().Unix())
}

func (s *Stripe) mode() string {
	if s.config.Live {
		return "live"
	}
	return "test"
}

// object is anything that the API can read by id.
type object interface {
	head() *header
	// wire returns the object's JSON form, which shares nothing mutable with it.
	wire(s *Stripe, x expansion) any
}

type header struct {
	id string
	position
}

func (h *header) head() *header { return h }

// nextID returns ids such as sub_000001.
func (s *Stripe) nextID(prefix string) string {
	const zeros = "000000"
	s.counters[prefix]++
	digits := strconv.Itoa(s.counters[prefix])
	return prefix + "_" + zeros[min(len(digits), len(zeros)):] + digits
}

// register gives o its id and its place in lists.
func (s *Stripe) register(o object, id string) {
	s.sequence++
	*o.head() = header{id, position{s.now, s.sequence}}
	s.objects[id] = o
}

// must returns the object that a verb's argument names.
func must[T object](s *Stripe, noun, id string) T {
	o, ok := s.objects[id].(T)
	if !ok {
		misuse("no such %s: %q", noun, id)
	}
	return o
}

func misuse(format string, args ...any) {
	panic("stripefake: " + fmt.Sprintf(format, args...))
}

// idOf returns o's id, or "" if o is nil.
func idOf[T comparableObject](o T) string {
	var none T
	if o == none {
		return ""
	}
	return o.head().id
}

type comparableObject interface {
	comparable
	object
}

// timeOf converts Unix seconds, of which 0 means "not set".
func timeOf(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
