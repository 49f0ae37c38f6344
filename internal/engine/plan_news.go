package engine

import (
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// The optional notifications tell of changes as they are committed, never of a state that is
// found to hold. So a catalogue that starts to list one brings no old news, and nor does an upgrade.

// newsLifetime is how old a payment or a subscription can be when it is first seen, and still
// be news. It outlasts a bank debit, whose payment is dated from when it began.
const newsLifetime = 14 * entitlement.Day

// isRecent reports whether something that an update shows for the first time happened lately.
func (u update) isRecent(happened record.Time) bool { return happened.Add(newsLifetime) > u.at }

// successNews tells of a payment that has become paid. An invoice for nothing, such as a trial's, is no payment.
func (s stored) successNews(u update, entry record.Payment, p entitlement.Payment) []news {
	if !s.catalog.Notifies(entitlement.PaymentSucceeded) || entry.State == entitlement.Paid || p.State != entitlement.Paid || p.Amount <= 0 {
		return nil
	}
	seenUnpaid := entry.Exists() || slices.ContainsFunc(s.purchase.Payments(), func(known entitlement.Payment) bool {
		return known.ID == p.ID && known.State != entitlement.Paid
	})
	if !seenUnpaid && !u.isRecent(p.PaidAt()) {
		return nil
	}
	data := record.NotificationData{Payment: p.ID, Amount: p.Amount, Currency: p.Currency}
	return []news{{entitlement.PaymentSucceeded, string(entitlement.PaymentSucceeded), data}}
}

// cancelingWrites tells of a subscription that has been set to end, or to end at another time.
func (pl planner) cancelingWrites(s stored, u update, after record.Purchase) []record.Write {
	before, end := s.purchase, scheduledEnd(after)
	switch {
	case !s.catalog.Notifies(entitlement.SubscriptionCanceling), u.cause.Quiet, after.Owner.Account == "":
		return nil
	case end <= pl.now, end == scheduledEnd(before), !before.Exists() && !u.isRecent(after.Created):
		return nil
	}
	// The revision tells a cancellation from an earlier one for the same time that was undone.
	key := fmt.Sprintf("%s:%d:%d", after.ID, end, before.Rev)
	return pl.notify(after, news{entitlement.SubscriptionCanceling, key, record.NotificationData{EndsAt: end}})
}

// scheduledEnd is when a live subscription is set to end, or zero.
func scheduledEnd(p record.Purchase) record.Time {
	if p.Kind != entitlement.KindSubscription || p.Subscription.Status.Ended() {
		return 0
	}
	return p.Subscription.CancelAt
}

// trialsToAnnounce lists the trials in an account's new access whose end is still to be announced. One
// whose moment has passed is added only by the change that brings it, as when a trial is shorter than the notice.
func (pl planner) trialsToAnnounce(before record.Account, access entitlement.Access, catalog entitlement.Catalog, cause record.Cause) (trials []record.Trial) {
	if !catalog.Notifies(entitlement.TrialEnding) {
		return nil
	}
	for _, source := range access.Sources {
		trial := record.Trial{Subscription: source.ID, End: source.PaidUntil}
		if source.Rule != entitlement.RuleTrial || trial.End <= pl.now {
			continue
		}
		was, _ := before.Source(source.ID)
		isNews := (was.Rule != entitlement.RuleTrial || was.PaidUntil != trial.End) && !cause.Quiet && cause.Kind != record.ByCatalog
		if isNews || trial.NoticeAt() > pl.now || slices.Contains(before.Trials, trial) {
			trials = append(trials, trial)
		}
	}
	return trials
}

// announceTrials takes the trials whose moment has come off an account, and returns their notifications.
func (pl planner) announceTrials(account *record.Account, catalog entitlement.Catalog) (writes []record.Write) {
	var waiting []record.Trial
	for _, trial := range account.Trials {
		switch {
		case trial.NoticeAt() > pl.now, len(writes) == maxNewsAtOnce:
			waiting = append(waiting, trial)
		case trial.End > pl.now && catalog.Notifies(entitlement.TrialEnding) && slices.Contains(pl.channels, record.ToApp):
			data := record.NotificationData{Account: account.ID, Purchase: trial.Subscription, EndsAt: trial.End}
			change := fmt.Sprintf("%s\n%d\n%s", trial.Subscription, trial.End, account.ID)
			writes = append(writes, record.Set(record.NewNotification(record.ToApp, entitlement.TrialEnding, change, data, pl.now)))
		}
	}
	account.Trials = waiting
	return writes
}
