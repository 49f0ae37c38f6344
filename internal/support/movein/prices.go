package movein

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/lookup"
)

// maxPrices bounds the prices that one file has Stripe asked about: 100 seconds at the pace of bulk work.
const maxPrices = 1000

var priceID = regexp.MustCompile(`^(price|plan)_\w{1,249}$`)

// Stripe is what moving in asks of Stripe.
type Stripe interface {
	lookup.Stripe
	Price(ctx context.Context, id string) (entitlement.Item, error)
}

// namePrices puts a plan's name in place of each price that the catalogue matches only by what Stripe knows of it, such as its product.
func (m *Mover) namePrices(ctx context.Context, rows []Row, c entitlement.Catalog) error {
	items := map[string]entitlement.Item{}
	for i, row := range rows {
		if _, named := c.Plans[row.Plan]; named || !priceID.MatchString(row.Plan) {
			continue
		}
		item, asked := items[row.Plan]
		if _, listed := c.Match(entitlement.Item{Price: row.Plan}); !asked && !listed {
			if len(items) == maxPrices {
				return fmt.Errorf("the file has more than %d prices that the catalogue does not list; give the plans' names in their place", maxPrices)
			}
			var err error
			if item, err = m.Stripe.Price(ctx, row.Plan); err != nil && !errors.Is(err, billing.ErrNotFound) {
				return fmt.Errorf("line %d: read the price: %w", row.Line, err)
			}
			items[row.Plan] = item
		}
		if plan, matches := c.Match(item); matches {
			rows[i].Plan = plan
		}
	}
	return nil
}

// check holds the rows against the catalogue in force, which it returns. See byAccount.
func (m *Mover) check(ctx context.Context, rows []Row, mistakes *input.Mistakes) (entitlement.Catalog, [][]entry, error) {
	current, err := m.Reader.Catalog(ctx)
	if err == nil {
		err = m.namePrices(ctx, rows, current.Catalog)
	}
	if err != nil {
		return entitlement.Catalog{}, nil, err
	}
	return current.Catalog, byAccount(rows, current.Catalog, mistakes), nil
}
