package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/view"
)

// differencesShown is how many differences the text form lists. --json has more.
const differencesShown = 25

func (s *session) reconcileCommand() *cobra.Command {
	o := reconcile.Options{Kind: record.Reconcile}
	var last bool
	cmd := &cobra.Command{
		Use: "reconcile", Short: "Compare with Stripe and repair what differs", Args: takes(0, 0),
		Long: `Compare with Stripe and repair what differs, then queue any events that never arrived.
After Ctrl-C, the same command resumes.

Exit 1 means that something could not be read or, with --dry-run, that something differs.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			if !last {
				return s.compare(ctx, a, o)
			}
			reports, err := a.Reconciler.Reports(ctx, 1)
			if err == nil && len(reports) == 0 {
				err = errors.New("there has been no run yet: start one with paidup reconcile")
			}
			if err != nil {
				return err
			}
			repairs, err := a.Reconciler.Repairs(ctx, reports[0])
			if err != nil {
				return err
			}
			return show(s, view.OfReport(reports[0]), func() { s.printReport(reports[0], repairs) })
		}),
	}
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "write nothing")
	cmd.Flags().BoolVar(&last, "last", false, "show the newest run's report instead")
	return cmd
}

func (s *session) importCommand() *cobra.Command {
	o := reconcile.Options{Kind: record.Import}
	cmd := &cobra.Command{
		Use: "import", Short: "Load an existing Stripe account, with notifications off", Args: takes(0, 0),
		Long: `Load every subscription and order of an existing Stripe account, with notifications off.
After Ctrl-C, the same command resumes. Exit 1 means that something could not be read.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error { return s.compare(ctx, a, o) }),
	}
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "write nothing")
	cmd.Flags().BoolVar(&o.History, "history", false, "also load older invoices, at a Stripe call or more for each subscription")
	return cmd
}

// compare makes a run with a progress bar, and prints its report.
func (s *session) compare(ctx context.Context, a *app.App, o reconcile.Options) error {
	progress := s.newBar()
	o.Progress = func(r record.Report) { progress.set("Stripe objects checked", r.Checked.Total(), 0) }
	report, err := a.Reconciler.Compare(ctx, o)
	progress.clear()
	if _, busy := errors.AsType[*reconcile.BusyError](err); err != nil && !busy && !o.DryRun && report.ID != "" && report.Ended == 0 {
		return fmt.Errorf("%w\nThe run stopped in its %s, after %s. The same command resumes it", err, report.Phase, prose.Count(report.Checked.Total(), "object"))
	} else if err != nil {
		return err
	}
	if o.Kind == record.Reconcile && !o.DryRun {
		missed, err := a.Reconciler.CatchUp(ctx)
		if err != nil {
			return fmt.Errorf("the comparison finished (see paidup reconcile --last), but Stripe's events could not be listed: %w", err)
		} else if missed > 0 {
			s.note("Queued %s that had never arrived.", prose.Count(missed, "event"))
		}
	}
	repairs, err := a.Reconciler.Repairs(ctx, report)
	if err != nil {
		return err
	}
	drift := o.Kind == record.Reconcile && o.DryRun && report.DifferenceCount > 0
	return verdict(s, view.OfReport(report), !drift && report.UnreadableCount == 0, func() { s.printReport(report, repairs) })
}

func (s *session) printReport(r record.Report, repairs []reconcile.Repair) {
	state := "finished " + stamp(r.Ended)
	if !r.Finished {
		state = "has not finished: " + cmp.Or(r.Stopped, "it is in its "+string(r.Phase))
	}
	if r.DryRun {
		state += "; a dry run, so nothing was written"
	}
	c := r.Checked
	s.say("The %s %s.", r.Kind, state)
	s.say("Checked %s, %s, %s and %s, and %d more by id, in %s.", prose.Count(c.Subscriptions, "subscription"), prose.Count(c.Orders, "order"),
		prose.Count(c.Refunds, "refund"), prose.Count(c.Disputes, "dispute"), c.Unlisted, prose.Count(int(r.StripeCalls), "Stripe call"))
	s.say("%s; %d could not be read.", prose.Count(r.DifferenceCount, "difference"), r.UnreadableCount)
	if shown := repairs[:min(len(repairs), differencesShown)]; len(shown) > 0 {
		s.say("")
		s.table("Purchase|We had|Stripe has|Done|Access", "", rowsOf(shown, func(d reconcile.Repair) []string {
			var access []string
			for _, change := range d.Access {
				access = append(access, cmp.Or(string(change.Account), "an erased account")+" "+change.What)
			}
			return []string{d.Purchase, d.Ours, d.Stripe, d.Action, strings.Join(access, "; ")}
		}))
		if more := r.DifferenceCount - len(shown); more > 0 {
			s.say("and %d more", more)
		}
	}
	if len(r.Unreadable) > 0 {
		s.say("")
		s.table("Not read|Why", "", rowsOf(r.Unreadable, func(u record.Unreadable) []string { return []string{u.Purchase, u.Reason} }))
	}
}
