package catalog_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/catalog"
)

func TestASeedReadsBackAsItWasWritten(t *testing.T) {
	want := catalog.Seed{
		{ID: "prod_Pro", Name: "Pro: \"all\" # of it", Description: "Two\nlines", Features: []string{"no", "高速"}, Metadata: map[string]string{"007": "010", "on": "1.10"}, Prices: []catalog.SeedPrice{
			{ID: "price_1", LookupKey: "true", Nickname: "Quarterly", Currency: "eur", Interval: "month", IntervalCount: 3, Amount: 900, Default: true, Metadata: map[string]string{"a": "null"}},
			{ID: "price_2", Currency: "usd", Interval: "week", Metered: true, Volume: true, Tiers: []catalog.SeedTier{{UpTo: 10, Flat: 500}, {Amount: 30}}},
			{ID: "price_3", Currency: "jpy"},
		}},
		{ID: "prod_Empty"},
	}
	got, err := catalog.ParseSeed("seed.yaml", bytes.NewReader(catalog.RenderSeed(want)))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestASeedsMistakesAreNamed(t *testing.T) {
	price := func(fields string) string { return "products:\n- id: prod_1\n  prices:\n  - {" + fields + "}\n" }
	for text, want := range map[string]string{
		"":          "`paidup catalog init --seed` writes one",
		"plans: {}": `unknown key "plans" in the seed file`,
		price("id: price_1, interval: month, amount: 9.99"):                   "seed.yaml:4: amount must be a whole number",
		price("id: price_1, interval: month"):                                 `"amount" is missing`,
		price("id: price_1, amount: 5"):                                       `"interval" is missing`,
		price("id: price_1, interval: monthly, amount: 5"):                    `interval cannot be "monthly"`,
		price("id: prod_1, interval: once, amount: 5"):                        "used twice; the first is on line 2",
		price("id: a/b, interval: once, amount: 5"):                           "is not a Stripe id",
		price("id: price_1, interval: once, amount: 5, currency: dollars"):    "currency must be a code",
		price("id: price_1, interval: once, amount: 5, metered: true"):        "cannot be metered",
		price("id: price_1, interval: year, amount: 5, interval_count: 4"):    "every three years",
		price("id: price_1, interval: year, tiers: [{up_to: 5, amount: 1}]"):  "the last has none",
		price("id: price_1, interval: year, amount: 5, tiers: [{amount: 1}]"): "not both",
		strings.Repeat("#\n", catalog.MaxFileSize):                            "over the limit",
	} {
		if _, err := catalog.ParseSeed("seed.yaml", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", text, err, want)
		}
	}
}
