package doctor

import (
	"context"
	"errors"
	"slices"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

const (
	runSetup   = "run paidup setup"
	replaceKey = "run paidup setup --replace-key"
)

var needsKey = found(NotChecked, "it needs a working Stripe key")

func (v *visit) key(ctx context.Context) (Check, error) {
	key, err := setup.Stored(ctx, v.App.Secrets, secret.StripeKey)
	if err != nil || key == "" {
		return found(Problem, "none is stored, so no event can be applied").mend(runSetup), err
	}
	if wrong := setup.CheckKey(key, v.App.Settings.Mode); wrong != nil {
		return found(Problem, "%v", wrong).mend(replaceKey), nil
	}
	v.keyed = v.App.Stripe.WithKey(key)
	return found(OK, "stored, and for %s mode", v.App.Settings.Mode), nil
}

func (v *visit) permissions(ctx context.Context) (Check, error) {
	if v.keyed == nil {
		return needsKey, nil
	}
	switch err := setup.CheckPermissions(ctx, v.keyed); {
	case errors.Is(err, stripeapi.ErrLacks):
		return found(Problem, "%v", err).mend("edit the key in Stripe's Dashboard, under API keys"), nil
	case errors.Is(err, billing.ErrRefused):
		return found(Problem, "%v", err).mend(replaceKey), nil
	case errors.Is(err, stripeapi.ErrVersion):
		return refusedForVersion("one of its lists"), nil
	case err != nil:
		return Check{}, err
	}
	v.stripe = v.keyed
	return found(OK, "the key can read all that paidup needs"), nil
}

func (v *visit) account(ctx context.Context) (Check, error) {
	if v.stripe == nil {
		return needsKey, nil
	}
	switch purchase, err := setup.KnownPurchase(ctx, v.App.Store, v.stripe); {
	case errors.Is(err, setup.ErrOtherAccount):
		return found(Problem, "the key works, but %v", err).mend(replaceKey + " with a key of the account that took the payments"), nil
	case purchase == "":
		return found(NotChecked, "no purchase is stored yet to ask Stripe about"), err
	default:
		return found(OK, "the key finds our purchase %s", purchase), err
	}
}

func (v *visit) signingSecret(ctx context.Context) (Check, error) {
	const dropOld = "paidup setup --drop-old-secrets"
	list, err := setup.Stored(ctx, v.App.Secrets, secret.WebhookSecret)
	secrets, blank := secret.Split(list)
	if err != nil || len(secrets) == 0 {
		return found(Problem, "none is stored, so every delivery is turned away").mend(runSetup), err
	}
	v.signing = secrets[0]
	switch {
	case !slices.ContainsFunc(secrets, setup.IsSigningSecret):
		return found(Problem, "what is stored does not look like whsec_…").mend("store the endpoint's secret with paidup setup --rotate-secret"), nil
	case len(secrets) > 1:
		return found(Warning, "%d are accepted, as during a rotation", len(secrets)).mend("once Stripe has expired the old, run " + dropOld), nil
	case blank:
		return found(Warning, "the list has a blank entry").mend("run " + dropOld), nil
	}
	return found(OK, "stored"), nil
}

func (v *visit) notificationSecret(ctx context.Context) (Check, error) {
	if v.App.Settings.NotifyURL == "" {
		return found(NotChecked, "notifications to the app are off"), nil
	}
	list, err := setup.Stored(ctx, v.App.Secrets, secret.NotifySecret)
	secrets, _ := secret.Split(list)
	if err != nil || len(secrets) == 0 {
		return found(Problem, "none is stored, so no notification can be sent").mend(runSetup), err
	}
	if slices.ContainsFunc(secrets, func(s string) bool { _, err := standardwebhooks.NewWebhook(s); return err != nil }) {
		parameter := secret.NotifySecret.Under(v.App.Settings.SecretsPath)
		return found(Problem, "it is not whsec_ followed by base64").mend("delete the SSM parameter " + parameter + ", and " + runSetup), nil
	}
	if len(secrets) > 1 {
		return found(Warning, "%d sign, as during a rotation", len(secrets)).mend("once your app has the newest, run paidup setup --drop-old-notification-secrets"), nil
	}
	return found(OK, "stored"), nil
}
