package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// mentionWrites indexes the accounts that a commit names for the first time. Each one that was loaded to see whether
// it is erased, and that the commit does not write, is checked: an erasure then either finds the mention or voids the commit.
func mentionWrites(before, after []entitlement.AccountID, customer, purchase string, loaded accountsByID, writes []record.Write) []record.Write {
	var added []record.Write
	for _, id := range after {
		mention := record.NewMention(id, customer, purchase)
		if slices.Contains(before, id) || touches(added, mention.Key) {
			continue
		}
		added = append(added, record.Set(mention))
		if account := loaded[id]; account != nil && !touches(writes, account.Key) {
			added = append(added, record.Check(account))
		}
	}
	return added
}

func touches(writes []record.Write, key record.Key) bool {
	return slices.ContainsFunc(writes, func(w record.Write) bool { return w.Record.Header().Key == key })
}

// mentions is mentionWrites for a purchase's commit.
func (p purchasePlan) mentions(s stored) []record.Write {
	after := p.purchase.Accounts()
	for _, id := range p.customer.Accounts() {
		if !slices.Contains(s.customer.Accounts(), id) {
			after = append(after, id)
		}
	}
	return mentionWrites(s.purchase.Accounts(), after, p.purchase.Customer, p.purchase.ID, s.accounts, p.writes)
}

// followMentions erases the id from each customer and purchase that the account's mentions lead to.
func (e eraser) followMentions(ctx context.Context) error {
	for mention, err := range record.Each[record.Mention](ctx, e.store, e.store.Under(ctx, record.MentionsOf(e.id))) {
		if err != nil {
			return err
		}
		purchases := []string{mention.Purchase}
		if mention.Customer != "" {
			err = rewrite(ctx, e.store, record.NewCustomer(mention.Customer), func(c *record.Customer) bool {
				purchases = c.Purchases
				return e.fromCustomer(c)
			})
		}
		for i := 0; err == nil && i < len(purchases); i++ {
			err = rewrite(ctx, e.store, record.NewPurchase(purchases[i]), e.fromPurchase)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
