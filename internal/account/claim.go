package account

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxEmail is the longest email address, in characters.
const maxEmail = 320

// Claim asks for the purchases that are nobody's. Exactly one of CheckoutSession and Email is set.
type Claim struct {
	Account         entitlement.AccountID `json:"account"`
	CheckoutSession string                `json:"checkout_session"`
	// Email is an address that the app has verified to be the account holder's.
	Email string `json:"email"`
}

func (c Claim) check() error {
	name, domain, _ := strings.Cut(c.Email, "@")
	switch {
	case (c.CheckoutSession == "") == (c.Email == ""):
		return input.Error("give exactly one of checkout_session and email")
	case c.Email == "" && billing.KindOf(c.CheckoutSession) != billing.KindCheckout:
		return input.Error("checkout_session must be a Checkout Session's id (cs_…)")
	case c.Email != "" && (name == "" || domain == "" || utf8.RuneCountInString(c.Email) > maxEmail || strings.ContainsFunc(c.Email, isBlank)):
		return input.Error(fmt.Sprintf("email must be one address, such as ann@example.com, of at most %d characters", maxEmail))
	}
	return input.CheckAccount(c.Account)
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// Claim gives an account the purchases that are nobody's, and lists those that it moved. It is safe to repeat.
func (s *Service) Claim(ctx context.Context, c Claim, operator string) ([]string, error) {
	c.Email = strings.TrimSpace(c.Email)
	if err := c.check(); err != nil {
		return nil, err
	}
	if c.Email == "" {
		return s.Syncer.Claim(ctx, c.CheckoutSession, c.Account, record.Actor{Operator: operator, Reason: "by its Checkout Session"})
	}
	trail, err := s.Finder.PaidBy(ctx, c.Email)
	if err != nil {
		return nil, err
	} else if trail.StripeErr != nil {
		return nil, trail.StripeErr
	}
	purchases := record.NewPurchases(trail.Purchases)
	if err := record.GetAll(ctx, s.Store, purchases); err != nil {
		return nil, fmt.Errorf("load the address's purchases: %w", err)
	}
	var claimed []string
	for _, p := range purchases {
		// A subscription's one-time lines go with it.
		if p.Kind == entitlement.KindOrder && p.Order.Origin == entitlement.FromSubscription {
			continue
		}
		moved, err := s.Syncer.Claim(ctx, p.ID, c.Account, record.Actor{Operator: operator, Reason: "by a verified email address"})
		if err != nil && !errors.Is(err, engine.ErrAlreadyClaimed) && !errors.Is(err, billing.ErrNotFound) {
			return nil, err
		}
		claimed = append(claimed, moved...)
	}
	return claimed, nil
}
