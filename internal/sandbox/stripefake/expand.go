package stripefake

import (
	"cmp"
	"strings"
)

// maxExpansionDepth is Stripe's limit, in which a list's data counts as a level.
const maxExpansionDepth = 4

// kind is the value of an object's "object" field.
type kind string

const (
	kindBalanceEntry   kind = "customer_balance_transaction"
	kindInvoicePayment kind = "invoice_payment"
	kindPlan           kind = "plan"
	kindPortalConfig   kind = "billing_portal.configuration"
	kindTransaction    kind = "balance_transaction"
	kindCharge         kind = "charge"
	kindCreditNote     kind = "credit_note"
	kindMethod         kind = "payment_method"
	kindSetup          kind = "setup_intent"
	kindCustomer       kind = "customer"
	kindDispute        kind = "dispute"
	kindEndpoint       kind = "webhook_endpoint"
	kindEvent          kind = "event"
	kindIntent         kind = "payment_intent"
	kindInvoice        kind = "invoice"
	kindItem           kind = "subscription_item"
	kindLine           kind = "line_item"
	kindPortal         kind = "billing_portal.session"
	kindPrice          kind = "price"
	kindProduct        kind = "product"
	kindRefund         kind = "refund"
	kindSession        kind = "checkout.session"
	kindSessionItem    kind = "item"
	kindSubscription   kind = "subscription"
	kindTestClock      kind = "test_helpers.test_clock"

	// kindReplay is a used Idempotency-Key.
	kindReplay kind = "replay"
	// kindSettings is a customer's invoice_settings, which a path can go through.
	kindSettings kind = "invoice_settings"
	// kindAbsent stands for objects that Stripe can expand and this account never has.
	kindAbsent kind = "absent"
)

const listPrefix = "list of "

func listOf(k kind) kind { return listPrefix + k }

func kindOf(o object) kind {
	switch o.(type) {
	case *balanceEntry:
		return kindBalanceEntry
	case *portalConfig:
		return kindPortalConfig
	case *replay:
		return kindReplay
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

// links names the fields that an expansion path may go through in every shape.
var links = map[kind]map[string]kind{
	kindBalanceEntry:   {"customer": kindCustomer, "invoice": kindInvoice},
	kindCharge:         {"customer": kindCustomer, "payment_intent": kindIntent, "refunds": listOf(kindRefund), "balance_transaction": kindTransaction},
	kindCreditNote:     {"customer": kindCustomer, "invoice": kindInvoice},
	kindCustomer:       {"default_source": kindAbsent, "test_clock": kindTestClock, "invoice_settings": kindSettings, "subscriptions": listOf(kindSubscription)},
	kindDispute:        {"charge": kindCharge, "payment_intent": kindIntent},
	kindIntent:         {"customer": kindCustomer, "latest_charge": kindCharge, "payment_method": kindAbsent},
	kindInvoice:        {"customer": kindCustomer, "lines": listOf(kindLine), "test_clock": kindTestClock, "default_payment_method": kindAbsent, "discounts": kindAbsent},
	kindInvoicePayment: {"invoice": kindInvoice, "payment": "payment"},
	"payment":          {"payment_intent": kindIntent},
	kindItem:           {"price": kindPrice, "plan": kindPlan},
	kindLine:           {"subscription": kindSubscription},
	kindMethod:         {"customer": kindCustomer},
	kindPlan:           {"product": kindProduct, "tiers": kindAbsent},
	kindPortal:         {"configuration": kindPortalConfig},
	kindPrice:          {"product": kindProduct, "tiers": kindAbsent},
	kindProduct:        {"default_price": kindPrice},
	kindRefund:         {"charge": kindCharge, "payment_intent": kindIntent, "balance_transaction": kindTransaction},
	kindSession: {
		"customer": kindCustomer, "invoice": kindInvoice, "line_items": listOf(kindSessionItem),
		"payment_intent": kindIntent, "subscription": kindSubscription,
		"payment_link": kindAbsent, "setup_intent": kindAbsent,
	},
	kindSessionItem: {"price": kindPrice},
	kindSettings:    {"default_payment_method": kindMethod},
	kindSetup:       {"customer": kindCustomer, "payment_method": kindMethod},
	kindSubscription: {
		"customer": kindCustomer, "items": listOf(kindItem), "latest_invoice": kindInvoice, "plan": kindPlan,
		"test_clock": kindTestClock, "default_payment_method": kindMethod, "pending_setup_intent": kindSetup,
		"schedule": kindAbsent, "discounts": kindAbsent,
	},
	kindTransaction: {"source": kindAbsent},
}

// moved holds the links that only one side of reshapedOn has, by whether that is the later side.
var moved = map[bool]map[kind]map[string]kind{
	false: {
		kindCharge:     {"invoice": kindInvoice},
		kindIntent:     {"invoice": kindInvoice},
		kindCreditNote: {"refund": kindRefund},
		kindInvoice:    {"charge": kindCharge, "payment_intent": kindIntent, "subscription": kindSubscription},
		kindLine:       {"price": kindPrice, "plan": kindPlan, "subscription_item": kindItem},
	},
	true: {
		kindInvoice: {"parent": "parent", "payments": listOf(kindInvoicePayment), "confirmation_secret": kindAbsent},
		"parent":    {"subscription_details": "details"},
		"details":   {"subscription": kindSubscription},
		kindLine:    {"pricing": "pricing"},
		"pricing":   {"price_details": "sold"},
		"sold":      {"price": kindPrice},
	},
}

// follow returns the kind that a field leads to in the present shape, or refuses the path that it is in.
func (s *Stripe) follow(k kind, field, path string) kind {
	if element, ok := strings.CutPrefix(string(k), listPrefix); ok && field == "data" {
		return kind(element)
	}
	next := cmp.Or(links[k][field], moved[s.shape == since][k][field])
	switch {
	case next != "":
	case moved[s.shape != since][k][field] != "":
		refuse(badRequest("", "", "This property cannot be expanded (%s): %s.%s is on the other side of API version %s.", path, k, field, reshapedOn))
	default:
		refuse(badRequest("", "", "This property cannot be expanded (%s) in the sandbox, which does not have all of Stripe's.", path))
	}
	return next
}

// expansion is the tree of fields to expand. A field is expanded if its subtree is not nil.
type expansion map[string]expansion

// parseExpansion checks paths against the kinds alone, so a bad path is refused
// even where a field on it is null.
func (s *Stripe) parseExpansion(p params, root kind) expansion {
	tree := expansion{}
	for _, path := range p.array("expand") {
		steps := strings.Split(path, ".")
		if len(steps) > maxExpansionDepth {
			refuse(badRequest("property_expansion_max_depth", "", "You cannot expand more than %d levels of a property. Property: %s", maxExpansionDepth, path))
		}
		at, node := root, tree
		for _, field := range steps {
			at = s.follow(at, field, path)
			s.permit(kind(strings.TrimPrefix(string(at), listPrefix)), "read")
			if node[field] == nil {
				node[field] = expansion{}
			}
			node = node[field]
		}
	}
	return tree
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
		return s.render(o, x)
	}
}
