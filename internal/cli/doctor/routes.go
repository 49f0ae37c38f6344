package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/reply"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	// requestTimeout is the gateway's own limit.
	requestTimeout = 30 * time.Second
	// maxReply is many times any reply that is expected.
	maxReply = 64 << 10

	checkURL = "check that the deployment has finished, and read the function's log"
)

var notReachable = found(NotChecked, "Stripe cannot reach a local address; stripe listen forwards to one")

func (v *visit) webhookEndpoint(ctx context.Context) (Check, error) {
	if v.App.Settings.IsLocal() {
		return notReachable, nil
	}
	if v.stripe == nil {
		return needsKey, nil
	}
	url := setup.WebhookURL(v.App.Settings)
	endpoints, err := v.stripe.EndpointsAt(ctx, url)
	if errors.Is(err, stripeapi.ErrLacks) {
		return found(NotChecked, "the key may not read webhook endpoints"), nil
	}
	if err != nil || len(endpoints) == 0 {
		return found(Problem, "none of the account's endpoints posts to %s", url).mend(runSetup), err
	}
	e := endpoints[0]
	v.endpoint = &e
	switch missing := setup.MissingEvents(e); {
	case !e.Enabled:
		return found(Problem, "%s is disabled", e.ID).mend(runSetup), nil
	case len(missing) > 0:
		return found(Problem, "%s does not send %s", e.ID, strings.Join(missing, ", ")).mend(runSetup), nil
	case e.Sends(setup.DelaysBilling):
		return found(Warning, "%s sends %s, so an outage here would delay your billing by up to 72 hours", e.ID, setup.DelaysBilling).mend(runSetup), nil
	case len(endpoints) > 1 && endpoints[1].Enabled:
		return found(Warning, "both %s and %s post to this stack", e.ID, endpoints[1].ID).mend("run paidup setup --recreate-endpoint"), nil
	}
	return found(OK, "%s is enabled and has the right events", e.ID), nil
}

// answer is the installation's reply to a request. If there was none, only text is set.
type answer struct {
	status int
	code   string
	text   string
}

func (v *visit) ask(ctx context.Context, method, url string, header http.Header, body string) answer {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return answer{text: "is not a URL"}
	}
	req.Header = header
	// Stripe follows no redirect.
	client := http.Client{Transport: v.Transport, Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	if err != nil {
		return answer{text: fmt.Sprintf("did not answer: %v", errors.Unwrap(err))}
	}
	defer res.Body.Close()
	var failure reply.Failure
	_ = json.NewDecoder(io.LimitReader(res.Body, maxReply)).Decode(&failure) // The gateway's own errors have another shape.
	return answer{res.StatusCode, failure.Error.Code, fmt.Sprintf("answered %d: %s", res.StatusCode, cmp.Or(failure.Error.Message, http.StatusText(res.StatusCode)))}
}

// roundTrip posts a signed event about nothing, which the receiver records as ignored.
func (v *visit) roundTrip(ctx context.Context) (Check, error) {
	if v.signing == "" {
		return found(NotChecked, "it needs the signing secret"), nil
	}
	now, url := v.App.Now(), setup.WebhookURL(v.App.Settings)
	id := "evt_doctor_" + record.NewID(now)
	body := fmt.Sprintf(`{"id":%q,"object":"event","type":"paidup.doctor","livemode":%t}`, id, v.App.Ledger.Live)
	header := http.Header{"Content-Type": {"application/json"}, "Stripe-Signature": {webhook.Sign([]byte(body), now, v.signing)}}
	switch got := v.ask(ctx, http.MethodPost, url, header, body); {
	case got.code == "bad_signature" || got.code == "not_set_up":
		return found(Problem, "%s %s", url, got.text).mend("check this machine's clock; a secret stored in the last few seconds may not be in use yet"), nil
	case got.status != http.StatusOK:
		return found(Problem, "%s %s", url, got.text).mend(checkURL), nil
	}
	_, err := v.App.Ledger.Event(ctx, id)
	if errors.Is(err, ledger.ErrUnknownEvent) {
		return found(Problem, "%s answered 200, but the event is not in this stack's ledger", url).mend("check that the URL leads to this stack"), nil
	}
	return found(OK, "an event signed with the stored secret reached the ledger"), err
}

// deliveries looks for Stripe's latest event in the ledger.
func (v *visit) deliveries(ctx context.Context) (Check, error) {
	if v.App.Settings.IsLocal() {
		return notReachable, nil
	}
	if v.stripe == nil {
		return needsKey, nil
	}
	// Without the endpoint's age, the event may be from before there was one.
	now, missed := entitlement.At(v.App.Now()), Warning
	since := now.Add(-health.DeliveryWindow)
	types := ledger.EventTypes()
	if v.endpoint != nil {
		since, missed = max(since, entitlement.At(v.endpoint.Created)+1), Problem
		// An event that the endpoint does not send says nothing about the secret.
		types = slices.DeleteFunc(types, func(t string) bool { return !v.endpoint.Sends(t) })
	}
	if len(types) == 0 {
		return found(NotChecked, "the endpoint sends none of paidup's events"), nil
	}
	check, err := v.App.Health.Deliveries(ctx, v.stripe, types, since, missed)
	return Check(check), err
}

func (v *visit) api(ctx context.Context) (Check, error) {
	url := strings.TrimSuffix(v.App.Settings.URL, "/") + "/v1/entitlements"
	if got := v.ask(ctx, http.MethodGet, url, http.Header{}, ""); got.code != "unauthorized" {
		return found(Problem, "%s, asked without a key, %s", url, got.text).mend(checkURL), nil
	}
	keys, err := v.App.Keys.List(ctx)
	if !slices.ContainsFunc(keys, func(k apikey.Key) bool { return k.Revoked == nil }) {
		return found(Problem, "there is no API key, so the app cannot ask").mend(runSetup), err
	}
	return found(OK, "it answers, and refuses a request without a key"), nil
}
