package entitlement

import (
	"slices"
	"testing"
)

func TestAnItemSeenJustAfterItWasCreditedGivesNothingMore(t *testing.T) {
	const bought, changed, seen, readAgain, renews = 1000, 1001, 1005, 5000, 3_000_000
	part := func(kind PartKind, invoice string, from Time) (p Part) {
		p.Kind, p.Invoice, p.Price, p.Quantity, p.From, p.Until = kind, invoice, "price_Pro", 1, from, renews
		return p
	}
	before := []Part{part(PartDebit, "in_1", bought), part(PartHeld, "", seen)}
	after := succeed(before, []Part{part(PartDebit, "in_1", bought), part(PartCredit, "in_2", changed)}, readAgain)
	if slices.ContainsFunc(after, func(p Part) bool { return p.Kind == PartHeld }) {
		t.Errorf("the item is still held for a while: %+v", after)
	}
}
