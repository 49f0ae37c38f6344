package view

import "github.com/paidup-dev/paidup/internal/entitlement"

// Facts is what Stripe says about a purchase.
type Facts struct {
	ID            string             `json:"id"`
	Kind          entitlement.Kind   `json:"kind,omitempty"`
	Customer      string             `json:"customer,omitempty"`
	Created       Time               `json:"created"`
	Subscription  *subscription      `json:"subscription,omitempty"`
	Order         *order             `json:"order,omitempty"`
	Names         names              `json:"names,omitzero"`
	UnknownStatus entitlement.Status `json:"unknown_status,omitempty"`
}

// OfFacts shows a purchase's facts.
func OfFacts(f entitlement.Facts) Facts {
	return Facts{
		ID: f.ID, Kind: f.Kind, Customer: f.Customer, Created: f.Created, UnknownStatus: f.UnknownStatus,
		Subscription: Optional(f.Subscription, ofSubscription), Order: Optional(f.Order, ofOrder), Names: ofNames(f.Names),
	}
}

type subscription struct {
	Status           entitlement.Status `json:"status"`
	Start            Time               `json:"start"`
	End              Time               `json:"end"`
	TrialEnd         Time               `json:"trial_end,omitempty"`
	CancelAt         Time               `json:"cancel_at,omitempty"`
	EndedAt          Time               `json:"ended_at,omitempty"`
	Anchor           Time               `json:"anchor,omitempty"`
	SendInvoice      bool               `json:"send_invoice,omitempty"`
	CollectionPaused bool               `json:"collection_paused,omitempty"`
	SetupUnfinished  bool               `json:"setup_unfinished,omitempty"`
	Items            []item             `json:"items"`
	Invoices         []invoice          `json:"invoices,omitempty"`
}

func ofSubscription(s entitlement.Subscription) subscription {
	return subscription{
		Status: s.Status, Start: s.PeriodStart, End: s.PeriodEnd, TrialEnd: s.TrialEnd, CancelAt: s.CancelAt, EndedAt: s.EndedAt, Anchor: s.Anchor,
		SendInvoice: s.SendInvoice, CollectionPaused: s.CollectionPaused, SetupUnfinished: s.SetupUnfinished,
		Items: All(s.Items, func(i entitlement.SubscriptionItem) item { return ofItem(i.Item) }), Invoices: All(s.Invoices, ofInvoice),
	}
}

type item struct {
	Price         string `json:"price"`
	Product       string `json:"product,omitempty"`
	LookupKey     string `json:"lookup_key,omitempty"`
	Quantity      int64  `json:"quantity"`
	Metered       bool   `json:"metered,omitempty"`
	Interval      string `json:"interval,omitempty"`
	IntervalCount int64  `json:"interval_count,omitempty"`
}

func ofItem(i entitlement.Item) item {
	return item{i.Price, i.Product, i.LookupKey, i.Quantity, i.Metered, i.Unit, i.Count}
}

type line struct {
	item
	Start  Time  `json:"start,omitempty"`
	End    Time  `json:"end,omitempty"`
	Amount int64 `json:"amount,omitempty"`
}

func ofLine(l entitlement.Line) line { return line{ofItem(l.Item), l.From, l.Until, l.Amount} }

type invoice struct {
	Payment
	Reason  entitlement.InvoiceReason `json:"reason"`
	Due     Time                      `json:"due,omitempty"`
	Lines   []line                    `json:"lines,omitempty"`
	Credits []line                    `json:"credits,omitempty"`
}

func ofInvoice(i entitlement.Invoice) invoice {
	return invoice{OfPayment(i.Payment), i.Reason, i.Due, All(i.Lines, ofLine), All(i.Credits, ofLine)}
}

type order struct {
	Origin       entitlement.Origin `json:"origin,omitempty"`
	Subscription string             `json:"subscription,omitempty"`
	Items        []line             `json:"items"`
	Payment      Payment            `json:"payment"`
	Plan         string             `json:"plan,omitempty"`
}

func ofOrder(o entitlement.Order) order {
	return order{o.Origin, o.Subscription, All(o.Items, ofLine), OfPayment(o.Payment), o.Plan}
}

type names struct {
	Subscription    entitlement.AccountID `json:"subscription,omitempty"`
	Checkout        *checkout             `json:"checkout,omitempty"`
	Customer        entitlement.AccountID `json:"customer,omitempty"`
	CustomerDeleted bool                  `json:"customer_deleted,omitempty"`
}

type checkout struct {
	ID          string                `json:"id,omitempty"`
	Created     Time                  `json:"created,omitempty"`
	Account     entitlement.AccountID `json:"account,omitempty"`
	ByReference bool                  `json:"by_reference,omitempty"`
}

func ofNames(n entitlement.Names) names {
	ofCheckout := func(c entitlement.Checkout) checkout { return checkout{c.ID, c.Created, c.Account, c.ByReference} }
	return names{n.Subscription, Optional(n.Checkout, ofCheckout), n.Customer, n.CustomerDeleted}
}

// Owner is whose a purchase is, and why.
type Owner struct {
	Account entitlement.AccountID `json:"account"`
	Basis   entitlement.Basis     `json:"basis"`
}

// OfOwner shows a purchase's owner.
func OfOwner(o entitlement.Owner) Owner { return Owner{o.Account, o.Basis} }

// Payment is an invoice's or an order's payment, with its refunds and disputes.
type Payment struct {
	ID           string                   `json:"id"`
	State        entitlement.PaymentState `json:"state"`
	Created      Time                     `json:"created"`
	Amount       int64                    `json:"amount"`
	Currency     string                   `json:"currency,omitempty"`
	Attempts     int64                    `json:"attempts,omitempty"`
	Start        Time                     `json:"start,omitempty"`
	End          Time                     `json:"end,omitempty"`
	Charge       string                   `json:"charge,omitempty"`
	Refunds      []refund                 `json:"refunds,omitempty"`
	Disputed     bool                     `json:"disputed,omitempty"`
	Disputes     []dispute                `json:"disputes,omitempty"`
	Charged      Time                     `json:"charged,omitempty"`
	Split        bool                     `json:"split,omitempty"`
	OtherCharges []string                 `json:"other_charges,omitempty"`
	OneTime      bool                     `json:"one_time,omitempty"`
	CreditNotes  int64                    `json:"credit_notes,omitempty"`
}

type refund struct {
	ID     string `json:"id"`
	Amount int64  `json:"amount"`
	Status string `json:"status"`
}

type dispute struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

// OfPayment shows a payment.
func OfPayment(p entitlement.Payment) Payment {
	return Payment{
		ID: p.ID, State: p.State, Created: p.Created, Amount: p.Amount, Currency: p.Currency, Attempts: p.Attempts,
		Start: p.PeriodStart, End: p.PeriodEnd, Charge: p.Charge, Disputed: p.Disputed, Charged: p.Charged,
		Split: p.Split, OtherCharges: p.OtherCharges, OneTime: p.OneTime, CreditNotes: p.CreditNotes,
		Refunds:  All(p.Refunds, func(r entitlement.Refund) refund { return refund{r.ID, r.Amount, r.Status} }),
		Disputes: All(p.Disputes, func(d entitlement.Dispute) dispute { return dispute{d.ID, d.Status} }),
	}
}
