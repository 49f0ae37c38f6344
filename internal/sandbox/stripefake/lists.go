package stripefake

import (
	"path"
	"slices"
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
	filters    []string
	list       func(*Stripe, query) listJSON // nil if it is read only by id
}

// resources is keyed by path. Each list reads the narrowest index that its
// filters allow, and a filter that names an unknown object matches nothing.
var resources = map[string]resource{
	"balance_transactions":          {kindTransaction, "balance", []string{"created", "currency", "source", "type"}, (*Stripe).listTransactions},
	"billing_portal/configurations": {kindPortalConfig, "customer_portal", []string{"active", "is_default"}, (*Stripe).listPortalConfigs},
	"billing_portal/sessions":       {kind: kindPortal, permission: "customer_portal"},
	"charges":                       {kindCharge, "charge", []string{"created", "customer", "payment_intent"}, (*Stripe).listCharges},
	"checkout/sessions":             {kindSession, "checkout_session", []string{"created", "customer", "customer_details", "payment_intent", "status", "subscription"}, (*Stripe).listSessions},
	"credit_notes":                  {kindCreditNote, "credit_note", []string{"created", "customer", "invoice"}, (*Stripe).listCreditNotes},
	"customers":                     {kindCustomer, "customer", []string{"created", "email"}, (*Stripe).listCustomers},
	"disputes":                      {kindDispute, "dispute", []string{"charge", "created", "payment_intent"}, (*Stripe).listDisputes},
	"events":                        {kindEvent, "event", []string{"created", "type", "types"}, (*Stripe).listEvents},
	"invoice_payments":              {kindInvoicePayment, "invoice", []string{"invoice", "payment[payment_intent]", "payment[type]", "status"}, (*Stripe).listInvoicePayments},
	"invoices":                      {kindInvoice, "invoice", []string{"collection_method", "created", "customer", "status", "subscription"}, (*Stripe).listInvoices},
	"payment_intents":               {kindIntent, "payment_intent", []string{"created", "customer"}, (*Stripe).listIntents},
	"payment_methods":               {kindMethod, "payment_method", []string{"customer", "type"}, (*Stripe).listMethods},
	"prices":                        {kindPrice, "plan", []string{"active", "created", "currency", "lookup_keys", "product", "recurring[interval]", "type"}, (*Stripe).listPrices},
	"products":                      {kindProduct, "product", []string{"active", "created", "ids"}, (*Stripe).listProducts},
	"refunds":                       {kindRefund, "charge", []string{"charge", "created", "payment_intent"}, (*Stripe).listRefunds},
	"setup_intents":                 {kind: kindSetup, permission: "setup_intent"},
	"subscription_items":            {kindItem, "subscription", []string{"subscription"}, (*Stripe).listItems},
	"subscriptions":                 {kindSubscription, "subscription", []string{"created", "customer", "price", "status"}, (*Stripe).listSubscriptions},
	"test_helpers/test_clocks":      {kind: kindTestClock, permission: "test_clock"},
	"webhook_endpoints":             {kindEndpoint, "webhook", nil, (*Stripe).listEndpoints},
}

// derived holds the kinds that are listed from other objects, and cannot be read by id.
var derived = map[kind]bool{kindInvoicePayment: true, kindTransaction: true}

// child is a list under an object.
type child struct {
	kind    kind
	filters []string
	list    func(*Stripe, object, query) listJSON
}

func childOf[T object](k kind, list func(*Stripe, T, query) listJSON, filters ...string) child {
	return child{k, filters, func(s *Stripe, o object, q query) listJSON {
		parent, _ := o.(T) // The path has chosen its kind.
		return list(s, parent, q)
	}}
}

// children is keyed by the parent's kind, and then by the path's last part.
var children = map[kind]map[string]child{
	kindInvoice: {"lines": childOf(kindLine, func(s *Stripe, inv *invoice, q query) listJSON {
		return pageOf(q, inv.lines, func(l *line) string { return l.id }, func(l *line) any { return l.wire(s, q.expand) })
	})},
	kindSession: {"line_items": childOf(kindSessionItem, func(s *Stripe, cs *session, q query) listJSON {
		return pageOf(q, cs.items, func(it sessionItem) string { return it.id }, func(it sessionItem) any { return it.wire(s, cs, q.expand) })
	})},
	kindCharge: {"refunds": childOf(kindRefund, func(s *Stripe, ch *charge, q query) listJSON { return page(s, q, nil, &ch.refunds) })},
	kindCustomer: {
		"balance_transactions": childOf(kindBalanceEntry, func(s *Stripe, c *customer, q query) listJSON { return page(s, q, nil, &c.entries) }, "created"),
		"payment_methods":      childOf(kindMethod, (*Stripe).methodsOf, "type"),
	},
}

// named returns the object that a filter names, or a blank one that owns nothing.
func named[T any](s *Stripe, q query, filter string) *T {
	if o, ok := any(s.objects[q.get(filter)]).(*T); ok {
		return o
	}
	return new(T)
}

func (s *Stripe) listCustomers(q query) listJSON {
	if q.has("email") {
		return page(s, q, nil, s.byEmail[q.get("email")])
	}
	return page(s, q, nil, &s.customers)
}

func (s *Stripe) listSubscriptions(q query) listJSON {
	q.oneOf("status", "all", "ended",
		subActive, subCanceled, subIncomplete, subExpired, subPastDue, subPaused, subTrialing, subUnpaid)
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
	keep := func(sub *subscription) bool {
		return match(sub.status) && slices.ContainsFunc(sub.items, func(it item) bool { return q.allows("price", it.price.id) })
	}
	if q.has("customer") {
		return page(s, q, keep, &named[customer](s, q, "customer").subscriptions)
	}
	return page(s, q, keep, s.subscriptions.where(match)...)
}

func (s *Stripe) listItems(q query) listJSON {
	id := q.require("subscription")
	sub, ok := s.objects[id].(*subscription)
	if !ok || s.faults.otherAccount {
		refuse(noSuch(kindSubscription, id))
	}
	return pageOf(q, sub.items, func(it item) string { return it.id }, func(it item) any { return it.wire(s, sub, q.expand) })
}

func (s *Stripe) listInvoices(q query) listJSON {
	q.oneOf("status", invoiceDraft, invoiceOpen, invoicePaid, invoiceUncollectible, invoiceVoid)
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

func (s *Stripe) listSessions(q query) listJSON {
	q.oneOf("status", sessionComplete, sessionExpired, sessionOpen)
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

func (s *Stripe) listIntents(q query) listJSON {
	if q.has("customer") {
		return page(s, q, nil, &named[customer](s, q, "customer").intents)
	}
	return page(s, q, nil, &s.intents)
}

func (s *Stripe) listCharges(q query) listJSON {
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

func (s *Stripe) listRefunds(q query) listJSON {
	if ch := s.filteredCharge(q); ch != nil {
		return page(s, q, nil, &ch.refunds)
	}
	return page(s, q, nil, &s.refunds)
}

func (s *Stripe) listDisputes(q query) listJSON {
	if ch := s.filteredCharge(q); ch != nil {
		return page(s, q, nil, &ch.disputes)
	}
	return page(s, q, nil, &s.disputes)
}

func (s *Stripe) listCreditNotes(q query) listJSON {
	return page(s, q, func(n *creditNote) bool {
		return q.allows("invoice", n.invoice.id) && q.allows("customer", n.invoice.customer.id)
	}, &s.creditNotes)
}

func (s *Stripe) listProducts(q query) listJSON {
	active, ids := q.flag("active", true), q.array("ids")
	return page(s, q, func(p *product) bool {
		return (!q.has("active") || active != p.archived) && (len(ids) == 0 || slices.Contains(ids, p.id))
	}, &s.products)
}

func (s *Stripe) listPrices(q query) listJSON {
	q.oneOf("type", "one_time", "recurring")
	active, keys := q.flag("active", true), q.array("lookup_keys")
	return page(s, q, func(p *price) bool {
		return (!q.has("active") || active != p.archived) && q.allows("product", p.product.id) && q.allows("type", p.priceType()) &&
			q.allows("currency", p.currency) && q.allows("recurring[interval]", string(p.interval.unit)) && (len(keys) == 0 || slices.Contains(keys, p.lookupKey))
	}, &s.prices)
}

func (s *Stripe) listEvents(q query) listJSON {
	types := q.array("types")
	switch {
	case len(types) > maxEventTypes:
		refuse(badRequest("", "types", "You may pass at most %d event types.", maxEventTypes))
	case len(types) > 0 && q.has("type"):
		refuse(badRequest("parameters_exclusive", "", "You may only specify one of these parameters: type, types."))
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

func (s *Stripe) listEndpoints(q query) listJSON { return page(s, q, nil, &s.endpoints) }

func (s *Stripe) listMethods(q query) listJSON {
	return s.methodsOf(named[customer](s, q, "customer"), q)
}

func (s *Stripe) methodsOf(c *customer, q query) listJSON {
	return page(s, q, func(*paymentMethod) bool { return q.allows("type", "card") }, &c.methods)
}

func (s *Stripe) listInvoicePayments(q query) listJSON {
	const paidBy = "payment[payment_intent]"
	all := s.intents.all()
	if q.has("invoice") {
		all = named[invoice](s, q, "invoice").intents()
	}
	all = slices.DeleteFunc(all, func(pi *intent) bool {
		return pi.invoice == nil || !q.allows(paidBy, pi.id) || !q.allows("payment[type]", string(kindIntent)) || !q.allows("status", pi.paymentStatus())
	})
	slices.Reverse(all)
	return pageOf(q, all, (*intent).paymentID, func(pi *intent) any { return pi.asPayment(s, q.expand) })
}
