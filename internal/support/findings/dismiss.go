package findings

import (
	"context"
	"fmt"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

// Dismiss hides the open findings about a subject until their facts change, and says how many purchases and grants
// they touched. An empty kind is every kind. Each account gets an audit entry. It is safe to interrupt and run again.
func (s *Findings) Dismiss(ctx context.Context, subject string, kind entitlement.ProblemKind, by record.Actor) (int, error) {
	if strings.TrimSpace(by.Reason) == "" {
		return 0, input.Error("a reason is required")
	}
	n, err := s.review(ctx, record.ActionDismissFinding, subject, kind, by)
	if n == 0 && err == nil {
		err = input.Errorf("no open finding is about %q: it has gone or been dismissed, or that is not its subject", subject)
	}
	return n, err
}

// Reopen undoes Dismiss. A finding of a kind that rings does so again.
func (s *Findings) Reopen(ctx context.Context, subject string, kind entitlement.ProblemKind, by record.Actor) (int, error) {
	n, err := s.review(ctx, record.ActionReopenFinding, subject, kind, by)
	if n == 0 && err == nil {
		err = input.Errorf("no dismissed finding is about %q: it has gone or is open, or that is not its subject", subject)
	}
	return n, err
}

func (s *Findings) review(ctx context.Context, action record.Action, subject string, kind entitlement.ProblemKind, by record.Actor) (reviewed int, err error) {
	if subject == "" || len(subject) > billing.MaxID {
		return 0, input.Error("name the finding by its subject, which is the id beside its kind")
	}
	if err := support.CheckReason(by.Reason); err != nil {
		return 0, err
	}
	pick := func(p entitlement.Problem) bool { return p.Subject == subject && (kind == "" || p.Kind == kind) }
	accounts, err := s.accountsWith(ctx, subject, pick)
	if err != nil {
		return 0, fmt.Errorf("look for findings about %s: %w", subject, err)
	}
	for _, account := range accounts {
		n, err := s.Writer.Review(ctx, record.NewAudit(s.Now(), by, action, subject, account), pick)
		if err != nil {
			return reviewed, err
		}
		reviewed += n
	}
	if pick(entitlement.Problem{Kind: UnreadablePurchase, Subject: subject}) {
		if done, err := s.reviewFailedRead(ctx, action, subject, by); err != nil {
			return reviewed, fmt.Errorf("review the failed read of %s: %w", subject, err)
		} else if done {
			reviewed++
		}
	}
	return reviewed, nil
}

// accountsWith lists the accounts that may have a finding about the subject. Only a price needs a search.
func (s *Findings) accountsWith(ctx context.Context, subject string, pick func(entitlement.Problem) bool) ([]entitlement.AccountID, error) {
	purchase, grant := record.NewPurchase(subject), record.NewGrant(subject)
	switch err := s.Store.Get(ctx, purchase, grant); {
	case err != nil, purchase.Erased:
		return nil, err
	case purchase.Exists():
		return []entitlement.AccountID{purchase.Owner.Account}, nil
	case grant.Exists():
		return []entitlement.AccountID{grant.Account}, nil
	case billing.KindOf(subject) == billing.KindCustomer:
		return []entitlement.AccountID{entitlement.AccountID(subject)}, nil
	}
	var ids []entitlement.AccountID
	for account, err := range record.Each[record.Account](ctx, s.Store, record.Flagged(ctx, s.Store, record.Range{List: record.Flags})) {
		if err != nil {
			return nil, err
		}
		for _, f := range account.Findings(s.now()) {
			if pick(f.Problem) {
				ids = append(ids, account.ID)
				break
			}
		}
	}
	return ids, nil
}

func (s *Findings) reviewFailedRead(ctx context.Context, action record.Action, id string, by record.Actor) (done bool, err error) {
	reopen := action == record.ActionReopenFinding
	err = record.Retry(func() error {
		failed, purchase := record.NewFailedRead(id), record.NewPurchase(id)
		if err := s.Store.Get(ctx, failed, purchase); err != nil {
			return err
		}
		if done = failed.Exists() && (failed.Dismissed != "") == reopen && !failed.Over(purchase); !done {
			return nil
		}
		audit := record.NewAudit(s.Now(), by, action, id, purchase.Owner.Account)
		if failed.Dismissed = audit.ID; reopen {
			failed.Dismissed = ""
		}
		writes := []record.Write{record.Put(failed), record.Set(audit)}
		// An erasure meanwhile must not be followed by an entry that names the account.
		return s.Store.Commit(ctx, append(writes, record.Check(purchase))...)
	})
	return done, err
}
