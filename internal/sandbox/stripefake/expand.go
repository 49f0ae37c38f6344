package stripefake

import "strings"

// maxExpansionDepth is Stripe's limit, in which a list's data counts as a level.
const maxExpansionDepth = 4

// kind is the value of an object's "object" field.
type kind string

const (
	kindCharge       kind = "charge"
	kindCreditNote   kind = "credit_note"
	kindMethod       kind = "payment_method"
	kindSetup        kind = "setup_intent"
	kindCustomer     kind = "customer"
	kindDispute      kind = "dispute"
	kindEndpoint     kind = "webhook_endpoint"
	kindEvent        kind = "event"
	kindIntent       kind = "payment_intent"
	kindInvoice      kind = "invoice"
	kindItem         kind = "subscription_item"
	kindLine         kind = "line_item"
	kindPortal       kind = "billing_portal.session"
	kindPrice        kind = "price"
	kindProduct      kind = "product"
	kindRefund       kind = "refund"
	kindSession      kind = "checkout.session"
	kindSessionItem  kind = "item"
	kindSubscription kind = "subscription"
	kindTestClock    kind = "test_helpers.test_clock"

	// kindSettings is a customer's invoice_settings, which a path can go through.
	kindSettings kind = "invoice_settings"
	// kindAbsent stands for objects that Stripe can expand and this account never has.
	kindAbsent kind = "absent"
)

const listPrefix = "list of "

func listOf(k kind) kind { return listPrefix + k }

func kindOf(o object) kind {
	switch o.(type) {
	case *charge:
		return kindCharge
	case *creditNote:
		return kindCreditNote
	case *paymentMethod:
		return kindMethod
	case *setupIntent:
		return kindSetup
	case *customer:
		return kindCustomer
	case *dispute:
		return kindDispute
	case *endpoint:
		return kindEndpoint
	case *event:
		return kindEvent
	case *intent:
		return kindIntent
	case *invoice:
		return kindInvoice
	case *portal:
		return kindPortal
	case *price:
		return kindPrice
	case *product:
		return kindProduct
	case *refund:
		return kindRefund
	case *session:
		return kindSession
	case *subscription:
		return kindSubscription
	default:
		return kindTestClock
	}
}

// links names the fields that an expansion path may go through.
var links = map[kind]map[string]kind{
	kindCharge: {
		"customer": kindCustomer, "invoice": kindInvoice, "payment_intent": kindIntent,
		"refunds": listOf(kindRefund), "balance_transaction": kindAbsent,
	},
	kindCustomer:   {"default_source": kindAbsent, "test_clock": kindAbsent, "invoice_settings": kindSettings},
	kindSettings:   {"default_payment_method": kindMethod},
	kindMethod:     {"customer": kindCustomer},
	kindSetup:      {"customer": kindCustomer, "payment_method": kindMethod},
	kindCreditNote: {"customer": kindCustomer, "invoice": kindInvoice, "refund": kindRefund},
	kindDispute:    {"charge": kindCharge, "payment_intent": kindIntent},
	kindIntent: {
		"customer": kindCustomer, "invoice": kindInvoice, "latest_charge": kindCharge, "payment_method": kindAbsent,
	},
	kindInvoice: {
		"charge": kindCharge, "customer": kindCustomer, "lines": listOf(kindLine), "payment_intent": kindIntent,
		"subscription": kindSubscription, "test_clock": kindTestClock, "default_payment_method": kindAbsent,
	},
	kindItem:    {"price": kindPrice},
	kindLine:    {"price": kindPrice, "subscription": kindSubscription, "subscription_item": kindItem},
	kindPrice:   {"product": kindProduct, "tiers": kindAbsent},
	kindProduct: {"default_price": kindAbsent},
	kindRefund:  {"charge": kindCharge, "payment_intent": kindIntent, "balance_transaction": kindAbsent},
	kindSession: {
		"customer": kindCustomer, "invoice": kindInvoice, "line_items": listOf(kindSessionItem),
		"payment_intent": kindIntent, "subscription": kindSubscription,
		"payment_link": kindAbsent, "setup_intent": kindAbsent,
	},
	kindSessionItem: {"price": kindPrice},
	kindSubscription: {
		"customer": kindCustomer, "items": listOf(kindItem), "latest_invoice": kindInvoice,
		"test_clock": kindTestClock, "default_payment_method": kindMethod, "pending_setup_intent": kindSetup,
		"schedule": kindAbsent,
	},
}

func (k kind) follow(field string) (kind, bool) {
	if element, ok := strings.CutPrefix(string(k), listPrefix); ok {
		return kind(element), field == "data"
	}
	next, ok := links[k][field]
	return next, ok
}

// expansion is the tree of fields to expand. A field is expanded if its subtree is not nil.
type expansion map[string]expansion

// parseExpansion checks paths against the kinds alone, so a bad path is refused
// even where a field on it is null.
func (s *Stripe) parseExpansion(p params, root kind) (expansion, *apiError) {
	tree := expansion{}
	for _, path := range p.array("expand") {
		steps := strings.Split(path, ".")
		if len(steps) > maxExpansionDepth {
			return nil, badRequest("property_expansion_max_depth", "",
				"You cannot expand more than %d levels of a property. Property: %s", maxExpansionDepth, path)
		}
		at, node := root, tree
		for _, field := range steps {
			var ok bool
			if at, ok = at.follow(field); !ok {
				return nil, badRequest("", "", "This property cannot be expanded (%s).", path)
			}
			if err := s.permit(kind(strings.TrimPrefix(string(at), listPrefix)), "read"); err != nil {
				return nil, err
			}
			if node[field] == nil {
				node[field] = expansion{}
			}
			node = node[field]
		}
	}
	return tree, nil
}

// expandable is the JSON form of an id field: null, an id or an object.
type expandable any

func link[T comparableObject](s *Stripe, o T, x expansion) expandable {
	switch id := idOf(o); {
	case id == "":
		return nil
	case x == nil:
		return id
	default:
		return o.wire(s, x)
	}
}
