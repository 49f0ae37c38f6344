package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/shell"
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
			return show(s, x.View(), func() { s.printExplanation(x) })
		}),
	}
}

func (s *session) printExplanation(x explain.Explanation) {
	if x.StripeError != "" {
		s.say("Stripe could not be read, so this is only what is stored (%s).\n", x.StripeError)
	}
	for i, d := range x.Diagnoses {
		if i == 0 || d.OursToMend() {
			s.printDiagnosis(d, x.Found)
		}
	}
	for _, note := range x.Notes {
		s.say("Note: %s", note.Text)
	}
	for _, step := range x.Later() {
		s.say("Also: %s", step.Text)
	}
	for _, id := range x.Near {
		s.say("Did you mean: %s", shell.Explain(id))
	}
	if !x.Found {
		return
	}
	if x.Entitlements.Account != "" {
		s.say("\nAccount %s", x.Entitlements.Account)
		s.printAccess(x.Entitlements, x.Features...)
	}
	for _, statement := range x.Credits {
		s.say("")
		s.printCredits(statement, spendsShown)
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
	if len(x.Story) > 0 {
		s.say("\nTimeline")
		s.table("", "", rowsOf(x.Story[:min(len(x.Story), changesShown)], func(e explain.Entry) []string {
			by := strings.TrimSpace(e.By + " " + e.Ref)
			if by != "" {
				by = "by " + by
			}
			return []string{"  " + stamp(e.At), e.Source, strings.TrimSpace(e.What + " " + e.Access), by}
		}))
	}
}

func (s *session) printDiagnosis(d explain.Diagnosis, found bool) {
	label := strings.ToUpper(prose.Words(d.Cause))
	if !found && d.Cause == explain.NeverPaid {
		label = "NOT FOUND"
	}
	s.say("%s: %s", label, d.Summary)
	if d.Next != "" {
		s.say("  %s", d.Next)
	}
	switch {
	case d.Command == "":
	case d.OursToMend():
		s.say("  To mend it: %s", d.Command)
	default:
		s.say("  If need be: %s", d.Command)
	}
	if d.Takes != "" {
		s.say("  If you do: %s", d.Takes)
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
	if p.Link != nil {
		row("Linked", strings.TrimSpace(stamp(p.Link.At)+"  "+p.Link.Operator+"  "+p.Link.Reason))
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
