package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// drasticPercent is the share of paying accounts that a change may take access from unforced.
	drasticPercent = 5
	// maxExamples is how many accounts are named for each change.
	maxExamples = 20
)

// Impact is what a catalogue would do to the accounts as they are now.
type Impact struct {
	Accounts int `json:"accounts"`
	Paying   int `json:"paying"`
	// Losing counts the paying accounts that would lose a feature, part of a limit, credits, or access for good.
	Losing  int      `json:"losing"`
	Changes []Change `json:"changes"`
	// Unmapped lists the prices that give access now and would match no plan.
	Unmapped []string `json:"unmapped_prices,omitempty"`
	// NewAccountKey is set if account_key changes. Only a reconcile can apply that, since it needs Stripe.
	NewAccountKey string `json:"new_account_key,omitempty"`
	// Moved counts the purchases that go to another account because account_from changes. Changes leaves them out.
	Moved int `json:"moved_purchases,omitempty"`
}

// Drastic reports whether the change needs forcing.
func (i Impact) Drastic() bool { return i.Losing*100 > i.Paying*drasticPercent }

// DrasticError refuses a change that takes access from too many.
type DrasticError struct{ Impact Impact }

func (e *DrasticError) Error() string {
	return fmt.Sprintf("this would take access from %d of %d paying accounts, which is more than %d%%; nothing was changed. If that is meant, add --force",
		e.Impact.Losing, e.Impact.Paying, drasticPercent)
}

// Effect is what happens to one feature.
type Effect string

// The effects.
const (
	Gains      Effect = "gains"
	Loses      Effect = "loses"
	Raised     Effect = "higher limit"
	Lowered    Effect = "lower limit"
	More       Effect = "more credits"
	Fewer      Effect = "fewer credits"
	EndsLater  Effect = "ends later"
	EndsSooner Effect = "ends sooner"
)

// Change is one effect on one feature, and whom it reaches.
type Change struct {
	Feature string `json:"feature"`
	Effect  Effect `json:"effect"`
	// Free is set for a change to what every account has, known to us or not.
	Free     bool                    `json:"free,omitempty"`
	Accounts int                     `json:"accounts"`
	Examples []entitlement.AccountID `json:"examples"`
}

// Diff works out what a catalogue would do, and writes nothing.
func (r *Rollout) Diff(ctx context.Context, catalog entitlement.Catalog) (Impact, error) {
	current, err := r.Reader.Catalog(ctx)
	if err != nil {
		return Impact{}, err
	}
	return r.diff(ctx, current, catalog)
}

func (r *Rollout) diff(ctx context.Context, current *record.Catalog, catalog entitlement.Catalog) (Impact, error) {
	impact, store, now := Impact{Changes: []Change{}}, r.Store, entitlement.At(r.Now())
	if catalog.AccountKey != current.AccountKey {
		impact.NewAccountKey = catalog.AccountKey
	}
	var nobody entitlement.Access
	for feature, effect := range effects(nobody.At(now, current.Free), nobody.At(now, catalog.Free)) {
		impact.change(feature, effect).Free = true
	}
	for page, err := range record.Pages[record.Account](ctx, store, store.List(ctx, record.Range{List: record.Accounts})) {
		if err != nil {
			return impact, err
		}
		// The page's purchases are read together, and handed back to their accounts by id.
		var sources []entitlement.Source
		for _, account := range page.Records {
			// An ended purchase can come back under another catalogue.
			if account.Access, err = r.Reader.AllSources(ctx, account); err != nil {
				return impact, err
			}
			sources = append(sources, account.Sources...)
		}
		if sources, err = r.Reader.Redecide(ctx, sources, catalog); err != nil {
			return impact, err
		}
		decided := map[string]entitlement.Source{}
		for _, source := range sources {
			decided[source.ID] = source
			impact.noteUnmapped(source, now)
		}
		for _, account := range page.Records {
			own := make([]entitlement.Source, len(account.Sources))
			for i, source := range account.Sources {
				own[i] = decided[source.ID]
			}
			impact.add(account, account.Recombine(own, catalog), current.Catalog, catalog, now)
		}
	}
	slices.SortFunc(impact.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Feature, b.Feature), cmp.Compare(a.Effect, b.Effect))
	})
	slices.Sort(impact.Unmapped)
	return impact, r.countMoves(ctx, &impact, current.Catalog, catalog)
}

func (i *Impact) noteUnmapped(source entitlement.Source, now entitlement.Time) {
	for _, problem := range source.Problems {
		if problem.Kind == entitlement.UnmappedPrice && source.Until > now && !slices.Contains(i.Unmapped, problem.Subject) {
			i.Unmapped = append(i.Unmapped, problem.Subject)
		}
	}
}

func (i *Impact) add(account *record.Account, after entitlement.Access, from, to entitlement.Catalog, now entitlement.Time) {
	had, has := account.Refilled().At(now, from.Free), after.Refilled().At(now, to.Free)
	loses := false
	for feature, effect := range effects(had, has) {
		change := i.change(feature, effect)
		if change.Accounts++; len(change.Examples) < maxExamples {
			change.Examples = append(change.Examples, account.ID)
		}
		loses = loses || effect == Loses || effect == Lowered || effect == Fewer || effect == EndsSooner && had[feature].Until == nil
	}
	if from.Implicit {
		// The first catalogue is expected to replace the features named after products.
		loses = !after.Paying(now)
	}
	i.Accounts++
	if account.Paying(now) {
		i.Paying++
		if loses {
			i.Losing++
		}
	}
}

func (i *Impact) change(feature string, effect Effect) *Change {
	at := slices.IndexFunc(i.Changes, func(c Change) bool { return c.Feature == feature && c.Effect == effect })
	if at < 0 {
		at, i.Changes = len(i.Changes), append(i.Changes, Change{Feature: feature, Effect: effect, Examples: []entitlement.AccountID{}})
	}
	return &i.Changes[at]
}

func effects(before, after entitlement.FeatureSet) map[string]Effect {
	found, either := map[string]Effect{}, maps.Clone(before)
	maps.Copy(either, after)
	for name := range either {
		was, had := before[name]
		is, has := after[name]
		switch {
		case !had:
			found[name] = Gains
		case !has:
			found[name] = Loses
		case is.Balance < was.Balance, was.RefillsAt != nil && (is.RefillsAt == nil || is.Balance == was.Balance && is.RefillsAt.After(*was.RefillsAt)):
			found[name] = Fewer
		case is.Balance > was.Balance, is.RefillsAt != nil && (was.RefillsAt == nil || is.RefillsAt.Before(*was.RefillsAt)):
			found[name] = More
		case is.Limit != 0 && (was.Limit == 0 || is.Limit < was.Limit):
			found[name] = Lowered
		case is.Limit != was.Limit:
			found[name] = Raised
		case is.End() < was.End():
			found[name] = EndsSooner
		case is.End() > was.End():
			found[name] = EndsLater
		}
	}
	return found
}
