package engine

import (
	"errors"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/record"
)

// The ways in which the engine refuses a change.
var (
	// ErrLimit means that a change would take an account or a customer past a stated limit.
	ErrLimit = errors.New("over a limit")
	// ErrNotPurchase means that something which needs a purchase was given a
	// Checkout Session, an invoice or a PaymentIntent that is unfinished or bought nothing.
	ErrNotPurchase = errors.New("not a purchase")
	// ErrNotYours means that a Checkout Session belongs to another account, or to none.
	ErrNotYours = errors.New("the Checkout Session is not that account's")
	// ErrNotLinkable means that an id is not of a kind that can be linked.
	ErrNotLinkable = errors.New("only a customer (cus_…), a subscription (sub_…), a Checkout Session (cs_…) or another order (in_…, pi_…, ch_…) can be linked")
)

// IsPermanent reports whether retrying is useless until a person does something.
func IsPermanent(err error) bool {
	return errors.Is(err, billing.ErrRejected) || errors.Is(err, ErrLimit) || errors.Is(err, record.ErrTooLarge)
}

// NotPurchase is the ErrNotPurchase that says what became of the session.
func NotPurchase(s *billing.Session) error {
	return fmt.Errorf("%s, so it is %w", s.Outcome(), ErrNotPurchase)
}

// wrap names the step at which err happened. It returns nil for nil.
// Steps never name an account: the text is logged and stored, out of erasure's reach.
// Billing's errors already name their request, and are passed on as they are.
func wrap(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", step, err)
}
