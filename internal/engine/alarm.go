package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// priceSample bounds the accounts read for their unmapped prices. Only those where one rings count towards it.
const priceSample = 100

// Ringing is what the alarms about findings are told.
type Ringing struct {
	// Accounts counts those where paid_without_access or active_without_access rings.
	Accounts int
	// Prices names unmapped prices that ring. If there are any, it has at least one.
	Prices []string
}

// Ringing looks only at the findings that call for an alarm, so no number of others can hide one.
func (r *Reader) Ringing(ctx context.Context) (alarms Ringing, err error) {
	for _, err := range r.store.List(ctx, record.RingingForMoney()) {
		if err != nil {
			return alarms, fmt.Errorf("count the accounts with money and no access: %w", err)
		}
		alarms.Accounts++
	}
	prices := map[string]bool{}
	for _, flags := range record.RingingForPrices() {
		sampled := 0
		for account, err := range record.Each[record.Account](ctx, r.store, record.Flagged(ctx, r.store, flags)) {
			if err != nil {
				return alarms, fmt.Errorf("read the accounts with an unmapped price: %w", err)
			}
			ringing := slices.DeleteFunc(account.Findings(entitlement.At(r.clock())), func(f record.Finding) bool { return f.Kind != entitlement.UnmappedPrice || !f.Rings() })
			for _, f := range ringing {
				prices[f.Subject] = true
			}
			if sampled += min(len(ringing), 1); sampled == priceSample {
				break
			}
		}
	}
	alarms.Prices = slices.Sorted(maps.Keys(prices))
	return alarms, nil
}
