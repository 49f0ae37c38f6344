package credit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// pageSize is how many entries a statement has: one batch read.
	pageSize = 50
	// maxEmptyLots bounds the lots with nothing left that a statement lists.
	maxEmptyLots = 20
)

// Statement is an account's credits of one feature: what is left, in which lots, and where the rest went.
type Statement struct {
	Feature string `json:"feature"`
	Balance int64  `json:"balance"`
	// Held is set aside, and is not in Balance. Owed is to come out of later lots.
	Held int64 `json:"held"`
	Owed int64 `json:"owed"`
	// Unlimited is set while a plan gives the feature without limit.
	Unlimited bool              `json:"unlimited,omitempty"`
	RefillsAt record.Time       `json:"refills_at"`
	Lots      []entitlement.Lot `json:"lots"`
	// History is newest first, and Next is the cursor for the rest of it.
	History []Entry `json:"history"`
	Next    *string `json:"next"`
}

// Entry is a spend or a release.
type Entry struct {
	ID       string            `json:"id"`
	Kind     record.CreditKind `json:"kind"`
	At       record.Time       `json:"at"`
	Amount   int64             `json:"amount"`
	Balance  int64             `json:"balance"`
	Note     string            `json:"note,omitempty"`
	Released int64             `json:"released,omitempty"`
	Spend    string            `json:"spend,omitempty"`
	Lots     []Share           `json:"lots"`
}

// Change writes the amount with the sign of its effect on the balance.
func (e Entry) Change() string {
	if e.Kind == record.Released {
		return fmt.Sprint("+", e.Amount)
	}
	return fmt.Sprint("-", e.Amount)
}

// Share is one lot's part in an entry.
type Share struct {
	Source  string      `json:"source"`
	Arrived record.Time `json:"arrived_at"`
	Amount  int64       `json:"amount"`
}

// Statement reads one feature's statement. Its history starts after the cursor, if there is one.
func (s *Service) Statement(ctx context.Context, id entitlement.AccountID, feature, cursor string) (Statement, error) {
	if err := cmp.Or(input.CheckAccount(id), checkFeature(feature)); err != nil {
		return Statement{}, err
	}
	account, catalog, err := s.load(ctx, id)
	if err != nil {
		return Statement{}, err
	}
	now := entitlement.At(s.Now())
	if err := engine.CheckCredits(account, catalog, feature, now); err != nil {
		return Statement{}, err
	}
	return s.statement(ctx, id, feature, catalog.Origin(feature), account.Balance(feature, now, catalog.Free), cursor)
}

// Statements reads the first page of the statement of each feature that the account has, or has had, credits of.
func (s *Service) Statements(ctx context.Context, id entitlement.AccountID) ([]Statement, error) {
	if err := input.CheckAccount(id); err != nil {
		return nil, err
	}
	account, catalog, err := s.load(ctx, id)
	if err != nil {
		return nil, err
	}
	if account.Access, err = s.Reader.AllSources(ctx, account); err != nil {
		return nil, err
	}
	balances, statements := account.Balances(entitlement.At(s.Now()), catalog.Free), []Statement{}
	for _, feature := range slices.Sorted(maps.Keys(balances)) {
		statement, err := s.statement(ctx, id, feature, catalog.Origin(feature), *balances[feature], "")
		if err != nil {
			return nil, err
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

func (s *Service) load(ctx context.Context, id entitlement.AccountID) (*record.Account, entitlement.Catalog, error) {
	account, err := record.Fetch(ctx, s.Store, record.NewAccount(id))
	if err != nil {
		return nil, entitlement.Catalog{}, fmt.Errorf("load the account: %w", err)
	}
	catalog, err := s.Reader.Catalog(ctx)
	if err != nil {
		return nil, entitlement.Catalog{}, fmt.Errorf("load the catalogue: %w", err)
	}
	return account, catalog.Catalog, nil
}

func (s *Service) statement(ctx context.Context, id entitlement.AccountID, feature, origin string, b entitlement.Balance, cursor string) (Statement, error) {
	out := Statement{Feature: feature, Balance: b.Left, Held: b.Held, Owed: b.Owed, Unlimited: b.Unlimited, RefillsAt: b.RefillsAt, Lots: withoutOldEmpty(b.Lots), History: []Entry{}}
	prefix, page := record.CreditsOf(id, origin), record.Range{Descending: true}
	if cursor != "" {
		last, wellFormed := record.NewCreditEntry(id, cursor)
		if page.Before = last.Key.Sort; !wellFormed || !strings.HasPrefix(page.Before, prefix.Sort) {
			return out, input.Error("cursor must be the next of an earlier page for the same feature")
		}
	}
	entries, err := record.Collect[record.CreditEntry](ctx, s.Store, s.Store.Part(ctx, prefix, page), pageSize+1)
	if err != nil {
		return out, fmt.Errorf("list the spends: %w", err)
	}
	if len(entries) > pageSize {
		entries, out.Next = entries[:pageSize], &entries[pageSize-1].ID
	}
	for _, e := range entries {
		entry := Entry{ID: e.ID, Kind: e.Kind, At: e.At, Amount: e.Amount, Balance: e.Balance, Note: e.Note, Released: e.Released, Spend: e.Spend, Lots: []Share{}}
		for _, draw := range e.Draws {
			entry.Lots = append(entry.Lots, Share{draw.Source, draw.From, draw.Amount})
		}
		out.History = append(out.History, entry)
	}
	return out, nil
}

// withoutOldEmpty keeps the lots that hold something, and of the rest those that arrived last.
func withoutOldEmpty(lots []entitlement.Lot) []entitlement.Lot {
	empty := slices.DeleteFunc(slices.Clone(lots), func(lot entitlement.Lot) bool { return lot.Left > 0 })
	slices.SortStableFunc(empty, func(a, b entitlement.Lot) int { return cmp.Compare(b.Arrived, a.Arrived) })
	empty = empty[:min(len(empty), maxEmptyLots)]
	return slices.DeleteFunc(lots, func(lot entitlement.Lot) bool { return lot.Left == 0 && !slices.Contains(empty, lot) })
}
