package movein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

// GrantOptions says how a file's rows are granted.
type GrantOptions struct {
	By record.Actor
	// Key tells this file from an earlier one that gave the same accounts the same things.
	Key      string
	DryRun   bool
	Progress Progress
}

// Granted counts what a file did, or in a dry run would do.
type Granted struct {
	Rows     int `json:"rows"`
	Grants   int `json:"granted"`
	Balances int `json:"balances_set"`
	// Already counts the grants and balances that an earlier run saw to.
	Already int  `json:"already_done"`
	DryRun  bool `json:"dry_run,omitempty"`
	// Unknown lists the features that no plan has.
	Unknown []string `json:"unknown_features,omitempty"`
}

// gift is a row that gives something.
type gift struct {
	entry
	// rank counts the account's rows for the same plan and feature that end sooner.
	rank int
}

// key names the gift whatever its amount or end, so that a file in which those have changed is noticed and not granted as well.
// Grants' ids come from it, so its text must never change.
func (g gift) key(file string) string {
	return fmt.Sprintf("file %q %q %q %q %d", file, g.Account, g.Plan, g.Feature, g.rank)
}

func (e entry) end() entitlement.Time { return cmp.Or(e.Until, entitlement.Forever) }

func (e entry) features() entitlement.Features {
	if e.allowance == (entitlement.Allowance{}) {
		return nil
	}
	return entitlement.Features{e.Feature: e.allowance}
}

// work is what is left to do for one account.
type work struct {
	gifts    []gift
	balances []entry
}

// Grant makes a grant of each row, and then brings each balance to what its row says. If any row is wrong it does
// nothing, and returns *input.Mistakes. What an earlier run did is not done again, whoever ran it and for whatever reason.
func (m *Mover) Grant(ctx context.Context, rows []Row, o GrantOptions) (Granted, error) {
	result := Granted{Rows: len(rows), DryRun: o.DryRun}
	var mistakes input.Mistakes
	current, groups, err := m.check(ctx, rows, &mistakes)
	if err != nil {
		return result, err
	}
	todo := make([]work, len(groups))
	for i, group := range groups {
		todo[i] = work{result.giftsIn(group, current, &mistakes), slices.Collect(maps.Values(balancesIn(group)))}
	}
	checked := 0
	for batch := range slices.Chunk(todo, batchSize) {
		if err := m.dropDone(ctx, batch, o.Key, &result, &mistakes); err != nil {
			return result, fmt.Errorf("nothing was granted: %w", err)
		}
		checked += len(batch)
		o.Progress("Accounts checked", checked, len(todo))
	}
	if err := mistakes.Err(); err != nil || o.DryRun {
		return result, err
	}
	if result.Balances > 0 {
		if err := m.checkReady(ctx, current); err != nil {
			return result, err
		}
	}

	done := 0
	err = inParallel(ctx, m.Workers, todo, func(w work) error { return m.do(ctx, w, o) }, func(w work) {
		done += len(w.gifts) + len(w.balances)
		o.Progress("Granted", done, result.Grants+result.Balances)
	})
	if err != nil {
		return result, fmt.Errorf("%w\nSome rows are granted. Running the same file again grants the rest, and none twice", err)
	}
	return result, nil
}

// giftsIn picks out the rows of one account that give something, without repeats.
func (r *Granted) giftsIn(group []entry, c entitlement.Catalog, mistakes *input.Mistakes) (gifts []gift) {
	for _, e := range group {
		if mistakes.Add(e.Line, e.completeGift(c)) || e.Plan == "" && e.features() == nil {
			continue
		}
		if _, known := c.Form(e.Feature); !known && e.Feature != "" && len(r.Unknown) < input.MaxMistakes && !slices.Contains(r.Unknown, e.Feature) {
			r.Unknown = append(r.Unknown, e.Feature)
		}
		gifts = append(gifts, gift{entry: e})
	}
	slices.SortStableFunc(gifts, func(a, b gift) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Feature, b.Feature), cmp.Compare(a.end(), b.end()))
	})
	kept := gifts[:0]
	for _, g := range gifts {
		if n := len(kept) - 1; n >= 0 && kept[n].Plan == g.Plan && kept[n].Feature == g.Feature {
			if last := kept[n]; last.end() == g.end() {
				if last.allowance != g.allowance || last.Quantity != g.Quantity || g.addsUp(c) {
					mistakes.Add(g.Line, fmt.Errorf("line %d gives %s the same thing until the same time; make them one row, with the total", last.Line, g.Account))
				}
				continue
			}
			g.rank = kept[n].rank + 1
		}
		kept = append(kept, g)
	}
	return kept
}

// addsUp reports whether two of the gift would be more than one.
func (g gift) addsUp(c entitlement.Catalog) bool {
	plan, _ := c.Plan(g.Plan)
	return slices.ContainsFunc(slices.AppendSeq([]entitlement.Allowance{g.allowance}, maps.Values(plan.Features)), func(a entitlement.Allowance) bool {
		return a.Credits != 0 || a.Add != 0 || a == entitlement.PerUnit
	})
}

// completeGift turns on a feature that the row only names, unless the catalogue gives it in amounts.
func (e *entry) completeGift(c entitlement.Catalog) (err error) {
	switch credits, _ := c.Form(e.Feature); {
	case e.Feature == "" && e.Plan == "":
		return errors.New("the row gives nothing: it needs a plan or a feature, and every account has free")
	case e.Credits != nil && e.Quantity > 1:
		return errors.New("the quantity would multiply the credits; give them in a row of their own, with no quantity")
	case e.Feature == "" || e.Value != "" || e.Credits != nil || e.Balance != nil:
		return nil
	case credits:
		return fmt.Errorf("feature %q is credits, so the row needs credits or a balance", e.Feature)
	}
	allowancesOf(c, func(name string, a entitlement.Allowance) {
		if name == e.Feature && a != entitlement.Unlimited {
			err = fmt.Errorf("feature %q comes in amounts, so say how much in a column named value: a number, or true for no limit", name)
		}
	})
	features, bad := catalog.Forms{e.Feature: "true"}.Features()
	e.allowance = features[e.Feature]
	return cmp.Or(err, bad)
}

// dropDone leaves in a batch only what no earlier run has done, counts it, and notes whatever would stop it.
func (m *Mover) dropDone(ctx context.Context, batch []work, file string, result *Granted, mistakes *input.Mistakes) error {
	var records []record.Record
	accounts, grants, carried := map[entitlement.AccountID]*record.Account{}, map[int]*record.Grant{}, map[int]*record.Carried{}
	for _, w := range batch {
		for i, g := range w.gifts {
			grants[g.Line] = record.NewGrant(support.OnceID(g.key(file)))
			if records = append(records, grants[g.Line]); i == 0 {
				accounts[g.Account] = record.NewAccount(g.Account)
				records = append(records, accounts[g.Account])
			}
		}
		for _, e := range w.balances {
			carried[e.Line] = record.NewCarried(e.Account, e.balanceKey(file))
			records = append(records, carried[e.Line])
		}
	}
	if err := m.Store.Get(ctx, records...); err != nil {
		return err
	}
	now := entitlement.At(m.Now())
	for i, w := range batch {
		gifts := slices.DeleteFunc(w.gifts, func(g gift) bool {
			made := grants[g.Line]
			if made.Exists() {
				mistakes.Add(g.Line, g.checkSame(made))
			} else {
				mistakes.Add(g.Line, g.checkEnd(now))
			}
			return made.Exists()
		})
		balances := slices.DeleteFunc(w.balances, func(e entry) bool {
			mark := carried[e.Line]
			if mark.Exists() && mark.Balance != *e.Balance {
				mistakes.Add(e.Line, fmt.Errorf("a file has already set %s's balance of %s, to %d. %s", e.Account, e.Feature, mark.Balance, howToRepeat))
			} else if !mark.Done {
				mistakes.Add(e.Line, e.checkEnd(now))
			}
			return mark.Done
		})
		if len(gifts) > 0 && len(accounts[gifts[0].Account].Sources)+len(gifts)+len(balances) > entitlement.MaxSources {
			mistakes.Add(gifts[0].Line, fmt.Errorf("%s would have more than %d purchases and grants", gifts[0].Account, entitlement.MaxSources))
		}
		result.Grants, result.Balances = result.Grants+len(gifts), result.Balances+len(balances)
		result.Already += len(w.gifts) - len(gifts) + len(w.balances) - len(balances)
		batch[i] = work{gifts, balances}
	}
	return nil
}

const howToRepeat = "To apply this row as well, put it in a file of its own and give that an --idempotency-key"

func (e entry) checkEnd(now entitlement.Time) error {
	if e.end() <= now {
		return fmt.Errorf("until is in the past, at %s; correct it or remove the row", e.Until)
	}
	return nil
}

func (g gift) checkSame(made *record.Grant) error {
	if made.Until == g.end() && made.Units() == max(g.Quantity, 1) && maps.Equal(made.Features, g.features()) {
		return nil
	}
	return fmt.Errorf("a file has already given %s %s, with another amount or end, as %s. %s", g.Account, made.Gives(), made.ID, howToRepeat)
}

func (m *Mover) do(ctx context.Context, w work, o GrantOptions) error {
	for _, g := range w.gifts {
		if err := m.give(ctx, g.entry, g.key(o.Key), o.By); err != nil {
			return fmt.Errorf("line %d: %w", g.Line, err)
		}
	}
	for _, e := range w.balances {
		if err := record.Retry(func() error { return m.carry(ctx, e, o) }); err != nil {
			return fmt.Errorf("line %d: %w", e.Line, err)
		}
	}
	return nil
}

func (m *Mover) give(ctx context.Context, e entry, key string, by record.Actor) error {
	request := support.GrantRequest{Account: e.Account, Plan: e.Plan, Features: catalog.FormsOf(e.features()), Reason: by.Reason}
	if request.Forever = e.end() == entitlement.Forever; !request.Forever {
		request.Until = e.Until.UTC().Format(time.RFC3339)
	}
	if e.Quantity > 1 {
		request.Quantity = &e.Quantity
	}
	_, err := m.Desk.GrantOnce(ctx, request, by.Operator, key)
	if errors.Is(err, support.ErrKeyReused) {
		return nil // Another run made it, and gave another reason.
	}
	return err
}
