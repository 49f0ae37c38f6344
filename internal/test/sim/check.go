package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// read fills a record straight from the table, with no fault and taking no time.
func read[R record.Record](w *world, r R) R {
	if err := dynamo.New(w.table, tableName).Get(context.Background(), r); err != nil {
		w.fail(Progress, "%v", err)
	}
	return r
}

// unfinishedEvent names an event in the ledger that is pending or failed, if there is one.
func (w *world) unfinishedEvent() string {
	var ids []string
	for key, it := range w.table.items {
		if id, ok := strings.CutPrefix(key.partition, "event#"); ok && it["expires"] == nil {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return slices.Min(ids)
}

// check makes the demands that must hold once faults have stopped and the stack has settled.
func (w *world) check() {
	if id := w.unfinishedEvent(); id != "" {
		event := read(w, record.NewEvent(id))
		w.fail(Finished, "%s is still %s: %s", id, event.Status, event.Reason)
	}
	for _, id := range w.audit.acknowledged {
		if !read(w, record.NewEvent(id)).IsFinished() {
			w.fail(Finished, "%s was acknowledged and is not finished", id)
		}
	}
	w.audit.acknowledged = nil
	if left := len(w.queue.messages) + len(w.dead.messages); left > 0 {
		w.fail(Finished, "%d messages are left on the queues", left)
	}

	owned := map[string][]string{}
	for _, id := range w.purchases {
		owner := string(read(w, record.NewPurchase(id)).Owner.Account)
		if rightful := w.rightfulOwners(id); owner == "" || !slices.Contains(rightful, owner) {
			w.fail(Owner, "%s belongs to %q; want %q", id, owner, rightful)
		}
		owned[owner] = append(owned[owner], id)
	}
	for _, id := range slices.Concat(accounts, w.customers, w.sessions) {
		w.checkAccount(id, owned[id])
	}
	if unheard := w.audit.unheard(); len(unheard) > 0 {
		w.fail(Notified, "the app was never told of %v", unheard)
	}
}

func (w *world) checkAccount(id string, purchases []string) {
	stored, catalog := read(w, record.NewAccount(entitlement.AccountID(id))), w.audit.catalog
	if stored.Exists() && stored.Catalog != catalog.Version {
		w.fail(Catalog, "%s is on version %d of the catalogue; want %d", id, stored.Catalog, catalog.Version)
	}
	// What the clock has done since the last chores is not yet due to be announced.
	now := entitlement.At(w.now)
	if turns := stored.Turns(now.Add(-choreGap)); len(turns) == 0 || turns[0] > now {
		if held, has := w.audit.copies[stored.ID], stored.At(now, nil); !held.SameLimits(has) {
			w.fail(Notified, "going by its notifications, %s has %v; it has %v", id, held, has)
		}
	}
	var verdicts []verdict
	for _, purchase := range purchases {
		verdicts = append(verdicts, w.checkPurchase(purchase, stored.Notices()))
	}
	holdings := holdingsOf(verdicts, catalog.Catalog)
	for _, grant := range w.asked.grants {
		if grant.account == id && !grant.revoked {
			holdings = append(holdings, holding{plan: catalog.Plans[grant.plan], quantity: 1, until: grant.until})
		}
	}
	holdings = append(holdings, holding{plan: entitlement.Plan{Features: catalog.Free}, until: forever})

	// Access changes only where either side says that something begins or ends.
	moments := []time.Time{w.shop.Now()}
	for _, h := range holdings {
		moments = append(moments, h.from, h.until)
	}
	for _, turn := range stored.Turns(0) {
		moments = append(moments, turn.UTC())
	}
	for _, t := range moments {
		if t.Before(w.shop.Now()) || t.Equal(forever) {
			continue
		}
		got := map[string]int64{}
		for name, feature := range stored.At(entitlement.At(t), catalog.Free) {
			got[name] = feature.Limit
		}
		if want := limitsAt(holdings, t); !maps.Equal(got, want) {
			w.fail(Access, "at %s, %s has %v; want %v. Its sources are %+v; want %+v", t.Format(time.DateTime), id, got, want, stored.Sources, verdicts)
		}
	}
}

// checkPurchase checks a purchase's notices and payments, and says what access it should give.
func (w *world) checkPurchase(id string, notices []entitlement.Notice) verdict {
	var (
		v        verdict
		payments []stripefake.InvoiceState
	)
	if policy := w.audit.catalog.Policy; isSubscription(id) {
		sub := w.shop.SubscriptionState(id)
		v, payments = judgeSubscription(sub, policy), sub.Invoices
	} else {
		order := w.shop.OrderState(id)
		v, payments = judgeOrder(order, policy), []stripefake.InvoiceState{{ID: id, PaymentState: order.PaymentState}}
	}

	var anyDisputed, latestDisputed bool
	for _, payment := range payments {
		w.checkPayment(id, payment)
		latestDisputed = slices.ContainsFunc(paidCharge(payment.PaymentState).Disputes, disputeOpen)
		anyDisputed = anyDisputed || latestDisputed
	}
	notice, disputed := "", false
	for _, n := range notices {
		if n.Source == id && n.Kind == "dispute_open" {
			disputed = true
		} else if n.Source == id {
			notice += string(n.Kind)
		}
	}
	// A dispute of an earlier period's payment may give a notice or not.
	if notice != v.notice || disputed && !anyDisputed || !disputed && latestDisputed {
		w.fail(Access, "%s has the notice %q, and dispute_open is %t; want %q and %t", id, notice, disputed, v.notice, latestDisputed)
	}
	return v
}

// checkPayment demands that every refund and dispute is in the history, however old its payment, and has been notified.
func (w *world) checkPayment(purchase string, payment stripefake.InvoiceState) {
	charge := paidCharge(payment.PaymentState)
	if len(charge.Refunds)+len(charge.Disputes) > 0 {
		latest := func(name string) string {
			past := w.timeline.values[aspect{payment.ID, name}]
			return past[len(past)-1].value
		}
		money, disputes := paymentAspects(read(w, record.NewPayment(purchase, payment.ID)).Payment)
		if money != latest("money") || disputes != latest("disputes") {
			w.fail(History, "%s is recorded as %q; want %q", payment.ID, money+disputes, latest("money")+latest("disputes"))
		}
	}

	demand := func(topic record.Topic, data record.NotificationData) {
		if change := changeOf(topic, data); w.audit.told[change] == "" && !w.audit.imported[payment.ID] {
			w.fail(Notified, "%s was never notified", change)
		}
	}
	for _, refund := range charge.Refunds {
		if refundCounts(refund) {
			demand(record.PaymentRefunded, record.NotificationData{Refund: refund.ID})
		}
	}
	for _, dispute := range charge.Disputes {
		demand(record.DisputeOpened, record.NotificationData{Dispute: dispute.ID})
		if !disputeOpen(dispute) {
			demand(record.DisputeClosed, record.NotificationData{Dispute: dispute.ID, Status: dispute.Status})
		}
	}
	// With no event, a failure that a later invoice has overtaken is never read.
	if payment.Status == "open" && payment.IntentStatus == "requires_payment_method" && payment.AttemptCount > 0 && w.mode != Daily {
		demand(record.PaymentFailed, record.NotificationData{Payment: payment.ID, Attempt: int64(payment.AttemptCount)})
	}
}
