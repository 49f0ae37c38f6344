package acceptance

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestOneNotificationForEachChange(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	random, told := rand.New(rand.NewPCG(1, 2)), 0
	var all []stripefake.Event
	// Each step's events are delivered twice, shuffled among all that came before.
	expect := func(want ...string) {
		t.Helper()
		all = append(all, w.Shop.TakeEvents()...)
		for _, event := range stripefake.Shuffled(stripefake.Duplicated(all), random) {
			w.Deliver(event)
			w.Drain()
		}
		w.Must(w.Ledger.Replay(t.Context(), all[len(all)-1].ID, apptest.Tester))
		w.Chores()
		var got []string
		for _, n := range w.Out.Notifications()[told:] {
			got = append(got, strings.TrimSpace(fmt.Sprint(n.Type, " ", n.Data.Version+n.Data.Attempt, " ", n.Data.Status)))
		}
		slices.Sort(got)
		told += len(got)
		equal(t, "notifications", got, want)
	}
	sub := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann", Email: "ann@example.com"}).Subscription
	expect("entitlements.changed 1")
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(sub))
	invoice := w.Shop.Renew(sub)
	expect()
	w.Shop.Decline(invoice)
	expect("entitlements.changed 2", "payment.failed 1")
	w.Shop.Attempt(invoice, stripefake.NeedsAction)
	expect("payment.action_required 2")
	w.Advance(7 * day)
	expect("entitlements.changed 2")
	equal(t, "its cause", w.Out.Notifications()[told-1].Data.Cause, record.ByClock)
	charge := w.Shop.Pay(invoice)
	expect("entitlements.changed 3")
	w.Shop.Refund(charge, 100)
	expect("payment.refunded 0")
	dispute := w.Shop.Dispute(charge)
	expect("dispute.opened 0 needs_response", "entitlements.changed 4")
	w.Shop.SetDisputeStatus(dispute, "won")
	expect("dispute.closed 0 won", "entitlements.changed 5")

	verifier, err := standardwebhooks.NewWebhook(w.NotifySecret)
	w.Must(err)
	ids := map[string]bool{}
	for _, n := range w.Out.Notifications() {
		// The library's own check of the time is by the real clock.
		w.Must(verifier.VerifyIgnoringTimestamp(n.Body, n.Header))
		equal(t, "the id in the header", n.Header.Get("webhook-id"), n.ID)
		ids[n.ID] = true
	}
	equal(t, "distinct ids", len(ids), told)

	mails := w.Out.Mails()
	equal(t, "emails", len(mails), 2)
	equal(t, "the first", []string{mails[0].To, mails[0].Subject}, []string{"ann@example.com", "Your payment of 29.00 USD did not go through"})
	equal(t, "the second", mails[1].Subject, "Please confirm your payment of 29.00 USD")
	contains(t, "the link", mails[0].Body, invoice)
}

func TestADeadAppDelaysNothingAndMissesNothing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Out.AppAnswers(http.StatusFound)
	w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", t1Leeway)
	id := export(t, w, "ann").Notifications[0].ID
	for range 5 {
		w.Chores()
		w.Advance(day)
	}
	w.Out.AppAnswers(http.StatusOK)
	w.Chores()
	equal(t, "the oldest's age", w.Out.Last(metric.OldestNotificationAge), 5*86400)
	got := w.Out.Notifications()
	equal(t, "id, and time of signing", []string{got[0].ID, got[0].Header.Get("webhook-timestamp")}, []string{id, strconv.FormatInt(w.Now().Unix(), 10)})
	w.Advance(time.Hour)
	w.Chores()
	equal(t, "deliveries", len(w.Out.Notifications()), 1)
	equal(t, "the oldest's age", w.Out.Last(metric.OldestNotificationAge), 0)
}

func TestEmailsUseTheTemplateAndSkipWhatIsPaid(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	set := func(text string) error {
		return notify.SetTemplate(t.Context(), w.Store, text, apptest.Tester, w.Now())
	}
	for text, cause := range map[string]string{
		"Hello {{.URL}}": "first line", "Subject: x\n\nno link": "{{.URL}}", "Subject: x\n\n{{.Link}}": "Link", "Subject: {{": "unclosed", "Subject: \xff": "UTF-8",
	} {
		contains(t, "the error", fmt.Sprint(set(text)), cause)
	}
	w.Must(set("\r\nsubject: 付款失败 {{.Amount}}\r\r\n第 {{.Attempt}} 次：{{.URL}}\r\n"))

	var subs, invoices []string
	for _, account := range []string{"ann", "bob"} {
		subs = append(subs, w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: account, Email: account + "@example.com"}).Subscription)
	}
	for _, sub := range subs {
		invoices = append(invoices, renew(w, sub))
		w.Shop.Decline(invoices[len(invoices)-1])
	}
	w.Flush()
	w.Shop.Pay(invoices[0])
	w.Chores()
	mails := w.Out.Mails()
	equal(t, "emails", len(mails), 1)
	equal(t, "the email", []string{mails[0].To, mails[0].Subject}, []string{"bob@example.com", "付款失败 29.00 USD"})
	contains(t, "its body", mails[0].Body, "第 1 次：https://")
}
