package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// CheckCitation reads again the payment of each grant that cites a charge. A charge that none cites costs one read of the table.
func (s *Syncer) CheckCitation(ctx context.Context, charge string, cause record.Cause) error {
	citation, err := record.Fetch(ctx, s.store, record.NewCitation(charge))
	if err != nil {
		return wrap("load the grants that cite "+charge, err)
	}
	for _, id := range citation.Grants {
		if err := s.CheckGrant(ctx, id, cause); err != nil {
			return err
		}
	}
	return nil
}

// CheckGrant reads again the payment that a grant cites, and raises or clears
// GrantPaymentReversed. It leaves the grant's access as it is.
func (s *Syncer) CheckGrant(ctx context.Context, id string, cause record.Cause) error {
	return record.Retry(func() error {
		grant, err := record.Fetch(ctx, s.store, record.NewGrant(id))
		if err != nil || grant.Payment == "" || grant.Revoked != 0 || grant.Until <= s.writer.now() {
			return wrap("load "+id, err)
		}
		payment, err := s.billing.Payment(ctx, grant.Payment)
		if err != nil {
			return err
		}
		was := grant.Reversed()
		grant.Cited = payment
		// The grant is written even if nothing changed: its revision orders overlapping reads.
		writes, err := s.writer.citationWrites(ctx, grant)
		if writes = append(writes, record.Put(grant)); err != nil {
			return err
		}
		if grant.Reversed() == was {
			return wrap("commit "+id, s.store.Commit(ctx, writes...))
		}
		account := record.NewAccount(grant.Account)
		catalog, err := s.reader.catalogWith(ctx, account)
		if err != nil || account.ErasedSince(grant.Created) && account.ID == "" {
			return wrap("load the account", err)
		}
		r := revision{
			account: grant.Account, sourceID: id, source: new(sourceOfGrant(grant)), cause: cause,
			what: "the payment that it cites is " + payment.Standing(),
		}
		return s.writer.commitAccount(ctx, account, catalog, r, writes...)
	})
}

// citationWrites lists a grant under each charge of the payment that it cites.
func (w *Writer) citationWrites(ctx context.Context, grant *record.Grant) ([]record.Write, error) {
	citations := grant.Citations()
	if err := record.GetAll(ctx, w.store, citations); err != nil {
		return nil, wrap("load the grants that cite "+grant.Payment, err)
	}
	var writes []record.Write
	for _, citation := range citations {
		if !slices.Contains(citation.Grants, grant.ID) {
			citation.Grants = append(citation.Grants, grant.ID)
			writes = append(writes, record.Put(citation))
		}
	}
	return writes, nil
}

// sourceOfGrant is a grant's part in its account's access.
func sourceOfGrant(g *record.Grant) entitlement.Source {
	source := entitlement.GrantSource(g.ID, g.Plan, g.Start(), g.Until, g.Revoked != 0)
	if g.Revoked != 0 {
		return source
	}
	if source.Holdings = g.Holdings(); g.Reversed() {
		source.Problems = append(source.Problems, entitlement.Problem{Kind: entitlement.GrantPaymentReversed, Subject: g.ID, Until: g.Until})
	}
	return source
}
