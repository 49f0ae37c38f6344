package movein

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/lookup"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

// maxQuestions bounds what one comparison asks Stripe about single customers: about a minute at
// the pace of bulk work, and a small part of the reads that Stripe allows in a month.
const maxQuestions = 300

// maxStrangers bounds the ids, with nothing stored under them, that are searched for. More mean a wrong column or no import, and each search is 100 reads.
const maxStrangers = 500

var errNotAsked = errors.New("this comparison has asked Stripe all that it may")

// explainAll fills in each difference's cause. The earlier ones have first call on Stripe.
func (m *Mover) explainAll(ctx context.Context, differences []Difference, progress Progress) error {
	explainer, finder := *m.Explainer, *m.Explainer.Finder
	explainer.Finder, finder.Stripe = &finder, &rationed{Stripe: m.Stripe}
	var searched []*Difference
	strangers, done := 0, 0
	for i := range differences {
		d := &differences[i]
		if d.stranger {
			strangers++
		}
		if d.stranger && strangers > maxStrangers {
			d.Cause, d.Summary, d.StoredOnly = explain.Unknown, "Nothing is stored under this id.", true
		} else {
			searched = append(searched, d)
		}
	}
	return inParallel(ctx, m.Workers, searched, func(d *Difference) error {
		x, err := explainer.Explain(ctx, string(d.Account))
		if err != nil {
			return fmt.Errorf("explain %s: %w", d.Account, err)
		}
		first := x.Diagnoses[0]
		d.Cause, d.Summary, d.Command, d.Near, d.StoredOnly = first.Cause, first.Summary, first.Command, x.Near, x.StripeError != ""
		return nil
	}, func(*Difference) {
		done++
		progress("Differences explained", done, len(searched))
	})
}

// rationed is Stripe for many explanations in a row. It reads the newest pages of its lists once, and answers maxQuestions others.
type rationed struct {
	lookup.Stripe
	asked         atomic.Int64
	checkouts     once[billing.Page[billing.ListedSession]]
	subscriptions once[billing.Page[billing.Listed]]
}

// once keeps the first answer to a question.
type once[T any] struct {
	sync.Once
	answer T
	err    error
}

func (o *once[T]) get(ask func() (T, error)) (T, error) {
	o.Do(func() { o.answer, o.err = ask() })
	return o.answer, o.err
}

func ration[T any](r *rationed, ask func() (T, error)) (none T, _ error) {
	if r.asked.Add(1) > maxQuestions {
		return none, errNotAsked
	}
	return ask()
}

func (r *rationed) Checkouts(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.ListedSession], error) {
	return r.checkouts.get(func() (billing.Page[billing.ListedSession], error) { return r.Stripe.Checkouts(ctx, w, accountKey) })
}

func (r *rationed) Subscriptions(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.Listed], error) {
	return r.subscriptions.get(func() (billing.Page[billing.Listed], error) { return r.Stripe.Subscriptions(ctx, w, accountKey) })
}

func (r *rationed) Read(ctx context.Context, q billing.Query) (billing.Reading, error) {
	return ration(r, func() (billing.Reading, error) { return r.Stripe.Read(ctx, q) })
}

func (r *rationed) PurchasesOf(ctx context.Context, customer string) ([]string, error) {
	return ration(r, func() ([]string, error) { return r.Stripe.PurchasesOf(ctx, customer) })
}

func (r *rationed) ByEmail(ctx context.Context, email string) ([]string, error) {
	return ration(r, func() ([]string, error) { return r.Stripe.ByEmail(ctx, email) })
}
