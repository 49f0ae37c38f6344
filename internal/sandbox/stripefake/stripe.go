// Package stripefake is a stateful stand-in for Stripe's API.
//
// Verbs such as [Stripe.CheckOut], [Stripe.Renew] and [Stripe.Refund] play the
// buyer, the bank and the billing engine. Each changes the account and emits
// the events that Stripe would. The HTTP side reads the account as Stripe's API
// does, in the shape of the version that a request names, and takes the writes that
// apps commonly make. Events reach nobody until the caller delivers them.
//
// A verb panics on misuse, such as an unknown id or paying a paid invoice, and
// leaves the account as it was; [Try] turns that into an error.
// Amounts are in cents, or another currency's smallest unit.
package stripefake

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// APIVersion is the account's own version: that of its events, and of a request that names none.
const APIVersion = "2023-10-16"

const (
	defaultCurrency = "usd"
	day             = 24 * 60 * 60 // seconds
)

// Config describes a Stripe account.
type Config struct {
	// Now is the base clock. It is required, and must not call the Stripe.
	Now func() time.Time
	// Live selects live mode.
	Live bool
	// BillingMode is that of new subscriptions. It is Flexible if empty, as at Stripe.
	BillingMode BillingMode
	// Billing switches on the engine behind NextDue and RunDue. Without it, only verbs change the account.
	Billing bool
	// DraftFor is how long the engine leaves an invoice a draft. At Stripe it is about an hour.
	DraftFor time.Duration
	// TestClocks lets the API make and advance test clocks, each of which moves the whole account's time.
	TestClocks bool
	// ForwardVersion, if set, has every event made again in that API version, for TakeForwarded.
	ForwardVersion string
	// PagesURL, if set, is where the hosted pages are served.
	PagesURL string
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
	shape    shape // that of the call that holds mu
	sequence int64
	counters map[string]int
	contents

	// unsaved holds the ids of the objects that TakeChanges has yet to give. It is nil until Restore.
	unsaved      map[string]bool
	savedAccount []byte

	muted      bool
	subscribed []string
	target     *endpoint
	client     *http.Client
	faults     faults
}

// contents is all that Reset removes.
type contents struct {
	objects map[string]object
	endings agenda
	engine  engine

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
	portalConfigs index[*portalConfig]
	replays       index[*replay]

	untaken, forwarded, failed []Event
}

// New returns an empty account.
func New(config Config) *Stripe {
	if config.Now == nil {
		misuse("Config.Now is required")
	}
	return &Stripe{config: config, counters: map[string]int{}, contents: noContents(), subscribed: subscribedTypes, client: NewDeliveryClient(deliveryTimeout)}
}

func noContents() contents {
	return contents{
		objects: map[string]object{}, byEmail: groups[*customer]{},
		subscriptions: groups[*subscription]{}, invoices: groups[*invoice]{}, sessions: groups[*session]{}, events: groups[*event]{},
	}
}

// Reset removes every object and event, and takes the clock back to its base.
// Deliver keeps its target, and no generated id is used again.
func (s *Stripe) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.objects {
		s.touch(o)
	}
	s.contents = noContents()
	s.offset.Store(0)
}

// SetBillingMode sets the mode of the subscriptions that are made from now on.
func (s *Stripe) SetBillingMode(mode BillingMode) {
	s.lock()
	defer s.mu.Unlock()
	s.config.BillingMode = mode
}

// Has reports whether any object has an id.
func (s *Stripe) Has(id string) bool {
	s.lock()
	defer s.mu.Unlock()
	return s.objects[id] != nil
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
	// wire returns the object's lean JSON form, which shares nothing mutable with it.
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
	s.touch(o)
}

// forget removes an object that is in no index any more.
func (s *Stripe) forget(o object) {
	delete(s.objects, o.head().id)
	s.touch(o)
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
	panic(Misuse(fmt.Sprintf(format, args...)))
}

// Misuse is what a verb panics with when it cannot be done.
type Misuse string

func (m Misuse) Error() string { return string(m) }

// Try calls verbs, and returns the Misuse that stopped it, if any.
func Try(verbs func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case Misuse:
			err = cause
		default:
			panic(cause)
		}
	}()
	verbs()
	return nil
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
