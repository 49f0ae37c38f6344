package sandbox

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Interval is how often a purchase is billed.
type Interval string

// The intervals.
const (
	Month Interval = "month"
	Year  Interval = "year"
	Once  Interval = "once"
)

var intervals = []Interval{Month, Year, Once}

// intervalOf also names the intervals that only an app or a seed file can give a price, such as "week" and "3 months".
func intervalOf(p stripefake.Price) Interval {
	if p.IntervalCount > 1 {
		return Interval(fmt.Sprintf("%d %ss", p.IntervalCount, p.Interval))
	}
	return cmp.Or(Interval(p.Interval), Once)
}

func (i Interval) recurring() stripefake.Interval {
	if i == Once {
		return ""
	}
	return stripefake.Interval(i)
}

// baseAmount is the monthly price, in cents, of the smallest plan. Each larger plan costs that much more.
const baseAmount = 1000

// monthsCharged is how many monthly prices a made-up price is worth.
var monthsCharged = map[Interval]int64{Month: 1, Year: 10, Once: 5}

// intervalHints read an interval from a name such as pro_annual.
var intervalHints = map[Interval]*regexp.Regexp{
	Month: regexp.MustCompile(`(?i)month`),
	Year:  regexp.MustCompile(`(?i)year|annual`),
	Once:  regexp.MustCompile(`(?i)lifetime|once|one_?time`),
}

// hintIn returns the interval that a name suggests, or "".
func hintIn(name string) Interval {
	for _, interval := range intervals {
		if intervalHints[interval].MatchString(name) {
			return interval
		}
	}
	return ""
}

// priceList makes up the prices that a catalogue implies. A catalogue names prices,
// lookup keys and products, but not their amounts or intervals, so each price is
// added to the stand-in when it is first wanted, with the interval that it is wanted for.
type priceList struct {
	entitlement.Catalog
	shop *stripefake.Stripe
}

func isProduct(match string) bool { return strings.HasPrefix(match, "prod_") }
func isPrice(match string) bool   { return strings.HasPrefix(match, "price_") }

func (l priceList) planOf(p stripefake.Price) string {
	name, _ := l.Match(entitlement.Item{Price: p.ID, LookupKey: p.LookupKey, Product: p.Product})
	return name
}

// forSale returns the plans that a price can match, from the one that gives least to the one that gives most.
func (l priceList) forSale() []string {
	size := func(name string) (sum int64) {
		for _, allowance := range l.Plans[name].Features {
			sum += max(int64(allowance.Base), 0) + allowance.Credits
		}
		return sum
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(l.Plans)), func(name string) bool { return len(l.Plans[name].Match) == 0 })
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(len(l.Plans[a].Features), len(l.Plans[b].Features)), cmp.Compare(size(a), size(b)))
	})
	return names
}

// stocked returns the stand-in's prices for a plan.
func (l priceList) stocked(plan string) []stripefake.Price {
	return slices.DeleteFunc(l.shop.Prices(), func(p stripefake.Price) bool { return p.Archived || l.planOf(p) != plan })
}

// usualInterval is how a plan is bought if nobody says.
func (l priceList) usualInterval(plan string) Interval {
	if l.Plans[plan].Duration > 0 {
		return Once
	}
	var known []Interval
	for _, p := range l.stocked(plan) {
		known = append(known, intervalOf(p))
	}
	for _, match := range l.Plans[plan].Match {
		known = append(known, hintIn(match))
	}
	if slices.Contains(known, Month) {
		return Month
	}
	if isPack(l.Plans[plan]) {
		known = append(known, Once)
	}
	return cmp.Or(append(known, hintIn(plan), Month)...)
}

// isPack reports whether a plan gives only credits, none of which refill by themselves.
func isPack(plan entitlement.Plan) bool {
	for _, allowance := range plan.Features {
		if allowance.Credits == 0 || allowance.Every != "" {
			return false
		}
	}
	return len(plan.Features) > 0
}

// find returns the price of a plan at an interval, without adding it to the stand-in.
func (l priceList) find(plan string, interval Interval) (stripefake.Price, error) {
	if names := l.forSale(); !slices.Contains(names, plan) {
		return stripefake.Price{}, badInput("the catalogue has no plan %q with a match; it has %s", plan, listed(names))
	}
	matches, stocked := l.Plans[plan].Match, l.stocked(plan)
	for _, p := range stocked {
		if intervalOf(p) == interval {
			return p, nil
		}
	}
	if err := oneOf("interval", interval, intervals...); err != nil {
		return stripefake.Price{}, err
	}
	for _, hint := range []Interval{interval, ""} {
		for _, match := range matches {
			if !isProduct(match) && hintIn(match) == hint && !l.has(match) {
				return l.named(plan, match, interval), nil
			}
		}
	}
	if i := slices.IndexFunc(matches, isProduct); i >= 0 {
		p := l.madeUp(plan, "price_"+slug(plan)+"_"+string(interval), interval)
		p.Product = matches[i]
		return p, nil
	}
	return stripefake.Price{}, badInput("plan %q has no price with the interval %s: %s already has or suggests another. "+
		"Declare one with the verb price, or match a product, which has every interval", plan, interval, listed(matches))
}

// has reports whether the stand-in lists a price with that id or lookup key.
func (l priceList) has(name string) bool {
	return slices.ContainsFunc(l.shop.Prices(), func(p stripefake.Price) bool { return name != "" && (p.ID == name || p.LookupKey == name) })
}

// add gives the stand-in a price, unless it has it, and returns its id.
func (l priceList) add(p stripefake.Price) string {
	if _, known := l.shop.Price(p.ID); !known {
		l.shop.AddPrice(p)
	}
	return p.ID
}

// stockNamed adds the price that an app names, by id or lookup key, if the catalogue matches it and the stand-in lacks it.
func (l priceList) stockNamed(name string, mode checkoutMode) {
	plan := l.planOf(stripefake.Price{ID: name})
	if plan == "" || isProduct(name) || l.has(name) {
		return
	}
	interval := cmp.Or(hintIn(name), l.usualInterval(plan))
	if !slices.Contains(intervals, interval) {
		interval = Month
	}
	switch {
	case mode == paymentMode:
		interval = Once
	case mode == subscriptionMode && hintIn(name) == "" && l.Plans[plan].Duration == 0:
		interval = Month
	}
	l.add(l.named(plan, name, interval))
}

// named makes up the price that one of a plan's matches names: as its id if it looks like one, and else as its lookup key.
func (l priceList) named(plan, match string, interval Interval) stripefake.Price {
	if isPrice(match) {
		return l.madeUp(plan, match, interval)
	}
	p := l.madeUp(plan, "price_"+match, interval)
	p.LookupKey = match
	return p
}

func (l priceList) madeUp(plan, id string, interval Interval) stripefake.Price {
	monthly, currency := baseAmount*int64(1+slices.Index(l.forSale(), plan)), ""
	for _, p := range l.stocked(plan) {
		if currency = p.Currency; intervalOf(p) == Month {
			monthly = p.Total(1)
		}
	}
	return stripefake.Price{
		ID: id, Product: "prod_sandbox_" + slug(plan), ProductName: plan,
		Amount: monthly * monthsCharged[interval], Currency: currency, Interval: interval.recurring(),
	}
}

var notInIDs = regexp.MustCompile(`[^A-Za-z0-9_]`)

// slug spells a plan's name with the characters of a Stripe id. Different names stay different.
func slug(plan string) string {
	return notInIDs.ReplaceAllStringFunc(plan, func(c string) string { return "_" + hex.EncodeToString([]byte(c)) + "_" })
}
