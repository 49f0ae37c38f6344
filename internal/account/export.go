package account

import (
	"context"
	"fmt"
	"iter"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// exportPageSize is ten batch reads, and makes 100,000 accounts a hundred requests.
	exportPageSize = 1000
	// maxExportNames ends a page early, so that accounts with very many features and sources fit Lambda's reply.
	maxExportNames = 20_000
)

// stored is an account's record, and the position to go on from after it, which is empty after the last.
type stored struct {
	*record.Account
	next string
}

// batches reads the accounts after a position, PageSize at a time and in no particular order.
func (s *Service) batches(ctx context.Context, after string) iter.Seq2[[]stored, error] {
	return func(yield func([]stored, error) bool) {
		var batch []stored
		flush := func() bool {
			accounts := make([]*record.Account, len(batch))
			for i := range batch {
				accounts[i] = batch[i].Account
			}
			if err := record.GetAll(ctx, s.Store, accounts); err != nil {
				yield(nil, fmt.Errorf("load the accounts: %w", err))
				return false
			}
			return yield(batch, nil)
		}
		for entry, err := range s.Store.List(ctx, record.Range{List: record.Accounts, After: after}) {
			if err != nil {
				yield(nil, fmt.Errorf("list the accounts: %w", err))
				return
			}
			if len(batch) == PageSize {
				if !flush() {
					return
				}
				batch = nil
			}
			batch = append(batch, stored{&record.Account{Meta: record.Meta{Key: entry.Key}}, entry.Cursor})
		}
		if len(batch) > 0 {
			batch[len(batch)-1].next = ""
			flush()
		}
	}
}

// Exported is one account's answer.
type Exported struct {
	entitlement.Answer
	next string
}

// Export gives the answer of every stored account, holding at most a hundred at a time.
// One that a catalogue push rewrites meanwhile can come twice.
func (s *Service) Export(ctx context.Context) iter.Seq2[Exported, error] {
	return s.exportAfter(ctx, "")
}

func (s *Service) exportAfter(ctx context.Context, after string) iter.Seq2[Exported, error] {
	return func(yield func(Exported, error) bool) {
		for batch, err := range s.batches(ctx, after) {
			if err != nil {
				yield(Exported{}, err)
				return
			}
			for _, account := range batch {
				// An erased account leaves a record with no id.
				if account.ID == "" {
					continue
				}
				answer, err := s.Reader.AnswerFrom(ctx, account.ID, account.Account, s.Now())
				if !yield(Exported{answer, account.next}, err) || err != nil {
					return
				}
			}
		}
	}
}

// ExportPage is part of the answers of all accounts. It can be empty.
type ExportPage struct {
	Entitlements []entitlement.Answer `json:"entitlements"`
	Next         *string              `json:"next"`
}

// ExportPage gives the answers of up to exportPageSize accounts. The first page's cursor is empty.
func (s *Service) ExportPage(ctx context.Context, cursor string) (ExportPage, error) {
	after, err := readCursor(cursor)
	if err != nil {
		return ExportPage{}, err
	}
	page, names := ExportPage{Entitlements: []entitlement.Answer{}}, 0
	for exported, err := range s.exportAfter(ctx, after) {
		if err != nil {
			return ExportPage{}, err
		}
		page.Entitlements, names = append(page.Entitlements, exported.Answer), names+len(exported.Notices)
		for _, f := range exported.Features {
			names += 1 + len(f.Sources)
		}
		if len(page.Entitlements) == exportPageSize || names >= maxExportNames {
			page.Next = orNil(writeCursor(exported.next))
			break
		}
	}
	return page, nil
}
