package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/view"
)

// Advice is what a finding means and what to do about it, in words for someone who is not an engineer.
type Advice struct {
	Summary  string `json:"summary"`
	NextStep string `json:"next_step"`
	// Command is the first paidup command among the steps, or else the one that explains the subject.
	Command string `json:"command"`
	// Ways is what NextStep says, and First the step that Command does, if any.
	Ways  []advice.Way `json:"-"`
	First advice.Step  `json:"-"`
}

// evidence is the record behind a case. One of the two is set.
type evidence struct {
	purchase *record.Purchase
	grant    *record.Grant
}

// Describe fills in findings from Scan: their amounts, their advice and who dismissed them.
func (s *Findings) Describe(ctx context.Context, findings []Finding) error {
	behind := map[string]evidence{}
	accounts := map[entitlement.AccountID]*record.Account{}
	var records []record.Record
	for i := range findings {
		f := &findings[i]
		slices.SortFunc(f.Cases, func(a, b Case) int { return cmp.Compare(a.Purchase, b.Purchase) })
		if id := f.Cases[0].Account; accounts[id] == nil {
			accounts[id] = record.NewAccount(id)
			records = append(records, accounts[id])
		}
		for _, c := range f.Cases {
			if _, asked := behind[c.Purchase]; asked {
				continue
			}
			if f.Kind == entitlement.GrantWithoutPlan || f.Kind == entitlement.GrantPaymentReversed {
				behind[c.Purchase] = evidence{grant: record.NewGrant(c.Purchase)}
				records = append(records, behind[c.Purchase].grant)
			} else {
				behind[c.Purchase] = evidence{purchase: record.NewPurchase(c.Purchase)}
				records = append(records, behind[c.Purchase].purchase)
			}
		}
	}
	if err := s.Store.Get(ctx, records...); err != nil {
		return fmt.Errorf("read the purchases and grants behind the findings: %w", err)
	}
	catalog, err := s.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	for i := range findings {
		f := &findings[i]
		f.Purchases = nil
		for j := range f.Cases {
			c := &f.Cases[j]
			payment := behind[c.Purchase].paymentFor(f.Kind)
			c.Amount, c.Currency, f.Purchases = payment.Amount, payment.Currency, append(f.Purchases, c.Purchase)
		}
		f.Case = f.Cases[0]
		f.Advice = s.advise(*f, behind[f.Purchase], accounts[f.Account].Access, catalog.Catalog)
		if f.dismissal != "" {
			entry, err := record.Fetch(ctx, s.Store, record.AuditEntry(f.dismissal, f.Account))
			if err != nil {
				return fmt.Errorf("read a dismissal: %w", err)
			}
			f.Dismissal = new(view.OfAudit(entry))
		}
	}
	return nil
}

// paymentFor picks the payment that a finding of that kind is about. It is zero if there is none.
func (e evidence) paymentFor(kind entitlement.ProblemKind) entitlement.Payment {
	if e.grant != nil {
		return e.grant.Cited
	}
	payments := e.purchase.Payments()
	for _, p := range slices.Backward(payments) {
		switch {
		case kind == entitlement.ActiveWithoutAccess,
			kind == entitlement.UnclearPayment && p.Unclear(),
			kind != entitlement.UnclearPayment && p.State == entitlement.Paid && p.Amount > 0 && !p.FullyRefunded():
			return p
		}
	}
	if len(payments) > 0 {
		return payments[len(payments)-1]
	}
	return entitlement.Payment{}
}

// Money writes the case's amount as people read it. It is empty if there is none.
func (c Case) Money() string {
	if c.Currency == "" {
		return ""
	}
	return billing.Money(c.Amount, c.Currency)
}

func (s *Findings) advise(f Finding, e evidence, access entitlement.Access, catalog entitlement.Catalog) Advice {
	c := advice.Case{
		Problem: entitlement.Problem{Kind: f.Kind, Subject: f.Subject, With: f.With, Until: f.until},
		Account: f.Account, Access: access, Grant: e.grant, Catalog: catalog, Now: s.now(), Failure: f.failure,
	}
	if c.Source, _ = access.Source(f.Purchase); e.purchase != nil {
		c.Facts = e.purchase.Facts
	}
	a := advice.For(c)
	return Advice{a.Summary, a.NextStep(), cmp.Or(a.First().Command(), shell.Explain(f.Subject)), a.Ways, a.First()}
}
