package sim

import "cmp"

// rightfulOwners lists whose a purchase may be. There is one answer, unless it
// rests on a deleted customer's metadata: then it is whichever was last seen.
func (w *world) rightfulOwners(id string) []string {
	named := func(session string) string {
		if session == "" {
			return ""
		}
		if s := w.shop.OrderState(session); s.Status == "complete" {
			return cmp.Or(s.Metadata[accountKey], s.ClientReferenceID)
		}
		return ""
	}
	var own, customerID string
	switch o := w.orders[id]; {
	case o == nil || o.kind == byExtras:
		sub := w.shop.SubscriptionState(w.billedTo(id))
		own, customerID = cmp.Or(sub.Metadata[accountKey], named(sub.Session)), sub.Customer
	case o.kind == byCheckout:
		own, customerID = named(id), o.customer
	default:
		own, customerID = o.account, o.customer
	}
	if owner := cmp.Or(w.linkOf(id), own, w.linkOf(customerID)); owner != "" || customerID == "" {
		return []string{cmp.Or(owner, id)}
	}
	customer, first := w.shop.CustomerState(customerID), ""
	for _, session := range customer.Sessions {
		first = cmp.Or(first, named(session))
	}
	owners := []string{cmp.Or(customer.Metadata[accountKey], first, customerID)}
	if customer.Deleted {
		for _, was := range w.timeline.values[aspect{customerID, "name"}] {
			owners = append(owners, was.value)
		}
	}
	return owners
}
