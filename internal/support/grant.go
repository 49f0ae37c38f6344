package support

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/migrate"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/text/when"
)

// The ways in which a well-formed grant or revocation is refused.
var (
	ErrUnknownGrant = errors.New("no such grant")
	ErrNotPaid      = errors.New("the payment is not shown as paid by Stripe")
	ErrKeyReused    = errors.New("that idempotency key was used for a different grant")
)

// MaxGrantQuantity is far more seats than any deal has, and catches an amount typed in the wrong place.
const MaxGrantQuantity = 1_000_000

// GrantRequest asks for manual access. It has a Plan, Features or both, and exactly one of For, Until and Forever.
type GrantRequest struct {
	Account  entitlement.AccountID `json:"account"`
	Plan     string                `json:"plan"`
	Features catalog.Forms         `json:"features"`
	// Quantity is nil for one. It counts for the plan and the features as a quantity bought would.
	Quantity *int64 `json:"quantity"`
	// From is a date or a time, and is empty for now.
	From string `json:"from"`
	// For is a length of time such as "30d". It runs from From, or with AfterCurrent from the end of what is paid for.
	For          string `json:"for"`
	AfterCurrent bool   `json:"after_current"`
	// Until is a date, which counts in full, or a time.
	Until    string `json:"until"`
	Forever  bool   `json:"forever"`
	Reason   string `json:"reason"`
	Payment  string `json:"payment"`
	Evidence string `json:"evidence"`
	Notified bool   `json:"notified"`
}

var bareM = regexp.MustCompile(`^\s*(\d{1,3})\s*[mM]\s*$`)

// minutesOrMonths reads the number in a length, such as 3m, that a catalogue takes for minutes and a person may mean as months.
func minutesOrMonths(length string) (n int, ambiguous bool) {
	match := bareM.FindStringSubmatch(length)
	if match == nil {
		return 0, false
	}
	n, _ = strconv.Atoi(match[1]) // Three digits always parse.
	return n, true
}

func (r GrantRequest) check() error {
	ends := 0
	for _, given := range []bool{r.For != "", r.Until != "", r.Forever} {
		if given {
			ends++
		}
	}
	switch n, months := minutesOrMonths(r.For); {
	case months:
		return input.Errorf("%q is ambiguous: m could be minutes or months. For %s write %dd, or give an end date; for %s write %dmin",
			r.For, prose.Count(n, "month"), 30*n, prose.Count(n, "minute"), n)
	case ends != 1:
		return input.Errorf("say when the grant ends with exactly one of: for, until, forever")
	case r.AfterCurrent && r.For == "":
		return input.Errorf("after-current needs a length of time to add: give it with for")
	case r.AfterCurrent && r.From != "":
		return input.Errorf("from and after-current both say what for counts from: give one")
	case r.Quantity != nil && (*r.Quantity < 1 || *r.Quantity > MaxGrantQuantity):
		return input.Errorf("quantity must be a whole number from 1 to %d, not %d", MaxGrantQuantity, *r.Quantity)
	case r.Plan == "" && len(r.Features) == 0:
		return input.Errorf("a plan is required, or features of the grant's own")
	}
	return cmp.Or(input.CheckAccount(r.Account), checkText("reason", r.Reason, true), checkText("evidence", r.Evidence, false))
}

// digest tells a repeat of a request from another one with the same idempotency key.
// Digests are stored, so the text below must never change, whatever becomes of the struct.
// Append a new field to it only when that field is set.
func (r GrantRequest) digest() string {
	text := fmt.Sprintf(
		"support.GrantRequest{Account:%q, Plan:%q, For:%q, AfterCurrent:%t, Until:%q, Forever:%t, Reason:%q, Payment:%q, Evidence:%q, Notified:%t}",
		r.Account, r.Plan, r.For, r.AfterCurrent, r.Until, r.Forever, r.Reason, r.Payment, r.Evidence, r.Notified)
	if len(r.Features) > 0 {
		text += fmt.Sprintf(" Features:%q", map[string]catalog.Form(r.Features))
	}
	if r.Quantity != nil {
		text += fmt.Sprintf(" Quantity:%d", *r.Quantity)
	}
	if r.From != "" {
		text += fmt.Sprintf(" From:%q", r.From)
	}
	return record.Digest(text)
}

// grantID is the same for each use of a key within a scope, so a repeat finds the first grant.
func grantID(scope, idempotencyKey string) string {
	return record.GrantPrefix + record.Digest(scope + "\n" + idempotencyKey)[:20]
}

// Grant gives access by hand. Repeating a call for the same account with the same
// non-empty idempotency key returns the first grant and makes no other, whoever asks.
func (d *Desk) Grant(ctx context.Context, r GrantRequest, operator, idempotencyKey string) (*record.Grant, error) {
	id := grantID(fmt.Sprintf("account %q", r.Account), cmp.Or(idempotencyKey, rand.Text()))
	if idempotencyKey == "" {
		return d.grant(ctx, r, operator, id)
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(r.Account))
	if err != nil {
		return nil, err
	}
	grants, err := d.Finder.GrantsOf(ctx, account)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(grants, func(g *record.Grant) bool { return g.ID == migrate.GrantID(g.Operator, idempotencyKey) }); i >= 0 {
		id = grants[i].ID
	}
	return d.grant(ctx, r, operator, id)
}

// GrantOnce is Grant with a key that all operators share, so that two who act at the same moment make one grant.
func (d *Desk) GrantOnce(ctx context.Context, r GrantRequest, operator, sharedKey string) (*record.Grant, error) {
	return d.grant(ctx, r, operator, grantID("", sharedKey))
}

func (d *Desk) grant(ctx context.Context, r GrantRequest, operator, id string) (*record.Grant, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	request := r.digest()
	audit := record.NewAudit(d.Now(), record.Actor{Operator: operator, Reason: r.Reason}, record.ActionGrant, id, r.Account)
	var grant *record.Grant
	err := record.Retry(func() (err error) {
		if grant, err = record.Fetch(ctx, d.Store, record.NewGrant(id)); err != nil {
			return err
		}
		if grant.Exists() {
			if grant.Request != request {
				return ErrKeyReused
			}
			return nil
		}
		*grant = record.Grant{
			Meta: grant.Meta, ID: id, Account: r.Account, Plan: r.Plan, Reason: r.Reason, Payment: r.Payment, Evidence: r.Evidence,
			Notified: r.Notified, Operator: operator, Created: d.now(), Request: request,
		}
		if r.Quantity != nil && *r.Quantity > 1 {
			grant.Quantity = *r.Quantity
		}
		if grant.Features, err = d.checkGift(ctx, r); err != nil {
			return err
		}
		if grant.From, grant.Until, err = d.termOf(ctx, r); err != nil {
			return err
		}
		if grant.Cited, err = d.checkPayment(ctx, r.Payment); err != nil {
			return err
		}
		grant.PaymentStatus = grant.Cited.Standing()
		return d.Writer.CommitGrant(ctx, grant, audit)
	})
	return grant, err
}

// checkGift holds the plan and the features against the catalogue, and returns the features.
func (d *Desk) checkGift(ctx context.Context, r GrantRequest) (entitlement.Features, error) {
	current, err := d.Reader.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkText("plan", r.Plan, r.Plan != ""); err != nil {
		return nil, err
	}
	if _, known := current.Plan(r.Plan); !known && r.Plan != "" {
		return nil, input.Errorf("the catalogue has no plan %q; it has: %s", r.Plan, strings.Join(slices.Sorted(maps.Keys(current.Plans)), ", "))
	}
	features, err := r.Features.Features()
	if err = cmp.Or(err, catalog.CheckForms(current.Catalog, features)); err != nil {
		return nil, input.Errorf("features: %v", err)
	}
	return features, nil
}

// termOf works out when a grant begins, which is zero for now, and when it ends.
func (d *Desk) termOf(ctx context.Context, r GrantRequest) (from, until record.Time, err error) {
	if r.From != "" {
		start, err := when.Start(r.From)
		if err != nil {
			return 0, 0, input.Errorf("from: %v", err)
		}
		if from = entitlement.At(start); from <= 0 {
			return 0, 0, input.Errorf("from must be after 1 January 1970; leave it out to start now")
		}
	}
	switch until, err = d.endOf(ctx, r, cmp.Or(from, d.now())); {
	case err != nil:
		return 0, 0, err
	case until <= d.now():
		return 0, 0, input.Errorf("the grant would end in the past, at %s", until)
	case until <= from:
		return 0, 0, input.Errorf("the grant would end, at %s, before it starts: from must be earlier than that", until)
	}
	return from, until, nil
}

func (d *Desk) endOf(ctx context.Context, r GrantRequest, start record.Time) (record.Time, error) {
	switch {
	case r.Forever:
		return entitlement.Forever, nil
	case r.Until != "":
		until, err := when.End(r.Until)
		if err != nil {
			return 0, input.Error(err.Error())
		}
		return min(entitlement.At(until), entitlement.Forever), nil
	}
	length, err := catalog.ParseDuration(r.For)
	if err != nil {
		return 0, input.Error(err.Error())
	} else if length <= 0 {
		return 0, input.Errorf("the grant would last no time at all")
	}
	if r.AfterCurrent {
		account, err := record.Fetch(ctx, d.Store, record.NewAccount(r.Account))
		if err != nil {
			return 0, err
		}
		if start = max(start, account.PaidUntil(r.Plan)); start == entitlement.Forever {
			return 0, input.Errorf("the account has that plan for good, so there is no end to add time to")
		}
	}
	return start.Add(length), nil
}

// checkPayment returns what Stripe says now of a payment offered as the ground for a grant.
func (d *Desk) checkPayment(ctx context.Context, id string) (payment entitlement.Payment, err error) {
	if id == "" {
		return payment, nil
	}
	payment, err = d.Stripe.Payment(ctx, id)
	switch {
	case errors.Is(err, billing.ErrNotFound), errors.Is(err, billing.ErrRejected):
		return payment, fmt.Errorf("%w: %w", ErrNotPaid, err)
	case err != nil:
		return payment, err
	case payment.State != entitlement.Paid || payment.FullyRefunded() || payment.HasDispute(entitlement.DisputeLost):
		return payment, fmt.Errorf("%w: %s is %s", ErrNotPaid, id, payment.Standing())
	}
	return payment, nil
}

// Revoke ends a grant now. One already revoked is returned as it is.
func (d *Desk) Revoke(ctx context.Context, id string, by record.Actor) (*record.Grant, error) {
	if err := checkText("reason", by.Reason, true); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(id, record.GrantPrefix) || len(id) > entitlement.MaxAccountLength {
		return nil, fmt.Errorf("%w: a grant's id starts with %s", ErrUnknownGrant, record.GrantPrefix)
	}
	var grant *record.Grant
	err := record.Retry(func() (err error) {
		grant, err = record.Fetch(ctx, d.Store, record.NewGrant(id))
		switch {
		case err != nil || grant.Revoked != 0:
			return err
		case !grant.Exists():
			return fmt.Errorf("%w: %s", ErrUnknownGrant, id)
		}
		grant.Revoked, grant.RevokedBy, grant.RevokeReason = d.now(), by.Operator, by.Reason
		return d.Writer.CommitGrant(ctx, grant, record.NewAudit(d.Now(), by, record.ActionRevoke, id, grant.Account))
	})
	return grant, err
}
