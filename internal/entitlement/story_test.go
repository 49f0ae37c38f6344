package entitlement

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// on is midnight UTC on a date in 2026, such as "02-01", or on a full date.
func on(date string) Time {
	if len(date) == len("01-02") {
		date = "2026-" + date
	}
	t, err := time.Parse(time.DateOnly, date)
	if err != nil {
		panic(err)
	}
	return At(t)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

var (
	monthly, annual = Interval{Unit: "month"}, Interval{Unit: "year"}

	basic   = Item{Price: "price_basic", Product: "prod_basic", Quantity: 1, Interval: monthly}
	pro     = Item{Price: "price_pro", Product: "prod_pro", Quantity: 1, Interval: monthly}
	proYear = Item{Price: "price_pro_year", Product: "prod_pro", Quantity: 1, Interval: annual}
	usage   = Item{Price: "price_usage", Product: "prod_usage", Quantity: 1, Metered: true, Interval: monthly}
)

func seats(n int64) Item {
	return Item{Price: "price_seat", Product: "prod_seat", Quantity: n, Interval: monthly}
}
func passes(n int64) Item { return Item{Price: "price_pass", Product: "prod_pass", Quantity: n} }

func shop() Catalog {
	return Catalog{Policy: DefaultPolicy(), Free: Features{"projects": Limit(1)}, Plans: map[string]Plan{
		"basic": {Match: []string{"prod_basic"}, Features: Features{"projects": Limit(10)}},
		"pro":   {Match: []string{"prod_pro"}, Features: Features{"projects": Limit(50), "export": Unlimited}},
		"seats": {Match: []string{"prod_seat"}, Features: Features{"seats": PerUnit}},
		"pass":  {Match: []string{"prod_pass"}, Duration: 30 * Day, Features: Features{"export": Unlimited}},
	}}
}

// bill is an invoice for $100 that opens a period of the basic plan.
func bill(reason InvoiceReason, state PaymentState, from, to string) Invoice {
	return Invoice{
		Payment: Payment{ID: "in_" + from, State: state, Amount: 10000, Created: on(from), PeriodStart: on(from), PeriodEnd: on(to)},
		Reason:  reason,
	}.of(basic)
}

func line(item Item, from, until Time) Line {
	return Line{Item: item, From: from, Until: until, Amount: 10000}
}

func january(state PaymentState) Invoice  { return bill(FirstInvoice, state, "01-01", "02-01") }
func february(state PaymentState) Invoice { return bill(Renewal, state, "02-01", "03-01") }
func march(state PaymentState) Invoice    { return bill(Renewal, state, "03-01", "04-01") }

// usageBill is a renewal that bills nothing in advance.
func usageBill(state PaymentState, date string) Invoice {
	return Invoice{Payment: Payment{State: state, Amount: 10000, Created: on(date)}, Reason: Renewal, Lines: []Line{line(usage, on(date), on(date))}}
}

// change is the invoice for swapping one item for another on 15 January.
func change(state PaymentState, from, to Item) Invoice {
	return prorated(state, line(from, on("01-15"), on("02-01")), line(to, on("01-15"), on("02-01")))
}

// prorated is a change whose credit, if it has one, meets a quarter of its debit.
func prorated(state PaymentState, from, debit Line) Invoice {
	i := Invoice{
		Payment: Payment{ID: fmt.Sprint("in_", debit), State: state, Amount: 10000, Attempts: 1, Created: debit.From},
		Reason:  PlanChange, Lines: []Line{debit},
	}
	if from.Price != "" {
		i.Credits = []Line{credit(from, 2500)}
	}
	return i
}

func credit(l Line, amount int64) Line {
	l.Amount = -amount
	return l
}

// byCredit makes a change's credit meet all of its debit, and leave as much again in the customer's balance.
func (i Invoice) byCredit() Invoice {
	i.Credits, i.Amount, i.Total = []Line{credit(i.Credits[0], 20000)}, 0, -10000
	return i
}

func (i Invoice) tried(attempts int64) Invoice { i.Attempts = attempts; return i }

// of makes the invoice bill its period for those items.
func (i Invoice) of(items ...Item) Invoice {
	i.Lines = nil
	for _, item := range items {
		i.Lines = append(i.Lines, line(item, i.PeriodStart, i.PeriodEnd))
	}
	return i
}

func (i Invoice) held() Invoice           { i.Held = true; return i }
func (i Invoice) due(date string) Invoice { i.Due = on(date); return i }

func (i Invoice) refunded(amount int64, status string) Invoice {
	i.Refunds = append(slices.Clone(i.Refunds), Refund{Amount: amount, Status: status})
	return i
}

func (i Invoice) disputed(status string) Invoice {
	i.Disputed, i.Disputes = true, append(slices.Clone(i.Disputes), Dispute{Status: status})
	return i
}

// subscribed is a subscription to the basic plan, in the last period that its invoices open.
func subscribed(status Status, invoices ...Invoice) Subscription {
	s := Subscription{Status: status, Invoices: invoices}.of(basic)
	for _, invoice := range invoices {
		if invoice.Opens() {
			s.PeriodStart, s.PeriodEnd = invoice.PeriodStart, invoice.PeriodEnd
		}
	}
	return s
}

func (s Subscription) of(items ...Item) Subscription {
	s.Items = nil
	for _, item := range items {
		s.Items = append(s.Items, SubscriptionItem{Item: item})
	}
	return s
}

// labels are the ways in which Stripe may name the items: not at all, anew for each price, or with one id for the plan through all its prices.
var labels = []func(Item) string{
	func(Item) string { return "" },
	func(i Item) string { return "si_" + i.Price },
	func(i Item) string {
		if i.Product == "prod_basic" {
			return "si_prod_pro"
		}
		return "si_" + i.Product
	},
}

func (s Subscription) labelled(label func(Item) string) Subscription {
	s = *Facts{Kind: KindSubscription, Subscription: &s}.clone().Subscription
	for _, invoice := range s.Invoices {
		for i, l := range invoice.Lines {
			if l.ItemID == "" {
				invoice.Lines[i].ItemID = label(l.Item)
			}
		}
		for i, c := range invoice.Credits {
			invoice.Credits[i].ItemID = label(c.Item)
		}
	}
	// An item was added with its first line, or else just after the last invoice.
	for i, item := range s.Items {
		held := &s.Items[i]
		held.ID, held.Added = "si_"+item.Price, Forever
		if id := label(item.Item); id != "" {
			held.ID = id
		}
		for n, invoice := range s.Invoices {
			for _, l := range invoice.Lines {
				if l.ItemID == held.ID || l.ItemID == "" && l.Price == item.Price {
					held.Added = min(held.Added, l.From)
				}
			}
			if n == len(s.Invoices)-1 {
				held.Added = min(held.Added, invoice.Created.Add(time.Hour))
			}
		}
	}
	return s
}

// decide gives the decision, and the end of each item that is given. They must not depend on how Stripe names the items.
func decide(t *testing.T, s Subscription, policy Policy) (Decision, map[Item]Time) {
	t.Helper()
	var decisions []Decision
	var ends []map[Item]Time
	for i, label := range labels {
		v := FoldOf(s.labelled(label).read(), policy).decide()
		v.LastPaid = 0 // Any reading has the last payment that matters.
		decisions, ends = append(decisions, v.Decision), append(ends, map[Item]Time{})
		for _, given := range v.items {
			ends[i][given.Item] = given.Until
		}
		same(t, decisions[i], decisions[0])
		same(t, ends[i], ends[0])
	}
	return decisions[0], ends[0]
}

func (s Subscription) invoiced() Subscription            { s.SendInvoice = true; return s }
func (s Subscription) pausedCollection() Subscription    { s.CollectionPaused = true; return s }
func (s Subscription) ending(date string) Subscription   { s.CancelAt = on(date); return s }
func (s Subscription) trialEnd(date string) Subscription { s.TrialEnd = on(date); return s }

func (s Subscription) in(from, to string) Subscription {
	s.PeriodStart, s.PeriodEnd = on(from), on(to)
	return s
}

// read gives the facts as a reader of Stripe would: with no more of the history than the rules ask for.
func (s Subscription) read() Facts {
	all := s.Invoices
	for i := range slices.Backward(all) {
		if s.Invoices = all[i:]; !s.NeedsOlderInvoices() {
			break
		}
	}
	return Facts{ID: "sub_1", Customer: "cus_1", Kind: KindSubscription, Subscription: &s}.After(Facts{})
}

func ordered(id, date string, items ...Item) Facts {
	return Facts{ID: id, Kind: KindOrder, Order: &Order{Items: linesOf(items, 0), Payment: Payment{State: Paid, Amount: 10000, Created: on(date)}}}.After(Facts{})
}

func accessOf(c Catalog, purchases ...Facts) Access {
	var sources []Source
	for _, f := range purchases {
		sources = append(sources, SourceOf(f, ByMetadata, 0, c))
	}
	return Combine(sources, c)
}

func policyWith(edit func(*Policy)) Policy {
	policy := DefaultPolicy()
	if edit != nil {
		edit(&policy)
	}
	return policy
}

func linesOf(items []Item, until Time) (lines []Line) {
	for _, item := range items {
		lines = append(lines, Line{Item: item, Until: until})
	}
	return lines
}
