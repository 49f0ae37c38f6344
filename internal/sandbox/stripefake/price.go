package stripefake

import (
	"cmp"
	"slices"
)

// Interval is how often a price recurs. The zero value is a one-time price.
type Interval string

// The intervals of recurring prices.
const (
	Month Interval = "month"
	Year  Interval = "year"
)

// Price is a price and the product that it belongs to.
type Price struct {
	ID          string // generated if empty
	Product     string // generated if empty; made on first use
	ProductName string // the product's id if empty
	LookupKey   string
	Amount      int64
	Interval    Interval
	Metered     bool
	// Tiers, in place of Amount, price the units step by step or, with Volume, all at the step that the quantity reaches.
	Tiers  []Tier
	Volume bool
	// Inline makes the price, and its product if that is new, as price_data does for one
	// sale: inactive, in no list, and announced by no event.
	Inline bool
}

// Item is a quantity of a price. Quantity is literal, so 0 is 0. For a metered
// price it is the usage of each period, and the subscription does not show it.
type Item struct {
	Price    string
	Quantity int64
}

// One returns the items for a single unit of a price.
func One(price string) []Item { return []Item{{Price: price, Quantity: 1}} }

type product struct {
	header
	name   string
	inline bool
}

type price struct {
	header
	product   *product
	lookupKey string
	amount    int64
	interval  Interval
	metered   bool
	archived  bool
	tiers     []Tier
	volume    bool
}

// pricedItem is an Item whose price is known to exist.
type pricedItem struct {
	price    *price
	quantity int64
}

func (p *price) free() bool { return p.amount == 0 && len(p.tiers) == 0 }

// AddPrice adds a price, and its product if that is new. It returns the price's id.
func (s *Stripe) AddPrice(p Price) string {
	s.lock()
	defer s.mu.Unlock()
	return s.addPrice(p).id
}

func (s *Stripe) addPrice(p Price) *price {
	p.checkTiers()
	owner, known := s.objects[p.Product].(*product)
	switch {
	case s.objects[p.ID] != nil, p.ID != "" && p.ID == p.Product:
		misuse("the id %q is taken", p.ID)
	case !known && s.objects[p.Product] != nil:
		misuse("the id %q is taken", p.Product)
	case p.Interval != "" && p.Interval != Month && p.Interval != Year:
		misuse("price %q has the unknown interval %q", p.ID, p.Interval)
	case p.Metered && p.Interval == "":
		misuse("metered price %q needs an interval", p.ID)
	case p.Amount < 0:
		misuse("price %q has a negative amount", p.ID)
	}
	if !known {
		id := cmp.Or(p.Product, s.nextID("prod"))
		owner = &product{name: cmp.Or(p.ProductName, id), inline: p.Inline}
		s.register(owner, id)
		if !p.Inline {
			s.products.add(owner)
			s.emit("product.created", owner)
		}
	}
	added := &price{
		product: owner, lookupKey: p.LookupKey, amount: p.Amount, interval: p.Interval, metered: p.Metered, archived: p.Inline,
		tiers: slices.Clone(p.Tiers), volume: p.Volume,
	}
	s.register(added, cmp.Or(p.ID, s.nextID("price")))
	if !p.Inline {
		s.prices.add(added)
		s.emit("price.created", added)
	}
	return added
}

// Prices returns the prices that the API lists, oldest first.
func (s *Stripe) Prices() []Price {
	s.lock()
	defer s.mu.Unlock()
	return convert(s.prices.all(), (*price).public)
}

// Price returns a price, inline or not, and whether there is one with that id.
func (s *Stripe) Price(id string) (Price, bool) {
	s.lock()
	defer s.mu.Unlock()
	if p, ok := s.objects[id].(*price); ok {
		return p.public(), true
	}
	return Price{}, false
}

func (p *price) public() Price {
	return Price{
		ID: p.id, Product: p.product.id, ProductName: p.product.name, LookupKey: p.lookupKey,
		Amount: p.amount, Interval: p.interval, Metered: p.metered, Tiers: slices.Clone(p.tiers), Volume: p.volume,
	}
}

// ArchivePrice marks a price as inactive. What was bought with it is unchanged.
func (s *Stripe) ArchivePrice(id string) {
	s.lock()
	defer s.mu.Unlock()
	p := must[*price](s, "price", id)
	s.update("price.updated", p, func() { p.archived = true })
}

// MoveLookupKey gives a price a lookup key, and takes it from the price that had it, as
// transfer_lookup_key does. What was bought with that price then shows no key.
func (s *Stripe) MoveLookupKey(key, toPrice string) {
	s.lock()
	defer s.mu.Unlock()
	to := must[*price](s, "price", toPrice)
	if from := s.priceWithKey(key); from != nil && from != to {
		s.update("price.updated", from, func() { from.lookupKey = "" })
	}
	s.update("price.updated", to, func() { to.lookupKey = key })
}

// priceWithKey returns the price that has a lookup key, or nil.
func (s *Stripe) priceWithKey(key string) *price {
	for p := range s.prices.from(position{}) {
		if key != "" && p.lookupKey == key {
			return p
		}
	}
	return nil
}

// resolve looks up the prices of items and splits them by kind.
func (s *Stripe) resolve(items []Item) (recurring, oneTime []pricedItem) {
	if len(items) == 0 {
		misuse("at least one item is required")
	}
	for _, it := range items {
		p := pricedItem{must[*price](s, "price", it.Price), it.Quantity}
		switch {
		case it.Quantity < 0:
			misuse("price %s has a negative quantity", it.Price)
		case p.price.interval == "":
			oneTime = append(oneTime, p)
		default:
			recurring = append(recurring, p)
		}
	}
	return recurring, oneTime
}

func (s *Stripe) resolveRecurring(items []Item) []pricedItem {
	recurring, oneTime := s.resolve(items)
	if len(oneTime) > 0 {
		misuse("price %s does not recur", oneTime[0].price.id)
	}
	return recurring
}
