package stripefake

import (
	"bytes"
	"cmp"
	"slices"
)

// accountRecord is the key of what belongs to no object. No id is empty.
const accountRecord = ""

// Restore fills a new account from records that TakeChanges gave, and has it note its changes from then on.
// Webhook endpoints and faults are not kept. After an error the account is of no use.
func (s *Stripe) Restore(records map[string][]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved, s.savedAccount = map[string]bool{}, records[accountRecord]
	return Try(func() {
		s.keep(&codec{reading: true, bytes: s.savedAccount})
		restored := s.decode(records)
		slices.SortFunc(restored, func(a, b kept) int { return cmp.Compare(a.head().sequence, b.head().sequence) })
		for _, o := range restored {
			s.reindex(o)
		}
	})
}

// decode makes every object before it fills any, since they point to each other.
func (s *Stripe) decode(records map[string][]byte) []kept {
	objects, readers := make([]kept, 0, len(records)), make([]codec, 0, len(records))
	for id, record := range records {
		if id == accountRecord {
			continue
		}
		var k kind
		c := codec{reading: true, bytes: record, objects: s.objects}
		if text(&c, &k); blanks[k] == nil {
			misuse("%s is of the unknown kind %q", id, k)
		}
		o := blanks[k]()
		number(&c, &o.head().created, &o.head().sequence)
		o.head().id, s.objects[id] = id, o
		objects, readers = append(objects, o), append(readers, c)
	}
	for i, o := range objects {
		o.keep(&readers[i])
	}
	return objects
}

// TakeChanges returns a record for each object that has changed since the last call, and nil for each that has gone.
func (s *Stripe) TakeChanges() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := make(map[string][]byte, len(s.unsaved))
	for id := range s.unsaved {
		changes[id] = s.recordOf(id)
	}
	s.unsaved = map[string]bool{}
	var account codec
	if s.keep(&account); !bytes.Equal(account.bytes, s.savedAccount) {
		changes[accountRecord], s.savedAccount = account.bytes, account.bytes
	}
	return changes
}

func (s *Stripe) recordOf(id string) []byte {
	o, ok := s.objects[id].(kept)
	if !ok {
		return nil
	}
	var c codec
	text(&c, new(kindOf(o)))
	number(&c, &o.head().created, &o.head().sequence)
	o.keep(&c)
	return c.bytes
}

// touch notes that an object must be saved, and with it those that change alongside it with no event of their own.
func (s *Stripe) touch(o object) {
	if s.unsaved == nil {
		return
	}
	ids := []string{o.head().id}
	switch o := o.(type) {
	case *invoice:
		ids = append(ids, idOf(o.subscription), idOf(o.intent))
	case *intent:
		ids = append(ids, idOf(o.invoice), idOf(o.order), idOf(o.latestCharge))
	case *refund:
		ids = append(ids, idOf(o.charge))
	}
	for _, id := range ids {
		if id != "" {
			s.unsaved[id] = true
		}
	}
}

// reindex puts a restored object in the lists, and on the agendas, that it was in.
func (s *Stripe) reindex(o kept) {
	if s.config.Billing {
		s.engine.touched = append(s.engine.touched, o)
	}
	switch o := o.(type) {
	case *product:
		addIf(!o.inline, &s.products, o)
	case *price:
		addIf(!o.inline, &s.prices, o)
	case *customer:
		addIf(!o.deleted, &s.customers, o)
		s.indexEmail(o)
	case *subscription:
		o.customer.subscriptions.add(o)
		s.moveSubscription(o, o.status)
		o.relink()
		if o.cancelAt != 0 {
			s.scheduleEnd(o, o.cancelAt)
		}
	case *invoice:
		o.customer.invoices.add(o)
		s.moveInvoice(o, o.status)
		if o.subscription != nil {
			o.subscription.invoices.add(o)
		}
	case *session:
		s.sessions.add(o.status, o)
		if o.customer != nil {
			o.customer.sessions.add(o)
		}
	case *intent:
		s.intents.add(o)
		if o.customer != nil {
			o.customer.intents.add(o)
		}
	case *charge:
		s.indexCharge(o)
	case *refund:
		s.refunds.add(o)
		o.charge.refunds.add(o)
	case *dispute:
		s.disputes.add(o)
		o.charge.disputes.add(o)
	case *creditNote:
		s.creditNotes.add(o)
	case *balanceEntry:
		o.customer.entries.add(o)
	case *paymentMethod:
		o.customer.methods.add(o)
	case *portalConfig:
		s.portalConfigs.add(o)
	case *replay:
		s.replays.add(o)
	case *event:
		s.keepEvent(o)
	}
}

func addIf[T object](listed bool, to *index[T], o T) {
	if listed {
		to.add(o)
	}
}

// relink has each item whose latest debit is still pending share that line with unbilled
// again, so that a later credit can name it once it has been invoiced.
func (sub *subscription) relink() {
	items := sub.items
	if sub.pending != nil {
		items = slices.Concat(items, sub.pending.items)
	}
	for _, it := range items {
		for _, l := range sub.unbilled {
			if it.billedBy != nil && it.billedBy[0].invoice == nil && l.item == it.id && l.proration && !l.credit {
				it.billedBy[0] = l // The last that matches is the latest.
			}
		}
	}
}
