package support

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Erasure is what erasing an account will do, or did.
type Erasure struct {
	Purchases int `json:"purchases"`
	Grants    int `json:"grants"`
	// StillBilling lists the subscriptions that Stripe will go on charging for: paidup cancels nothing.
	StillBilling []string `json:"still_billing"`
}

// PlanErasure says what Erase would remove, and writes nothing.
func (d *Desk) PlanErasure(ctx context.Context, id entitlement.AccountID) (Erasure, error) {
	if err := CheckAccount(id); err != nil {
		return Erasure{}, err
	}
	account, err := record.Fetch(ctx, d.Engine.Store, record.NewAccount(id))
	if err != nil {
		return Erasure{}, err
	}
	purchases, err := d.purchasesOf(ctx, account)
	plan := Erasure{Purchases: len(purchases), Grants: len(account.Sources) - len(purchases), StillBilling: []string{}}
	for _, p := range purchases {
		if p.Kind == entitlement.KindSubscription && !p.Subscription.Status.Ended() {
			plan.StillBilling = append(plan.StillBilling, p.ID)
		}
	}
	return plan, err
}

// Erase removes an account's id, and free text about it, from the table. What
// remains is a mark under a digest of the id, which keeps anything bought before
// now from naming the account again. It is safe to interrupt and run again.
func (d *Desk) Erase(ctx context.Context, id entitlement.AccountID, operator string) error {
	if err := CheckAccount(id); err != nil {
		return err
	}
	e := eraser{
		store: d.Engine.Store, id: id,
		mention: regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(string(id)) + `($|[^\pL\pN_])`),
	}
	// The mark goes first: from then on no Sync can write the id back.
	err := rewrite(ctx, e.store, record.NewAccount(id), func(account *record.Account) bool {
		account.Erased = d.now()
		return true
	})
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{e.elsewhere, e.account, e.partition} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return e.store.Commit(ctx, record.Set(record.NewAudit(d.Engine.Now(), record.Actor{Operator: operator}, record.ActionErase, "", "")))
}

// rewrite reads the record with r's key, and writes it if edit changes it.
func rewrite[T any, R record.Pointer[T]](ctx context.Context, store record.Store, r R, edit func(R) bool) error {
	return record.Retry(func() error {
		fresh := R(new(T))
		fresh.Header().Key = r.Header().Key
		if err := store.Get(ctx, fresh); err != nil || !edit(fresh) {
			return err
		}
		return store.Commit(ctx, record.Put(fresh))
	})
}

// scrub applies edit to every record in a list.
func scrub[T any, R record.Pointer[T]](ctx context.Context, store record.Store, list record.List, edit func(R) bool) error {
	for r, err := range record.Each[T, R](ctx, store, store.List(ctx, record.Range{List: list})) {
		if err == nil && edit(r) {
			err = rewrite(ctx, store, r, edit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type eraser struct {
	store   record.Store
	id      entitlement.AccountID
	mention *regexp.Regexp
}

// elsewhere searches every purchase, customer and audit entry, since any of them can name an account that it does not belong to.
func (e eraser) elsewhere(ctx context.Context) error {
	for _, list := range []record.List{record.UnsettledCustomers, record.Customers} {
		if err := scrub(ctx, e.store, list, e.customer); err != nil {
			return err
		}
	}
	if err := scrub(ctx, e.store, record.Purchases, e.purchase); err != nil {
		return err
	}
	for entry, err := range record.Each[record.Audit](ctx, e.store, e.store.List(ctx, record.Range{List: record.AuditTrail})) {
		if err == nil && entry.Action == record.ActionGrant && entry.Account != e.id {
			err = rewrite(ctx, e.store, record.NewGrant(entry.Subject), func(g *record.Grant) bool {
				return e.blank(&g.Reason, &g.Evidence, &g.RevokeReason)
			})
		}
		if err == nil && e.audit(entry) {
			err = rewrite(ctx, e.store, entry, e.audit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const erasedText = "(erased)"

// blank replaces each text that mentions the account, and reports whether any did.
func (e eraser) blank(texts ...*string) (changed bool) {
	for _, text := range texts {
		if *text != erasedText && e.mention.MatchString(*text) {
			*text, changed = erasedText, true
		}
	}
	return changed
}

func (e eraser) audit(entry *record.Audit) bool {
	if entry.Account != e.id {
		return e.blank(&entry.Reason)
	}
	entry.Account, entry.Reason = "", erasedText
	return true
}

func (e eraser) purchase(p *record.Purchase) bool {
	owned, named := p.Owner.Account == e.id, slices.Contains(p.Names.Accounts(), e.id)
	if owned {
		p.Owner, p.Link, p.Erased = entitlement.Owner{}, "", true
	}
	p.Names = p.Names.Without(e.id)
	return owned || named
}

func (e eraser) customer(c *record.Customer) (changed bool) {
	for _, name := range []*entitlement.AccountID{&c.Link, &c.Named, &c.First.Account} {
		if *name == e.id {
			*name, changed = "", true
		}
	}
	noted := len(c.Noted)
	maps.DeleteFunc(c.Noted, func(_ string, checkout entitlement.Checkout) bool { return checkout.Account == e.id })
	if changed = changed || len(c.Noted) < noted; changed {
		c.Touches++ // Whatever was read of this customer before now must be read again.
	}
	return changed
}

// account takes the account's own purchases and grants from its record, which unlike a list cannot lag, and then empties it.
func (e eraser) account(ctx context.Context) error {
	return record.Retry(func() error {
		account, err := record.Fetch(ctx, e.store, record.NewAccount(e.id))
		if err != nil {
			return err
		}
		for _, source := range account.Sources {
			if source.IsGrant() {
				err = e.store.Commit(ctx, record.Delete(record.NewGrant(source.ID)))
			} else {
				err = e.ownPurchase(ctx, source.ID)
			}
			if err != nil {
				return err
			}
		}
		if !account.Same(entitlement.Access{}) {
			account.Version++
		}
		return e.store.Commit(ctx, record.Put(&record.Account{Meta: account.Meta, Version: account.Version, Erased: account.Erased}))
	})
}

func (e eraser) ownPurchase(ctx context.Context, id string) error {
	var customer string
	err := rewrite(ctx, e.store, record.NewPurchase(id), func(p *record.Purchase) bool {
		customer = p.Customer
		return e.purchase(p)
	})
	if err != nil {
		return err
	}
	return rewrite(ctx, e.store, record.NewCustomer(customer), e.customer)
}

// partition removes the history, the flag and undelivered notifications, and blanks the audit entries.
func (e eraser) partition(ctx context.Context) error {
	var deletes []record.Write
	for entry, err := range e.store.Under(ctx, record.Within(e.id)) {
		switch {
		case err != nil:
			return err
		case entry.Key == record.NewAccount(e.id).Key:
		case strings.HasPrefix(entry.Key.Sort, record.AuditOf(e.id).Sort):
			if err := rewrite(ctx, e.store, &record.Audit{Meta: record.Meta{Key: entry.Key}}, e.audit); err != nil {
				return err
			}
		default:
			deletes = append(deletes, record.Delete(&record.Meta{Key: entry.Key}))
		}
	}
	for batch := range slices.Chunk(deletes, record.MaxWrites) {
		if err := record.Retry(func() error { return e.store.Commit(ctx, batch...) }); err != nil {
			return err
		}
	}
	return nil
}
