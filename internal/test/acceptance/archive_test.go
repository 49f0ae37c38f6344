package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func annsRecord(t *testing.T, w *apptest.World) *record.Account {
	t.Helper()
	account, err := record.Fetch(t.Context(), w.Store, record.NewAccount("ann"))
	w.Must(err)
	return account
}

// fillWithExpiredGrants stores ann full, and due for nothing.
func fillWithExpiredGrants(t *testing.T, w *apptest.World) {
	t.Helper()
	now, account := entitlement.At(w.Now()), record.NewAccount("ann")
	var sources []entitlement.Source
	for n := range entitlement.Time(entitlement.MaxSources) {
		sources = append(sources, entitlement.Source{
			ID: fmt.Sprint("gr_", n), Kind: entitlement.KindGrant, Holdings: []entitlement.Holding{{Plan: "pro", Quantity: 1}},
			Decision: entitlement.Decision{Rule: entitlement.RuleGranted, Start: now - n - 100, Until: now - n - 1},
		})
	}
	account.ID, account.Version, account.Catalog, account.Access = "ann", 1, 1, entitlement.Combine(sources, sample.Catalog())
	account.Announced, account.Rechecked = now, now
	w.Must(w.Store.Commit(t.Context(), record.Put(neverDue{account})))
}

type neverDue struct{ *record.Account }

func (a neverDue) Place() record.Place {
	return record.Place{List: record.Accounts, Order: record.Sortable(a.Catalog)}
}

func TestExpiredGrantsLeaveRoomForASubscription(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	fillWithExpiredGrants(t, w)
	w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", "2027-02-04 09:00")
	equal(t, "dead letters", w.DeadLetterCount(), 0)
}

// TestArchivedPassesStillStack buys each 30-day pass ten days early, so that all twelve are one run.
func TestArchivedPassesStillStack(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	first := w.Buy("ann", sample.Pass)
	w.Advance(20 * apptest.Day)
	for range 11 {
		w.Buy("ann", sample.Pass)
		w.Advance(30 * apptest.Day)
		w.Chores()
	}
	w.Expect("ann", "export", "2027-12-27 09:00")
	equal(t, "sources in the record", len(annsRecord(t, w).Sources), record.KeptEnded+1)
	equal(t, "purchases in the export", len(export(t, w, "ann").Purchases), 12)
	equal(t, "the first source of an earlier answer", w.AccessAt("ann", apptest.Start).Features["export"].Sources[0], first.Session)
	w.AWS.Take()
	w.Access("ann")
	equal(t, "the calls of a check", w.AWS.Take(), []string{"GetItem"})

	refund := w.Shop.Refund(first.Charge, 1500)
	w.Flush()
	w.Expect("ann", "export", "none")
	w.Shop.SetRefundStatus(refund, "failed")
	w.Flush()
	w.Expect("ann", "export", "2027-12-27 09:00")
	link(t, w, first.Session, "bob")
	w.Expect("ann", "export", "none")
	equal(t, "purchases left in the export", len(export(t, w, "ann").Purchases), 11)

	w.Must(w.Desk.Erase(t.Context(), "ann", "tester"))
	table := fmt.Sprint(dump(t, w))
	equal(t, "the table holds an archive", strings.Contains(table, "ended#"), false)
	equal(t, "purchases marked as erased", strings.Count(table, `"erased":true`), 11)
}

func TestAnArchivedPurchaseComesBack(t *testing.T) {
	t.Parallel()
	for name, revive := range map[string]func(w *apptest.World, dispute string){
		"when its dispute is won": func(w *apptest.World, dispute string) { w.Shop.SetDisputeStatus(dispute, "won"); w.Flush() },
		"under another policy":    func(w *apptest.World, _ string) { push(t, w, "policy: {lost_dispute: keep}") },
	} {
		t.Run(name, func(t *testing.T) {
			w := apptest.New(t)
			order := w.Buy("ann", sample.Lifetime)
			dispute := w.Shop.Dispute(order.Charge)
			w.Shop.SetDisputeStatus(dispute, "lost")
			for range record.KeptEnded {
				w.Buy("ann", sample.Pass)
			}
			w.Advance(200 * apptest.Day)
			w.Chores()
			_, kept := annsRecord(t, w).Source(order.Session)
			equal(t, "the order is in the record", kept, false)
			contains(t, "explain", explained(t, w, order.Session).Purchases[0].Reason, "was lost")
			_, page := w.Call(http.MethodGet, "/v1/account?account=ann", w.APIKey, "")
			contains(t, "the billing page", page, order.Session)

			revive(w, dispute)
			w.Expect("ann", "export", "never")
		})
	}
}

// TestCase66APackADay runs for twenty days, by when nothing differs from one day to the next. The benchmark runs for ten years.
func TestCase66APackADay(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	var firstSize int
	var firstSpend string
	for day := range 20 {
		c.Buy("ann", packPrice)
		c.has("ann", 500)
		c.AWS.Take()
		c.Access("ann")
		spend := c.spend(500)
		equal(t, "the calls of a check and a spend", c.AWS.Take(), []string{"GetItem", "BatchGetItem", "TransactWriteItems"})
		body, err := json.Marshal(annsRecord(t, c.World))
		c.Must(err)
		if day == 1 {
			firstSize, firstSpend = len(body), spend
		} else if day > 1 && len(body) > firstSize+10 {
			t.Fatalf("on day %d the record has %d bytes; on the second it had %d", day, len(body), firstSize)
		}
		c.Shop.Advance(24 * time.Hour)
	}
	equal(t, "a release to a pack that has left the record", c.release("", firstSpend, 30).Balance, 30)
	c.spend(30)
	_, err := c.pushWith(strings.Replace(creditPlans, "500, expires", "510, expires", 1), rollout.Options{Retroactive: true})
	c.Must(err)
	c.has("ann", 200)
}

func TestExplainSaysWhereTheCreditsWent(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	status, _ := c.Call(http.MethodPost, "/v1/grants", c.APIKey, `{"account":"ann","features":{"tokens":{"credits":200}},"quantity":2,"for":"30d","reason":"sorry"}`)
	equal(t, "the grant's status", status, http.StatusCreated)
	pack := c.Buy("ann", packPrice)
	c.spend(500)
	c.Shop.Refund(pack.Charge, 5000)
	c.Flush()
	x := explained(t, c.World, "ann")
	var lots []string
	for _, lot := range x.Credits[0].Lots {
		lots = append(lots, fmt.Sprintf("%s: %d of %d", lot.State, lot.Spent, lot.Credits))
	}
	equal(t, "the lots", lots, []string{"usable: 400 of 400", "revoked: 100 of 500"})
	contains(t, "the first note", x.Notes[0].Text, "no tokens left")
}
