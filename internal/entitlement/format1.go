package entitlement

import "slices"

// withSpans gives the lines of a subscription stored in format 1 the spans that it
// implied: an invoice's own period, or for a change the rest of the period that it fell in.
// It serves until the subscription is next read.
func (s Subscription) withSpans() Subscription {
	if s.Itemized {
		return s
	}
	s.Invoices = slices.Clone(s.Invoices)
	periodEnd, renewedSince := s.PeriodEnd, false
	for i, invoice := range slices.Backward(s.Invoices) {
		from, until := invoice.Created, periodEnd
		if invoice.Opens() {
			from, until, periodEnd = invoice.PeriodStart, invoice.PeriodEnd, invoice.PeriodStart
		}
		spanned := &s.Invoices[i]
		spanned.Lines = nil
		for _, line := range invoice.Lines {
			spanned.Lines = append(spanned.Lines, Line{Item: line.Item, From: from, Until: until})
		}
		for _, price := range invoice.Credited {
			spanned.Credits = append(spanned.Credits, Line{Item: Item{Price: price}, From: from, Until: until})
		}
		spanned.Held, renewedSince = renewedSince, renewedSince || invoice.Opens()
	}
	return s
}
