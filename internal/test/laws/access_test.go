package laws

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	paidTimeIsHonoured law = "law 1, paid time is honoured"
	accessHasASource   law = "law 2, access has a source"
	payingTakesNothing law = "law 3, paying takes nothing away"
)

// The default settings. Leeway is shorter than either.
const grace, pendingPayment = 7 * day, 14 * day

// accessYAML gives each plan a feature of its own name, whose limit is the number of its units.
const accessYAML = `
account_key: account_id
plans:
  basic: {match: [prod_basic], features: {basic: quantity}}
  big: {match: [prod_big], features: {big: quantity}}
  extra: {match: [prod_extra], features: {extra: quantity}}
`

func TestAccess(t *testing.T) {
	pushMistake := pushing(1,
		mistake{"mistypes every match", mustParse(strings.ReplaceAll(accessYAML, "prod_", "prod_x"))},
		mistake{"changes the features", mustParse(strings.ReplaceAll(accessYAML, "quantity", "5"))},
		mistake{"is strict", mustParse(accessYAML + "policy: {renewal_leeway: 2h, past_due_grace: 2h, waived_period: revoke, partial_refund: revoke}")},
		mistake{"is lenient", mustParse(accessYAML + "policy: {past_due_grace: 60d, canceled: keep_paid_time, full_refund: keep, lost_dispute: keep}")},
	)
	s := suite{
		catalog: mustParse(accessYAML), opening: subscribe, maxSteps: 16,
		verbs: append([]*verb{
			subscribe, wait, chores, moveTrial, invoiceWhatWaits, changeCard, payLate, giveUp, refund, chargeBack,
			cancel, scheduleEnd, markUnpaid, pause, resume, pauseCollection, pushMistake, linkAway, loseDispute, undo,
		}, changes...),
		watch: func(w *world) {
			payments := &paymentWatch{world: w, standing: map[string]bool{}, paid: map[string]bool{}}
			w.beforeEvents = append(w.beforeEvents, payments.before)
			w.afterEvents = append(w.afterEvents, payments.after, w.checkBounds)
			w.atEnd = append(w.atEnd, w.checkUndoing, w.checkForecasts)
		},
	}
	s.run(t)
}

// checkBounds holds the answer, now and as it stands for the future, between laws 1 and 2.
func (w *world) checkBounds() {
	if w.onDetour(wrongPush) {
		return
	}
	for _, t := range w.turningPoints() {
		has := w.accessAt(w.owner, t).Features
		for item := range slots {
			var plansGiven int
			givers := map[*subscription]bool{}
			for _, plan := range plansOf[item] {
				var least, most int64
				for _, sub := range w.subscriptions {
					least += sub.honoured(item, plan, t)
					if units := sub.sourced(item, plan, t); units > 0 {
						most, givers[sub] = most+units, true
					}
				}
				got := has[plan].Limit
				if least > 0 {
					w.demand(paidTimeIsHonoured, got >= least, "at %s the account has %d of %s, and paid for %d", when(t), got, plan, least)
				}
				if got > 0 {
					plansGiven++
					w.demand(accessHasASource, got <= most, "at %s the account has %d of %s, and a source for %d", when(t), got, plan, most)
				}
			}
			w.demand(accessHasASource, plansGiven <= len(givers), "at %s one item gives two plans: %v", when(t), has)
		}
	}
}

// turningPoints lists now, the last moment of each paid span to come, and the end of each wait.
func (w *world) turningPoints() []time.Time {
	moments := []time.Time{w.now()}
	for _, sub := range w.subscriptions {
		for item := range slots {
			if paid, ok := sub.paidTime(item); ok {
				moments = append(moments, paid.until.Add(-time.Second))
			}
			for _, end := range sub.waitsFrom(item) {
				moments = append(moments, end.Add(sub.longestWait()))
			}
		}
	}
	slices.SortFunc(moments, time.Time.Compare)
	return slices.CompactFunc(moments[slices.IndexFunc(moments, w.now().Equal):], time.Time.Equal)
}

// paidTime is the span of an item's last line that stands, unless the item has been touched since it began.
func (s *subscription) paidTime(item slot) (span, bool) {
	for _, l := range slices.Backward(s.debits(item)) {
		if l.standing() == stands && !l.from.Before(s.touched[item]) {
			paid := s.uncredited(l)
			if !s.CancelAt.IsZero() {
				paid.until = earliest(paid.until, s.CancelAt)
			}
			return paid, true
		}
	}
	return span{}, false
}

// honoured is how many units of a plan law 1 demands at t.
func (s *subscription) honoured(item slot, plan string, t time.Time) int64 {
	if paid, ok := s.paidTime(item); ok && paid.plan == plan && paid.covers(t) {
		return paid.quantity
	}
	return 0
}

// sources lists what law 2 lets an item's access come from.
func (s *subscription) sources(item slot) []span {
	sources := slices.DeleteFunc(slices.Concat(s.migrated, s.unbilled), func(u span) bool { return u.slot != item })
	for _, l := range s.debits(item) {
		if l.standing() == stands || l.standing() == onItsWay {
			sources = append(sources, s.uncredited(l))
		}
	}
	return sources
}

// waitsFrom lists the moments from which leeway or grace can run: where an item's sources run out
// with none to follow, and where the oldest invoice that it has not paid begins.
func (s *subscription) waitsFrom(item slot) (moments []time.Time) {
	sources := s.sources(item)
	for _, source := range sources {
		if !slices.ContainsFunc(sources, func(next span) bool {
			return next.covers(source.until) && next.plan == source.plan && next.quantity >= source.quantity
		}) {
			moments = append(moments, source.until)
		}
	}
	unpaid := s.sinceLastStanding(item)
	for i, l := range unpaid {
		// An invoice that was let go before a pause does not use up the grace of the one that resumes.
		next := slices.IndexFunc(unpaid[i:], func(o *line) bool { return o.invoice.ID != l.invoice.ID })
		beforeAPause := l.invoice.Status != "open" && next >= 0 && unpaid[i+next].invoice.Created.After(l.until)
		if l.standing() != revoked && !beforeAPause {
			return append(moments, l.invoice.Created)
		}
	}
	return moments
}

func (s *subscription) longestWait() time.Duration {
	if slices.ContainsFunc(s.lines, func(l *line) bool { return l.standing() == onItsWay }) {
		return pendingPayment
	}
	return grace
}

// sourced is how many units of a plan law 2 allows at t. During a wait, that is as many as the item has ever had a source for.
func (s *subscription) sourced(item slot, plan string, t time.Time) (units int64) {
	inWait := slices.ContainsFunc(s.waitsFrom(item), func(from time.Time) bool { return !t.Before(from) && t.Before(from.Add(s.longestWait())) })
	for _, source := range s.sources(item) {
		if source.plan == plan && (inWait || source.covers(t)) {
			units = max(units, source.quantity)
		}
	}
	// Stripe does not show what a migrated item was before its first line, so its grace is for what that line bills.
	first := slices.IndexFunc(s.lines, func(l *line) bool { return l.slot == item })
	if inWait && first >= 0 && s.lines[first].plan == plan && slices.ContainsFunc(s.migrated, func(m span) bool { return m.slot == item }) {
		units = max(units, s.lines[first].quantity)
	}
	return units
}

// changedUnbilled reports whether an item has been changed since its last invoiced line began.
func (s *subscription) changedUnbilled(item slot) bool {
	return !s.touched[item].IsZero() && !slices.ContainsFunc(s.debits(item), func(l *line) bool { return !l.from.Before(s.touched[item]) })
}

// paymentWatch compares the answers on either side of each payment.
type paymentWatch struct {
	*world
	// standing and paid say what was last seen of each invoice.
	standing, paid map[string]bool
	// had is the answer before the payment, and bought the lines that it made stand. There are none if nothing was paid.
	had    answer
	bought []*line
}

func (p *paymentWatch) before() {
	p.bought = nil
	paidNow, lostAny := false, false
	standing := map[string]bool{}
	for _, sub := range p.subscriptions {
		for _, l := range sub.lines {
			if l.invoice == nil {
				continue
			}
			id, paid := l.invoice.ID, l.invoice.Status == "paid"
			standing[id] = l.standing() == stands
			if paid && !p.paid[id] || standing[id] && !p.standing[id] {
				p.bought = append(p.bought, l)
			}
			// An invoice that was met wholly by credit for unpaid time is no payment.
			paidNow = paidNow || paid && !p.paid[id] && (standing[id] || l.invoice.AmountDue > 0)
			// The clock can bring a payment and a failure in one moment, and the failure may take something away.
			_, seen := p.standing[id]
			lostAny = lostAny || !seen && !paid
		}
	}
	for _, l := range p.bought {
		p.paid[l.invoice.ID] = l.invoice.Status == "paid"
	}
	if p.standing = standing; !paidNow || lostAny || p.onDetour(wrongPush) {
		p.bought = nil
		return
	}
	p.had = p.access()
}

func (p *paymentWatch) after() {
	if len(p.bought) == 0 {
		return
	}
	has, sub := p.access().Features, p.subscriptions[len(p.subscriptions)-1]
	for item := range slots {
		for _, plan := range plansOf[item] {
			had, changed := p.had.Features[plan], sub.touched[item].Equal(p.now())
			until := had.Until
			if !sub.CancelAt.IsZero() && sub.CancelAt.Equal(sub.PeriodEnd) {
				until = earliest(until, sub.CancelAt) // A monthly add-on brings a yearly plan's "period end" forward.
			}
			for _, l := range p.bought {
				if l.slot == item {
					// The wait for an invoice ends when it is paid, so only the time that it bought is demanded.
					changed, until = changed || l.credit || l.plan != plan || l.quantity != had.Limit, earliest(until, l.until)
				}
			}
			// A change that the customer made without an invoice takes effect once nothing is owed.
			held := sub.held[item]
			given := has[priceOf(held.Price).plan]
			asAsked := sub.changedUnbilled(item) && given.Limit >= held.Quantity && (held.Quantity == 0 || !given.Until.Before(earliest(sub.PeriodEnd, had.Until)))
			if had.Limit > 0 && !changed && !asAsked && until.After(p.now()) {
				p.demand(payingTakesNothing, has[plan].Limit >= had.Limit && !has[plan].Until.Before(until),
					"paying %s took %s from %v to %v", p.bought[0].invoice.ID, plan, had, has[plan])
			}
		}
	}
}
