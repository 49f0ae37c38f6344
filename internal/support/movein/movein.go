// Package movein brings a team over from the system that it has: it compares that system's
// list of who has what with paidup's answers, and grants what Stripe does not know.
package movein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

// batchSize is DynamoDB's limit on one batch read.
const batchSize = 100

// Mover holds what moving in needs.
type Mover struct {
	Store     record.Store
	Now       func() time.Time
	Reader    *engine.Reader
	Desk      *support.Desk
	Credits   *credit.Service
	Explainer *explain.Explainer
	// Stripe should be at the pace of bulk work.
	Stripe Stripe
	// Workers is how many accounts are in hand at once.
	Workers int
}

// Progress is told how much of a stage is done, by one goroutine at a time. A total of zero is not known.
type Progress func(stage string, done, total int)

// Row says that an account has a plan, a feature, both or, with neither, nothing.
type Row struct {
	// Line is where the row begins in its file.
	Line    int
	Account entitlement.AccountID
	// Plan is a plan's name, or a price, lookup key or product that one matches.
	Plan    string
	Feature string
	// Value is how much of a feature that is not credits.
	Value catalog.Form
	// Credits is one lot of the feature, and Balance all that the account has of it. Each is nil if not given.
	Credits, Balance *int64
	// Quantity and Until are zero if not given.
	Quantity int64
	Until    entitlement.Time
}

// entry is a row that has been held against the catalogue. Its Plan is a plan's name.
type entry struct {
	*Row
	// allowance is how much of the feature it gives. It is zero if the row does not say, or says none.
	allowance entitlement.Allowance
}

// byAccount checks every row, and groups the good ones by account, each group in order of line.
func byAccount(rows []Row, c entitlement.Catalog, mistakes *input.Mistakes) (groups [][]entry) {
	entries := make([]entry, 0, len(rows))
	for i := range rows {
		e := entry{Row: &rows[i]}
		if !mistakes.Add(e.Line, e.resolvePlan(c), e.resolveFeature(c)) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Line, b.Line)) })
	for start, i := 0, 1; i <= len(entries); i++ {
		if i == len(entries) || entries[i].Account != entries[start].Account {
			groups, start = append(groups, entries[start:i:i]), i
		}
	}
	for _, group := range groups {
		checkBalances(group, mistakes)
	}
	return groups
}

func (e *entry) resolvePlan(c entitlement.Catalog) error {
	if _, known := c.Plan(e.Plan); known || e.Plan == "" {
		return nil
	}
	name, found := c.Match(entitlement.Item{Price: e.Plan})
	if !found {
		name, found = spelledAs(e.Plan, slices.Collect(maps.Keys(c.Plans)))
	}
	if !found && !strings.EqualFold(e.Plan, entitlement.FreeSource) {
		return fmt.Errorf("the catalogue has no plan %.80q, and no plan matches it; it has: %s", e.Plan, strings.Join(slices.Sorted(maps.Keys(c.Plans)), ", "))
	}
	e.Plan = name
	return nil
}

// spelledAs finds the one name that differs from text only in case.
func spelledAs(text string, names []string) (string, bool) {
	if names = slices.DeleteFunc(names, func(name string) bool { return !strings.EqualFold(name, text) }); len(names) == 1 {
		return names[0], true
	}
	return "", false
}

// allowancesOf lists each way in which the catalogue gives each feature.
func allowancesOf(c entitlement.Catalog, yield func(name string, a entitlement.Allowance)) {
	for name, allowance := range c.Free {
		yield(name, allowance)
	}
	for _, plan := range c.Plans {
		for name, allowance := range plan.Features {
			yield(name, allowance)
		}
	}
}

func (e *entry) resolveFeature(c entitlement.Catalog) error {
	counted := e.Credits != nil || e.Balance != nil
	credits, known := c.Form(e.Feature)
	if !known && e.Feature != "" {
		names := map[string]bool{}
		allowancesOf(c, func(name string, _ entitlement.Allowance) { names[name] = true })
		if name, found := spelledAs(e.Feature, slices.Collect(maps.Keys(names))); found {
			e.Feature = name
			credits, known = c.Form(name)
		}
	}
	switch {
	case e.Feature == "" && (counted || e.Value != ""):
		return errors.New("the feature is empty, so nothing says what the amount is of")
	case e.Feature == "":
	case counted && !known:
		return fmt.Errorf("the catalogue has no feature %.80q; credits need a plan, or free, that gives them", e.Feature)
	case counted && !credits:
		return fmt.Errorf("feature %q is not credits in the catalogue; put a limit in a column named value", e.Feature)
	case counted && e.Value != "":
		return errors.New("give credits or a value, not both")
	case e.Credits != nil:
		e.allowance.Credits = *e.Credits
	case e.Value != "":
		features, err := catalog.Forms{e.Feature: e.Value}.Features()
		e.allowance = features[e.Feature]
		return cmp.Or(err, catalog.CheckForms(c, features))
	}
	return nil
}

// checkBalances holds one account to one balance of each feature.
func checkBalances(group []entry, mistakes *input.Mistakes) {
	first := balancesIn(group)
	for _, e := range group {
		if other := first[e.Feature]; e.Balance != nil && *e.Balance != *other.Balance {
			mistakes.Add(e.Line, fmt.Errorf("the balance of %s is %d here and %d on line %d; keep one", e.Feature, *e.Balance, *other.Balance, other.Line))
		}
	}
}

// balancesIn gives, by feature, the first of an account's rows that has a balance.
func balancesIn(group []entry) map[string]entry {
	balances := map[string]entry{}
	for _, e := range slices.Backward(group) {
		if e.Balance != nil {
			balances[e.Feature] = e
		}
	}
	return balances
}

// inParallel calls do for each item, Workers at a time, until one fails. It calls done after each, under a lock.
func inParallel[T any](ctx context.Context, workers int, items []T, do func(T) error, done func(T)) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(max(workers, 1))
	var mu sync.Mutex
	for _, item := range items {
		if stopped.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := do(item); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done(item)
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}
