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
	// OldPacks counts the packs, sold before paidup was installed, that would be refilled for want of credits_from.
	OldPacks int `json:"old_packs,omitempty"`
	// Stranded counts, by feature, the accounts with credits under a name that no plan would have.
	Stranded map[string]int `json:"stranded_credits,omitempty"`
	Clashes  []Clash        `json:"clashing_grants,omitempty"`
	// Crowded lists the accounts that revived purchases would take too near their limit.
	Crowded []entitlement.AccountID `json:"crowded_accounts,omitempty"`
}

// Drastic reports whether the change needs forcing.
func (i Impact) Drastic() bool { return i.Losing*100 > i.Paying*drasticPercent }

// DrasticError refuses a change that takes access from too many.
type DrasticError struct{ Impact Impact }

func (e *DrasticError) Error() string {
	return fmt.Sprintf("this would take access from %d of %d paying accounts, which is more than %d%%; nothing was changed. If that is meant, add --force",
		e.Impact.Losing, e.Impact.Paying, drasticPercent)
}

// Change is one effect on one feature, and whom it reaches.
type Change struct {
	Feature string            `json:"feature"`
	Effect  entitlement.Shift `json:"effect"`
	// Free is set for a change to what every account has, known to us or not.
	Free     bool `json:"free,omitempty"`
	Accounts int  `json:"accounts"`
	// Credits is how many the accounts gain at once, in all, and NextCredits how many more their next lots hold. A loss is negative.
	Credits     int64                   `json:"credits,omitempty"`
	NextCredits int64                   `json:"next_credits,omitempty"`
	Examples    []entitlement.AccountID `json:"examples"`
}

// Diff works out what pushing a catalogue would do, and writes nothing.
func (r *Rollout) Diff(ctx context.Context, catalog entitlement.Catalog) (Impact, error) {
	return r.DiffWith(ctx, catalog, Options{})
}

// DiffWith is Diff for a push with options.
func (r *Rollout) DiffWith(ctx context.Context, catalog entitlement.Catalog, o Options) (Impact, error) {
	current, catalog, err := r.withHistory(ctx, catalog, o)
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
	schedule, err := record.Fetch(ctx, store, record.NewSchedule())
	if err != nil {
		return impact, err
	}
	for _, s := range (change{from: current.Catalog, to: catalog, now: now}).shifts() {
		impact.change(s.feature, s.shift).Free = true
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
				if own[i] = decided[source.ID]; catalog.Refills(own[i], schedule.Installed, now) && !current.GivesPack(source, now) {
					impact.OldPacks++
				}
			}
			impact.add(change{account.ID, account.Access, account.Recombine(own, catalog), current.Catalog, catalog, now})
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

func (i *Impact) add(c change) {
	i.noteRefusals(c)
	loses := false
	for _, s := range c.shifts() {
		change := i.change(s.feature, s.shift)
		change.Credits, change.NextCredits = addCapped(change.Credits, s.now), addCapped(change.NextCredits, s.coming)
		if change.Accounts++; len(change.Examples) < maxExamples {
			change.Examples = append(change.Examples, c.id)
		}
		loses = loses || s.shift.Takes() && !s.wouldHaveEnded
	}
	if c.from.Implicit {
		// The first catalogue is expected to replace the features named after products.
		loses = !c.after.Paying(c.now)
	}
	i.Accounts++
	if c.before.Paying(c.now) {
		i.Paying++
		if loses {
			i.Losing++
		}
	}
}

func addCapped(a, b int64) int64 { return max(min(a+b, entitlement.MaxLimit), -entitlement.MaxLimit) }

// change is one account under both catalogues.
type change struct {
	id            entitlement.AccountID
	before, after entitlement.Access
	from, to      entitlement.Catalog
	now           entitlement.Time
}

// shift is what a change does to one of an account's features. For credits, now and coming say by how many, at once and in the next lots.
type shift struct {
	feature     string
	shift       entitlement.Shift
	now, coming int64
	// wouldHaveEnded is set for a feature that only ends sooner than it would have.
	wouldHaveEnded bool
}

func (c change) shifts() []shift {
	shifts := c.creditShifts()
	had, has := c.before.At(c.now, c.from.Free), c.after.At(c.now, c.to.Free)
	isCredits := func(_ string, f entitlement.Feature) bool { return f.Balance > 0 || f.Unlimited }
	maps.DeleteFunc(had, isCredits)
	maps.DeleteFunc(has, isCredits)
	for _, d := range entitlement.CompareFeatures(had, has) {
		shifts = append(shifts, shift{feature: d.Feature, shift: d.Shift, wouldHaveEnded: d.Shift == entitlement.ShiftEndsSooner && d.Was.Until != nil})
	}
	return shifts
}

func (i *Impact) change(feature string, effect entitlement.Shift) *Change {
	at := slices.IndexFunc(i.Changes, func(c Change) bool { return c.Feature == feature && c.Effect == effect })
	if at < 0 {
		at, i.Changes = len(i.Changes), append(i.Changes, Change{Feature: feature, Effect: effect, Examples: []entitlement.AccountID{}})
	}
	return &i.Changes[at]
}
