package stripefake

import (
	"net/http"
	"strconv"
)

// previewInvoice shows the invoice that a subscription's next renewal would make, and stores nothing.
func (s *Stripe) previewInvoice(p params) any {
	s.permit(kindInvoice, "read")
	p.only("subscription", "customer")
	sub := required[*subscription](s, p, "subscription")
	past := sub.period()
	if sub.ended() || sub.status == subPaused || sub.cancelAt != 0 && sub.cancelAt <= past.end {
		refuse(&apiError{status: http.StatusNotFound, Type: "invalid_request_error", Code: "invoice_upcoming_none", Message: "No upcoming invoices for this subscription."})
	}
	inv := &invoice{
		header: header{id: "upcoming_in_" + sub.id}, customer: sub.customer, subscription: sub, status: invoiceDraft,
		reason: "upcoming", period: past, percentOff: sub.percentOff, lines: convert(sub.unbilled, func(l *line) *line { return new(*l) }),
	}
	for _, it := range sub.items {
		if it.period.end > past.end {
			continue
		}
		if !it.price.metered {
			it.period = it.price.interval.periodFrom(it.period.end, sub.anchor)
		}
		inv.lines = append(inv.lines, it.periodLines(it.price.metered && sub.status == subTrialing)...)
	}
	inv.created = past.end
	for i, l := range inv.lines {
		l.id, l.invoice = "il_tmp_"+strconv.Itoa(i), inv
		inv.subtotal += l.amount
	}
	return s.render(inv, s.parseExpansion(p, kindInvoice))
}
