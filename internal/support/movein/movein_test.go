package movein_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/cli/csvfile"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const plans = `
free: {projects: 1}
plans:
  basic: {match: [prod_Basic], features: {export: true, tokens: {credits: 100, every: month}}}
  pro: {match: [prod_Pro, price_ProYearly], features: {export: true, tokens: {credits: 1000, every: month}}}
  seats: {match: [prod_Seat], features: {seats: quantity, projects: 50}}
  pack: {match: [price_Pass30], features: {tokens: {credits: 500}}}
`

type world struct {
	*apptest.World
	t *testing.T
}

func open(t *testing.T) world {
	c, err := catalog.Parse("plans", []byte(plans))
	if err != nil {
		t.Fatal(err)
	}
	w := world{apptest.New(t, func(o *local.Options) { o.Catalog = &c }), t}
	_, err = w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Import})
	w.Must(err)
	return w
}

func (w world) rows(lines []string) []movein.Row {
	path := filepath.Join(w.t.TempDir(), "file.csv")
	w.Must(os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	file, err := csvfile.LoadHoldings(path)
	w.Must(err)
	return file.Rows
}

func quiet(string, int, int) {}

func (w world) grant(key string, lines ...string) (movein.Granted, error) {
	// Each run has an operator and a reason of its own.
	by := record.Actor{Operator: w.t.TempDir(), Reason: w.t.TempDir()}
	return w.Mover.Grant(w.t.Context(), w.rows(lines), movein.GrantOptions{By: by, Key: key, Progress: quiet})
}

func (w world) expectDifferences(want []string, lines ...string) {
	w.t.Helper()
	c, err := w.Mover.Compare(w.t.Context(), w.rows(lines), quiet)
	w.Must(err)
	var got []string
	for _, d := range c.Differences {
		text := string(d.Account) + " " + string(d.Cause)
		for _, change := range d.Changes {
			text += ", " + change.Feature + " " + string(change.Effect)
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Error(diff)
	}
}

func (w world) balance(account string) int64 { return w.Access(account).Features["tokens"].Balance }

func (w world) spend(amount int64) {
	_, err := w.Credits.Spend(w.t.Context(), engine.Spend{Account: "ann", Feature: "tokens", Amount: amount, Key: fmt.Sprint(amount)})
	w.Must(err)
}

func TestCompareFindsWhatDiffersAndNothingElse(t *testing.T) {
	w := open(t)
	for _, account := range []string{"ann", "dated", "longer", "shorter", "small", "unlisted", "by_price"} {
		w.Buy(account, sample.Pro)
	}
	w.spend(1000)
	w.Buy("packs", sample.Pass)
	w.Shop.Refund(w.Buy("refunded", sample.Basic).Charge, 0)
	for _, account := range []string{"team", "bigger_team"} {
		w.Shop.CheckOut(stripefake.Checkout{Items: []stripefake.Item{{Price: sample.Seat, Quantity: 5}}, ClientReferenceID: account})
	}
	w.Flush()
	w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Seat), ClientReferenceID: "lost"})
	w.Lose()
	w.AWS.Take()

	w.expectDifferences([]string{
		"bigger_team has_access, seats lower limit",
		"comped never_paid, export loses, tokens loses",
		"longer has_access, export ends sooner, tokens ends sooner",
		"lost event_never_came, projects lower limit, seats loses",
		"refunded refunded, export loses, tokens loses",
		"shorter has_access, export ends later, tokens ends later",
		"small has_access, tokens more credits",
		"unlisted has_access, export gains, tokens gains",
	}, "account,plan,until,quantity",
		"ann,Pro", "by_price,price_ProYearly", "dated,price_ProMonthly,2027-02-01", "team,seats", "nobody,free", "gone,pro,2026-12-01",
		"bigger_team,seats,,6", "comped,pro", "longer,pro,forever", "lost,seats", "refunded,basic", "shorter,pro,2027-01-20", "small,basic")
	if calls := w.AWS.Take(); slices.ContainsFunc(calls, func(call string) bool { return !strings.Contains(call, "Get") && call != "Query" }) {
		t.Errorf("a comparison made the calls %v", calls)
	}
}

func TestAFileOfFeaturesCoversOnlyThose(t *testing.T) {
	w := open(t)
	w.Buy("ann", sample.Pro)
	w.Buy("bob", sample.Seat)
	w.Buy("cy", sample.Pass)
	w.expectDifferences(nil, "account,feature", "bob,seats")
	w.expectDifferences([]string{"bob has_access, projects lower limit"}, "account,feature,value", "bob,projects,60", "dee,,", "eve,projects,1")
	w.expectDifferences([]string{"ann has_access, tokens more credits", "cy has_access, tokens more credits"}, "account,feature,balance", "ann,tokens,999")
	w.expectDifferences([]string{"cy has_access, tokens fewer credits"}, "account,feature,credits", "ann,tokens,999", "cy,tokens,501")
}

func TestAFileIsGrantedWholeOrNotAtAll(t *testing.T) {
	w := open(t)
	bad := map[string]string{
		"bob,gold":                 `no plan "gold"`,
		"cy,,token,5":              `no feature "token"`,
		"dee,,export,5":            "is not credits",
		"eve,,tokens":              "needs credits or a balance",
		"fay,,projects":            "comes in amounts",
		"gus,free":                 "gives nothing",
		"hal,pro,,,2026-12-31":     "in the past",
		"ann,,tokens,5,2028-01-01": "line 2 gives ann the same thing",
		"ian,,,5":                  "the feature is empty",
	}
	for row, want := range bad {
		_, err := w.grant("", "account,plan,feature,credits,until", "ann,,tokens,5,2028-01-01", row)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %q", row, err, want)
		}
	}
	w.Expect("ann", "tokens", "none")
}

func TestNothingIsGrantedTwice(t *testing.T) {
	w := open(t)
	subscription := w.Buy("ann", sample.Pro).Subscription
	file := []string{"account,plan,feature,credits,balance,until", "ann,,tokens,500,1100", "bob,,tokens,5,,2028-01-01", "bob,,tokens,7", "007,pro,,,,2027-03-04", "cy,,tokens,0,0"}
	first, err := w.grant("", file...)
	if w.Must(err); first.Grants != 4 || first.Balances != 2 || w.balance("ann") != 1100 || w.balance("bob") != 12 {
		t.Errorf("got %+v, with balances of %d and %d", first, w.balance("ann"), w.balance("bob"))
	}
	w.Expect("007", "export", "2027-03-04 23:59:59")
	w.Expect("7", "export", "none")

	w.spend(50)
	w.Buy("cy", sample.Pass)
	slices.Reverse(file[1:])
	again, err := w.grant("", file...)
	if w.Must(err); again.Already != 6 || w.balance("ann") != 1050 || w.balance("bob") != 12 || w.balance("cy") != 500 {
		t.Errorf("got %+v, with balances of %d, %d and %d", again, w.balance("ann"), w.balance("bob"), w.balance("cy"))
	}
	for _, changed := range []string{"ann,,tokens,400", "ann,,tokens,500,,2029-01-01", "ann,,tokens,,900"} {
		if _, err := w.grant("", file[0], changed); err == nil || !strings.Contains(err.Error(), "a file has already") {
			t.Errorf("%s: got %v", changed, err)
		}
	}
	_, err = w.grant("apology", file[0], "bob,,tokens,7")
	if w.Must(err); w.balance("bob") != 19 {
		t.Errorf("under a new key, bob has %d", w.balance("bob"))
	}

	// What was used came out of the month's lot, and the 500 that last are whole.
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(subscription))
	w.Shop.Pay(w.Shop.Renew(subscription))
	if w.Flush(); w.balance("ann") != 1500 {
		t.Errorf("after the renewal, ann has %d", w.balance("ann"))
	}
}

func TestAFileThatIsCutOffAtAnyCallIsFinishedByRunningItAgain(t *testing.T) {
	w := open(t)
	for cut, finished := int64(0), false; !finished; cut++ {
		less, more := fmt.Sprint("less", cut), fmt.Sprint("more", cut)
		file := []string{"account,plan,feature,credits,balance", less + ",basic,tokens,30,70", more + ",,tokens,,40"}
		var calls atomic.Int64
		w.AWS.Break(func(string) apptest.Fault {
			if calls.Add(1) > cut {
				return apptest.Unreachable
			}
			return apptest.NoFault
		})
		_, err := w.grant("", file...)
		finished = err == nil
		w.AWS.Break(nil)
		_, err = w.grant("", file...)
		w.Must(err)
		if got := w.Access(less).Features["tokens"]; got.Balance != 70 || len(got.Sources) != 1 || w.balance(more) != 40 {
			t.Fatalf("cut after %d calls: got %+v and %d", cut, got, w.balance(more))
		}
	}
}
