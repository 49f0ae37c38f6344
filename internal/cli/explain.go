package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// The text form shows the newest payments and changes. --json has more.
const (
	paymentsShown = 6
	changesShown  = 15
)

func (s *session) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain ID", Short: "From an account, an email or any Stripe id: what it has, why, and what is in the way", Args: takes(1, 1),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			x, err := a.Explainer.Explain(ctx, args[0])
			if err != nil {
				return err
			}
			return show(s, x, func() { s.printExplanation(x) })
		}),
	}
}

func (s *session) printExplanation(x explain.Explanation) {
	if x.StripeError != "" {
		s.say("Stripe could not be read, so this is only what is stored (%s).\n", x.StripeError)
	}
	for i, d := range x.Diagnoses {
		if i > 0 && !d.Cause.OursToMend() {
			continue
		}
		s.say("%s: %s", strings.ToUpper(prose.Words(d.Cause)), d.Summary)
		switch {
		case d.Command == "":
		case d.Cause.OursToMend():
			s.say("  To mend it: %s", d.Command)
		default:
			s.say("  If need be: %s", d.Command)
		}
	}
	if x.Entitlements.Account != "" {
		s.say("\nAccount %s", x.Entitlements.Account)
		s.printAccess(x.Entitlements)
	}
	for _, p := range x.Purchases {
		s.say("\nPurchase %s", p.ID)
		s.table("", "", purchaseRows(p))
	}
	if x.MorePurchases > 0 {
		s.say("\n%s left out; explain one by its id.", prose.Count(x.MorePurchases, "older purchase"))
	}
	for _, grant := range x.Grants {
		s.say("")
		s.printGrant(grant)
	}
	if len(x.Timeline) > 0 {
		s.say("\nTimeline")
		s.table("", "", rowsOf(x.Timeline[:min(len(x.Timeline), changesShown)], func(c *record.Change) []string {
			return []string{"  " + stamp(c.At), c.Source, c.What, strings.TrimSpace("by " + string(c.Cause.Kind) + " " + c.Cause.Ref)}
		}))
	}
}

func purchaseRows(p explain.Purchase) [][]string {
	summary := func(f *entitlement.Facts, otherwise string) string {
		if f == nil {
			return otherwise
		}
		return f.Summary()
	}
	var rows [][]string
	row := func(label, text string) {
		if text != "" {
			rows = append(rows, []string{"  " + label, text})
		}
	}
	if p.Owner.Basis != "" {
		row("Belongs to", string(p.Owner.Account)+", by "+p.Owner.Basis.Words())
	}
	row("Customer", p.Customer)
	row("Rule", p.Reason)
	if p.Ends != 0 {
		row("Access ends", stamp(p.Ends))
	}
	row("We have", summary(p.Ours, "nothing"))
	row("Stripe has", summary(p.Stripe, cmp.Or(p.StripeSays, "(could not be read)")))
	for _, payment := range p.Payments[:min(len(p.Payments), paymentsShown)] {
		row("Payment", strings.Join([]string{stamp(payment.Created), payment.ID, billing.Money(payment.Amount, payment.Currency), payment.Standing()}, "  "))
	}
	for _, event := range p.Events {
		row("Event", strings.Join([]string{event.ID, event.Type, string(event.Status), event.Reason}, "  "))
	}
	return rows
}
