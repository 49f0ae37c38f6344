package stripefake_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func form(text string) url.Values {
	values, _ := url.ParseQuery(text)
	return values
}

func TestHowAnUpdateMeetsADeclinedCard(t *testing.T) {
	for behavior, want := range map[string][]any{
		"allow_incomplete":      {"status", "past_due", "items.data.0.price.id", "pro", "metadata.note", "x"},
		"pending_if_incomplete": {"status", "active", "items.data.0.price.id", "basic", "pending_update.subscription_items.0.price.id", "pro"},
		"error_if_incomplete":   {"status", "active", "items.data.0.price.id", "basic", "latest_invoice", "in_000001", "metadata.note", "absent"},
	} {
		a := newAccount(t)
		sub := a.subscribe("basic").Subscription
		a.SetPayments(sub, stripefake.Declines)
		reply := a.call(http.MethodPost, "subscriptions/"+sub,
			form("items[0][id]=si_000001&items[0][price]=pro&metadata[note]=x&proration_behavior=always_invoice&payment_behavior="+behavior))
		same(t, reply.status == http.StatusPaymentRequired, behavior == "error_if_incomplete")
		a.get("subscriptions/" + sub).has(want...)
	}
}

func TestATrialThatEndsWithNoCard(t *testing.T) {
	for behavior, status := range map[string]string{"cancel": "canceled", "pause": "paused"} {
		a := newAccountWith(t, stripefake.Config{Billing: true})
		a.call(http.MethodPost, "subscriptions", form("items[0][price]=basic&trial_period_days=3&customer="+a.AddCustomer(stripefake.Customer{})+
			"&trial_settings[end_behavior][missing_payment_method]="+behavior))
		a.Advance(3 * day)
		a.RunDue()
		a.get("subscriptions/sub_000001").has("status", status, "latest_invoice", "in_000001")
	}
}

func TestWeeksAndQuarters(t *testing.T) {
	a := newAccount(t)
	fortnightly := a.AddPrice(stripefake.Price{Amount: 1400, Interval: stripefake.Week, IntervalCount: 2})
	quarterly := a.AddPrice(stripefake.Price{Amount: 8900, Interval: stripefake.Month, IntervalCount: 3})
	sub := a.subscribe(fortnightly).Subscription
	a.Pay(a.Renew(sub))
	same(t, a.PeriodEnd(sub), start.Add(28*day))
	a.Advance(18 * day)
	a.get("invoices/"+a.Upgrade(sub, stripefake.One(quarterly), stripefake.Succeeds)).has("lines.data.0.amount", -1000,
		"lines.data.1.amount", 7100, "lines.data.1.period.end", time.Date(2027, time.April, 30, 12, 0, 0, 0, time.UTC))
}

// Each write is given some of its parameters, each with a value that may or may not suit it.
func TestAnyWriteIsMadeOrRefusedWhole(t *testing.T) {
	soon := fmt.Sprint(start.Add(9 * day).Unix())
	const item = "items[0][id]=si_000001,si_000002 items[0][price]=basic,pro,yearly,usage,lifetime items[0][quantity]=0,3 items[0][deleted]=true items[1][price]=pro,yearly,usage "
	terms := item + "trial_end=now," + soon + " billing_cycle_anchor=now," + soon + " cancel_at=" + soon + " cancel_at_period_end=true,false metadata[a]=b " +
		"proration_behavior=none,always_invoice payment_behavior=default_incomplete,error_if_incomplete default_payment_method=pm_card_chargeCustomerFail"
	writes := [][2]string{
		{"POST subscriptions", "customer=cus_000001 customer=cus_000001 items[0][price]=basic backdate_start_date=5 billing_mode[type]=classic " + strings.TrimPrefix(terms, item)},
		{"POST subscriptions/sub_00000%d", terms}, {"POST subscriptions/sub_00000%d", terms + " pause_collection[behavior]=void"},
		{"DELETE subscriptions/sub_00000%d", "prorate=true invoice_now=true"},
		{"POST customers/cus_00000%d", "email=a@example.com balance=-900,30 address[city]=Oslo invoice_settings[default_payment_method]=pm_card_visa,pm_000001"},
		{"POST invoices/in_00000%d/pay", "paid_out_of_band=true payment_method=pm_card_visa"}, {"POST invoices/in_00000%d/void", "a=b"},
		{"POST refunds", "charge=ch_000001 payment_intent=pi_000002 amount=100"},
		{"POST prices", "currency=usd currency=usd product=prod_pro unit_amount=500 lookup_key=basic_monthly transfer_lookup_key=true recurring[interval]=week tiers[0][up_to]=inf"},
		{"POST products", "name=Gold name=Gold id=prod_pro,gold default_price_data[currency]=usd default_price_data[unit_amount]=5"},
	}
	outcomes := map[int]int{}
	for seed := range uint64(40) {
		r, a := rand.New(rand.NewPCG(seed, 0)), newAccountWith(t, stripefake.Config{Billing: true}).in(stripefake.NewestVersion)
		a.subscribe("basic")
		a.Subscribe(stripefake.Subscription{Items: seats(2), TrialDays: 5})
		for range 30 {
			write, values := writes[r.IntN(len(writes))], url.Values{}
			for field := range strings.FieldsSeq(write[1]) {
				name, choices, _ := strings.Cut(field, "=")
				if pool := strings.Split(choices, ","); r.IntN(20) == 0 {
					values.Set(name, []string{"", "-1", "x"}[r.IntN(3)])
				} else if r.IntN(len(write[1])/120+2) == 0 {
					values.Set(name, pool[r.IntN(len(pool))])
				}
			}
			method, path, _ := strings.Cut(strings.Replace(write[0], "%d", fmt.Sprint(1+r.IntN(3)), 1), " ")
			before := a.get("events?limit=1").raw
			reply := a.call(method, path+"?"+values.Encode(), nil)
			if outcomes[reply.status]++; reply.status != http.StatusOK && !strings.HasSuffix(path, "/pay") && a.get("events?limit=1").raw != before {
				t.Fatalf("seed %d: %s %s?%s was refused after it had changed something: %s", seed, method, path, values.Encode(), reply.raw)
			}
			a.Advance(time.Duration(r.IntN(30)) * time.Hour)
			a.RunDue()
		}
	}
	if outcomes[http.StatusOK] < 200 || outcomes[http.StatusBadRequest] < 200 {
		t.Errorf("the answers were %v, which says too little", outcomes)
	}
}
