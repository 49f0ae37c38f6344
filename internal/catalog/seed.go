package catalog

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Seed is the products and prices that a sandbox starts with. Its file is YAML, within a catalogue's limits of size.
// The sandbox's data folder holds it as JSON, so the names of its fields must stay.
type Seed []SeedProduct

// SeedProduct is a product. Features are the names of its marketing features.
type SeedProduct struct {
	ID, Name, Description string
	Metadata              map[string]string
	Features              []string
	Prices                []SeedPrice
}

// SeedPrice is a price. Amounts are in the currency's smallest unit, and a one-time price has no Interval.
type SeedPrice struct {
	ID, LookupKey, Nickname, Currency, Interval string
	Amount, IntervalCount                       int64
	Metadata                                    map[string]string
	Tiers                                       []SeedTier
	Metered, Volume, Default                    bool
}

// SeedTier is a step of a tiered price. The last has no UpTo.
type SeedTier struct{ UpTo, Amount, Flat int64 }

// maxSeedAmount is Stripe's limit.
const maxSeedAmount = 99_999_999

const oneTime = "once"

var (
	seedID       = regexp.MustCompile(`^[\w.-]{1,200}$`)
	currencyCode = regexp.MustCompile(`^[a-z]{3}$`)
	// mostIntervals is Stripe's limit of three years, in each unit.
	mostIntervals = map[string]int64{"day": 1095, "week": 156, "month": 36, "year": 3, oneTime: 1}
	// aboutSeeds rewords what the shared YAML reader says of a catalogue.
	aboutSeeds = strings.NewReplacer("`paidup catalog init` drafts a catalogue", "`paidup catalog init --seed` writes one", "a catalogue", "a seed file")
)

// ParseSeed reads and checks a seed file. What is wrong in it is reported as Mistakes.
func ParseSeed(name string, file io.Reader) (seed Seed, err error) {
	text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("read the seed file: %w", err)
	}
	r := seedReader{reader{report: &report{file: name}}, map[string]int{}}
	if r.readLines(text); len(r.found) == 0 {
		if root := r.tree(); root != nil {
			seed = r.seed(root)
		}
	}
	for i := range r.found {
		r.found[i].Message = aboutSeeds.Replace(r.found[i].Message)
	}
	if len(r.found) > 0 {
		return nil, r.mistakes()
	}
	return seed, nil
}

type seedReader struct {
	reader
	// taken holds the line on which each id and lookup key was first used.
	taken map[string]int
}

func (r *seedReader) seed(root *node) (seed Seed) {
	top := r.fields(root, "the seed file", "products")
	if len(top) == 0 && len(r.found) == 0 {
		r.add(0, "the file has no products; `paidup catalog init --seed` writes one")
	}
	for _, p := range top {
		for _, n := range p.value.asList() {
			seed = append(seed, r.product(n))
		}
	}
	return seed
}

func (r *seedReader) product(n *node) (product SeedProduct) {
	fields := r.fields(n, "a product", "id", "name", "description", "metadata", "features", "prices")
	r.needs(n, fields, "id")
	for _, p := range fields {
		switch p.key {
		case "id":
			product.ID = r.id(p)
		case "name":
			product.Name, _ = r.single(p, "text")
		case "description":
			product.Description, _ = r.single(p, "text")
		case "metadata":
			product.Metadata = r.metadata(p)
		case "features":
			for _, item := range p.value.asList() {
				name, _ := r.single(pair{p.key, item.line, item}, "text")
				product.Features = append(product.Features, name)
			}
		case "prices":
			for _, item := range p.value.asList() {
				price := r.price(item)
				if price.Default && slices.ContainsFunc(product.Prices, func(p SeedPrice) bool { return p.Default }) {
					r.add(item.line, "a product can have only one default price")
				}
				product.Prices = append(product.Prices, price)
			}
		}
	}
	return product
}

func (r *seedReader) price(n *node) (price SeedPrice) {
	fields := r.fields(n, "a price", "id", "lookup_key", "nickname", "amount", "currency", "interval", "interval_count", "metered", "default", "tiers", "tiers_mode", "metadata")
	for _, p := range fields {
		switch p.key {
		case "id":
			price.ID = r.id(p)
		case "lookup_key":
			price.LookupKey = r.unique(p)
		case "nickname":
			price.Nickname, _ = r.single(p, "text")
		case "amount":
			price.Amount = r.amount(p)
		case "currency":
			if text, ok := r.single(p, "a code such as usd"); ok && !currencyCode.MatchString(keyword(text)) {
				r.add(p.line, "currency must be a code such as usd or eur, not %q", text)
			}
			price.Currency = keyword(p.value.text)
		case "interval":
			price.Interval = r.word(p, slices.Sorted(maps.Keys(mostIntervals))...)
		case "interval_count":
			price.IntervalCount = r.amount(p)
		case "metered":
			price.Metered = r.word(p, "true", "false") == "true"
		case "default":
			price.Default = r.word(p, "true", "false") == "true"
		case "tiers":
			price.Tiers = r.tiers(p)
		case "tiers_mode":
			price.Volume = r.word(p, "graduated", "volume") == "volume"
		case "metadata":
			price.Metadata = r.metadata(p)
		}
	}
	r.needs(n, fields, "id", "interval")
	switch most, known := mostIntervals[price.Interval]; {
	case price.Tiers != nil && price.Amount != 0:
		r.add(n.line, "a price has an amount or tiers, not both")
	case price.Interval == oneTime && (price.Metered || price.Tiers != nil || price.IntervalCount > 1):
		r.add(n.line, "a one-time price cannot be metered, or have tiers or an interval_count")
	case known && price.IntervalCount > most:
		r.add(n.line, "a price must recur at least every three years")
	case price.Tiers == nil:
		r.needs(n, fields, "amount")
	}
	if price.Interval == oneTime {
		price.Interval, price.IntervalCount = "", 0
	}
	return price
}

func (r *seedReader) tiers(all pair) (tiers []SeedTier) {
	var below int64
	for i, n := range all.value.asList() {
		var tier SeedTier
		targets := map[string]*int64{"up_to": &tier.UpTo, "amount": &tier.Amount, "flat": &tier.Flat}
		for _, p := range r.fields(n, "a tier", "up_to", "amount", "flat") {
			*targets[p.key] = r.amount(p)
		}
		if last := i == len(all.value.asList())-1; last != (tier.UpTo == 0) || !last && tier.UpTo <= below {
			r.add(n.line, "each tier needs a higher up_to than the one before, and the last has none")
		}
		tiers, below = append(tiers, tier), tier.UpTo
	}
	return tiers
}

func (r *seedReader) needs(n *node, fields []pair, keys ...string) {
	for _, key := range keys {
		if (n.kind == mapping || n.kind == empty) && !slices.ContainsFunc(fields, func(p pair) bool { return p.key == key }) {
			r.add(n.line, "%q is missing here", key)
		}
	}
}

// unique returns a value that no other has under the same key.
func (r *seedReader) unique(p pair) string {
	text, ok := r.single(p, "text")
	if !ok || !r.legible(p.line, p.key, text) {
		return ""
	}
	if first, used := r.taken[p.key+" "+text]; used {
		r.add(p.line, "the %s %q is used twice; the first is on line %d", p.key, text, first)
	}
	r.taken[p.key+" "+text] = p.line
	return text
}

func (r *seedReader) id(p pair) string {
	id := r.unique(p)
	if id != "" && !seedID.MatchString(id) {
		r.add(p.line, "%q is not a Stripe id such as prod_123 or price_123", id)
	}
	return id
}

func (r *seedReader) amount(p pair) int64 {
	text, ok := r.single(p, "a whole number")
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if ok && (err != nil || n < 0 || n > maxSeedAmount) {
		r.add(p.line, "%s must be a whole number from 0 to %d, not %q; amounts are in cents, so 9.99 is 999", p.key, maxSeedAmount, text)
	}
	return n
}

func (r *seedReader) word(p pair, known ...string) string {
	text, ok := r.single(p, strings.Join(known, ", "))
	if ok && !slices.Contains(known, keyword(text)) {
		r.add(p.line, "%s cannot be %q; %s", p.key, text, choices(keyword(text), known))
	}
	return keyword(text)
}

func (r *seedReader) metadata(all pair) map[string]string {
	entries := map[string]string{}
	for _, p := range r.entries(all.value, "metadata") {
		r.legible(p.line, "a metadata key", p.key)
		entries[p.key], _ = r.single(p, "text")
	}
	return entries
}

// RenderSeed writes a seed file.
func RenderSeed(seed Seed) []byte {
	b := bytes.NewBufferString("# Products and prices for paidup dev --seed. Amounts are in cents.\nproducts:\n")
	write := func(indent, key, value string, wanted bool) {
		if wanted {
			fmt.Fprintf(b, "%s%s:%s\n", indent, key, strings.TrimRight(" "+value, " "))
		}
	}
	writeMetadata := func(indent string, entries map[string]string) {
		write(indent, "metadata", "", len(entries) > 0)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			write(indent+"  ", quote(key), quote(entries[key]), true)
		}
	}
	const inProduct, inPrice = "    ", "        "
	for _, product := range seed {
		write("  - ", "id", quote(product.ID), true)
		write(inProduct, "name", quote(product.Name), product.Name != "")
		write(inProduct, "description", quote(product.Description), product.Description != "")
		writeMetadata(inProduct, product.Metadata)
		write(inProduct, "features", "", len(product.Features) > 0)
		for _, name := range product.Features {
			fmt.Fprintf(b, "%s  - %s\n", inProduct, quote(name))
		}
		write(inProduct, "prices", "", len(product.Prices) > 0)
		for _, p := range product.Prices {
			write(inProduct+"  - ", "id", quote(p.ID), true)
			write(inPrice, "lookup_key", quote(p.LookupKey), p.LookupKey != "")
			write(inPrice, "nickname", quote(p.Nickname), p.Nickname != "")
			write(inPrice, "amount", fmt.Sprint(p.Amount), p.Tiers == nil)
			write(inPrice, "currency", p.Currency, p.Currency != "")
			write(inPrice, "interval", cmp.Or(p.Interval, oneTime), true)
			write(inPrice, "interval_count", fmt.Sprint(p.IntervalCount), p.IntervalCount > 1)
			write(inPrice, "metered", "true", p.Metered)
			write(inPrice, "default", "true", p.Default)
			write(inPrice, "tiers_mode", "volume", p.Volume)
			write(inPrice, "tiers", "", p.Tiers != nil)
			for _, t := range p.Tiers {
				fmt.Fprintf(b, "%s  - {%samount: %d, flat: %d}\n", inPrice, strings.TrimPrefix(fmt.Sprintf("up_to: %d, ", t.UpTo), "up_to: 0, "), t.Amount, t.Flat)
			}
			writeMetadata(inPrice, p.Metadata)
		}
	}
	return b.Bytes()
}
