package entitlement

import "slices"

// This file gives advice the particulars of a subscription's problems.

// Supports reports whether an invoice pays for anything that the subscription gives after t.
func (f Fold) Supports(invoice string, t Time) bool {
	return f.decide().Until > t && slices.ContainsFunc(f.held, func(line *Timeline) bool {
		return line.Paid != nil && line.Paid.End > t && line.Paid.Bill.ID == invoice
	})
}

// UnpaidCredit is how much the subscription's invoices have put into the customer's balance for the lines of one that does not stand.
func (f Fold) UnpaidCredit(invoice string) (sum int64) {
	for _, b := range f.Bills {
		if behind, credit := b.creditedUnpaid(); behind == invoice {
			sum += credit
		}
	}
	return sum
}
