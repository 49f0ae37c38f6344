// Package findings lists what needs a person, says what to do about each, and records dismissals.
// Findings are read off the records, so each appears once and is gone when its cause is.
package findings

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/view"
)

// maxCases is how many purchases a finding names.
const maxCases = 10

// UnreadablePurchase is the finding for a purchase that a comparison could not read.
const UnreadablePurchase = advice.UnreadablePurchase

// Kinds lists every kind of finding, most urgent first.
func Kinds() []entitlement.ProblemKind {
	return []entitlement.ProblemKind{
		entitlement.PaidWithoutAccess, entitlement.ActiveWithoutAccess, entitlement.UnmappedPrice, entitlement.UnknownStatus, UnreadablePurchase,
		entitlement.PayingTwice, entitlement.UnpaidInvoiceCredited, entitlement.CreditsUnpaid,
		entitlement.GrantPaymentReversed, entitlement.UnclearPayment, entitlement.UnclearChange,
		entitlement.GrantWithoutPlan, entitlement.UnlinkedPayer,
	}
}

// Finding is something that a person should look at.
type Finding struct {
	Kind entitlement.ProblemKind `json:"kind"`
	// Subject is the Stripe id of the price, payer or purchase, or the grant's id.
	Subject string `json:"subject"`
	// Case is the first of Cases.
	Case
	Advice
	// Alarm is set if the finding rings.
	Alarm bool `json:"alarm"`
	// Count is how many purchases or grants it touches. Cases and Purchases name the first few.
	Count     int      `json:"count"`
	Cases     []Case   `json:"cases"`
	Purchases []string `json:"purchases"`
	// Dismissal is set in a listing of dismissed findings.
	Dismissal *view.Audit `json:"dismissal,omitempty"`
}

// Case is one purchase or grant that has a finding.
type Case struct {
	// Account is empty for a payment that could not be read, and so is nobody's yet.
	Account  entitlement.AccountID `json:"account,omitempty"`
	Purchase string                `json:"purchase"`
	// With is the other purchase that it doubles, or the invoice that the finding is about.
	With string `json:"with,omitempty"`
	// Amount is the payment concerned, in the currency's smallest unit. Currency is empty if there is none.
	Amount   int64  `json:"amount"`
	Currency string `json:"currency,omitempty"`

	// until is when the problem stops mattering.
	until record.Time
	// failure is why it could not be read.
	failure string
	// dismissal is the id of the audit entry that hid it.
	dismissal string
}

// Findings holds what the listing needs.
type Findings struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Writer *engine.Writer
}

func (s *Findings) now() record.Time { return entitlement.At(s.Now()) }

// Query selects findings. The zero Query selects every open one.
type Query struct {
	Kind    entitlement.ProblemKind
	Account entitlement.AccountID
	// Dismissed selects the dismissed findings in place of the open ones.
	Dismissed bool
	// Window bounds the accounts and the failed reads looked at; zero is all. From is an earlier Listing's Next.
	Window int
	From   Cursor
}

// Cursor is where a window ended in each of the two lists that findings come from. Its zero value is the start.
type Cursor struct{ Accounts, FailedReads string }

// listEnded is a Cursor's place in a list that has been read to its end.
const listEnded = "."

// Listing is the findings of one window, most urgent first. Until Describe, they lack their amounts and advice.
type Listing struct {
	Findings []Finding
	// Next is set if the window ended before the records did. Every count is then a floor.
	Next *Cursor
}

// List returns the findings that a query selects, described.
func (s *Findings) List(ctx context.Context, q Query) ([]Finding, error) {
	listing, err := s.Scan(ctx, q)
	if err != nil {
		return nil, err
	}
	return listing.Findings, s.Describe(ctx, listing.Findings)
}

// Scan finds and counts findings, without reading their purchases.
func (s *Findings) Scan(ctx context.Context, q Query) (Listing, error) {
	t := tally{Query: q, index: map[entitlement.Problem]int{}, findings: []Finding{}}
	var next Cursor
	var err error
	if next.Accounts, err = s.scanAccounts(ctx, &t); err != nil {
		return Listing{}, fmt.Errorf("read the accounts that have findings: %w", err)
	}
	if next.FailedReads, err = s.scanFailedReads(ctx, &t); err != nil {
		return Listing{}, fmt.Errorf("read the failed reads: %w", err)
	}
	kinds := Kinds()
	slices.SortFunc(t.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)), cmp.Compare(a.Subject, b.Subject))
	})
	if next == (Cursor{listEnded, listEnded}) {
		return Listing{Findings: t.findings}, nil
	}
	return Listing{t.findings, &next}, nil
}

// tally gathers cases into findings.
type tally struct {
	Query
	findings []Finding
	index    map[entitlement.Problem]int
}

func (t *tally) add(kind entitlement.ProblemKind, subject string, c Case, rings bool) {
	if t.Kind != "" && kind != t.Kind || t.Account != "" && c.Account != t.Account || t.Dismissed != (c.dismissal != "") {
		return
	}
	key := entitlement.Problem{Kind: kind, Subject: subject}
	if _, met := t.index[key]; !met {
		t.index[key], t.findings = len(t.findings), append(t.findings, Finding{Kind: kind, Subject: subject})
	}
	f := &t.findings[t.index[key]]
	f.Alarm = f.Alarm || rings
	if f.Count++; len(f.Cases) < maxCases {
		f.Cases = append(f.Cases, c)
	}
}

func (t *tally) addAccount(account *record.Account, now record.Time) {
	for _, f := range account.Findings(now) {
		c := Case{Account: account.ID, Purchase: f.Source, With: f.With, until: f.Until}
		if f.Mute != nil {
			c.dismissal = f.Mute.Dismissed
		}
		t.add(f.Kind, f.Subject, c, f.Rings())
	}
}

// scanAccounts reads those that ring first, so that a window always has them.
func (s *Findings) scanAccounts(ctx context.Context, t *tally) (next string, err error) {
	switch {
	case t.From.Accounts == listEnded, t.Kind == UnreadablePurchase:
		return listEnded, nil
	case t.Account != "":
		account, err := record.Fetch(ctx, s.Store, record.NewAccount(t.Account))
		t.addAccount(account, s.now())
		return listEnded, err
	}
	flagged := record.Flagged(ctx, s.Store, record.Range{List: record.Flags, Before: t.From.Accounts, Descending: true})
	page, err := record.PageOf[record.Account](ctx, s.Store, flagged, t.Window)
	for _, account := range page.Records {
		t.addAccount(account, s.now())
	}
	return cmp.Or(page.Cursor, listEnded), err
}

func (s *Findings) scanFailedReads(ctx context.Context, t *tally) (next string, err error) {
	if t.From.FailedReads == listEnded || t.Kind != "" && t.Kind != UnreadablePurchase {
		return listEnded, nil
	}
	page, err := record.PageOf[record.FailedRead](ctx, s.Store, s.Store.List(ctx, record.Range{List: record.FailedReads, After: t.From.FailedReads}), t.Window)
	if err != nil {
		return "", err
	}
	purchases := make([]*record.Purchase, len(page.Records))
	for i, failed := range page.Records {
		purchases[i] = record.NewPurchase(failed.Purchase)
	}
	if err := record.GetAll(ctx, s.Store, purchases); err != nil {
		return "", err
	}
	for i, failed := range page.Records {
		if p := purchases[i]; !failed.Over(p) {
			t.add(UnreadablePurchase, p.ID, Case{Account: p.Owner.Account, Purchase: p.ID, failure: failed.Reason, dismissal: failed.Dismissed}, false)
		}
	}
	return cmp.Or(page.Cursor, listEnded), nil
}
