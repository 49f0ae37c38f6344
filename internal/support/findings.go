package support

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/shell"
)

// maxExamples is how many purchases a finding names.
const maxExamples = 10

// UnreadablePurchase is the finding for a purchase that the last run could not compare.
const UnreadablePurchase entitlement.ProblemKind = "unreadable_purchase"

// Finding is something that a person should look at. Findings are read off the
// records, so each appears once and is gone when its cause is.
type Finding struct {
	entitlement.Problem
	Summary string `json:"summary"`
	Command string `json:"command"`
	// Count is how many purchases or grants it touches, and Purchases names the first few.
	Count     int      `json:"count"`
	Purchases []string `json:"purchases"`
}

// Findings lists what needs a person, unmapped prices first. It stops reading after limit flagged accounts; zero is all.
func (d *Desk) Findings(ctx context.Context, limit int) ([]Finding, error) {
	store := d.Store
	found := map[entitlement.Problem]*Finding{}
	note := func(problem entitlement.Problem, source, detail string) {
		if found[problem] == nil {
			found[problem] = newFinding(problem, detail)
		}
		f := found[problem]
		if f.Count++; len(f.Purchases) < maxExamples {
			f.Purchases = append(f.Purchases, source)
		}
	}
	// In descending order unmapped_price comes before the other kinds.
	flags, err := record.Collect[record.Flag](ctx, store, store.List(ctx, record.Range{List: record.Flags, Descending: true}), limit)
	if err != nil {
		return nil, err
	}
	for page := range slices.Chunk(flags, record.MaxWrites) {
		accounts, err := record.Flagged(ctx, store, page)
		if err != nil {
			return nil, err
		}
		for _, account := range accounts {
			for _, source := range account.Sources {
				for _, problem := range source.Problems {
					note(problem, source.ID, "")
				}
			}
		}
	}
	unreadable, err := d.stillUnreadable(ctx)
	if err != nil {
		return nil, err
	}
	for _, u := range unreadable {
		note(entitlement.Problem{Kind: UnreadablePurchase, Subject: u.Purchase}, u.Purchase, u.Reason)
	}

	findings := make([]Finding, 0, len(found))
	for _, f := range found {
		slices.Sort(f.Purchases)
		findings = append(findings, *f)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		order := []entitlement.ProblemKind{entitlement.UnmappedPrice, entitlement.UnknownStatus, UnreadablePurchase, entitlement.GrantWithoutPlan, entitlement.UnlinkedPayer}
		return cmp.Or(cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind)), cmp.Compare(a.Subject, b.Subject))
	})
	return findings, nil
}

// stillUnreadable lists what the last run could not read and nothing has read since.
func (d *Desk) stillUnreadable(ctx context.Context) ([]record.Unreadable, error) {
	store := d.Store
	schedule, err := record.Fetch(ctx, store, record.NewSchedule())
	if err != nil || schedule.Latest == "" {
		return nil, err
	}
	run, err := record.Fetch(ctx, store, record.NewRun(schedule.Latest))
	if err != nil {
		return nil, err
	}
	purchases := make([]*record.Purchase, len(run.Unreadable))
	for i, u := range run.Unreadable {
		purchases[i] = record.NewPurchase(u.Purchase)
	}
	if err := record.GetAll(ctx, store, purchases); err != nil {
		return nil, err
	}
	var still []record.Unreadable
	for i, u := range run.Unreadable {
		if purchases[i].Synced <= run.Started {
			still = append(still, u)
		}
	}
	return still, nil
}

func newFinding(p entitlement.Problem, detail string) *Finding {
	f := &Finding{Problem: p, Command: shell.Explain(p.Subject)}
	switch p.Kind {
	case entitlement.UnmappedPrice:
		f.Summary, f.Command = "This price is paid for and matches no plan, so it gives nothing.", shell.Push
	case entitlement.UnlinkedPayer:
		f.Summary, f.Command = "This payer names no account, so the access is held under their Stripe id.", shell.Link(p.Subject, "")
	case entitlement.UnknownStatus:
		f.Summary = "Stripe gives this subscription a status that paidup does not know. Its access is unchanged."
	case entitlement.GrantWithoutPlan:
		f.Summary, f.Command = "This grant's plan is not in the catalogue, so it gives nothing. Put the plan back, or revoke the grant.", shell.Push
	default:
		f.Summary, f.Command = fmt.Sprintf("The last reconcile could not read it (%s). Its access is unchanged.", detail), shell.Command("sync", p.Subject)
	}
	return f
}
