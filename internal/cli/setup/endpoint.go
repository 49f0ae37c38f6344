package setup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// DelaysBilling is the event that an endpoint should not subscribe to: while it goes unanswered, Stripe holds the invoice back.
const DelaysBilling = "invoice.created"

const (
	signingPrefix = "whsec_"
	endpointStep  = "webhook endpoint"
	signingStep   = "signing secret"
)

var signingShape = regexp.MustCompile(`^` + signingPrefix + `[\w+/=-]+$`)

// IsSigningSecret reports whether a text has the form of one webhook signing secret.
func IsSigningSecret(text string) bool { return signingShape.MatchString(text) }

// WebhookURL is where Stripe must post.
func WebhookURL(s config.Settings) string { return strings.TrimSuffix(s.URL, "/") + webhook.Path }

// MissingEvents lists the events that paidup needs and the endpoint does not send.
func MissingEvents(e stripeapi.Endpoint) []string {
	return slices.DeleteFunc(ledger.EventTypes(), e.Sends)
}

func (r *run) endpoint(ctx context.Context) error {
	list, err := Stored(ctx, r.Secrets, secret.WebhookSecret)
	if err != nil {
		return err
	}
	held, _ := secret.Split(list)
	switch {
	case r.DropOldSecrets:
		return r.dropOld(ctx, held)
	case r.RotateSecret, len(held) == 0 && (r.OwnEndpoint || r.Settings.IsLocal()):
		return r.takeSecret(ctx, held)
	case r.OwnEndpoint:
		r.kept(signingStep, "already stored; --rotate-secret adds another")
		return nil
	case r.Settings.IsLocal():
		r.kept(endpointStep, "none is needed, since Stripe cannot reach %s", r.Settings.URL)
		return nil
	}
	err = r.manage(ctx, held)
	if errors.Is(err, stripeapi.ErrLacks) {
		return errors.New("the Stripe key may not write webhook endpoints. Give it Write on Webhook Endpoints and run this again, " +
			"or see to the endpoint yourself with paidup setup --own-endpoint")
	}
	return err
}

// manage brings the endpoint at our URL to what it should be.
func (r *run) manage(ctx context.Context, held []string) error {
	found, err := r.stripe.EndpointsAt(ctx, WebhookURL(r.Settings))
	switch {
	case errors.Is(err, stripeapi.ErrLacks) && len(held) > 0 && !r.RecreateEndpoint:
		r.kept(endpointStep, "not checked, since the key may not read webhook endpoints")
		return nil
	case err != nil:
		return err
	case len(found) == 0 || r.RecreateEndpoint:
		return r.create(ctx, held, found)
	}
	e := found[0]
	switch {
	case len(held) == 0:
		err := fmt.Errorf("the endpoint %s already posts to this stack, but its signing secret is not stored, and Stripe's API gives that only once", e.ID)
		return fmt.Errorf("%w\nCopy it from the endpoint's page in the Dashboard and run paidup setup --own-endpoint,\n"+
			"or replace the endpoint with paidup setup --recreate-endpoint", err)
	case e.Enabled && len(MissingEvents(e)) == 0 && !e.Sends(DelaysBilling):
		r.kept(endpointStep, "%s is enabled and has the right events", e.ID)
		return nil
	}
	switch err := r.stripe.UpdateEndpoint(ctx, e.ID, ledger.EventTypes()); {
	case errors.Is(err, stripeapi.ErrLacks) && len(MissingEvents(e)) > 0:
		return fmt.Errorf("the endpoint %s does not send %s, and the Stripe key may not change it. Add those events in the Dashboard, "+
			"or give the key Write on Webhook Endpoints, and run this again", e.ID, strings.Join(MissingEvents(e), ", "))
	case err != nil:
		return err
	}
	return r.changed(ctx, endpointStep, "%s is now enabled, for the %d events that paidup needs", e.ID, len(ledger.EventTypes()))
}

// create makes an endpoint, and removes the old ones only once its secret is safe.
func (r *run) create(ctx context.Context, held []string, old []stripeapi.Endpoint) error {
	// An interrupt between Stripe's reply and the store would lose the secret. Each call has its own timeout.
	ctx = context.WithoutCancel(ctx)
	id, signing, err := r.stripe.CreateEndpoint(ctx, WebhookURL(r.Settings), "paidup "+r.Settings.Stack, ledger.EventTypes())
	switch {
	case errors.Is(err, billing.ErrUnavailable):
		return fmt.Errorf("%w\nStripe may have made the endpoint all the same, so go on with paidup setup --recreate-endpoint", err)
	case errors.Is(err, billing.ErrRejected):
		return fmt.Errorf("%w\nThe account may have all the endpoints that Stripe allows; the request log in the Dashboard gives the reason", err)
	case err != nil:
		return err
	}
	if err := r.accept(ctx, signing, held); err != nil {
		if r.stripe.DeleteEndpoint(ctx, id) == nil {
			return fmt.Errorf("the signing secret could not be stored, so the new endpoint was removed; run this again: %w", err)
		}
		return fmt.Errorf("the signing secret of the new endpoint %s could not be stored: %w\nIt is %s\nStore it with paidup setup --rotate-secret", id, err, signing)
	}
	if err := r.changed(ctx, endpointStep, "made %s at %s, and stored its signing secret", id, WebhookURL(r.Settings)); err != nil {
		return err
	}
	for _, e := range old {
		if err := r.stripe.DeleteEndpoint(ctx, e.ID); err != nil {
			return fmt.Errorf("the new endpoint works, but the old one, %s, is still there; delete it in the Dashboard: %w", e.ID, err)
		}
		if err := r.changed(ctx, endpointStep, "removed %s", e.ID); err != nil {
			return err
		}
	}
	return nil
}

// accept stores a signing secret ahead of those held, which go on verifying what is already on its way.
func (r *run) accept(ctx context.Context, signing string, held []string) error {
	others := slices.DeleteFunc(slices.Clone(held), func(s string) bool { return s == signing })
	return r.Secrets.Put(ctx, secret.WebhookSecret, strings.Join(append([]string{signing}, others...), ","))
}

func (r *run) takeSecret(ctx context.Context, held []string) error {
	signing, err := r.AskSigningSecret()
	switch {
	case err != nil:
		return err
	case !IsSigningSecret(signing):
		return errors.New("the signing secret was not stored: it must be one value that starts with whsec_, with no quotes or spaces")
	case len(held) > 0 && held[0] == signing:
		r.kept(signingStep, "that one is already the newest")
		return nil
	}
	if err := r.accept(ctx, signing, held); err != nil {
		return err
	}
	if len(held) == 0 {
		return r.changed(ctx, signingStep, "stored")
	}
	return r.changed(ctx, signingStep, "stored beside the old; once Stripe has expired that, run paidup setup --drop-old-secrets")
}

func (r *run) dropOld(ctx context.Context, held []string) error {
	if len(held) == 0 {
		return fmt.Errorf("the secret %s %w", secret.WebhookSecret, secret.ErrNotSet)
	}
	if err := r.accept(ctx, held[0], nil); err != nil {
		return err
	}
	if len(held) == 1 {
		r.kept(signingStep, "only one is stored")
		return nil
	}
	return r.changed(ctx, signingStep, "kept the newest and dropped %d", len(held)-1)
}
