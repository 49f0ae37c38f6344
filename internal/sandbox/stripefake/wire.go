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
	Source expandable `json:"default_source"`
}

func (c *customer) wire(s *Stripe, x expansion) any {
	if c.deleted {
		return deletedJSON{c.id, kindCustomer, true}
	}
	j := customerJSON{commonJSON: s.common(c, kindCustomer, c.metadata), Balance: c.balance, Email: orNull(c.email), Name: orNull(c.name)}
	j.Settings.Method = link(s, c.method, x["invoice_settings"]["default_payment_method"])
	return j
}

func (p *product) wire(s *Stripe, _ expansion) any {
	return struct {
		commonJSON
		Active bool   `json:"active"`
		Name   string `json:"name"`
	}{s.common(p, kindProduct, nil), !p.inline, p.name}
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
	Flat *int64 `json:"flat_amount"`
	Unit int64  `json:"unit_amount"`
	UpTo *int64 `json:"up_to"`
}

type recurringJSON struct {
	Interval      Interval `json:"interval"`
	IntervalCount int      `json:"interval_count"`
	UsageType     string   `json:"usage_type"`
}

func (p *price) wire(s *Stripe, x expansion) any {
	j := priceJSON{
		commonJSON: s.common(p, kindPrice, nil), Active: !p.archived, BillingScheme: "per_unit", Currency: currency,
		LookupKey: orNull(p.lookupKey), Product: link(s, p.product, x["product"]), Type: "one_time", UnitAmount: new(p.amount),
	}
	if len(p.tiers) > 0 {
		j.BillingScheme, j.TiersMode, j.UnitAmount = "tiered", new("graduated"), nil
		if p.volume {
			j.TiersMode = new("volume")
		}
		if x["tiers"] != nil {
			j.Tiers = convert(p.tiers, func(t Tier) tierJSON { return tierJSON{orNull(t.Flat), t.Unit, orNull(t.UpTo)} })
		}
	}
	if p.interval != "" {
		j.Type, j.Recurring = "recurring", &recurringJSON{p.interval, 1, "licensed"}
		if p.metered {
			j.Recurring.UsageType = "metered"
		}
	}
	return j
}

func (c *testClock) wire(s *Stripe, _ expansion) any {
	return struct {
		ID         string `json:"id"`
		Object     kind   `json:"object"`
		Created    int64  `json:"created"`
		FrozenTime int64  `json:"frozen_time"`
		Livemode   bool   `json:"livemode"`
		Status     string `json:"status"`
	}{c.id, kindTestClock, c.created, s.now, s.config.Live, "ready"}
}

// The paths of the hosted pages. Each is followed by its object's id.
const (
	CheckoutPath = "/c/pay/"
	InvoicePath  = "/i/"
	PortalPath   = "/p/session/"
	ReceiptPath  = "/receipts/"
)

// pageURL returns the address of a hosted page, which Stripe serves from the given subdomain.
func (s *Stripe) pageURL(subdomain, path string) string {
	return cmp.Or(s.config.PagesURL, "https://"+subdomain+".stripe.example") + path
}
