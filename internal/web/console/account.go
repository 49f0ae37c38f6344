package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// accountView is the account page.
type accountView struct {
	explain.Explanation
	Account entitlement.AccountID
	// Answer is the first diagnosis, and Others the rest.
	Answer verdict
	Others []verdict
	Chart  chart
	// Plans is empty if any product's id is a plan. Plan is the likeliest to be granted.
	Plans []string
	Plan  string
	// Once is the grant form's idempotency key.
	Once string
}

// verdict is a diagnosis, and the control that mends it.
type verdict struct {
	explain.Diagnosis
	look
	// LinkID is what to link, and LinkTo to whom, if that is known.
	LinkID string
	LinkTo entitlement.AccountID
}

// look is how a cause is put to the reader. Tone and Mend name a style and a control in the templates.
type look struct{ Title, Tone, Mend string }

var looks = map[explain.Cause]look{
	explain.EventFailed:       {"An event from Stripe failed", "bad", "replay"},
	explain.EventPending:      {"An event is still in the queue", "warn", "sync"},
	explain.EventNeverCame:    {"An event from Stripe never came", "bad", "sync"},
	explain.Unlinked:          {"The payment is linked to no account", "bad", "link"},
	explain.LinkedElsewhere:   {"The payment is linked to another account", "bad", "link"},
	explain.PriceNotInCatalog: {"The catalogue gives nothing for it", "bad", ""},
	explain.HasAccess:         {"Has access", "good", ""},
	explain.PaymentPending:    {"The payment is pending", "warn", "grant"},
	explain.Disputed:          {"The payment was disputed", "warn", "grant"},
	explain.Refunded:          {"The payment was refunded", "warn", "grant"},
	explain.Expired:           {"Access has ended", "warn", "grant"},
	explain.NeverPaid:         {"No payment was made", "warn", "grant"},
	explain.Erased:            {"The account was erased", "warn", "link"},
	explain.Unknown:           {"The cause cannot be told yet", "warn", "sync"},
}

func (v *visit) account(ctx context.Context) error { return v.accountPage(ctx, attempt{}) }

func (v *visit) accountPage(ctx context.Context, failed attempt) error {
	x, err := v.Explainer.Explain(ctx, v.place.Query)
	if err != nil {
		return err
	}
	catalog, err := v.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	view := accountView{
		Explanation: x, Account: x.Entitlements.Account, Chart: chartOf(x),
		Plans: slices.Sorted(maps.Keys(catalog.Plans)), Once: rand.Text(),
	}
	for _, d := range x.Diagnoses {
		view.Others = append(view.Others, verdictOf(d, x))
	}
	view.Answer, view.Others = view.Others[0], view.Others[1:]
	for _, p := range x.Purchases {
		for _, holding := range p.Source.Holdings {
			view.Plan = cmp.Or(view.Plan, holding.Plan)
		}
	}
	return show(v, "account", "Customer", failed, view)
}

func verdictOf(d explain.Diagnosis, x explain.Explanation) verdict {
	v := verdict{Diagnosis: d, look: looks[d.Cause], LinkID: d.Purchase}
	i := slices.IndexFunc(x.Purchases, func(p explain.Purchase) bool { return p.ID == d.Purchase })
	if v.Mend != "link" || i < 0 {
		return v
	}
	p := x.Purchases[i]
	if d.Cause == explain.Unlinked {
		v.LinkID = string(p.Owner.Account) // The customer, so that what they buy next follows.
	}
	// It was meant for the account that was asked about, or else for another that Stripe names.
	candidates := p.Ours.Names.Accounts()
	if asked := entitlement.AccountID(x.Query); asked == x.Entitlements.Account {
		candidates = slices.Insert(candidates, 0, asked)
	}
	v.LinkTo = cmp.Or(slices.DeleteFunc(candidates, func(id entitlement.AccountID) bool { return id == p.Owner.Account })...)
	return v
}

// paymentsOf is a purchase's payments, newest first: Stripe's, if we have never seen it.
func paymentsOf(p explain.Purchase) []entitlement.Payment {
	if p.Ours != nil || p.Stripe == nil {
		return p.Payments
	}
	payments := p.Stripe.Payments()
	slices.Reverse(payments)
	return payments
}

// comparison is one fact about a purchase, as we have it and as Stripe does. A side that is not known is empty.
type comparison struct {
	Name, Ours, Stripe string
	Differs            bool
}

func compare(p explain.Purchase) []comparison {
	var rows []comparison
	for _, fact := range []struct {
		name string
		of   func(entitlement.Facts) string
	}{
		{"State", func(f entitlement.Facts) string { return prose.Words(f.State()) }},
		{"Items", itemsOf},
		{"Period ends", subscriptionDay(func(s *entitlement.Subscription) record.Time { return s.PeriodEnd })},
		{"Cancels", subscriptionDay(func(s *entitlement.Subscription) record.Time { return s.CancelAt })},
		{"Last payment", lastPayment},
	} {
		row := comparison{Name: fact.name}
		if p.Ours != nil {
			row.Ours = fact.of(*p.Ours)
		}
		if p.Stripe != nil {
			row.Stripe = fact.of(*p.Stripe)
			row.Differs = row.Ours != row.Stripe
		}
		if row.Ours+row.Stripe != "" {
			rows = append(rows, row)
		}
	}
	return rows
}
