package entitlement

import "slices"

// This file gives advice the particulars of a subscription's problems.

// Withheld lists, one for each item, the paid lines behind a PaidWithoutAccess of the source.
func (f Fold) Withheld(s Source, c Catalog) (lines []*Entry) {
	for _, t := range f.held() {
		alone := f
		alone.Timelines = []*Timeline{t}
		end := alone.paidInVain(s.Until > f.EndedAt, c)
		for _, e := range slices.Backward(t.Entries) {
			if end != 0 && e.End == end && !e.Credit && e.Bill.State == Paid && e.Bill.RevokedBy == "" {
				lines = append(lines, e)
				break
			}
		}
	}
	return lines
}

// Supports reports whether an invoice pays for anything that the subscription gives after t.
func (f Fold) Supports(invoice string, t Time) bool {
	return f.decide().Until > t && slices.ContainsFunc(f.held(), func(line *Timeline) bool {
		return line.Paid != nil && line.Paid.End > t && line.Paid.Bill.ID == invoice
	})
}

// UnpaidCredit is how much the subscription's invoices have put into the customer's balance for the lines of one that does not stand.
func (f Fold) UnpaidCredit(invoice string) (sum int64) {
	for _, b := range f.Bills {
		if unpaid, worst := b.unpaidCredit(); b.State == Paid && b.Total < 0 && worst != nil && worst.Cause.ID == invoice {
			sum += min(unpaid, -b.Total)
		}
	}
	return sum
}
