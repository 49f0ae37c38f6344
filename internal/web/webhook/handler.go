// Package webhook is the public door: it verifies that a request came from
// Stripe and hands it to the ledger. It never calls Stripe.
package webhook

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

const (
	// Path is where Stripe posts.
	Path = "/webhooks/stripe"
	// MaxBody is several times the largest event seen, and fits Lambda's 6 MB in base64.
	MaxBody = 2 << 20
)

// Handler serves POST /webhooks/stripe. A 200 means that the event will be applied.
type Handler struct {
	ledger  *ledger.Ledger
	secrets *secret.Signing
	metrics metric.Sink
	log     *slog.Logger
}

// New returns a handler that reads its signing secrets from source.
func New(l *ledger.Ledger, source secret.Source, metrics metric.Sink, log *slog.Logger) *Handler {
	secrets := &secret.Signing{List: &secret.Cached{Source: source, Name: secret.WebhookSecret, Now: l.Now}, Log: log}
	return &Handler{ledger: l, secrets: secrets, metrics: metrics, log: log}
}

// Receipt is the body of a 200.
type Receipt struct {
	Event  string         `json:"event"`
	Status ledger.Outcome `json:"status"`
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		reply.Error(w, http.StatusMethodNotAllowed, "method_not_allowed", "Stripe delivers events with POST")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		reply.Error(w, http.StatusRequestEntityTooLarge, "too_large", "the body is over 2 MiB")
		return
	} else if err != nil {
		reply.Error(w, http.StatusBadRequest, "bad_event", "the body could not be read")
		return
	}
	sig, err := parseSignature(strings.Join(r.Header.Values("Stripe-Signature"), ","))
	if err == nil && !sig.fresh(h.ledger.Now()) {
		err = errors.New("the signature's time is more than 5 minutes from ours")
	}
	if err != nil {
		// Stripe sends neither, so this is noise and does not count as a failed delivery.
		reply.Error(w, http.StatusBadRequest, "bad_signature", err.Error())
		return
	}

	ctx := r.Context()
	switch verified, err := h.secrets.Try(ctx, func(secrets []string) bool { return sig.verifies(body, secrets) }); {
	case errors.Is(err, secret.ErrNotSet):
		h.fail(ctx, w, http.StatusServiceUnavailable, "not_set_up", "no webhook signing secret is stored: run paidup setup", err)
	case err != nil:
		h.fail(ctx, w, http.StatusServiceUnavailable, "unavailable", "the signing secret could not be read; send the event again", err)
	case !verified:
		h.fail(ctx, w, http.StatusBadRequest, "bad_signature", "the signature matches no stored signing secret", nil)
	default:
		h.receive(ctx, w, body)
	}
}

func (h *Handler) receive(ctx context.Context, w http.ResponseWriter, body []byte) {
	trigger, outcome, err := h.ledger.Receive(ctx, body)
	switch {
	case errors.Is(err, ledger.ErrNotEvent):
		h.fail(ctx, w, http.StatusBadRequest, "bad_event", err.Error(), nil)
	case err != nil:
		h.fail(ctx, w, http.StatusServiceUnavailable, "unavailable", "the event could not be recorded; send it again", err)
	default:
		h.metrics(metric.DeliveriesAccepted, 1)
		reply.JSON(w, http.StatusOK, Receipt{Event: trigger.ID, Status: outcome})
	}
}

// fail turns away a delivery that may well be Stripe's, and counts it towards the alarm.
func (h *Handler) fail(ctx context.Context, w http.ResponseWriter, status int, code, message string, cause error) {
	h.log.ErrorContext(ctx, "delivery failed", "status", status, "why", message, "error", cause)
	h.metrics(metric.DeliveriesFailed, 1)
	reply.Error(w, status, code, message)
}
