package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// historiesAtOnce is enough to hide DynamoDB's latency, since each subscription's payments take a query.
const historiesAtOnce = 10

// Entry is a payment in the list of all of them. Amounts are in the currency's smallest unit.
type Entry struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Account is nil if it was erased. If Unlinked is set, it is the Stripe id that the purchase is held under.
	Account  *string `json:"account"`
	Unlinked bool    `json:"unlinked,omitempty"`
	// Plans is what the payment was for, under today's catalogue. It is nil if its lines are not stored.
	Plans       []string `json:"plans"`
	Amount      int64    `json:"amount"`
	Currency    string   `json:"currency"`
	Refunded    int64    `json:"refunded"`
	CreditNotes int64    `json:"credit_notes"`
	State       string   `json:"state"`
	Purchase    string   `json:"purchase"`
	Customer    *string  `json:"customer"`

	// rides is set for the one-time lines of a subscription's invoice, which is listed as the subscription's.
	rides bool
}

// AllPayments lists the payments made from since to until, oldest first, from the table alone. It tells progress how many purchases it has read.
func (s *Service) AllPayments(ctx context.Context, since, until record.Time, progress func(done int)) ([]Entry, error) {
	catalog, err := s.Reader.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	var all []Entry
	done := 0
	// No payment is older than its purchase.
	purchases := s.Store.List(ctx, record.Range{List: record.Purchases, Before: record.Sortable(until + 1)})
	for page, err := range record.Pages[record.Purchase](ctx, s.Store, purchases) {
		if err != nil {
			return nil, fmt.Errorf("list the purchases: %w", err)
		}
		var group errgroup.Group
		group.SetLimit(historiesAtOnce)
		entries := make([][]Entry, len(page.Records))
		for i, p := range page.Records {
			group.Go(func() (err error) {
				entries[i], err = s.entriesOf(ctx, p, catalog.Catalog)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(slices.Concat(entries...), func(e Entry) bool { return e.Created.Before(since.UTC()) || e.Created.After(until.UTC()) })...)
		done += len(page.Records)
		progress(done)
	}
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return joined(all), nil
}

func (s *Service) entriesOf(ctx context.Context, p *record.Purchase, catalog entitlement.Catalog) (entries []Entry, _ error) {
	history, err := s.historyOf(ctx, p, "")
	seen := map[string]bool{}
	for _, stored := range slices.Backward(history) {
		if seen[stored.ID] || stored.State == entitlement.Draft {
			continue
		}
		view := paymentOf(p.Facts, stored, catalog.Policy, entitlement.At(s.Now()))
		seen[stored.ID], entries = true, append(entries, Entry{
			ID: view.ID, Created: view.Created, Account: orNil(string(p.Owner.Account)), Unlinked: p.IsNobodys(), Plans: plansBilled(p.Facts, stored.Billed, catalog),
			Amount: view.Amount, Currency: view.Currency, Refunded: view.Refunded, CreditNotes: view.CreditNotes, State: view.State,
			Purchase: p.ID, Customer: orNil(p.Customer), rides: p.Kind == entitlement.KindOrder && p.Order.Origin == entitlement.FromSubscription,
		})
	}
	return entries, err
}

// plansBilled names the plans of a payment's items, or an order's own.
func plansBilled(f entitlement.Facts, items []entitlement.Item, catalog entitlement.Catalog) []string {
	if f.Kind == entitlement.KindOrder {
		items = f.Items()
	} else if items == nil {
		return nil
	}
	plans := []string{}
	for _, item := range items {
		if name, ok := catalog.Match(item); ok && !slices.Contains(plans, name) {
			plans = append(plans, name)
		}
	}
	if f.Kind == entitlement.KindOrder && len(plans) == 0 {
		if _, named := catalog.Plan(f.Order.Plan); named {
			return []string{f.Order.Plan}
		}
	}
	return plans
}

// joined makes one entry of an invoice that is a payment both of its subscription and of an order. The two must be next to each other.
func joined(entries []Entry) []Entry {
	kept := entries[:0]
	for _, e := range entries {
		n := len(kept) - 1
		if n < 0 || kept[n].ID != e.ID {
			kept = append(kept, e)
			continue
		}
		if kept[n].rides {
			kept[n], e = e, kept[n]
		}
		kept[n].Plans = append(kept[n].Plans, e.Plans...)
	}
	return kept
}
