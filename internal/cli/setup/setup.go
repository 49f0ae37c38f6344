// Package setup connects a deployed stack to Stripe and to the app. Each step
// looks before it acts, so a second run mends what is wrong and keeps the rest.
package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

// firstKeyName names the API key that setup makes.
const firstKeyName = "app"

// Options says what to do beyond filling in what is missing. At most one of
// OwnEndpoint, RecreateEndpoint, RotateSecret and DropOldSecrets is set.
type Options struct {
	By record.Actor
	// AskKey and AskSigningSecret are called only when their answer is needed.
	AskKey           func() (string, error)
	AskSigningSecret func() (string, error)

	ReplaceKey bool
	// OwnEndpoint leaves the endpoint to the user, and asks for its secret if none is stored.
	OwnEndpoint bool
	// RecreateEndpoint replaces the endpoint with one whose secret Stripe will give.
	RecreateEndpoint bool
	// RotateSecret asks for a signing secret to accept beside the stored ones. DropOldSecrets ends that overlap.
	RotateSecret   bool
	DropOldSecrets bool
	// ShowNotificationSecret puts that secret in the result even if it is not new.
	ShowNotificationSecret bool
	// RotateNotificationSecret makes one to sign with beside the stored ones. DropOldNotificationSecrets ends that overlap.
	RotateNotificationSecret   bool
	DropOldNotificationSecrets bool
	// AcceptParameters takes the stack's parameters as intended, and discards what waits for a channel that they switch off.
	AcceptParameters bool
}

// Step is what became of one part of the set-up.
type Step struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"`
	Detail  string `json:"detail"`
}

// Result is what a run did, and what the app needs from it.
type Result struct {
	Steps []Step `json:"steps"`
	URL   string `json:"url"`
	// APIKey is set by the run that makes it, and can never be shown again.
	APIKey             string `json:"api_key,omitempty"`
	NotificationSecret string `json:"notification_secret,omitempty"`
	HasCatalog         bool   `json:"has_catalog"`
	// Imported is set once any comparison with Stripe has finished.
	Imported bool `json:"imported"`
}

type run struct {
	*app.App
	Options
	// stripe uses the key in force. The installation's own client may have cached the one before.
	stripe *stripeapi.Client
	result Result
}

// Run does each step in turn. After an error the result holds the steps that were done.
func Run(ctx context.Context, a *app.App, o Options) (Result, error) {
	r := &run{App: a, Options: o, result: Result{URL: a.Settings.URL, Steps: []Step{}}}
	// The API key comes last, so that no later failure can keep it from being shown.
	for _, step := range []func(context.Context) error{r.survey, r.stripeKey, r.endpoint, r.noteParameters, r.notificationSecret, r.apiKey} {
		if err := step(ctx); err != nil {
			return r.result, err
		}
	}
	return r.result, nil
}

func (r *run) survey(ctx context.Context) error {
	if r.Settings.URL == "" {
		return errors.New("this installation has no URL: its deployment has not finished, or PAIDUP_URL is not set")
	}
	head, schedule := record.NewCatalogHead(), record.NewSchedule()
	err := r.Store.Get(ctx, head, schedule)
	r.result.HasCatalog, r.result.Imported = head.Version > 0, schedule.Finished != 0
	return err
}

func (r *run) kept(name, format string, args ...any) {
	r.result.Steps = append(r.result.Steps, Step{Name: name, Detail: fmt.Sprintf(format, args...)})
}

// changed notes a step that has taken effect, in the result and in the audit list.
func (r *run) changed(ctx context.Context, name, format string, args ...any) error {
	r.result.Steps = append(r.result.Steps, Step{Name: name, Changed: true, Detail: fmt.Sprintf(format, args...)})
	return r.Store.Commit(ctx, record.Set(record.NewAudit(r.Now(), r.By, record.ActionSetup, name, "")))
}

// Stored reads a secret past any cache. It is empty if the secret is not set.
func Stored(ctx context.Context, source secret.Source, name secret.Name) (string, error) {
	value, err := source.Get(ctx, name)
	if errors.Is(err, secret.ErrNotSet) {
		return "", nil
	}
	return strings.TrimSpace(value), err
}

func (r *run) apiKey(ctx context.Context) error {
	const step = "API key"
	keys, err := r.Keys.List(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(keys, func(k apikey.Key) bool { return k.Revoked == nil }) {
		r.kept(step, "one exists; paidup keys create makes another")
		return nil
	}
	_, made, err := r.Keys.Create(ctx, firstKeyName, record.ScopeWrite, r.By)
	if err == nil {
		r.result.APIKey = made
		r.result.Steps = append(r.result.Steps, Step{step, true, fmt.Sprintf("made %q, with the write scope", firstKeyName)})
	}
	return err
}
