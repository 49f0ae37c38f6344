package stripefake

import (
	"regexp"
	"slices"
	"strings"
)

// productParams are those of a product. From statement_descriptor on they change nothing.
var productParams = []string{"name", "description", "active", "metadata", "images", "marketing_features", "features", "statement_descriptor", "tax_code", "unit_label"}

// termParams say what a price costs, and how often.
var termParams = []string{"currency", "unit_amount", "recurring[interval]", "recurring[interval_count]", "recurring[usage_type]", "tax_behavior"}

var (
	currencyCode = regexp.MustCompile(`^[a-z]{3}$`)
	chosenID     = regexp.MustCompile(`^[\w.-]{0,200}$`)
)

// edited returns a copy of the product with the parameters' changes.
func (old product) edited(p params) product {
	if p.has("name") {
		old.name = p.require("name")
	}
	old.description, old.archived = p.text("description", old.description), !p.flag("active", !old.archived)
	old.metadata = p.merged("metadata", old.metadata)
	if images := p.array("images"); len(images) > 0 || p.has("images") {
		old.images = images
	}
	for _, name := range []string{"marketing_features", "features"} {
		if features := p.elements(name); len(features) > 0 || p.has(name) {
			old.features = convert(features, func(feature string) string { return p.require(feature + "[name]") })
		}
	}
	return old
}

func (s *Stripe) createProduct(p params) *product {
	const data = "default_price_data"
	p.only(slices.Concat(productParams, []string{"id"}, within(data, termParams...))...)
	if id := p.get("id"); !chosenID.MatchString(id) || id == "search" {
		refuse(badRequest("", "id", "The sandbox takes a product id of up to 200 letters, digits, dots, dashes and underscores."))
	} else if s.objects[id] != nil {
		refuse(badRequest("resource_already_exists", "id", "Product already exists."))
	}
	made := product{name: p.require("name")}.edited(p)
	if len(p.under(data)) == 0 {
		return s.addProduct(p.get("id"), &made)
	}
	first := p.terms(data)
	first.Product, first.Default = s.addProduct(p.get("id"), &made).id, true
	return s.addPrice(first).product
}

func (s *Stripe) updateProduct(old *product, p params) {
	p.only(append([]string{"default_price"}, productParams...)...)
	changed := old.edited(p)
	if p.has("default_price") {
		if changed.defaultPrice = referenced[*price](s, p, "default_price"); changed.defaultPrice != nil && changed.defaultPrice.product != old {
			refuse(badRequest("", "default_price", "The price %s belongs to another product.", changed.defaultPrice.id))
		}
	}
	changed.updated = s.now
	s.update("product.updated", old, func() { *old = changed })
}

// terms reads the termParams, and any tiers, inside a parameter or at the top.
func (p params) terms(outer string) Price {
	at := func(name string) string { return nested(outer, name) }
	spec := Price{
		Currency: strings.ToLower(p.require(at("currency"))), Amount: p.integer(at("unit_amount"), 0, maxAmount),
		Metered: p.oneOf(at("recurring[usage_type]"), "licensed", "metered") == "metered",
		Volume:  p.oneOf(at("tiers_mode"), "graduated", "volume") == "volume",
	}
	if !currencyCode.MatchString(spec.Currency) {
		refuse(badRequest("", at("currency"), "Invalid currency: %s.", spec.Currency))
	}
	if len(p.under(at("recurring"))) > 0 {
		p.require(at("recurring[interval]"))
		spec.Interval = Interval(p.oneOf(at("recurring[interval]"), string(Day), string(Week), string(Month), string(Year)))
		spec.IntervalCount = p.integer(at("recurring[interval_count]"), 1, mostIntervals[spec.Interval])
	}
	for _, name := range p.elements(at("tiers")) {
		tier := Tier{Unit: p.integer(name+"[unit_amount]", 0, maxAmount), Flat: p.integer(name+"[flat_amount]", 0, maxAmount)}
		if p.require(name+"[up_to]") != "inf" {
			tier.UpTo = p.integer(name+"[up_to]", 1, maxAmount)
		}
		spec.Tiers = append(spec.Tiers, tier)
	}
	if spec.Tiers == nil {
		p.require(at("unit_amount"))
	}
	spec.check()
	return spec
}

// priceParams are those that can be given to a price at any time. The last changes nothing.
var priceParams = []string{"active", "lookup_key", "transfer_lookup_key", "metadata", "nickname", "tax_behavior"}

func (s *Stripe) createPrice(p params) *price {
	p.only(slices.Concat(priceParams, termParams, within("product_data", "name", "metadata"),
		[]string{"product", "billing_scheme", "tiers_mode"}, within("tiers[]", "up_to", "unit_amount", "flat_amount"))...)
	spec := p.terms("")
	spec.Nickname, spec.Metadata, spec.Archived = p.get("nickname"), p.merged("metadata", nil), !p.flag("active", true)
	owner := referenced[*product](s, p, "product")
	if owner == nil {
		owner = &product{name: p.require("product_data[name]"), metadata: p.merged("product_data[metadata]", nil)}
	}
	spec.LookupKey = s.claimLookupKey(p, nil)
	if owner.id == "" {
		s.addProduct("", owner)
	}
	spec.Product = owner.id
	return s.addPrice(spec)
}

// claimLookupKey returns the lookup_key that a price is to have, which no other then has.
func (s *Stripe) claimLookupKey(p params, wants *price) string {
	key, transfer := p.get("lookup_key"), p.flag("transfer_lookup_key", false)
	if holder := s.priceWithKey(key); holder != nil && holder != wants && !transfer {
		refuse(badRequest("", "lookup_key", "A price (%s) already uses that lookup key. Set transfer_lookup_key to move it.", holder.id))
	}
	s.releaseLookupKey(key, wants)
	return key
}

func (s *Stripe) updatePrice(old *price, p params) {
	p.only(priceParams...)
	changed := *old
	changed.nickname, changed.metadata, changed.archived = p.text("nickname", old.nickname), p.merged("metadata", old.metadata), !p.flag("active", !old.archived)
	if changed.archived && old.product.defaultPrice == old {
		refuse(badRequest("", "active", "This price cannot be archived because it is the default price of its product."))
	}
	if p.has("lookup_key") {
		changed.lookupKey = s.claimLookupKey(p, old)
	}
	s.update("price.updated", old, func() { *old = changed })
}

// itemParams name the price of an item in a list.
func itemParams(list string) []string {
	return slices.Concat(within(list+"[]", "price", "quantity", "price_data[product]"), within(list+"[][price_data]", termParams...))
}

// itemPrice returns the price that an element of a list names, or makes the one that it describes.
func (s *Stripe) itemPrice(p params, name string) *price {
	if data := name + "[price_data]"; len(p.under(data)) > 0 {
		spec := p.terms(data)
		spec.Product, spec.ProductName, spec.Inline = p.get(data+"[product]"), p.get(data+"[product_data][name]"), true
		return s.addPrice(spec)
	}
	id := p.require(name + "[price]")
	found, ok := s.objects[id].(*price)
	switch {
	case !ok:
		refuse(badRequest("resource_missing", name+"[price]", "No such price: '%s'. The sandbox has the prices that the catalogue matches; "+
			"give it others with paidup dev --seed or paidup sandbox price.", id))
	case found.archived && !found.inline:
		refuse(badRequest("", name+"[price]", "The price %s is inactive. This field only accepts active prices.", id))
	}
	return found
}
