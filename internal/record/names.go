package record

import (
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Mention says that a customer's records, or a guest's purchase, may hold an account's id. It is
// kept in that account's partition, so that erasure can find them. It does not hold the id itself.
type Mention struct {
	Meta `json:"-"`
	// Customer is set, or else Purchase.
	Customer string `json:"customer,omitempty"`
	Purchase string `json:"purchase,omitempty"`
}

// MentionsOf is the prefix of an account's mentions.
func MentionsOf(account entitlement.AccountID) Key { return within(account, "mention#") }

// NewMention makes the mention for a customer, or for a purchase if there is no customer.
func NewMention(account entitlement.AccountID, customer, purchase string) *Mention {
	if customer != "" {
		purchase = ""
	}
	return &Mention{Meta: Meta{Key: within(account, MentionsOf(account).Sort+customer+purchase)}, Customer: customer, Purchase: purchase}
}

// Accounts lists the accounts whose ids the purchase holds.
func (p *Purchase) Accounts() []entitlement.AccountID {
	return distinct(append(p.Names.Accounts(), p.Link, p.Owner.Account))
}

// Accounts lists the accounts whose ids the customer holds.
func (c *Customer) Accounts() []entitlement.AccountID {
	ids := []entitlement.AccountID{c.Link, c.Named, c.First.Account, c.First.Reference}
	for _, checkout := range c.Noted {
		ids = append(ids, checkout.Account, checkout.Reference)
	}
	return distinct(ids)
}

func distinct(ids []entitlement.AccountID) []entitlement.AccountID {
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id entitlement.AccountID) bool { return id == "" })
}
