package stripefake

// Behaviours of PauseCollection.
const (
	pauseDraft    = "keep_as_draft"
	pauseWriteOff = "mark_uncollectible"
	pauseVoid     = "void"
)

// PauseCollection sets what becomes of renewal invoices: "keep_as_draft",
// "mark_uncollectible" or "void". The status does not change.
func (s *Stripe) PauseCollection(id, behavior string) {
	if behavior != pauseDraft && behavior != pauseWriteOff && behavior != pauseVoid {
		misuse("unknown pause_collection behavior %q", behavior)
	}
	s.setPause(id, behavior)
}

// ResumeCollection undoes PauseCollection. A held draft stays one, with auto_advance off.
func (s *Stripe) ResumeCollection(id string) { s.setPause(id, "") }

func (s *Stripe) setPause(id, behavior string) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, func() { sub.pauseBehavior = behavior })
}

// SetAutoAdvance says whether Stripe is to finalize and collect an invoice by itself.
func (s *Stripe) SetAutoAdvance(id string, on bool) {
	s.lock()
	defer s.mu.Unlock()
	inv := s.unsettled("update", id)
	s.update("invoice.updated", inv, func() { inv.autoAdvance = on })
}

// Pause gives a subscription the status paused. Its period stays where it is until Resume.
func (s *Stripe) Pause(id string) { s.SetStatus(id, subPaused) }

// Resume describes how a paused subscription starts again. The zero value keeps
// the anchor and makes no invoice.
type Resume struct {
	// ResetAnchor starts a whole period now, and invoices it at once.
	ResetAnchor bool
	// Proration is for the rest of the period around now, if that was never billed.
	Proration Proration
	Payment   Outcome
}

// Resume makes a paused subscription active, and returns the invoice that this makes, or "".
func (s *Stripe) Resume(id string, r Resume) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	r.Payment.checkForInvoice()
	sub := s.liveSubscription(id)
	if sub.status != subPaused {
		misuse("cannot resume subscription %s: it is %s", id, sub.status)
	}
	before := sub.latestInvoice
	s.updateSubscription(sub, func() {
		s.moveSubscription(sub, subActive)
		lines := sub.restart(s.now, r)
		sub.unbilled = append(sub.unbilled, lines...)
		if len(lines) > 0 && (r.ResetAnchor || r.Proration == AlwaysInvoice) {
			s.draftFor(sub, reasonUpdate, period{s.now, s.now}, sub.takeUnbilled())
		}
		s.adopt(sub, sub.plan)
	})
	s.emit("customer.subscription.resumed", sub)
	inv := sub.latestInvoice
	if inv == before {
		return ""
	}
	s.emit("invoice.created", inv)
	s.attempt(inv, r.Payment)
	return inv.id
}

// restart moves each item to the period that holds now, and returns the lines that bill for it.
func (sub *subscription) restart(now int64, r Resume) (lines []*line) {
	for i := range sub.items {
		switch it := &sub.items[i]; {
		case r.ResetAnchor:
			sub.anchor, it.period = now, it.price.interval.periodFrom(now, now)
			lines = append(lines, sub.openItem(it, false)...)
		case it.period.end <= now:
			it.period, it.billedBy = it.price.interval.periodAround(now, sub.anchor), nil
			if r.Proration != NoProration && !it.price.metered {
				lines = append(lines, it.billTheRest(now, sub.anchor, r.Payment.coupon(sub.percentOff)))
			}
		}
	}
	return lines
}
