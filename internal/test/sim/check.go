package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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
	for key, it := range w.table.Items() {
		if id, ok := strings.CutPrefix(key.Partition, "event#"); ok && it["expires"] == nil {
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
	findings := w.listFindings()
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
	if left := len(w.queue.messages) + len(w.routine.messages) + len(w.dead.messages); left > 0 {
		w.fail(Finished, "%d messages are left on the queues", left)
	}

	w.bookCredits()
	owned := map[string][]string{}
	for _, id := range w.purchases {
		owner := string(read(w, record.NewPurchase(id)).Owner.Account)
		rightful := w.rightfulOwners(id)
		if owner == "" && (w.notApplied(id) || w.outOfSight(id)) {
			continue
		}
		if !slices.Contains(rightful, owner) {
			w.fail(Owner, "%s belongs to %q; want %q%s", id, owner, rightful, w.retell(id))
		}
		owned[owner] = append(owned[owner], id)
	}
	for _, id := range slices.Concat(accounts, w.customers, w.purchases) {
		w.checkAccount(id, owned[id])
	}
	for _, id := range w.purchases {
		w.checkExplained(id, findings[id])
	}
	if unheard := w.audit.unheard(); len(unheard) > 0 {
		w.fail(Notified, "the app was never told of %v", unheard)
	}
}

// outOfSight reports whether an order that is no Checkout could have sent no event, and
// have no charge for a comparison to list: the first looks back only 30 days.
func (w *world) outOfSight(id string) bool {
	o := w.orders[id]
	return o != nil && o.kind != byCheckout && w.mode == Daily && paidCharge(w.orderPayment(id).PaymentState).Created.Before(w.installed.Add(-28*day))
}

// ignored reports whether a purchase is an order that the policy says not to look at.
func (w *world) ignored(id string) bool {
	return w.orders[id] != nil && w.orders[id].kind != byCheckout && w.ignoresOtherPayments
}

// notApplied reports whether a purchase is an order that is no Checkout, and gives nothing.
func (w *world) notApplied(id string) bool {
	o := w.orders[id]
	return o != nil && o.kind != byCheckout && len(judgeOrder(o, w.orderPayment(id), w.audit.catalog.Catalog).holdings) == 0
}

func (w *world) checkAccount(id string, purchases []string) {
	stored, catalog := read(w, record.NewAccount(entitlement.AccountID(id))), w.audit.catalog
	if stored.ID != "" && stored.Catalog != catalog.Version {
		w.fail(Catalog, "%s is on version %d of the catalogue; want %d", id, stored.Catalog, catalog.Version)
	}
	// What the clock has done since the last chores is not yet due to be announced.
	now := entitlement.At(w.now)
	if turns := stored.Turns(now.Add(-choreGap)); len(turns) == 0 || turns[0] > now {
		if held, has := w.audit.copies[stored.ID], withoutCredits(stored.At(now, nil)); !held.SameLimits(has) {
			w.fail(Notified, "going by its notifications, %s has %v; it has %v", id, held, has)
		}
	}
	var judged []verdict
	// Stripe's times cannot order two passes of one second, so their ids do.
	for _, purchase := range slices.Sorted(slices.Values(purchases)) {
		judged = append(judged, w.checkPurchase(purchase, purchases, stored.Notices(now)))
	}
	stackPasses(judged, catalog.Catalog)
	w.checkCredits(id, stored, purchases)
	for _, grant := range w.asked.grants {
		if grant.account == id && !grant.revoked {
			judged = append(judged, verdict{holdings: []holding{{plan: grant.plan, quantity: 1, until: grant.until}}})
		}
	}
	if wrong := wrongAccess(stored.Access, judged, catalog.Catalog, w.shop.Now()); wrong != "" {
		w.fail(Access, "%s has %s\n\tgot:  %s\n\twant: %v%s", id, wrong, describe(stored.Access), judged, w.retell(purchases...))
	}
}

// wrongAccess describes the first feature that is wrong, now or later, if any is.
func wrongAccess(access entitlement.Access, judged []verdict, c entitlement.Catalog, now time.Time) string {
	// Access changes only where either side says that something begins or ends.
	moments := []time.Time{now}
	for _, v := range judged {
		for _, h := range v.holdings {
			moments = append(moments, h.from, h.until)
		}
	}
	for _, turn := range access.Turns(0) {
		moments = append(moments, turn.UTC())
	}
	moments = slices.DeleteFunc(moments, func(t time.Time) bool { return t.Before(now) || t.Equal(forever) })
	slices.SortFunc(moments, time.Time.Compare)
	for _, t := range slices.CompactFunc(moments, time.Time.Equal) {
		has := access.At(entitlement.At(t), c.Free)
		for _, name := range featureNames {
			var got int64
			if feature, on := has[name]; on {
				got = cmp.Or(feature.Limit, unlimited)
			}
			if want := limitAt(judged, c, name, t); got != want {
				return fmt.Sprintf("%s of %s at %s; want %s", limitWords(got), name, t.Format(time.DateTime), limitWords(want))
			}
		}
	}
	return ""
}

func describe(access entitlement.Access) string {
	var parts []string
	for _, span := range access.Spans() {
		parts = append(parts, fmt.Sprint(span.Source, ": ", holding{plan: span.Plan, quantity: span.Quantity, until: span.Until.UTC()}))
	}
	for _, source := range access.Sources {
		parts = append(parts, source.ID+" is "+string(source.Rule))
	}
	return strings.Join(parts, ", ")
}

func describeBills(sub stripefake.SubscriptionState) string {
	text := fmt.Sprintf("%s, %s to %s", sub.Status, sub.PeriodStart.Format(time.DateOnly), sub.PeriodEnd.Format(time.DateOnly))
	for _, invoice := range sub.Invoices {
		text += "\n\t\t" + invoice.ID + " " + invoice.Status + ":"
		for _, l := range invoice.Lines {
			text += fmt.Sprintf(" [%+d for %d %s #%s %s/%s]", l.Amount, l.Quantity, strings.TrimPrefix(l.Price, "price_"),
				strings.TrimLeft(l.SubscriptionItem, "si_0"), l.PeriodStart.Format("Jan2"), l.PeriodEnd.Format("Jan2'06"))
		}
	}
	return text
}

func limitWords(limit int64) string {
	if limit == unlimited {
		return "all"
	}
	return strconv.FormatInt(limit, 10)
}

// retell gives the policy and the purchases' diaries, to end a failure's detail.
func (w *world) retell(purchases ...string) string {
	text := fmt.Sprintf("\n\tpolicy: %+v", w.audit.catalog.Policy)
	for _, id := range purchases {
		text += "\n\t" + id + ":\n\t\t" + strings.Join(w.diary[w.billedTo(id)], "\n\t\t")
		if w.books[id] != nil {
			text += "\n\t\t" + describeBills(w.shop.SubscriptionState(id))
		}
	}
	return text
}

// judged gives what a purchase should give, and its payments.
func (w *world) judged(id string) (verdict, []stripefake.InvoiceState) {
	c := w.audit.catalog.Catalog
	if b := w.books[id]; b != nil {
		sub := w.shop.SubscriptionState(id)
		return newJudge(b, sub, c).verdict(), sub.Invoices
	}
	payment := w.orderPayment(id)
	return judgeOrder(w.orders[id], payment, c), []stripefake.InvoiceState{payment}
}

// checkPurchase checks a purchase's notices and payments, and says what access it should give.
func (w *world) checkPurchase(id string, owned []string, notices []entitlement.Notice) verdict {
	v, payments := w.judged(id)
	for _, payment := range payments {
		if !w.ignored(id) {
			w.checkPayment(id, payment)
		}
	}
	if v.notice == "payment_failed" && w.failureIsOver(id, owned) {
		v.notice = ""
	}
	notice, disputed := "", false
	for _, n := range notices {
		if n.Source == id && n.Kind == "dispute_open" {
			disputed = true
		} else if n.Source == id {
			notice += string(n.Kind)
		}
	}
	if notice != v.notice || disputed != v.disputed {
		w.fail(Access, "%s has the notice %q, and dispute_open is %t; want %q and %t%s", id, notice, disputed, v.notice, v.disputed, w.retell(id))
	}
	return v
}

// failureIsOver reports whether an order that cannot be tried again failed 14 days ago, or before the account last paid for anything.
func (w *world) failureIsOver(id string, owned []string) bool {
	const noticeLasts = 14 * day
	if o := w.orders[id]; o == nil || o.kind == byInvoice {
		return false
	}
	charges := w.orderPayment(id).Charges
	failed := earliest(w.orders[id].seenFailed, charges[len(charges)-1].Created.Add(noticeLasts))
	paidOnce := w.audit.lastPaid[string(w.audit.purchases[id].Owner.Account)].After(failed)
	return paidOnce || !w.now.Before(failed.Add(noticeLasts)) || slices.ContainsFunc(owned, func(other string) bool {
		v, payments := w.judged(other)
		o := w.orders[other]
		return slices.ContainsFunc(payments, func(payment stripefake.InvoiceState) bool {
			counts := o == nil && payment.Status == "paid" && payment.AmountDue > 0 || o != nil && w.stands(payment) && (o.kind == byCheckout || len(v.holdings) > 0)
			return counts && paidAt(payment).After(failed)
		})
	})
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
