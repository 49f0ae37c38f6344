package setup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

// purchaseSample is how many of the newest purchases a key is asked about. One alone might have been deleted from a sandbox.
const purchaseSample = 3

// keyShape also takes the rkcs_ keys of the sandboxes that Stripe's CLI makes.
var keyShape = regexp.MustCompile(`^(?:rk|sk|rkcs)_(test|live)_\w+$`)

// CheckKey says why a text cannot be the Stripe key of a stack in that mode. It never quotes the text.
func CheckKey(key string, mode config.Mode) error {
	parts := keyShape.FindStringSubmatch(key)
	switch {
	case strings.HasPrefix(key, "pk_"):
		return errors.New("it is a publishable key (pk_…), and paidup needs a restricted key (rk_…) or a secret key (sk_…)")
	case strings.HasPrefix(key, signingPrefix):
		return errors.New("it is a signing secret (whsec_…), and paidup needs a restricted key (rk_…) or a secret key (sk_…)")
	case parts == nil:
		return fmt.Errorf("it does not look like rk_%s_… or sk_%[1]s_…, with no quotes or spaces", mode)
	case config.Mode(parts[1]) != mode:
		return fmt.Errorf("it is a %s key, and this is a %s stack", parts[1], mode)
	}
	return nil
}

// CheckPermissions names the reads that the key may not make. That error is a stripeapi.ErrLacks.
func CheckPermissions(ctx context.Context, stripe *stripeapi.Client) error {
	missing, err := stripe.MissingPermissions(ctx)
	if err != nil || len(missing) == 0 {
		return err
	}
	names := make([]string, len(missing))
	for i, permission := range missing {
		names[i] = string(permission)
	}
	return fmt.Errorf("%w Read on %s", stripeapi.ErrLacks, strings.Join(names, ", "))
}

// ErrOtherAccount means that a key finds none of the purchases that it was asked about.
var ErrOtherAccount = errors.New("it finds none of the newest stored purchases, so it is probably another Stripe account's")

// KnownPurchase returns a stored purchase that the key can read, or nothing if none is stored.
func KnownPurchase(ctx context.Context, store record.Store, stripe *stripeapi.Client) (string, error) {
	newest := store.List(ctx, record.Range{List: record.Purchases, Descending: true})
	purchases, err := record.Collect[record.Purchase](ctx, store, newest, purchaseSample)
	if err != nil || len(purchases) == 0 {
		return "", err
	}
	for _, p := range purchases {
		if _, err := stripe.Read(ctx, billing.Query{Purchase: p.ID}); !errors.Is(err, billing.ErrNotFound) {
			return p.ID, err
		}
	}
	return "", ErrOtherAccount
}

func (r *run) stripeKey(ctx context.Context) error {
	const step = "Stripe key"
	key, err := Stored(ctx, r.Secrets, secret.StripeKey)
	if err != nil {
		return err
	}
	if key != "" && !r.ReplaceKey {
		if err := r.try(ctx, key); err != nil {
			return fmt.Errorf("the stored Stripe key cannot be used: %w\nTo store another, run paidup setup --replace-key", err)
		}
		r.kept(step, "already stored, and works; --replace-key stores another")
		return nil
	}

	if key, err = r.AskKey(); err != nil {
		return err
	}
	var warning string
	if err = r.try(ctx, key); err == nil {
		_, err = KnownPurchase(ctx, r.Store, r.stripe)
	}
	// Test data can be deleted, and live data cannot.
	if errors.Is(err, ErrOtherAccount) && r.Settings.Mode == config.Test {
		warning, err = ", but "+err.Error(), nil
	}
	if err != nil {
		return fmt.Errorf("the Stripe key was not stored: %w", err)
	}
	if err := r.Secrets.Put(ctx, secret.StripeKey, key); err != nil {
		return err
	}
	return r.changed(ctx, step, "stored%s", warning)
}

// try checks a key, first by its look and then with Stripe, and takes it for the rest of the run.
func (r *run) try(ctx context.Context, key string) error {
	if err := CheckKey(key, r.Settings.Mode); err != nil {
		return err
	}
	r.stripe = r.Stripe.WithKey(key)
	switch err := CheckPermissions(ctx, r.stripe); {
	case errors.Is(err, stripeapi.ErrLacks):
		return fmt.Errorf("%w; edit the key in Stripe's Dashboard", err)
	case errors.Is(err, billing.ErrRefused):
		return errors.New("it is wrong, expired or revoked, according to Stripe")
	default:
		return err
	}
}
