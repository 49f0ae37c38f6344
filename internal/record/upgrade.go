package record

import (
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Upgrader is a record with fields that older builds did not store. A Store
// calls Upgrade on each one that it decodes, so no other code meets the old form.
type Upgrader interface{ Upgrade() }

// Upgrade gives a kind to a purchase stored without one.
func (p *Purchase) Upgrade() {
	if p.Kind == "" {
		p.Kind = format1Kind(p.ID)
	}
}

// Upgrade gives a kind to each source stored without one.
func (a *Account) Upgrade() {
	for i, source := range a.Sources {
		if source.Kind == "" {
			a.Sources[i].Kind = format1Kind(source.ID)
		}
	}
}

// format1Kind holds only for format 1, in which every order is a Checkout Session.
func format1Kind(id string) entitlement.Kind {
	switch billing.KindOf(id) {
	case billing.KindSubscription:
		return entitlement.KindSubscription
	case billing.KindCheckout:
		return entitlement.KindOrder
	default:
		return entitlement.KindGrant
	}
}
