package account

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
)

const (
	// maxExamined bounds the accounts read for one page, so that a filter that few match still answers in time.
	maxExamined = 2000
	// maxRows ends a page early, so that accounts with very many purchases fit Lambda's reply.
	maxRows = 5000
	// maxSourcesAtOnce ends a batch early, so that memory does not grow with the size of the accounts in it.
	maxSourcesAtOnce = 1000
)

// Row says that an account is on a plan, through one purchase or grant.
type Row struct {
	Account entitlement.AccountID `json:"account"`
	// Plan is nil for a purchase that matches none, and for a grant of features alone.
	Plan     *string          `json:"plan"`
	Quantity int64            `json:"quantity"`
	State    State            `json:"state"`
	RenewsAt *time.Time       `json:"renews_at"`
	EndsAt   *time.Time       `json:"ends_at"`
	Customer *string          `json:"customer"`
	Source   string           `json:"source"`
	Kind     entitlement.Kind `json:"kind"`
	// HasAccess says whether the purchase or grant gives anything now.
	HasAccess bool `json:"has_access"`
	// Unlinked is set if the purchase is nobody's. Account is then the Stripe id that it is held under.
	Unlinked bool `json:"unlinked,omitempty"`
}

// Filter selects rows. Each empty field selects all.
type Filter struct {
	Plan  string
	State State
}

func (f Filter) check(catalog entitlement.Catalog) error {
	if _, known := catalog.Plan(f.Plan); f.Plan != "" && !known {
		return input.Error(fmt.Sprintf("plan cannot be %q; the catalogue has: %s", f.Plan, strings.Join(slices.Sorted(maps.Keys(catalog.Plans)), ", ")))
	}
	if f.State != "" && !slices.Contains(states, f.State) {
		return input.Error(fmt.Sprintf("state cannot be %q; use one of: %s", f.State, StateNames()))
	}
	return nil
}

// StateNames lists the states for a message.
func StateNames() string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	return strings.Join(names, ", ")
}

func (f Filter) rejects(r Row) bool {
	return f.Plan != "" && (r.Plan == nil || *r.Plan != f.Plan) || f.State != "" && r.State != f.State
}

// rows lists the purchases and grants that are not over. An account with none is listed by its newest that is.
func (h holdings) rows(account entitlement.AccountID) []Row {
	var current, last []Row
	var newest time.Time
	add := func(rows []Row, over bool, began time.Time) {
		if !over {
			current = append(current, rows...)
		} else if began.After(newest) {
			last, newest = rows, began
		}
	}
	for _, p := range h.purchases {
		row := Row{Account: account, Quantity: 1, State: p.State, RenewsAt: p.RenewsAt, EndsAt: p.EndsAt, Customer: p.Customer, Source: p.ID, Kind: p.Kind, HasAccess: p.HasAccess, Unlinked: p.unlinked}
		rows := slices.Repeat([]Row{row}, max(len(p.Plans), 1))
		for i, plan := range p.Plans {
			rows[i].Plan, rows[i].Quantity = &plan.Plan, plan.Quantity
		}
		add(rows, p.over(), p.Created)
	}
	for _, g := range h.grants {
		row := Row{Account: account, Plan: g.Plan, Quantity: g.Quantity, State: g.State, EndsAt: g.Until, Source: g.ID, Kind: entitlement.KindGrant, HasAccess: g.hasAccess}
		add([]Row{row}, g.State == Ended, g.From)
	}
	if len(current) == 0 {
		return last
	}
	return current
}

// Listed is the rows of one account that a filter selects, which may be none.
type Listed struct {
	Rows []Row
	// next is the position to go on from, and is empty after the last account.
	next string
}

// List walks the accounts in no particular order, holding at most a hundred at a time.
// One that a catalogue push rewrites meanwhile can come twice.
func (s *Service) List(ctx context.Context, f Filter) iter.Seq2[Listed, error] {
	return s.listAfter(ctx, f, "")
}

func (s *Service) listAfter(ctx context.Context, f Filter, after string) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		catalog, err := s.Reader.Catalog(ctx)
		if err == nil {
			err = f.check(catalog.Catalog)
		}
		if err != nil {
			yield(Listed{}, err)
			return
		}
		for batch, err := range s.batches(ctx, after) {
			var listed []Listed
			if err == nil {
				listed, err = s.listBatch(ctx, batch, f, catalog.Catalog)
			}
			if err != nil {
				yield(Listed{}, err)
				return
			}
			if slices.ContainsFunc(listed, func(l Listed) bool { return !yield(l, nil) }) {
				return
			}
		}
	}
}

// listBatch returns one Listed for each account.
func (s *Service) listBatch(ctx context.Context, accounts []stored, f Filter, catalog entitlement.Catalog) ([]Listed, error) {
	var listed []Listed
	var waiting []entitlement.Access
	sources := 0
	for i, account := range accounts {
		access, err := s.Reader.AllSources(ctx, account.Account)
		if err != nil {
			return nil, err
		}
		if waiting, sources = append(waiting, access), sources+len(access.Sources); sources < maxSourcesAtOnce && i < len(accounts)-1 {
			continue
		}
		described, err := s.describe(ctx, waiting, catalog, entitlement.At(s.Now()))
		if err != nil {
			return nil, err
		}
		for _, h := range described {
			n := len(listed)
			listed = append(listed, Listed{slices.DeleteFunc(h.rows(accounts[n].ID), f.rejects), accounts[n].next})
		}
		waiting, sources = nil, 0
	}
	return listed, nil
}

// Page is part of the list of who is on what. It can be empty and still have a Next.
type Page struct {
	Accounts []Row   `json:"accounts"`
	Next     *string `json:"next"`
}

// Page lists the rows of up to PageSize accounts. The first page's cursor is empty.
func (s *Service) Page(ctx context.Context, f Filter, cursor string) (Page, error) {
	after, err := readCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	page, examined, selected := Page{Accounts: []Row{}}, 0, 0
	for listed, err := range s.listAfter(ctx, f, after) {
		if err != nil {
			return Page{}, err
		}
		page.Accounts, page.Next = append(page.Accounts, listed.Rows...), orNil(writeCursor(listed.next))
		examined, selected = examined+1, selected+min(len(listed.Rows), 1)
		if selected == PageSize || examined == maxExamined || len(page.Accounts) >= maxRows {
			break
		}
	}
	return page, nil
}
