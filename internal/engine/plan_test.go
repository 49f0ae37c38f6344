package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const bought, today record.Time = 1_800_000_000, 1_800_000_600

var testPlanner = planner{now: today, channels: []record.Channel{record.ToApp}}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// order is a fresh reading of a paid order whose Checkout names the account.
func order(account entitlement.AccountID, refunds ...entitlement.Refund) update {
	return update{fromStripe: true, cause: record.Cause{Kind: record.ByEvent}, facts: entitlement.Facts{
		ID: "cs_1", Kind: entitlement.KindOrder, Customer: "cus_1", Created: bought,
		Names: entitlement.Names{Checkout: &entitlement.Checkout{ID: "cs_1", Created: bought, Account: account}},
		Order: &entitlement.Order{
			Items:   []entitlement.Line{{Item: entitlement.Item{Price: "price_1", Product: "prod_1", Quantity: 1}}},
			Payment: entitlement.Payment{ID: "cs_1", State: entitlement.Paid, Created: bought, Amount: 500, Refunds: refunds},
		},
	}}
}

// table holds the records of the plans made so far.
type table map[record.Key]record.Record

func find[T any, R record.Pointer[T]](tb table, blank R) R {
	if r, ok := tb[blank.Header().Key]; ok {
		return r.(R)
	}
	return blank
}

// load gives the plan only what it says that it needs, as loadRest does.
func (tb table) load(u update) stored {
	s := stored{
		purchase: *find(tb, record.NewPurchase("cs_1")), customer: *find(tb, record.NewCustomer("cus_1")),
		catalog: &record.Catalog{Catalog: entitlement.NoCatalog()}, accounts: accountsByID{}, payments: map[string]*record.Payment{},
	}
	for _, payment := range s.paymentsToRecord(u) {
		s.payments[payment.ID] = find(tb, record.NewPayment("cs_1", payment.ID))
	}
	for _, id := range s.newlyNamed(u) {
		s.accounts[id] = find(tb, record.NewAccount(id))
	}
	for _, id := range s.ownersAffected(u) {
		s.accounts[id] = find(tb, record.NewAccount(id))
	}
	return s
}

// apply plans an update and keeps its writes. It fails the test if planning changes its inputs.
func (tb table) apply(t *testing.T, u update) purchasePlan {
	t.Helper()
	s := tb.load(u)
	before := snapshot(t, s, u)
	plan, err := testPlanner.planPurchase(s, u)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the plan's inputs", snapshot(t, s, u), before)
	for _, w := range slices.Concat(plan.transactions()...) {
		if w.Op == record.OpPut || w.Op == record.OpSet {
			w.Record.Header().Rev++
			tb[w.Record.Header().Key] = w.Record
		}
	}
	return plan
}

func snapshot(t *testing.T, s stored, u update) string {
	t.Helper()
	text, err := json.Marshal([]any{s.purchase, s.customer, s.accounts, s.payments, u.facts, u.older})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// outline gives each write's operation and type of record.
func outline(writes []record.Write) string {
	ops := map[record.Op]string{record.OpPut: "put", record.OpCheck: "check", record.OpSet: "set", record.OpDelete: "delete"}
	var parts []string
	for _, w := range writes {
		parts = append(parts, ops[w.Op]+" "+strings.TrimPrefix(fmt.Sprintf("%T", w.Record), "*record."))
	}
	return strings.Join(parts, ", ")
}

func TestWhatEachUpdateWrites(t *testing.T) {
	const account = "put Account, set Notification, set Change"
	linked, imported := order("ann"), order("ann")
	linked.link = &purchaseLink{account: "bob", audit: &record.Audit{}}
	imported.cause.Quiet = true
	refund := entitlement.Refund{ID: "re_1", Amount: 100, Status: "succeeded"}
	retried := order("ann", refund)
	retried.facts.Order.Payment.Attempts = 2
	for name, c := range map[string]struct {
		updates []update
		want    string
	}{
		"a new purchase":            {[]update{order("ann")}, "put Purchase, put Customer, " + account + ", put Payment"},
		"an imported purchase":      {[]update{imported}, "put Purchase, put Customer, put Account, set Change, put Payment"},
		"one that names nobody":     {[]update{order("")}, "put Purchase, put Customer, " + account + ", set Flag, put Payment"},
		"the same reading":          {[]update{order("ann"), order("ann")}, "put Purchase"},
		"a link":                    {[]update{order("ann"), linked}, "put Purchase, set Audit, check Customer, " + account + ", " + account},
		"a partial refund":          {[]update{order("ann"), order("ann", refund)}, "put Purchase, put Account, set Change, put Payment, set Notification"},
		"a refund already notified": {[]update{order("ann", refund), retried}, "put Purchase, put Account, set Change, put Payment"},
	} {
		t.Run(name, func(t *testing.T) {
			tb := table{}
			var last purchasePlan
			for _, u := range c.updates {
				last = tb.apply(t, u)
			}
			equal(t, "transactions", len(last.transactions()), 1)
			equal(t, "writes", outline(last.transactions()[0]), c.want)
		})
	}
}

func TestTheSameReadingNeedsNothingMoreLoaded(t *testing.T) {
	tb := table{}
	tb.apply(t, order("ann"))
	s := tb.load(order("ann"))
	equal(t, "accounts and payments loaded", len(s.accounts)+len(s.payments), 0)
}

func TestAnErasedAccountsPurchaseFallsToNobody(t *testing.T) {
	for erased, want := range map[record.Time]entitlement.AccountID{bought - 1: "ann", bought: ""} {
		ann, u := record.NewAccount("ann"), order("ann")
		ann.Erased, u.facts.Names.Customer = erased, "bob"
		plan := table{ann.Key: ann}.apply(t, u)
		equal(t, "the owner", plan.purchase.Owner.Account, want)
		equal(t, "the Checkout's account", plan.purchase.Names.Checkout.Account, want)
		equal(t, "the customer's first account", plan.customer.First.Account, want)
	}
}

func TestPlanningLeavesTheCustomersListsAlone(t *testing.T) {
	customer := record.NewCustomer("cus_1")
	customer.Purchases = slices.Grow([]string{"sub_0"}, 1)
	customer.Noted = map[string]entitlement.Checkout{"cs_1": {ID: "cs_0"}}
	plan := table{customer.Key: customer}.apply(t, order("ann"))
	equal(t, "the new list", plan.customer.Purchases, []string{"sub_0", "cs_1"})
	equal(t, "Checkouts still noted", len(plan.customer.Noted), 0)
	equal(t, "the old list's array", customer.Purchases[:2], []string{"sub_0", ""})
}

func TestALongHistoryGoesFirstOnThePurchasesRevision(t *testing.T) {
	u := order("ann")
	for i := range 150 {
		u.older = append(u.older, entitlement.Invoice{Payment: entitlement.Payment{ID: fmt.Sprint("in_", i), State: entitlement.Paid}})
	}
	all := table{}.apply(t, u).transactions()
	equal(t, "sizes", []int{len(all), len(all[0]), len(all[1])}, []int{2, record.MaxWrites, 5 + 151 - 99})
	equal(t, "the first", outline(all[0][:2]), "check Purchase, put Payment")
	equal(t, "the last", outline(all[1][:1]), "put Purchase")
}

func TestAnAccountOnANewerCatalogueIsAConflict(t *testing.T) {
	ann := record.NewAccount("ann")
	ann.Catalog = 1
	_, err := testPlanner.planPurchase(table{ann.Key: ann}.load(order("ann")), order("ann"))
	equal(t, "a conflict", errors.Is(err, record.ErrConflict), true)
}
