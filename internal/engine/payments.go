package engine

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxNewsAtOnce keeps one payment's notifications within one transaction. Only
// a payment that gains more refunds than this between two reads can meet it.
const maxNewsAtOnce = 40

// paymentWrites returns, for each payment that has changed, the writes that record and notify it.
func (e *Engine) paymentWrites(ctx context.Context, p *record.Purchase, before entitlement.Facts, u update) ([][]record.Write, error) {
	known := before.Payments()
	var payments []entitlement.Payment
	var records []*record.Payment
	for _, payment := range slices.Concat(u.older, p.Payments()) {
		// Facts kept under an unknown status can hold a stale copy of an older invoice.
		if slices.ContainsFunc(payments, func(taken entitlement.Payment) bool { return taken.ID == payment.ID }) {
			continue
		}
		unchanged := slices.ContainsFunc(known, func(k entitlement.Payment) bool { return reflect.DeepEqual(k, payment) })
		leftFacts := slices.ContainsFunc(u.older, func(o entitlement.Payment) bool { return o.ID == payment.ID })
		if (leftFacts || !unchanged) && (payment.State == entitlement.Paid || payment.Attempts > 0 || len(newsOf(payment)) > 0) {
			payments, records = append(payments, payment), append(records, record.NewPayment(p.ID, payment.ID))
		}
	}
	if err := record.GetAll(ctx, e.Store, records); err != nil {
		return nil, err
	}

	var groups [][]record.Write
	for i, entry := range records {
		if reflect.DeepEqual(entry.Payment, payments[i]) {
			continue
		}
		entry.Payment = payments[i]
		untold := slices.DeleteFunc(newsOf(entry.Payment), func(n news) bool { return slices.Contains(entry.Told, n.key) })
		group := []record.Write{record.Put(entry)}
		for j, n := range untold {
			entry.Told = append(entry.Told, n.key)
			if !u.cause.Quiet && p.Owner.Account != "" && len(untold)-j <= maxNewsAtOnce {
				group = append(group, e.tell(p, n)...)
			}
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// AdoptPayment puts a payment taken off a list page into a purchase's history,
// with no notification. It fails with record.ErrConflict if the payment is already there.
func (e *Engine) AdoptPayment(ctx context.Context, purchase string, payment entitlement.Payment) error {
	entry := record.NewPayment(purchase, payment.ID)
	entry.Payment = payment
	for _, n := range newsOf(payment) {
		entry.Told = append(entry.Told, n.key)
	}
	return e.Store.Commit(ctx, record.Put(entry))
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

// tell makes a notification for each channel that wants the news. Email needs
// an invoice to link to, which an order does not have.
func (e *Engine) tell(p *record.Purchase, n news) []record.Write {
	n.data.Account, n.data.Purchase = p.Owner.Account, p.ID
	emailed := p.Kind == entitlement.KindSubscription && (n.topic == record.PaymentFailed || n.topic == record.PaymentActionRequired)
	var writes []record.Write
	for _, channel := range e.Channels {
		if channel == record.ToApp || emailed {
			writes = append(writes, record.Set(record.NewNotification(channel, n.topic, n.data.Payment+"\n"+n.key, n.data, e.now())))
		}
	}
	return writes
}
