package support

import (
	"context"
	"fmt"
	"regexp"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

// Erasure is what erasing an account will do, or did.
type Erasure struct {
	Purchases int `json:"purchases"`
	Grants    int `json:"grants"`
	// StillBilling lists the subscriptions that Stripe will go on charging for: paidup cancels nothing.
	StillBilling []string `json:"still_billing"`
	// Mentions lists other notes that hold the id. Erase leaves them as they are.
	Mentions []record.Note `json:"mentions"`
}

// PlanErasure says what Erase would remove, and writes nothing.
func (d *Desk) PlanErasure(ctx context.Context, id entitlement.AccountID) (Erasure, error) {
	if err := input.CheckAccount(id); err != nil {
		return Erasure{}, err
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(id))
	if err != nil {
		return Erasure{}, err
	}
	purchases, err := d.Finder.PurchasesOf(ctx, account)
	if err != nil {
		return Erasure{}, err
	}
	grants, err := d.Finder.GrantsOf(ctx, account)
	if err != nil {
		return Erasure{}, err
	}
	plan := Erasure{Purchases: len(purchases), Grants: len(grants), StillBilling: []string{}}
	for _, p := range purchases {
		if p.Kind == entitlement.KindSubscription && !p.Subscription.Status.Ended() {
			plan.StillBilling = append(plan.StillBilling, p.ID)
		}
	}
	plan.Mentions, err = d.mentionsOf(ctx, id)
	return plan, err
}

// Erase removes an account's id, and the notes about it, from the table. It is safe to interrupt and run again.
func (d *Desk) Erase(ctx context.Context, id entitlement.AccountID, operator string) error {
	if err := input.CheckAccount(id); err != nil {
		return err
	}
	return d.Writer.Erase(ctx, id, operator)
}

// BlankNotes removes the text of the notes that PlanErasure listed, for good.
func (d *Desk) BlankNotes(ctx context.Context, notes []record.Note) error {
	return d.Writer.BlankNotes(ctx, notes)
}

// mentionsOf searches the audit list, and the grants in it, for notes that are not
// the account's own and hold its id as a word. An id such as "30" matches by chance.
func (d *Desk) mentionsOf(ctx context.Context, id entitlement.AccountID) ([]record.Note, error) {
	word := regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(string(id)) + `($|[^\pL\pN_])`)
	mentions := []record.Note{}
	for page, err := range record.Pages[record.Audit](ctx, d.Store, d.Store.List(ctx, record.Range{List: record.AuditTrail})) {
		if err != nil {
			return nil, fmt.Errorf("search the audit list: %w", err)
		}
		var notes []record.Note
		var grants []*record.Grant
		for _, entry := range page.Records {
			if notes = append(notes, entry.Note()); entry.Action == record.ActionGrant {
				grants = append(grants, record.NewGrant(entry.Subject))
			}
		}
		if err := record.GetAll(ctx, d.Store, grants); err != nil {
			return nil, fmt.Errorf("search the grants: %w", err)
		}
		for _, grant := range grants {
			notes = append(notes, grant.Notes()...)
		}
		for _, note := range notes {
			if note.Account != id && note.Text != record.ErasedText && word.MatchString(note.Text) {
				mentions = append(mentions, note)
			}
		}
	}
	return mentions, nil
}
