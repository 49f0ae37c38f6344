package stripefake

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Event is a webhook event. Callers must not change the bytes of Body.
type Event struct {
	ID, Type string
	Created  time.Time
	Body     []byte
}

type event struct {
	header
	eventType string
	body      json.RawMessage
}

func (e *event) wire(*Stripe, expansion) any { return e.body }

var subscribedTypes = []string{
	"charge.captured",
	"charge.dispute.closed",
	"charge.dispute.created",
	"charge.dispute.funds_reinstated",
	"charge.dispute.updated",
	"charge.refund.updated",
	"charge.refunded",
	"checkout.session.async_payment_failed",
	"checkout.session.async_payment_succeeded",
	"checkout.session.completed",
	"credit_note.created",
	"customer.deleted",
	"customer.subscription.created",
	"customer.subscription.deleted",
	"customer.subscription.paused",
	"customer.subscription.resumed",
	"customer.subscription.updated",
	"customer.updated",
	"invoice.finalization_failed",
	"invoice.finalized",
	"invoice.marked_uncollectible",
	"invoice.paid",
	"invoice.payment_action_required",
	"invoice.payment_failed",
	"invoice.voided",
	"payment_intent.payment_failed",
	"payment_intent.processing",
	"payment_intent.succeeded",
	"refund.updated",
}

// SubscribedTypes returns the event types that TakeEvents hands out, unless SetSubscribedTypes says otherwise.
func SubscribedTypes() []string { return slices.Clone(subscribedTypes) }

// SetSubscribedTypes says which event types TakeEvents hands out from now on.
func (s *Stripe) SetSubscribedTypes(types []string) {
	s.lock()
	defer s.mu.Unlock()
	s.subscribed = slices.Clone(types)
}

// TakeEvents returns the events of the subscribed types that have not been
// taken yet, in the order in which they were made. The Events API has all types.
func (s *Stripe) TakeEvents() []Event {
	s.lock()
	defer s.mu.Unlock()
	taken := s.untaken
	s.untaken = nil
	return taken
}

// Mute stops or restarts the making of events. What happens while the account
// is muted is not in the Events API either.
func (s *Stripe) Mute(muted bool) {
	s.lock()
	defer s.mu.Unlock()
	s.muted = muted
}

type eventJSON struct {
	ID         string    `json:"id"`
	Object     string    `json:"object"`
	APIVersion string    `json:"api_version"`
	Created    int64     `json:"created"`
	Data       eventData `json:"data"`
	Livemode   bool      `json:"livemode"`
	Pending    int       `json:"pending_webhooks"`
	Type       string    `json:"type"`
}

type eventData struct {
	Object   any    `json:"object"`
	Previous fields `json:"previous_attributes,omitempty"`
}

// TakeForwarded is TakeEvents for events of every type, in the version Config.ForwardVersion.
func (s *Stripe) TakeForwarded() []Event {
	s.lock()
	defer s.mu.Unlock()
	taken := s.forwarded
	s.forwarded = nil
	return taken
}

// snapshot is an object as each audience of its events would see it. Without forwarding, the second is nil.
type snapshot struct{ own, forwarded any }

func (s *Stripe) snapshotOf(o object) snapshot {
	taken := snapshot{own: s.renderIn(lean, o)}
	if version := s.config.ForwardVersion; version != "" {
		taken.forwarded = s.renderIn(shapeOf(version), o)
	}
	return taken
}

// emit records that o has changed.
func (s *Stripe) emit(eventType string, o object) {
	s.changed(o)
	if !s.muted {
		now := s.snapshotOf(o)
		s.record(eventType, eventData{Object: now.own}, eventData{Object: now.forwarded})
	}
}

// update runs change, and emits an event with previous_attributes if o then reads differently.
func (s *Stripe) update(eventType string, o object, change func()) {
	s.changed(o)
	if s.muted {
		change()
		return
	}
	was := s.snapshotOf(o)
	change()
	now := s.snapshotOf(o)
	own, forwarded := difference(was.own, now.own), difference(was.forwarded, now.forwarded)
	if len(own.Previous)+len(forwarded.Previous) > 0 {
		s.record(eventType, own, forwarded)
	}
}

func difference(was, now any) eventData {
	if was == nil {
		return eventData{}
	}
	previous := fieldsOf(was)
	for name, value := range fieldsOf(now) {
		if bytes.Equal(previous[name], value) {
			delete(previous, name)
		}
	}
	return eventData{now, previous}
}

func (s *Stripe) record(eventType string, own, forwarded eventData) {
	e := &event{eventType: eventType}
	s.register(e, s.nextID("evt"))
	envelope := eventJSON{ID: e.id, Object: "event", APIVersion: APIVersion, Created: e.created, Data: own, Livemode: s.config.Live, Type: eventType}
	e.body = encode(envelope)
	s.keepEvent(e)
	if slices.Contains(s.subscribed, eventType) {
		s.untaken = append(s.untaken, e.with(e.body))
	}
	if forwarded.Object != nil {
		envelope.APIVersion, envelope.Data = s.config.ForwardVersion, forwarded
		s.forwarded = append(s.forwarded, e.with(encode(fieldsOf(envelope).fill(outlines[kindEvent].always))))
	}
}

// keepEvent lists an event until it is too old.
func (s *Stripe) keepEvent(e *event) {
	s.events.add(e.eventType, e)
	if s.config.Billing {
		s.engine.events = append(s.engine.events, e)
	}
}

func (e *event) with(body []byte) Event {
	return Event{ID: e.id, Type: e.eventType, Created: timeOf(e.created), Body: slices.Clip(body)}
}

// encode marshals one of this package's own JSON forms, which cannot fail.
func encode(v any) []byte {
	body, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return body
}

func fieldsOf(v any) fields {
	var f fields
	if err := json.Unmarshal(encode(v), &f); err != nil {
		panic(err)
	}
	return f
}

const thinPrefix = "v1."

// Thin returns the event in its thin form, which has the same id, a type such
// as "v1.invoice.paid", and a reference to the object in place of a snapshot.
func (e Event) Thin() Event {
	if strings.HasPrefix(e.Type, thinPrefix) {
		return e
	}
	var snapshot struct {
		Livemode bool
		Data     struct{ Object struct{ ID, Object string } }
	}
	if err := json.Unmarshal(e.Body, &snapshot); err != nil {
		misuse("the body of event %s is not an event: %v", e.ID, err)
	}
	type related struct {
		ID   string `json:"id"`
		Type string `json:"type"`
		URL  string `json:"url"`
	}
	o := snapshot.Data.Object
	e.Type = thinPrefix + e.Type
	e.Body = encode(struct {
		ID       string  `json:"id"`
		Object   string  `json:"object"`
		Type     string  `json:"type"`
		Created  string  `json:"created"`
		Livemode bool    `json:"livemode"`
		Related  related `json:"related_object"`
	}{
		e.ID, "v2.core.event", e.Type, e.Created.UTC().Format("2006-01-02T15:04:05.000Z"), snapshot.Livemode,
		related{o.ID, o.Object, "/v1/" + strings.ReplaceAll(o.Object, ".", "/") + "s/" + o.ID},
	})
	return e
}

// Duplicated returns the events with each one twice in a row.
func Duplicated(events []Event) []Event {
	doubled := make([]Event, 0, 2*len(events))
	for _, e := range events {
		doubled = append(doubled, e, e)
	}
	return doubled
}

// Reversed returns a copy of the events, last first.
func Reversed(events []Event) []Event {
	events = slices.Clone(events)
	slices.Reverse(events)
	return events
}

// Shuffled returns a copy of the events in an order drawn from r.
func Shuffled(events []Event, r *rand.Rand) []Event {
	events = slices.Clone(events)
	r.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// Without returns a copy of the events that leaves out the given types.
func Without(events []Event, types ...string) []Event {
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return slices.Contains(types, e.Type) })
}
