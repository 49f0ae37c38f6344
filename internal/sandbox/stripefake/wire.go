package stripefake

import "cmp"

// commonJSON holds the fields that most objects have.
type commonJSON struct {
	ID       string   `json:"id"`
	Object   kind     `json:"object"`
	Created  int64    `json:"created"`
	Livemode bool     `json:"livemode"`
	Metadata metadata `json:"metadata"`
}

func (s *Stripe) common(o object, k kind, m metadata) commonJSON {
	return commonJSON{o.head().id, k, o.head().created, s.config.Live, m.wire()}
}

type deletedJSON struct {
	ID      string `json:"id"`
	Object  kind   `json:"object"`
	Deleted bool   `json:"deleted"`
}

// orNull makes the zero value encode as null.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}

type customerJSON struct {
	commonJSON
	Balance  int64   `json:"balance"`
	Email    *string `json:"email"`
	Name     *string `json:"name"`
	Settings struct {
		Method expandable `json:"default_payment_method"`
	} `json:"invoice_settings"`
	Source    expandable `json:"default_source"`
	TestClock expandable `json:"test_clock"`
}

func (c *customer) wire(s *Stripe, x expansion) any {
	if c.deleted {
		return deletedJSON{c.id, kindCustomer, true}
	}
	j := customerJSON{commonJSON: s.common(c, kindCustomer, c.metadata), Balance: c.balance, Email: orNull(c.email), Name: orNull(c.name)}
	j.TestClock = link(s, c.testClock, x["test_clock"])
	j.Settings.Method = link(s, c.method, x["invoice_settings"]["default_payment_method"])
	return j
}

func (p *product) wire(s *Stripe, _ expansion) any {
	return struct {
		commonJSON
		Active bool   `json:"active"`
		Name   string `json:"name"`
	}{s.common(p, kindProduct, p.metadata), !p.archived, p.name}
}

type priceJSON struct {
	commonJSON
	Active        bool           `json:"active"`
	BillingScheme string         `json:"billing_scheme"`
	Currency      string         `json:"currency"`
	LookupKey     *string        `json:"lookup_key"`
	Product       expandable     `json:"product"`
	Recurring     *recurringJSON `json:"recurring"`
	Type          string         `json:"type"`
	TiersMode     *string        `json:"tiers_mode"`
	Tiers         []tierJSON     `json:"tiers,omitempty"`
	UnitAmount    *int64         `json:"unit_amount"`
}

type tierJSON struct {
	Flat        *int64  `json:"flat_amount"`
	FlatDecimal *string `json:"flat_amount_decimal"`
	Unit        int64   `json:"unit_amount"`
	UnitDecimal string  `json:"unit_amount_decimal"`
	UpTo        *int64  `json:"up_to"`
}

type recurringJSON struct {
	Interval      Interval `json:"interval"`
	IntervalCount int64    `json:"interval_count"`
	UsageType     string   `json:"usage_type"`
}

func (p *price) priceType() string {
	if p.recurs() {
		return "recurring"
	}
	return "one_time"
}

func (p *price) wire(s *Stripe, x expansion) any {
	j := priceJSON{
		commonJSON: s.common(p, kindPrice, p.metadata), Active: !p.archived, BillingScheme: "per_unit", Currency: p.currency,
		LookupKey: orNull(p.lookupKey), Product: link(s, p.product, x["product"]), Type: p.priceType(), UnitAmount: new(p.amount),
	}
	if len(p.tiers) > 0 {
		j.BillingScheme, j.TiersMode, j.UnitAmount = "tiered", new("graduated"), nil
		if p.volume {
			j.TiersMode = new("volume")
		}
		if x["tiers"] != nil {
			j.Tiers = convert(p.tiers, func(t Tier) tierJSON {
				tier := tierJSON{orNull(t.Flat), nil, t.Unit, decimal(t.Unit), orNull(t.UpTo)}
				if t.Flat > 0 {
					tier.FlatDecimal = new(decimal(t.Flat))
				}
				return tier
			})
		}
	}
	if p.recurs() {
		j.Recurring = &recurringJSON{p.interval.unit, p.interval.count, "licensed"}
		if p.metered {
			j.Recurring.UsageType = "metered"
		}
	}
	return j
}

// The paths of the hosted pages. Each is followed by its object's id.
const (
	CheckoutPath = "/c/pay/"
	InvoicePath  = "/i/"
	PortalPath   = "/p/session/"
	ReceiptPath  = "/receipts/"
)

// PDFSuffix follows the path of an invoice's page in that of its PDF.
const PDFSuffix = "/pdf"

// pageURL returns the address of a hosted page, which Stripe serves from the given subdomain.
func (s *Stripe) pageURL(subdomain, path string) string {
	return cmp.Or(s.config.PagesURL, "https://"+subdomain+".stripe.example") + path
}
