package stripefake

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// idempotencyLife is how long Stripe keeps an Idempotency-Key.
const idempotencyLife = day

// write is a POST or a DELETE. It is given the object that the path names, if any, and returns the one to show.
// It refuses before it changes anything that a list would show.
type write func(s *Stripe, o object, p params) object

func creates[T object](create func(*Stripe, params) T) write {
	return func(s *Stripe, _ object, p params) object { return create(s, p) }
}

func changes[T object](change func(*Stripe, T, params)) write {
	return func(s *Stripe, o object, p params) object {
		subject, _ := o.(T) // The path has chosen its kind.
		change(s, subject, p)
		return o
	}
}

// writes holds every write, by its method and its path after /v1/, with * for the id.
var writes = map[string]write{
	"POST billing_portal/configurations":      creates((*Stripe).createPortalConfig),
	"POST billing_portal/configurations/*":    changes((*Stripe).updatePortalConfig),
	"POST billing_portal/sessions":            creates((*Stripe).createPortal),
	"POST checkout/sessions":                  creates((*Stripe).createSession),
	"POST checkout/sessions/*/expire":         changes((*Stripe).expireSession),
	"POST customers":                          creates((*Stripe).createCustomer),
	"POST customers/*":                        changes((*Stripe).updateCustomer),
	"DELETE customers/*":                      changes((*Stripe).removeCustomer),
	"POST invoices/*/attach_payment":          changes((*Stripe).attachPayment),
	"POST invoices/*/pay":                     changes((*Stripe).payInvoice),
	"POST invoices/*/void":                    changes((*Stripe).voidInvoice),
	"POST payment_intents":                    creates((*Stripe).createIntent),
	"POST payment_intents/*/capture":          changes((*Stripe).captureIntent),
	"POST payment_methods/*/attach":           changes((*Stripe).attachMethod),
	"POST prices":                             creates((*Stripe).createPrice),
	"POST prices/*":                           changes((*Stripe).updatePrice),
	"POST products":                           creates((*Stripe).createProduct),
	"POST products/*":                         changes((*Stripe).updateProduct),
	"POST refunds":                            creates((*Stripe).createRefund),
	"POST subscriptions":                      creates((*Stripe).createSubscription),
	"POST subscriptions/*":                    changes((*Stripe).amendSubscription),
	"DELETE subscriptions/*":                  changes((*Stripe).cancelSubscription),
	"POST test_helpers/test_clocks":           creates((*Stripe).createClock),
	"POST test_helpers/test_clocks/*/advance": changes((*Stripe).advanceClock),
	"DELETE test_helpers/test_clocks/*":       changes((*Stripe).deleteClock),
	"POST webhook_endpoints":                  creates((*Stripe).createEndpoint),
	"POST webhook_endpoints/*":                changes((*Stripe).updateEndpoint),
	"DELETE webhook_endpoints/*":              changes((*Stripe).deleteEndpoint),
}

// splitPath splits /v1/RESOURCE/ID/CHILD, in which the last two are optional.
func splitPath(path string) (name, id, child string) {
	rest, ok := strings.CutPrefix(path, "/v1/")
	if !ok {
		return "", "", ""
	}
	name, rest, _ = strings.Cut(rest, "/")
	if group := name; group == "checkout" || group == "billing_portal" || group == "test_helpers" {
		name, rest, _ = strings.Cut(rest, "/")
		name = group + "/" + name
	}
	id, child, _ = strings.Cut(rest, "/")
	return name, id, child
}

// route returns the body of the answer to an authorized request, or refuses it.
func (s *Stripe) route(r *http.Request) any {
	name, id, child := splitPath(r.URL.Path)
	res, known := resources[name]
	if !known || res.kind == kindTestClock && !s.config.TestClocks || id == "upcoming" {
		refuse(lacking(r))
	}
	if r.Method == http.MethodGet {
		return s.read(r, res, id, child)
	}
	if name == "invoices" && id == "create_preview" {
		return s.previewInvoice(params(r.Form))
	}
	pattern := r.Method + " " + name
	if id != "" {
		pattern = strings.TrimSuffix(pattern+"/*/"+child, "/")
	}
	if writes[pattern] == nil {
		refuse(lacking(r))
	}
	s.permit(res.kind, "write")
	return s.once(r, func() any {
		var subject object
		if declines, isTest := testCards[id]; isTest && res.kind == kindMethod {
			subject = &paymentMethod{declines: declines}
		} else if id != "" {
			subject = s.find(res.kind, id)
		}
		x := s.parseExpansion(params(r.Form), res.kind)
		subject = writes[pattern](s, subject, params(r.Form))
		if s.objects[idOf(subject)] == nil {
			return deletedJSON{idOf(subject), res.kind, true}
		}
		if e, ok := subject.(*endpoint); ok && id == "" {
			return e.withSecret(s)
		}
		return s.render(subject, x)
	})
}

func (s *Stripe) find(k kind, id string) object {
	o := s.objects[id]
	if o == nil || kindOf(o) != k || s.faults.otherAccount || (k == kindEvent && o.head().created < s.now-eventRetention) {
		refuse(noSuch(k, id))
	}
	return o
}

func (s *Stripe) read(r *http.Request, res resource, id, child string) any {
	p, inner := params(r.Form), children[res.kind][child]
	if res.kind == kindItem && id != "" && id != "search" && child == "" {
		return s.readItem(id, p)
	}
	if child != "" && (id == "" || inner.list == nil) || id == "" && res.list == nil || id == "search" && searches[res.kind] == nil || id != "" && derived[res.kind] {
		refuse(lacking(r))
	}
	s.permit(res.kind, "read")
	switch {
	case id == "":
		return res.list(s, s.parseQuery(r.URL.Path, p, res.kind, res.filters))
	case id == "search":
		return s.search(r.URL.Path, p, res.kind)
	case child != "":
		parent := s.find(res.kind, id)
		s.permit(inner.kind, "read")
		return inner.list(s, parent, s.parseQuery(r.URL.Path, p, inner.kind, inner.filters))
	}
	o := s.find(res.kind, id)
	p.only()
	return s.render(o, s.parseExpansion(p, res.kind))
}

func (s *Stripe) readItem(id string, p params) any {
	s.permit(kindItem, "read")
	p.only()
	for _, o := range s.objects {
		if sub, is := o.(*subscription); is && !s.faults.otherAccount {
			if i := slices.IndexFunc(sub.items, func(it item) bool { return it.id == id }); i >= 0 {
				return sub.items[i].wire(s, sub, s.parseExpansion(p, kindItem))
			}
		}
	}
	refuse(noSuch(kindItem, id))
	return nil
}

// replay is what an Idempotency-Key was first used for. Its id is the key after replayPrefix, which no path can name.
type replay struct {
	header
	request string
	body    json.RawMessage
}

const replayPrefix = "key/"

func (r *replay) wire(*Stripe, expansion) any { return r.body }

// once makes a write, unless it has been made with the request's Idempotency-Key.
func (s *Stripe) once(r *http.Request, write func() any) any {
	key, request := r.Header.Get("Idempotency-Key"), r.Method+" "+r.URL.Path+"?"+r.Form.Encode()
	if key == "" {
		return write()
	}
	for _, old := range slices.Collect(s.replays.before(position{created: s.now - idempotencyLife})) {
		s.replays.remove(old)
		s.forget(old)
	}
	first, used := s.objects[replayPrefix+key].(*replay)
	if !used {
		first = &replay{request: request, body: encode(write())}
		s.register(first, replayPrefix+key)
		s.replays.add(first)
	}
	if first.request != request {
		refuse(&apiError{status: http.StatusBadRequest, Type: "idempotency_error", Message: "This Idempotency-Key was first used with other parameters."})
	}
	return first.body
}

// versionOf returns the API version that a request names, or else the account's.
func versionOf(r *http.Request) string { return cmp.Or(r.Header.Get("Stripe-Version"), APIVersion) }
