package sandbox_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox"
)

const (
	randomSeeds = 4
	randomSteps = 50
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomStory plays verbs that may or may not make sense, and tells what each gave.
func randomStory(b box, seed uint64, mode sandbox.WebhookMode) (told []string) {
	b.do("reset", "")
	b.do("webhooks", `{"mode": %q}`, mode)
	r, purchases := rand.New(rand.NewPCG(seed, 0)), []string{"sub_none"}
	for range randomSteps {
		n, pay := max(len(purchases)-1-r.IntN(3), 0), pick(r, sandbox.Card, sandbox.Card, sandbox.Decline, sandbox.Debit)
		purchase, quantity := purchases[n], pick(r, nil, new(int64(3)))
		plan, interval := pick(r, "starter", "growth", "team", "day-pass"), pick(r, "", sandbox.Month, sandbox.Year, sandbox.Once)
		advance := sandbox.Advance{By: pick(r, "1h", "1d", "5d", "3w", "1mo", "7mo")}
		verb := pick[sandbox.Verb](r,
			sandbox.Buy{Account: pick[entitlement.AccountID](r, "ann", "bob"), Plan: plan, Interval: interval, Quantity: quantity, Trial: pick(r, "", "", "1w"), Pay: pay},
			sandbox.Change{
				Purchase: purchase, Plan: pick(r, "", plan), Interval: interval, Quantity: quantity, Pay: pay,
				Proration: pick(r, "", sandbox.CreateProrations, sandbox.NoProration), NewAnchor: pick(r, false, false, true),
			},
			sandbox.Cancel{Purchase: purchase, AtPeriodEnd: r.IntN(3) > 0}, sandbox.Pay{Purchase: purchase, Pay: pay},
			sandbox.Refund{Purchase: purchase, Amount: quantity},
			sandbox.Dispute{Purchase: purchase, Outcome: pick(r, sandbox.Open, sandbox.Won, sandbox.Lost)}, advance, advance)
		result, err := b.Do(b.t.Context(), verb)
		if _, refused := errors.AsType[*sandbox.Refusal](err); !refused {
			must(b.t, err)
		}
		if result.CheckoutSession != "" {
			purchases = append(purchases, result.Purchase)
		}
		if mode == sandbox.Drop {
			b.do("reconcile", "")
		}
		if waiting, err := b.Ledger.OldestUnfinished(b.t.Context()); err != nil || waiting > 0 {
			b.t.Fatalf("seed %d: after %+v an event has waited for %s (%v)", seed, verb, waiting, err)
		}
		told = append(told, fmt.Sprintf("%T of %d, played %t: %s | %s", verb, n, err == nil, b.access("ann"), b.access("bob")))
	}
	return told
}

func TestAnyVerbsInAnyOrderAreCarriedOutOrRefusedAlike(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for seed := range uint64(randomSeeds) {
		want := randomStory(b, seed, sandbox.Normal)
		for _, mode := range []sandbox.WebhookMode{sandbox.Duplicate, sandbox.Shuffle, sandbox.Drop} {
			equal(t, fmt.Sprint("seed ", seed, " with ", mode), randomStory(b, seed, mode), want)
		}
	}
}
