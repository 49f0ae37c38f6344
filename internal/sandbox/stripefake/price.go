package stripefake

import (
	"cmp"
	"maps"
	"slices"
)

// Product is a product that has more than AddPrice would give it.
type Product struct {
	ID          string // generated if empty
	Name        string // the id if empty
	Description string
	Metadata    map[string]string
	Features    []string // the names of its marketing features
}

// Price is a price and the product that it belongs to.
type Price struct {
	ID            string // generated if empty
	Product       string // generated if empty; made on first use
	ProductName   string // the product's id if empty
	LookupKey     string
	Nickname      string
	Metadata      map[string]string
	Amount        int64
	Currency      string // usd if empty
	Interval      Interval
	IntervalCount int64 // 1 if zero
	Metered       bool
	// Tiers, in place of Amount, price the units step by step or, with Volume, all at the step that the quantity reaches.
	Tiers  []Tier
	Volume bool
	// Default makes it its product's default_price.
	Default  bool
	Archived bool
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
	name, description string
	metadata          metadata
	images, features  []string // replaced, never changed in place
	defaultPrice      *price
	updated           int64
	archived, inline  bool
}

type price struct {
	header
	product             *product
	lookupKey, nickname string
	metadata            metadata
	amount              int64
	currency            string
	interval            cadence
	tiers               []Tier
	metered, volume     bool
	archived, inline    bool
}

// pricedItem is an Item whose price is known to exist.
type pricedItem struct {
	price    *price
	quantity int64
}

func (p *price) free() bool   { return p.amount == 0 && len(p.tiers) == 0 }
func (p *price) recurs() bool { return p.interval.unit != "" }

// AddProduct adds a product, unless there is one with its id. It returns the id.
func (s *Stripe) AddProduct(p Product) string {
	s.lock()
	defer s.mu.Unlock()
	if _, known := s.objects[p.ID].(*product); known {
		return p.ID
	}
	return s.addProduct(p.ID, &product{name: p.Name, description: p.Description, metadata: maps.Clone(p.Metadata), features: slices.Clone(p.Features)}).id
}

func (s *Stripe) addProduct(id string, p *product) *product {
	id = s.newID(id, "prod")
	p.name, p.updated = cmp.Or(p.name, id), s.now
	s.register(p, id)
	if !p.inline {
		s.products.add(p)
		s.emit("product.created", p)
	}
	return p
}

// newID returns the id that a caller chose, or else a generated one that no caller has.
func (s *Stripe) newID(chosen, prefix string) string {
	if s.objects[chosen] != nil {
		misuse("the id %q is taken", chosen)
	}
	for chosen == "" || s.objects[chosen] != nil {
		chosen = s.nextID(prefix)
	}
	return chosen
}

// AddPrice adds a price, and its product if that is new, and takes its lookup key from any other.
// It returns the price's id.
func (s *Stripe) AddPrice(p Price) string {
	s.lock()
	defer s.mu.Unlock()
	return s.addPrice(p).id
}

func (p Price) check() {
	switch most, known := mostIntervals[p.Interval]; {
	case p.ID != "" && p.ID == p.Product:
		misuse("the id %q is taken", p.ID)
	case p.Interval != "" && !known:
		misuse("price %q has the unknown interval %q", p.ID, p.Interval)
	case p.IntervalCount < 0 || p.IntervalCount > most:
		misuse("price %q needs an interval, of at most three years, to have an interval count", p.ID)
	case p.Metered && p.Interval == "":
		misuse("metered price %q needs an interval", p.ID)
	case p.Amount < 0:
		misuse("price %q has a negative amount", p.ID)
	}
	p.checkTiers()
}

func (s *Stripe) addPrice(p Price) *price {
	p.check()
	id := s.newID(p.ID, "price")
	owner, known := s.objects[p.Product].(*product)
	if !known {
		owner = s.addProduct(p.Product, &product{name: p.ProductName, inline: p.Inline, archived: p.Inline})
	}
	added := &price{
		product: owner, lookupKey: p.LookupKey, nickname: p.Nickname, metadata: maps.Clone(p.Metadata),
		amount: p.Amount, currency: cmp.Or(p.Currency, defaultCurrency), tiers: slices.Clone(p.Tiers),
		metered: p.Metered, volume: p.Volume, archived: p.Archived || p.Inline, inline: p.Inline,
	}
	if p.Interval != "" {
		added.interval = cadence{p.Interval, max(p.IntervalCount, 1)}
	}
	s.register(added, id)
	if !p.Inline {
		s.releaseLookupKey(p.LookupKey, added)
		s.prices.add(added)
		s.emit("price.created", added)
	}
	if p.Default {
		s.update("product.updated", owner, func() { owner.defaultPrice = added })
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
		ID: p.id, Product: p.product.id, ProductName: p.product.name, LookupKey: p.lookupKey, Nickname: p.nickname,
		Metadata: maps.Clone(p.metadata), Amount: p.amount, Currency: p.currency, Interval: p.interval.unit, IntervalCount: p.interval.count,
		Metered: p.metered, Tiers: slices.Clone(p.tiers), Volume: p.volume, Default: p.product.defaultPrice == p, Archived: p.archived,
	}
}

// Total returns what a quantity of the price costs.
func (p Price) Total(quantity int64) int64 {
	return pricedItem{&price{amount: p.Amount, tiers: p.Tiers, volume: p.Volume}, quantity}.total()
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
	s.releaseLookupKey(key, to)
	s.update("price.updated", to, func() { to.lookupKey = key })
}

// releaseLookupKey takes a key from the price that has it, unless that is the one that wants it.
func (s *Stripe) releaseLookupKey(key string, wants *price) {
	if from := s.priceWithKey(key); from != nil && from != wants {
		s.update("price.updated", from, func() { from.lookupKey = "" })
	}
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
	first := must[*price](s, "price", items[0].Price)
	for _, it := range items {
		p := pricedItem{must[*price](s, "price", it.Price), it.Quantity}
		first.checkCurrency(p.price)
		switch {
		case it.Quantity < 0:
			misuse("price %s has a negative quantity", it.Price)
		case p.price.recurs():
			recurring = append(recurring, p)
		default:
			oneTime = append(oneTime, p)
		}
	}
	return recurring, oneTime
}

func (p *price) checkCurrency(other *price) {
	if p.currency != other.currency {
		misuse("prices %s and %s have different currencies", p.id, other.id)
	}
}

func (s *Stripe) resolveRecurring(items []Item) []pricedItem {
	recurring, oneTime := s.resolve(items)
	if len(oneTime) > 0 {
		misuse("price %s does not recur", oneTime[0].price.id)
	}
	return recurring
}
