package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/when"
)

func (s *session) checkCommand() *cobra.Command {
	var at string
	var all bool
	cmd := &cobra.Command{
		Use: "check ACCOUNT [FEATURE]", Short: "Show an account's access; exit 1 if it lacks the feature",
		Args: func(cmd *cobra.Command, args []string) error {
			if !all {
				return takes(1, 2)(cmd, args)
			}
			if len(args) > 0 || at != "" {
				return usageError(cmd, errors.New("--all takes no account, feature or --at"))
			}
			return nil
		},
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) (err error) {
			if all {
				return printAnswers(s.Stdout, a.Accounts.Export(ctx))
			}
			account, moment := entitlement.AccountID(args[0]), a.Now()
			if at != "" {
				moment, err = when.Start(at)
			}
			if err := cmp.Or(err, input.CheckAccount(account)); err != nil {
				return err
			}
			answer, err := a.Reader.Answer(ctx, account, moment)
			if err != nil {
				return err
			}
			has := true
			if len(args) == 2 {
				_, has = answer.Features[args[1]]
			}
			return verdict(s, answer, has, func() {
				if !has {
					s.say("%s does not have %s. To see why: %s\n", account, args[1], shell.Explain(args[0]))
				}
				s.printAccess(answer)
			})
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", "a later `TIME`, supposing that nothing else happens")
	cmd.Flags().BoolVar(&all, "all", false, "print every stored account's access, a line of JSON each")
	return cmd
}

// printAccess lists features. An answer does not say when a limit that is also free falls back; terms do.
func (s *session) printAccess(answer entitlement.Answer, terms ...explain.Feature) {
	s.table("Feature|Limit|Ends|From", "No features.", rowsOf(answer.Features.Names(), func(name string) []string {
		f := answer.Features[name]
		limit, sources := "-", strings.Join(f.Sources, ", ")
		if f.Limit != 0 {
			limit = strconv.FormatInt(f.Limit, 10)
		}
		if f.Text != "" {
			limit = strconv.Quote(f.Text)
		}
		if f.Balance != 0 {
			limit = balanceWords(f.Balance, f.RefillsAt)
		}
		if f.Unlimited {
			limit = "unlimited"
		}
		if f.MoreSources > 0 {
			sources += " and " + strconv.Itoa(f.MoreSources) + " more"
		}
		ends := stamp(f.End())
		if (f.Limit != 0 || f.Text != "") && len(f.Sources) > 1 && slices.Contains(f.Sources, entitlement.FreeSource) {
			ends = "when paid access does"
		}
		if i := slices.IndexFunc(terms, func(t explain.Feature) bool { return t.Name == name && t.Then != "" }); i >= 0 {
			ends = stamp(terms[i].Until) + ", then " + terms[i].Then
		}
		return []string{name, limit, ends, sources}
	}))
	for _, notice := range answer.Notices {
		s.say("Notice: %s on %s", notice.Kind, notice.Source)
	}
}

func (s *session) syncCommand() *cobra.Command {
	return &cobra.Command{
		Use: "sync ID", Short: "Read a purchase, a customer or an account from Stripe again, now", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			results, err := a.Bulk.Sync(ctx, args[0], by)
			table := func() {
				s.table("Purchase|Account|Result|Stripe says", "", rowsOf(results, func(r support.Synced) []string {
					result := "unchanged"
					if r.Error != "" {
						result = "not read"
					} else if r.Changed {
						result = "updated"
					}
					return []string{r.Purchase, string(r.Account), result, cmp.Or(r.Error, r.State)}
				}))
			}
			if err == nil {
				return show(s, results, table)
			}
			if len(results) > 1 && !s.json {
				table()
			}
			return err
		}),
	}
}
