package console

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// accountView is the account page.
type accountView struct {
	explain.Explanation
	// Account is empty if the search led to none, or only to a payer whom nothing links to one.
	Account entitlement.AccountID
	// Answer is the first diagnosis. Urgent is the others that are ours to mend, and Others the rest.
	Answer         verdict
	Urgent, Others []verdict
	Chart          chart
	// Plans is empty if any product's id is a plan, and Balances lists the features that are credits.
	Plans, Balances []string
	// Draft is what the grant form starts with: the terms that the answer advises, if it does.
	Draft grantDraft
	Cards []creditCard
}

type grantDraft struct{ Plan, Lasts, When, Quantity string }

// verdict is a diagnosis as it is put to the reader.
type verdict struct {
	explain.Diagnosis
	look
}

// look is a cause's heading, and the name of its style.
type look struct{ Title, Tone string }

var looks = map[explain.Cause]look{
	explain.EventFailed:         {"An event from Stripe failed", "bad"},
	explain.EventPending:        {"An event is still in the queue", "warn"},
	explain.EventDismissed:      {"An event from Stripe was dismissed", "bad"},
	explain.EventNeverCame:      {"paidup is behind Stripe", "bad"},
	explain.Unlinked:            {"The payment is linked to no account", "bad"},
	explain.LinkedElsewhere:     {"The payment is linked to another account", "bad"},
	explain.PriceNotInCatalog:   {"The catalogue gives nothing for it", "bad"},
	explain.PaidWithoutAccess:   {"Paid, and it gives no access", "bad"},
	explain.ActiveWithoutAccess: {"Active in Stripe, and it gives no access", "bad"},
	explain.HasAccess:           {"Has access", "good"},
	explain.NotBegun:            {"Access has not begun yet", "warn"},
	explain.PaymentPending:      {"The payment is pending", "warn"},
	explain.Disputed:            {"The payment was disputed", "warn"},
	explain.Refunded:            {"The payment was refunded", "warn"},
	explain.Expired:             {"Access has ended", "warn"},
	explain.NeverPaid:           {"No payment was made", "warn"},
	explain.Erased:              {"The account was erased", "warn"},
	explain.Unknown:             {"The cause cannot be told yet", "warn"},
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
	view := accountView{Explanation: x, Answer: verdictOf(x.Diagnoses[0], x), Chart: chartOf(x), Plans: slices.Sorted(maps.Keys(catalog.Plans))}
	if x.Found && !x.HeldForPayer() {
		view.Account = x.Entitlements.Account
	}
	for _, d := range x.Diagnoses[1:] {
		if d.OursToMend() {
			view.Urgent = append(view.Urgent, verdictOf(d, x))
		} else {
			view.Others = append(view.Others, verdictOf(d, x))
		}
	}
	view.Balances, view.Draft, view.Cards = creditFeatures(catalog.Catalog), draftFor(view.Answer.Mend), v.creditCards(x)
	return show(v, "account", "Customer", failed, view)
}

func draftFor(step advice.Step) grantDraft {
	if step.Act != advice.Grant || step.Plan == "" {
		return grantDraft{Lasts: "for"}
	}
	d := grantDraft{Plan: step.Plan, Lasts: "until", When: step.Until.UTC().Format(time.DateTime)}
	if step.Quantity > 1 {
		d.Quantity = strconv.FormatInt(step.Quantity, 10)
	}
	return d
}

func verdictOf(d explain.Diagnosis, x explain.Explanation) verdict {
	v := verdict{d, looks[d.Cause]}
	switch {
	case !x.Found && d.Cause == explain.NeverPaid:
		v.Title, v.Command = "Not found", ""
	case d.Cause == explain.Expired && x.HasAnyAccess():
		v.Title = "Part of their access has ended"
	case d.AtRisk:
		v.look = look{"Has access, for now", "warn"}
	case v.Tone == "bad" && !d.OursToMend():
		v.Tone = "warn"
	}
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
