package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const notifyAll = "notify: [payment.succeeded, trial.ending, subscription.canceling]\n"

// optionalNews returns a function that does the chores and lists the optional notifications sent since it was last called.
func optionalNews(w *apptest.World) func() []string {
	seen := 0
	return func() (news []string) {
		w.Flush()
		w.Chores()
		all := w.Out.Notifications(entitlement.OptionalTopics()...)
		for _, n := range all[seen:] {
			detail := fmt.Sprint(n.Data.Amount)
			if n.Data.EndsAt != 0 {
				detail = n.Data.EndsAt.UTC().Format("01-02")
			}
			news = append(news, fmt.Sprint(n.Type, " ", n.Data.Account, " ", detail))
		}
		seen = len(all)
		return news
	}
}

func startTrial(w *apptest.World, account string, days int) stripefake.Bought {
	return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: account, TrialDays: days})
}

func TestEachPaymentSucceedsOnce(t *testing.T) {
	w := apptest.New(t)
	push(t, w, notifyAll)
	news := optionalNews(w)
	bought := w.Shop.CheckOut(stripefake.Checkout{Items: append(stripefake.One(sample.Pro), stripefake.One(sample.Lifetime)...), ClientReferenceID: "ann"})
	w.Deliver(stripefake.Duplicated(w.Shop.TakeEvents())...)
	equal(t, "an invoice with a one-time line", news(), []string{"payment.succeeded ann 12900"})
	invoice := renew(w, bought.Subscription)
	w.Shop.Decline(invoice)
	equal(t, "a declined renewal", news(), nil)
	charge := w.Shop.Pay(invoice)
	w.Lose()
	compare(t, w, reconcile.Options{})
	equal(t, "a payment whose events were lost", news(), []string{"payment.succeeded ann 2900"})
	w.Shop.Refund(charge, 100)
	equal(t, "its refund", news(), nil)
}

func TestEachCancellationIsAnnouncedOnce(t *testing.T) {
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	push(t, w, notifyAll)
	news := optionalNews(w)
	for range 2 {
		w.Shop.CancelAtPeriodEnd(sub)
		equal(t, "a cancellation", news(), []string{"subscription.canceling ann 02-01"})
		w.Shop.SetMetadata(sub, "note", "x")
		compare(t, w, reconcile.Options{})
		w.Shop.Uncancel(sub)
		equal(t, "undoing it", news(), nil)
	}
	sent := w.Out.Notifications(entitlement.SubscriptionCanceling)
	equal(t, "the two share an id", sent[0].ID == sent[1].ID, false)
	w.Shop.Cancel(sub)
	equal(t, "a cancellation at once", news(), nil)
}

func TestATrialsEndIsAnnouncedThreeDaysAhead(t *testing.T) {
	w := apptest.New(t)
	push(t, w, notifyAll)
	news := optionalNews(w)
	ann, quitter := startTrial(w, "ann", 14), startTrial(w, "quitter", 14)
	startTrial(w, "brief", 2)
	equal(t, "a trial shorter than the notice", news(), []string{"trial.ending brief 01-03"})
	w.Shop.Cancel(quitter.Subscription)
	w.Advance(11*apptest.Day - time.Second)
	equal(t, "a second early", news(), nil)
	w.Advance(time.Second)
	equal(t, "three days ahead", news(), []string{"trial.ending ann 01-15"})
	w.Shop.ChangeItems(ann.Subscription, stripefake.One(sample.Basic))
	push(t, w, notifyAll+"policy: {renewal_leeway: 1d}\n")
	equal(t, "later changes", news(), nil)
}

func TestOptionalNotificationsBringNoOldNews(t *testing.T) {
	w := apptest.New(t)
	news := optionalNews(w)
	old := w.Buy("old", sample.Pro)
	w.Shop.CancelAtPeriodEnd(old.Subscription)
	startTrial(w, "nearly", 2)
	startTrial(w, "later", 30)
	equal(t, "none listed", news(), nil)

	unseen := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "unseen"})
	w.Lose()
	push(t, w, notifyAll)
	w.Shop.Refund(old.Charge, 100)
	equal(t, "once they are listed", news(), nil)
	w.Advance(27 * apptest.Day)
	w.Shop.Refund(unseen.Charge, 100)
	equal(t, "a trial from before, and an old payment first seen", news(), []string{"trial.ending later 01-31"})

	startTrial(w, "imported", 1)
	w.Shop.CancelAtPeriodEnd(w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "imported"}).Subscription)
	w.Lose()
	compare(t, w, reconcile.Options{Kind: record.Import})
	equal(t, "an import", news(), nil)
}
