package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// ProblemKind names a kind of finding.
type ProblemKind string

// The problems that the rules can see.
const (
	UnmappedPrice ProblemKind = "unmapped_price"
	UnlinkedPayer ProblemKind = "unlinked_payer"
	UnknownStatus ProblemKind = "unknown_status"
	// GrantWithoutPlan is a grant that gives nothing, because its plan is not in the catalogue.
	GrantWithoutPlan ProblemKind = "grant_without_plan"
	// PaidWithoutAccess is a payment that stands and gives nothing, for a reason that no other problem names.
	PaidWithoutAccess ProblemKind = "paid_without_access"
	// ActiveWithoutAccess is a subscription that Stripe calls active, whose access has ended or is about to.
	ActiveWithoutAccess ProblemKind = "active_without_access"
	// PayingTwice is a purchase that doubles another.
	PayingTwice ProblemKind = "paying_twice"
	// UnclearPayment is a refund or dispute of one of an invoice's several payments. Access is kept.
	UnclearPayment ProblemKind = "unclear_payment"
	// UnclearChange is a voided change that the subscription holds all the same. The item keeps what was paid for.
	UnclearChange ProblemKind = "unclear_change"
	// UnpaidInvoiceCredited is credit in the customer's balance for a line that was never paid, or was revoked.
	UnpaidInvoiceCredited ProblemKind = "unpaid_invoice_credited"
	// CreditsUnpaid is an account that owes, or spent from lots whose payment failed, more than its last paid lot held.
	CreditsUnpaid ProblemKind = "credits_unpaid"
	// GrantPaymentReversed is a grant whose cited payment was refunded in full or lost in a dispute. It still gives its plan.
	GrantPaymentReversed ProblemKind = "grant_payment_reversed"
)

// HasAlarm reports whether a finding of this kind rings, unless it is muted.
func (k ProblemKind) HasAlarm() bool {
	return k == UnmappedPrice || k == PaidWithoutAccess || k == ActiveWithoutAccess
}

// AboutPayments reports whether a finding of this kind is about particular payments, and not about what was bought or by whom.
func (k ProblemKind) AboutPayments() bool {
	return k == PaidWithoutAccess || k == ActiveWithoutAccess || k == UnclearPayment || k == UnpaidInvoiceCredited
}

// Problem is something wrong with a price, a payer, a purchase or a grant.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Subject is the Stripe id of the price, payer or purchase, or the grant's id.
	Subject string `json:"subject"`
	// With is the other purchase that a PayingTwice doubles, or the invoice behind an UnclearChange or an UnpaidInvoiceCredited.
	With string `json:"with,omitempty"`
	// Until is when it stops mattering. Zero is when its source's access ends, or never if there is none.
	Until Time `json:"until,omitempty"`
}

const (
	// RecheckLead is how long before a subscription's access runs out that it is
	// read from Stripe once more. It leaves room for retries.
	RecheckLead = time.Hour
	// usualDraft outlasts the hour for which Stripe keeps every renewal a draft.
	usualDraft = 2 * time.Hour
)

func (s *Source) raise(p Problem) {
	if !slices.Contains(s.Problems, p) {
		s.Problems = append(s.Problems, p)
	}
}

func (s *Source) raiseUnmapped(lines []Line) {
	for _, line := range lines {
		if line.Price != "" {
			problem := Problem{Kind: UnmappedPrice, Subject: line.Price}
			if s.Kind == KindOrder {
				problem.Until = line.Until
			}
			s.raise(problem)
		}
	}
}

// checkSubscription is the net under the rules. It raises a problem if a subscription gives nothing though
// it is paid for, or though Stripe called it active at read, and for money that the rules cannot follow.
func (s *Source) checkSubscription(f Fold, items []Item, read Time, c Catalog) {
	// One item's refund does not explain the end of another whose paid line runs on.
	reversed := s.Reversed() && !f.paidBy(func(e *Entry) bool { return e.End > max(s.Until, read) })
	explained := s.Scheduled || reversed || s.Lacks() == LackOfFirstPayment || s.Lacks() == LackByPolicy
	runningOut := read >= s.Until.Add(-RecheckLead) && read >= s.PaidUntil.Add(usualDraft)
	if f.Status.running() && runningOut && !explained && c.wouldGive(items...) {
		s.raise(Problem{Kind: ActiveWithoutAccess, Subject: s.ID, Until: Forever})
	} else if withheld := f.Withheld(*s, c); withheld != nil {
		s.raise(Problem{Kind: PaidWithoutAccess, Subject: s.ID, Until: slices.MaxFunc(withheld, byEnd).End})
	}
	for _, b := range f.Bills {
		if invoice, sum := b.creditedUnpaid(); sum > 0 {
			s.raise(Problem{Kind: UnpaidInvoiceCredited, Subject: s.ID, With: invoice, Until: Forever})
		}
	}
	for _, t := range f.held {
		for _, e := range t.Waiting {
			voided := e.Bill.Reason == PlanChange && e.Bill.State == Void && e.Until > f.PeriodStart
			if voided && f.Status == Active && e.sameAs(t.Held.Item) && c.wouldGive(e.Item) {
				s.raise(Problem{Kind: UnclearChange, Subject: s.ID, With: e.Bill.ID, Until: e.Until})
			}
		}
	}
}

// ReadLate reports whether a subscription that Stripe still calls active at read should have been paid for again by then.
func (f Facts) ReadLate(read Time, policy Policy) bool {
	return f.Subscription.Status.running() && read >= cmp.Or(Decide(f, policy).PaidUntil, f.Subscription.PeriodEnd).Add(usualDraft)
}

func (s Status) running() bool { return s == Active || s == Trialing }

// Withheld lists, for each item that has one, the latest line that is paid for and that the source does not give.
// Time that was paid for, and then canceled or replaced, was given up. A waived period makes up for it only while that lasts.
func (f Fold) Withheld(s Source, c Catalog) (lines []*Entry) {
	gives := s.Until > f.EndedAt
	for _, t := range f.held {
		var own []*Entry
		var replaced Time
		for _, e := range slices.Backward(t.Entries) {
			b, withheld := e.Bill, false
			switch funded := b.Amount > 0 || b.FromBalance > 0 || len(b.Credits) > 0; {
			case e.Credit, e.Amount <= 0, b.State != Paid, b.RevokedBy != "", e.End <= max(f.PeriodStart, f.EndedAt, e.From):
			case f.Status == Canceled && (f.EndedAt == 0 || b.PaidAt() <= f.EndedAt):
			case e == t.Paid:
				withheld = funded && !gives
			case b.Standing == Stands:
				withheld = b.Amount > 0 && t.Paid != nil && b.PaidAt() > replaced && e.End > t.Paid.End
			default:
				withheld = b.Amount > 0 && (b.Standing >= Declined || f.Status == PastDue || !gives) && slices.Contains(t.Waiting, e)
			}
			if withheld && c.wouldGive(e.Item) {
				own = append(own, e)
			}
			if !e.Credit && b.Standing == Stands && e.End > e.From && (!b.Waived || e.End > f.PeriodStart) {
				replaced = e.From
			}
		}
		if own != nil {
			lines = append(lines, slices.MaxFunc(own, byEnd))
		}
	}
	return lines
}

func byEnd(a, b *Entry) int { return cmp.Compare(a.End, b.End) }

// creditedUnpaid is how much the bill put into the customer's balance for lines that are declined or worse, and the invoice behind those.
func (b *Bill) creditedUnpaid() (invoice string, sum int64) {
	if unpaid, worst, _ := b.unpaidCredit(); b.State == Paid && worst != nil && worst.Standing >= Declined {
		return worst.Cause.ID, max(min(unpaid, -b.Total), 0)
	}
	return "", 0
}

// Raised is a problem, and the purchase or grant that has it. Its Until is set.
type Raised struct {
	Problem
	Source string
}

// Problems lists what a person should look at in the account at t. One about access that has ended is left out.
func (a Access) Problems(t Time) []Raised {
	return slices.Concat(a.raised(t), a.payingTwice(t), a.creditsUnpaid(t))
}

// raised lists the problems that each source has by itself.
func (a Access) raised(t Time) []Raised {
	ends := map[string]Time{}
	for _, span := range a.Spans() {
		ends[span.Source] = max(ends[span.Source], span.Until)
	}
	var raised []Raised
	for _, source := range a.Sources {
		for _, problem := range source.Problems {
			switch problem.Kind {
			case UnknownStatus:
				problem.Until = Forever
			case UnmappedPrice:
				problem.Until = cmp.Or(problem.Until, source.Until, Forever)
			default:
				problem.Until = cmp.Or(problem.Until, ends[source.ID], source.Until, Forever)
			}
			if problem.Until > t {
				raised = append(raised, Raised{problem, source.ID})
			}
		}
	}
	return raised
}
