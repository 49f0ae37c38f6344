package frozen

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/cli"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/migrate/walk"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (u *upgraded) state() *record.Upgrade {
	state, err := record.ReadUpgrade(u.t.Context(), u.Store)
	u.Must(err)
	return state
}

func (u *upgraded) expectCheck(status health.Status, detail string) {
	u.t.Helper()
	check, err := u.Health.Upgrade(u.t.Context())
	if err != nil || check.Status != status || !strings.Contains(check.Detail, detail) {
		u.t.Errorf("the check gave %+v, %v; want %s and %q", check, err, status, detail)
	}
}

func (u *upgraded) findings(kind entitlement.ProblemKind) (subjects []string) {
	found, err := u.Findings.List(u.t.Context(), findings.Query{Kind: kind})
	u.Must(err)
	for _, f := range found {
		subjects = append(subjects, f.Subject)
	}
	return subjects
}

// expectOnlyCorrections checks that the corrected accounts, and no others, are listed and have a new notification.
func (u *upgraded) expectOnlyCorrections(report walk.Report) {
	u.t.Helper()
	var listed, notified []string
	for _, c := range report.Corrections {
		listed = append(listed, string(c.Account))
	}
	for n, err := range record.Each[record.Notification](u.t.Context(), u.Store, u.Store.List(u.t.Context(), record.Range{List: record.Outbox})) {
		u.Must(err)
		if !slices.ContainsFunc(u.rows, func(r row) bool { return r.key() == n.Key }) {
			notified = append(notified, string(n.Data.Account))
		}
	}
	u.Expect("given-up", "export", "2027-04-01 09:00")
	equal(u.t, "the walk has finished", report.Finished, true)
	corrected := slices.DeleteFunc(slices.Clone(corrected), func(id string) bool { return !slices.Contains(accounts(u.format), id) })
	equal(u.t, "accounts listed", slices.Sorted(slices.Values(listed)), corrected)
	equal(u.t, "accounts notified", slices.Sorted(slices.Values(notified)), corrected)
}

func TestTheAnswersHoldBeforeDuringAndAfterTheWalk(t *testing.T) {
	eachFormat(t, func(t *testing.T, u *upgraded) {
		u.expectTheSameAnswers("before the walk")
		u.Must(u.Upgrade.Run(t.Context(), walk.Options{AtOnce: true, Progress: func(state record.Upgrade) {
			u.expectTheSameAnswers(fmt.Sprintf("before the step %q", state.Step), u.walked()...)
		}}))
		u.expectOnlyCorrections(u.walk())

		report, err := u.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Reconcile})
		u.Must(err)
		equal(t, "differences from Stripe", report.Differences, nil)
		equal(t, "drift", u.Out.Sum(metric.Drift), 0)
		u.expectTheSameAnswers("after a comparison", u.walked()...)
	})
}

// mortal is a store whose process dies just after one of its commits.
type mortal struct {
	record.Store
}

type lifeKey struct{}

// life is how many more commits a process gets.
type life struct {
	commits int
	die     context.CancelFunc
	// last is the commit that it died after.
	last []record.Write
}

func (m mortal) Commit(ctx context.Context, writes ...record.Write) error {
	err := m.Store.Commit(ctx, writes...)
	if l, ok := ctx.Value(lifeKey{}).(*life); ok && err == nil {
		if l.commits--; l.commits == 0 {
			l.last = writes
			l.die()
			return context.Canceled
		}
	}
	return err
}

// Each run gets one commit more than the last, until the cursor moves, so the walk is killed after every write that it makes.
func TestTheWalkCanBeKilledAfterAnyWrite(t *testing.T) {
	killable := func(o *local.Options) {
		ports := o.Ports
		o.Ports = func(p *app.Ports) {
			ports(p)
			p.Store, p.Workers = mortal{p.Store}, 1
		}
	}
	eachFormat(t, func(t *testing.T, u *upgraded) {
		kills, commits := 0, 1
		for state := u.state(); !state.Finished(); kills++ {
			ctx, die := context.WithCancel(t.Context())
			l := &life{commits: commits, die: die}
			err := u.Upgrade.Run(context.WithValue(ctx, lifeKey{}, l), walk.Options{AtOnce: true})
			if die(); err != nil && !errors.Is(err, context.Canceled) || kills > 1000 {
				t.Fatalf("kill %d gave %v", kills, err)
			}
			before := state
			state = u.state()
			// A purchase that has been read is not read again. The rest of a page is done from its start.
			read := slices.ContainsFunc(l.last, func(w record.Write) bool {
				_, is := w.Record.(*record.Purchase)
				return is && w.Op == record.OpPut
			})
			if commits++; state.Rev != before.Rev || read {
				commits = 1
			}
			ids := accounts(u.format)
			if state.Rev == before.Rev { // Within a page, only the accounts just written to are asked about.
				ids = slices.DeleteFunc(ids, func(id string) bool {
					partition := record.Within(entitlement.AccountID(id)).Partition
					return !slices.ContainsFunc(l.last, func(w record.Write) bool { return w.Record.Header().Key.Partition == partition })
				})
			}
			u.expectTheSameOf(ids, fmt.Sprint("after kill ", kills), u.walked()...)
			if t.Failed() {
				return
			}
		}
		t.Logf("killed %d times", kills)
		u.expectOnlyCorrections(u.walk())
	}, killable)
}

func TestTheReconcilerWalksOnceTheDeployHasSettled(t *testing.T) {
	eachFormat(t, func(t *testing.T, u *upgraded) {
		current, err := u.Reader.Catalog(t.Context())
		u.Must(err)
		equal(t, "other_payments", current.Policy.OtherPayments, entitlement.Report)
		next := current.Catalog
		next.Policy.PendingPayment++

		u.Must(u.Reconciler.Tick(t.Context()))
		u.expectCheck(health.Warning, "waiting for the deploy")
		if _, err := u.Rollout.Push(t.Context(), next, rollout.Options{By: apptest.Tester}); !errors.Is(err, rollout.ErrUpgrading) {
			t.Errorf("a push during the upgrade gave %v", err)
		}
		u.Shop.Advance(walk.Settle + 20*time.Minute)
		u.expectCheck(health.Problem, "has not moved")
		u.Must(u.Reconciler.Tick(t.Context()))
		u.expectCheck(health.Warning, "has finished, and corrected the access of")

		u.Shop.ResetCalls()
		u.walk()
		equal(t, "calls to Stripe by a finished walk", u.Shop.Calls(), 0)
		outcome, err := u.Rollout.Push(t.Context(), next, rollout.Options{By: apptest.Tester})
		u.Must(err)
		equal(t, "what a push that changes nothing does", outcome.Impact.Changes, nil)
	})
}

func TestANewTableNeedsNoWalk(t *testing.T) {
	t.Parallel()
	u := &upgraded{World: apptest.New(t), t: t}
	for range 2 {
		u.expectCheck(health.OK, "up to date")
		u.Must(u.Reconciler.Tick(t.Context()))
	}
	equal(t, "a walk was begun", u.state().Exists(), false)
}

func TestALaterUpgradeWalksAgain(t *testing.T) {
	t.Parallel()
	u := open(t, 1)
	u.walk()
	state := u.state()
	state.Reached, state.Target = record.Format-1, record.Format-1
	p, err := record.Fetch(t.Context(), u.Store, record.NewPurchase("sub_000001"))
	u.Must(err)
	p.Stale = true
	u.Must(u.Store.Commit(t.Context(), record.Put(state), record.Put(p)))

	var steps []string
	u.Must(u.Upgrade.Run(t.Context(), walk.Options{AtOnce: true, Progress: func(state record.Upgrade) { steps = append(steps, state.Step) }}))
	equal(t, "what is left after each page", steps, []string{""})
	p, err = record.Fetch(t.Context(), u.Store, record.NewPurchase(p.ID))
	u.Must(err)
	equal(t, "stale", p.Stale, false)
}

func TestASubscriptionThatStripeCannotServeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	u := open(t, 2)
	u.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if strings.HasSuffix(r.URL.Path, "/sub_000001") {
			return &stripefake.Fault{Status: http.StatusTooManyRequests}
		}
		return nil
	})
	tries := 1
	for ; u.Upgrade.Run(t.Context(), walk.Options{AtOnce: true}) != nil; tries++ {
		u.expectCheck(health.Problem, "stopped while reading subscriptions again")
	}
	equal(t, "tries", tries, 11)
	equal(t, "findings", u.findings(findings.UnreadablePurchase), []string{"ch_gone", "sub_000001"})
	u.expectTheSameAnswers("with one unread", u.walked()...)

	u.Shop.Intercept(nil)
	_, err := u.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Reconcile})
	u.Must(err)
	equal(t, "it is still a finding after a comparison", slices.Contains(u.findings(findings.UnreadablePurchase), "sub_000001"), false)
}

func TestALinkMovesAStalePurchaseAsItWasDecided(t *testing.T) {
	eachFormat(t, func(t *testing.T, u *upgraded) {
		// No rule gives this end, so it can only have been carried over.
		linked, err := record.Fetch(t.Context(), u.Store, record.NewAccount("linked"))
		u.Must(err)
		linked.Sources[0].Until = linked.Sources[0].Until.Add(time.Hour)
		u.Must(u.Store.Commit(t.Context(), record.Put(linked)))
		p, err := record.Fetch(t.Context(), u.Store, record.NewPurchase(linked.Sources[0].ID))
		u.Must(err)

		u.Must(u.Desk.Link(t.Context(), p.Customer, "heir", apptest.Tester))
		u.Expect("linked", "export", "none")
		u.Expect("heir", "export", "2028-01-04 10:00")
		u.walk()
		u.Expect("heir", "export", "2028-01-04 09:00")
	})
}

func TestErasureFindsEveryNameBeforeAndAfterTheWalk(t *testing.T) {
	for _, walked := range []bool{false, true} {
		t.Run(fmt.Sprint("walked ", walked), func(t *testing.T) {
			eachFormat(t, func(t *testing.T, u *upgraded) {
				if walked {
					u.walk()
				}
				u.Must(u.Desk.Erase(t.Context(), "upgraded", "tester"))
				for _, r := range scan(t, u.World) {
					raw, err := record.Fetch(t.Context(), u.Store, &migrated{Meta: record.Meta{Key: r.key()}})
					if u.Must(err); strings.Contains(string(raw.RawMessage), `"upgraded"`) {
						t.Errorf("the id is still in %v", r.key())
					}
				}
			})
		})
	}
}

func TestTheWalkAddsWhatFormat1Lacked(t *testing.T) {
	t.Parallel()
	u := open(t, 1)
	ctx := t.Context()
	u.walk()
	u.Chores()

	passes, err := record.Fetch(ctx, u.Store, record.NewAccount("passes"))
	u.Must(err)
	equal(t, "sources left in a record that had one live and seven ended", len(passes.Sources), 1+record.KeptEnded)

	payers, err := record.Collect[record.PaidBy](ctx, u.Store, u.Store.List(ctx, record.PaidByPayer(entitlement.PayerOf("guest@example.com"))), 0)
	u.Must(err)
	equal(t, "orders listed under the guest", len(payers), 1)
	claimed, err := u.Accounts.Claim(ctx, account.Claim{Account: "guest", Email: "guest@example.com"}, "tester")
	u.Must(err)
	equal(t, "purchases claimed", len(claimed), 1)

	ringing, err := u.Reader.Ringing(ctx)
	u.Must(err)
	equal(t, "payments that give nothing under report", len(u.findings(entitlement.PaidWithoutAccess)), 1)
	equal(t, "accounts that ring for money", ringing.Accounts, 0)

	export, err := u.Desk.Export(ctx, "granted")
	u.Must(err)
	u.Shop.Refund(export.Grants[0].Cited.Charge, 0)
	u.Flush()
	equal(t, "grants whose payment was reversed", u.findings(entitlement.GrantPaymentReversed), []string{export.Grants[0].ID})

	licensed, err := u.Desk.Export(ctx, "licensed")
	u.Must(err)
	u.Shop.Refund(licensed.Purchases[0].Payments[0].Charge, 1)
	u.Flush()
	u.Expect("licensed", "seats", "2036-12-29 09:00") // Its quantity still lengthens it, as when it was sold.

	explanation, err := u.Explainer.Explain(ctx, "disputed")
	u.Must(err)
	equal(t, "the oldest entry of a history", explanation.Story[len(explanation.Story)-1].What, "First seen, paid.")
}

func TestTheCommandListsTheCorrections(t *testing.T) {
	t.Parallel()
	u := open(t, 2)
	upgrade := func(wantCode int, want ...string) {
		t.Helper()
		env := map[string]string{}
		for _, line := range u.Settings.Env() {
			name, value, _ := strings.Cut(line, "=")
			env[name] = value
		}
		var out strings.Builder
		code := cli.Run(t.Context(), cli.Process{Stdout: &out, Stderr: &out, Getenv: func(name string) string { return env[name] }}, []string{"upgrade"})
		t.Log(out.String())
		if code != wantCode || slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(out.String(), text) }) {
			t.Errorf("paidup upgrade exited %d; want %d, and %q", code, wantCode, want)
		}
	}
	upgrade(1, "starts 15 minutes after the deploy")
	u.walk()
	upgrade(0, "up to date", "given-up", "nothing", "1 × pro until 1 Apr 2027")
}
