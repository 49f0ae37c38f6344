package sim

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
)

// audit is what the checker has seen go into the table and come out to the app.
type audit struct {
	purchases map[string]record.Purchase
	accounts  map[entitlement.AccountID]record.Account
	// links holds the accounts that the audit log names for each Stripe id, oldest first.
	links map[string][]string
	// grantsFor holds the ids of the grants that each request made, by its evidence.
	grantsFor map[string][]string
	catalog   record.Catalog

	acknowledged []string
	// written holds the id of every notification ever committed, and outbox those not yet heard by the app.
	written, outbox map[string]bool
	// told gives the id under which each change was notified.
	told map[string]string
	// copies is what an app would hold that read an account again at each entitlements.changed.
	copies map[entitlement.AccountID]entitlement.FeatureSet
	// imported holds the payments that an import has recorded, and so never notifies.
	imported map[string]bool
	// lastPaid is the latest payment that each account has ever been stored with.
	lastPaid map[string]time.Time
	// imports holds the ids of the runs that are imports.
	imports map[string]bool
}

func newAudit() audit {
	return audit{
		purchases: map[string]record.Purchase{}, accounts: map[entitlement.AccountID]record.Account{}, links: map[string][]string{},
		written: map[string]bool{}, outbox: map[string]bool{}, told: map[string]string{}, imported: map[string]bool{}, lastPaid: map[string]time.Time{},
		copies: map[entitlement.AccountID]entitlement.FeatureSet{}, imports: map[string]bool{}, grantsFor: map[string][]string{},
	}
}

// acknowledged follows a 200: the event must be on record, and finished or on its way.
func (w *world) acknowledged(id string) {
	w.audit.acknowledged = append(w.audit.acknowledged, id)
	event := read(w, record.NewEvent(id))
	switch {
	case !event.Exists():
		w.fail(Acknowledged, "%s was answered with 200 and is not in the ledger", id)
	case !event.IsFinished() && !w.queue.carries(id) && !w.routine.carries(id) && !w.dead.carries(id):
		w.fail(Acknowledged, "%s was answered with 200, and is neither finished nor queued", id)
	}
}

// committed checks a commit at the instant that the table takes it.
func (w *world) committed(p *process) {
	a, moved := &w.audit, false
	for _, write := range p.writes {
		if write.Op == record.OpCheck || write.Op == record.OpDelete {
			continue
		}
		switch r := write.Record.(type) {
		case *record.Purchase:
			if !slices.Contains(w.purchases, r.ID) {
				w.fail(Once, "%s was stored as a purchase, and is only part of one", r.ID)
			}
			// One that is only given a new owner keeps the facts, and the time, of an earlier read.
			readSince := 0
			if r.Synced != a.purchases[r.ID].Synced {
				readSince = p.began
			}
			w.advancePurchase(r, readSince)
			w.noteSightings(r)
			w.log("stores %s as %s for %v", r.ID, r.Summary(), r.Owner)
			a.purchases[r.ID], moved = *r, true
		case *record.Payment:
			w.advancePayment("history of "+r.Key.Partition, r.Payment, p.began)
			a.imported[r.ID] = a.imported[r.ID] || p.importing
		case *record.Account:
			// One that has only used free credits has no id, and no access to audit.
			if r.ID != "" {
				whole := w.withArchive(r)
				w.notePayments(whole)
				w.accountCommitted(p, whole)
				moved = true
			}
		case *record.Notification:
			if !r.Exists() {
				w.notificationCommitted(r)
			}
		case *record.Audit:
			if r.Action == record.ActionLink {
				a.links[r.Subject] = append(a.links[r.Subject], string(r.Account))
			}
		case *record.Grant:
			if !slices.Contains(a.grantsFor[r.Evidence], r.ID) {
				a.grantsFor[r.Evidence] = append(a.grantsFor[r.Evidence], r.ID)
			}
		case *record.Catalog:
			a.catalog = *r
		case *record.Run:
			p.importing = r.Kind == record.Import
			a.imports[r.ID] = p.importing
		}
	}
	if moved {
		w.checkMembership()
	}
}

// checkMembership demands that each purchase is in its owner's account and in no other.
func (w *world) checkMembership() {
	for _, id := range w.purchases {
		var holders, want []entitlement.AccountID
		for _, account := range w.audit.accounts {
			if _, holds := account.Source(id); holds {
				holders = append(holders, account.ID)
			}
		}
		if p, stored := w.audit.purchases[id]; stored {
			want = append(want, p.Owner.Account)
		}
		if slices.Sort(holders); !slices.Equal(holders, want) {
			w.fail(Atomic, "after a commit %s belongs to %v and is held by %v", id, want, holders)
		}
	}
}

// accountCommitted demands that a change which the app can see comes with the
// next version, its cause and its notification, and that nothing else has a new version.
// What an import caused has no notification, whoever commits it.
func (w *world) accountCommitted(p *process, after *record.Account) {
	before, now := w.audit.accounts[after.ID], entitlement.At(w.now)
	w.audit.accounts[after.ID] = *after
	switch step := after.Version - before.Version; {
	case step == 0 && answersAlike(before.Access, after.Access, now):
		return
	case step != 1:
		w.fail(Atomic, "the access of %s changed and its version went from %d to %d", after.ID, before.Version, after.Version)
	case partsAlike(before.Access, after.Access) && creditsAlike(before.Access, after.Access):
		w.fail(Once, "%s went to version %d with no change: from %s to %s", after.ID, after.Version, describe(before.Access), describe(after.Access))
	}
	var cause record.Cause
	announced := false
	for _, write := range p.writes {
		switch r := write.Record.(type) {
		case *record.Change:
			if r.Key.Partition == after.Key.Partition && r.Version == after.Version {
				cause = r.Cause
			}
		case *record.Notification:
			announced = announced || r.Data.Account == after.ID && r.Data.Version == after.Version
		}
	}
	switch imported := w.audit.imports[cause.Ref]; {
	case imported && announced:
		w.fail(Notified, "version %d of %s came from an import, and was notified", after.Version, after.ID)
	case imported:
		w.refreshCopy(after.ID)
	case cause.Kind == "" || !announced:
		w.fail(Atomic, "version %d of %s was committed without its history entry or its notification", after.Version, after.ID)
	}
}

// withoutCredits leaves out the feature whose balance moves with no new version and no notification.
func withoutCredits(features entitlement.FeatureSet) entitlement.FeatureSet {
	delete(features, tokens)
	return features
}

// answersAlike reports whether the API would answer the same from a as from b, at every moment from then on.
func answersAlike(a, b entitlement.Access, then entitlement.Time) bool {
	differsAt := func(t entitlement.Time) bool {
		return !reflect.DeepEqual(withoutCredits(a.At(t, nil)), withoutCredits(b.At(t, nil)))
	}
	return slices.Equal(a.Notices(0), b.Notices(0)) && !differsAt(then) && !slices.ContainsFunc(append(a.Turns(then), b.Turns(then)...), differsAt)
}

// partsAlike reports whether a and b answer alike at all times, and so would
// each holding of each source alone: a change counts even while another holding hides it.
func partsAlike(a, b entitlement.Access) bool {
	alone := func(whole entitlement.Access, of entitlement.Span) entitlement.Access {
		source, _ := whole.Source(of.Source)
		source.Holdings = slices.DeleteFunc(slices.Clone(source.Holdings), func(h entitlement.Holding) bool {
			return h.Plan != of.Plan || source.Kind == entitlement.KindSubscription && cmp.Or(h.Until, source.Until) != of.Until
		})
		whole.Sources = []entitlement.Source{source}
		return whole
	}
	return answersAlike(a, b, 0) && !slices.ContainsFunc(slices.Concat(a.Spans(), b.Spans()), func(s entitlement.Span) bool {
		return !maps.Equal(a.Plans[s.Plan].Features, b.Plans[s.Plan].Features) || !answersAlike(alone(a, s), alone(b, s), 0)
	})
}

// creditsAlike reports whether the credits of a and b are worked out from the same lines at the same rates.
func creditsAlike(a, b entitlement.Access) bool {
	ledgers := func(access entitlement.Access) map[string]entitlement.Source {
		bySource := map[string]entitlement.Source{}
		for _, source := range access.Sources {
			if !reflect.ValueOf(source.Ledger).IsZero() {
				bySource[source.ID] = entitlement.Source{Ledger: source.Ledger, Decision: entitlement.Decision{Until: source.Until}}
			}
		}
		return bySource
	}
	spans := func(access entitlement.Access) []entitlement.Span {
		return slices.DeleteFunc(access.Spans(), func(s entitlement.Span) bool { return access.FeaturesOf(s)[tokens].Credits == 0 })
	}
	return record.Same(spans(a), spans(b)) && record.Same(ledgers(a), ledgers(b)) && record.Same(a.Tariffs, b.Tariffs)
}

// changeOf names the change that a notification is about, from what the app is told.
func changeOf(topic record.Topic, d record.NotificationData) string {
	switch topic {
	case record.EntitlementsChanged:
		return fmt.Sprint(topic, " ", d.Account, " ", d.Version)
	case record.DisputeClosed:
		return fmt.Sprint(topic, " ", d.Dispute, " ", d.Status)
	case record.DisputeOpened, record.PaymentRefunded:
		return fmt.Sprint(topic, " ", d.Dispute, d.Refund)
	default:
		return fmt.Sprint(topic, " ", d.Payment, " ", d.Attempt)
	}
}

func (w *world) notificationCommitted(n *record.Notification) {
	a, change := &w.audit, changeOf(n.Topic, n.Data)
	if n.Data.Cause == record.ByClock {
		change += " at " + a.accounts[n.Data.Account].Announced.String()
	}
	if a.written[n.ID] || a.told[change] != "" {
		w.fail(Once, "%s was put in the outbox twice", change)
	}
	a.written[n.ID], a.outbox[n.ID], a.told[change] = true, true, n.ID
}

// heard is the app taking a notification. It may take one again, under the same id.
func (w *world) heard(payload notify.Payload) {
	if !w.audit.written[payload.ID] {
		w.fail(Once, "the app was sent %s under an id that was never committed", changeOf(payload.Type, payload.Data))
	}
	w.tally.Notifications++
	delete(w.audit.outbox, payload.ID)
	if payload.Type == record.EntitlementsChanged {
		w.refreshCopy(payload.Data.Account)
	}
}

func (w *world) refreshCopy(id entitlement.AccountID) {
	w.audit.copies[id] = withoutCredits(w.audit.accounts[id].At(entitlement.At(w.now), nil))
}

// unheard lists the changes whose notifications have not reached the app.
func (a *audit) unheard() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.told)), func(change string) bool { return !a.outbox[a.told[change]] })
}
