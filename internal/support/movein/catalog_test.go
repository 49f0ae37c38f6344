package movein_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func (w world) push(yaml string, force bool) (rollout.Outcome, error) {
	c, err := catalog.Parse("catalog.yaml", []byte(yaml))
	w.Must(err)
	again, err := catalog.Parse("shown.yaml", catalog.Render(c))
	if w.Must(err); string(catalog.Render(again)) != string(catalog.Render(c)) {
		w.t.Errorf("the catalogue does not read back as it is shown:\n%s", catalog.Render(c))
	}
	return w.Rollout.Push(w.t.Context(), again, rollout.Options{By: apptest.Tester, Force: force})
}

func (w world) expectOwner(want string, others ...string) {
	w.t.Helper()
	for _, account := range others {
		if _, has := w.Access(account).Features["export"]; has != (account == want) {
			w.t.Errorf("the purchase should be %s's, and %s having it is %t", want, account, has)
		}
	}
}

func TestAccountFromSaysWhichNamesCount(t *testing.T) {
	w := open(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "team"}})
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: "user", Metadata: map[string]string{"account_id": "project"}})
	w.Flush()
	all := []string{"team", "user", "project"}
	w.expectOwner("project", all...)

	outcome, err := w.push("account_from: [customer]"+plans, false)
	if _, drastic := errors.AsType[*rollout.DrasticError](err); !drastic || outcome.Impact.Moved != 1 {
		t.Errorf("got %+v, %v", outcome, err)
	}
	for _, step := range [][2]string{{"[customer, metadata]", "team"}, {"[client_reference_id, metadata]", "user"}, {"metadata", "project"}} {
		_, err := w.push("account_from: "+step[0]+plans, true)
		w.Must(err)
		w.expectOwner(step[1], all...)
	}
	_, err = w.Rollout.Rollback(t.Context(), rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
	w.expectOwner("user", all...)

	// A name that does not count gives nothing even if it is the only one, and a person's link always counts.
	_, err = w.push("account_from: [metadata]"+plans, true)
	w.Must(err)
	bought := w.Buy("visitor", sample.Pro)
	w.expectOwner(bought.Customer, "visitor", bought.Customer)
	w.Must(w.Desk.Link(t.Context(), bought.Customer, "linked", apptest.Tester))
	w.expectOwner("linked", "visitor", "linked")

	w.Must(w.Desk.Writer.Erase(t.Context(), "user", "tester"))
	_, err = w.push("account_from: [client_reference_id, metadata]"+plans, true)
	w.Must(err)
	w.expectOwner("project", all...)
}

func TestTheReconcilerFinishesAMoveThatAPushBegan(t *testing.T) {
	w := open(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "team"}})
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: "user"})
	w.Flush()
	stored := false
	w.AWS.Break(func(operation string) apptest.Fault {
		if stored {
			return apptest.Unreachable
		}
		stored = strings.HasPrefix(operation, "TransactWrite")
		return apptest.NoFault
	})
	if _, err := w.push("account_from: [customer]"+plans, true); err == nil {
		t.Fatal("the push was not cut off")
	}
	w.AWS.Break(nil)
	w.expectOwner("user", "user", "team")
	w.Chores()
	w.expectOwner("team", "user", "team")
}

// beforePaidup is a shop that sold two packs and a subscription a day before paidup was installed with a catalogue.
func beforePaidup(t *testing.T, yaml string) world {
	w := world{apptest.New(t), t}
	_, err := w.push(yaml, true)
	w.Must(err)
	for _, price := range []string{sample.Pass, sample.Pro} {
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: "ann"})
	}
	w.Shop.TakePayment(stripefake.Payment{Amount: 500, Metadata: map[string]string{"account_id": "ann", "paidup_plan": "pack"}})
	w.Lose()
	w.Advance(apptest.Day)
	w.Chores()
	return w
}

func (w world) load(o reconcile.Options) error {
	_, err := w.Reconciler.Compare(w.t.Context(), o)
	return err
}

func TestAnImportDoesNotRefillOldPacks(t *testing.T) {
	w := beforePaidup(t, plans)
	for _, kind := range []record.RunKind{record.Import, record.Reconcile} {
		if err := w.load(reconcile.Options{Kind: kind}); !errors.Is(err, engine.OldPacksError(2)) || w.balance("ann") != 1000 {
			t.Errorf("%s: got %v, and a balance of %d", kind, err, w.balance("ann"))
		}
	}
	if _, err := w.grant("", "account,feature,balance", "ann,tokens,5"); err == nil || !strings.Contains(err.Error(), "let paidup import finish") {
		t.Errorf("before the import, a balance gave %v", err)
	}
	if err := w.load(reconcile.Options{Kind: record.Import, DryRun: true}); !errors.As(err, new(engine.OldPacksError)) {
		t.Errorf("a dry run gave %v", err)
	}
	w.Buy("ann", sample.Pass)
	for _, step := range []struct {
		from string
		want int64
	}{{"2027-01-02", 1500}, {"always", 2500}, {"2027-01-02T09:00:01Z", 1000}, {"2027-01-02", 1500}} {
		_, err := w.push("credits_from: "+step.from+plans, true)
		w.Must(errors.Join(err, w.load(reconcile.Options{Kind: record.Import})))
		if got := w.balance("ann"); got != step.want {
			t.Errorf("from %s, the balance is %d; want %d", step.from, got, step.want)
		}
	}
	if found, err := w.Findings.Scan(t.Context(), findings.Query{}); err != nil || len(found.Findings) > 0 {
		t.Errorf("got the findings %+v, %v", found, err)
	}
	x, err := w.Explainer.Explain(t.Context(), "ann")
	if w.Must(err); !slices.ContainsFunc(x.Diagnoses, func(d explain.Diagnosis) bool { return strings.Contains(d.Summary, "credits_from") }) {
		t.Errorf("explain does not say why the old packs give nothing: %+v", x.Diagnoses)
	}
}

func TestAPushDoesNotRefillOldPacks(t *testing.T) {
	w := beforePaidup(t, strings.Replace(plans, "{tokens: {credits: 500}}", "{}", 1))
	w.Must(w.load(reconcile.Options{Kind: record.Import}))
	if _, err := w.push(plans, true); err == nil || !strings.HasPrefix(err.Error(), "2 packs ") || w.balance("ann") != 1000 {
		t.Errorf("got %v, and a balance of %d", err, w.balance("ann"))
	}
	// Those that have expired give nothing, and so stop nothing.
	_, err := w.push(strings.Replace(plans, "{credits: 500}", "{credits: 500, expires: 12h}", 1), true)
	w.Must(err)
}

func TestMetadataNamesThePlanWhereNoMatchDoes(t *testing.T) {
	w := open(t)
	named := func(plan string) map[string]string { return map[string]string{"paidup_plan": plan} }
	w.Shop.AddPrice(stripefake.Price{ID: "price_Named", Amount: 100, Interval: stripefake.Month, Metadata: named("basic")})
	w.Shop.AddPrice(stripefake.Price{ID: "price_Once", Amount: 100, Metadata: named("pack")})
	w.Shop.AddPrice(stripefake.Price{ID: "price_Deal", Amount: 20000, Interval: stripefake.Month, Inline: true})
	subscribe := func(account, price, plan string) string {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account, SubscriptionMetadata: named(plan)}).Subscription
	}
	w.Buy("by_price", "price_Named")
	w.Buy("order", "price_Once")
	subscribe("matched", sample.Basic, "pro")
	subscribe("mistyped", sample.Unmapped, "gold")
	subscribe("paid", sample.Unmapped, "pro")
	declined := subscribe("declined", sample.Unmapped, "basic")
	w.Shop.Upgrade(declined, stripefake.One("price_Deal"), stripefake.Declines)
	w.Shop.SetMetadata(declined, "paidup_plan", "pro")
	w.Flush()
	for account, want := range map[string]int64{"by_price": 100, "order": 500, "matched": 100, "mistyped": 0, "paid": 1000, "declined": 100} {
		if got := w.balance(account); got != want {
			t.Errorf("%s has %d; want %d", account, got, want)
		}
	}
	if report, err := w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Reconcile}); err != nil || report.DifferenceCount > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestAmongTextsThePlanWrittenLastWins(t *testing.T) {
	const pro, basic = "\n  pro: {match: [prod_Pro], features: {support: {text: 'priority, by phone'}}}", "\n  basic: {match: [prod_Basic], features: {support: {text: 007}}}"
	w := open(t)
	expect := func(want string) {
		t.Helper()
		if got := w.Access("ann").Features["support"]; got.Text != want || got.Limit != 0 {
			t.Errorf("got %+v; want %q", got, want)
		}
	}
	_, err := w.push("plans:"+pro+basic+"\nfree: {support: {text: forum}}", true)
	w.Must(err)
	expect("forum")
	w.Buy("ann", sample.Basic)
	w.Buy("ann", sample.Pro)
	expect("007")
	outcome, err := w.push("plans:"+basic+pro, true)
	if w.Must(err); outcome.Impact.Changes[0].Effect != entitlement.ShiftLoses || len(outcome.Impact.Changes) != 2 {
		t.Errorf("got %+v", outcome.Impact)
	}
	expect("priority, by phone")
	w.expectDifferences([]string{"ann has_access, support higher text"}, "account,plan", "ann,basic")

	if _, err := w.grant("", "account,feature,value", "ann,support,5"); err == nil || !strings.Contains(err.Error(), "is text in the catalogue") {
		t.Errorf("got %v", err)
	}
	_, err = w.grant("", "account,feature,value,until", "ann,support,{text: dedicated},2027-01-05")
	w.Must(err)
	expect("dedicated")
	if at := w.Access("ann").ChangesAt; at == nil || at.Day() != 5 {
		t.Errorf("the answer changes at %v", at)
	}
	for yaml, want := range map[string]string{
		"free: {support: true}\nplans:" + pro: "text everywhere or nowhere", "free: {a: {text: x, add: 1}}": "text stands alone", "free: {a: {text: ''}}": "is empty",
		"credits_from: 03/04/2027": "could be read two ways", "account_from: [customer, email]": `cannot have "email"`, "account_from: []": "one or more",
	} {
		if _, err := catalog.Parse("catalog.yaml", []byte(yaml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
}
