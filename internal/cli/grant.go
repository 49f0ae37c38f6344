package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/view"
)

func (s *session) grantCommand() *cobra.Command {
	var r support.GrantRequest
	var key, file string
	var dryRun bool
	var features []string
	var quantity int64
	cmd := withReason(&cobra.Command{
		Use:   "grant (ACCOUNT [PLAN] [--feature NAME=VALUE]... (--for 30d [--after-current] | --until DATE | --forever) | --file CSV) --reason TEXT",
		Short: "Give access by hand, on the record",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case file != "":
				return takes(0, 0)(cmd, args)
			case dryRun:
				return usageError(cmd, errors.New("--dry-run goes with --file"))
			}
			return takes(1, 2)(cmd, args)
		},
	})
	cmd.RunE = s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
		if file != "" {
			if err := checkGrantFileFlags(cmd, by.Reason); err != nil {
				return usageError(cmd, err)
			}
			return s.grantFile(ctx, a, file, movein.GrantOptions{By: by, Key: key, DryRun: dryRun})
		}
		r.Account, r.Plan, r.Reason = entitlement.AccountID(args[0]), strings.Join(args[1:], ""), by.Reason
		if cmd.Flags().Changed("quantity") {
			r.Quantity = &quantity
		}
		var err error
		if r.Features, err = catalog.ParseAssignments(features); err != nil {
			return usageError(cmd, err)
		}
		if _, _, err := s.warnOfUnknownAccount(ctx, a, r.Account); err != nil {
			return err
		}
		key = cmp.Or(key, rand.Text())
		grant, err := a.Desk.Grant(ctx, r, by.Operator, key)
		if _, wrong := errors.AsType[input.Error](err); wrong {
			return usageError(cmd, err)
		} else if err != nil {
			return grantFailure(err, key)
		}
		made := view.OfGrant(grant)
		made.Warnings = a.Desk.GrantWarnings(ctx, grant)
		for _, warning := range made.Warnings {
			s.note("Warning: %s", warning)
		}
		return show(s, made, func() { s.printGrant(grant) })
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&features, "feature", nil, "a feature of its own, as `NAME=VALUE` in the catalogue's forms: sso=true, projects=500 or 'seats={add: 3}'")
	flags.Int64Var(&quantity, "quantity", 1, "how many, as if that many were bought")
	flags.StringVar(&r.From, "from", "", "its first `DATE`, or its start as a time, in UTC; --for counts from it")
	flags.StringVar(&r.For, "for", "", "how long it lasts, such as 30d")
	flags.BoolVar(&r.AfterCurrent, "after-current", false, "add the time to the end of what is paid for")
	flags.StringVar(&r.Until, "until", "", "its last `DATE`, or its end as a time, in UTC")
	flags.BoolVar(&r.Forever, "forever", false, "it does not end")
	flags.StringVar(&r.Payment, "payment", "", "the `ID` of the invoice, charge, PaymentIntent or Checkout behind it; Stripe must show it as paid")
	flags.StringVar(&r.Evidence, "evidence", "", "a ticket, a link or a note")
	flags.BoolVar(&r.Notified, "notified", false, "the customer has been told")
	flags.StringVar(&key, "idempotency-key", "", "any `TEXT`, such as a ticket number: running the command again with it makes no second grant")
	flags.StringVar(&file, "file", "", "a `CSV` with a grant in each row: account, plan or feature, and any of until, quantity, value, credits and balance")
	flags.BoolVar(&dryRun, "dry-run", false, "check the file, and write nothing")
	return cmd
}

// grantFailure says how to try again without granting twice, unless err is a refusal.
func grantFailure(err error, key string) error {
	switch {
	case errors.Is(err, support.ErrKeyReused), errors.Is(err, support.ErrNotPaid), errors.Is(err, engine.ErrLimit):
		return err
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted") // Otherwise a plain rerun would be called safe.
	}
	return fmt.Errorf("%w\nThe grant may have been made. To run this again without making two, add --idempotency-key %q", err, key)
}

func (s *session) revokeCommand() *cobra.Command {
	return withReason(&cobra.Command{
		Use: "revoke GRANT --reason TEXT", Short: "End a grant", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			grant, err := a.Desk.Revoke(ctx, args[0], by)
			if err != nil {
				return err
			}
			return show(s, view.OfGrant(grant), func() { s.printGrant(grant) })
		}),
	})
}

func (s *session) printGrant(g *record.Grant) {
	rows := [][]string{{"  Gives", g.Gives() + " to " + string(g.Account)}}
	if len(g.Features) > 0 {
		rows = append(rows, []string{"  Features", catalog.FormsOf(g.Features).String()})
	}
	if g.From != 0 {
		rows = append(rows, []string{"  Starts", stamp(g.From)})
	}
	rows = append(rows, []string{"  Ends", stamp(g.Until)}, []string{"  Reason", g.Reason}, []string{"  Made", stamp(g.Created) + " by " + g.Operator})
	if g.Payment != "" {
		rows = append(rows, []string{"  Payment", g.Payment + ", then " + g.PaymentStatus})
	}
	if g.Reversed() {
		rows = append(rows, []string{"  Since", "that payment has been " + g.Cited.Standing()})
	}
	if g.Evidence != "" {
		rows = append(rows, []string{"  Evidence", g.Evidence})
	}
	if g.Notified {
		rows = append(rows, []string{"  Customer", "has been told"})
	}
	if g.Revoked != 0 {
		rows = append(rows, []string{"  Revoked", stamp(g.Revoked) + " by " + g.RevokedBy + ": " + g.RevokeReason})
	}
	s.say("Grant %s", g.ID)
	s.table("", "", rows)
}

func (s *session) auditCommand() *cobra.Command {
	var f support.AuditFilter
	cmd := &cobra.Command{
		Use: "audit", Short: "List who did what, when and why", Args: takes(0, 0),
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			entries, err := a.Desk.Audit(ctx, f)
			if err != nil {
				return err
			}
			s.noteLimit(len(entries), f.Limit)
			return show(s, view.All(entries, view.OfAudit), func() {
				s.table("Time|Operator|Action|Subject|Account|Reason", "Nothing is on the record.", rowsOf(entries, func(e *record.Audit) []string {
					return []string{stamp(e.At), e.Operator, string(e.Action), e.Subject, string(e.Account), e.Reason}
				}))
			})
		}),
	}
	cmd.Flags().StringVar((*string)(&f.Account), "account", "", "only entries about this account")
	sinceFlag(cmd, &f.Since)
	limitFlag(cmd, &f.Limit)
	return cmd
}
