package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

// failuresSampled is how many of the newest failed events are looked at for their reason.
const failuresSampled = 100

func refusedForVersion(what string) Check {
	return found(Problem, "Stripe will not show %s: %v", what, stripeapi.ErrVersion).
		mend("create each Checkout Session with managed_payments[enabled]=false, and give those who have already paid a grant")
}

// apiVersion looks for reads that Stripe refuses in the API version that paidup uses: of past events, and of its newest purchases.
func (v *visit) apiVersion(ctx context.Context) (Check, error) {
	failed, err := v.App.Ledger.List(ctx, ledger.Filter{Status: record.Failed, Limit: failuresSampled})
	if err != nil {
		return Check{}, err
	}
	var refused []string
	for _, event := range failed {
		if strings.Contains(event.Reason, stripeapi.ErrVersion.Error()) {
			refused = append(refused, event.ID)
		}
	}
	if len(refused) > 0 {
		return refusedForVersion("the purchases of " + some(refused)), nil
	} else if v.stripe == nil {
		return needsKey, nil
	}
	_, checkouts := v.stripe.Checkouts(ctx, billing.Window{}, entitlement.DefaultAccountKey)
	_, subscriptions := v.stripe.Subscriptions(ctx, billing.Window{}, entitlement.DefaultAccountKey)
	if err = errors.Join(checkouts, subscriptions); errors.Is(err, stripeapi.ErrVersion) {
		return refusedForVersion("its newest purchases"), nil
	}
	return found(OK, "Stripe shows its newest Checkouts and subscriptions in the version that paidup reads"), err
}
