package support

import (
	"context"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Export is all that is held about one account.
type Export struct {
	Entitlements entitlement.Answer `json:"entitlements"`
	Purchases    []ExportedPurchase `json:"purchases"`
	Grants       []ExportedGrant    `json:"grants"`
	History      []*record.Change   `json:"history"`
	// Credits lists the spends and releases.
	Credits []*record.CreditEntry `json:"credits,omitempty"`
	// Audit includes the links made to the account.
	Audit         []*record.Audit        `json:"audit"`
	Notifications []*record.Notification `json:"undelivered_notifications"`
}

// ExportedPurchase is a purchase with its payment history.
type ExportedPurchase struct {
	*record.Purchase
	Payments []entitlement.Payment `json:"payments"`
}

// ExportedGrant is a grant with its own features in the catalogue's forms.
type ExportedGrant struct {
	*record.Grant
	Features catalog.Forms `json:"features,omitempty"`
}

// Export gathers an account's data. It names no other account.
func (d *Desk) Export(ctx context.Context, id entitlement.AccountID) (x Export, err error) {
	if err := CheckAccount(id); err != nil {
		return x, err
	}
	store := d.Store
	account, err := record.Fetch(ctx, store, record.NewAccount(id))
	if err != nil {
		return x, err
	}
	purchases, err := d.Finder.PurchasesOf(ctx, account)
	if err != nil {
		return x, err
	}
	x.Purchases = make([]ExportedPurchase, len(purchases))
	for i, p := range purchases {
		for _, other := range p.Names.Accounts() {
			if other != id {
				p.Names = p.Names.Without(other)
			}
		}
		x.Purchases[i].Purchase = p
		if x.Purchases[i].Payments, err = d.Finder.PaymentsOf(ctx, p.ID, 0); err != nil {
			return x, err
		}
	}
	if x.Entitlements, err = d.Reader.Answer(ctx, id, d.Now()); err != nil {
		return x, err
	}
	grants, err := d.Finder.GrantsOf(ctx, account)
	if err != nil {
		return x, err
	}
	x.Grants = make([]ExportedGrant, len(grants))
	for i, g := range grants {
		x.Grants[i] = ExportedGrant{g, catalog.FormsOf(g.Features)}
	}
	if x.History, err = d.Finder.History(ctx, id, 0); err != nil {
		return x, err
	}
	if x.Credits, err = record.Collect[record.CreditEntry](ctx, store, store.Under(ctx, record.CreditsOf(id, "")), 0); err != nil {
		return x, err
	}
	if x.Audit, err = d.Audit(ctx, AuditFilter{Account: id}); err != nil {
		return x, err
	}
	x.Notifications, err = record.Collect[record.Notification](ctx, store, store.Under(ctx, record.OutboxOf(id)), 0)
	return x, err
}
