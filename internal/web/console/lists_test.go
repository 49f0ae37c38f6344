package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// onThisMachine is the address of paidup dev. It is never dialled.
const onThisMachine = "http://127.0.0.1:8080"

// deployed is a visitor to a healthy stack, in which ann has subscribed and a first comparison has finished.
func deployed(t *testing.T) *site {
	s := signedIn(t)
	s.Buy("ann", sample.Pro)
	s.after(time.Hour)
	s.get("/console").expect(http.StatusOK, "All is well")
	return s
}

// after lets time pass, and then does what the schedule and the queue would.
func (s *site) after(d time.Duration) {
	s.Advance(d)
	if err := s.Reconciler.Tick(s.t.Context()); err != nil {
		s.t.Log("the reconciler failed:", err)
	}
	s.Drain()
}

func stripeAnswers(w *apptest.World, status int) {
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: status} })
}

func checked(name string, status health.Status) string {
	return fmt.Sprintf(`data-check="%s" data-status="%s"`, name, status)
}

// follow opens the first link whose tag or text holds the words.
func (p page) follow(words string) page {
	p.t.Helper()
	for _, link := range regexp.MustCompile(`<a [^>]*href="(/[^"]*)"[^>]*>[^<]*`).FindAllStringSubmatch(p.body, -1) {
		if strings.Contains(link[0], words) {
			return p.get(html.UnescapeString(link[1]))
		}
	}
	p.t.Fatalf("there is no link with %q in:\n%s", words, p.body)
	return p
}

// countOnEveryPage counts a text on this page and those after it.
func (p page) countOnEveryPage(text string) int {
	n := strings.Count(p.expect(http.StatusOK).body, text)
	if strings.Contains(p.body, `rel="next"`) {
		n += p.follow(`rel="next"`).countOnEveryPage(text)
	}
	return n
}

func expectCount(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %d, want %d", what, got, want)
	}
}

func TestTheOverviewIsGreenOnlyWhenAllIsWell(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*site)
		want    []string
	}{
		"the key is refused": {func(s *site) {
			stripeAnswers(s.World, http.StatusUnauthorized)
			for _, account := range []string{"bob", "cy", "dee"} {
				s.Buy(account, sample.Pro)
			}
			s.after(3 * time.Hour)
		}, []string{"Something is wrong", checked("Stripe", health.Problem), "Stripe refuses", checked("events", health.Problem), "waiting, the oldest"}},
		"Stripe is down and nothing waits": {func(s *site) { stripeAnswers(s.World, http.StatusServiceUnavailable) }, []string{"Stripe is not answering"}},
		"a dead letter": {func(s *site) {
			stripeAnswers(s.World, http.StatusBadRequest)
			s.Buy("bob", sample.Pro)
			s.Shop.Intercept(nil)
		}, []string{checked("dead letters", health.Problem), checked("events", health.Problem)}},
		"the app refuses notifications": {func(s *site) {
			s.Out.AppAnswers(http.StatusBadGateway)
			s.Buy("bob", sample.Pro)
			s.after(time.Hour)
		}, []string{checked("notifications", health.Problem)}},
		"deliveries fail": {func(s *site) {
			s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "bob"})
			s.Lose()
			s.Advance(2 * time.Minute)
		}, []string{checked("Stripe", health.Problem), "never arrived"}},
		"only the catch-up brings events": {func(s *site) {
			s.Advance(30 * time.Minute)
			s.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "bob"})
			s.Lose()
			s.after(30 * time.Minute)
		}, []string{checked("Stripe", health.Warning), "had to be fetched"}},
		"the last run is 39 days old": {func(s *site) {
			s.Advance(39 * apptest.Day)
			s.signIn("later", record.ScopeOperator)
		}, []string{checked("reconcile", health.Problem), "overdue"}},
		"a run stopped": {func(s *site) {
			stripeAnswers(s.World, http.StatusUnauthorized)
			_, _ = s.Reconciler.Compare(s.t.Context(), reconcile.Options{Kind: record.Reconcile})
			s.Shop.Intercept(nil)
			s.get("/console/reconcile").expect(http.StatusOK, "It has compared nothing").lacks("0 differences")
		}, []string{checked("reconcile", health.Problem), "stopped before it finished"}},
		"money without access": {func(s *site) { payForNoPlan(s.World, "bob") }, []string{checked("findings", health.Problem), "1 finding, and someone has paid"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := deployed(t)
			c.trouble(s)
			s.get("/console").expect(http.StatusOK, c.want...).lacks("All is well")
		})
	}
}

func TestARunThatComparedNothingSaysSo(t *testing.T) {
	s := signedIn(t)
	s.Settings.URL = onThisMachine
	s.get("/console/reconcile").submit("compare").expect(http.StatusOK, "Stripe had nothing to compare")
	s.get("/console").expect(http.StatusOK, checked("reconcile", health.NotChecked), "found nothing in Stripe to compare")
}

func payForNoPlan(w *apptest.World, account string) stripefake.Bought {
	defer w.Flush()
	return w.Shop.TakePayment(stripefake.Payment{Amount: 4900, Metadata: map[string]string{"account_id": account, "paidup_plan": "platinum"}})
}

// flagAccounts stores accounts that each have one finding, without the cost of buying anything.
func flagAccounts(t *testing.T, s *site, from, to int) {
	var writes []record.Write
	for i := from; i < to; i++ {
		id := fmt.Sprintf("cus_%04d", i)
		account := record.NewAccount(entitlement.AccountID(id))
		account.ID = entitlement.AccountID(id)
		account.Sources = []entitlement.Source{{ID: "sub_" + id, Kind: entitlement.KindSubscription, Problems: []entitlement.Problem{{Kind: entitlement.UnlinkedPayer, Subject: id}}}}
		writes = append(writes, record.Set(account), record.Set(record.FlagFor(account.ID, record.Rank{Worst: entitlement.UnlinkedPayer})))
		if len(writes) == record.MaxWrites || i == to-1 {
			s.Must(s.Store.Commit(t.Context(), writes...))
			writes = nil
		}
	}
}

func TestFindingsAreCountedAndPaged(t *testing.T) {
	t.Parallel()
	const article = `<article class="entry finding">`
	s := signedIn(t)
	flagAccounts(t, s, 0, 230)
	s.Buy("ann", sample.Unmapped)
	s.get("/console").expect(http.StatusOK, "231 findings").lacks("At least")
	all := s.get("/console/findings").expect(http.StatusOK, "231 findings")
	expectCount(t, "findings on every page", all.countOnEveryPage(article), 231)
	all.submit("filter", "kind", "unmapped_price").expect(http.StatusOK, "1 finding<", ">ann</a>")
	if one := all.submit("filter", "account", "cus_0007").expect(http.StatusOK, "1 finding<"); strings.Contains(one.url, "cus_0007") {
		t.Errorf("the account is in %s", one.url)
	}

	flagAccounts(t, s, 230, health.CountUpTo+5)
	s.get("/console").expect(http.StatusOK, "At least 1000 findings", "a price that gives nothing")
	last := s.get("/console/findings?skip=950").expect(http.StatusOK, "At least 1000 findings")
	expectCount(t, "findings from the 951st", last.countOnEveryPage(article), 56)
}

func TestAFindingLeadsToItsMendOrIsDismissed(t *testing.T) {
	t.Parallel()
	const ok = http.StatusOK
	s := signedIn(t)
	paid := payForNoPlan(s.World, "ann")
	list := s.get("/console/findings").expect(ok, "Paid, and has no access", ">ann</a>", "49.00 USD", "under paidup_plan", "dashboard.stripe.com/test/")
	list.follow("Open the account").expect(ok, paid.PaymentIntent)
	list = list.submit("sync-finding").expect(ok, "1 finding<")
	s.Shop.SetMetadata(paid.PaymentIntent, "paidup_plan", "lifetime")
	list.submit("sync-finding").expect(ok, "No finding is open")
	s.get("/console/audit").expect(ok, "<b>sync</b>", paid.PaymentIntent, "key:desk")

	payForNoPlan(s.World, "bob")
	list = s.get("/console/findings")
	list.submit("dismiss-finding", "reason", " ").expect(http.StatusBadRequest, "A reason is required")
	list.submit("dismiss-finding", "reason", "a <gift>").expect(ok, "Dismissed the finding", "No finding is open")
	list.submit("dismiss-finding", "reason", "again").expect(http.StatusBadRequest, "No open finding")
	list.submit("filter", "status", "dismissed").expect(ok, ">bob</a>", "Dismissed by key:desk", "a &lt;gift&gt;")
}

func TestEveryAuditEntryCanBeReached(t *testing.T) {
	t.Parallel()
	s := signedIn(t)
	_, err := s.Desk.Grant(t.Context(), support.GrantRequest{Account: "ann", Plan: "pro", For: "7d", Reason: "the first"}, "tester", "")
	s.Must(err)
	s.Advance(apptest.Day)
	s.signIn("later", record.ScopeOperator)
	for range 3 {
		var writes []record.Write
		for range 70 {
			writes = append(writes, record.Set(record.NewAudit(s.Now(), apptest.Tester, record.ActionLink, "sub_1", "ann")))
		}
		s.Must(s.Store.Commit(t.Context(), writes...))
	}
	all := s.get("/console/audit")
	expectCount(t, "links", all.countOnEveryPage("<b>link</b>"), 210)
	expectCount(t, "Ann's links", all.submit("filter", "account", "ann").countOnEveryPage("<b>link</b>"), 210)
	for _, filter := range [][]string{{"action", "grant"}, {"until", "2027-01-01"}, {"until", "2027-01-01", "account", "ann"}} {
		all.submit("filter", filter...).expect(http.StatusOK, "<b>grant</b> pro from 1 Jan 2027 until 8 Jan 2027").lacks("<b>link</b>", `rel="next"`)
	}
	all.submit("filter", "until", "soon").expect(http.StatusBadRequest)
}

func TestARepairSaysWhoGainedAndWhoLost(t *testing.T) {
	t.Parallel()
	const ok = http.StatusOK
	s := deployed(t)
	s.Shop.Mute(true)
	s.Shop.SetMetadata("sub_000001", "account_id", "bob")
	s.get("/console/reconcile").submit("compare").expect(ok, "will start within a minute", "about to start")
	s.after(time.Minute)
	last := s.get("/console/reconcile").expect(ok, "Last reconcile", "Compare now", "for another account",
		`>ann</a> <span class="effect bad">loses pro until 4 Feb 2027<`, `>bob</a> <span class="effect good">gains pro until 4 Feb 2027<`)
	s.get("/console").expect(ok, checked("reconcile", health.Warning), "<b>reconcile</b>")
	last.follow("1 Jan 2027, 10:00").expect(ok, "An earlier import").lacks("gains pro")
	s.after(time.Minute)
	expectCount(t, "runs", s.get("/console/reconcile").countOnEveryPage("?run="), 2)
	expectCount(t, "runs with differences", last.submit("filter", "status", "eventful").countOnEveryPage("?run="), 1)
	s.get("/console/reconcile?run=run_nope").expect(http.StatusNotFound)

	s.Must(s.Desk.Erase(t.Context(), "ann", "tester"))
	s.get("/console/reconcile").expect(ok, "An erased account").lacks(">ann<")
}

// failEvents makes one failed event for each account, and gives their ids.
func failEvents(w *apptest.World, accounts ...string) (ids []string) {
	for _, account := range accounts {
		sub := w.Buy(account, sample.Pro).Subscription
		w.Shop.Cancel(sub)
		event := w.Shop.TakeEvents()[0]
		stripeAnswers(w, http.StatusBadRequest)
		w.Deliver(event)
		w.Drain()
		w.Shop.Intercept(nil)
		ids = append(ids, event.ID)
	}
	return ids
}

func TestEventsAreDismissedAndReplayedTogether(t *testing.T) {
	t.Parallel()
	const ok = http.StatusOK
	s := signedIn(t)
	ids := failEvents(s.World, "ann", "bob", "cy", "dee")
	list := s.get("/console/events").expect(ok, "4 events", ">ann</a>", ">dee</a>", "4 messages")
	list.submit("filter", "account", "bob").expect(ok, ids[1]).lacks(ids[0])
	token := hiddenField.FindStringSubmatch(list.body)[2]
	post := func(route, reason string, events ...string) page {
		return s.send(http.MethodPost, "/console/"+route, url.Values{"token": {token}, "from": {"failed"}, "reason": {reason}, "event": events})
	}
	post("replay", "").expect(http.StatusBadRequest, "Tick at least one event")
	post("dismiss-events", "", ids[:2]...).expect(http.StatusBadRequest, "Give a reason", ids[1]+`" checked`)
	post("dismiss-events", "test data", ids[:2]...).expect(ok, "Dismissed 2 events")
	expectCount(t, "dead letters", s.DeadLetterCount(), 2)

	// A colleague's page still lists all four.
	post("replay", "", ids...).expect(ok, "Queued 2 events", "dealt with it meanwhile: 2 events").lacks("Dead letters")
	s.Drain()
	for i, want := range []record.EventStatus{record.Ignored, record.Ignored, record.Done, record.Done} {
		if got := s.Event(ids[i]).Status; got != want {
			t.Errorf("%s is %s, want %s", ids[i], got, want)
		}
	}
	list.submit("filter", "status", "ignored").expect(ok, ids[0], "Dismissed after failing")
}

func TestEveryEventCanBeReached(t *testing.T) {
	t.Parallel()
	s := signedIn(t)
	var writes []record.Write
	for i := range 60 {
		event := record.NewEvent(fmt.Sprint("evt_", i))
		event.Status, event.Received = record.Failed, entitlement.At(s.Now())
		writes = append(writes, record.Set(event))
	}
	s.Must(s.Store.Commit(t.Context(), writes...))
	expectCount(t, "events", s.get("/console/events").expect(http.StatusOK, "60 events").countOnEveryPage(`name="only"`), 60)
}
