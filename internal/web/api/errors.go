package api

import (
	"errors"
	"net/http"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/web/apikey"
)

var (
	errMethod   = errors.New("this route does not take that method")
	errScope    = errors.New("this key's scope does not allow that")
	errTooLarge = errors.New("the body is over 64 KiB")
)

// Failure is how an error is put to a caller over HTTP.
type Failure struct {
	Status  int
	Code    string
	Message string
}

var failures = []struct {
	err    error
	status int
	code   string
}{
	{apikey.ErrInvalid, http.StatusUnauthorized, "unauthorized"},
	{errScope, http.StatusForbidden, "forbidden"},
	{errMethod, http.StatusMethodNotAllowed, "method_not_allowed"},
	{errTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{engine.ErrNotYours, http.StatusForbidden, "not_your_purchase"},
	{engine.ErrNotLinkable, http.StatusBadRequest, "invalid_request"},
	{ledger.ErrNotReplayable, http.StatusBadRequest, "invalid_request"},
	{engine.ErrNotPurchase, http.StatusUnprocessableEntity, "not_a_purchase"},
	{engine.ErrLimit, http.StatusUnprocessableEntity, "over_limit"},
	{support.ErrNotPaid, http.StatusUnprocessableEntity, "payment_not_paid"},
	{engine.ErrAlreadyClaimed, http.StatusConflict, "already_claimed"},
	{support.ErrKeyReused, http.StatusConflict, "idempotency_key_reused"},
	{support.ErrUnknownGrant, http.StatusNotFound, "not_found"},
	{account.ErrUnknownPayment, http.StatusNotFound, "not_found"},
	{account.ErrNoPage, http.StatusNotFound, "not_found"},
	{engine.ErrInsufficient, http.StatusPaymentRequired, "insufficient_credits"},
	{engine.ErrNotCredits, http.StatusBadRequest, "invalid_request"},
	{engine.ErrKeyReused, http.StatusConflict, "idempotency_key_reused"},
	{engine.ErrOverRelease, http.StatusConflict, "over_release"},
	{engine.ErrSettled, http.StatusConflict, "already_settled"},
	{engine.ErrUnknownHold, http.StatusNotFound, "not_found"},
	{engine.ErrUnknownSpend, http.StatusNotFound, "not_found"},
	{ledger.ErrUnknownEvent, http.StatusNotFound, "not_found"},
	{billing.ErrNotFound, http.StatusNotFound, "not_found"},
	{billing.ErrRejected, http.StatusBadRequest, "invalid_request"},
	{billing.ErrUnavailable, http.StatusServiceUnavailable, "stripe_unavailable"},
	{billing.ErrRefused, http.StatusServiceUnavailable, "stripe_unavailable"},
	{secret.ErrNotSet, http.StatusServiceUnavailable, "not_set_up"},
}

// Classify maps any error of the use cases to HTTP. The text of one that it does not know is for the log only.
func Classify(err error) Failure {
	if _, ok := errors.AsType[input.Error](err); ok {
		return Failure{http.StatusBadRequest, "invalid_request", err.Error()}
	}
	for _, f := range failures {
		if errors.Is(err, f.err) {
			return Failure{f.status, f.code, err.Error()}
		}
	}
	return Failure{http.StatusServiceUnavailable, "unavailable", "paidup could not answer; try again"}
}
