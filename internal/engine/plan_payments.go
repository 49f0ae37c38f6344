package engine

import (
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxNewsAtOnce keeps one payment's notifications within one transaction. Only
// a payment that gains more refunds than this between two reads can meet it.
const maxNewsAtOnce = 40

// paymentsToRecord lists, oldest first, the payments whose entries in the history may
// be out of date. One that is among the stored facts unchanged was recorded with them.
func (s stored) paymentsToRecord(u update) []entitlement.Payment {
	known, older := s.purchase.Payments(), entitlement.PaymentsOf(u.older)
	var payments []entitlement.Payment
	for _, payment := range slices.Concat(older, s.merged(u).Payments()) {
		hasID := func(other entitlement.Payment) bool { return other.ID == payment.ID }
		// Facts kept under an unknown status can hold a stale copy of an older invoice.
		if slices.ContainsFunc(payments, hasID) {
			continue
		}
		i := slices.IndexFunc(known, hasID)
		recorded := i >= 0 && known[i].Equal(payment) && !slices.ContainsFunc(older, hasID)
		attempted := payment.State == entitlement.Paid || payment.Attempts > 0 || len(newsOf(payment)) > 0
		if attempted && !recorded {
			payments = append(payments, payment)
		}
	}
	return payments
}

// paymentChange is a history entry as it should now be, and what it has not yet notified.
type paymentChange struct {
	entry record.Payment
	news  []news
}

func (s stored) paymentChanges(u update) []paymentChange {
	var changes []paymentChange
	for _, payment := range s.paymentsToRecord(u) {
		if before := *s.payments[payment.ID]; !before.Equal(payment) {
			entry, fresh := withPayment(before, payment)
			if fresh = append(s.successNews(u, before, payment), fresh...); s.isOldNews(before, payment) {
				fresh = nil
			}
			changes = append(changes, paymentChange{entry, fresh})
		}
	}
	return changes
}

// withPayment brings an entry up to date, and returns the news that it had not notified before.
func withPayment(entry record.Payment, payment entitlement.Payment) (record.Payment, []news) {
	fresh := slices.DeleteFunc(newsOf(payment), func(n news) bool { return slices.Contains(entry.Notified, n.key) })
	keys := make([]string, len(fresh))
	for i, n := range fresh {
		keys[i] = n.key
	}
	entry.Payment, entry.Notified = payment, slices.Concat(entry.Notified, keys)
	return entry, fresh
}

// paymentWrites returns, for each change, the writes that record and notify it.
func (pl planner) paymentWrites(p record.Purchase, changes []paymentChange, cause record.Cause) [][]record.Write {
	var groups [][]record.Write
	for _, change := range changes {
		group := []record.Write{record.Put(&change.entry)}
		// A subscription tells the news of its own invoices, one-time lines and all.
		toldElsewhere := p.Kind == entitlement.KindOrder && p.Order.Origin == entitlement.FromSubscription
		if !cause.Quiet && p.Owner.Account != "" && !toldElsewhere {
			for _, n := range change.news[max(len(change.news)-maxNewsAtOnce, 0):] {
				group = append(group, pl.notify(p, n)...)
			}
		}
		groups = append(groups, group)
	}
	return groups
}

// news is a turn in a payment's life. Its key names the turn, not the event
// that showed it, so that duplicates and replays cannot tell it twice.
type news struct {
	topic record.Topic
	key   string
	data  record.NotificationData
}

// newsOf lists all that a payment's present state has to tell.
func newsOf(p entitlement.Payment) []news {
	var all []news
	add := func(topic record.Topic, detail string, data record.NotificationData) {
		data.Payment, data.Currency = p.ID, p.Currency
		all = append(all, news{topic, string(topic) + ":" + detail, data})
	}
	attempt := record.NotificationData{Amount: p.Amount, Attempt: max(p.Attempts, 1)}
	switch givenUp := p.State == entitlement.Void || p.State == entitlement.WrittenOff; {
	case p.State == entitlement.Failed, givenUp && p.Attempts > 0:
		add(record.PaymentFailed, strconv.FormatInt(attempt.Attempt, 10), attempt)
	case p.State == entitlement.NeedsAction:
		add(record.PaymentActionRequired, strconv.FormatInt(attempt.Attempt, 10), attempt)
	}
	for _, refund := range p.Refunds {
		if refund.Counts() {
			add(record.PaymentRefunded, refund.ID, record.NotificationData{Refund: refund.ID, Amount: refund.Amount})
		}
	}
	for _, dispute := range p.Disputes {
		data := record.NotificationData{Dispute: dispute.ID, Status: dispute.Status, Amount: p.Amount}
		add(record.DisputeOpened, dispute.ID, data)
		if dispute.Closed() {
			add(record.DisputeClosed, dispute.ID+":"+dispute.Status, data)
		}
	}
	return all
}

// notify makes a notification for each channel that wants the news. Email needs
// an invoice to link to, which an order does not have.
func (pl planner) notify(p record.Purchase, n news) []record.Write {
	n.data.Account, n.data.Purchase = p.Owner.Account, p.ID
	emailed := p.Kind == entitlement.KindSubscription && (n.topic == record.PaymentFailed || n.topic == record.PaymentActionRequired)
	var writes []record.Write
	for _, channel := range pl.channels {
		if channel == record.ToApp || emailed {
			writes = append(writes, record.Set(record.NewNotification(channel, n.topic, n.data.Payment+"\n"+n.key, n.data, pl.now)))
		}
	}
	return writes
}
