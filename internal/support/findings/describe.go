package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/view"
)

// Advice is what a finding means and what to do about it, in words for someone who is not an engineer.
type Advice struct {
	Summary  string `json:"summary"`
	NextStep string `json:"next_step"`
	// Command is the paidup command that the next step ends with.
	Command string `json:"command"`
}

// evidence is the record behind a case. One of the two is set.
type evidence struct {
	purchase *record.Purchase
	grant    *record.Grant
}

// Describe fills in findings from Scan: their amounts, their advice and who dismissed them.
func (s *Findings) Describe(ctx context.Context, findings []Finding) error {
	behind := map[string]evidence{}
	var records []record.Record
	for i := range findings {
		f := &findings[i]
		slices.SortFunc(f.Cases, func(a, b Case) int { return cmp.Compare(a.Purchase, b.Purchase) })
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
	for i := range findings {
		f := &findings[i]
		f.Purchases = nil
		for j := range f.Cases {
			c := &f.Cases[j]
			payment := behind[c.Purchase].paymentFor(f.Kind)
			c.Amount, c.Currency, f.Purchases = payment.Amount, payment.Currency, append(f.Purchases, c.Purchase)
		}
		f.Case = f.Cases[0]
		f.Advice = advise(*f, behind[f.Purchase])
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

func advise(f Finding, e evidence) Advice {
	sync := shell.Command("sync", f.Subject)
	revoke := shell.Command("revoke", f.Subject, "--reason", "REASON")
	switch f.Kind {
	case entitlement.PaidWithoutAccess:
		return advisePaid(f, e.purchase)
	case entitlement.ActiveWithoutAccess:
		a := Advice{"Stripe calls this subscription active, but its access has ended or is about to.",
			"Check its newest invoice in Stripe, and sync it. If the invoices are in order, grant access and report this as a fault in paidup.", sync}
		if invoice := e.paymentFor(f.Kind); invoice.State == entitlement.Draft {
			a.Summary += " Its renewal is still a draft."
			a.NextStep = "Open the invoice " + invoice.ID + " in Stripe, mend what stops it, such as a missing tax address, and finalise it. Then sync."
		}
		return a
	case entitlement.UnmappedPrice:
		return Advice{"This price is paid for and matches no plan, so it gives nothing.",
			"Add the price to a plan's match in the catalogue, and push it. If it should give nothing, put it in a plan with no features.", shell.Push}
	case entitlement.UnknownStatus:
		return Advice{"Stripe gives this subscription a status that paidup does not know. Its access is unchanged.",
			"See what Stripe says of it, and upgrade paidup. Until then, grant access if the customer should keep it.", shell.Explain(f.Subject)}
	case entitlement.PayingTwice:
		step := "Cancel " + f.Subject + " in Stripe, which costs them least, and refund it if you see fit."
		if e.purchase.Kind == entitlement.KindOrder {
			step = "Refund " + f.Subject + " in Stripe, which costs them least."
		}
		return Advice{fmt.Sprintf("They pay twice: %s gives the same plan as %s, or adds nothing to it.", f.Subject, f.With),
			step + " If it was bought for someone else, link it to their account.", shell.Link(f.Subject, "")}
	case entitlement.UnpaidInvoiceCredited:
		return Advice{"A change credited time that the invoice " + f.With + " billed, though that invoice is unpaid or its money went back. The credit is in the customer's balance, where it will pay for later invoices.",
			"Collect that invoice. Or take the credit off the customer's balance in Stripe, and dismiss this finding.", shell.Explain(f.Subject)}
	case entitlement.UnclearChange:
		return Advice{"The subscription holds what the voided invoice " + f.With + " sold. Stripe does not say whether that was forgiven, so they keep what they last paid for until a later invoice is paid.",
			"If they should have the change now, grant it until the renewal. Otherwise change the subscription back in Stripe, with no proration.", shell.Grant(f.Account)}
	case entitlement.GrantPaymentReversed:
		return Advice{fmt.Sprintf("This grant of %s cites the payment %s, which has since been %s. The grant still gives access.", e.grant.Gives(), e.grant.Payment, e.grant.Cited.Standing()),
			"Revoke the grant, or dismiss this finding to let it stand.", revoke}
	case entitlement.UnclearPayment:
		return Advice{"The invoice " + e.paymentFor(f.Kind).ID + " was paid in several payments, and part of the money has gone back. Access is kept, since nothing says what that part bought.",
			"To end access, refund the rest or cancel in Stripe. To keep it, dismiss this finding.", shell.Explain(f.Subject)}
	case entitlement.GrantWithoutPlan:
		return Advice{"This grant's plan, " + e.grant.Plan + ", is not in the catalogue, so it gives nothing.",
			"Put the plan back in the catalogue and push it. Or revoke the grant, and grant a plan that exists.", shell.Push}
	case entitlement.UnlinkedPayer:
		return Advice{"This payer names no account, so the access is held under their Stripe id.",
			"Find out whose payment it is, and link it to their account.", shell.Link(f.Subject, "")}
	default:
		return Advice{"A comparison with Stripe could not read it, so its access is unchanged. " + prose.Sentence(f.failure),
			"Sync it. If that fails too, check that the Stripe key is for the right account and mode.", sync}
	}
}

// advisePaid tells apart the reasons for which a payment stands and gives nothing.
func advisePaid(f Finding, p *record.Purchase) Advice {
	const refundOrGrant = "Refund the payment in Stripe, or grant the time that it paid for."
	sync := shell.Command("sync", f.Subject)
	switch {
	case f.rule == entitlement.RuleOrderReported:
		return Advice{"This payment is for something in the catalogue. It gives nothing, because it was not made through Checkout and other_payments is report.",
			"Set other_payments: apply under policy in the catalogue, and push it. Every such payment then gives its plan.", shell.Push}
	case p.Kind == entitlement.KindOrder && p.Order.Plan != "":
		return Advice{fmt.Sprintf("This payment names the plan %q, which is not in the catalogue, so it gives nothing.", p.Order.Plan),
			"Correct " + entitlement.PlanKey + " in its metadata in Stripe, and sync it. Or add that plan to the catalogue.", sync}
	case p.Kind == entitlement.KindOrder:
		return Advice{"This payment does not say which plan it bought, so it gives nothing.",
			"In Stripe, add " + entitlement.PlanKey + " to its metadata with the plan's name, and sync it. If it needs no access, dismiss this finding.", sync}
	case f.rule == entitlement.RuleCanceled:
		return Advice{"An invoice was paid after the subscription had been canceled, so it gives nothing.",
			refundOrGrant + " With canceled: keep_paid_time in the catalogue, such payments give access by themselves.", shell.Grant(f.Account)}
	case f.rule == entitlement.RulePaused:
		return Advice{"The subscription is paused and gives nothing, though some of its time is paid for.",
			"Resume it in Stripe. Otherwise, refund the payment or grant the time that it paid for.", shell.Grant(f.Account)}
	}
	return Advice{"Some of this subscription's time is paid for, and it gives nothing. " + entitlement.Decision{Rule: f.rule}.Reason(), refundOrGrant, shell.Grant(f.Account)}
}
