package stripefake

import (
	"path"
	"slices"
	"strconv"
)

// Limits of the Events API.
const (
	eventRetention = 30 * day
	maxEventTypes  = 20
)

// resource is a collection under /v1/.
type resource struct {
	kind       kind
	permission string
	child      string // the list under each object, if any
	filters    []string
	list       func(*Stripe, query) (listJSON, *apiError) // nil if it is read only by id
}

// resources is keyed by path. Each list reads the narrowest index that its
// filters allow, and a filter that names an unknown object matches nothing.
var resources = map[string]resource{
	"billing_portal/sessions": {kind: kindPortal, permission: "customer_portal"},
	"charges":                 {kindCharge, "charge", "refunds", []string{"created", "customer", "payment_intent"}, (*Stripe).listCharges},
	"checkout/sessions":       {kindSession, "checkout_session", "line_items", []string{"created", "customer", "customer_details", "payment_intent", "status", "subscription"}, (*Stripe).listSessions},
	"credit_notes":            {kindCreditNote, "credit_note", "", []string{"created", "customer", "invoice"}, (*Stripe).listCreditNotes},
	"payment_methods":         {kind: kindMethod, permission: "payment_method"},
	"setup_intents":           {kind: kindSetup, permission: "setup_intent"},
	"customers":               {kindCustomer, "customer", "", []string{"created", "email"}, (*Stripe).listCustomers},
	"disputes":                {kindDispute, "dispute", "", []string{"charge", "created", "payment_intent"}, (*Stripe).listDisputes},
	"events":                  {kindEvent, "event", "", []string{"created", "type", "types"}, (*Stripe).listEvents},
	"invoices":                {kindInvoice, "invoice", "lines", []string{"collection_method", "created", "customer", "status", "subscription"}, (*Stripe).listInvoices},
	"payment_intents":         {kindIntent, "payment_intent", "", []string{"created", "customer"}, (*Stripe).listIntents},
	"prices":                  {kindPrice, "plan", "", []string{"active", "created", "lookup_keys", "product"}, (*Stripe).listPrices},
	"products":                {kindProduct, "product", "", []string{"active", "created"}, (*Stripe).listProducts},
	"refunds":                 {kindRefund, "charge", "", []string{"charge", "created", "payment_intent"}, (*Stripe).listRefunds},
	"subscription_items":      {kindItem, "subscription", "", []string{"subscription"}, (*Stripe).listItems},
	"subscriptions":           {kindSubscription, "subscription", "", []string{"created", "customer", "status"}, (*Stripe).listSubscriptions},
	"webhook_endpoints":       {kindEndpoint, "webhook", "", nil, (*Stripe).listEndpoints},
}

// named returns the object that a filter names, or a blank one that owns nothing.
func named[T any](s *Stripe, q query, filter string) *T {
	if o, ok := any(s.objects[q.get(filter)]).(*T); ok {
		return o
	}
	return new(T)
}

func (s *Stripe) listCustomers(q query) (listJSON, *apiError) {
	if q.has("email") {
		return page(s, q, nil, s.byEmail[q.get("email")])
	}
	return page(s, q, nil, &s.customers)
}

func (s *Stripe) listSubscriptions(q query) (listJSON, *apiError) {
	err := q.oneOf("status", "all", "ended",
		subActive, subCanceled, subIncomplete, subExpired, subPastDue, subPaused, subTrialing, subUnpaid)
	if err != nil {
		return listJSON{}, err
	}
	match := func(status string) bool {
		switch wanted := q.get("status"); wanted {
		case "":
			return status != subCanceled
		case "all":
			return true
		case "ended":
			return status == subCanceled || status == subExpired
		default:
			return status == wanted
		}
	}
	if q.has("customer") {
		keep := func(sub *subscription) bool { return match(sub.status) }
		return page(s, q, keep, &named[customer](s, q, "customer").subscriptions)
	}
	return page(s, q, nil, s.subscriptions.where(match)...)
}

func (s *Stripe) listItems(q query) (listJSON, *apiError) {
	id := q.get("subscription")
	if id == "" {
		return listJSON{}, missing("subscription")
	}
	sub, ok := s.objects[id].(*subscription)
	if !ok || s.faults.otherAccount {
		return listJSON{}, noSuch(kindSubscription, id)
	}
	return pageOf(q, sub.items, func(it item) string { return it.id }, func(it item) any { return it.wire(s, sub, q.expand) })
}

func (s *Stripe) listInvoices(q query) (listJSON, *apiError) {
	if err := q.oneOf("status", invoiceDraft, invoiceOpen, invoicePaid, invoiceUncollectible, invoiceVoid); err != nil {
		return listJSON{}, err
	}
	match := func(status string) bool { return q.allows("status", status) }
	keep := func(inv *invoice) bool {
		return match(inv.status) && q.allows("customer", inv.customer.id) &&
			q.allows("collection_method", collectionMethod(inv.dueDate != 0))
	}
	switch {
	case q.has("subscription"):
		return page(s, q, keep, &named[subscription](s, q, "subscription").invoices)
	case q.has("customer"):
		return page(s, q, keep, &named[customer](s, q, "customer").invoices)
	default:
		return page(s, q, keep, s.invoices.where(match)...)
	}
}

func (s *Stripe) listSessions(q query) (listJSON, *apiError) {
	if err := q.oneOf("status", sessionComplete, sessionExpired, sessionOpen); err != nil {
		return listJSON{}, err
	}
	const email = "customer_details[email]"
	match := func(status string) bool { return q.allows("status", status) }
	keep := func(cs *session) bool {
		sub, _ := cs.shown()
		return match(cs.status) && q.allows("customer", idOf(cs.customer)) &&
			(!q.has(email) || cs.status != sessionOpen && q.allows(email, cs.email)) &&
			q.allows("subscription", idOf(sub)) && q.allows("payment_intent", idOf(cs.intent))
	}
	switch {
	case q.has("subscription"):
		return page(s, q, keep, indexOf(named[subscription](s, q, "subscription").session))
	case q.has("payment_intent"):
		return page(s, q, keep, indexOf(named[intent](s, q, "payment_intent").order))
	case q.has("customer"):
		return page(s, q, keep, &named[customer](s, q, "customer").sessions)
	case q.has(email):
		return page(s, q, keep, s.sessions.where(match)...)
	default:
		return page(s, q, nil, s.sessions.where(match)...)
	}
}

func (s *Stripe) listIntents(q query) (listJSON, *apiError) {
	if q.has("customer") {
		return page(s, q, nil, &named[customer](s, q, "customer").intents)
	}
	return page(s, q, nil, &s.intents)
}

func (s *Stripe) listCharges(q query) (listJSON, *apiError) {
	switch {
	case q.has("payment_intent"):
		keep := func(ch *charge) bool { return q.allows("customer", idOf(ch.intent.customer)) }
		return page(s, q, keep, &named[intent](s, q, "payment_intent").charges)
	case q.has("customer"):
		return page(s, q, nil, &named[customer](s, q, "customer").charges)
	default:
		return page(s, q, nil, &s.charges)
	}
}

// filteredCharge returns the charge that the charge and payment_intent filters
// select, or nil if there is no such filter. Only an intent's latest charge can
// have succeeded, so only that one has refunds or disputes.
func (s *Stripe) filteredCharge(q query) *charge {
	var ch *charge
	switch {
	case q.has("charge"):
		ch = named[charge](s, q, "charge")
	case q.has("payment_intent"):
		ch = named[intent](s, q, "payment_intent").latestCharge
	default:
		return nil
	}
	if ch == nil || !q.allows("payment_intent", idOf(ch.intent)) {
		return &charge{}
	}
	return ch
}

func (s *Stripe) listRefunds(q query) (listJSON, *apiError) {
	if ch := s.filteredCharge(q); ch != nil {
		return page(s, q, nil, &ch.refunds)
	}
	return page(s, q, nil, &s.refunds)
}

func (s *Stripe) listDisputes(q query) (listJSON, *apiError) {
	if ch := s.filteredCharge(q); ch != nil {
		return page(s, q, nil, &ch.disputes)
	}
	return page(s, q, nil, &s.disputes)
}

func (s *Stripe) listCreditNotes(q query) (listJSON, *apiError) {
	return page(s, q, func(n *creditNote) bool {
		return q.allows("invoice", n.invoice.id) && q.allows("customer", n.invoice.customer.id)
	}, &s.creditNotes)
}

func (s *Stripe) listProducts(q query) (listJSON, *apiError) {
	if err := q.oneOf("active", "true", "false"); err != nil {
		return listJSON{}, err
	}
	return page(s, q, func(*product) bool { return q.allows("active", "true") }, &s.products)
}

func (s *Stripe) listPrices(q query) (listJSON, *apiError) {
	if err := q.oneOf("active", "true", "false"); err != nil {
		return listJSON{}, err
	}
	keys := q.array("lookup_keys")
	return page(s, q, func(p *price) bool {
		return q.allows("active", strconv.FormatBool(!p.archived)) && q.allows("product", p.product.id) &&
			(len(keys) == 0 || slices.Contains(keys, p.lookupKey))
	}, &s.prices)
}

func (s *Stripe) listEvents(q query) (listJSON, *apiError) {
	types := q.array("types")
	switch {
	case len(types) > maxEventTypes:
		return listJSON{}, badRequest("", "types", "You may pass at most %d event types.", maxEventTypes)
	case len(types) > 0 && q.has("type"):
		return listJSON{}, badRequest("parameters_exclusive", "", "You may only specify one of these parameters: type, types.")
	}
	q.notBefore(position{created: s.now - eventRetention})
	return page(s, q, nil, s.events.where(func(eventType string) bool {
		if q.has("type") {
			matched, _ := path.Match(q.get("type"), eventType) // a malformed pattern matches nothing
			return matched
		}
		return len(types) == 0 || slices.Contains(types, eventType)
	})...)
}

func (s *Stripe) listEndpoints(q query) (listJSON, *apiError) { return page(s, q, nil, &s.endpoints) }

// listChildren lists an invoice's lines, a session's line items or a charge's refunds.
func (s *Stripe) listChildren(url string, p params, parent object) (listJSON, *apiError) {
	children := map[kind]kind{kindInvoice: kindLine, kindSession: kindSessionItem, kindCharge: kindRefund}
	q, err := s.parseQuery(url, p, children[kindOf(parent)], nil)
	if err != nil {
		return listJSON{}, err
	}
	switch o := parent.(type) {
	case *invoice:
		return pageOf(q, o.lines, func(l *line) string { return l.id }, func(l *line) any { return l.wire(s, q.expand) })
	case *session:
		return pageOf(q, o.items, func(it sessionItem) string { return it.id }, func(it sessionItem) any { return it.wire(s, o, q.expand) })
	default:
		if err := s.permit(kindRefund, "read"); err != nil {
			return listJSON{}, err
		}
		return page(s, q, nil, &must[*charge](s, "charge", o.head().id).refunds)
	}
}
