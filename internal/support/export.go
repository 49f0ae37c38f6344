package support

import (
	"context"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/view"
)

// Export is all that is held about one account.
type Export struct {
	Entitlements entitlement.Answer
	Purchases    []ExportedPurchase
	Grants       []*record.Grant
	History      []*record.Change
	// Credits lists the spends and releases.
	Credits []*record.CreditEntry
	Holds   []*record.Hold
	// Audit includes the links made to the account.
	Audit         []*record.Audit
	Notifications []*record.Notification
}

// ExportedPurchase is a purchase with its payment history.
type ExportedPurchase struct {
	*record.Purchase
	Payments []entitlement.Payment
}

// ExportView is an Export as JSON.
type ExportView struct {
	Entitlements  entitlement.Answer  `json:"entitlements"`
	Purchases     []purchaseView      `json:"purchases"`
	Grants        []grantView         `json:"grants"`
	History       []view.Change       `json:"history"`
	Credits       []view.CreditEntry  `json:"credits,omitempty"`
	Holds         []holdView          `json:"holds,omitempty"`
	Audit         []view.Audit        `json:"audit"`
	Notifications []view.Notification `json:"undelivered_notifications"`
}

type holdView struct {
	ID        string    `json:"id"`
	Feature   string    `json:"feature"`
	Note      string    `json:"note,omitempty"`
	ExpiresAt view.Time `json:"expires_at"`
	Settled   bool      `json:"settled"`
}

func ofHold(h *record.Hold) holdView { return holdView{h.ID, h.Feature, h.Note, h.Until, h.Settled} }

type purchaseView struct {
	view.Facts
	Owner    view.Owner            `json:"owner,omitzero"`
	Link     entitlement.AccountID `json:"link,omitempty"`
	Claimed  bool                  `json:"claimed,omitempty"`
	Erased   bool                  `json:"erased,omitempty"`
	Synced   view.Time             `json:"synced"`
	Payments []view.Payment        `json:"payments"`
}

type grantView struct {
	view.Grant
	// Cited is what Stripe last said of the payment that the grant cites.
	Cited *view.Payment `json:"cited,omitempty"`
}

func ofGrant(g *record.Grant) grantView {
	if g.Cited.ID == "" {
		return grantView{Grant: view.OfGrant(g)}
	}
	return grantView{view.OfGrant(g), new(view.OfPayment(g.Cited))}
}

// View gives the export as users' programs see it.
func (x Export) View() ExportView {
	ofPurchase := func(p ExportedPurchase) purchaseView {
		return purchaseView{view.OfFacts(p.Facts), view.OfOwner(p.Owner), p.Link, p.Claimed, p.Erased, p.Synced, view.All(p.Payments, view.OfPayment)}
	}
	return ExportView{
		Entitlements: x.Entitlements, Purchases: view.All(x.Purchases, ofPurchase), Grants: view.All(x.Grants, ofGrant),
		History: view.All(x.History, view.OfChange), Credits: view.All(x.Credits, view.OfCreditEntry),
		Holds: view.All(x.Holds, ofHold), Audit: view.All(x.Audit, view.OfAudit), Notifications: view.All(x.Notifications, view.OfNotification),
	}
}

// Export gathers an account's data. It names no other account.
func (d *Desk) Export(ctx context.Context, id entitlement.AccountID) (x Export, err error) {
	if err := input.CheckAccount(id); err != nil {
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
	payments, err := d.Finder.PaymentsOfAll(ctx, purchases)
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
		x.Purchases[i].Purchase, x.Purchases[i].Payments = p, payments[p.ID]
	}
	if x.Entitlements, err = d.Reader.Answer(ctx, id, d.Now()); err != nil {
		return x, err
	}
	if x.Grants, err = d.Finder.GrantsOf(ctx, account); err != nil {
		return x, err
	}
	if x.History, err = d.Finder.History(ctx, id, 0); err != nil {
		return x, err
	}
	if x.Credits, err = record.Collect[record.CreditEntry](ctx, store, store.Under(ctx, record.CreditsOf(id, "")), 0); err != nil {
		return x, err
	}
	if x.Holds, err = record.Collect[record.Hold](ctx, store, store.Under(ctx, record.HoldsOf(id)), 0); err != nil {
		return x, err
	}
	if x.Audit, err = d.Audit(ctx, AuditFilter{Account: id}); err != nil {
		return x, err
	}
	x.Notifications, err = record.Collect[record.Notification](ctx, store, store.Under(ctx, record.OutboxOf(id)), 0)
	return x, err
}
