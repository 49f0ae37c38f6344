package console

import (
	"context"
	"net/url"
	"strconv"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

var findingTitles = map[entitlement.ProblemKind]string{
	entitlement.PaidWithoutAccess:     "Paid, and has no access",
	entitlement.ActiveWithoutAccess:   "Active in Stripe, and losing access",
	entitlement.UnmappedPrice:         "A price that matches no plan",
	entitlement.UnknownStatus:         "A status that paidup does not know",
	findings.UnreadablePurchase:       "Could not be read from Stripe",
	entitlement.PayingTwice:           "Paying twice",
	entitlement.GrantPaymentReversed:  "A grant whose payment went back",
	entitlement.UnclearPayment:        "Part of a payment went back",
	entitlement.GrantWithoutPlan:      "A grant whose plan is gone",
	entitlement.UnclearChange:         "A change whose invoice was voided",
	entitlement.UnpaidInvoiceCredited: "Credit for an invoice that was not paid",
	entitlement.CreditsUnpaid:         "Credits used and not paid for",
	entitlement.UnlinkedPayer:         "A payer with no account",
}

// findingRow is a finding with the ways to mend it from here.
type findingRow struct {
	findings.Finding
	// Go words the link to the account's page, where the forms are.
	Go string
	// InStripe is the subject's address in Stripe's Dashboard, unless it is a grant.
	InStripe string
	CanSync  bool
}

type findingsView struct {
	rows[findingRow]
	Count  prose.Tally
	Kinds  []entitlement.ProblemKind
	Titles map[entitlement.ProblemKind]string
}

func (v *visit) findings(ctx context.Context) error { return v.findingsPage(ctx, attempt{}) }

// findingsPage reads a window of accounts, and shows one page of its findings. The page after its last opens the next window.
func (v *visit) findingsPage(ctx context.Context, failed attempt) error {
	l := v.list("findings")
	q := findings.Query{
		Kind: entitlement.ProblemKind(l.Get("kind")), Account: l.Account, Dismissed: l.Get("status") == "dismissed",
		Window: health.CountUpTo, From: findings.Cursor{Accounts: l.Get("before"), FailedReads: l.Get("failed")},
	}
	listing, err := v.Findings.Scan(ctx, q)
	if err != nil {
		return err
	}
	all := listing.Findings
	view := findingsView{Kinds: findings.Kinds(), Titles: findingTitles, Count: prose.Tally{N: len(all), Floor: listing.Next != nil || q.From != findings.Cursor{}}}
	skip, _ := strconv.Atoi(l.Get("skip")) // Anything else is the first page.
	if skip < 0 || skip >= len(all) {
		skip = max(len(all)-1, 0) / pageRows * pageRows
	}
	end := min(skip+pageRows, len(all))
	if view.List = l; end < len(all) {
		view.Next = l.with("skip", strconv.Itoa(end)).URL()
	} else if next := listing.Next; next != nil {
		view.Next = l.with("skip", "", "before", next.Accounts, "failed", next.FailedReads).URL()
	}
	if err := v.Findings.Describe(ctx, all[skip:end]); err != nil {
		return err
	}
	for _, f := range all[skip:end] {
		view.Rows = append(view.Rows, v.findingRow(f))
	}
	return show(v, "findings", "Findings", failed, view)
}

func (v *visit) findingRow(f findings.Finding) findingRow {
	dashboard := "https://dashboard.stripe.com/"
	if v.Mode != config.Live {
		dashboard += "test/"
	}
	row := findingRow{Finding: f, Go: "Open the account", InStripe: dashboard + "search?query=" + url.QueryEscape(f.Subject), CanSync: f.First.Act == advice.Sync}
	switch {
	case f.Kind == entitlement.GrantWithoutPlan, f.Kind == entitlement.GrantPaymentReversed:
		row.Go, row.InStripe = "Open the account to revoke it", ""
	case f.Kind == entitlement.UnlinkedPayer:
		row.Go = "Link it to an account"
	case f.First.Act == advice.Grant:
		row.Go = "Open the account to grant access"
	case f.Account == "" || f.Count > 1:
		row.Go = ""
	}
	return row
}

// findingAction is a form on the findings page.
func findingAction(work func(*visit, context.Context) (string, error)) handler {
	return func(v *visit, ctx context.Context) error { return v.list("findings").act(ctx, work, v.findingsPage) }
}

func (v *visit) dismissFinding(ctx context.Context) (string, error) {
	subject := v.field("subject")
	_, err := v.Findings.Dismiss(ctx, subject, entitlement.ProblemKind(v.field("kind")), v.actor())
	return "Dismissed the finding about " + subject + ". It comes back if its facts change.", err
}

func (v *visit) reopenFinding(ctx context.Context) (string, error) {
	subject := v.field("subject")
	_, err := v.Findings.Reopen(ctx, subject, entitlement.ProblemKind(v.field("kind")), v.actor())
	return "Reopened the finding about " + subject + ".", err
}

func (v *visit) syncFinding(ctx context.Context) (string, error) {
	subject := v.field("subject")
	_, err := v.Desk.Sync(ctx, subject, v.actor())
	return "Read " + subject + " from Stripe again. If its finding is still listed, the cause is not mended yet.", err
}
