package stripefake

// Tier is one step of a tiered price.
type Tier struct {
	UpTo       int64 // the last unit that it covers; 0 on the last tier, which has no end
	Unit, Flat int64 // the amount for each unit, and for reaching the tier at all
}

// portion is what one line bills of a quantity.
type portion struct{ quantity, amount int64 }

// portions splits an item as an invoice does: a line for the units in each
// tier that applies, and one with no quantity for that tier's flat amount.
func (p pricedItem) portions() (all []portion) {
	if len(p.price.tiers) == 0 {
		return []portion{{p.quantity, p.total()}}
	}
	var below int64
	for _, tier := range p.price.tiers {
		last := tier.UpTo == 0 || p.quantity <= tier.UpTo
		units := tier.UpTo - below
		switch {
		case last:
			units = p.quantity - below
		case p.price.volume:
			continue
		}
		all = append(all, portion{units, units * tier.Unit})
		if tier.Flat > 0 {
			all = append(all, portion{0, tier.Flat})
		}
		if last {
			break
		}
		below = tier.UpTo
	}
	return all
}

func (p pricedItem) total() int64 {
	if len(p.price.tiers) == 0 {
		return p.price.amount * p.quantity
	}
	var sum int64
	for _, part := range p.portions() {
		sum += part.amount
	}
	return sum
}

func (p Price) checkTiers() {
	if len(p.Tiers) > 0 && (p.Interval == "" || p.Amount != 0) {
		misuse("tiered price %q needs an interval, and no Amount", p.ID)
	}
	var below int64
	for i, tier := range p.Tiers {
		last := i == len(p.Tiers)-1
		if tier.Unit < 0 || tier.Flat < 0 || last != (tier.UpTo == 0) || !last && tier.UpTo <= below {
			misuse("the tiers of price %q must rise, end with one that has no UpTo, and have no negative amount", p.ID)
		}
		below = tier.UpTo
	}
}
