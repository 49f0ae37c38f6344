package explain

import (
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Note is something that support should know beside the answer.
type Note struct {
	Text string `json:"text"`
	// Account is set if the note is about another account.
	Account entitlement.AccountID `json:"account,omitempty"`
}

func (q *inquiry) notes() (notes []Note) {
	add := func(text string, about entitlement.AccountID) {
		if note := (Note{text, about}); text != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	add(q.otherAccess(), "")
	for _, d := range q.Diagnoses[1:] {
		if q.Diagnoses[0].Cause == HasAccess && d.Cause == Expired && q.stillMissed(d) {
			add(d.Summary, "")
		}
	}
	for _, f := range q.findings {
		// The others are diagnoses.
		if f.Dismissed() || f.Kind.HasAlarm() || f.Kind == entitlement.UnlinkedPayer || f.Kind == entitlement.GrantWithoutPlan {
			continue
		}
		if c := q.caseOf(q.account(), f.Source, f.Problem); c.Grant != nil || c.Facts.Kind != "" {
			a := advice.For(c)
			add(prose.Sentences(a.Summary, a.NextStep()), "")
		}
	}
	for _, p := range q.Purchases {
		other := p.Owner.Account
		switch {
		case q.owns(p):
			for _, text := range q.notesOn(p) {
				add(text, "")
			}
		case other != "" && p.Owner.Basis != entitlement.Unlinked && !slices.ContainsFunc(q.Diagnoses, func(d Diagnosis) bool { return d.Purchase == p.ID }):
			has := "no paid access now"
			if live := q.liveIn(other); len(live) > 0 {
				has = withTerms(live, q.At)
			}
			add(fmt.Sprintf("The same payer has also paid for the account %s, which has %s.", other, has), other)
		}
	}
	return notes
}

func (q *inquiry) liveIn(account entitlement.AccountID) []record.Held {
	live, _ := split(q.named(record.HeldIn(q.accounts[account])), q.At)
	usedUp := q.accounts[account].UsedUp()
	return slices.DeleteFunc(live, func(h record.Held) bool { return usedUp[h.Source] })
}

// named returns what is held, with each grant that has no plan called by what it gives.
func (q *inquiry) named(held []record.Held) []record.Held {
	held = slices.Clone(held)
	for i, h := range held {
		for _, grant := range q.Grants {
			if grant.ID == h.Source && grant.Plan == "" {
				held[i].Plan, held[i].Quantity, held[i].Until = grant.Gives(), 1, min(h.Until, grant.End())
			}
		}
	}
	return held
}

// otherAccess says what the account has that the answer does not mention.
func (q *inquiry) otherAccess() string {
	answer, live := q.Diagnoses[0], q.liveIn(q.account())
	if answer.Cause != HasAccess && answer.Cause != NotBegun {
		if len(live) == 0 || q.HeldForPayer() {
			return ""
		}
		return "As things stand, they have " + withTerms(live, q.At) + "."
	}
	if live = slices.DeleteFunc(live, func(h record.Held) bool { return h.Source == answer.source }); len(live) == 0 {
		return ""
	}
	return "They also have " + withTerms(live, q.At) + "."
}

func (q *inquiry) notesOn(p Purchase) (notes []string) {
	for _, payment := range p.Payments {
		what := fmt.Sprintf("the payment of %s on %s", billing.Money(payment.Amount, payment.Currency), prose.Day(payment.Created))
		if payment.HasDispute(entitlement.DisputeOpen) && p.Ends > q.At {
			notes = append(notes, fmt.Sprintf("A dispute of %s is open. Answer it in Stripe.%s", what, q.ifLost()))
		} else if payment.HasDispute(entitlement.DisputeOpen) {
			notes = append(notes, fmt.Sprintf("A dispute of %s is open. Answer it in Stripe.", what))
		}
		if unrefunded := payment.CreditNotes - payment.Refunded(); unrefunded > 0 && p.Ends > q.At && (payment.PeriodEnd == 0 || payment.PeriodEnd > q.At) {
			notes = append(notes, fmt.Sprintf("A credit note gave back %s of %s. Stripe made no refund for it, so access stays: to end it, cancel or refund in Stripe.",
				billing.Money(unrefunded, payment.Currency), what))
		}
	}
	if p.Link != nil && p.Ends > q.At {
		text := fmt.Sprintf("The %s is theirs by %s.%s", p.Noun(), p.Owner.Basis.Words(), linkStory(p.Link))
		if named := q.catalog.OwnerOf(p.Facts(), entitlement.Links{}); named.Basis != entitlement.Unlinked && named.Account != p.Owner.Account {
			text += fmt.Sprintf(" Stripe names the account %s for it.", named.Account)
		}
		notes = append(notes, text)
	}
	return notes
}

func (q *inquiry) ifLost() string {
	if q.catalog.Policy.LostDispute == entitlement.Revoke {
		return " If it is lost, the access that it paid for ends."
	}
	return ""
}
