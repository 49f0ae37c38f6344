package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// sandboxKeyVariable is set in the env file of a paidup dev that has a sandbox.
const sandboxKeyVariable = "PAIDUP_SANDBOX_KEY"

func (s *session) sandboxCommand() *cobra.Command {
	var (
		buy     sandbox.Buy
		change  sandbox.Change
		cancel  sandbox.Cancel
		price   sandbox.Price
		number  int64
		ifGiven = func(cmd *cobra.Command, flag string) *int64 {
			if cmd.Flags().Changed(flag) {
				return &number
			}
			return nil
		}
	)
	buying := s.verbCommand("buy ACCOUNT PLAN", "Check out a plan of the catalogue", func(cmd *cobra.Command, args []string) sandbox.Verb {
		buy.Account, buy.Plan, buy.Quantity = entitlement.AccountID(args[0]), args[1], ifGiven(cmd, "quantity")
		return buy
	})
	buying.Flags().StringVar((*string)(&buy.Interval), "interval", "", "month, year or once")
	buying.Flags().Int64Var(&number, "quantity", 0, "how many units, if not 1")
	buying.Flags().StringVar(&buy.Trial, "trial", "", "start with a trial of this `DURATION`, such as 14d")
	buying.Flags().StringVar((*string)(&buy.Pay), "pay", "", "card (the default), decline or debit")
	buying.Flags().StringVar(&buy.Email, "email", "", "the buyer's address")

	changing := s.verbCommand("change PURCHASE", "Change a subscription's plan, quantity or billing date", func(cmd *cobra.Command, args []string) sandbox.Verb {
		change.Purchase, change.Quantity = args[0], ifGiven(cmd, "quantity")
		return change
	})
	changing.Flags().StringVar(&change.Plan, "plan", "", "the new plan")
	changing.Flags().StringVar((*string)(&change.Interval), "interval", "", "month or year")
	changing.Flags().Int64Var(&number, "quantity", 0, "the new number of units")
	changing.Flags().StringVar((*string)(&change.Pay), "pay", "", "card, decline or debit")
	changing.Flags().StringVar((*string)(&change.Proration), "proration-behavior", "", "always_invoice (the default), create_prorations or none")
	changing.Flags().BoolVar(&change.NewAnchor, "new-anchor", false, "start a new period now and bill it in full, ending any trial")

	canceling := s.verbCommand("cancel PURCHASE", "Cancel a subscription", func(_ *cobra.Command, args []string) sandbox.Verb {
		cancel.Purchase = args[0]
		return cancel
	})
	canceling.Flags().BoolVar(&cancel.AtPeriodEnd, "at-period-end", false, "when the paid period ends, instead of now")

	refunding := s.verbCommand("refund PURCHASE", "Refund the latest payment", func(cmd *cobra.Command, args []string) sandbox.Verb {
		return sandbox.Refund{Purchase: args[0], Amount: ifGiven(cmd, "amount")}
	})
	refunding.Flags().Int64Var(&number, "amount", 0, "only this many `CENTS`")

	declaring := s.verbCommand("price ID", "Declare a price that the app uses", func(_ *cobra.Command, args []string) sandbox.Verb {
		price.ID = args[0]
		return price
	})
	declaring.Flags().StringVar(&price.Product, "product", "", "its product's id")
	declaring.Flags().StringVar(&price.LookupKey, "lookup-key", "", "its lookup key")
	declaring.Flags().StringVar((*string)(&price.Interval), "interval", "", "month, year or once")
	declaring.Flags().Int64Var(&price.Amount, "amount", 0, "its amount in `CENTS`")

	always := func(verb sandbox.Verb) verbMaker { return func(*cobra.Command, []string) sandbox.Verb { return verb } }
	return family("sandbox", "Play customers and move time in a running paidup dev", buying, changing, canceling, refunding, declaring,
		s.verbCommand("pay PURCHASE card|decline|debit", "Say how payments go from now; card also settles what is due", func(_ *cobra.Command, args []string) sandbox.Verb {
			return sandbox.Pay{Purchase: args[0], Pay: sandbox.Method(args[1])}
		}),
		s.verbCommand("dispute PURCHASE open|won|lost", "Dispute the latest payment, or close its dispute", func(_ *cobra.Command, args []string) sandbox.Verb {
			return sandbox.Dispute{Purchase: args[0], Outcome: sandbox.DisputeOutcome(args[1])}
		}),
		s.verbCommand("advance SPAN", "Move the clock by a span such as 3d, 1mo or 1y", func(_ *cobra.Command, args []string) sandbox.Verb {
			return sandbox.Advance{By: args[0]}
		}),
		s.verbCommand("webhooks normal|drop|duplicate|shuffle", "Say what becomes of Stripe's events", func(_ *cobra.Command, args []string) sandbox.Verb {
			return sandbox.Webhooks{Mode: sandbox.WebhookMode(args[0])}
		}),
		s.verbCommand("reconcile", "Compare everything with the stand-in, and repair what differs", always(sandbox.Reconcile{})),
		s.verbCommand("reset", "Remove every customer and account, and take the clock back", always(sandbox.Reset{})),
		s.verbCommand("clock", "Show the sandbox's time", always(sandbox.Clock{})),
	)
}

type verbMaker func(cmd *cobra.Command, args []string) sandbox.Verb

// verbCommand makes the command for a verb. It takes as many operands as use names.
func (s *session) verbCommand(use, short string, verb verbMaker) *cobra.Command {
	operands := len(strings.Fields(use)) - 1
	return &cobra.Command{Use: use, Short: short, Args: takes(operands, operands), RunE: func(cmd *cobra.Command, args []string) error {
		answer, err := s.callSandbox(cmd.Context(), cmd.Name(), verb(cmd, args))
		if err != nil {
			return err
		}
		var result sandbox.Result
		if err := json.Unmarshal(answer, &result); err != nil {
			return fmt.Errorf("read the sandbox's answer: %w", err)
		}
		return show(s, answer, func() { s.printResult(result) })
	}}
}

func (s *session) printResult(r sandbox.Result) {
	rows := [][]string{{"Now", stamp(entitlement.At(r.Now))}, {"Purchase", r.Purchase}, {"Customer", r.Customer}}
	s.table("", "", slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	if r.Entitlements != nil {
		s.say("\n%s has:", r.Entitlements.Account)
		s.printAccess(*r.Entitlements)
	}
}

func (s *session) hasSandbox() bool { return s.stack == "" && s.Getenv(sandboxKeyVariable) != "" }

// callSandbox plays a verb in the paidup dev whose env file is loaded.
func (s *session) callSandbox(ctx context.Context, name string, verb sandbox.Verb) (json.RawMessage, error) {
	if !s.hasSandbox() {
		return nil, errors.New("the sandbox exists only in paidup dev on its built-in stand-in: run paidup dev --env-file FILE, load that file, and leave out --stack")
	}
	body, err := json.Marshal(verb)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Authorization": {"Bearer " + s.Getenv("PAIDUP_API_KEY")}, "Content-Type": {"application/json"}}
	// An advance takes as long as its customers need.
	answer, err := post(ctx, http.DefaultClient, s.Getenv("PAIDUP_URL")+sandbox.Path+name, header, body)
	if err != nil {
		return nil, fmt.Errorf("%w\nIs paidup dev still running? Load its env file again after each start", err)
	}
	if answer.Status == http.StatusOK {
		return json.RawMessage(answer.Body), nil
	}
	var failure reply.Failure
	if json.Unmarshal([]byte(answer.Body), &failure) != nil || failure.Error.Message == "" {
		return nil, fmt.Errorf("%s answered %d, so it is not paidup dev", s.Getenv("PAIDUP_URL"), answer.Status)
	}
	return nil, errors.New(failure.Error.Message)
}

// clock returns the installation's clock: the sandbox's if there is one, and else the real one.
func (s *session) clock(ctx context.Context) (func() time.Time, error) {
	if !s.hasSandbox() {
		return time.Now, nil
	}
	// The time is on every answer, so it can be had with no key.
	answer, err := post(ctx, &http.Client{Timeout: sendTimeout}, s.Getenv("PAIDUP_URL")+sandbox.Path+"clock", http.Header{}, nil)
	if err != nil {
		return nil, fmt.Errorf("read the sandbox's clock: %w", err)
	}
	now, err := time.Parse(time.RFC3339, answer.header.Get(sandbox.TimeHeader))
	if err != nil {
		return nil, fmt.Errorf("%s does not say what time it is, so it is not paidup dev; load dev's env file again", s.Getenv("PAIDUP_URL"))
	}
	ahead := time.Until(now)
	return func() time.Time { return time.Now().Add(ahead) }, nil
}
