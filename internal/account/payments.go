package account

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

// PageSize is how many payments, or accounts, one reply holds.
const PageSize = 100

// The ways in which a payment has no page.
var (
	// ErrUnknownPayment reads the same for another account's payment as for one that does not exist.
	ErrUnknownPayment = errors.New("that account has no such payment")
	ErrNoPage         = errors.New("that payment has no page: it is not an invoice, and nothing has been charged")
)

// Payment is an invoice, or an order's payment. Amounts are in the currency's smallest unit.
type Payment struct {
	ID       string    `json:"id"`
	Purchase string    `json:"purchase"`
	Created  time.Time `json:"created"`
	Amount   int64     `json:"amount"`
	Currency string    `json:"currency"`
	// State is an entitlement.PaymentState, or for one that was paid and has gone back, an entitlement.OrderState.
	State    string `json:"state"`
	Refunded int64  `json:"refunded"`
	// CreditNotes is the total of the credit notes issued after it was paid, refunded or not.
	CreditNotes int64 `json:"credit_notes"`
	// Payable is set for an invoice that its page would take a payment for, if that would give something.
	Payable bool `json:"payable"`

	stored entitlement.Payment
}

func paymentOf(purchase entitlement.Facts, p entitlement.Payment, policy entitlement.Policy, now record.Time) Payment {
	view := Payment{
		ID: p.ID, Purchase: purchase.ID, Created: p.Created.UTC(), Amount: p.Amount, Currency: p.Currency,
		State: string(p.State), Refunded: p.Refunded(), CreditNotes: p.CreditNotes, stored: p,
		Payable: payable(purchase, p, policy, now),
	}
	if p.State == entitlement.Paid {
		view.State = string(entitlement.Order{Payment: p}.State())
	}
	return view
}

// position orders payments by time, and is what a cursor holds.
func (p Payment) position() string { return record.Sortable(p.stored.Created) + "#" + p.ID }

// PaymentPage is part of an account's payments, newest first.
type PaymentPage struct {
	Payments []Payment `json:"payments"`
	Next     *string   `json:"next"`
}

// Payments lists a page of an account's payments from the table alone. The first page's cursor is empty.
func (s *Service) Payments(ctx context.Context, id entitlement.AccountID, cursor string) (PaymentPage, error) {
	after, err := readCursor(cursor)
	if err != nil {
		return PaymentPage{}, err
	}
	byID, err := s.newestPayments(ctx, id, after)
	if err != nil {
		return PaymentPage{}, err
	}
	page := PaymentPage{Payments: slices.AppendSeq([]Payment{}, maps.Values(byID))}
	slices.SortFunc(page.Payments, func(a, b Payment) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
	if len(page.Payments) > PageSize {
		page.Payments, page.Next = page.Payments[:PageSize], new(writeCursor(page.Payments[PageSize-1].position()))
	}
	return page, nil
}

// PaymentURL asks Stripe for the page on which one of the account's payments can be made, or for its receipt.
func (s *Service) PaymentURL(ctx context.Context, id entitlement.AccountID, payment string) (string, error) {
	access, err := s.sourcesOf(ctx, id)
	if err != nil {
		return "", err
	}
	if !paymentShape.MatchString(payment) {
		return "", ErrUnknownPayment
	}
	// An order has one payment, and its id.
	sources := slices.DeleteFunc(slices.Clone(access.Sources), func(source entitlement.Source) bool {
		return source.Kind != entitlement.KindSubscription && (source.IsGrant() || source.ID != payment)
	})
	byID := map[string]Payment{}
	if err := s.addPayments(ctx, byID, id, sources, payment); err != nil {
		return "", err
	}
	p, own := byID[payment]
	if !own {
		return "", ErrUnknownPayment
	}
	url, err := s.Stripe.PaymentURL(ctx, p.stored)
	if err == nil && url == "" {
		return "", ErrNoPage
	}
	return url, err
}

// newestPayments reads, by id, an account's payments that come before a position: more than a page of the newest, if it has so many.
func (s *Service) newestPayments(ctx context.Context, id entitlement.AccountID, after string) (map[string]Payment, error) {
	access, err := s.sourcesOf(ctx, id)
	if err != nil {
		return nil, err
	}
	// An order's payment was made no later than its start. Nothing bounds a source that has none, so those come first.
	latest := func(source entitlement.Source) record.Time {
		if source.Kind == entitlement.KindOrder && source.Start != 0 {
			return source.Start
		}
		return entitlement.Forever
	}
	sources := slices.DeleteFunc(slices.Clone(access.Sources), entitlement.Source.IsGrant)
	slices.SortFunc(sources, func(a, b entitlement.Source) int { return cmp.Compare(latest(b), latest(a)) })
	byID := map[string]Payment{}
	for some := range slices.Chunk(sources, PageSize) {
		newer := 0
		for _, p := range byID {
			if p.stored.Created > latest(some[0]) {
				newer++
			}
		}
		if newer > PageSize {
			break
		}
		if err := s.addPayments(ctx, byID, id, some, ""); err != nil {
			return nil, err
		}
		maps.DeleteFunc(byID, func(_ string, p Payment) bool { return after != "" && p.position() >= after })
	}
	return byID, nil
}

// addPayments reads the payments of an account's purchases. If only is set, no other entry of a history is read. An invoice
// with one-time lines is a payment of its subscription and of an order, and counts as the subscription's.
func (s *Service) addPayments(ctx context.Context, byID map[string]Payment, id entitlement.AccountID, sources []entitlement.Source, only string) error {
	catalog, err := s.Reader.Catalog(ctx)
	if err != nil {
		return fmt.Errorf("load the catalogue: %w", err)
	}
	keys := make([]record.Key, len(sources))
	for i, source := range sources {
		keys[i] = record.NewPurchase(source.ID).Key
	}
	for p, err := range record.Each[record.Purchase](ctx, s.Store, entriesOf(keys)) {
		if err != nil {
			return fmt.Errorf("load the purchases: %w", err)
		}
		// The account was read first, so a purchase may have left it since.
		if p.Owner.Account != id {
			continue
		}
		payments, err := s.historyOf(ctx, p, only)
		if err != nil {
			return err
		}
		for _, payment := range payments {
			if _, listed := byID[payment.ID]; payment.State != entitlement.Draft && (!listed || p.Kind == entitlement.KindSubscription) {
				byID[payment.ID] = paymentOf(p.Facts, payment, catalog.Policy, entitlement.At(s.Now()))
			}
		}
	}
	return nil
}

// historyOf lists a purchase's payments. Of two with one id, the later is the fresher. The facts
// hold an invoice that nobody has tried to pay yet, which the history lacks, and an order's only payment.
func (s *Service) historyOf(ctx context.Context, p *record.Purchase, only string) ([]entitlement.Payment, error) {
	if p.Kind == entitlement.KindOrder {
		return p.Payments(), nil
	}
	entries := s.Store.Part(ctx, record.PaymentsOf(p.ID), record.Range{ToEnd: true})
	if only != "" {
		entries = entriesOf([]record.Key{record.NewPayment(p.ID, only).Key})
	}
	var history []entitlement.Payment
	for entry, err := range record.Each[record.Payment](ctx, s.Store, entries) {
		if err != nil {
			return nil, fmt.Errorf("load the payments of %s: %w", p.ID, err)
		}
		history = append(history, entry.Payment)
	}
	if p.UnknownStatus != "" { // Its facts are kept from before that status.
		return append(p.Payments(), history...), nil
	}
	return append(history, p.Payments()...), nil
}

// paymentShape fits a Stripe id, and so keeps what is asked for within DynamoDB's limits on a key.
var paymentShape = regexp.MustCompile(`^[!-~]{1,255}$`)

// positionShape fits a payment's position and a list's cursor.
var positionShape = regexp.MustCompile(`^\d{12}#[!-~]{1,255}$`)

func writeCursor(position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(position))
}

func readCursor(cursor string) (string, error) {
	position, err := base64.RawURLEncoding.DecodeString(cursor)
	if cursor != "" && (err != nil || !positionShape.Match(position)) {
		return "", input.Error(`cursor must be the "next" of an earlier reply, or be left out for the first page`)
	}
	return string(position), nil
}
